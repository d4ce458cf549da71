package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/spf13/cobra"

	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/protocol/agentjar"
)

func init() { register(newCarrierCommand) }

func newCarrierCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "carrier",
		Short: "Work with carrier images, which hold an agent's JAR",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newCarrierBuildCommand())
	return command
}

type carrierBuild struct {
	jar, tag, platforms, output string
	push                        bool
}

func newCarrierBuildCommand() *cobra.Command {
	var build carrierBuild
	command := &cobra.Command{
		Use:   "build (JAR | DIR --jar PATH) --tag IMAGE (--push | --output FILE)",
		Short: "Turn an agent's JAR or directory into a multi-arch carrier image",
		Long: `Turn an agent's JAR into a multi-arch image that holds only ` + oci.CarrierPath + `, readable by any user.
A directory, or a JAR with the files that its manifest names, goes to ` + agentjar.BuiltDir + `, where each file keeps its name.
` + oci.CarrierPath + ` is then a link, and a JavaAgent needs no agent.path or agent.dir.
It needs no container engine, and the same files always give the same digest, which it prints.

Name the image in a JavaAgent's spec.agent.image, or copy from it in a Dockerfile:

  COPY --from=IMAGE ` + oci.CarrierPath + ` /opt/agent.jar`,
		Example: `  remora carrier build byteman.jar --tag registry.example.com/byteman:4.0.20 --push
  remora carrier build byteman.jar --tag registry.example.com/byteman:4.0.20 --output byteman.tar
  remora carrier build arthas --jar arthas-agent.jar --tag registry.example.com/arthas:4.0.5 --push`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one JAR or directory, not %d", len(args))
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{"jar"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              func(command *cobra.Command, args []string) error { return build.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.StringVar(&build.jar, "jar", "", "the agent's JAR, as a path in DIR")
	flags.StringVarP(&build.tag, "tag", "t", "", "the image's name, as REGISTRY/REPOSITORY:TAG")
	flags.BoolVar(&build.push, "push", false, "push it, with the credentials of docker login or podman login")
	flags.StringVarP(&build.output, "output", "o", "", "write it to this file, as an OCI archive")
	flags.StringVar(&build.platforms, "platform", "linux/amd64,linux/arm64,linux/ppc64le,linux/s390x", "the platforms that it is for")
	return command
}

func (b carrierBuild) run(command *cobra.Command, jar string) error {
	var dir string
	switch info, err := os.Stat(jar); {
	case b.jar != "" && (err != nil || !info.IsDir()):
		return fmt.Errorf("--jar is for a directory, and %s is none", jar)
	case b.jar != "":
		dir, jar = jar, jarIn(jar, b.jar)
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a directory: name the agent's JAR in it with --jar", jar)
	}
	tag, err := b.destination(jar)
	if err != nil {
		return err
	}
	platforms, err := oci.ParsePlatforms(b.platforms)
	if err != nil {
		return err
	}
	index, agent, err := oci.Carrier(jar, dir, platforms)
	if err != nil {
		return err
	}
	if agent.AgentClass == "" {
		command.PrintErrf("Note: %s has no Agent-Class, so it loads only at start.\n", jar)
	}
	if agent.PremainClass == "" {
		command.PrintErrf("Note: %s has no Premain-Class, so it loads only into a running JVM.\n", jar)
	}
	var digest name.Digest
	if b.output != "" {
		digest, err = oci.WriteArchive(b.output, tag, index)
	}
	if b.push && err == nil {
		digest, err = oci.Push(command.Context(), tag, index)
	}
	if err == nil {
		_, err = fmt.Fprintln(command.OutOrStdout(), digest)
	}
	return err
}

func (b carrierBuild) destination(jar string) (name.Tag, error) {
	switch {
	case b.tag == "":
		return name.Tag{}, errors.New("name the image with --tag REGISTRY/REPOSITORY:TAG")
	case !b.push && b.output == "":
		return name.Tag{}, errors.New("say where the image goes: --push, --output FILE or both")
	case sameFile(jar, b.output):
		return name.Tag{}, fmt.Errorf("--output %s would overwrite the JAR", b.output)
	}
	tag, err := name.NewTag(b.tag)
	if err != nil {
		return name.Tag{}, fmt.Errorf("--tag %q is not of the form REGISTRY/REPOSITORY:TAG: %w", b.tag, err)
	}
	return tag, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
