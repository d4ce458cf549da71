package attach

import (
	"bufio"
	"context"
	"io"
	"strings"
	"time"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/reason"
)

// Command runs one of HotSpot's diagnostic commands, and copies the answer to out. It waits for as long as ctx does: a heap dump
// may take minutes.
func Command(ctx context.Context, j jvm.JVM, command string, out io.Writer) error {
	if len(command) > maxOptionBytes || strings.Contains(command, "\x00") {
		return reason.CommandFailed.With("a JVM takes a command of %d bytes with no NUL, not these %d", maxOptionBytes, len(command))
	}
	conn, err := Dial(ctx, j)
	if err != nil {
		return err
	}
	defer conn.socket.Close() //nolint:errcheck // the reply has said all
	defer context.AfterFunc(ctx, func() { _ = conn.socket.SetDeadline(time.Now()) })()
	reply, status := bufio.NewReader(conn.socket), ""
	if _, err = io.WriteString(conn.socket, "1\x00jcmd\x00"+command+"\x00\x00\x00"); err == nil {
		status, err = reply.ReadString('\n')
	}
	if err == nil {
		_, err = io.Copy(out, reply)
	}
	name, _, _ := strings.Cut(command, " ")
	switch {
	case err != nil && ctx.Err() != nil:
		return reason.JVMNotAnswering.With("%v took the request but gave no answer", j)
	case err != nil && status == "":
		return reason.AttachRejected.With("%v closed the connection without an answer", j)
	case err == nil && status != "0\n":
		return reason.CommandFailed.With("%v refused %.80s", j, name)
	}
	return err
}

// Ask is Command for a short answer, which it returns even if the JVM refused the command.
func Ask(ctx context.Context, j jvm.JVM, command string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, DialTimeout+answerLimit)
	defer cancel()
	var answer head
	err := Command(ctx, j, command, &answer)
	return string(answer), err
}

// head keeps the start of an answer.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxReplyBytes-len(*h))]...)
	return len(p), nil
}
