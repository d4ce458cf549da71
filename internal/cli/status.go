package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/cli/report"
)

func init() { register(newStatusCommand) }

func newStatusCommand() *cobra.Command {
	var everywhere bool
	var filter rowFilter
	command := &cobra.Command{
		Use:     "status [TARGET]",
		Short:   "List the pods that ask for an agent or have one",
		Long:    "List the pods that ask for an agent or have one. TARGET is pod/NAME, deployment/NAME or another kind of workload.",
		Example: "  remora status -n shop\n  remora status -A --agent otel --outdated\n  remora status -A --state Failed,NeedsRestart -o json",
		Args:    cobra.MaximumNArgs(2),
	}
	command.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list the pods of all namespaces")
	command.Flags().StringSliceVar(&filter.states, "state", nil, "list only pods in these states: "+strings.Join(states, ", "))
	_ = command.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp))
	command.Flags().BoolVar(&filter.outdated, "outdated", false, "list only pods that would get something else today")
	command.Flags().StringVar(&filter.agent, "agent", "", "list only the agent of this name")
	kube := addKubeFlags(command)
	output := addFormatFlag(command, "table", "wide", "json", "yaml")
	command.ValidArgsFunction = completeTarget(kube)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := filter.validate(); err != nil {
			return err
		}
		reader, target, err := openReport(command, kube, args, everywhere)
		if err != nil {
			return err
		}
		rows, err := reader.Status(command.Context(), target)
		all := len(rows)
		if rows = slices.DeleteFunc(rows, filter.excludes); reader.Uninstalled && !output.isData() {
			command.PrintErrln("Warning: Remora is not installed in this cluster. Pods keep the agents that they have.")
		}
		switch {
		case err != nil:
			return err
		case output.isData():
			return output.write(command.OutOrStdout(), struct {
				Items  []report.Row       `json:"items"`
				Counts v1alpha1.PodCounts `json:"counts"`
			}{rows, report.Count(rows)})
		case all == 0:
			command.PrintErrln("No pod asks for an agent or has one.")
			return nil
		case len(rows) == 0:
			command.PrintErrln("No pod passes the filter.")
			return nil
		}
		if err = writeRows(command.OutOrStdout(), rows, everywhere, output.value == "wide"); !reader.Uninstalled {
			command.PrintErrln(report.DescribeCounts(report.Count(rows)))
		}
		return err
	}
	return command
}

var states = []string{
	string(podstatus.Loaded), string(podstatus.Injected), string(podstatus.Mounted), string(podstatus.Waiting),
	string(podstatus.NeedsRestart), string(podstatus.Retained), string(podstatus.Failed), string(podstatus.Skipped),
}

type rowFilter struct {
	states   []string
	agent    string
	outdated bool
}

func isState(state string) func(string) bool {
	return func(other string) bool {
		return strings.EqualFold(strings.ReplaceAll(state, "-", ""), strings.ReplaceAll(other, "-", ""))
	}
}

func (f rowFilter) validate() error {
	for _, state := range f.states {
		if !slices.ContainsFunc(states, isState(state)) {
			return fmt.Errorf("%q is no state: use %s", state, strings.Join(states, ", "))
		}
	}
	return nil
}

func (f rowFilter) excludes(row report.Row) bool {
	return (f.outdated && !row.Outdated) || (f.agent != "" && row.Agent != f.agent) || (len(f.states) > 0 && !slices.ContainsFunc(f.states, isState(string(row.State))))
}

// openReport takes a target as kubectl does: KIND/NAME, KIND NAME, or a pod's name.
func openReport(command *cobra.Command, kube *genericclioptions.ConfigFlags, args []string, everywhere bool) (*report.Reader, report.Target, error) {
	var target report.Target
	if text := strings.Join(args, "/"); len(args) > 0 {
		word, name, hasKind := strings.Cut(text, "/")
		if !hasKind {
			word, name = request.KindPod, word
		}
		kind, known := kindOf(word)
		if !known {
			kind, _, _ = strings.Cut(word, ".")
		}
		switch target = (report.Target{Kind: kind, Name: name}); {
		case everywhere:
			return nil, target, errors.New("a target is in one namespace: use -n, not --all-namespaces")
		case kind == "" || name == "" || strings.Contains(name, "/"):
			return nil, target, fmt.Errorf("the target %q is not a pod or a workload, such as pod/NAME or deployment/NAME", text)
		}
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
	if row.Manual {
		return row.Version + " (by hand)"
	}
	return row.Version
}
