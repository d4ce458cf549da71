package carrier

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/restart"
	"remora.dev/remora/internal/reason"
)

func (h *hooks) wantsVolumes(carrier *v1alpha1.AgentCarrier) bool {
	return cmp.Or(carrier.Spec.Delivery, h.Delivery) == v1alpha1.DeliveryImageVolume
}

// checkVolumes decides whether pods get a checked revision, which may be nil, as image volumes. Until it knows, they get init containers.
func (c *checks) checkVolumes(ctx context.Context, checked *v1alpha1.CheckedCarrier) error {
	if checked == nil {
		return nil
	}
	last := checked.ImageVolumes
	due := !checked.Mountable() && !last.Stands(clock.Now(), recheckPeriod)
	if !c.hooks.wantsVolumes(c.carrier) {
		checked.ImageVolumes = nil
	} else if due && !checked.Shared && checked.Unavailable == "" {
		outcome, err := c.Mount(ctx, *checked)
		if checked.ImageVolumes = cmp.Or(outcome, last); reason.Checking.Is(err) {
			helmctl.RequeueAfter(ctx, stuckPeriod)
		} else if err != nil {
			return err
		}
	}
	return c.freeStuckPods(ctx, checked)
}

// freeStuckPods ends the use of image volumes when a pod is stuck on them. A later pass, which has read that back, evicts such pods.
func (c *checks) freeStuckPods(ctx context.Context, checked *v1alpha1.CheckedCarrier) error {
	if c.pending == nil {
		return nil
	}
	for i := range c.pending.Items {
		pod := &c.pending.Items[i]
		if _, ours := podstatus.Get(pod.Annotations, c.carrier.Name); !ours || pod.DeletionTimestamp != nil {
			continue
		}
		cause, lasting, err := c.Stuck(ctx, pod, checked)
		switch {
		case err != nil:
			return err
		case cause != "" && checked.Mountable():
			checked.ImageVolumes = &v1alpha1.ImageVolumeCheck{Failure: reason.ImageVolumesUnusable.With("%s", cause).Clipped().Detail, Final: lasting, Time: metav1.NewTime(clock.Now())}
			return nil
		case cause != "" && podstatus.Replaceable(pod):
			if err := c.evict(ctx, pod); err != nil && !errors.Is(err, restart.ErrTurn) {
				log.FromContext(ctx).Error(err, "Cannot evict a pod that is stuck on image volumes", "pod", pod.Name)
			}
		}
	}
	return nil
}

func (c *checks) evict(ctx context.Context, pod *corev1.Pod) error {
	chain, err := request.ChainOf(ctx, kube.Lookup(c.Client), pod.Namespace, pod)
	if err == nil {
		w := rollout.Workload{Namespace: pod.Namespace, Source: chain.Workload()}
		err = restart.Claim(ctx, c.Client, c.Live, w, rollout.Pod{Name: pod.Name, UID: pod.UID}, clock.Now())
	}
	if err != nil {
		return err
	}
	return restart.Evict(ctx, c.Client, client.ObjectKeyFromObject(pod), pod.UID)
}

// reportVolumes is the hook of the ImageVolumes condition.
func (h *hooks) reportVolumes(_ context.Context, carrier *v1alpha1.AgentCarrier) error {
	switch checked := carrier.Status.Checked; {
	case !h.wantsVolumes(carrier):
		return v1alpha1.ErrNotApplicable
	case checked == nil || checked.ImageVolumes == nil:
		return reason.NotChecked.With("the images have not been tried as volumes yet, so new pods get init containers")
	case !checked.Mountable():
		return reason.ImageVolumesUnusable.With("%s", checked.ImageVolumes.Failure)
	}
	return nil
}
