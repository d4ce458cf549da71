package cli

import (
	"github.com/spf13/cobra"

	"remora.dev/remora/internal/operator"
)

func init() { register(newOperatorCommand) }

func newOperatorCommand() *cobra.Command {
	var options operator.Options
	flags := options.Flags()
	command := &cobra.Command{
		Use:   "operator",
		Short: "Run the operator",
		Long:  "Run the operator. Each flag has an environment variable, which counts when the flag is not given.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := operator.ReadEnvironment(flags); err != nil {
				return err
			}
			return operator.Run(command.Context(), options, command.ErrOrStderr())
		},
	}
	command.Flags().AddFlagSet(flags)
	return command
}
