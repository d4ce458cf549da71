// Package rollout decides which workloads get a new revision, and which pod is evicted next.
//
// Its whole state is a JavaAgent's status. An eviction is decided in one pass, and carried out in a later one that reads the
// decision back, so a pass can be lost at any point.
package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
)

// Need is why a pod has to restart.
type Need string

// The needs, each as the end of a sentence about a pod.
const (
	NeedsAgent       Need = "gets its agent only at start"
	NeedsRevision    Need = "has another revision of its agent"
	NeedsRemoval     Need = "has an agent that it no longer asks for"
	NeedsCertificate Need = "has to read its certificates again"
)

// Pod is where one pod stands with an agent.
type Pod struct {
	Name    string
	UID     types.UID
	Created time.Time
	// Need is empty for a pod that a restart would not help. Goal is a digest of what its replacement should have.
	Need Need
	Goal string
	// Wants is the revision that a new pod would get, and Has the one that this pod was given.
	Wants, Has string
	// Asks, Injected and Runs say that it asks for the agent, was given it at admission, and has it in a JVM.
	Asks, Injected, Runs bool
	// Settled says that Remora has no more to do or to find in the pod.
	Settled bool
	// Failure is the reason for which the agent failed in it.
	Failure string

	// Only an inspection knows the rest.
	Terminating bool
	// ReadySince is zero for a pod that is not ready.
	ReadySince time.Time
	// Futile says why evicting it would not help.
	Futile string
}

// Workload is the pods of one owner.
type Workload struct {
	Namespace string
	request.Source
	Pods   []Pod
	Canary bool
	// Halted lists the revisions that the guard has convicted here, and Trial is its experiment.
	Halted []string
	Trial  v1alpha1.Trial
	// Exempt says why it is never restarted.
	Exempt string
	// Obstacle says why it may not lose a pod now, whatever the state of each.
	Obstacle string
	// Counted says that an inspection has compared its pods with what their controller wants.
	Counted bool

	place string
}

// Key is how a status names the workload.
func (w Workload) Key() string { return w.Namespace + "/" + w.String() }

// Place is where the workload stands in the order.
func (w Workload) Place() string {
	if w.place != "" {
		return w.place
	}
	return plan.Place(w.Namespace, w.Source)
}

// Digest changes with all that is known of the workload.
func (w Workload) Digest() string {
	return names.LongHash(fmt.Sprint(w.UID, w.Generation, w.Exempt, w.Trial.Phase, w.Pods))
}

// ofRecord stands for a workload of which no pod has the agent any more.
func ofRecord(record v1alpha1.WorkloadRestart) Workload {
	namespace, rest, _ := strings.Cut(record.Workload, "/")
	kind, name, _ := strings.Cut(rest, "/")
	return Workload{Namespace: namespace, Source: request.Source{Kind: kind, Name: name, UID: record.Eviction.Owner}}
}

// finite reports whether no one would replace the workload's pods.
func (w Workload) finite() bool {
	return w.Bare || w.Kind == request.KindJob || w.Kind == request.KindCronJob
}

func (w Workload) has(test func(Pod) bool) bool { return slices.ContainsFunc(w.Pods, test) }

func (w Workload) newest() (created time.Time) {
	for _, pod := range w.Pods {
		if pod.Created.After(created) {
			created = pod.Created
		}
	}
	return created
}

// victim picks the next pod to evict. One that does no good goes before one that still has a working revision.
func (w Workload) victim(allowed func(Workload, Pod) bool) (Pod, bool) {
	candidates := slices.DeleteFunc(slices.Clone(w.Pods), func(pod Pod) bool { return pod.Need == "" || pod.Terminating || !allowed(w, pod) })
	if len(candidates) == 0 {
		return Pod{}, false
	}
	rank := func(pod Pod) int {
		return slices.Index([]bool{pod.ReadySince.IsZero(), pod.Injected && !pod.Runs, !pod.Runs, true}, true)
	}
	return slices.MinFunc(candidates, func(a, b Pod) int {
		return cmp.Or(rank(a)-rank(b), a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name))
	}), true
}

const (
	// steadyAfter is how long a pod must have been ready. With no probe, one is ready for the moment before it crashes.
	steadyAfter = 10 * time.Second
	// retrialLength ends the wait for a second failure, which a JVM that got the agent live may never give.
	retrialLength = 10 * time.Minute
)

// onTrial reports whether the guard is finding out if the agent harms the workload.
func (w Workload) onTrial(now time.Time) bool {
	return w.Trial.Phase != "" && w.Trial.Phase != v1alpha1.TrialOver && (w.Trial.Phase != v1alpha1.TrialRetrying || now.Sub(w.Trial.Since.Time) < retrialLength)
}

const trialText = "the guard is finding out whether the agent harms it"

// unsteady says why an inspected workload may not lose a pod now. The pod named down need not be ready.
func (w Workload) unsteady(now time.Time, down string) string {
	if w.Obstacle != "" {
		return w.Obstacle
	}
	// In this phase the guard waits for a start with the agent.
	if w.onTrial(now) && down == "" && (w.Trial.Phase != v1alpha1.TrialRetrying || !w.has(func(pod Pod) bool { return pod.Need == NeedsAgent && pod.Injected })) {
		return trialText
	}
	for _, pod := range w.Pods {
		switch {
		case pod.Terminating:
			return "pod " + pod.Name + " is being deleted"
		case pod.Name != down && (pod.ReadySince.IsZero() || now.Sub(pod.ReadySince) < steadyAfter):
			return "pod " + pod.Name + " has not been ready for " + steadyAfter.String()
		}
	}
	return ""
}
