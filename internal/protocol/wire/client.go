package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Caller is the caller's side of a session. Each field is optional, but for Output in a mode that Streams.
type Caller struct {
	// JAR yields Request.JAR.Size bytes. It is read only if the helper asks.
	JAR io.Reader
	// Sealed, which only Serve sets, reports whether every byte of JAR so far was authenticated as it came.
	Sealed func() bool
	// OnPhase is called as each phase begins.
	OnPhase func(Phase)
	// MayLoad is asked before the JVM gets any signal or request. With an error, the JVM is left alone and the session ends.
	MayLoad func() error
	// Output takes what a mode Streams.
	Output io.Writer
	// Stop, once closed, ends such a session early. The helper still cleans up and answers.
	Stop <-chan struct{}
}

// ErrNotStarted is wrapped by the error of a session in which the helper never spoke.
var ErrNotStarted = errors.New("the helper did not start")

// ErrOutdated is wrapped by the error of a request that the helper is too old for.
var ErrOutdated = errors.New("the helper is of an earlier release")

// maxNoise bounds what a shell may print before the helper speaks.
const maxNoise = 4096

// Call drives one session over the helper's stdout and stdin. An error means that the session broke; whatever
// the helper found is in the Result. To cancel a call, close its streams.
func Call(stdout io.Reader, stdin io.Writer, req Request, caller Caller) (Result, error) {
	from := bufio.NewReader(stdout)
	if err := awaitReady(from, req.leastVersion()); err != nil {
		return Result{}, err
	}
	if err := writeLine(stdin, req); err != nil {
		return Result{}, fmt.Errorf("sending the request: %w", err)
	}
	if req.Mode.Streams() {
		done := make(chan struct{})
		defer close(done)
		go beat(stdin, caller.Stop, done)
	}
	var pieces unpacker
	for {
		var m message
		line, err := readLine(from)
		if err == nil {
			err = json.Unmarshal(line, &m)
		}
		switch {
		case err != nil:
			return Result{}, fmt.Errorf("reading the helper's answer: %w", err)
		case m.Result != nil:
			return *m.Result, nil
		case m.SendJAR:
			if err := sendJAR(stdin, caller.JAR, m.Offset, req.JAR.Size); err != nil {
				return Result{}, fmt.Errorf("sending the JAR: %w", err)
			}
		case m.MayLoad:
			if err := allowLoad(stdin, caller); err != nil {
				return Result{}, err
			}
		case m.Output > 0 && caller.Output != nil:
			if err := pieces.copyPiece(caller.Output, from, m.Output); err != nil {
				return Result{}, fmt.Errorf("taking the helper's output: %w", err)
			}
		case m.Phase != "" && caller.OnPhase != nil:
			caller.OnPhase(m.Phase)
		}
	}
}

func awaitReady(from *bufio.Reader, least int) error {
	var noise []byte
	for len(noise) < maxNoise {
		line, err := readLine(from)
		var m message
		if err == nil && json.Unmarshal(line, &m) == nil && m.Ready != 0 {
			switch {
			case m.Ready > version:
				return fmt.Errorf("the helper speaks protocol %d, not %d", m.Ready, version)
			case m.Ready < least:
				return ErrOutdated
			}
			return nil
		}
		noise = append(noise, line...)
		if err != nil && len(noise) == 0 {
			return fmt.Errorf("%w: %w", ErrNotStarted, err)
		}
		if err != nil {
			return fmt.Errorf("%w: %w, after %.200q", ErrNotStarted, err, bytes.TrimSpace(noise))
		}
	}
	return fmt.Errorf("%w: its output begins %.200q", ErrNotStarted, noise)
}

func allowLoad(stdin io.Writer, caller Caller) error {
	if caller.MayLoad != nil {
		if err := caller.MayLoad(); err != nil {
			return err
		}
	}
	_, err := io.WriteString(stdin, "\n")
	return err
}

func sendJAR(to io.Writer, jar io.Reader, offset, size int64) error {
	if jar == nil {
		return errors.New("the caller has none")
	}
	skipped, err := io.Copy(io.Discard, io.LimitReader(jar, min(offset, size)))
	if err != nil {
		return err
	}
	// Each write becomes a frame of the exec stream, so large ones are cheaper.
	n, err := io.CopyBuffer(to, io.LimitReader(jar, size-skipped), make([]byte, 256<<10))
	if err == nil && skipped+n < size {
		return fmt.Errorf("it ended after %d of %d bytes", skipped+n, size)
	}
	return err
}
