package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"remora.dev/remora/internal/protocol/settings"
)

// progress keeps one line on a terminal: the present step, the time so far, and during a copy its rate.
// Drawing is best effort: a closed terminal must not stop an attach half way through a workload.
type progress struct {
	// terminal is nil if stderr is something else.
	terminal *os.File
	began    time.Time

	mu    sync.Mutex
	step  string
	ended bool
	// copied is the bytes of the copy that began at first, and last moved at last.
	copied      int64
	first, last time.Time
}

func startProgress(errOut io.Writer) *progress {
	p := &progress{began: time.Now()}
	if file, ok := errOut.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
		go func() {
			for p.draw() {
				time.Sleep(100 * time.Millisecond)
			}
		}()
	}
	return p
}

func (p *progress) draw() (more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended && p.step != "" {
		// A line that wraps cannot be drawn over.
		width, _, _ := term.GetSize(int(p.terminal.Fd()))
		_, _ = fmt.Fprintf(p.terminal, "\r%.*s\x1b[K", max(width-1, 40), p.line(time.Now()))
	}
	return !p.ended
}

func (p *progress) line(now time.Time) string {
	text := fmt.Sprintf("[%v] %s", now.Sub(p.began).Truncate(time.Second), p.step)
	if took := now.Sub(p.first); p.copied > 0 && took > 0 && now.Sub(p.last) < time.Second {
		text += fmt.Sprintf(", %s at %s/s", settings.Size(p.copied), settings.Size(int64(float64(p.copied)/took.Seconds())))
	}
	return text
}

func (p *progress) describe(step string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step, p.copied = step, 0
}

// Write counts bytes that were copied.
func (p *progress) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last = time.Now(); p.copied == 0 {
		p.first = p.last
	}
	p.copied += int64(len(data))
	return len(data), nil
}

// print writes text that stays.
func (p *progress) print(out io.Writer, format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	_, _ = fmt.Fprintf(out, format, args...)
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	p.ended = true
}

func (p *progress) clear() {
	if p.terminal != nil && !p.ended {
		_, _ = io.WriteString(p.terminal, "\r\x1b[K")
	}
}

// countedJAR tells the progress of each read.
type countedJAR struct {
	io.ReaderAt
	progress *progress
}

func (c countedJAR) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.ReaderAt.ReadAt(p, offset)
	_, _ = c.progress.Write(p[:n])
	return n, err
}
