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
	"sync"

	"github.com/spf13/cobra"

	"remora.dev/remora/internal/protocol/wire"
)

func init() { register(newCopyCommand) }

func newCopyCommand() *cobra.Command {
	var f jvmFlags
	command := &cobra.Command{
		Use:   "cp pod/NAME:PATH LOCAL",
		Short: "Fetch a file or a directory from a container that may have no tar or shell",
		Long: `Fetch a file or a directory from a container. It needs no operator, and no tar or shell in the container.

LOCAL is the copy's name, a directory to put it in, or - for stdout, where a directory comes as a tar archive.
A file is replaced only by a whole copy.`,
		Example: "  remora cp pod/shop-0:/tmp/heap.hprof .\n  remora cp pod/shop-0:/proc/1/status -c app -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name a path in a pod and a local one, such as pod/NAME:/tmp/heap.hprof heap.hprof")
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
		name, remote, _ := strings.Cut(args[0], ":")
		target, err := f.parse(name)
		if remote == "" || target.pid != 0 {
			return fmt.Errorf("the source %q is not pod/NAME:PATH; remora cp copies only out of a pod", args[0])
		} else if err != nil {
			return err
		}
		s := f.newStream(command)
		defer s.progress.end()
		return s.copy(target, remote, args[1])
	}
	return command
}

var errIsDirectory = errors.New("it is a directory")

// copy asks for a file first, and then for an archive if the path turns out to be a directory.
func (s *stream) copy(target target, remote, local string) error {
	choose := sync.OnceValues(func() (source, error) { return s.choose(target) })
	fetch := func(mode wire.Mode) func(io.Writer) error {
		return func(out io.Writer) error {
			from, err := choose()
			if err != nil {
				return err
			}
			result, err := s.run(from, wire.Request{Mode: mode, File: remote}, out)
			if err == nil && result.IsDirectory {
				return errIsDirectory
			}
			return err
		}
	}
	if local == "-" {
		if err := fetch(wire.Copy)(s.stdout()); !errors.Is(err, errIsDirectory) {
			return err
		}
		return fetch(wire.Archive)(s.stdout())
	}

	if isDirectory(local) {
		local = filepath.Join(local, cmp.Or(strings.TrimPrefix(path.Base(path.Clean("/"+remote)), "/"), "root"))
	}
	if !isDirectory(local) {
		if err := writeFile(filepath.Clean(local), fetch(wire.Copy)); !errors.Is(err, errIsDirectory) {
			return err
		}
	}
	return writeDirectory(local, fetch(wire.Archive))
}

func isDirectory(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
