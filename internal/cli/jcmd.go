package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"remora.dev/remora/internal/protocol/wire"
)

// commandsAtOnce bounds the pods that get a command at the same time.
const commandsAtOnce = 8

func init() { register(newJcmdCommand) }

type jcmdOptions struct {
	replicaFlags

	dir   string
	force bool
}

func newJcmdCommand() *cobra.Command {
	var o jcmdOptions
	command := &cobra.Command{
		Use:   "jcmd TARGET COMMAND [ARG...]",
		Short: "Run a diagnostic command in a JVM, such as a thread dump",
		Long: `Run a diagnostic command in a JVM, and print its answer as it is. It needs no operator and loads no agent.

TARGET is pod/NAME, a workload such as deployment/NAME, or pid/N for a JVM on this machine.
The command help lists what the JVM knows. A word with one dash goes to the JVM, but for -c, -h, -n and -o.`,
		Example: `  remora jcmd deployment/shop Thread.print -l
  remora jcmd deployment/shop --all -o dumps Thread.print
  remora jcmd pod/shop-0 -c app GC.class_histogram
  remora jcmd pod/shop-0 VM.flags -all`,
		DisableFlagParsing: true,
	}
	command.Flags().StringVarP(&o.dir, "output", "o", "", "a directory that gets each pod's answer as POD-TIME.txt")
	command.Flags().BoolVar(&o.force, "force", false, "go ahead even if the container may be killed or the pod evicted")
	o.addTo(command)
	complete := command.ValidArgsFunction
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if args, _ = parseJcmd(command, args); len(args) == 1 {
			return startingWith(typed, []string{"GC.class_histogram", "GC.heap_dump", "GC.heap_info", "Thread.print", "VM.flags", "VM.version", "help"}), cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, typed)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		args, err := parseJcmd(command, args)
		switch help, _ := command.Flags().GetBool("help"); {
		case err != nil:
			return command.FlagErrorFunc()(command, err)
		case help:
			return command.Help()
		case len(args) < 2 || strings.TrimSpace(args[1]) == "":
			return errors.New("name a target and a command, such as pod/NAME Thread.print")
		}
		return o.run(command, args[0], strings.Join(args[1:], " "))
	}
	return command
}

func (o *jcmdOptions) run(command *cobra.Command, name, line string) error {
	target, err := o.parse(name)
	if err != nil {
		return err
	}
	s := o.newStream(command)
	defer s.progress.end()
	sources, err := o.selected(s, target)
	if err != nil {
		return err
	}
	ask := func(from source, out io.Writer) error {
		result, err := s.run(from, wire.Request{Mode: wire.Command, Command: line, Force: o.force}, out)
		if err == nil && result.VirtualThreads {
			s.say("Warning: %s has virtual threads, and Thread.print leaves out those that wait. %s", from, s.virtualThreadDump(from))
		}
		return err
	}

	if o.dir == "" {
		return s.each(sources, 1, func(_ int, from source) error {
			if o.all {
				_, _ = fmt.Fprintf(s.stdout(), "==> %s <==\n", from)
			}
			return ask(from, s.stdout())
		})
	}
	if err := os.MkdirAll(o.dir, privateDir); err != nil {
		return err
	}
	// A command that pauses a JVM for long must not pause all replicas together.
	atOnce := commandsAtOnce
	if strings.HasPrefix(strings.TrimSpace(line), "GC.") {
		atOnce = 1
	}
	// A series of thread dumps goes to one directory.
	began := time.Now().UTC().Format("-20060102-150405.000")
	return s.each(sources, atOnce, func(_ int, from source) error {
		file := filepath.Join(o.dir, filepath.Base(from.String())+began+".txt")
		err := writeFile(file, func(out io.Writer) error { return ask(from, out) })
		if err == nil {
			s.say("Wrote %s", file)
		}
		return err
	})
}

// virtualThreadDump says how to see every virtual thread.
func (s *stream) virtualThreadDump(from source) string {
	const file = "/tmp/threads.txt"
	text := fmt.Sprintf("To see them:\n  remora jcmd %s Thread.dump_to_file -overwrite %s", s.arguments(from), file)
	if from.pod != nil {
		text += fmt.Sprintf(" && remora cp %s:%s%s -", from, file, s.podFlags(from))
	}
	return text
}

var ourFlag = regexp.MustCompile(`^(--|-[cn]|-[ho]$)`)

// parseJcmd takes our flags from anywhere on the line, and leaves those of the JVM's commands, such as -l or -all.
func parseJcmd(command *cobra.Command, args []string) (rest []string, err error) {
	// No argument of a process can hold a NUL.
	const shield = "\x00"
	var shielded []string
	for _, word := range args {
		if strings.HasPrefix(word, "-") && !ourFlag.MatchString(word) {
			word = shield + word
		}
		shielded = append(shielded, word)
	}
	err = command.Flags().Parse(shielded)
	for _, word := range command.Flags().Args() {
		rest = append(rest, strings.TrimPrefix(word, shield))
	}
	return rest, err
}
