package cli

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
)

// replicaFlags add --all to a command that otherwise takes one pod of a workload.
type replicaFlags struct {
	jvmFlags

	all bool
}

func (f *replicaFlags) addTo(command *cobra.Command) {
	command.Flags().BoolVar(&f.all, "all", false, "take every pod of the workload")
	f.jvmFlags.addTo(command)
}

func (f *replicaFlags) selected(s *stream, target target) ([]source, error) {
	if f.all {
		return s.sources(target)
	}
	one, err := s.choose(target)
	return []source{one}, err
}

// each calls do for every source, with at most limit at a time. One that fails does not stop the others.
func (s *stream) each(sources []source, limit int, do func(index int, from source) error) error {
	if len(sources) == 1 {
		return do(0, sources[0])
	}
	var group errgroup.Group
	group.SetLimit(limit)
	var failed atomic.Int32
	for i, from := range sources {
		if s.command.Context().Err() != nil {
			break
		}
		group.Go(func() error {
			if err := do(i, from); err != nil && !errors.Is(err, errInterrupted) {
				failed.Add(1)
				s.say("Error: %v", err)
			}
			return nil
		})
	}
	_ = group.Wait() // Each error has been printed.
	switch {
	case s.command.Context().Err() != nil:
		return errInterrupted
	case failed.Load() > 0:
		return fmt.Errorf("%d of %d pods failed", failed.Load(), len(sources))
	}
	return nil
}
