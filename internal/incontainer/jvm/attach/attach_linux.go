// Package attach speaks the attach protocols of HotSpot and OpenJ9. The calling thread must have the JVM's
// user and group.
package attach

import (
	"context"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/reason"
)

const (
	// Patience is how long a JVM may take to open its channel. It may have a sliver of a core.
	Patience = 20 * time.Second
	// answerLimit is longer: a JVM that took the request carries it out however late, so giving up misreports it.
	answerLimit = time.Minute
)

// Conn is an open channel to a JVM, good for one Load.
type Conn struct {
	jvm    jvm.JVM
	socket *os.File
}

// Ready says why Dial cannot work yet, or at all, or returns nil. It touches nothing.
func Ready(j jvm.JVM) *reason.Problem {
	if j.OpenJ9 {
		return openJ9Ready(j)
	}
	return hotSpotReady(j)
}

// Dial opens the JVM's attach channel, asking the JVM to start it if need be.
func Dial(ctx context.Context, j jvm.JVM) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	dial := dialHotSpot
	if j.OpenJ9 {
		dial = dialOpenJ9
	}
	socket, err := dial(ctx, j)
	if err != nil {
		return nil, err
	}
	return &Conn{jvm: j, socket: socket}, nil
}

// Load has the JVM load a Java agent, and closes the channel. The path must have no "=".
func (c *Conn) Load(ctx context.Context, jar, args string) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	defer c.socket.Close() //nolint:errcheck // the reply has said all
	defer bind(ctx, c.socket)()
	load := loadHotSpot
	if c.jvm.OpenJ9 {
		load = loadOpenJ9
	}
	err := load(c.socket, jar+"="+args)
	if os.IsTimeout(err) {
		return reason.JVMNotAnswering.With("%v took the request but gave no answer", c.jvm)
	}
	return err
}

// bind makes reads and writes of file time out when ctx ends.
func bind(ctx context.Context, file *os.File) (release func() bool) {
	return context.AfterFunc(ctx, func() { _ = file.SetDeadline(time.Now()) })
}

func loadHotSpot(socket io.ReadWriter, option string) error {
	request, err := hotSpotRequest(option)
	if err != nil {
		return err
	}
	if _, err := socket.Write(request); err != nil {
		return err
	}
	reply, err := io.ReadAll(io.LimitReader(socket, maxReplyBytes))
	if err != nil {
		return err
	}
	return parseHotSpotReply(string(reply))
}

// Poll calls done until it is true, and reports false if ctx ends first. A JVM often needs less than the
// millisecond that Go's timers resolve, so the first pauses are the kernel's; each is a tenth of the wait so far.
func Poll(ctx context.Context, done func() bool) bool {
	const shortest, longest = 100 * time.Microsecond, 50 * time.Millisecond
	for start := time.Now(); !done(); {
		if ctx.Err() != nil {
			return false
		}
		pause := unix.NsecToTimespec(int64(min(max(time.Since(start)/10, shortest), longest)))
		_ = unix.Nanosleep(&pause, nil) // An interrupted pause is only shorter.
	}
	return true
}
