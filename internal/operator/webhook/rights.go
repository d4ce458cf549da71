package webhook

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/reason"
)

// right is something that Remora would do for a resource's author. An empty namespace means all of them.
type right = authorizationv1.ResourceAttributes

func getSecret(namespace, name string) right {
	return right{Namespace: namespace, Verb: "get", Resource: "secrets", Name: name}
}

// agentRights is a sequence, since thousands of targets may each need hundreds of rights, and the first refusal ends the check.
func agentRights(agent *v1alpha1.JavaAgent) iter.Seq[right] {
	return func(yield func(right) bool) {
		namespaces := plan.ListedNamespaces(agent)
		if agent.Spec.NamespaceSelector != nil {
			namespaces = []string{""}
		}
		refused := func(r right) bool { return !yield(r) }
		for _, namespace := range namespaces {
			rights := targetRights(namespace, agent.Spec.Agent, agent.Spec.Carrier)
			if agent.Spec.Rollout.Evicts() {
				rights = append(rights, right{Namespace: namespace, Verb: "create", Resource: "pods", Subresource: "eviction"})
			}
			if slices.ContainsFunc(rights, refused) {
				return
			}
		}
		slices.Values(homeRights(agent))(yield)
	}
}

// homeRights covers what Remora reads and makes beside the JavaAgent.
func homeRights(agent *v1alpha1.JavaAgent) (rights []right) {
	for _, secret := range []v1alpha1.SecretKeyRef{agent.Spec.Server.CASecretRef, agent.Spec.Server.CredentialsSecretRef} {
		if secret.Name != "" {
			rights = append(rights, getSecret(agent.Namespace, secret.Name))
		}
	}
	for _, file := range agent.Spec.Agent.Files {
		if ref := file.ConfigMapRef; ref != nil {
			rights = append(rights, right{Namespace: agent.Namespace, Verb: "get", Resource: "configmaps", Name: ref.Name})
		}
	}
	if tls := agent.Spec.TLS; tls != nil && tls.IssuerRef != nil && tls.IssuerRef.Name != "" {
		rights = append(rights, right{Namespace: agent.Namespace, Verb: "create", Group: "cert-manager.io", Resource: "certificates"})
	}
	return rights
}

// targetRights covers one target namespace. An agent runs its author's code in other people's pods, as exec does.
func targetRights(namespace string, agent v1alpha1.Agent, options v1alpha1.CarrierOptions) []right {
	rights := []right{{Namespace: namespace, Verb: "create", Resource: "pods", Subresource: "exec"}}
	for _, secret := range options.ImagePullSecrets {
		rights = append(rights, getSecret(namespace, secret.Name))
	}
	for _, variable := range agent.Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			rights = append(rights, getSecret(namespace, from.SecretKeyRef.Name))
		} else if from != nil && from.ConfigMapKeyRef != nil {
			rights = append(rights, right{Namespace: namespace, Verb: "get", Resource: "configmaps", Name: from.ConfigMapKeyRef.Name})
		}
	}
	return rights
}

// tracingRights include Deployments, since an instance can name any image.
func tracingRights(namespace string, instance *v1alpha1.TracingInstance) []right {
	rights := []right{{Namespace: namespace, Verb: "create", Group: "apps", Resource: "deployments"}}
	for _, name := range instance.Spec.SecretNames() {
		rights = append(rights, getSecret(namespace, name))
	}
	return rights
}

// authorize asks for each right cluster-wide first, which answers for hundreds of namespaces at once.
func (v *Validator) authorize(ctx context.Context, user authenticationv1.UserInfo, rights iter.Seq[right]) error {
	answers := map[right]bool{}
	allowed := func(r right) (bool, error) {
		if answer, asked := answers[r]; asked {
			return answer, nil
		}
		answer, err := v.review(ctx, user, r)
		answers[r] = answer
		return answer, err
	}
	for r := range rights {
		everywhere := r
		everywhere.Namespace = ""
		ok, err := allowed(everywhere)
		if err == nil && !ok {
			ok, err = allowed(r)
		}
		if err != nil {
			return err
		}
		if !ok {
			return reason.NotAllowed.With("%s may not %s", user.Username, describe(r))
		}
	}
	return nil
}

func (v *Validator) review(ctx context.Context, user authenticationv1.UserInfo, r right) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{}, ResourceAttributes: &r,
	}}
	for key, values := range user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := v.Client.Create(ctx, review); err != nil {
		return false, fmt.Errorf("review the rights of %s: %w", user.Username, err)
	}
	return review.Status.Allowed, nil
}

func describe(r right) string {
	what := strings.TrimSpace(r.Verb + " " + strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/") + " " + r.Name)
	if r.Namespace == "" {
		return what + " in all namespaces, which a namespaceSelector needs"
	}
	return what + " in namespace " + r.Namespace
}
