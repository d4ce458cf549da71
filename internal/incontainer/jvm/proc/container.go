package proc

import (
	"errors"
	"os"
	"slices"
	"strings"
)

// All returns the living processes that we can see, but for ourselves.
func All() ([]Process, error) {
	pids := numbered("/proc")
	if len(pids) == 0 {
		return nil, errors.New("/proc is not mounted")
	}
	var all []Process
	for _, pid := range pids {
		if p, err := Read(pid); err == nil && !p.Ended() && pid != os.Getpid() {
			all = append(all, p)
		}
	}
	return all, nil
}

// InOwnContainer returns the processes of the container that we run in. A pod's containers may share
// their processes, but never their mounts.
func InOwnContainer() ([]Process, error) {
	all, err := All()
	own := self().mounts()
	return slices.DeleteFunc(all, func(p Process) bool { return p.mounts() != own }), err
}

// InOtherContainer returns the processes of the container with a runtime's ID, which their cgroup's path holds.
// With no ID, it returns those of every other container but the pod's sandbox.
func InOtherContainer(id string) ([]Process, error) {
	all, err := All()
	places := make([]place, len(all))
	for i, p := range all {
		places[i] = p.place()
	}
	return otherContainer(id, self().place(), places), err
}

// place is a process with what tells its container.
type place struct {
	Process
	mountID, cgroups string
}

func (p Process) place() place { return place{p, p.mounts(), p.cgroup()} }

func otherContainer(id string, own place, all []place) []Process {
	if _, bare, ok := strings.Cut(id, "://"); ok {
		id = bare
	}
	belongs := func(p place) bool { return strings.Contains(p.cgroups, id) }
	first := slices.IndexFunc(all, func(p place) bool { return p.PID == 1 })
	if id != "" && first >= 0 && all[first].cgroups == own.cgroups {
		// A sandboxed runtime has no cgroups to tell by. The namespace that we joined is then the target's own.
		belongs = func(p place) bool { return p.mountID == all[first].mountID }
	}
	var found []Process
	for _, p := range all {
		bystander := p.mountID == own.mountID || p.PID == 1 && p.Name == "pause" || p.Name == "remora-helper"
		if !bystander && belongs(p) {
			found = append(found, p.Process)
		}
	}
	return found
}

// Root returns the path of the process's root directory, or "" if we may not enter it.
func (p Process) Root() string {
	if p.mounts() == self().mounts() {
		// Unlike the path through /proc, this one needs no right to trace, and outlives the process.
		return "/"
	}
	if _, err := os.Stat(p.Path("root")); err != nil {
		return ""
	}
	return p.Path("root")
}

func self() Process { return Process{PID: os.Getpid()} }

func (p Process) cgroup() string {
	content, _ := p.File("cgroup") // A process that has ended is in no container.
	return content
}

// mounts identifies the process's view of the file system by the ID of its first mount. Unlike ns/mnt, that is
// readable by any user, and differs after a chroot.
func (p Process) mounts() string {
	file, err := os.Open(p.Path("mountinfo"))
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // only read
	head := make([]byte, 16)
	n, _ := file.Read(head)
	id, _, _ := strings.Cut(string(head[:n]), " ")
	return id
}

// FromExec reports whether p came from an exec into the container, as a probe does. Such a process descends from
// one with no parent that is younger than the container's first process, which has no parent either.
func FromExec(p Process, container []Process) bool {
	for range container {
		parent := slices.IndexFunc(container, func(q Process) bool { return q.PID == p.Parent })
		if parent < 0 {
			break
		}
		p = container[parent]
	}
	return p.Parent == 0 && slices.ContainsFunc(container, func(q Process) bool { return q.Parent == 0 && q.Start < p.Start })
}

// Descends reports whether p was started by ancestor, or by a process that was.
func Descends(p, ancestor Process, container []Process) bool {
	for range container {
		parent := slices.IndexFunc(container, func(q Process) bool { return q.PID == p.Parent })
		if parent < 0 || p.Parent == ancestor.PID {
			break
		}
		p = container[parent]
	}
	return p.Parent == ancestor.PID
}
