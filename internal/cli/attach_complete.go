package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// attachCompletionLimit keeps a shell from hanging on a cluster that is out of reach.
const attachCompletionLimit = 3 * time.Second

func (o *attachOptions) completeTarget(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	word, _, hasKind := strings.Cut(typed, "/")
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if !hasKind {
		kinds := []string{"pid/"}
		for _, kind := range attachKinds {
			kinds = append(kinds, strings.ToLower(kind)+"/")
		}
		return startingWith(typed, kinds), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	kind, known := attachKind(word)
	cluster, err := o.connect()
	if !known || err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(command.Context(), attachCompletionLimit)
	defer cancel()
	list, err := cluster.objects(kind).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	targets := make([]string, len(list.Items))
	for i := range list.Items {
		targets[i] = word + "/" + list.Items[i].Name
	}
	return startingWith(typed, targets), cobra.ShellCompDirectiveNoFileComp
}

func (o *attachOptions) completeContainer(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	target, err := parseAttachTarget(strings.Join(args, ""))
	if err != nil || target.pid != 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	cluster, err := o.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(command.Context(), attachCompletionLimit)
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
