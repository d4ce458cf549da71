package attach

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/reason"
)

const (
	// relistenTime is how long a JVM that lost its socket gets to make a new one.
	relistenTime = 5 * time.Second
	// startTime is the age up to which a JVM that does not look ready may simply be slow.
	startTime = 2 * time.Minute
)

func socketName(j jvm.JVM) string { return "/tmp/.java_pid" + strconv.Itoa(j.InnerPID) }

// lostSocket reports whether the JVM has listened before. It binds a draft name, and renames that.
func lostSocket(j jvm.JVM) bool { return j.HasUnixSocket(socketName(j) + ".tmp") }

func hotSpotReady(j jvm.JVM) *reason.Problem {
	if info, err := os.Stat(j.Path(socketName(j))); err != nil || info.Mode().Type() != os.ModeSocket {
		if problem := signalProblem(j); problem != nil {
			return problem
		}
	}
	if !hasBooted(j) {
		return reason.JVMStarting.With("%v has not yet finished its own start", j)
	}
	return nil
}

// hasBooted reports whether the JVM has its module system. From JDK 9 it accepts an attach before that, and the
// attempt leaves a core class broken for good. The sign is the thread that it starts last: the periodic one, or
// the one for notifications in releases that start the periodic one first. Options can switch both off.
func hasBooted(j jvm.JVM) bool {
	if j.Major() == 8 {
		return true
	}
	runsJava := false
	for name := range j.Threads() {
		if runsJava && (name == "Notification Th" || name == "VM Periodic Tas") {
			return true
		}
		runsJava = runsJava || name == "Finalizer"
	}
	return j.Age() > startTime
}

// signalProblem says why SIGQUIT is not safe now. With no handler, it would end the process.
func signalProblem(j jvm.JVM) *reason.Problem {
	now, err := proc.Read(j.PID)
	if err != nil || now.Start != j.Start || now.Ended() {
		return reason.NoJVM.With("%v has ended", j)
	}
	// Whose handler it is cannot be seen from outside.
	if j.Embedded {
		return reason.EmbeddedJVM.With("%v is embedded in %s, and has no attach socket", j, j.Name)
	}
	// A process whose libraries are hidden from us may only be named java.
	if now.Handles(int(unix.SIGQUIT)) && (j.Major() != 0 || now.HasThread("Signal Dispatcher") || mapsJVM(now)) {
		return nil
	}
	switch {
	case lostSocket(j):
		return reason.AttachSocketLost.With("%s was deleted, and %v takes no signal to make it again (-Xrs)", socketName(j), j)
	case j.Age() > startTime:
		return reason.AttachDisabled.With("%v has neither an attach socket nor a handler for SIGQUIT", j)
	default:
		return reason.JVMStarting.With("%v has not yet installed its signal handler", j)
	}
}

func mapsJVM(p proc.Process) bool {
	maps, _ := p.File("maps") // Unreadable is unproven.
	return proc.MappedFile(maps, "libjvm.so") != ""
}

func dialHotSpot(ctx context.Context, j jvm.JVM) (net.Conn, error) {
	path := j.Path(socketName(j))
	socket, err := connect(path, j.PID)
	if err == nil {
		return socket, nil
	}
	if errors.Is(err, unix.EAGAIN) {
		return nil, reason.JVMNotAnswering.With("the attach socket of %v has a full queue", j)
	}
	if errors.Is(err, unix.ECONNREFUSED) {
		// An earlier JVM with this PID left it. If it stays, this one may think that it still listens.
		_ = os.Remove(path)
	}
	if problem := signalProblem(j); problem != nil {
		return nil, problem
	}
	if err := askToListen(j); err != nil {
		return nil, err
	}
	socket, err = awaitSocket(ctx, j, path)
	// A JVM that is paused handles the signal when it goes on, however late, and needs the trigger file then.
	if !reason.JVMNotAnswering.Is(err) || !j.Alive() {
		_ = os.Remove(triggerFile(j)) // A leftover does no harm.
	}
	return socket, err
}

// triggerFile makes SIGQUIT mean "open the attach socket". Without that file the signal prints a thread dump into the app's log.
func triggerFile(j jvm.JVM) string { return j.Path("/tmp/.attach_pid" + strconv.Itoa(j.InnerPID)) }

// askToListen signals a JVM, unless an earlier signal is still pending. The trigger file names the JVM that got that one.
func askToListen(j jvm.JVM) error {
	trigger := triggerFile(j)
	if info, err := os.Lstat(trigger); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(j.Key())) {
		signalled, _ := os.ReadFile(trigger) // A file that cannot be read names no JVM.
		if string(signalled) == j.Key() && !lostSocket(j) {
			return nil
		}
	}
	if err := os.WriteFile(trigger, []byte(j.Key()), 0o600); err != nil {
		return fmt.Errorf("asking the JVM to listen: %w", err)
	}
	if err := unix.Kill(j.PID, unix.SIGQUIT); err != nil {
		return errors.Join(fmt.Errorf("signalling %v: %w", j, err), os.Remove(trigger))
	}
	return nil
}

func awaitSocket(ctx context.Context, j jvm.JVM, path string) (net.Conn, error) {
	var socket net.Conn
	var err error
	listening := func() bool {
		socket, err = connect(path, j.PID)
		return err == nil || !j.Alive()
	}
	first, cancel := context.WithTimeout(ctx, relistenTime)
	defer cancel()
	// The JVM binds a moment before it renames, hence the second look.
	if !Poll(first, listening) && lostSocket(j) && !listening() {
		return nil, reason.AttachSocketLost.With("%s was deleted or replaced, and %v did not make it again", socketName(j), j)
	}
	if err != nil {
		Poll(ctx, listening)
	}
	if err != nil {
		return nil, reason.JVMNotAnswering.With("%v did not open %s in time; it may be in a long pause", j, socketName(j))
	}
	return socket, nil
}

// connect checks who listens: containers that share a /tmp may each have a JVM with the same PID.
func connect(path string, pid int) (net.Conn, error) {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	// gVisor reports our own process as the peer.
	if peer, known := peerPID(socket); known && peer != pid && peer != os.Getpid() {
		return nil, errors.Join(errors.New("another process listens there"), socket.Close())
	}
	return socket, nil
}

func peerPID(socket *net.UnixConn) (pid int, known bool) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid, known = int(peer.Pid), true
			}
		})
	}
	return pid, known
}
