package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/internal/cli/flight"
	"remora.dev/remora/internal/protocol/wire"
)

const (
	maxDuration = time.Hour
	// maxRecordingBytes is well above what the helper lets a recording grow to.
	maxRecordingBytes = 256 << 20
	topMethods        = 5
)

func init() { register(newProfileCommand) }

type profileOptions struct {
	jvmFlags

	event, output string
	duration      time.Duration
}

var events = []string{string(wire.CPU), string(wire.Alloc), string(wire.Lock)}

func newProfileCommand() *cobra.Command {
	var o profileOptions
	command := &cobra.Command{
		Use:   "profile TARGET -o FILE",
		Short: "Record a JVM with Flight Recorder, and write a flame graph",
		Long: `Record a JVM with its own Flight Recorder. It needs no operator and loads no agent.

TARGET is pod/NAME, a workload such as deployment/NAME, or pid/N for a JVM on this machine.
FILE ends in .html for a flame graph, .jfr for the recording, or .pb.gz for pprof.`,
		Example: "  remora profile deployment/shop -o shop.html\n  remora profile pod/shop-0 --event alloc --duration 2m -o shop.jfr",
		Args:    oneTarget,
		RunE:    func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	command.Flags().StringVarP(&o.output, "output", "o", "", "the file to write: .html, .jfr or .pb.gz")
	command.Flags().StringVar(&o.event, "event", events[0], "what to sample: "+strings.Join(events, ", "))
	command.Flags().DurationVar(&o.duration, "duration", 30*time.Second, "how long to record, from 1s to 1h")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("event", cobra.FixedCompletions(events, cobra.ShellCompDirectiveNoFileComp)))
	o.addTo(command)
	return command
}

func (o *profileOptions) endsIn(suffix string) bool {
	return strings.HasSuffix(strings.ToLower(o.output), suffix)
}

func (o *profileOptions) run(command *cobra.Command, name string) error {
	target, err := o.parse(name)
	switch o.event = strings.ToLower(o.event); {
	case err != nil:
		return err
	case !slices.ContainsFunc([]string{".html", ".jfr", ".pb.gz"}, o.endsIn):
		return errors.New("name a file with -o that ends in .html, .jfr or .pb.gz")
	case !slices.Contains(events, o.event):
		return fmt.Errorf("--event %q is not one of %s", o.event, strings.Join(events, ", "))
	case o.duration < time.Second || o.duration > maxDuration:
		return fmt.Errorf("--duration %v is not between 1s and 1h", o.duration)
	}
	var top []flight.Share
	// The file is opened first, so that a wrong path costs no recording.
	err = writeFile(o.output, func(out io.Writer) (err error) {
		top, err = o.record(command, target, out)
		return err
	})
	if err != nil {
		return err
	}
	for _, share := range top {
		_, _ = fmt.Fprintf(command.OutOrStdout(), "%5.1f%%  %s\n", 100*share.Part, printers.EscapeTerminal(share.Method))
	}
	if len(top) == 0 {
		command.PrintErrf("Warning: the JVM had no %s event in that time. A thread dump shows what it waits for.\n", o.event)
	}
	command.PrintErrln("Wrote", o.output)
	return nil
}

func (o *profileOptions) record(command *cobra.Command, target target, out io.Writer) ([]flight.Share, error) {
	var raw recordingBuffer
	s, event, began := o.newStream(command), wire.Event(o.event), time.Now()
	result, err := s.run(target, wire.Request{Mode: wire.Profile, Recording: wire.Recording{Event: event, Duration: o.duration}}, &raw)
	if err != nil {
		return nil, err
	}
	if result.Cut != "" {
		command.PrintErrf("Warning: the recording ended early: %s.\n", printers.EscapeTerminal(result.Cut))
	}
	recording, err := flight.Scrub(raw.data.Bytes(), event)
	if err != nil {
		return nil, err
	}
	profile, err := flight.Read(recording, event)
	switch {
	case err != nil:
	case o.endsIn(".jfr"):
		_, err = out.Write(recording)
	case o.endsIn(".html"):
		took := cmp.Or(time.Duration(profile.DurationNanos), o.duration).Round(time.Second)
		err = flight.WriteGraph(out, profile, fmt.Sprintf("%s: %s for %v, %s", s.source, event, took, began.UTC().Format("2006-01-02 15:04 MST")))
	default:
		err = profile.Write(out)
	}
	if err != nil {
		return nil, err
	}
	return flight.Top(profile, topMethods), nil
}

// recordingBuffer bounds what a container can make us hold.
type recordingBuffer struct{ data bytes.Buffer }

func (b *recordingBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxRecordingBytes {
		return 0, fmt.Errorf("the recording is over the limit of %d MiB", maxRecordingBytes>>20)
	}
	return b.data.Write(p)
}
