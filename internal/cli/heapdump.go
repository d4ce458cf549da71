package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

func init() { register(newHeapDumpCommand) }

type heapDumpOptions struct {
	jvmFlags

	output string
	force  bool
}

func newHeapDumpCommand() *cobra.Command {
	var o heapDumpOptions
	command := &cobra.Command{
		Use:   "heapdump TARGET -o FILE",
		Short: "Fetch a dump of a JVM's heap, and leave no file in the container",
		Long: `Fetch a dump of the live objects in a JVM's heap. It needs no operator and loads no agent. The app is paused while the JVM writes.

TARGET is pod/NAME, a workload such as deployment/NAME, or pid/N for a JVM on this machine.
FILE ends in .hprof or .hprof.gz.`,
		Example: "  remora heapdump deployment/shop -o shop.hprof\n  remora heapdump pod/shop-0 -c app -o shop.hprof.gz",
		Args:    oneTarget,
		RunE:    func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	command.Flags().StringVarP(&o.output, "output", "o", "", "the file to write: .hprof or .hprof.gz")
	command.Flags().BoolVar(&o.force, "force", false, "go ahead even if the container may be killed or the pod evicted")
	o.addTo(command)
	return command
}

func (o *heapDumpOptions) run(command *cobra.Command, name string) error {
	target, err := o.parse(name)
	if err != nil {
		return err
	}
	plain, compressed := strings.CutSuffix(strings.ToLower(o.output), ".gz")
	if !strings.HasSuffix(plain, ".hprof") {
		return errors.New("name a file with -o that ends in .hprof or .hprof.gz")
	}
	s := o.newStream(command)
	defer s.progress.end()
	dump := func(out io.Writer) error {
		from, err := s.choose(target)
		if err == nil {
			_, err = s.run(from, wire.Request{Mode: wire.HeapDump, Force: o.force}, out)
		}
		return err
	}
	err = writeFile(o.output, func(out io.Writer) error {
		if !compressed {
			return dump(out)
		}
		// The app may be paused until the dump has been taken, so speed matters more than size.
		packer, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
		if err != nil {
			return err
		}
		return cmp.Or(dump(packer), packer.Close())
	})
	if err != nil {
		return err
	}
	written, err := os.Stat(o.output)
	if err == nil {
		s.say("Wrote %s: %s", o.output, settings.Size(written.Size()))
	}
	return err
}
