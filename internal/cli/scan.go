package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/tools/pager"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

func init() { register(newScanCommand) }

// scanConcurrency is how many containers are looked at together.
const scanConcurrency = 8

// scanned is one container. Its facts are named as in a JVMReport.
type scanned struct {
	Namespace   string             `json:"namespace"`
	Pod         string             `json:"pod"`
	Container   string             `json:"container"`
	Image       string             `json:"image"`
	JVM         v1alpha1.Presence  `json:"jvm"`
	JVMs        []v1alpha1.JVM     `json:"jvms,omitempty"`
	MemoryLimit int64              `json:"memoryLimit,omitempty"`
	MemoryUsed  int64              `json:"memoryUsed,omitempty"`
	Unknown     *v1alpha1.Obstacle `json:"unknown,omitempty"`
}

type scanOptions struct {
	everywhere, ephemeral bool
	selector, image       string
}

func newScanCommand() *cobra.Command {
	var o scanOptions
	command := &cobra.Command{
		Use:   "scan",
		Short: "List the JVMs in running pods, and what stands in an agent's way",
		Long: `Look into each running container, and list its JVMs. It needs the right to exec, and no operator. It loads nothing,
sends no signal and leaves no file. Of a container with no shell it shows only the version of the java on its PATH,
unless --ephemeral lets it add an ephemeral container, which stays in the pod.`,
		Example: "  remora scan -n shop\n  remora scan -A -l tier=backend -o json",
		Args:    cobra.NoArgs,
	}
	command.Flags().BoolVarP(&o.everywhere, "all-namespaces", "A", false, "scan the pods of all namespaces")
	command.Flags().StringVarP(&o.selector, "selector", "l", "", "scan only the pods with these labels")
	command.Flags().BoolVar(&o.ephemeral, "ephemeral", false, "add an ephemeral container where the helper cannot run in the container itself")
	command.Flags().StringVar(&o.image, "image", images.FromEnv().Remora(), "Remora's image, for an ephemeral container")
	kube := addKubeFlags(command)
	output := addFormatFlag(command, "table", "json", "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		cluster, err := connect(kube)
		if err != nil {
			return err
		}
		all, err := o.scan(command.Context(), cluster)
		switch {
		case err != nil:
			return err
		case output.isData():
			err = output.write(command.OutOrStdout(), struct {
				Items []*scanned `json:"items"`
			}{all})
		case len(all) == 0:
			command.PrintErrln("No running pod was found.")
		default:
			err = writeScan(command.OutOrStdout(), command.ErrOrStderr(), all, o.everywhere)
		}
		return cmp.Or(err, scanFailure(all))
	}
	return command
}

func (o scanOptions) scan(ctx context.Context, c *cluster) ([]*scanned, error) {
	if o.everywhere {
		c.namespace = metav1.NamespaceAll
	}
	runner := deliver.NewRunner(c.config, c.client.CoreV1().RESTClient(), o.image)
	var running errgroup.Group
	running.SetLimit(scanConcurrency)
	all := []*scanned{}
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.client.CoreV1().Pods(c.namespace).List(ctx, options)
	})
	err := pods.EachListItem(ctx, metav1.ListOptions{LabelSelector: o.selector}, func(object runtime.Object) error {
		pod := object.(*corev1.Pod)
		if _, ours := pod.Labels[v1alpha1.LabelComponent]; ours || pod.DeletionTimestamp != nil {
			return nil
		}
		for _, name := range attachableContainers(pod) {
			if deliver.RunningID(pod, name) == "" {
				continue
			}
			one := &scanned{Namespace: pod.Namespace, Pod: pod.Name, Container: name, Image: look.Container(pod, name).Image}
			all = append(all, one)
			running.Go(func() error {
				one.fill(runner.Run(ctx, deliver.Session{Pod: pod, Container: name, Request: wire.Request{Mode: wire.Look}, NoEphemeral: !o.ephemeral, Transient: true}))
				return nil
			})
		}
		return nil
	})
	_ = running.Wait()
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	return all, ctx.Err()
}

func (s *scanned) fill(result deliver.Result, err error) {
	facts := look.Describe(result.Result)
	s.JVM, s.JVMs, s.MemoryLimit, s.MemoryUsed = facts.JVM, facts.JVMs, facts.MemoryLimit, facts.MemoryUsed
	if s.JVM == v1alpha1.JVMUnknown {
		s.Unknown = look.ObstacleOf(cmp.Or(reason.Of(err), result.Problem, reason.Unexpected.With("the helper's answer is empty")))
	}
}

// scanFailure counts the containers that the user's rights, or the cluster, kept closed.
func scanFailure(all []*scanned) error {
	failed := slices.DeleteFunc(slices.Clone(all), func(s *scanned) bool {
		return s.Unknown == nil || s.Unknown.Reason == reason.EphemeralNeeded.Code || s.Unknown.Reason == reason.JVMStarting.Code
	})
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d containers could not be looked at", len(failed), len(all))
}

// writeScan has a line for each JVM, or container without one. Below the table, each reason is spelt out once.
func writeScan(out, notes io.Writer, all []*scanned, namespaces bool) error {
	table := printers.GetNewTabWriter(out)
	line := func(namespace string, cells ...string) {
		if namespaces {
			cells = append([]string{namespace}, cells...)
		}
		writeCells(table, cells)
	}
	var obstacles []*v1alpha1.Obstacle
	verdict := func(obstacle *v1alpha1.Obstacle) string {
		if obstacle == nil {
			return "yes"
		}
		if !slices.ContainsFunc(obstacles, func(other *v1alpha1.Obstacle) bool { return other.Reason == obstacle.Reason }) {
			obstacles = append(obstacles, obstacle)
		}
		return obstacle.Reason
	}
	line("NAMESPACE", "POD", "CONTAINER", "JAVA", "MAIN", "MEMORY", "AGENTS", "AT START", "LIVE")
	for _, s := range all {
		if s.JVM == v1alpha1.JVMNone {
			line(s.Namespace, s.Pod, s.Container, "none", "", "", "", "", "")
		} else if len(s.JVMs) == 0 {
			line(s.Namespace, s.Pod, s.Container, "unknown", "", "", "", verdict(s.Unknown), verdict(s.Unknown))
		}
		for _, jvm := range s.JVMs {
			var agents []string
			for _, agent := range jvm.Agents {
				agents = append(agents, agent.JAR)
			}
			for _, name := range jvm.RemoraAgents {
				agents = append(agents, "remora/"+name)
			}
			line(s.Namespace, s.Pod, s.Container, cmp.Or(jvm.Version, "unknown"), jvm.Main, s.memory(), strings.Join(agents, ","),
				verdict(cmp.Or(s.Unknown, jvm.NotAtStart)), verdict(cmp.Or(s.Unknown, jvm.NotLive)))
		}
	}
	err := table.Flush()
	for _, obstacle := range obstacles {
		problem := reason.Problem{Code: obstacle.Reason, Detail: obstacle.Message}
		_, _ = fmt.Fprintln(notes, printers.EscapeTerminal(obstacle.Reason+": "+problem.Error()))
	}
	return err
}

func (s *scanned) memory() string {
	switch {
	case s.MemoryLimit == 0:
		return ""
	case s.MemoryUsed == 0:
		return settings.Size(s.MemoryLimit)
	}
	return settings.Size(s.MemoryUsed) + " of " + settings.Size(s.MemoryLimit)
}
