package deliver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const readerPrefix = "remora-crashes-"

// RunOnCrashFiles is Run for a session about the volume for crash files. A container that is in a crash loop cannot serve one, so then
// an ephemeral container mounts the volume.
func (r *Runner) RunOnCrashFiles(ctx context.Context, s Session) (Result, error) {
	if status := StatusOf(s.Pod, s.Container); isSteady(status) {
		return r.Run(ctx, s)
	}
	name, err := r.ensureReader(ctx, s)
	if err != nil {
		return Result{}, explain(ctx, s, err)
	}
	result, err := r.call(ctx, s, name, settings.ImageHelperPath)
	return Result{Result: result, Via: wire.Ephemeral}, explain(ctx, s, err)
}

// isSteady reports whether a container is likely to outlast a session.
func isSteady(status corev1.ContainerStatus) bool {
	const settled = 2 * time.Minute
	running := status.State.Running
	return running != nil && (status.RestartCount == 0 || time.Since(running.StartedAt.Time) > settled)
}

// ensureReader returns the name of a running ephemeral container that has the volume, and the app's user.
func (r *Runner) ensureReader(ctx context.Context, s Session) (string, error) {
	pod, err := r.getPod(ctx, s.Pod)
	if err != nil {
		return "", err
	}
	readers := slices.DeleteFunc(slices.Clone(pod.Spec.EphemeralContainers), func(e corev1.EphemeralContainer) bool { return !strings.HasPrefix(e.Name, readerPrefix) })
	app := look.Container(pod, s.Container)
	as := guessUser(pod, app, "", nil)
	name := fmt.Sprint(readerPrefix, len(readers)+1)
	usable := slices.IndexFunc(readers, func(e corev1.EphemeralContainer) bool {
		return e.Image == r.image && userOf(e) == as && StatusOf(pod, e.Name).State.Terminated == nil
	})
	switch {
	case usable >= 0:
		name = readers[usable].Name
	case len(readers) >= MaxEphemeral:
		return "", reason.EphemeralLimit.With("container %s keeps restarting, and pod %s already has %d ephemeral containers for its crash files", app.Name, pod.Name, len(readers))
	default:
		reader := ephemeralContainer(app, name, r.image, "", as)
		reader.TargetContainerName = ""
		reader.Command = []string{settings.ImageHelperPath, wire.WaitCommand}
		reader.VolumeMounts = []corev1.VolumeMount{{Name: patch.CrashVolume, MountPath: settings.CrashDir}}
		if err := r.add(ctx, pod, reader, false); err != nil {
			return "", reason.EphemeralForbidden.With("container %s keeps restarting, and an ephemeral container was refused: %v", app.Name, err)
		}
	}
	if RunningID(pod, name) != "" {
		return name, nil
	}
	if err := r.awaitStart(ctx, pod, name); err != nil {
		return "", reason.EphemeralFailed.With("container %s keeps restarting, and ephemeral container %s (%s) did not start: %v", app.Name, name, r.image, err)
	}
	return name, nil
}
