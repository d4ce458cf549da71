package sim

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// The property of an agent that makes its live attach go wrong, and its values.
const (
	Fault = "fault"
	// FaultExit ends the JVM.
	FaultExit = "exit"
	// FaultWait makes the agent's start last until Proceed.
	FaultWait = "wait"
)

// Load is one agent in one JVM. Of an agent that came at start, only Way, SHA256 and Properties are known.
type Load struct {
	Way    wire.Way
	SHA256 string
	At     time.Time
	// Files maps each path in the agent's directory to its content, and Secrets does so for its certificates and credentials.
	Files      map[string]string
	Secrets    map[string][]byte
	Properties map[string]string
	// Asked counts the attaches that have reached the JVM, including those that found the agent there.
	Asked int
}

type jvm struct {
	agents   map[string]Load
	looks    int
	proceeds chan struct{}
}

// startJVM gives a JVM the agents that the pod's init containers have copied, but for those that are switched off.
func startJVM(pod *corev1.Pod, spec *corev1.Container) *jvm {
	j := &jvm{agents: map[string]Load{}, proceeds: make(chan struct{})}
	for _, init := range pod.Spec.InitContainers {
		call := parseHelper(init.Command)
		if call.command != "copy" || !patch.HasFiles(spec) {
			continue
		}
		agent := path.Base(path.Dir(call.args[1]))
		if pod.Annotations[v1alpha1.OffAnnotationPrefix+agent] == "" {
			j.agents[agent] = Load{Way: wire.Startup, SHA256: call.args[2], Properties: propertiesAtStart(pod, spec.Name, agent)}
		}
	}
	return j
}

// propertiesAtStart reads an agent's properties where the helper does.
func propertiesAtStart(pod *corev1.Pod, container, agent string) map[string]string {
	var installed settings.Pod
	for _, init := range pod.Spec.InitContainers {
		for _, variable := range init.Env {
			if variable.Name == settings.EnvSettings {
				utilruntime.Must(json.Unmarshal([]byte(variable.Value), &installed))
			}
		}
	}
	for _, one := range installed.Containers[container] {
		if one.Name == agent {
			return one.Properties
		}
	}
	return nil
}

// jvmOf returns the JVM of a pod's first container, or an empty one. The caller holds the lock.
func (k *Kubelet) jvmOf(pod *corev1.Pod) *jvm {
	if box := k.sandboxes[keyOf(pod)]; box != nil && box.containers[box.pod.Spec.Containers[0].Name].jvm != nil {
		return box.containers[box.pod.Spec.Containers[0].Name].jvm
	}
	return &jvm{}
}

// Agents returns what the JVM in a pod's first container has loaded.
func (k *Kubelet) Agents(pod *corev1.Pod) map[string]Load {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.jvmOf(pod).agents)
}

// Looks counts the inspections of that JVM.
func (k *Kubelet) Looks(pod *corev1.Pod) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.jvmOf(pod).looks
}

// Proceed lets an agent with FaultWait finish its start in that JVM.
func (k *Kubelet) Proceed(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	close(k.jvmOf(pod).proceeds)
}

// session answers as the helper would.
func (k *Kubelet) session(ctx context.Context, box *sandbox, c *container, j *jvm, request wire.Request, caller wire.Caller) wire.Result {
	if j == nil {
		return wire.Result{Outcome: wire.Refused, Problem: reason.NoJVM.With("the container has no JVM")}
	}
	k.mu.Lock()
	load, loaded := j.agents[request.Agent.Name]
	switch {
	case request.Mode == wire.Look:
		j.looks++
	case loaded && request.Mode == wire.Refresh:
		load.Secrets = request.Secrets
		j.agents[request.Agent.Name] = load
	case loaded && request.Mode == wire.Attach:
		load.Asked++
		j.agents[request.Agent.Name] = load
	}
	k.mu.Unlock()

	switch {
	case request.Mode == wire.Look:
		return wire.Result{Outcome: wire.Looked, Seen: &wire.Seen{JVMs: []wire.SeenJVM{{JVM: wire.JVM{Version: "21", Main: "Shop"}}}}}
	case loaded:
		return wire.Result{Outcome: wire.AlreadyLoaded, Way: load.Way, SHA256: load.SHA256}
	case request.Mode != wire.Attach:
		return wire.Result{Outcome: wire.NotLoaded}
	}
	return k.attach(ctx, box, c, j, request, caller)
}

func (k *Kubelet) attach(ctx context.Context, box *sandbox, c *container, j *jvm, request wire.Request, caller wire.Caller) wire.Result {
	load := Load{Way: wire.Live, SHA256: request.JAR.Tree[0].SHA256, Files: map[string]string{}, Secrets: request.Secrets, Properties: request.Agent.Properties, Asked: 1}
	caller.OnPhase(wire.PhaseCopy)
	for _, file := range request.JAR.Tree {
		content, err := io.ReadAll(io.LimitReader(caller.JAR, file.Size))
		if err != nil {
			return wire.Result{Outcome: wire.Retry, Problem: reason.Of(err)}
		}
		load.Files[file.Path] = string(content)
	}
	for _, file := range request.Agent.Files {
		load.Files[file.Path] = file.Text
	}
	caller.OnPhase(wire.PhaseLoad)
	if err := caller.MayLoad(); err != nil {
		return wire.Result{Outcome: wire.Retry, Problem: reason.Of(err)}
	}

	k.mu.Lock()
	load.At = k.now()
	j.agents[request.Agent.Name] = load
	if load.Properties[Fault] == FaultExit {
		k.crash(box, c)
	}
	k.mu.Unlock()
	switch load.Properties[Fault] {
	case FaultExit:
		return wire.Result{Outcome: wire.Died, Problem: reason.JVMDied.With("the JVM ended")}
	case FaultWait:
		select {
		case <-j.proceeds:
		case <-ctx.Done():
		}
	}
	return wire.Result{Outcome: wire.Loaded, Way: wire.Live, SHA256: load.SHA256}
}
