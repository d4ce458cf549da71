package helper

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/reason"
)

// asUserOf calls work with the JVM's user and groups. JDK 8 refuses even root, the JVM must be able to read what
// we write, and root should not follow links in a directory that another user controls.
func asUserOf(j jvm.JVM, work func(switched bool)) *reason.Problem {
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == j.UID && gid == j.GID && !j.OpenJ9 {
		work(false)
		return nil
	}
	done := make(chan *reason.Problem)
	go func() {
		// The thread is never unlocked, so it ends with this goroutine and its credentials go with it.
		runtime.LockOSThread()
		if j.OpenJ9 {
			join(j, "net")
			join(j, "ipc")
		}
		if !setThreadIDs(j) {
			done <- reason.JVMUserMismatch.With("%v runs as UID %d and GID %d, and the attach as UID %d and GID %d", j, j.UID, j.GID, uid, gid)
			return
		}
		work(true)
		done <- nil
	}()
	return <-done
}

// setThreadIDs changes this thread's effective IDs. Go's own wrappers would change those of every thread.
func setThreadIDs(j jvm.JVM) bool {
	const unchanged = ^uintptr(0)
	// Only root may, and the JVM does not check them: they matter just for reading a JAR in place.
	_ = unix.Setgroups(j.Groups)
	_, _, errno := unix.RawSyscall(unix.SYS_SETRESGID, unchanged, uintptr(j.GID), unchanged)
	if errno == 0 {
		_, _, errno = unix.RawSyscall(unix.SYS_SETRESUID, unchanged, uintptr(j.UID), unchanged)
	}
	return errno == 0
}

// join moves this thread into one of the JVM's namespaces. A pod's containers share the two that OpenJ9's attach
// needs, so it is of use only to root on the host, and failing is normal.
func join(j jvm.JVM, namespace string) {
	if file, err := os.Open(j.Process.Path("ns/" + namespace)); err == nil {
		_ = unix.Setns(int(file.Fd()), 0)
		_ = file.Close()
	}
}
