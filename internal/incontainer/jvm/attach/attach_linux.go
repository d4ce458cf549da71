// Package attach speaks the attach protocols of HotSpot and OpenJ9. The calling thread must have the JVM's
// user and group.
package attach

import (
	"context"
	"io"
	"net"
	"os"
	"time"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/reason"
)

const (
	// DialTimeout is how long a JVM may take to open its channel. It may have a sliver of a core.
	DialTimeout = 20 * time.Second
	// answerLimit is longer: a JVM that took the request carries it out however late, so giving up misreports it.
	answerLimit = time.Minute
)

// Conn is an open channel to a JVM, good for one request.
type Conn struct {
	jvm    jvm.JVM
	socket net.Conn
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
	ctx, cancel := context.WithTimeout(ctx, DialTimeout)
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
	return c.once(ctx, func() error {
		if c.jvm.OpenJ9 {
			return loadOpenJ9(c.socket, jar+"="+args)
		}
		request, err := hotSpotRequest(jar + "=" + args)
		if err != nil {
			return err
		}
		reply, err := c.exchange(request)
		if err != nil {
			return err
		}
		return parseHotSpotReply(reply)
	})
}

func (c *Conn) once(ctx context.Context, request func() error) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	defer c.socket.Close() //nolint:errcheck // the reply has said all
	defer context.AfterFunc(ctx, func() { _ = c.socket.SetDeadline(time.Now()) })()
	err := request()
	if os.IsTimeout(err) {
		return reason.JVMNotAnswering.With("%v took the request but gave no answer", c.jvm)
	}
	return err
}

func (c *Conn) exchange(request []byte) (string, error) {
	if _, err := c.socket.Write(request); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(io.LimitReader(c.socket, maxReplyBytes))
	return string(reply), err
}

// Poll calls done until it is true, and reports false if ctx ends first. The pause doubles, since a JVM answers either
// within milliseconds or much later.
func Poll(ctx context.Context, done func() bool) bool {
	const shortest, longest = time.Millisecond, 50 * time.Millisecond
	for pause := shortest; !done(); pause = min(2*pause, longest) {
		select {
		case <-ctx.Done():
			return done()
		case <-time.After(pause):
		}
	}
	return true
}
