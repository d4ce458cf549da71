package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/incontainer/helper"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	// stopLimit is how long an interrupted command waits to hear that its recording or heap dump has stopped.
	stopLimit = 30 * time.Second
	// statusLag is how long the kubelet may take to report that a container has exited.
	statusLag = 5 * time.Second
)

var errInterrupted = errors.New("interrupted")

// stream is one command that fetches outputs from pods or from a process.
type stream struct {
	*jvmFlags
	command  *cobra.Command
	progress *progress
	// cluster and runner are set once a pod has been chosen.
	cluster *cluster
	runner  *deliver.Runner
}

// source is a pod, or else a process on this machine.
type source struct {
	pod *corev1.Pod
	pid int
	// crashFiles says that the session is about the pod's volume for those.
	crashFiles bool
}

func (s source) String() string {
	if s.pod == nil {
		return fmt.Sprint("pid/", s.pid)
	}
	return "pod/" + s.pod.Name
}

func (f *jvmFlags) newStream(command *cobra.Command) *stream {
	return &stream{jvmFlags: f, command: command, progress: startProgress(command.ErrOrStderr())}
}

// sources lists a target's pods. The oldest one that is ready comes first, so that the next command is likely to take the same.
func (s *stream) sources(target target) ([]source, error) {
	if target.pid != 0 {
		return []source{{pid: target.pid}}, nil
	}
	var err error
	if s.cluster, err = connect(s.kube); err != nil {
		return nil, err
	}
	s.runner = deliver.NewRunner(s.cluster.config, s.cluster.client.CoreV1().RESTClient(), s.image)
	pods, err := s.cluster.podsOf(s.command.Context(), target)
	if err != nil {
		return nil, err
	}
	const ready, running, other = 0, 1, 2
	rank := func(pod *corev1.Pod) int {
		switch container, _ := attachContainer(pod, s.container); {
		case deliver.RunningID(pod, container) == "":
			return other
		case !podstatus.Ready(pod):
			return running
		}
		return ready
	}
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(cmp.Compare(rank(&a), rank(&b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	sources := make([]source, len(pods))
	for i := range pods {
		sources[i].pod = &pods[i]
	}
	return sources, nil
}

// choose takes the first of a target's sources, and names it if there was a choice.
func (s *stream) choose(target target) (source, error) {
	sources, err := s.sources(target)
	if err != nil {
		return source{}, err
	}
	if target.pid == 0 && target.kind != request.KindPod {
		s.say("Using %s, of %d in %s", sources[0], len(sources), target)
	}
	return sources[0], nil
}

// say writes a line to stderr.
func (s *stream) say(format string, args ...any) {
	s.progress.print(s.command.ErrOrStderr(), "%s\n", printers.EscapeTerminal(fmt.Sprintf(format, args...)))
}

// arguments names a source on a command line that is ready to paste.
func (s *stream) arguments(from source) string {
	if from.pod == nil {
		return from.String()
	}
	return from.String() + s.podFlags(from)
}

func (s *stream) podFlags(from source) string {
	flags := " -n " + from.pod.Namespace
	if s.container != "" {
		flags += " -c " + s.container
	}
	return flags
}

// run carries out one session, and prints its warnings. Its error names the source.
func (s *stream) run(from source, req wire.Request, out io.Writer) (wire.Result, error) {
	req.Agent.MainClass, req.PID = s.mainClass, from.pid
	var needsCleanUp atomic.Bool
	caller := wire.Caller{Output: io.MultiWriter(s.progress, out), Stop: s.command.Context().Done(), OnPhase: func(phase wire.Phase) {
		needsCleanUp.Store(req.Mode.NeedsCleanUp() && phase != wire.PhaseFind)
		if phase == wire.PhaseRecord {
			s.progress.describe(fmt.Sprintf("%s: record for %v", from, req.Recording.Duration))
		} else {
			s.progress.describe(fmt.Sprintf("%s: %s", from, phase))
		}
	}}
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.command.Context()))
	defer cancel()
	defer context.AfterFunc(s.command.Context(), func() {
		if needsCleanUp.Load() {
			time.AfterFunc(stopLimit, cancel)
		} else {
			cancel()
		}
	})()

	var result wire.Result
	var container string
	local := &firstError{to: caller.Output}
	caller.Output = local
	if from.pod == nil {
		result = helper.Run(ctx, req, caller)
	} else {
		result, container = s.inPod(ctx, from, req, caller)
	}
	switch {
	case s.command.Context().Err() != nil:
		return result, errInterrupted
	case local.err != nil:
		return result, fmt.Errorf("%s: %w", from, local.err)
	case result.Problem != nil:
		return result, fmt.Errorf("%s: %s", from, printers.EscapeTerminal(explain(result.Problem, from.pod, container).Error()))
	case result.Outcome != wire.Streamed:
		return result, fmt.Errorf("%s: the helper ended with %.40q", from, result.Outcome)
	}
	for _, warning := range result.Warnings {
		s.say("Warning: %s: %s.", from, warning)
	}
	return result, nil
}

// firstError keeps an error of this machine's, such as a full disk, from being taken for one of the pod's.
type firstError struct {
	to  io.Writer
	err error
}

func (f *firstError) Write(p []byte) (int, error) {
	n, err := f.to.Write(p)
	f.err = cmp.Or(f.err, err)
	return n, err
}

func (s *stream) inPod(ctx context.Context, from source, req wire.Request, caller wire.Caller) (_ wire.Result, container string) {
	asked, run := s.container, s.runner.Run
	if from.crashFiles {
		asked, run = cmp.Or(asked, crashContainer(from.pod)), s.runner.RunOnCrashFiles
	}
	container, err := attachContainer(from.pod, asked)
	if err != nil {
		return wire.Result{Problem: reason.Of(err)}, container
	}
	s.progress.describe(fmt.Sprint(from, ": connect"))
	began := false
	onPhase := func(phase wire.Phase) {
		began = true
		caller.OnPhase(phase)
	}
	// A thread dump is often repeated, and is quicker if the helper stays.
	answer, err := run(ctx, deliver.Session{
		Pod: from.pod, Container: container, Request: req, OnPhase: onPhase, Output: caller.Output, Stop: caller.Stop, Transient: req.Mode != wire.Command,
	})
	result := answer.Result
	result.Problem = cmp.Or(reason.Of(err), result.Problem)
	if began && slices.ContainsFunc(signsOfExit, func(r reason.Reason) bool { return r.Is(result.Problem) }) {
		result.Problem = cmp.Or(s.exitOf(ctx, from.pod, container), result.Problem)
	}
	return result, container
}

// signsOfExit are how a session ends whose container is killed.
var signsOfExit = []reason.Reason{reason.ExecFailed, reason.AttachRejected, reason.RecordingFailed, reason.Unexpected}

// exitOf says how a container's run has ended, or returns nil if it goes on.
func (s *stream) exitOf(ctx context.Context, before *corev1.Pod, container string) (problem *reason.Problem) {
	run := deliver.RunningID(before, container)
	_ = wait.PollUntilContextTimeout(ctx, statusLag/10, statusLag, true, func(ctx context.Context) (bool, error) {
		pod, err := s.cluster.client.CoreV1().Pods(before.Namespace).Get(ctx, before.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		status := deliver.StatusOf(pod, container)
		for _, end := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
			if end != nil && end.ContainerID == run {
				problem = reason.ContainerExited.With("container %s exited with code %d (%s)", container, end.ExitCode, end.Reason)
			}
		}
		return problem != nil, nil
	})
	return problem
}

// beforeOutput ends the progress line at the first byte, for an output that may go to the same terminal.
type beforeOutput struct{ progress *progress }

func (b beforeOutput) Write(p []byte) (int, error) {
	b.progress.end()
	return len(p), nil
}

func (s *stream) stdout() io.Writer {
	return io.MultiWriter(beforeOutput{s.progress}, s.command.OutOrStdout())
}
