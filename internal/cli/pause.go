package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/cli/report"
	"remora.dev/remora/internal/operator/pause"
)

func init() {
	register(func() *cobra.Command {
		return withPauseAction((*pause.Agent).Pause, "stopped", &cobra.Command{
			Use:   "pause AGENT",
			Short: "Stop every new attach and injection of an agent, also while the operator is down",
			Long: `Stop every new attach and injection of an agent, also while the operator is down. JVMs keep what they have loaded.

AGENT is a JavaAgent, or an AgentCarrier that has none. The command exits 0 only if every target has stopped.`,
			Example: "  remora pause cryostat -n monitoring",
		})
	})
	register(func() *cobra.Command {
		return withPauseAction((*pause.Agent).Resume, "resumed", &cobra.Command{
			Use:     "resume AGENT",
			Short:   "Lift an agent's pause",
			Long:    "Lift an agent's pause. This needs the operator. A halted workload stays halted until its remora.dev/resume annotation changes.",
			Example: "  remora resume cryostat -n monitoring",
		})
	})
}

// withPauseAction makes a command run an action, and print for each target whether it is done.
func withPauseAction(action func(*pause.Agent, context.Context, time.Duration) ([]pause.Target, error), done string, command *cobra.Command) *cobra.Command {
	timeout := command.Flags().Duration("timeout", 30*time.Second, "how long to wait for the targets")
	kube := addKubeFlags(command)
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		cluster, err := connect(kube)
		if err != nil {
			return err
		}
		// The API server's priority and fairness does the limiting: a stop may have thousands of targets.
		cluster.config.QPS = -1
		c, err := report.NewClient(cluster.config)
		if err != nil {
			return err
		}
		agent, err := pause.Find(command.Context(), c, client.ObjectKey{Namespace: cluster.namespace, Name: args[0]})
		if err != nil {
			return err
		}
		targets, err := action(agent, command.Context(), *timeout)
		if err != nil {
			return err
		}
		table, behind := printers.GetNewTabWriter(command.OutOrStdout()), 0
		_, _ = fmt.Fprintln(table, "NAMESPACE\tSTATE")
		for _, target := range targets {
			state := done
			if target.Problem != nil {
				state, behind = "not "+done+": "+printers.EscapeTerminal(target.Problem.Error()), behind+1
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\n", target.Namespace, state)
		}
		if behind > 0 {
			err = fmt.Errorf("%d of %d targets have not %s", behind, len(targets), done)
		}
		return cmp.Or(table.Flush(), err, agent.Incomplete)
	}
	return command
}
