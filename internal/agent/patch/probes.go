package patch

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/settings"
)

const (
	// leastAddedSeconds is for an app that starts quickly by itself, since much of an agent's cost is fixed.
	leastAddedSeconds = 60

	defaultPeriodSeconds    = 10
	defaultFailureThreshold = 3
)

// The changes that give a container more time to start. Each sets one number.
const (
	// raisedThreshold sets the startup probe's failureThreshold.
	raisedThreshold = "startupProbe.failureThreshold"
	// derivedProbe adds a startup probe with that failureThreshold.
	derivedProbe = "startupProbe"
	// delayedLiveness sets the liveness probe's initialDelaySeconds.
	delayedLiveness = "livenessProbe.initialDelaySeconds"
)

// probeChange is an entry of AnnotationProbes.
type probeChange struct {
	Field    string `json:"field"`
	Original int32  `json:"original,omitempty"`
	Value    int32  `json:"value"`
}

// extendStart has the probes of each container allow for its agents' slower start, and tells the launcher how long it may wait for them.
func (p *Patch) extendStart(targets []target) map[string]probeChange {
	changes := map[string]probeChange{}
	for i := range targets {
		t := &targets[i]
		probe := cmp.Or(t.StartupProbe, t.LivenessProbe)
		if probe == nil || !t.launched {
			continue
		}
		allowed := allowedSeconds(probe)
		if t.startFactor > 1 && !mayCompare(p.pod) {
			added := max(allowed*int64(t.startFactor-1), leastAddedSeconds)
			changes[t.Name] = p.changeFor(t.Container, added)
			allowed += added
		}
		// Half of the time is less than what was added. Where nothing could be added, a hung agent leaves the app the other half.
		wait := min(max(allowed/2, 1), settings.DefaultTimeoutSeconds)
		for j := range t.agents {
			t.agents[j].StartWaitSeconds = int(wait)
		}
	}
	return changes
}

// allowedSeconds is how long a probe lets a container take to start.
func allowedSeconds(probe *corev1.Probe) int64 {
	return min(int64(probe.InitialDelaySeconds)+periodOf(probe)*thresholdOf(probe), math.MaxInt32)
}

func periodOf(probe *corev1.Probe) int64 {
	return int64(cmp.Or(max(probe.PeriodSeconds, 0), defaultPeriodSeconds))
}

func thresholdOf(probe *corev1.Probe) int64 {
	return int64(cmp.Or(max(probe.FailureThreshold, 0), defaultFailureThreshold))
}

// mayCompare reports whether a pod's controller is another operator, which may restart a pod whose probes are not the ones that it made.
func mayCompare(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && !request.Known(owner.APIVersion, owner.Kind)
}

func (p *Patch) changeFor(container *corev1.Container, added int64) probeChange {
	fit := func(n int64) int32 { return int32(min(n, math.MaxInt32)) }
	if startup := container.StartupProbe; startup != nil {
		periods := (added + periodOf(startup) - 1) / periodOf(startup)
		return probeChange{Field: raisedThreshold, Original: startup.FailureThreshold, Value: fit(thresholdOf(startup) + periods)}
	}
	liveness := container.LivenessProbe
	if !p.canDerive(container) {
		return probeChange{Field: delayedLiveness, Original: liveness.InitialDelaySeconds, Value: fit(int64(liveness.InitialDelaySeconds) + added)}
	}
	return probeChange{Field: derivedProbe, Value: fit(allowedSeconds(liveness) + added - int64(derivedDelay(container)))}
}

// canDerive reports whether a container's liveness check can serve as a startup probe, which runs each second and holds back whatever
// waits for the container.
func (p *Patch) canDerive(container *corev1.Container) bool {
	liveness, readiness := container.LivenessProbe, container.ReadinessProbe
	owner := metav1.GetControllerOfNoCopy(p.pod)
	switch {
	case liveness.Exec != nil:
		// The command may well start a JVM of its own.
		return false
	case p.initIndex(container.Name) >= 0:
		// The check may need the containers that start after this sidecar.
		return false
	case readiness == nil:
		// Or it may need the next replicas, which a StatefulSet has been starting at once.
		return owner == nil || owner.Kind != request.KindStatefulSet
	}
	// An open port makes the container ready sooner than any answer does.
	return readiness.TCPSocket == nil || liveness.TCPSocket != nil
}

// derivedDelay is the initial delay of a derived startup probe. The container could not have been ready any sooner.
func derivedDelay(container *corev1.Container) int32 {
	if container.ReadinessProbe == nil {
		return 0
	}
	return min(container.ReadinessProbe.InitialDelaySeconds, container.LivenessProbe.InitialDelaySeconds)
}

// changeProbes makes the changes, and records them.
func (p *Patch) changeProbes(changes map[string]probeChange) {
	if len(changes) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		change := changes[name]
		switch change.Field {
		case raisedThreshold:
			p.add(p.path(name, "startupProbe/failureThreshold"), change.Value)
		case delayedLiveness:
			p.add(p.path(name, "livenessProbe/initialDelaySeconds"), change.Value)
		case derivedProbe:
			// A copy keeps the fields that this client does not know. It asks each second, since readiness waits for it.
			p.Operations = append(p.Operations, Operation{Op: "copy", From: p.path(name, "livenessProbe"), Path: p.path(name, "startupProbe")})
			p.add(p.path(name, "startupProbe/initialDelaySeconds"), derivedDelay(p.container(name)))
			p.add(p.path(name, "startupProbe/periodSeconds"), 1)
			p.add(p.path(name, "startupProbe/failureThreshold"), change.Value)
		}
	}
	text, _ := json.Marshal(changes) //nolint:errchkjson // Strings and numbers always encode.
	p.Annotate(v1alpha1.AnnotationProbes, string(text))
}

// restoreProbes takes back the changes that a pod's annotation records, from the pod too. A value that was edited since stays.
func (p *Patch) restoreProbes(annotation string) {
	var changes map[string]probeChange
	if json.Unmarshal([]byte(annotation), &changes) != nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		change, container := changes[name], p.container(name)
		startup, liveness := container.StartupProbe, container.LivenessProbe
		thresholdStands := startup != nil && startup.FailureThreshold == change.Value
		delayStands := liveness != nil && liveness.InitialDelaySeconds == change.Value
		switch {
		case change.Original < 0:
		case change.Field == raisedThreshold && thresholdStands:
			startup.FailureThreshold = change.Original
			p.add(p.path(name, "startupProbe/failureThreshold"), change.Original)
		case change.Field == derivedProbe && thresholdStands:
			container.StartupProbe = nil
			p.remove(p.path(name, "startupProbe"))
		case change.Field == delayedLiveness && delayStands:
			liveness.InitialDelaySeconds = change.Original
			p.add(p.path(name, "livenessProbe/initialDelaySeconds"), change.Original)
		}
	}
}
