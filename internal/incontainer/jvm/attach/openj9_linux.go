package attach

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/reason"
)

// OpenJ9 takes no signal. Its JVMs advertise themselves in a common directory and wait on one semaphore. An
// attacher leaves a port and a key for its target, and wakes them all; the target then connects to that port.

// greetingTime bounds the wait for a caller's key, so that a stranger on the port cannot hold it.
const greetingTime = 5 * time.Second

func commonDir(j jvm.JVM) string {
	return j.Path(cmp.Or(j.Property("com.ibm.tools.attach.directory"), "/tmp/.com_ibm_tools_attach"))
}

// advertisement returns the JVM's own directory, or "". It is named after the PID unless that name was taken.
func advertisement(j jvm.JVM) string {
	entries, _ := os.ReadDir(commonDir(j)) // No directory, no advertisement.
	var newest string
	var newestTime time.Time
	for _, entry := range entries {
		file := filepath.Join(commonDir(j), entry.Name(), "attachInfo")
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() || info.ModTime().Before(newestTime) {
			continue
		}
		content, _ := os.ReadFile(file)
		if strings.Contains("\n"+string(content), "\nprocessId="+strconv.Itoa(j.InnerPID)+"\n") {
			newest, newestTime = filepath.Dir(file), info.ModTime()
		}
	}
	return newest
}

func openJ9Ready(j jvm.JVM) *reason.Problem {
	switch {
	case advertisement(j) != "":
		return nil
	case j.Age() > startTime:
		return reason.AttachSocketLost.With("%v is not advertised in /tmp/.com_ibm_tools_attach", j)
	default:
		return reason.JVMStarting.With("%v has not yet started its attach API", j)
	}
}

func dialOpenJ9(ctx context.Context, j jvm.JVM) (net.Conn, error) {
	own := advertisement(j)
	if own == "" {
		return nil, reason.JVMStarting.With("%v has not yet started its attach API", j)
	}
	common := filepath.Dir(own)
	lock, err := Lock(ctx, filepath.Join(common, "_attachlock"), 0o666)
	if err != nil {
		return nil, reason.JVMNotAnswering.With("cannot take OpenJ9's attach lock: %v", err)
	}
	defer lock.Close() //nolint:errcheck // closing only unlocks
	loopback := net.IPv4(127, 0, 0, 1)
	if j.Property("java.net.preferIPv6Addresses") == "true" {
		loopback = net.IPv6loopback
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
	if err != nil {
		return nil, fmt.Errorf("listening for the JVM: %w", err)
	}
	defer listener.Close() //nolint:errcheck // nothing was written
	key, err := leaveReply(own, listener.Addr().(*net.TCPAddr).Port)
	if err != nil {
		return nil, err
	}
	defer os.Remove(filepath.Join(own, "replyInfo")) //nolint:errcheck // the next attacher replaces it
	release, err := wakeAll(ctx, common)
	if err != nil {
		return nil, fmt.Errorf("waking the JVM: %w", err)
	}
	defer release()
	socket, err := acceptKey(ctx, listener, key)
	if err != nil {
		return nil, reason.JVMNotAnswering.With("%v did not connect: %v", j, err)
	}
	return socket, nil
}

func leaveReply(dir string, port int) (string, error) {
	random := make([]byte, 8)
	_, _ = rand.Read(random) // It never fails.
	key, file := hex.EncodeToString(random), filepath.Join(dir, "replyInfo")
	// The JVM ignores a file that others can read, so an old one's mode must not carry over.
	_ = os.Remove(file)
	return key, os.WriteFile(file, fmt.Appendf(nil, "%s\n%d\n", key, port), 0o600)
}

func acceptKey(ctx context.Context, listener *net.TCPListener, key string) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = listener.SetDeadline(time.Now()) })()
	for {
		socket, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		_ = socket.SetDeadline(time.Now().Add(greetingTime))
		if greeting, _ := receive(socket); strings.TrimSpace(greeting) == "ATTACH_CONNECTED "+key {
			return socket, socket.SetDeadline(time.Time{})
		}
		_ = socket.Close()
	}
}

func loadOpenJ9(socket io.ReadWriter, option string) error {
	if _, err := io.WriteString(socket, "ATTACH_LOADAGENT(instrument,"+option+")\x00"); err != nil {
		return err
	}
	reply, err := receive(socket)
	if err != nil {
		return err
	}
	// The JVM detaches on a closed connection too, so the outcome stands whatever happens here.
	if _, err := io.WriteString(socket, "ATTACH_DETACHED\x00"); err == nil {
		_, _ = receive(socket)
	}
	return parseOpenJ9Reply(reply)
}

// receive reads one message. The JVM sends nothing more until it is asked, so reading ahead loses nothing.
func receive(from io.Reader) (string, error) {
	message, err := bufio.NewReader(io.LimitReader(from, maxReplyBytes)).ReadString(0)
	return strings.TrimSuffix(message, "\x00"), err
}
