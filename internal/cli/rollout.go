package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/cli/report"
)

func init() { register(newRolloutCommand) }

// steering is a change of a rollout: annotations for the JavaAgent, where nil removes one, and the sign that the operator has acted.
type steering struct {
	annotations map[string]*string
	done        func(*v1alpha1.RolloutStatus) bool
}

func newRolloutCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollout",
		Short: "Show or steer the rollout of a JavaAgent",
		Long:  "Show or steer the rollout of a JavaAgent that has spec.rollout. These commands set annotations, and edit no spec.",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		rolloutVerb("status", "Show the step, and each workload that is restarting, blocked, failed or passed over", nil),
		rolloutVerb("pause", "Stop the steps and the evictions", pauseRollout),
		rolloutVerb("resume", "Go on, and pass over the workloads that have failed", resumeRollout),
		rolloutVerb("undo", "Mark the newest revision as bad, and return every workload to the one before", undoRollout),
	)
	return command
}

func pauseRollout(*v1alpha1.JavaAgent) (steering, error) {
	return steering{
		annotations: map[string]*string{v1alpha1.AnnotationRolloutPaused: new("true")},
		done:        func(s *v1alpha1.RolloutStatus) bool { return s.Phase != v1alpha1.RolloutProgressing },
	}, nil
}

func resumeRollout(agent *v1alpha1.JavaAgent) (steering, error) {
	if agent.Spec.Paused {
		return steering{}, fmt.Errorf("the agent itself is paused: run remora resume %s", agent.Name)
	}
	token := time.Now().UTC().Format(time.RFC3339Nano)
	return steering{
		annotations: map[string]*string{v1alpha1.AnnotationRolloutPaused: nil, v1alpha1.AnnotationRolloutResumed: &token},
		done:        func(s *v1alpha1.RolloutStatus) bool { return s.Resumed == token },
	}, nil
}

func undoRollout(agent *v1alpha1.JavaAgent) (steering, error) {
	status := agent.Status.Rollout
	switch {
	case status == nil || agent.Status.ObservedGeneration != agent.Generation:
		return steering{}, errors.New("the operator has not seen the newest spec, so its revision is unknown: try again, or revert the spec")
	case status.Previous == nil:
		return steering{}, fmt.Errorf("revision %s has no good one before it: change the spec, or stop the agent with remora pause", status.Revision)
	}
	return steering{
		annotations: map[string]*string{v1alpha1.AnnotationRolloutUndone: new(status.Revision), v1alpha1.AnnotationRolloutPaused: nil},
		done:        func(s *v1alpha1.RolloutStatus) bool { return s.Phase == v1alpha1.RolloutUndone },
	}, nil
}

// rolloutVerb makes a command that steers, if it is given how, and then shows the rollout.
func rolloutVerb(verb, short string, how func(*v1alpha1.JavaAgent) (steering, error)) *cobra.Command {
	command := &cobra.Command{
		Use: verb + " AGENT", Short: short, Example: "  remora rollout " + verb + " otel -n monitoring",
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	timeout := 30 * time.Second
	if how != nil {
		command.Flags().DurationVar(&timeout, "timeout", timeout, "how long to wait for the operator")
	}
	kube, output := addKubeFlags(command), addFormatFlag(command, "text", "json", "yaml")
	command.RunE = func(command *cobra.Command, args []string) error {
		cluster, err := connect(kube)
		if err != nil {
			return err
		}
		c, err := report.NewClient(cluster.config)
		if err != nil {
			return err
		}
		agent := &v1alpha1.JavaAgent{}
		if err := c.Get(command.Context(), client.ObjectKey{Namespace: cluster.namespace, Name: args[0]}, agent); err != nil {
			return fmt.Errorf("in namespace %s: %w", cluster.namespace, err)
		} else if agent.Spec.Rollout == nil {
			return fmt.Errorf("JavaAgent %s has no spec.rollout, so new pods get its newest revision at once", agent.Name)
		}
		if how != nil {
			if err := steer(command.Context(), c, agent, how, timeout); err != nil {
				return err
			}
		}
		switch {
		case agent.Status.Rollout == nil:
			return fmt.Errorf("the rollout has not begun: see remora explain javaagent/%s", agent.Name)
		case output.isData():
			return output.write(command.OutOrStdout(), agent.Status.Rollout)
		}
		return writeRollout(command.OutOrStdout(), agent)
	}
	return command
}

func steer(ctx context.Context, c client.Client, agent *v1alpha1.JavaAgent, how func(*v1alpha1.JavaAgent) (steering, error), timeout time.Duration) error {
	change, err := how(agent)
	if err != nil {
		return err
	}
	annotations, err := json.Marshal(change.annotations)
	if err != nil {
		return err
	}
	// Flux removes the fields of a manager whose name begins with kubectl.
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":%s}}`, agent.UID, annotations))
	if err := c.Patch(ctx, agent, patch, client.FieldOwner("remora")); err != nil {
		return fmt.Errorf("annotate JavaAgent %s: %w", agent.Name, err)
	}
	err = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		key := client.ObjectKeyFromObject(agent)
		*agent = v1alpha1.JavaAgent{}
		err := c.Get(ctx, key, agent)
		return err == nil && agent.Status.Rollout != nil && change.done(agent.Status.Rollout), err
	})
	if err != nil {
		return fmt.Errorf("the change is stored, and the operator has not acted on it yet: %w", err)
	}
	return nil
}

func writeRollout(out io.Writer, agent *v1alpha1.JavaAgent) error {
	s := agent.Status.Rollout
	text := "Revision:  " + s.Revision
	if s.Previous != nil {
		text += ", after " + s.Previous.Revision.Name
	}
	text += fmt.Sprintf("\nRollout:   %s\nWorkloads: %d of %d updated, %d passed over\n", s.Progress, s.Updated, s.Total, s.PassedOver)
	if s.Message != "" {
		text += "Now:       " + s.Message + "\n"
	} else if agent.Annotations[v1alpha1.AnnotationRolloutPaused] == "true" {
		text += "Now:       evictions are paused, and so is the next rollout\n"
	}
	if agent.Status.ObservedGeneration != agent.Generation {
		text += "The operator has not seen the newest spec.\n"
	}
	if err := printers.WriteEscaped(out, text); err != nil || len(s.Workloads) == 0 {
		return err
	}
	table := printers.GetNewTabWriter(out)
	_, _ = fmt.Fprintln(table, "\nWORKLOAD\tSTATE\tMESSAGE")
	for _, record := range s.Workloads {
		writeCells(table, []string{record.Workload, string(record.State), record.Message})
	}
	return table.Flush()
}
