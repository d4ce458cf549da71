package javaagent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/reason"
)

// How often a rollout is looked at, since no watch tells when a pod is ready: while pods restart, while it waits, and otherwise.
const (
	restartPeriod = 2 * time.Second
	waitPeriod    = 10 * time.Second
	restPeriod    = time.Minute
)

// rollOut makes one pass of the agent's rollout. The targets have been given offered, from the state that the last pass stored.
func (r *reconciler) rollOut(ctx context.Context, f *fleet, newest, offered v1alpha1.AgentCarrierSpec, carriers map[string]*v1alpha1.AgentCarrier) (again time.Duration, err error) {
	agent := f.agent
	pass := rollout.Pass{Agent: agent, Newest: newest.RevisionSpec(), Cluster: f, Now: f.began, Started: r.started}
	for _, carrier := range carriers {
		pass.Checked = pass.Checked || (newest.Revision.Name != "" && carrier.CheckedAs(newest.Revision.Name) != nil)
	}
	status := agent.Status.Rollout
	if status == nil {
		if pass.Checked {
			agent.Status.LastGood = pass.Newest.DeepCopy()
		}
		set(agent, v1alpha1.ConditionRolledOut, v1alpha1.ErrNotApplicable)
		return 0, nil
	}
	for _, namespace := range f.namespaces {
		carrier := carriers[namespace]
		if carrier == nil || !carrier.MadeBy(agent) || !r.Publishers.Allow(agent, namespace) {
			continue
		}
		checked := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionImageChecked)
		wanted := r.specFor(agent, namespace, offered)
		wanted.Paused = carrier.Spec.Paused
		current := equality.Semantic.DeepEqual(carrier.Spec, wanted) && carrier.Status.ObservedGeneration == carrier.Generation
		if !current || checked == nil || checked.Reason == reason.Checking.Code {
			pass.Unseen, f.obstacles[namespace] = append(pass.Unseen, namespace), "the AgentCarrier of its namespace is not up to date"
		} else if meta.IsStatusConditionFalse(carrier.Status.Conditions, v1alpha1.ConditionWebhookReachable) {
			f.obstacles[namespace] = "the pod webhook cannot be reached"
		}
		workloads, err := f.observe(ctx, carrier)
		if err != nil {
			return waitPeriod, err
		}
		pass.Workloads = append(pass.Workloads, workloads...)
	}
	// The author's right to evict was checked only for today's targets.
	status.Workloads = slices.DeleteFunc(slices.Clone(status.Workloads), func(record v1alpha1.WorkloadRestart) bool {
		namespace, _, _ := strings.Cut(record.Workload, "/")
		return f.carriers[namespace] == nil
	})
	pass.Run()
	set(agent, v1alpha1.ConditionRolledOut, verdict(status))
	switch {
	case slices.ContainsFunc(status.Workloads, func(record v1alpha1.WorkloadRestart) bool { return record.State == v1alpha1.RestartRunning }):
		return restartPeriod, nil
	case status.Message != "":
		return waitPeriod, nil
	}
	return restPeriod, nil
}

func verdict(status *v1alpha1.RolloutStatus) error {
	failed := slices.IndexFunc(status.Workloads, func(record v1alpha1.WorkloadRestart) bool {
		return record.State == v1alpha1.RestartFailed && !slices.Contains(status.Excused, record.Workload)
	})
	switch {
	case status.Phase == v1alpha1.RolloutUndone:
		return reason.RolloutUndone.With("revision %s was undone, and workloads get %s", status.Revision, status.Previous.Revision.Name)
	case status.Phase == v1alpha1.RolloutPaused:
		return reason.RolloutPaused.With("%s", status.Message)
	case failed >= 0:
		return reason.RestartFailed.With("in %s, %s", status.Workloads[failed].Workload, status.Workloads[failed].Message)
	case status.Phase == v1alpha1.RolloutProgressing:
		return reason.RollingOut.With("revision %s is at step %s: %s", status.Revision, status.Progress, cmp.Or(status.Message, "it goes on"))
	}
	return nil
}
