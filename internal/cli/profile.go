package cli

import (
	"bytes"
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
	// maxProfiledPods bounds the recordings that are held in memory together.
	maxProfiledPods = 64
	topMethods      = 5
)

func init() { register(newProfileCommand) }

type profileOptions struct {
	replicaFlags

	event, output, asyncProfiler string
	duration                     time.Duration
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
		Example: `  remora profile deployment/shop -o shop.html
  remora profile deployment/shop --all --event alloc --duration 2m -o shop.pb.gz
  remora profile pod/shop-0 --async-profiler async-profiler-4.6.jar -o shop.html`,
		Args: oneTarget,
		RunE: func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	command.Flags().StringVarP(&o.output, "output", "o", "", "the file to write: .html, .jfr or .pb.gz")
	command.Flags().StringVar(&o.event, "event", events[0], "what to sample: "+strings.Join(events, ", "))
	command.Flags().DurationVar(&o.duration, "duration", 30*time.Second, "how long to record, from 1s to 1h")
	command.Flags().StringVar(&o.asyncProfiler, "async-profiler", "", "async-profiler's JAR or library, to record with that and see native frames")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("event", cobra.FixedCompletions(events, cobra.ShellCompDirectiveNoFileComp)))
	o.addTo(command)
	return command
}

func (o *profileOptions) endsIn(suffix string) bool {
	return strings.HasSuffix(strings.ToLower(o.output), suffix)
}

func (o *profileOptions) recording() (asked wire.Recording, err error) {
	asked = wire.Recording{Event: wire.Event(strings.ToLower(o.event)), Duration: o.duration}
	switch {
	case !slices.ContainsFunc([]string{".html", ".jfr", ".pb.gz"}, o.endsIn):
		err = errors.New("name a file with -o that ends in .html, .jfr or .pb.gz")
	case !slices.Contains(events, string(asked.Event)):
		err = fmt.Errorf("--event %q is not one of %s", o.event, strings.Join(events, ", "))
	case o.duration < time.Second || o.duration > maxDuration:
		err = fmt.Errorf("--duration %v is not between 1s and 1h", o.duration)
	case o.asyncProfiler != "":
		asked.AsyncProfiler, err = readAsyncProfiler(o.asyncProfiler)
	}
	return asked, err
}

// recorded is what came from one source. data is kept only for a .jfr file.
type recorded struct {
	from    source
	profile flight.Profile
	data    []byte
}

func (o *profileOptions) run(command *cobra.Command, name string) error {
	target, err := o.parse(name)
	if err != nil {
		return err
	}
	asked, err := o.recording()
	if err != nil {
		return err
	}
	s := o.newStream(command)
	defer s.progress.end()
	var merged flight.Profile
	var failure error
	// The file is opened first, so that a wrong path costs no recording.
	err = writeFile(o.output, func(out io.Writer) (err error) {
		var results []recorded
		results, failure = o.recordAll(s, target, asked)
		if len(results) == 0 || errors.Is(failure, errInterrupted) {
			return failure
		}
		merged, err = o.write(out, target, results)
		return err
	})
	if err != nil {
		return err
	}
	for _, share := range merged.Top(topMethods) {
		_, _ = fmt.Fprintf(s.stdout(), "%5.1f%%  %s\n", 100*share.Part, printers.EscapeTerminal(share.Method))
	}
	for _, warning := range merged.Warnings() {
		s.say("Warning: %s.", warning)
	}
	s.say("Wrote %s: %s", o.output, merged.Summary())
	return failure
}

// recordAll records every selected pod at the same time. It returns the recordings that succeeded, also with an error.
func (o *profileOptions) recordAll(s *stream, target target, asked wire.Recording) ([]recorded, error) {
	sources, err := o.selected(s, target)
	if err != nil {
		return nil, err
	}
	if len(sources) > maxProfiledPods {
		return nil, fmt.Errorf("%s has %d pods, and --all records at most %d", target, len(sources), maxProfiledPods)
	}
	results := make([]recorded, len(sources))
	err = s.each(sources, len(sources), func(i int, from source) (err error) {
		results[i], err = o.record(s, from, asked)
		return err
	})
	return slices.DeleteFunc(results, func(r recorded) bool { return r.profile.Profile == nil }), err
}

func (o *profileOptions) record(s *stream, from source, asked wire.Recording) (recorded, error) {
	var raw recordingBuffer
	result, err := s.run(from, wire.Request{Mode: wire.Profile, Recording: asked}, &raw)
	if err != nil {
		return recorded{}, err
	}
	if result.VirtualThreads {
		s.say("Warning: %s has virtual threads, whose waits for a java.util.concurrent lock cannot be recorded. %s", from, s.virtualThreadDump(from))
	}
	r := recorded{from: from}
	r.profile, err = flight.Read(raw.data.Bytes(), asked.Event, result.CPU)
	if err == nil && o.endsIn(".jfr") {
		r.data, err = flight.Scrub(raw.data.Bytes(), asked.Event, result.CPU)
	}
	if err != nil {
		return recorded{}, fmt.Errorf("%s: %w", from, err)
	}
	return r, nil
}

func (o *profileOptions) write(out io.Writer, target target, results []recorded) (flight.Profile, error) {
	var profiles []flight.Profile
	for _, r := range results {
		profiles = append(profiles, r.profile)
		// Recordings that follow one another make one recording.
		if _, err := out.Write(r.data); err != nil {
			return flight.Profile{}, err
		}
	}
	merged, err := flight.Merge(profiles)
	switch {
	case err != nil || o.endsIn(".jfr"):
		return merged, err
	case o.endsIn(".pb.gz"):
		return merged, merged.Write(out)
	}
	subject := results[0].from.String()
	if len(results) > 1 {
		subject = fmt.Sprintf("%d pods of %s", len(results), target)
	}
	began := time.Unix(0, merged.TimeNanos).UTC().Format("2006-01-02 15:04 MST")
	return merged, merged.WriteGraph(out, fmt.Sprintf("%s: %s, %s", subject, merged.Summary(), began))
}

// recordingBuffer bounds what a container can make us hold.
type recordingBuffer struct{ data bytes.Buffer }

func (b *recordingBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxRecordingBytes {
		return 0, fmt.Errorf("the recording is over the limit of %d MiB", maxRecordingBytes>>20)
	}
	return b.data.Write(p)
}
