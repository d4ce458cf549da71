// Package proc reads what Linux's /proc and cgroups tell about a process.
package proc

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"time"
)

// Process is a snapshot of one process.
type Process struct {
	PID int
	// InnerPID is the ID that the process knows itself by, in its own PID namespace.
	InnerPID int
	// Leader differs from PID if that is the ID of a thread.
	Leader int
	// Parent is 0 for a process that was started from outside our PID namespace.
	Parent int
	Name   string
	State  byte
	// Start is in clock ticks since boot. With the PID, it tells a process from a later one.
	Start uint64
	// UserTime and SystemTime are the CPU time so far, in the program's own code and in the kernel.
	UserTime, SystemTime time.Duration
	// UID and GID are the effective ones.
	UID, GID int
	Groups   []int

	caught, ignored uint64
}

// ticksPerSecond is USER_HZ, which is the same on every Linux.
const ticksPerSecond = 100

// Read takes a snapshot of a process.
func Read(pid int) (Process, error) {
	p := Process{PID: pid, InnerPID: pid, Leader: pid}
	stat, err := p.File("stat")
	if err != nil {
		return p, err
	}
	status, err := p.File("status")
	if err != nil {
		return p, err
	}
	err = errors.Join(p.parseStat(stat), p.parseStatus(status))
	return p, err
}

// Path returns the path of an entry in the process's directory.
func (p Process) Path(name string) string { return "/proc/" + strconv.Itoa(p.PID) + "/" + name }

// File returns the content of an entry in the process's directory.
func (p Process) File(name string) (string, error) {
	content, err := os.ReadFile(p.Path(name))
	return string(content), err
}

// Strings returns the items of "cmdline" or "environ", and none if they cannot be read.
func (p Process) Strings(name string) []string {
	content, err := p.File(name)
	if err != nil || content == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(content, "\x00"), "\x00")
}

// Key names the process in a way that it can work out too, and that no later process shares.
func (p Process) Key() string { return fmt.Sprintf("%d-%d", p.InnerPID, p.Start) }

// Alive reports whether this very process still runs.
func (p Process) Alive() bool {
	var now Process
	stat, err := p.File("stat")
	return err == nil && now.parseStat(stat) == nil && now.Start == p.Start && !now.Ended()
}

// Ended reports whether only the exit status was left of the process.
func (p Process) Ended() bool { return p.State == 'Z' || p.State == 'X' }

// Stopped reports whether a signal or a debugger held the process.
func (p Process) Stopped() bool { return p.State == 'T' || p.State == 't' }

// Handles reports whether the process had a handler for a signal.
func (p Process) Handles(signal int) bool {
	bit := uint64(1) << (signal - 1)
	return p.caught&bit != 0 && p.ignored&bit == 0
}

// Age is how long ago the process started.
func (p Process) Age() time.Duration {
	// /proc/uptime is often faked in containers, but our own start is stamped by the same clock as Start.
	return time.Duration(int64(selfStart())-int64(p.Start))*time.Second/ticksPerSecond + time.Since(began)
}

var began = time.Now()

func selfStart() uint64 {
	self := Process{PID: os.Getpid()}
	if stat, err := self.File("stat"); err == nil && self.parseStat(stat) == nil {
		return self.Start
	}
	return 0
}

// Threads yields the first 15 bytes of each thread's name, oldest first. Any user may ask.
func (p Process) Threads() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, tid := range numbered(p.Path("task")) {
			comm, err := p.File("task/" + strconv.Itoa(tid) + "/comm")
			if err == nil && !yield(strings.TrimSuffix(comm, "\n")) {
				return
			}
		}
	}
}

// ThreadStats yields what /proc's stat says of each thread. PID is the thread's ID.
func (p Process) ThreadStats() iter.Seq[Process] {
	return func(yield func(Process) bool) {
		for _, tid := range numbered(p.Path("task")) {
			thread := Process{PID: tid}
			stat, err := p.File("task/" + strconv.Itoa(tid) + "/stat")
			if err == nil && thread.parseStat(stat) == nil && !yield(thread) {
				return
			}
		}
	}
}

// HasThread reports whether a thread has this name.
func (p Process) HasThread(name string) bool {
	for comm := range p.Threads() {
		if comm == name[:min(len(name), 15)] {
			return true
		}
	}
	return false
}

// ThreadStart is the Start of the first thread with this name, or 0.
func (p Process) ThreadStart(name string) uint64 {
	for thread := range p.ThreadStats() {
		if thread.Name == name {
			return thread.Start
		}
	}
	return 0
}

// numbered lists the entries of a directory that are numbers, in the kernel's order.
func numbered(path string) []int {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close() //nolint:errcheck // only read
	names, _ := dir.Readdirnames(-1)
	var numbers []int
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
