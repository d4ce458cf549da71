package helper

import (
	"cmp"
	"context"
	"io"

	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// stream serves the modes that load no Java agent and have an output.
func (s *session) stream(ctx context.Context) wire.Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.caller.Stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	if s.Mode.IsAboutFiles() {
		return s.serveFiles()
	}
	return s.withJVM(ctx, s.diagnose, obstacle)
}

// diagnose takes the care of an attach before the JVM gets a signal.
func (s *session) diagnose(ctx context.Context) wire.Result {
	if s.jvm.OpenJ9 {
		return obstacle(reason.NotHotSpot.With("%v is OpenJ9", s.jvm))
	}
	_, unwritable := tmpOf(s.jvm)
	problem := cmp.Or(s.jvm.Closed(), unwritable)
	if problem == nil {
		problem = whileStarting(ctx, func() *reason.Problem { return attach.Ready(s.jvm) })
	}
	switch {
	case problem != nil:
		return obstacle(problem)
	case s.Mode == wire.Profile:
		return s.profile(ctx)
	case s.Mode == wire.HeapDump:
		return streamed(s.heapDump(ctx))
	}
	return s.command(ctx)
}

func streamed(err error) wire.Result {
	if err != nil {
		return obstacle(reason.Of(err))
	}
	return wire.Result{Outcome: wire.Streamed}
}

// pieceBytes is the size of the pieces in which a file is sent. Each becomes a frame of the exec stream, so large ones are cheaper.
const pieceBytes = 256 << 10

func (s *session) sendAll(from io.Reader) error {
	_, err := io.CopyBuffer(s.caller.Output, struct{ io.Reader }{from}, make([]byte, pieceBytes))
	return err
}
