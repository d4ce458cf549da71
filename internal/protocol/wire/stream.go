package wire

import (
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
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

// maxPiece bounds a piece of output before it is compressed.
const maxPiece = 1 << 20

// output sends each write as compressed pieces. Every byte passes the runtime, the kubelet and the API server, which together cost
// far more than S2 does.
type output struct {
	stdout io.Writer
	packed []byte
}

func (o *output) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, maxPiece) {
		o.packed = s2.Encode(o.packed[:cap(o.packed)], piece)
		if err := writeLine(o.stdout, message{Output: int64(len(o.packed))}); err != nil {
			return written, err
		}
		if _, err := o.stdout.Write(o.packed); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

// unpacker is the caller's side of output. It keeps its buffers from one piece to the next.
type unpacker struct{ packed, piece []byte }

var errPieceTooLong = errors.New("a piece is over the limit")

func (u *unpacker) copyPiece(to io.Writer, from io.Reader, size int64) error {
	if size > int64(s2.MaxEncodedLen(maxPiece)) {
		return errPieceTooLong
	}
	u.packed = slices.Grow(u.packed[:0], int(size))[:size]
	if _, err := io.ReadFull(from, u.packed); err != nil {
		return err
	}
	length, err := s2.DecodedLen(u.packed)
	if err != nil {
		return err
	}
	if length > maxPiece {
		return errPieceTooLong
	}
	if u.piece, err = s2.Decode(u.piece, u.packed); err != nil {
		return err
	}
	_, err = to.Write(u.piece)
	return err
}
