package revision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// settingsKey holds a snapshot's settings. Every other key is one of its Text.
const settingsKey = "settings.json"

// Store reads and writes the ConfigMaps. Client reads those with Remora's label from a cache, and Live any from the API server.
type Store struct {
	Client client.Client
	Live   client.Reader
}

// place is where one owner's ConfigMaps lie.
type place struct {
	owner  client.Object
	kind   string
	labels map[string]string
	// salt is the UID of the JavaAgent.
	salt types.UID
}

func beside(agent *v1alpha1.JavaAgent) place {
	return place{agent, v1alpha1.KindJavaAgent, map[string]string{
		v1alpha1.LabelComponent: "revision", v1alpha1.LabelAgentName: agent.Name, v1alpha1.LabelAgentNamespace: agent.Namespace,
	}, agent.UID}
}

func inTarget(carrier *v1alpha1.AgentCarrier) place {
	labels := map[string]string{v1alpha1.LabelComponent: "files", v1alpha1.LabelCarrier: carrier.Name}
	return place{carrier, v1alpha1.KindAgentCarrier, labels, types.UID(carrier.Labels[v1alpha1.LabelAgentUID])}
}

// read returns the text of a ConfigMap, and whether that exists with this digest.
func (s Store) read(ctx context.Context, p place, name, digest string) (text plan.Text, valid bool, err error) {
	for _, reader := range []client.Reader{s.Client, s.Live} {
		var stored corev1.ConfigMap
		if err := reader.Get(ctx, client.ObjectKey{Namespace: p.owner.GetNamespace(), Name: name}, &stored); client.IgnoreNotFound(err) != nil {
			return nil, false, fmt.Errorf("read ConfigMap %s: %w", name, err)
		}
		delete(stored.Data, settingsKey)
		if text = stored.Data; metav1.IsControlledBy(&stored, p.owner) && text.Digest(p.salt) == digest {
			return text, true, nil
		}
	}
	return nil, false, nil
}

// write creates a ConfigMap. It cannot be edited, so one of Remora's that is in the way is deleted.
func (s Store) write(ctx context.Context, p place, name string, data map[string]string) error {
	wanted := &corev1.ConfigMap{Data: data, Immutable: new(true), ObjectMeta: metav1.ObjectMeta{
		Namespace: p.owner.GetNamespace(), Name: name, Labels: p.labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.owner, v1alpha1.GroupVersion.WithKind(p.kind))},
	}}
	var other corev1.ConfigMap
	err := s.Live.Get(ctx, client.ObjectKeyFromObject(wanted), &other)
	switch {
	case err == nil && other.Labels[v1alpha1.LabelComponent] != p.labels[v1alpha1.LabelComponent]:
		return reason.Clash.With("ConfigMap %s in namespace %s is not Remora's", name, other.Namespace)
	case err == nil:
		err = kube.Delete(ctx, s.Client, &other)
	}
	if client.IgnoreNotFound(err) == nil {
		err = s.Client.Create(ctx, wanted)
	}
	if err != nil {
		return fmt.Errorf("write ConfigMap %s: %w", name, err)
	}
	return nil
}

// Read returns the text of a JavaAgent's revision, and whether its snapshot is intact.
func (s Store) Read(ctx context.Context, agent *v1alpha1.JavaAgent, revision v1alpha1.Revision) (text plan.Text, intact bool, err error) {
	return s.read(ctx, beside(agent), names.Revision(agent.Name, revision.Name), revision.Text)
}

// Save makes the snapshot of a spec's revision, unless that is intact.
func (s Store) Save(ctx context.Context, agent *v1alpha1.JavaAgent, spec *v1alpha1.AgentCarrierSpec, text plan.Text) error {
	if _, intact, err := s.Read(ctx, agent, spec.Revision); intact || err != nil {
		return err
	}
	resolved, err := preset.Resolve(spec, preset.Features{})
	if err != nil {
		return err
	}
	resolved.TLSProperties = spec.Agent.TLSProperties
	settings, err := json.MarshalIndent(v1alpha1.AgentCarrierSpec{Preset: spec.Preset, Agent: resolved.Agent, Server: spec.Server}, "", "  ")
	if err != nil {
		return err
	}
	data := map[string]string{settingsKey: string(settings)}
	maps.Copy(data, text)
	return s.write(ctx, beside(agent), names.Revision(agent.Name, spec.Revision.Name), data)
}

// Copy gives a carrier's namespace the text of a revision, unless that is intact.
func (s Store) Copy(ctx context.Context, carrier *v1alpha1.AgentCarrier, revision v1alpha1.Revision) error {
	name := names.Files(carrier.Name, revision.Text)
	if _, intact, err := s.read(ctx, inTarget(carrier), name, revision.Text); intact || err != nil {
		return err
	}
	agent, targeted, err := kube.AgentOf(ctx, s.Client, s.Live, carrier)
	if err != nil {
		return err
	} else if agent == nil || (!targeted && !carrier.IsHome()) {
		return reason.JavaAgentNotFound.With("no JavaAgent that targets namespace %s has revision %s", carrier.Namespace, revision.Name)
	}
	text, intact, err := s.Read(ctx, agent, revision)
	if err == nil && !intact {
		return reason.RevisionLost.With("the snapshot of revision %s is gone or changed", revision.Name)
	} else if err != nil {
		return err
	}
	return s.write(ctx, inTarget(carrier), name, text)
}

func (s Store) unused(ctx context.Context, p place, keep []string) ([]corev1.ConfigMap, error) {
	var list corev1.ConfigMapList
	err := s.Client.List(ctx, &list, client.InNamespace(p.owner.GetNamespace()), client.MatchingLabels(p.labels))
	return slices.DeleteFunc(list.Items, func(stored corev1.ConfigMap) bool {
		return slices.Contains(keep, stored.Name) || !metav1.IsControlledBy(&stored, p.owner)
	}), err
}

// Prune deletes a JavaAgent's snapshots but those of these revisions.
func (s Store) Prune(ctx context.Context, agent *v1alpha1.JavaAgent, revisions []string) error {
	var keep []string
	for _, revision := range revisions {
		keep = append(keep, names.Revision(agent.Name, revision))
	}
	unused, err := s.unused(ctx, beside(agent), keep)
	return errors.Join(err, s.Delete(ctx, unused))
}

// UnusedCopies lists a carrier's copies but those of these revisions.
func (s Store) UnusedCopies(ctx context.Context, carrier *v1alpha1.AgentCarrier, revisions ...v1alpha1.Revision) ([]corev1.ConfigMap, error) {
	var keep []string
	for _, revision := range revisions {
		keep = append(keep, names.Files(carrier.Name, revision.Text))
	}
	return s.unused(ctx, inTarget(carrier), keep)
}

// Delete deletes ConfigMaps.
func (s Store) Delete(ctx context.Context, unused []corev1.ConfigMap) (err error) {
	for i := range unused {
		err = errors.Join(err, kube.Delete(ctx, s.Client, &unused[i]))
	}
	return err
}
