package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/internal/cli/report"
	"remora.dev/remora/internal/reason"
)

func init() { register(newExplainCommand) }

func newExplainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain TARGET|REASON",
		Short: "Say why a pod or a workload has or lacks an agent, and what to do",
		Long: `Say why a pod or a workload has or lacks an agent, and what to do.

TARGET is pod/NAME, javaagent/NAME, or any workload that remora status prints. A REASON from an Event or a status needs no cluster.`,
		Example: "  remora explain deployment/cart -n shop\n  remora explain javaagent/otel -n monitoring\n  remora explain TmpNotWritable",
		Args:    cobra.RangeArgs(1, 2),
	}
	kube := addKubeFlags(command)
	output := addFormatFlag(command, "text", "json", "yaml")
	command.ValidArgsFunction = completeTarget(kube, "javaagent/")
	command.RunE = func(command *cobra.Command, args []string) error {
		if r, known := reason.Find(args[0]); known && len(args) == 1 {
			if output.isData() {
				return output.write(command.OutOrStdout(), report.Finding{Reason: r.Code, Message: r.Meaning + " " + r.Fix})
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "%s: %s\n%s\n", r.Code, r.Meaning, r.Fix)
			return err
		}
		reader, target, err := openReport(command, kube, args, false)
		if err != nil {
			return err
		}
		explanation, err := reader.Explain(command.Context(), target)
		if err != nil {
			return err
		}
		if output.isData() {
			return output.write(command.OutOrStdout(), explanation)
		}
		return printers.WriteEscaped(command.OutOrStdout(), describe(explanation))
	}
	return command
}

func describe(e *report.Explanation) string {
	text := &strings.Builder{}
	fmt.Fprintf(text, "%s in namespace %s\n\n%s\n", e.Target, e.Namespace, e.Request)
	for _, line := range e.Rules {
		fmt.Fprintln(text, line)
	}
	for _, line := range e.NewPods {
		fmt.Fprintf(text, "New pods %s.\n", line)
	}
	for _, finding := range e.Problems {
		fmt.Fprintf(text, "\n%s: %s\n", finding.Reason, finding.Message)
	}
	for _, row := range e.Pods {
		fmt.Fprintf(text, "\npod/%s: %s\n", row.Pod, row.State)
		for _, field := range [][2]string{
			{"agent", strings.TrimSpace(row.Agent + " " + versionOf(row))}, {"way", string(row.Way)},
			{"reason", row.Reason}, {"message", row.Message}, {"trace", row.TraceID},
		} {
			if field[1] != "" {
				fmt.Fprintf(text, "  %-8s %s\n", field[0], field[1])
			}
		}
	}
	return text.String()
}
