package javaagent

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/restart"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
)

// How long an inspection stands while the cache shows no change: of a workload that may be restarted, and of one that is exempt.
const (
	inspectionAge = 15 * time.Second
	exemptionAge  = 10 * time.Minute
	podListAge    = 20 * time.Second
)

// fleet is the rollout.Cluster of one reconcile.
type fleet struct {
	*reconciler
	ctx          context.Context
	began        time.Time
	agent        *v1alpha1.JavaAgent
	namespaces   []string
	certificates map[string]string
	// carriers holds all those of each namespace that was observed. obstacles says why no pod of one may go now.
	carriers  map[string][]v1alpha1.AgentCarrier
	obstacles map[string]string
	// signs maps a workload's key to a digest of what the cache shows of it.
	signs map[string]string
}

func (r *reconciler) newFleet(ctx context.Context, agent *v1alpha1.JavaAgent, namespaces []string, certificates map[string]string) *fleet {
	return &fleet{
		reconciler: r, ctx: ctx, began: clock.Now(), agent: agent, namespaces: namespaces, certificates: certificates,
		carriers: map[string][]v1alpha1.AgentCarrier{}, obstacles: map[string]string{}, signs: map[string]string{},
	}
}

func (f *fleet) observer(namespace string) *rollout.Observer {
	return &rollout.Observer{Agent: f.agent.Name, Carriers: f.carriers[namespace], Certificates: f.certificates}
}

// observe lists a target's workloads from the cache.
func (f *fleet) observe(ctx context.Context, carrier *v1alpha1.AgentCarrier) (_ []rollout.Workload, err error) {
	namespace := carrier.Namespace
	if f.carriers[namespace], err = kube.Carriers(ctx, f.cache, namespace); err != nil {
		return nil, err
	}
	pods, err := f.pods(ctx, carrier)
	observer := f.observer(namespace)
	for i := 0; i < len(pods) && err == nil; i++ {
		var chain request.Chain
		var report *v1alpha1.JVMReport
		if chain, err = request.ChainOf(ctx, kube.Lookup(f.cache), namespace, &pods[i]); err != nil {
			break
		}
		report, err = kube.Report(ctx, f.cache, namespace, chain.Workload())
		observer.Add(&pods[i], chain, report)
	}
	workloads := observer.Workloads()
	for _, w := range workloads {
		f.signs[w.Key()] = w.Digest()
	}
	return workloads, err
}

// pods asks the API server only if the carrier counts pods that have no status, which the cache may lack.
func (f *fleet) pods(ctx context.Context, carrier *v1alpha1.AgentCarrier) (pods []metav1.PartialObjectMetadata, err error) {
	cached, err := kube.List(ctx, f.cache, request.KindPod, carrier.Namespace)
	counts := carrier.Status.Pods
	unanswered, known := counts.Loaded+counts.Pending+counts.NeedsRestart+counts.Failed, map[string]bool{}
	for _, pod := range cached {
		status, answered := podstatus.Get(pod.Annotations, carrier.Name)
		if answered && !status.Finished && status.State != podstatus.Skipped {
			unanswered--
		}
		if known[pod.Name] = answered || f.certificates[pod.Namespace+"/"+pod.Name] != ""; known[pod.Name] && !status.Finished && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	if unanswered <= 0 || err != nil {
		return pods, err
	}
	running, listed := f.recent.Get(carrier.Namespace)
	if !listed {
		if running, err = kube.ListRunningPods(ctx, f.live, carrier.Namespace); err != nil {
			return nil, err
		}
		f.recent.Set(carrier.Namespace, running, podListAge)
	}
	return append(pods, slices.DeleteFunc(slices.Clone(running.([]metav1.PartialObjectMetadata)), func(pod metav1.PartialObjectMetadata) bool {
		return known[pod.Name] || pod.DeletionTimestamp != nil
	})...), nil
}

func (f *fleet) inspectionKey(w rollout.Workload) [2]string {
	return [2]string{string(f.agent.UID), names.LongHash(w.Key(), f.signs[w.Key()])}
}

// Inspect implements rollout.Cluster.
func (f *fleet) Inspect(w rollout.Workload, fresh bool) (seen rollout.Workload, err error) {
	if stored, found := f.recent.Get(f.inspectionKey(w)); found && !fresh {
		seen = stored.(rollout.Workload)
	} else if seen, err = (restart.Inspector{Live: f.live, Lookup: kube.Lookup(f.cache, f.live)}).Inspect(f.ctx, f.observer(w.Namespace), w); err != nil {
		return w, err
	} else if seen.Exempt != "" && !fresh {
		f.recent.Set(f.inspectionKey(w), seen, exemptionAge)
	} else {
		f.recent.Set(f.inspectionKey(w), seen, inspectionAge)
	}
	seen.Obstacle = cmp.Or(f.obstacles[w.Namespace], seen.Obstacle)
	return seen, nil
}

// Evict implements rollout.Cluster.
func (f *fleet) Evict(w rollout.Workload, pod rollout.Pod) error {
	f.recent.Delete(f.inspectionKey(w))
	if err := restart.Claim(f.ctx, f.client, f.live, w, pod, f.began); err != nil {
		return err
	}
	if err := restart.Evict(f.ctx, f.client, client.ObjectKey{Namespace: w.Namespace, Name: pod.Name}, pod.UID); err != nil {
		return err
	}
	problem := reason.PodRestarted.With("pod %s was evicted for agent %s, since it %s", pod.Name, f.agent.Name, pod.Need)
	f.Events.Record(f.ctx, events.Event{About: w.Reference(w.Namespace), Reason: problem.Code, Message: problem.Error(), Key: string(pod.UID)})
	return nil
}
