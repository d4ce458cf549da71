package deliver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	startLimit = 2 * time.Minute
	startPoll  = 250 * time.Millisecond
)

// byEphemeral runs the session in a container of Remora's image that shares the app's processes.
func (r *Runner) byEphemeral(ctx context.Context, s Session, why *noExecError) (wire.Result, error) {
	app := look.Container(s.Pod, s.Container)
	s.Request.ContainerID = RunningID(s.Pod, s.Container)
	if !hasEphemeral(s.Pod, s.Request.ContainerID) {
		// A look gives the java on the PATH as its answer, and draws no conclusion from the lack of one.
		onlyAsks := s.NoEphemeral && s.Request.Mode == wire.Look
		if s.Speculative && !onlyAsks && !r.showsJava(ctx, s) {
			return refused(reason.NoJVM.With("container %s %s, and no java on its PATH; annotate its workload to have Remora look closer", app.Name, why.cause)), nil
		}
		if s.NoEphemeral {
			result := refused(reason.EphemeralNeeded.With("container %s %s", app.Name, why.cause))
			if version, found := r.javaVersion(ctx, s); found {
				result.JVM = &wire.JVM{Version: version}
			}
			return result, nil
		}
		if s.needsTmp() && (why.tmpReadOnly || nothingWritable(app)) {
			return refused(reason.TmpNotWritable.With("/tmp is not writable in container %s", app.Name)), nil
		}
	}

	guess := guessUser(s.Pod, app, s.Request.ContainerID, why.user)
	result, err := r.asUser(ctx, s, why, guess)
	if err != nil || !reason.JVMUserMismatch.Is(result.Problem) || result.JVM == nil {
		return result, err
	}
	// Only the image, or the app itself, knew the JVM's user.
	if actual := (user{uid: int64(result.JVM.UID), gid: int64(result.JVM.GID)}); actual != guess {
		return r.asUser(ctx, s, why, actual)
	}
	return result, nil
}

// needsTmp reports whether the session is of no use in a container that cannot write to /tmp.
func (s Session) needsTmp() bool {
	return !s.Request.Mode.IsAboutFiles() && (s.Request.Mode != wire.Look || !s.Transient)
}

func refused(problem *reason.Problem) wire.Result {
	return wire.Result{Outcome: wire.Refused, Problem: problem}
}

func (r *Runner) showsJava(ctx context.Context, s Session) bool {
	if s.MentionsJava {
		return true
	}
	_, found := r.javaVersion(ctx, s)
	return found
}

var fullVersion = regexp.MustCompile(`full version "(\d[\d._]{0,20})`)

// javaVersion asks the java launcher for its version string, which it prints without starting a JVM.
func (r *Runner) javaVersion(ctx context.Context, s Session) (version string, found bool) {
	p := start(ctx, r.exec, s.Pod, s.Container, []string{"java", "-fullversion"})
	defer p.close()
	_, _ = io.Copy(io.Discard, p.stdout)
	select {
	case <-p.done:
		if match := fullVersion.FindStringSubmatch(p.stderr.String()); match != nil {
			version = match[1]
		}
		return version, p.err == nil
	default:
		return "", false
	}
}

func (r *Runner) asUser(ctx context.Context, s Session, why *noExecError, as user) (wire.Result, error) {
	// Another agent's attacher may just have added one.
	pod, err := r.getPod(ctx, s.Pod)
	if err != nil {
		return wire.Result{}, err
	}
	if RunningID(pod, s.Container) != s.Request.ContainerID {
		return wire.Result{}, reason.ContainerNotRunning.With("container %s has ended", s.Container)
	}
	name, exists := ephemeralName(pod, s.Request.ContainerID, as, s.outdated...)
	if !exists && s.NoEphemeral {
		return refused(reason.EphemeralNeeded.With("container %s %s", s.Container, why.cause)), nil
	}
	if !exists {
		if count := countEphemeral(pod); count >= MaxEphemeral {
			return wire.Result{}, reason.EphemeralLimit.With("container %s %s, and pod %s already has %d ephemeral containers of Remora's", s.Container, why.cause, pod.Name, count)
		}
		err := r.add(ctx, pod, ephemeralContainer(look.Container(pod, s.Container), name, r.image, s.Request.ContainerID, as), s.Request.DryRun)
		switch {
		case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsMethodNotSupported(err):
			return wire.Result{}, reason.EphemeralForbidden.With("container %s %s, and an ephemeral container was refused: %v", s.Container, why.cause, err)
		case err != nil:
			return wire.Result{}, fmt.Errorf("add an ephemeral container: %w", err)
		case s.Request.DryRun:
			return wire.Result{Outcome: wire.WouldLoad}, nil
		}
	}
	if RunningID(pod, name) == "" {
		if err := r.awaitStart(ctx, pod, name); err != nil {
			return wire.Result{}, reason.EphemeralFailed.With("container %s %s, and ephemeral container %s (%s) did not start: %v", s.Container, why.cause, name, r.image, err)
		}
	}
	result, err := r.call(ctx, s, name, settings.ImageHelperPath)
	if exists && errors.Is(err, wire.ErrOutdated) && imageOf(pod, name) != r.image {
		s.outdated = append(s.outdated, name)
		return r.asUser(ctx, s, why, as)
	}
	return result, err
}

func imageOf(pod *corev1.Pod, ephemeral string) string {
	return pod.Spec.EphemeralContainers[slices.IndexFunc(pod.Spec.EphemeralContainers, func(e corev1.EphemeralContainer) bool { return e.Name == ephemeral })].Image
}

func (r *Runner) getPod(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	var fresh corev1.Pod
	err := r.core.Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).Do(ctx).Into(&fresh)
	return &fresh, err
}

func (r *Runner) add(ctx context.Context, pod *corev1.Pod, container corev1.EphemeralContainer, dryRun bool) error {
	var patch struct {
		Spec struct {
			EphemeralContainers []corev1.EphemeralContainer `json:"ephemeralContainers"`
		} `json:"spec"`
	}
	patch.Spec.EphemeralContainers = []corev1.EphemeralContainer{container}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	request := r.core.Patch(types.StrategicMergePatchType).Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("ephemeralcontainers")
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return request.Body(body).Do(ctx).Error()
}

// cannotStart holds the kubelet's reasons for a container that more waiting will not start.
var cannotStart = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
	"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
}

// CannotStart reports whether the kubelet has tried to start a container and failed.
func CannotStart(state corev1.ContainerState) bool {
	return state.Waiting != nil && slices.Contains(cannotStart, state.Waiting.Reason)
}

func (r *Runner) awaitStart(ctx context.Context, pod *corev1.Pod, name string) error {
	err := wait.PollUntilContextTimeout(ctx, startPoll, startLimit, false, func(ctx context.Context) (bool, error) {
		fresh, err := r.getPod(ctx, pod)
		state := StatusOf(fresh, name).State
		switch {
		case err != nil:
			return false, err
		case CannotStart(state):
			return false, fmt.Errorf("%s: %.300s", state.Waiting.Reason, state.Waiting.Message)
		case state.Terminated != nil:
			return false, fmt.Errorf("it ended with code %d (%s) %.300s", state.Terminated.ExitCode, state.Terminated.Reason, state.Terminated.Message)
		}
		return state.Running != nil, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the kubelet did not report it within %s", startLimit)
	}
	return err
}
