package helper

import (
	"cmp"
	"os"
	"path"
	"slices"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// maxSeen bounds the JVMs of one look, and the agents of each.
const maxSeen = 16

// look describes the container's JVMs from /proc and their files alone.
func (s *session) look() wire.Result {
	if problem := s.findProcesses(); problem != nil {
		return obstacle(problem)
	}
	all := jvm.Among(s.processes)
	if problem := jvm.NoJVM(s.processes); len(all) == 0 && reason.JVMStarting.Is(problem) {
		return obstacle(problem)
	}
	seen := &wire.Seen{}
	// An exec has the container's variables as they were before any script changed them.
	if environ := s.environ(); environ != nil {
		seen.Variables = settings.VariablesIn(environ, s.Variables)
	}
	result := wire.Result{Outcome: wire.Looked, Seen: seen}
	servers := jvm.Servers(all, s.processes, s.Agent.Port)
	for _, j := range all[:min(len(all), maxSeen)] {
		var one wire.SeenJVM
		if mismatch := asUserOf(j, func(bool) { one = s.see(j) }); mismatch != nil {
			one = wire.SeenJVM{JVM: describe(j), NotAtStart: j.NotAtStart(), NotLive: mismatch}
			result.Problem, result.JVM = mismatch, new(one.JVM)
		}
		one.Server = slices.ContainsFunc(servers, func(server jvm.JVM) bool { return server.PID == j.PID })
		seen.JVMs = append(seen.JVMs, one)
	}
	return result
}

func (s *session) environ() []string {
	switch {
	case s.ContainerID == "":
		return os.Environ()
	case len(s.processes) == 0:
		return nil
	}
	return slices.MinFunc(s.processes, func(a, b proc.Process) int { return cmp.Compare(a.Start, b.Start) }).Strings("environ")
}

// see runs as the JVM's user, who may read more of it than root can in a container.
func (s *session) see(j jvm.JVM) wire.SeenJVM {
	if again, ok := jvm.Describe(j.Process); ok {
		j = again
	}
	one := wire.SeenJVM{JVM: describe(j), Embedded: j.Embedded, Room: j.Room(), NotAtStart: j.NotAtStart(), NotLive: cmp.Or(j.Obstacle(0), attach.Ready(j))}
	if _, unwritable := tmpOf(j); one.NotLive == nil {
		one.NotLive = unwritable
	}
	for _, agent := range j.JavaAgents() {
		if name := path.Base(agent.JAR); name != launcher.JARName && len(one.Agents) < maxSeen {
			one.Agents = append(one.Agents, wire.SeenAgent{JAR: name, Class: agentjar.Describe(j.Path(agent.JAR)).PremainClass})
		}
	}
	for _, name := range s.recordFiles(j) {
		if record, found := readRecord(j, name); found && record.State != launch.Refused && len(one.Ours) < maxSeen {
			one.Ours = append(one.Ours, wire.OurAgent{Name: record.Name, MemoryBytes: record.MemoryBytes})
		}
	}
	return one
}

func describe(j jvm.JVM) wire.JVM {
	return wire.JVM{PID: j.PID, Version: j.Version, UID: j.UID, GID: j.GID, Main: j.Main}
}
