package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/incontainer/helper"
	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// stopLimit is how long an interrupted command waits to hear that its recording has stopped.
const stopLimit = 30 * time.Second

var errInterrupted = errors.New("interrupted")

// stream is one session that fetches an output from a pod or a process.
type stream struct {
	*jvmFlags
	command  *cobra.Command
	progress *progress
	// source names the pod or the process, once it is chosen.
	source string
}

func (f *jvmFlags) newStream(command *cobra.Command) *stream {
	return &stream{jvmFlags: f, command: command, progress: startProgress(command.ErrOrStderr())}
}

func (s *stream) run(target target, req wire.Request, out io.Writer) (result wire.Result, err error) {
	defer s.progress.end()
	req.Agent.MainClass, req.PID = s.mainClass, target.pid
	var recording atomic.Bool
	caller := wire.Caller{Output: io.MultiWriter(s.progress, out), Stop: s.command.Context().Done(), OnPhase: func(phase wire.Phase) {
		recording.Store(phase == wire.PhaseRecord)
		if s.progress.describe(s.source + ": " + string(phase)); recording.Load() {
			s.progress.describe(fmt.Sprintf("%s: record for %v", s.source, req.Recording.Duration))
		}
	}}
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.command.Context()))
	defer cancel()
	defer context.AfterFunc(s.command.Context(), func() {
		if recording.Load() {
			time.AfterFunc(stopLimit, cancel)
		} else {
			cancel()
		}
	})()

	var pod *corev1.Pod
	var container string
	if target.pid != 0 {
		s.source = fmt.Sprint("pid/", target.pid)
		result = helper.Run(ctx, req, caller)
	} else {
		var runner *deliver.Runner
		if runner, pod, container, err = s.choose(ctx, target); err != nil {
			return result, err
		}
		s.progress.describe(s.source + ": connect")
		// A thread dump is often repeated, and is quicker if the helper stays.
		answer, err := runner.Run(ctx, deliver.Session{
			Pod: pod, Container: container, Request: req, OnPhase: caller.OnPhase, Output: caller.Output, Stop: caller.Stop, Transient: req.Mode != wire.Command,
		})
		result = answer.Result
		result.Problem = cmp.Or(reason.Of(err), result.Problem)
	}
	switch {
	case s.command.Context().Err() != nil:
		return result, errInterrupted
	case result.Problem != nil:
		return result, fmt.Errorf("%s: %s", s.source, printers.EscapeTerminal(explain(result.Problem, pod, container).Error()))
	case result.Outcome != wire.Streamed:
		return result, fmt.Errorf("%s: the helper ended with %.40q", s.source, result.Outcome)
	}
	return result, nil
}

// choose takes a workload's oldest pod that is ready, or else runs, so that the next command is likely to take the same.
func (s *stream) choose(ctx context.Context, target target) (runner *deliver.Runner, pod *corev1.Pod, container string, err error) {
	cluster, err := connect(s.kube)
	if err != nil {
		return nil, nil, "", err
	}
	pods, err := cluster.podsOf(ctx, target)
	if err != nil {
		return nil, nil, "", err
	}
	rank := func(pod *corev1.Pod) int {
		switch container, _ := attachContainer(pod, s.container); {
		case deliver.RunningID(pod, container) == "":
			return 2
		case !podstatus.Ready(pod):
			return 1
		}
		return 0
	}
	pod = new(slices.MinFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(cmp.Compare(rank(&a), rank(&b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}))
	if s.source = "pod/" + pod.Name; target.kind != request.KindPod {
		s.progress.print(s.command.ErrOrStderr(), "Using %s, of %d in %s\n", s.source, len(pods), target)
	}
	if container, err = attachContainer(pod, s.container); err != nil {
		return nil, nil, "", fmt.Errorf("%s: %w", s.source, explain(reason.Of(err), pod, container))
	}
	return deliver.NewRunner(cluster.config, cluster.client.CoreV1().RESTClient(), s.image), pod, container, nil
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

// writeFile replaces a file only once write has succeeded. Only its owner may read it: it comes from a production pod.
func writeFile(name string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	began := false
	err := atomicfile.Fill(name, 0o600, func(out io.Writer) error {
		began = true
		return write(out)
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && !began {
		return fmt.Errorf("cannot write %s: %w", name, pathErr.Err)
	}
	return err
}
