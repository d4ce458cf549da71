package wire

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// version changes when an older helper would misread a request.
const version = 7

// leastVersion is that of the oldest helper that can serve the request. A pod keeps the helper that it started with, so Inspect
// and Refresh work with every one.
func (r Request) leastVersion() int {
	switch {
	case r.Mode == Attach:
		return 7
	case r.Mode.Streams():
		return 6
	case r.Mode == Look:
		return 5
	}
	return 0
}

// message is one line from the helper. It has one field, but for the Offset at which SendJAR begins. Output is the number of
// bytes that follow the line, which are one compressed piece. The answer to MayLoad is an empty line, or the end of the session.
type message struct {
	Ready   int     `json:"remoraHelper,omitempty"`
	Phase   Phase   `json:"phase,omitempty"`
	MayLoad bool    `json:"mayLoad,omitempty"`
	SendJAR bool    `json:"sendJAR,omitempty"`
	Offset  int64   `json:"offset,omitempty"`
	Output  int64   `json:"output,omitempty"`
	Result  *Result `json:"result,omitempty"`
}

var errTooLong = fmt.Errorf("the message is over the limit of %d MiB", MaxMessageBytes>>20)

func writeLine(w io.Writer, v any) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if len(line) >= MaxMessageBytes {
		return errTooLong
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

func readLine(r *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case len(line) > MaxMessageBytes:
			return nil, errTooLong
		case errors.Is(err, io.EOF):
			return line, io.ErrUnexpectedEOF
		case !errors.Is(err, bufio.ErrBufferFull):
			return line, err
		}
	}
}
