package restart

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/kube"
)

// Evict evicts that very pod, within its disruption budget.
func Evict(ctx context.Context, c client.Client, pod client.ObjectKey, uid types.UID) error {
	object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	return c.SubResource("eviction").Create(ctx, object, &policyv1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(uid))})
}

// claimLength is how long a claim holds for a pod that has not gone. A webhook may have refused the eviction, and yet act on it.
const claimLength = 2 * time.Minute

// ErrTurn is the error of a Claim that has to wait.
var ErrTurn = errors.New("it is the turn of another pod")

// Claim records an eviction in the workload's report, which all agents and the guard share. It fails while another pod's claim holds,
// and if one was made after the workload was inspected.
func Claim(ctx context.Context, c client.Client, live client.Reader, w rollout.Workload, pod rollout.Pod, inspected time.Time) error {
	report := look.New(w.Namespace, w.Source)
	var stored v1alpha1.JVMReport
	if err := live.Get(ctx, client.ObjectKeyFromObject(report), &stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	if report.ResourceVersion = stored.ResourceVersion; look.Belongs(&stored, w.Source) {
		report = &stored
	}
	if last := report.Status.Eviction; last != nil && last.UID != pod.UID && clock.Since(last.Time.Time).Abs() < claimLength {
		other, err := kube.Lookup(live)(ctx, request.KindPod, w.Namespace, last.Pod)
		if err != nil {
			return err
		} else if (other != nil && other.GetUID() == last.UID) || !last.Time.Time.Before(inspected.Truncate(time.Second)) {
			return fmt.Errorf("%w: %s", ErrTurn, last.Pod)
		}
	}
	if report.Status.Eviction = (&v1alpha1.Eviction{Pod: pod.Name, UID: pod.UID, Time: metav1.NewTime(clock.Now())}); report.ResourceVersion == "" {
		return c.Create(ctx, report)
	}
	return c.Update(ctx, report)
}
