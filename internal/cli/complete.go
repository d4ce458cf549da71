package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/metadata"
)

// completionLimit keeps a shell from hanging on a cluster that is out of reach.
const completionLimit = 3 * time.Second

// completeTarget offers the kinds and these others, and after a kind, the names.
func completeTarget(kube *genericclioptions.ConfigFlags, others ...string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		word, _, hasKind := strings.Cut(typed, "/")
		kind, known := kindOf(word)
		switch {
		case len(args) > 0 || (hasKind && !known):
			return nil, cobra.ShellCompDirectiveNoFileComp
		case hasKind:
			return completeNames(command.Context(), kube, word+"/", typed, func(c *cluster) metadata.ResourceInterface { return c.objects(kind) })
		}
		kinds := slices.Clone(others)
		for _, kind := range shortNames {
			kinds = append(kinds, strings.ToLower(kind)+"/")
		}
		return startingWith(typed, kinds), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

func completeNamespace(kube *genericclioptions.ConfigFlags) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeNames(command.Context(), kube, "", typed, func(c *cluster) metadata.ResourceInterface {
			return c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
		})
	}
}

func completeNames(ctx context.Context, kube *genericclioptions.ConfigFlags, prefix, typed string,
	objects func(*cluster) metadata.ResourceInterface,
) ([]string, cobra.ShellCompDirective) {
	c, err := connect(kube)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(ctx, completionLimit)
	defer cancel()
	list, err := objects(c).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = prefix + list.Items[i].Name
	}
	return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
}

func (f *jvmFlags) completeContainer(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	name, _, _ := strings.Cut(strings.Join(args, ":"), ":")
	target, err := parseTarget(name)
	if err != nil || target.pid != 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	cluster, err := connect(f.kube)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionLimit)
	defer cancel()
	pods, err := cluster.podsOf(ctx, target)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return startingWith(typed, attachableContainers(&pods[0])), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(prefix string, words []string) []string {
	slices.Sort(words)
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) })
}
