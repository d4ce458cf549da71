// Package revision stores a JavaAgent's revisions in ConfigMaps: a snapshot beside it, and its text in each target namespace.
//
// Whoever may write ConfigMaps can replace either, so one counts only while its text has the digest that the resource names.
package revision

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/reason"
)

// ReadSources reads the author's ConfigMaps as they are now.
func (s Store) ReadSources(ctx context.Context, namespace string, spec *v1alpha1.AgentCarrierSpec) (plan.Text, error) {
	text, sources, size := plan.Text{}, map[string]*corev1.ConfigMap{}, 0
	for _, file := range spec.Agent.Files {
		ref := file.ConfigMapRef
		if ref == nil {
			continue
		}
		if sources[ref.Name] == nil {
			sources[ref.Name] = &corev1.ConfigMap{}
			if err := s.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, sources[ref.Name]); apierrors.IsNotFound(err) {
				return nil, reason.ConfigMapUnusable.With("ConfigMap %s/%s does not exist", namespace, ref.Name)
			} else if err != nil {
				return nil, err
			}
		}
		content, found := sources[ref.Name].Data[ref.Key]
		switch size += len(content); {
		case !found:
			return nil, reason.ConfigMapUnusable.With("ConfigMap %s/%s has no key %s under data; a binary file comes from an image", namespace, ref.Name, ref.Key)
		case size > plan.MaxTextBytes:
			return nil, reason.ConfigMapUnusable.With("with key %s of ConfigMap %s, the agent's text is over the limit of %d KiB", ref.Key, ref.Name, plan.MaxTextBytes>>10)
		}
		if problem := plan.CheckText(spec, file, content); problem != nil {
			return nil, problem
		}
		text[plan.TextKey(file)] = content
	}
	return text, nil
}
