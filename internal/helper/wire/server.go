package wire

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
)

// Serve is the helper's side of Call. The JAR that handle gets asks the caller for its bytes on the first read.
func Serve(stdin io.Reader, stdout io.Writer, handle func(Request, Caller) Result) error {
	if err := writeLine(stdout, message{Ready: version}); err != nil {
		return err
	}
	from := bufio.NewReader(stdin)
	var req Request
	line, err := readLine(from)
	if err == nil {
		err = json.Unmarshal(line, &req)
	}
	if err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	jar := &remoteJAR{bytes: io.LimitReader(from, req.JAR.Size), caller: stdout}
	result := handle(req, Caller{
		JAR: jar,
		// A caller that has gone shows when the result is written.
		OnPhase: func(p Phase) { _ = writeLine(stdout, message{Phase: p}) },
	})
	if jar.asked {
		// The caller reads nothing until it has sent everything, even if the disk filled up half way.
		_, _ = io.Copy(io.Discard, jar)
	}
	return writeLine(stdout, message{Result: &result})
}

type remoteJAR struct {
	bytes  io.Reader
	caller io.Writer
	asked  bool
}

func (j *remoteJAR) Read(p []byte) (int, error) {
	if !j.asked {
		j.asked = true
		if err := writeLine(j.caller, message{SendJAR: true}); err != nil {
			return 0, err
		}
	}
	return j.bytes.Read(p)
}
