// Package cli holds the commands of the remora binary.
package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"remora.dev/remora/internal/version"
)

var commands []func() *cobra.Command

func register(command func() *cobra.Command) { commands = append(commands, command) }

// New returns the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "remora",
		Short:         "Put Java agents into Kubernetes workloads, live and at start",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl remora"}
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), version.Version)
			return err
		},
	})
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}
