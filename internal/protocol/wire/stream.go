package wire

import (
	"io"
	"sync"
	"time"
)

const (
	beatByte = '.'
	stopByte = 'x'
	// silence is how long a helper goes on without a sign of its caller. A runtime does not always close the stdin of an exec
	// whose connection was lost.
	silence = 15 * time.Second
)

// beat tells the helper each second that the caller is there, and at last that it wants to stop.
func beat(stdin io.Writer, stop, done <-chan struct{}) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return
		case <-stop:
			_, _ = stdin.Write([]byte{stopByte}) // A broken stream stops the helper too.
			return
		case <-tick.C:
			if _, err := stdin.Write([]byte{beatByte}); err != nil {
				return
			}
		}
	}
}

// listen returns a channel that is closed when the caller asks to stop, hangs up or falls silent.
func listen(stdin io.ByteReader) <-chan struct{} {
	stop := make(chan struct{})
	end := sync.OnceFunc(func() { close(stop) })
	timer := time.AfterFunc(silence, end)
	go func() {
		defer end()
		for b, err := stdin.ReadByte(); err == nil && b == beatByte; b, err = stdin.ReadByte() {
			timer.Reset(silence)
		}
	}()
	return stop
}

// output sends each write as a piece of the session's output.
type output struct{ stdout io.Writer }

func (o output) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if err := writeLine(o.stdout, message{Output: int64(len(p))}); err != nil {
		return 0, err
	}
	return o.stdout.Write(p)
}
