package jvm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/reason"
)

const (
	// linkingTime is how long a new process may need to map even its launcher's library.
	linkingTime = time.Second
	// probeTime is how long a JVM that came from an exec must have lived to be taken for the app.
	probeTime = 15 * time.Second
	// launchTime is how long a launcher may take to start its server.
	launchTime = time.Minute
	// maxListed bounds the processes that a message names.
	maxListed = 6
)

// ByPID returns the JVM with a process ID.
func ByPID(pid int) (JVM, *reason.Problem) {
	p, err := proc.Read(pid)
	switch {
	case err != nil || p.Ended():
		return JVM{}, reason.NoJVM.With("there is no process %d", pid)
	case p.Leader != pid:
		return JVM{}, reason.NoJVM.With("%d is a thread of process %d", pid, p.Leader)
	}
	if j, ok := Describe(p); ok {
		return j, nil
	}
	if problem := namedJava(p); problem != nil {
		return JVM{}, problem
	}
	all, _ := proc.All() // They only serve a hint.
	if children := Among(slices.DeleteFunc(all, func(q proc.Process) bool { return q.Parent != pid })); len(children) > 0 {
		return JVM{}, reason.NoJVM.With("process %d (%s) is not a JVM, but it started %s", pid, p.Name, list(children, withMain))
	}
	return JVM{}, reason.NoJVM.With("process %d (%s) is not a JVM", pid, p.Name)
}

// Choose returns the app's JVM among a container's processes. mainClass may be empty, and agentPort 0.
// Where several remain, one that has the agent already is the one.
func Choose(container []proc.Process, mainClass string, agentPort int, hasAgent func(JVM) bool) (JVM, *reason.Problem) {
	all := Among(container)
	if len(all) == 0 {
		return JVM{}, NoJVM(container)
	}
	found := all
	if mainClass != "" {
		if found = filter(all, func(j JVM) bool { return j.runs(mainClass) }); len(found) == 0 {
			return JVM{}, reason.MainClassNotFound.With("no JVM runs %s; there is %s", mainClass, list(all, withMain))
		}
	}
	candidates := len(found)
	found = Servers(found, container, agentPort)
	if len(found) > 1 {
		if having := filter(found, hasAgent); len(having) > 0 {
			return having[0], nil
		}
	}
	switch j := found[0]; {
	case len(found) > 1:
		return JVM{}, reason.SeveralJVMs.With("there are %d JVMs: %s", len(found), list(found, withMain))
	case proc.FromExec(j.Process, container) && j.Age() < probeTime:
		return JVM{}, reason.JVMStarting.With("the only JVM, %s, has just come from an exec and may be a probe", withMain(j))
	case candidates > 1 && j.Age() < probeTime && slices.ContainsFunc(all, func(other JVM) bool { return proc.Descends(j.Process, other.Process, container) }):
		return JVM{}, reason.JVMStarting.With("another JVM has just started %s, which may be the server or a short task", withMain(j))
	default:
		return j, nil
	}
}

// Servers leaves out the JVMs that came from an exec, unless all did, and the launchers. A launcher has started one other JVM soon
// after its own start, and listens on no port but the agent's.
func Servers(jvms []JVM, container []proc.Process, agentPort int) []JVM {
	jvms = prefer(jvms, func(j JVM) bool { return !proc.FromExec(j.Process, container) })
	return filter(jvms, func(parent JVM) bool {
		children := filter(jvms, func(j JVM) bool { return proc.Descends(j.Process, parent.Process, container) })
		return len(children) != 1 || parent.Age()-children[0].Age() > launchTime || !parent.waitsForChild() || parent.ListensBeside(agentPort)
	})
}

// waitsForChild tells a JVM that has started a process from one that inherited it, from a script that ended in exec.
func (j JVM) waitsForChild() bool {
	return slices.ContainsFunc(slices.Collect(j.Threads()), func(name string) bool { return strings.HasPrefix(name, "process reaper") })
}

// Among returns the JVMs that are none of the JDK's tools.
func Among(processes []proc.Process) []JVM {
	var found []JVM
	for _, p := range processes {
		if j, ok := Describe(p); ok && !j.Tool {
			found = append(found, j)
		}
	}
	return found
}

// NoJVM says what a container runs in place of a JVM, or that one is about to start.
func NoJVM(container []proc.Process) *reason.Problem {
	for _, p := range container {
		if problem := namedJava(p); problem != nil {
			return problem
		}
	}
	if len(container) == 0 {
		return reason.NoJVM.With("the container has no process")
	}
	return reason.NoJVM.With("the container has no JVM, only %s", list(container, func(p proc.Process) string { return p.Name }))
}

// namedJava tells the java launcher before it has loaded its JVM from a program that only has the name.
func namedJava(p proc.Process) *reason.Problem {
	maps, _ := p.File("maps")
	if proc.MappedFile(maps, "libjli.so") != "" || p.Name == "java" && p.Age() < linkingTime {
		return reason.JVMStarting.With("process %d (%s) has not yet started the app's JVM", p.PID, p.Name)
	}
	if p.Name == "java" {
		return reason.NotAJVM.With("process %d is named java, but has no JVM in it", p.PID)
	}
	return nil
}

func filter(all []JVM, keep func(JVM) bool) []JVM {
	return slices.DeleteFunc(slices.Clone(all), func(j JVM) bool { return !keep(j) })
}

// prefer filters, unless that would leave nothing.
func prefer(all []JVM, better func(JVM) bool) []JVM {
	if some := filter(all, better); len(some) > 0 {
		return some
	}
	return all
}

func withMain(j JVM) string { return fmt.Sprintf("%s (PID %d)", j.Main, j.PID) }

func list[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), maxListed)] {
		names = append(names, name(item))
	}
	if len(items) > maxListed {
		names = append(names, fmt.Sprintf("%d more", len(items)-maxListed))
	}
	return strings.Join(names, ", ")
}
