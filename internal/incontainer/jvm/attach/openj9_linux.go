package attach

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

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

func dialOpenJ9(ctx context.Context, j jvm.JVM) (*os.File, error) {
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
	listener, port, err := listenLoopback(j.Property("java.net.preferIPv6Addresses") == "true")
	if err != nil {
		return nil, fmt.Errorf("listening for the JVM: %w", err)
	}
	defer listener.Close() //nolint:errcheck // nothing was written
	key, err := leaveReply(own, port)
	if err != nil {
		return nil, err
	}
	defer os.Remove(filepath.Join(own, "replyInfo")) //nolint:errcheck // the next attacher replaces it
	calm, err := wakeAll(ctx, common)
	if err != nil {
		return nil, fmt.Errorf("waking the JVM: %w", err)
	}
	defer calm()
	socket, err := acceptKey(ctx, listener, key)
	if err != nil {
		return nil, reason.JVMNotAnswering.With("%v did not connect: %v", j, err)
	}
	return socket, nil
}

func leaveReply(dir string, port int) (string, error) {
	random := make([]byte, 8)
	if _, err := unix.Getrandom(random, 0); err != nil {
		return "", err
	}
	key, file := hex.EncodeToString(random), filepath.Join(dir, "replyInfo")
	// The JVM ignores a file that others can read, so an old one's mode must not carry over.
	_ = os.Remove(file)
	return key, os.WriteFile(file, fmt.Appendf(nil, "%s\n%d\n", key, port), 0o600)
}

func listenLoopback(ipv6 bool) (*os.File, int, error) {
	family, address := unix.AF_INET, unix.Sockaddr(&unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if ipv6 {
		family, address = unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	if err = errors.Join(unix.Bind(fd, address), unix.Listen(fd, 4)); err == nil {
		address, err = unix.Getsockname(fd)
	}
	if err != nil {
		return nil, 0, errors.Join(err, unix.Close(fd))
	}
	listener := os.NewFile(uintptr(fd), "listener")
	if v6, ok := address.(*unix.SockaddrInet6); ok {
		return listener, v6.Port, nil
	}
	return listener, address.(*unix.SockaddrInet4).Port, nil
}

func acceptKey(ctx context.Context, listener *os.File, key string) (*os.File, error) {
	defer bind(ctx, listener)()
	raw, err := listener.SyscallConn()
	for err == nil {
		var fd int
		var acceptErr error
		err = raw.Read(func(from uintptr) bool {
			fd, _, acceptErr = unix.Accept4(int(from), unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			return !errors.Is(acceptErr, unix.EAGAIN)
		})
		if err = cmp.Or(err, acceptErr); err != nil {
			break
		}
		socket := os.NewFile(uintptr(fd), "jvm")
		_ = socket.SetDeadline(time.Now().Add(greetingTime))
		if greeting, _ := receive(socket); strings.TrimSpace(greeting) == "ATTACH_CONNECTED "+key {
			return socket, socket.SetDeadline(time.Time{})
		}
		_ = socket.Close()
	}
	return nil, err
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
