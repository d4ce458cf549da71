package deliver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"

	"remora.dev/remora/internal/protocol/wire"
)

// process is a command that runs in a container. Its streams end when it does, or when its context does.
type process struct {
	stdin  io.Writer
	stdout *bufio.Reader
	stderr head
	close  context.CancelFunc
	done   chan struct{}
	err    error
}

func start(ctx context.Context, exec execFunc, pod *corev1.Pod, container string, command []string) *process {
	// client-go logs each stream that we close early as an error.
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	stdin, toStdin := io.Pipe()
	fromStdout, stdout := io.Pipe()
	p := &process{stdin: toStdin, stdout: bufio.NewReader(fromStdout), close: cancel, done: make(chan struct{})}
	context.AfterFunc(ctx, func() {
		_ = toStdin.Close()
		_ = fromStdout.Close()
	})
	go func() {
		p.err = exec(ctx, pod, container, command, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: &p.stderr})
		close(p.done)
		_ = toStdin.Close()
		_ = stdout.Close()
	}()
	return p
}

// session speaks to the helper, which must be the next to write.
func (p *process) session(ctx context.Context, s Session) (wire.Result, error) {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	s = s.JARServer.offerTo(ctx, s)
	caller := wire.Caller{OnPhase: s.OnPhase, MayLoad: s.MayLoad, Output: s.Output, Stop: s.Stop}
	if s.JAR != nil {
		caller.JAR = io.NewSectionReader(s.JAR, 0, s.Request.JAR.Size)
	}
	result, err := wire.Call(p.stdout, p.stdin, s.Request, caller)
	if err != nil && !errors.Is(err, wire.ErrOutdated) {
		return result, p.failure(err)
	}
	return result, err
}

// failure adds to a broken stream's error how the command ended, which says more.
func (p *process) failure(err error) error {
	const exitWait = 2 * time.Second
	select {
	case <-p.done:
		if p.err != nil {
			err = fmt.Errorf("%w: %w", err, p.err)
		}
	case <-time.After(exitWait):
	}
	if text := p.stderr.String(); text != "" {
		err = fmt.Errorf("%w: %q", err, text)
	}
	return err
}

// head keeps the start of what is written to it.
type head struct {
	mu   sync.Mutex
	text []byte
}

func (h *head) Write(p []byte) (int, error) {
	const limit = 400
	h.mu.Lock()
	defer h.mu.Unlock()
	h.text = append(h.text, p[:min(len(p), limit-len(h.text))]...)
	return len(p), nil
}

func (h *head) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return string(bytes.TrimSpace(h.text))
}
