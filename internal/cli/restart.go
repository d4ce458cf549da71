package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/cli/report"
)

func init() { register(newRestartCommand) }

func newRestartCommand() *cobra.Command {
	var everywhere bool
	var options report.RestartOptions
	command := &cobra.Command{
		Use:   "restart [WORKLOAD]",
		Short: "Evict the pods that need a restart for an agent, one of each workload at a time",
		Long: `Evict the pods that need a restart: for an agent that loads only at start, a new revision, a removed agent or a certificate.
It follows the rules of a rollout with restart: Evict, uses your own rights, and edits no workload.

It exits 1 if a workload fails or stays blocked, or if the one that you named is passed over.`,
		Example: "  remora restart -A --dry-run\n  remora restart deployment/cart -n shop",
		Args:    cobra.MaximumNArgs(2),
	}
	flags := command.Flags()
	flags.BoolVarP(&everywhere, "all-namespaces", "A", false, "restart in all namespaces")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would be evicted")
	flags.IntVar(&options.Slots, "max-concurrent", rollout.DefaultConcurrency, "how many workloads restart at once")
	flags.DurationVar(&options.Patience, "timeout", 5*time.Minute, "how long a workload may block")
	kube := addKubeFlags(command)
	command.ValidArgsFunction = completeTarget(kube)
	command.RunE = func(command *cobra.Command, args []string) error {
		if options.Slots < 1 {
			return errors.New("--max-concurrent must be at least 1")
		}
		reader, target, err := openReport(command, kube, args, everywhere)
		if err != nil {
			return err
		}
		told := false
		options.Tell = func(record v1alpha1.WorkloadRestart) {
			line := record.Workload + ": " + cmp.Or(string(record.State), "Done")
			if told = true; record.Message != "" {
				line += ": " + record.Message
			}
			if options.DryRun {
				line += " (dry run)"
			}
			_, _ = fmt.Fprintln(command.OutOrStdout(), printers.EscapeTerminal(line))
		}
		unfinished, err := reader.Restart(command.Context(), target, options)
		unfinished = slices.DeleteFunc(unfinished, func(record v1alpha1.WorkloadRestart) bool {
			return len(args) == 0 && record.State == v1alpha1.RestartPassedOver && record.BlockedSince.IsZero()
		})
		switch {
		case err == nil && len(unfinished) > 0:
			return fmt.Errorf("%d workloads were not restarted, such as %s: %s", len(unfinished), unfinished[0].Workload, printers.EscapeTerminal(unfinished[0].Message))
		case err == nil && !told:
			command.PrintErrln("No pod needs a restart.")
		}
		return err
	}
	return command
}
