// Package deliver runs a session of the helper in a pod's container, by whichever way works:
// the copy that the webhook put there, a copy streamed in over exec, or an ephemeral container.
package deliver

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/attacher/payload"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// Runner runs sessions. It is safe for concurrent use.
type Runner struct {
	core   rest.Interface
	image  string
	exec   execFunc
	helper func(arch string) (payload.Binary, error)
}

// NewRunner returns a Runner whose ephemeral containers run image, which is Remora's own. core is a client of the core API group.
func NewRunner(config *rest.Config, core rest.Interface, image string) *Runner {
	return &Runner{core: core, image: image, exec: podExec(config, core), helper: payload.Helper}
}

// Session is one request to the helper in one container.
type Session struct {
	Pod       *corev1.Pod
	Container string
	Request   wire.Request
	// JAR holds the Request.JAR.Size bytes to stream. It may be nil.
	JAR io.ReaderAt
	// JARServer, if set, offers the same bytes to a helper that can reach it.
	JARServer *JARServer
	// OnPhase, MayLoad, Output and Stop are those of wire.Caller.
	OnPhase func(wire.Phase)
	MayLoad func() error
	Output  io.Writer
	Stop    <-chan struct{}
	// Speculative says that no one claimed that the container runs Java. An ephemeral container,
	// which stays for good, is then added only if the container's spec MentionsJava, or it has java on its PATH.
	Speculative, MentionsJava bool
	// NoEphemeral forbids adding one. Transient has the helper delete its own copy.
	NoEphemeral, Transient bool

	// outdated names the ephemeral containers whose helper is too old for the request.
	outdated []string
}

// Result is the helper's answer and the way that led to it.
//
// A dry run adds no ephemeral container. If it would need one, the outcome is WouldLoad with no JVM.
type Result struct {
	wire.Result

	Via wire.Way
}

// Run carries out a session. Its errors are reason.Problems, and mean that the helper gave no answer.
func (r *Runner) Run(ctx context.Context, s Session) (Result, error) {
	container := look.Container(s.Pod, s.Container)
	s.Request.Storage = storageOf(s.Pod, container)
	s.Request.SurvivablePause = survivablePause(container)
	if RunningID(s.Pod, s.Container) == "" {
		return Result{}, reason.ContainerNotRunning.With("container %s of pod %s is not running", s.Container, s.Pod.Name)
	}
	// Someone waits for an output, and can give up.
	if !s.Request.Mode.Streams() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeLimit(s.Request))
		defer cancel()
	}

	why := errNoShell
	if !hasEphemeral(s.Pod, RunningID(s.Pod, s.Container)) {
		result, err := r.byExec(ctx, s)
		if !errors.As(err, &why) {
			return Result{Result: result, Via: wire.Exec}, explain(ctx, s, err)
		}
	}
	result, err := r.byEphemeral(ctx, s, why)
	return Result{Result: result, Via: wire.Ephemeral}, explain(ctx, s, err)
}

func (r *Runner) byExec(ctx context.Context, s Session) (wire.Result, error) {
	if patch.HasFiles(look.Container(s.Pod, s.Container)) {
		result, err := r.call(ctx, s, s.Container, settings.HelperPath)
		if missing := errors.Is(err, wire.ErrNotStarted) && isMissingCommand(err); !missing && !errors.Is(err, wire.ErrOutdated) {
			return result, err
		}
	}
	return r.byShell(ctx, s)
}

// call runs a session of a helper that is already in a container.
func (r *Runner) call(ctx context.Context, s Session, container, helper string) (wire.Result, error) {
	process := start(ctx, r.exec, s.Pod, container, []string{helper, wire.SessionCommand})
	defer process.close()
	return process.session(ctx, s)
}

// Read runs a command in a container, and hands its output to read.
func (r *Runner) Read(ctx context.Context, pod *corev1.Pod, container string, command []string, read func(io.Reader) error) error {
	process := start(ctx, r.exec, pod, container, command)
	defer process.close()
	if err := read(process.stdout); err != nil {
		return process.failure(err)
	}
	return nil
}

// timeLimit allows for an image pull, a slow link and the agent's own start.
func timeLimit(request wire.Request) time.Duration {
	const (
		overhead       = 3 * time.Minute
		bytesPerSecond = 128 << 10
	)
	seconds := int64(max(request.Agent.TimeoutSeconds, settings.DefaultTimeoutSeconds)) + request.JAR.Size/bytesPerSecond
	return overhead + time.Duration(seconds)*time.Second
}

func explain(ctx context.Context, s Session, err error) error {
	var problem *reason.Problem
	switch {
	case err == nil:
		return nil
	case errors.As(err, &problem):
		return problem
	case isForbidden(err):
		return reason.ExecForbidden.With("exec into pod %s was refused: %v", s.Pod.Name, err)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return reason.ExecFailed.With("the helper in container %s gave no answer in %s", s.Container, timeLimit(s.Request))
	}
	return reason.ExecFailed.With("exec into container %s failed: %v", s.Container, err)
}

// RunningID returns the runtime's ID of a container, or "" if it is not running.
func RunningID(pod *corev1.Pod, container string) string {
	if status := StatusOf(pod, container); status.State.Running != nil {
		return status.ContainerID
	}
	return ""
}

// StatusOf returns a container's status, which is empty if the kubelet has not reported one.
func StatusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container }); i >= 0 {
			return statuses[i]
		}
	}
	return corev1.ContainerStatus{}
}

// PodInfo gives the facts of a running pod that an agent's settings may name.
func PodInfo(pod *corev1.Pod) settings.PodInfo {
	return settings.PodInfo{
		PodName: pod.Name, PodUID: string(pod.UID), PodIP: pod.Status.PodIP,
		NodeName: pod.Spec.NodeName, NodeIP: pod.Status.HostIP,
	}
}
