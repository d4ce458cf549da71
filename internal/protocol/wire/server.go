package wire

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
)

// Serve is the helper's side of Call. The JAR that handle gets fetches its bytes on the first read.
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
	jar := &remoteJAR{JAR: req.JAR, stdin: from, stdout: stdout}
	// A caller that has gone shows when the result is written.
	caller := Caller{JAR: jar, Sealed: jar.sealed, OnPhase: func(p Phase) { _ = writeLine(stdout, message{Phase: p}) }}
	caller.MayLoad = func() error {
		jar.finish()
		if err := writeLine(stdout, message{MayLoad: true}); err != nil {
			return err
		}
		if _, err := from.ReadByte(); err != nil {
			return fmt.Errorf("the caller has ended the session: %w", err)
		}
		return nil
	}
	if req.Mode.Streams() {
		caller.JAR, caller.Output, caller.Stop = nil, &output{stdout: stdout}, listen(from)
	}
	result := handle(req, caller)
	jar.finish()
	result.Direct = jar.sealed()
	return writeLine(stdout, message{Result: &result})
}

// remoteJAR takes what it can from the caller's offer, and asks for the rest on stdin.
type remoteJAR struct {
	JAR
	stdin  io.Reader
	stdout io.Writer

	download io.ReadCloser
	fetched  int64
	streamed *io.LimitedReader
}

func (j *remoteJAR) Read(p []byte) (int, error) {
	if j.streamed == nil {
		if j.fetched >= j.Size {
			return 0, io.EOF
		}
		if n := j.readOffer(p[:min(int64(len(p)), j.Size-j.fetched)]); n > 0 || len(p) == 0 {
			j.fetched += int64(n)
			return n, nil
		}
		j.streamed = &io.LimitedReader{R: j.stdin, N: j.Size - j.fetched}
		if err := writeLine(j.stdout, message{SendJAR: true, Offset: j.fetched}); err != nil {
			return 0, err
		}
	}
	return j.streamed.Read(p)
}

func (j *remoteJAR) sealed() bool { return j.fetched > 0 && j.streamed == nil }

// readOffer returns 0 once the offer has failed. The cause does not matter: stdin works in any case.
func (j *remoteJAR) readOffer(p []byte) (n int) {
	var err error
	if j.Offer != nil && j.download == nil {
		j.download, err = j.Offer.fetch(j.Size)
	}
	if j.Offer != nil && err == nil {
		n, err = j.download.Read(p)
	}
	if err != nil {
		j.Offer = nil
	}
	return n
}

func (j *remoteJAR) finish() {
	if j.download != nil {
		_ = j.download.Close() // It was only read.
	}
	if j.streamed != nil {
		// The caller reads nothing until it has sent everything, even if the disk filled up half way.
		_, _ = io.Copy(io.Discard, j.streamed)
	}
}
