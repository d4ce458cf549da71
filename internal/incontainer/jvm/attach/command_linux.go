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
// may take minutes, and so may the collection that someone wants to know about.
func Command(ctx context.Context, j jvm.JVM, command string, out io.Writer) error {
	if len(command) > maxOptionBytes || strings.ContainsAny(command, "\x00\n") {
		return reason.CommandFailed.With("a command is one line of at most %d bytes, and this one has %d", maxOptionBytes, len(command))
	}
	name, _, _ := strings.Cut(command, " ")
	return request(ctx, j, name, "jcmd\x00"+command+"\x00\x00\x00", out)
}

// LoadLibrary has the JVM load a native agent, or call one that it has loaded before. It returns the agent's own result.
func LoadLibrary(ctx context.Context, j jvm.JVM, library, options string) (answer string, err error) {
	ctx, cancel := context.WithTimeout(ctx, DialTimeout+answerLimit)
	defer cancel()
	var reply Answer
	err = request(ctx, j, library, "load\x00"+library+"\x00true\x00"+options+"\x00", &reply)
	return strings.TrimPrefix(strings.TrimSpace(string(reply)), "return code: "), err
}

// request sends an operation with its three arguments. name stands for it in an error.
func request(ctx context.Context, j jvm.JVM, name, operation string, out io.Writer) error {
	socket, err := dialHotSpot(ctx, j)
	if err != nil {
		return err
	}
	defer socket.Close() //nolint:errcheck // the reply has said all
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now()) })()
	reply, status := bufio.NewReader(socket), ""
	if _, err = io.WriteString(socket, "1\x00"+operation); err == nil {
		status, err = reply.ReadString('\n')
	}
	if err == nil {
		_, err = io.Copy(out, reply)
	}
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
	var answer Answer
	err := Command(ctx, j, command, &answer)
	return string(answer), err
}

// Answer keeps the start of what is written to it.
type Answer []byte

func (a *Answer) Write(p []byte) (int, error) {
	*a = append(*a, p[:min(len(p), maxReplyBytes-len(*a))]...)
	return len(p), nil
}
