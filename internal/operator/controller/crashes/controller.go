// Package crashes tells in an Event where the crash files are, when a container that has a volume for them exits with an error.
package crashes

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
)

// recent is the age up to which an exit gets its Event. Older ones got theirs from an earlier leader.
const recent = 10 * time.Minute

type reconciler struct {
	live   client.Reader
	events *events.Recorder
}

// Setup adds the controller to the manager. The cache has only pods' metadata, so each change of such a pod costs one request.
func Setup(mgr manager.Manager, recorder *events.Recorder) error {
	hasVolume := predicate.NewPredicateFuncs(func(pod client.Object) bool { return pod.GetAnnotations()[v1alpha1.AnnotationCrashFileNames] != "" })
	return builder.ControllerManagedBy(mgr).Named("crashes").
		WatchesRawSource(kube.Watch(mgr.GetCache(), request.KindPod, &handler.EnqueueRequestForObject{}, hasVolume)).
		Complete(&reconciler{live: mgr.GetAPIReader(), events: recorder})
}

// Reconcile reports on each container's last exit.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod := &corev1.Pod{}
	if err := r.live.Get(ctx, req.NamespacedName, pod); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	for _, problem := range recentCrashes(pod) {
		r.events.Refuse(ctx, request.SourceOf(request.KindPod, pod).Reference(pod.Namespace), problem)
	}
	return reconcile.Result{}, nil
}

// recentCrashes takes an exit from a container's current state too. The kubelet's garbage collector can remove the ended container
// while the next one starts, and the exit then never becomes the last state.
func recentCrashes(pod *corev1.Pod) []*reason.Problem {
	var found []*reason.Problem
	for _, status := range pod.Status.ContainerStatuses {
		exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		problem := crashOf(pod, status.Name, exit)
		if problem != nil && time.Since(exit.FinishedAt.Time) < recent {
			found = append(found, problem)
		}
	}
	return found
}

// crashOf names the files that an exit may have left. A JVM that is killed or told to stop writes none, and the volume goes when
// its pod has finished.
func crashOf(pod *corev1.Pod, container string, exit *corev1.ContainerStateTerminated) *reason.Problem {
	const succeeded, killed, stopped = 0, 137, 143
	if exit == nil || slices.Contains([]int32{succeeded, killed, stopped}, exit.ExitCode) || podstatus.Finished(pod) {
		return nil
	}
	files := request.List(pod.Annotations[v1alpha1.AnnotationCrashFileNames])
	var places []string
	if log := settings.CrashLog(container); slices.Contains(files, log) {
		places = append(places, "a crash of its JVM leaves "+log)
	}
	if dump := settings.CrashDump(container); slices.Contains(files, dump) {
		places = append(places, "an OutOfMemoryError leaves "+dump)
	}
	if len(places) == 0 {
		return nil
	}
	return reason.CrashFilesKept.With("container %s exited with code %d; %s. To fetch them: remora crashes pod/%s -n %s -o crashes",
		container, exit.ExitCode, strings.Join(places, ", and "), pod.Name, pod.Namespace)
}
