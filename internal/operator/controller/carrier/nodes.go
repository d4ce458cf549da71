package carrier

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
)

// envFilesByDefault is the first release whose kubelet reads variables from a file unless it is told not to.
var envFilesByDefault = version.MajorMinor(1, 35)

// oldKubelets is an index of the Linux nodes whose kubelet is older than that.
const oldKubelets = "oldKubelet"

func indexOldKubelets(object client.Object) []string {
	info := object.(*corev1.Node).Status.NodeInfo
	release, err := version.ParseGeneric(info.KubeletVersion)
	if info.OperatingSystem == string(corev1.Windows) || (err == nil && release.AtLeast(envFilesByDefault)) {
		return nil
	}
	return []string{"true"}
}

// kubelets is what the nodes' versions say of variables from a file. A kubelet that cannot read one makes the variable empty, which
// hides the app's own, and a pod may be scheduled on any node.
type kubelets struct {
	allNew bool
	// onlyOld names the cluster's node, if it has just one and that is old.
	onlyOld string
}

func readKubelets(ctx context.Context, cache client.Reader) (kubelets, error) {
	var old, all corev1.NodeList
	if err := cache.List(ctx, &old, client.MatchingFields{oldKubelets: "true"}, client.Limit(1)); err != nil {
		return kubelets{}, fmt.Errorf("list nodes: %w", err)
	}
	if len(old.Items) == 0 {
		return kubelets{allNew: true}, nil
	}
	if err := cache.List(ctx, &all, client.Limit(2)); err != nil {
		return kubelets{}, fmt.Errorf("list nodes: %w", err)
	}
	if len(all.Items) == 1 {
		return kubelets{onlyOld: all.Items[0].Name}, nil
	}
	return kubelets{}, nil
}

// allLike reports whether every kubelet reads a file as the one that ran a check did. An old one has to be told to, so it speaks only for itself.
func (k kubelets) allLike(check *v1alpha1.VariableFileCheck) bool {
	if k.allNew {
		return !check.Unquoted
	}
	return k.onlyOld != "" && k.onlyOld == check.Node
}

// checkKubelets decides whether the pods of a checked revision, which may be nil, get their variables from a file.
func (h *hooks) checkKubelets(ctx context.Context, checked *v1alpha1.CheckedCarrier) error {
	if checked == nil || checked.VariableFile == nil {
		return nil
	}
	now, err := readKubelets(ctx, h.client)
	checked.VariableFile.Usable = now.allLike(checked.VariableFile)
	return err
}

var kubeletChanges = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return e.ObjectOld.(*corev1.Node).Status.NodeInfo != e.ObjectNew.(*corev1.Node).Status.NodeInfo
}}

// forNodes maps a node to all carriers, but only if it has changed what the nodes say together.
func (h *hooks) forNodes() func(context.Context, client.Object) []reconcile.Request {
	var last atomic.Value
	return func(ctx context.Context, _ client.Object) []reconcile.Request {
		now, _ := readKubelets(ctx, h.client) // A reconcile meets the same error, and reports it.
		if last.Swap(now) == now {
			return nil
		}
		return h.requests(ctx, "")
	}
}
