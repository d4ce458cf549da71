package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// Row is where one pod stands with one agent.
type Row struct {
	Namespace string          `json:"namespace"`
	Workload  string          `json:"workload"`
	Pod       string          `json:"pod"`
	Agent     string          `json:"agent"`
	State     podstatus.State `json:"state"`
	Way       wire.Way        `json:"way,omitempty"`
	Image     string          `json:"image,omitempty"`
	// Version is the image's tag, or the start of its digest.
	Version  string `json:"version,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Verified says that the agent has passed its check.
	Verified bool `json:"verified,omitempty"`
	// Manual says that the agent came from `remora attach`. Agent is then the name of its JAR.
	Manual bool `json:"manual,omitempty"`
	// Outdated says that the pod would get something else today.
	Outdated bool   `json:"outdated,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
	TraceID  string `json:"traceID,omitempty"`

	// counted and carrier are what the resources' counts go by. carrier is nil for a row that they leave out.
	counted podstatus.Status
	carrier *v1alpha1.AgentCarrier
}

// Count sums rows up as the status of a JavaAgent or an AgentCarrier does.
func Count(rows []Row) (counts v1alpha1.PodCounts) {
	for _, row := range rows {
		if row.carrier != nil {
			plan.Count(&counts, row.counted, row.carrier, row.Outdated)
		}
	}
	return counts
}

// Target is a pod or any owner of pods. The zero Target stands for all.
type Target struct{ Kind, Name string }

func (t Target) is(kind, name string) bool {
	return t.Name == name && (strings.EqualFold(t.Kind, kind) || strings.EqualFold(t.Kind, kind+"s"))
}

func (t Target) has(pod *corev1.Pod, chain request.Chain) bool {
	// A Deployment's ReplicaSets are not in the chain.
	owner := metav1.GetControllerOfNoCopy(pod)
	return t == Target{} || (owner != nil && t.is(owner.Kind, owner.Name)) || slices.ContainsFunc(chain, func(s request.Source) bool { return t.is(s.Kind, s.Name) })
}

// Status lists the target's pods that ask for an agent or have one.
func (r *Reader) Status(ctx context.Context, target Target) ([]Row, error) {
	all := []Row{}
	err := r.eachPod(ctx, target, func(pod *corev1.Pod, chain request.Chain) { all = append(all, r.rows(pod, chain)...) })
	slices.SortStableFunc(all, func(a, b Row) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Workload, b.Workload), strings.Compare(a.Pod, b.Pod))
	})
	return all, err
}

// rows prefers what the pod's own status says. Where it has none, the plan tells what is to be expected.
func (r *Reader) rows(pod *corev1.Pod, chain request.Chain) []Row {
	carriers := r.carriers[pod.Namespace]
	planned := plan.Make(pod, look.FactsOf(pod), chain, carriers, r.report(pod.Namespace, chain))
	statuses := map[string]podstatus.Status{}
	for _, refusal := range planned.Refusals {
		statuses[refusal.Agent] = withProblem(podstatus.Failed, refusal.Problem)
		if plan.Suspends(refusal.Problem) {
			statuses[refusal.Agent] = withProblem(podstatus.Waiting, refusal.Problem)
		} else if planned.For(refusal.Agent).Blanket() && reason.NoJVM.Is(refusal.Problem) {
			statuses[refusal.Agent] = withProblem(podstatus.Skipped, refusal.Problem)
		}
	}
	for _, agent := range planned.Agents {
		statuses[agent.Carrier.Name] = expected(agent)
	}
	carrierOf := func(agent string) *v1alpha1.AgentCarrier {
		if i := slices.IndexFunc(carriers, func(c v1alpha1.AgentCarrier) bool { return c.Name == agent }); i >= 0 {
			return &carriers[i]
		}
		return nil
	}
	stored := podstatus.All(pod.Annotations)
	for agent, status := range stored {
		if carrierOf(agent) == nil {
			status = status.Orphaned(agent)
		}
		if status.State != "" && !status.Outlived(pod, agent) {
			statuses[agent] = status
		}
	}
	var all []Row
	for _, name := range slices.Sorted(maps.Keys(statuses)) {
		s := statuses[name]
		row := Row{
			Namespace: pod.Namespace, Workload: chain.Workload().String(), Pod: pod.Name, Agent: name,
			State: s.State, Way: s.Way, Image: s.Image, Version: version(s.Image), Reason: s.Reason, Message: s.Message, TraceID: s.TraceID,
			Revision: s.Revision, Verified: s.Verified, counted: stored[name], carrier: carrierOf(name),
		}
		row.Outdated = row.carrier != nil && plan.Offers{}.Outdated(s, row.carrier, planned.Choice(name))
		all = append(all, row)
	}
	for _, m := range podstatus.Manuals(pod) {
		all = append(all, Row{
			Namespace: pod.Namespace, Workload: chain.Workload().String(), Pod: pod.Name, Agent: m.JAR, Version: fmt.Sprintf("sha256:%.12s", m.SHA256),
			State: m.State, Way: m.Way, Verified: m.Verified, Manual: true, Reason: m.Reason, Message: m.Message(),
		})
	}
	return all
}

func withProblem(state podstatus.State, problem *reason.Problem) podstatus.Status {
	return podstatus.Status{State: state, Reason: problem.Code, Message: problem.Error()}
}

// expected is the status of a pod that the attacher has not reached yet.
func expected(agent plan.Agent) podstatus.Status {
	attacher := meta.FindStatusCondition(agent.Carrier.Status.Conditions, v1alpha1.ConditionAttacherReady)
	switch {
	case agent.NotLive != nil && agent.Unfit != nil:
		return withProblem(podstatus.Failed, agent.Unfit)
	case agent.NotLive != nil:
		return withProblem(podstatus.NeedsRestart, agent.NotLive)
	case agent.Carrier.Status.StartOnly:
		return withProblem(podstatus.NeedsRestart, reason.NeedsRestart.With("live attach is turned off, so only new pods get agent %s", agent.Carrier.Name))
	case attacher != nil && attacher.Status == metav1.ConditionFalse:
		return podstatus.Status{State: podstatus.Waiting, Reason: attacher.Reason, Message: attacher.Message}
	}
	return podstatus.Status{State: podstatus.Waiting}
}

func version(image string) string {
	if image == "" {
		return ""
	}
	name := images.Split(image)
	return cmp.Or(name.Tag, name.Digest[:min(len(name.Digest), len("sha256:")+12)], "latest")
}
