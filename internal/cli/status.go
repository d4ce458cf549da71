package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/internal/cli/report"
)

func init() { register(newStatusCommand) }

func newStatusCommand() *cobra.Command {
	var everywhere bool
	command := &cobra.Command{
		Use:     "status [TARGET]",
		Short:   "List the pods that ask for an agent or have one",
		Long:    "List the pods that ask for an agent or have one. TARGET is pod/NAME, deployment/NAME or another kind of workload.",
		Example: "  remora status -n shop\n  remora status -A -o json",
		Args:    cobra.MaximumNArgs(2),
	}
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list the pods of all namespaces")
	kube := addKubeFlags(command)
	output := addFormatFlag(command, "table", "wide", "json", "yaml")
	command.ValidArgsFunction = completeTarget(kube)
	command.RunE = func(command *cobra.Command, args []string) error {
		if everywhere && len(args) > 0 {
			return errors.New("a target is in one namespace: use -n, not --all-namespaces")
		}
		reader, target, err := openReport(command, kube, args, everywhere)
		if err != nil {
			return err
		}
		rows, err := reader.Status(command.Context(), target)
		for _, stray := range reader.Strays() {
			if !output.isData() {
				command.PrintErrf("Warning: %s. To remove it:\n  %s\n", printers.EscapeTerminal(stray.Cause), stray.Remove)
			}
		}
		switch {
		case err != nil:
			return err
		case output.isData():
			return output.write(command.OutOrStdout(), struct {
				Items  []report.Row   `json:"items"`
				Strays []report.Stray `json:"strays,omitempty"`
			}{rows, reader.Strays()})
		case len(rows) == 0:
			command.PrintErrln("No pod asks for an agent or has one.")
			return nil
		}
		return writeRows(command.OutOrStdout(), rows, everywhere, output.value == "wide")
	}
	return command
}

// openReport takes a target as kubectl does: KIND/NAME, KIND NAME, or a pod's name.
func openReport(command *cobra.Command, kube *genericclioptions.ConfigFlags, args []string, everywhere bool) (*report.Reader, report.Target, error) {
	var target report.Target
	if text := strings.Join(args, "/"); len(args) > 0 {
		if !strings.Contains(text, "/") {
			text = "pod/" + text
		}
		parsed, err := parseTarget(text)
		if err != nil || parsed.pid != 0 {
			return nil, target, fmt.Errorf("the target %q is not a pod or a workload, such as pod/NAME or deployment/NAME", text)
		}
		target = report.Target{Kind: parsed.kind, Name: parsed.name}
	}
	cluster, err := connect(kube)
	if err != nil {
		return nil, target, err
	}
	if everywhere {
		cluster.namespace = ""
	}
	reader, err := report.NewReader(command.Context(), cluster.config, cluster.namespace)
	return reader, target, err
}

func writeRows(out io.Writer, rows []report.Row, namespaces, wide bool) error {
	table := printers.GetNewTabWriter(out)
	line := func(namespace string, cells ...string) {
		if !wide {
			cells = cells[:len(cells)-4]
		}
		if namespaces {
			cells = append([]string{namespace}, cells...)
		}
		writeCells(table, cells)
	}
	line("NAMESPACE", "WORKLOAD", "POD", "AGENT", "VERSION", "STATE", "WAY", "REASON", "VERIFIED", "REVISION", "TRACE", "MESSAGE")
	for _, row := range rows {
		line(row.Namespace, row.Workload, row.Pod, row.Agent, versionOf(row), string(row.State), string(row.Way), row.Reason, strconv.FormatBool(row.Verified), row.Revision, row.TraceID, row.Message)
	}
	return table.Flush()
}

func versionOf(row report.Row) string {
	if row.Outdated {
		return row.Version + " (outdated)"
	}
	return row.Version
}
