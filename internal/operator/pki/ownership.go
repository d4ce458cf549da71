package pki

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// nameLabels select the objects of every JavaAgent that has had a name.
func nameLabels(agent client.ObjectKey) client.MatchingLabels {
	return client.MatchingLabels{
		v1alpha1.LabelComponent:      "certificate",
		v1alpha1.LabelAgentName:      agent.Name,
		v1alpha1.LabelAgentNamespace: agent.Namespace,
	}
}

func labelsOf(agent *v1alpha1.JavaAgent) map[string]string {
	all := nameLabels(client.ObjectKeyFromObject(agent))
	all[v1alpha1.LabelAgentUID] = string(agent.UID)
	return all
}

// ownedMeta describes an object of an agent that lies beside its owner, a JavaAgent or an AgentCarrier.
func ownedMeta(name string, agent *v1alpha1.JavaAgent, ownerKind string, owner metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:      name,
		Namespace: owner.GetNamespace(),
		Labels:    labelsOf(agent),
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: ownerKind,
			Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true),
		}},
	}
}

func agentMeta(name string, agent *v1alpha1.JavaAgent) metav1.ObjectMeta {
	return ownedMeta(name, agent, v1alpha1.KindJavaAgent, agent)
}

// remoras reports whether an object was made for this JavaAgent, or for an earlier one of its name.
func remoras(object metav1.Object, agent *v1alpha1.JavaAgent) bool {
	return labels.SelectorFromSet(labels.Set(nameLabels(client.ObjectKeyFromObject(agent)))).Matches(labels.Set(object.GetLabels()))
}

// ours reports whether an object was made for this very JavaAgent. Its UID label and its owner must both agree, as far as it has
// them: cert-manager creates a Secret with no owner, and relabels one that it finds.
func ours(object metav1.Object, agent *v1alpha1.JavaAgent) bool {
	owners := object.GetOwnerReferences()
	ownedBy := func(kind string) bool {
		return slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return o.Kind == kind })
	}
	switch uid, labelled := object.GetLabels()[v1alpha1.LabelAgentUID]; {
	case !remoras(object, agent), labelled && uid != string(agent.UID):
		return false
	case ownedBy(v1alpha1.KindJavaAgent):
		return slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return o.UID == agent.UID })
	default:
		return labelled || ownedBy(v1alpha1.KindAgentCarrier)
	}
}

// Remove deletes the keys that a deleted JavaAgent left. The garbage collector misses a Secret that cert-manager wrote last.
func (a *Authority) Remove(ctx context.Context, agent client.ObjectKey) error {
	var secrets corev1.SecretList
	if err := a.Client.List(ctx, &secrets, client.InNamespace(agent.Namespace), nameLabels(agent)); err != nil {
		return fmt.Errorf("list Secrets: %w", err)
	}
	secrets.Items = slices.DeleteFunc(secrets.Items, func(s corev1.Secret) bool { return !layoutOf(agent.Name).has(s.Name) })
	if len(secrets.Items) == 0 {
		return nil
	}
	// cert-manager would make the Secret of a Certificate again.
	var issuers cmv1.IssuerList
	var certificates cmv1.CertificateList
	failed := a.list(ctx, agent, &issuers, &certificates)
	if reason.CertManagerMissing.Is(failed) {
		failed = nil
	}
	for _, list := range []client.ObjectList{&certificates, &issuers, &secrets} {
		failed = cmp.Or(failed, meta.EachListItem(list, func(item runtime.Object) error { return kube.Delete(ctx, a.Client, item.(client.Object)) }))
	}
	return failed
}
