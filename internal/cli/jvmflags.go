package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"remora.dev/remora/internal/agent/images"
)

// jvmFlags choose a container and a JVM, in each command that reaches one.
type jvmFlags struct {
	kube                        *genericclioptions.ConfigFlags
	container, mainClass, image string
}

func (f *jvmFlags) addTo(command *cobra.Command) {
	command.Flags().StringVar(&f.mainClass, "main-class", "", "the main class or JAR that picks among several JVMs")
	f.addContainerTo(command)
	command.ValidArgsFunction = completeTarget(f.kube, "pid/")
}

func (f *jvmFlags) addContainerTo(command *cobra.Command) {
	command.Flags().StringVarP(&f.container, "container", "c", "", "the container (default: the pod's default one, never a known sidecar)")
	command.Flags().StringVar(&f.image, "image", images.FromEnv().Remora(), "Remora's image, for a container that has no shell")
	f.kube = addKubeFlags(command)
	cobra.CheckErr(command.RegisterFlagCompletionFunc("container", f.completeContainer))
}

func (f *jvmFlags) parse(text string) (target, error) {
	target, err := parseTarget(text)
	if err == nil && target.pid != 0 && f.container != "" {
		err = errors.New("--container is for pods, and the target is a process")
	}
	return target, err
}

func oneTarget(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one target, such as pod/NAME, deployment/NAME or pid/N")
	}
	return nil
}
