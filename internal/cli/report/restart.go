package report

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/pki"
	"remora.dev/remora/internal/operator/restart"
)

// RestartOptions say how Restart goes about it.
type RestartOptions struct {
	DryRun bool
	Slots  int
	// Patience is how long a workload may block.
	Patience time.Duration
	// Tell is told of each eviction and each change of a workload's state. A workload that is done has no State.
	Tell func(v1alpha1.WorkloadRestart)
}

// restarter is the rollout.Cluster of `remora restart`.
type restarter struct {
	*Reader
	ctx context.Context
	// forbidden holds the workloads whose pods the user may not evict.
	forbidden map[string]bool
	// certificates is read anew in each pass.
	certificates map[string]string
}

// Restart evicts the target's pods that need a restart, as a rollout would. It returns the workloads that it has not finished.
func (r *Reader) Restart(ctx context.Context, target Target, o RestartOptions) (unfinished []v1alpha1.WorkloadRestart, err error) {
	c := &restarter{Reader: r, ctx: ctx, forbidden: map[string]bool{}}
	workloads, err := c.find(target)
	if err != nil {
		return nil, err
	}
	if o.DryRun {
		c.preview(workloads, o)
		return nil, nil
	}
	var records []v1alpha1.WorkloadRestart
	for len(workloads) > 0 {
		c.readCertificates()
		pass := rollout.Restarts{Cluster: c, Now: time.Now(), Slots: o.Slots, Records: records, Allowed: always}
		out := pass.Run(workloads)
		workloads = slices.DeleteFunc(workloads, func(w rollout.Workload) bool {
			was, is := recordOf(records, w), recordOf(out.Records, w)
			if slices.Contains(out.Queued, w.Key()) {
				return false
			}
			if is.State != was.State || is.Message != was.Message || is.State == "" {
				o.Tell(is)
			}
			given := is.State == v1alpha1.RestartPassedOver || (is.State == v1alpha1.RestartBlocked && (c.forbidden[w.Key()] || time.Since(is.BlockedSince.Time) > o.Patience))
			if given {
				unfinished = append(unfinished, is)
			}
			return given || is.State == ""
		})
		records = slices.DeleteFunc(out.Records, func(record v1alpha1.WorkloadRestart) bool { return slices.Contains(unfinished, record) })
		// Failures hold their slots, so nothing else would move.
		if !slices.ContainsFunc(records, func(record v1alpha1.WorkloadRestart) bool { return record.State != v1alpha1.RestartFailed }) && (len(records) >= o.Slots || len(out.Queued) == 0) {
			for _, key := range out.Queued {
				records = append(records, v1alpha1.WorkloadRestart{Workload: key, State: v1alpha1.RestartBlocked, Message: "too many other workloads have failed"})
			}
			break
		}
		select {
		case <-ctx.Done():
			return unfinished, ctx.Err()
		case <-time.After(2 * time.Second):
		}
	}
	return append(unfinished, records...), nil
}

func always(rollout.Workload, rollout.Pod) bool { return true }

func recordOf(records []v1alpha1.WorkloadRestart, w rollout.Workload) v1alpha1.WorkloadRestart {
	if i := slices.IndexFunc(records, func(record v1alpha1.WorkloadRestart) bool { return record.Workload == w.Key() }); i >= 0 {
		return records[i]
	}
	return v1alpha1.WorkloadRestart{Workload: w.Key()}
}

// find lists the target's workloads in which a pod needs a restart.
func (c *restarter) find(target Target) (workloads []rollout.Workload, err error) {
	c.readCertificates()
	observers := map[string]*rollout.Observer{}
	err = c.eachPod(c.ctx, target, func(pod *corev1.Pod, chain request.Chain) {
		if observers[pod.Namespace] == nil {
			observers[pod.Namespace] = &rollout.Observer{Carriers: c.carriers[pod.Namespace], Certificates: c.certificates}
		}
		observers[pod.Namespace].Add(pod, chain, c.report(pod.Namespace, chain))
	})
	for _, namespace := range slices.Sorted(maps.Keys(observers)) {
		workloads = append(workloads, observers[namespace].Workloads()...)
	}
	return slices.DeleteFunc(workloads, func(w rollout.Workload) bool {
		return !slices.ContainsFunc(w.Pods, func(pod rollout.Pod) bool { return pod.Need != "" })
	}), err
}

// preview makes the first pass alone, which evicts nothing.
func (c *restarter) preview(workloads []rollout.Workload, o RestartOptions) {
	pass := rollout.Restarts{Cluster: c, Now: time.Now(), Slots: len(workloads), Allowed: always}
	records := pass.Run(workloads).Records
	for _, w := range workloads {
		record := recordOf(records, w)
		if record.State != v1alpha1.RestartRunning {
			o.Tell(record)
			continue
		}
		for _, pod := range w.Pods {
			if record.Message = "pod " + pod.Name + " " + string(pod.Need); pod.Need != "" {
				o.Tell(record)
			}
		}
	}
}

// readCertificates goes by the JavaAgents that the user may read.
func (c *restarter) readCertificates() {
	c.certificates = map[string]string{}
	read := map[client.ObjectKey]bool{}
	for _, carrier := range slices.Concat(slices.Collect(maps.Values(c.carriers))...) {
		var agent v1alpha1.JavaAgent
		key, owned := carrier.JavaAgent()
		if !owned || read[key] {
			continue
		}
		if read[key] = true; c.client.Get(c.ctx, key, &agent) != nil || agent.Status.TLS == nil {
			continue
		}
		for _, pod := range agent.Status.TLS.Restart {
			if pod.Why != pki.WhyLater {
				c.certificates[pod.Pod] = pod.Why
			}
		}
	}
}

// Inspect implements rollout.Cluster.
func (c *restarter) Inspect(w rollout.Workload, _ bool) (rollout.Workload, error) {
	carriers, err := kube.Carriers(c.ctx, c.client, w.Namespace)
	if err != nil && !c.Uninstalled {
		return w, err
	}
	seen, err := restart.Inspector{Live: c.client, Lookup: c.lookupNew}.Inspect(c.ctx, &rollout.Observer{Carriers: carriers, Certificates: c.certificates}, w)
	for _, carrier := range carriers {
		if meta.IsStatusConditionFalse(carrier.Status.Conditions, v1alpha1.ConditionWebhookReachable) || carrier.AgentState == v1alpha1.AgentGone {
			seen.Obstacle = "a new pod would get no agent, since the operator or its webhook cannot be reached"
		}
	}
	return seen, err
}

// Evict implements rollout.Cluster.
func (c *restarter) Evict(w rollout.Workload, pod rollout.Pod) error {
	err := restart.Evict(c.ctx, c.client, client.ObjectKey{Namespace: w.Namespace, Name: pod.Name}, pod.UID)
	c.forbidden[w.Key()] = apierrors.IsForbidden(err)
	return err
}
