package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/cli/offline"
)

func init() { register(newInjectCommand) }

var manifestExtensions = []string{"yaml", "yml", "json"}

func newInjectCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use:   "inject -f FILE",
		Short: "Print pods as the webhook would leave them, with no cluster",
		Long: `Read JavaAgents, namespaces, workloads and pods, and print one pod for each workload or pod, as the webhook
would leave it. Other kinds are ignored. Carrier images are taken as checked, and keep their tags.

Reasons go to standard error. The exit status is 0 unless the input is bad, or a pod that asked for an agent was refused.`,
		Example: "  remora inject -f agent.yaml -f deployment.yaml\n  helm template shop ./chart | remora inject -f agent.yaml -f -",
		Args:    cobra.NoArgs,
	}
	command.Flags().StringArrayVarP(&files, "filename", "f", nil, "a file or a directory of manifests, or - for standard input; repeat it for more")
	_ = command.MarkFlagRequired("filename")
	_ = command.MarkFlagFilename("filename", manifestExtensions...)
	output := addFormatFlag(command, "yaml", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		objects, err := readManifests(files, command.InOrStdin())
		if err != nil {
			return err
		}
		result, err := offline.Inject(command.Context(), objects, images.FromEnv())
		if err != nil {
			return err
		}
		for _, note := range result.Notes {
			command.PrintErrln(note)
		}
		if err := writePods(command.OutOrStdout(), output, result.Pods); err != nil {
			return err
		}
		if result.Refused > 0 {
			return fmt.Errorf("%d of %d pods did not get what they asked for", result.Refused, len(result.Pods))
		}
		return nil
	}
	return command
}

func readManifests(paths []string, stdin io.Reader) ([]offline.Object, error) {
	var all []offline.Object
	for _, path := range paths {
		objects, err := readManifest(path, stdin)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func readManifest(path string, stdin io.Reader) ([]offline.Object, error) {
	if path == "-" {
		return offline.Read("standard input", stdin)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		var paths []string
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains(manifestExtensions, strings.TrimPrefix(filepath.Ext(entry.Name()), ".")) {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
		return readManifests(paths, stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return offline.Read(path, file)
}

func writePods(out io.Writer, output *format, pods []json.RawMessage) error {
	if output.value == "json" {
		return output.write(out, struct {
			APIVersion string            `json:"apiVersion"`
			Kind       string            `json:"kind"`
			Items      []json.RawMessage `json:"items"`
		}{"v1", "List", pods})
	}
	for i, pod := range pods {
		if i > 0 {
			if _, err := io.WriteString(out, "---\n"); err != nil {
				return err
			}
		}
		if err := output.write(out, pod); err != nil {
			return err
		}
	}
	return nil
}
