package cli

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"remora.dev/remora/internal/protocol/wire"
)

func init() { register(newJcmdCommand) }

func newJcmdCommand() *cobra.Command {
	var f jvmFlags
	command := &cobra.Command{
		Use:   "jcmd TARGET COMMAND [ARG...]",
		Short: "Run a diagnostic command in a JVM, such as a thread dump",
		Long: `Run a diagnostic command in a JVM, and print its answer as it is. It needs no operator and loads no agent.

TARGET is pod/NAME, a workload such as deployment/NAME, or pid/N for a JVM on this machine.
The command help lists what the JVM knows. A word with one dash goes to the JVM, but for -c, -h and -n.`,
		Example: `  remora jcmd deployment/shop Thread.print -l
  remora jcmd pod/shop-0 -c app GC.class_histogram
  remora jcmd pod/shop-0 VM.flags -all`,
		DisableFlagParsing: true,
	}
	f.addTo(command)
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
		target, err := f.parse(args[0])
		if err != nil {
			return err
		}
		s := f.newStream(command)
		_, err = s.run(target, wire.Request{Mode: wire.Command, Command: strings.Join(args[1:], " ")}, s.stdout())
		return err
	}
	return command
}

var ourFlag = regexp.MustCompile(`^(--|-[cn]|-h$)`)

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
