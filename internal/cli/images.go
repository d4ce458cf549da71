package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/preset"
)

func init() { register(newImagesCommand) }

func newImagesCommand() *cobra.Command {
	var mirror string
	command := &cobra.Command{
		Use:   "images",
		Short: "List the images that Remora may run",
		Long: `List the images that Remora may run, one a line. RELATED_IMAGE_* and IMAGE_REGISTRY_PREFIX
apply as they do in the operator.

An agent whose version follows its server's also needs its image under that version's tag.`,
		Example: `  # Copy every image to a mirror, for use with IMAGE_REGISTRY_PREFIX
  remora images --mirror mirror.example.com/cache | xargs -L1 crane copy`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if strings.Contains(mirror, "://") || strings.ContainsAny(mirror, "@ \t\n") {
				return fmt.Errorf("--mirror is %q: give a registry and an optional path, such as mirror.example.com/cache", mirror)
			}
			for _, line := range listImages(images.FromEnv(), mirror) {
				if _, err := fmt.Fprintln(command.OutOrStdout(), line); err != nil {
					return err
				}
			}
			return nil
		},
	}
	command.Flags().StringVar(&mirror, "mirror", "", "after each image, print its name under this registry `prefix`")
	return command
}

func listImages(set images.Set, mirror string) []string {
	lines := []string{set.Remora(), set.Jaeger()}
	defaults := preset.Images()
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		lines = append(lines, set.Preset(name, defaults[name]))
	}
	if mirror != "" {
		for i, image := range lines {
			lines[i] += " " + images.Mirror(mirror, image)
		}
	}
	return lines
}
