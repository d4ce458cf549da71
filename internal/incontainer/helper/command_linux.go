package helper

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	dumpCommand = "GC.heap_dump"
	dumpCreated = "Heap dump file created"
)

// successSigns holds the commands for which the JVM reports success whatever happened, each with what its answer says if it worked.
// With "", any answer is an error's text.
var successSigns = map[string]string{
	dumpCommand:               dumpCreated,
	"Compiler.directives_add": "compiler directives added",
	"JFR.dump":                "Dumped recording",
	"JFR.start":               "Started recording",
	"JFR.stop":                "Stopped recording",
	"JVMTI.agent_load":        "return code: 0",
	"ManagementAgent.start":   "",
	"System.dump_map":         "Memory map dumped",
	"Thread.dump_to_file":     "Created ",
	"VM.set_flag":             "",
}

// command runs the user's diagnostic command.
func (s *session) command(ctx context.Context) wire.Result {
	words := strings.Fields(s.Command)
	if len(words) == 0 {
		return obstacle(reason.CommandFailed.With("the command is empty"))
	}
	name, args := words[0], words[1:]
	if err := s.checkCommand(ctx, name, args); err != nil {
		return streamed(err)
	}
	var answer attach.Answer
	err := attach.Command(ctx, s.jvm, s.Command, io.MultiWriter(s.caller.Output, &answer))
	refused := reason.CommandFailed.Is(err) && len(answer) > 0
	failed := err == nil && !succeeded(name, string(answer))
	if refused || failed {
		err = reason.CommandFailed.With("%v did not carry out %.80s: it answered %.200q", s.jvm, name, oneLine(string(answer)))
	}
	if err != nil {
		return streamed(err)
	}
	result := streamed(nil)
	result.VirtualThreads = name == "Thread.print" && s.hasVirtualThreads(ctx)
	return result
}

func succeeded(command, answer string) bool {
	sign, known := successSigns[command]
	switch {
	case !known, strings.HasPrefix(answer, command+"\n"):
		// An answer that begins with the command's name is its help.
		return true
	case command == "JFR.start" && strings.Contains(answer, "scheduled to start"):
		return true
	case sign == "":
		return strings.TrimSpace(answer) == ""
	}
	return strings.Contains(answer, sign)
}

// checkCommand refuses a command that could get the container killed or the pod evicted.
func (s *session) checkCommand(ctx context.Context, name string, args []string) error {
	if s.Force || (!collects(name, args) && name != dumpCommand) {
		return nil
	}
	room, err := attach.Room(ctx, s.jvm)
	if err != nil {
		return err
	}
	if collects(name, args) {
		if err := s.checkCollection(ctx, &room); err != nil {
			return err
		}
	}
	file := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if name != dumpCommand || file < 0 {
		return nil
	}
	dir := path.Dir(s.jvm.Abs(strings.Trim(strings.TrimPrefix(args[file], "filename="), `"'`)))
	return s.checkDumpFile(dir, room)
}

// collects reports whether a command begins with a full garbage collection.
func collects(command string, args []string) bool {
	switch command {
	case "GC.run", "GC.class_stats":
		return true
	case "GC.class_histogram", dumpCommand:
		return !slices.Contains(args, "-all") && !slices.Contains(args, "-all=true")
	}
	return false
}

// hasVirtualThreads reports whether the JVM has ever made one. It loads the class of their stacks only then.
func (s *session) hasVirtualThreads(ctx context.Context) bool {
	const class = "java.lang.VirtualThread$VThreadContinuation"
	if s.jvm.Major() < 19 {
		return false
	}
	hierarchy, _ := attach.Ask(ctx, s.jvm, "VM.class_hierarchy "+class) // No answer is no sign of them.
	return strings.Contains(hierarchy, class)
}
