package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/wire"
)

// describeAttach puts a good result in words, and turns any other into an error.
func describeAttach(result deliver.Result) (string, error) {
	var text string
	switch {
	case result.Check == wire.CheckFailed:
		return "", fmt.Errorf("%s: %w", result.Problem.Code, result.Problem)
	case result.Outcome == wire.Loaded:
		text = "agent loaded"
	case result.Outcome == wire.AlreadyLoaded:
		return "agent already loaded" + describeJVM(result.JVM) + describeCheck(result.Result), nil
	case result.Outcome == wire.WouldLoad && result.JVM == nil:
		return "would add an ephemeral container, which the API server accepts; the JVM was not examined (dry run)", nil
	case result.Outcome == wire.WouldLoad:
		text = "agent would load"
	case result.Problem != nil:
		return "", fmt.Errorf("%s: %w", result.Problem.Code, result.Problem)
	default:
		return "", fmt.Errorf("the agent is not in the JVM (%s)", result.Outcome)
	}
	switch result.Via {
	case wire.Exec:
		text += " by exec"
	case wire.Ephemeral:
		text += " through an ephemeral container"
	}
	return text + describeJVM(result.JVM) + describeCheck(result.Result), nil
}

func describeCheck(result wire.Result) string {
	switch result.Check {
	case wire.CheckPassed:
		return ", and passed its check"
	case wire.CheckUnreached:
		return fmt.Sprintf(", unverified: %s: %v", result.Problem.Code, result.Problem)
	}
	return ""
}

func describeJVM(jvm *wire.JVM) string {
	if jvm == nil {
		return ""
	}
	text := fmt.Sprintf(" (PID %d", jvm.PID)
	if jvm.Version != "" {
		text += ", Java " + jvm.Version
	}
	if jvm.Main != "" {
		text += ", " + jvm.Main
	}
	return text + ")"
}

// attachProgress prints each pod's result, under one bar for all copies if stderr is a terminal.
type attachProgress struct {
	out, errOut io.Writer

	mu  sync.Mutex
	bar *progressbar.ProgressBar
}

func newAttachProgress(out, errOut io.Writer, bytes int64) *attachProgress {
	file, isFile := errOut.(*os.File)
	return &attachProgress{out: out, errOut: errOut, bar: progressbar.NewOptions64(
		// The bar stops drawing once it is full, and the last load comes after the last byte.
		bytes+1,
		progressbar.OptionSetWriter(errOut),
		progressbar.OptionSetVisibility(isFile && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionShowBytes(bytes > 0),
		progressbar.OptionSetWidth(24),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionThrottle(50*time.Millisecond),
	)}
}

// Drawing is best effort: a closed terminal must not stop an attach half way through a workload.

func (p *attachProgress) describe(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bar.Describe(text)
}

func (p *attachProgress) add(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.bar.Add64(bytes)
}

func (p *attachProgress) result(pod, text string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.bar.Clear()
	if err != nil {
		_, _ = fmt.Fprintf(p.errOut, "pod/%s: %v\n", pod, err)
		return
	}
	_, _ = fmt.Fprintf(p.out, "pod/%s: %s\n", pod, text)
}

func (p *attachProgress) end() { _ = p.bar.Clear() }

// countedJAR moves the bar as one pod's copy is read.
type countedJAR struct {
	io.ReaderAt

	progress *attachProgress
	read     int64
}

func (c *countedJAR) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.ReaderAt.ReadAt(p, offset)
	c.read += int64(n)
	c.progress.add(int64(n))
	return n, err
}
