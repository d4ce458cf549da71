package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"remora.dev/remora/internal/protocol/wire"
)

func init() { register(newCopyCommand) }

func newCopyCommand() *cobra.Command {
	var f jvmFlags
	command := &cobra.Command{
		Use:   "cp pod/NAME:PATH LOCAL",
		Short: "Fetch a file from a container that may have no tar or shell",
		Long: `Fetch one file from a container. It needs no operator, and no tar or shell in the container.

LOCAL is a file, a directory that exists, or - for stdout. A file is replaced only by a whole copy.`,
		Example: "  remora cp pod/shop-0:/tmp/heap.hprof .\n  remora cp pod/shop-0:/proc/1/status -c app -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name a file in a pod and a local one, such as pod/NAME:/tmp/heap.hprof heap.hprof")
			}
			return nil
		},
	}
	f.addContainerTo(command)
	complete := completeTarget(f.kube)
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		names, directive := complete(command, args, typed)
		return names, directive | cobra.ShellCompDirectiveNoSpace
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		name, file, _ := strings.Cut(args[0], ":")
		target, err := f.parse(name)
		if file == "" || target.pid != 0 {
			return fmt.Errorf("the source %q is not pod/NAME:PATH; remora cp copies only out of a pod", args[0])
		} else if err != nil {
			return err
		}
		s, local := f.newStream(command), args[1]
		defer s.progress.end()
		fetch := func(out io.Writer) error {
			_, err := s.run(target, wire.Request{Mode: wire.Copy, File: file}, out)
			return err
		}
		if local == "-" {
			return fetch(s.stdout())
		}
		if info, err := os.Stat(local); err == nil && info.IsDir() {
			// A path that ends in a directory's name has its refusal from the helper, which lists the directory.
			local = filepath.Join(local, cmp.Or(strings.TrimPrefix(path.Base(path.Clean("/"+file)), "/"), "root"))
		}
		return writeFile(local, fetch)
	}
	return command
}
