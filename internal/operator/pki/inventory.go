package pki

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// consumer is a pod that uses certificates, or a Secret from which the next pod gets them.
type consumer struct {
	// TLS is what it has.
	podstatus.TLS
	key    client.ObjectKey
	pod    bool
	server bool
	// reloads says that it comes by new files with no restart.
	reloads bool
	// reported says that the attacher saw what it has. Otherwise that is inferred from time.
	reported bool
	// unknown says that it may present any leaf, because its Secret is gone or does not reach back to its start.
	unknown bool
	// live says that it may have read the files long after it started.
	live bool
	// secret is the Secret that a pod gets its files from, and history is that Secret's.
	secret  string
	history history
}

func (c consumer) String() string {
	if c.pod {
		return "pod " + c.key.String()
	}
	return "Secret " + c.key.String()
}

// skew allows for the time between a snapshot's date and the kubelet's seeing it.
const skew = time.Second

// inventory is who holds a JavaAgent's certificates.
type inventory struct {
	consumers []consumer
	// asking holds the namespaces in which a pod asks for a certificate.
	asking map[string]bool
}

// inventory judges pods by their cached metadata, and reads whole only those that seem to be behind.
func (r *run) inventory(ctx context.Context) (inventory, error) {
	pods := &metav1.PartialObjectMetadataList{}
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if err := r.Client.List(ctx, pods, client.UnsafeDisableDeepCopy); err != nil {
		return inventory{}, fmt.Errorf("list pods: %w", err)
	}
	inv := inventory{asking: map[string]bool{}}
	served := historyOf(r.trust)
	if r.trust != nil {
		inv.consumers = append(inv.consumers, consumer{TLS: served.last(), key: client.ObjectKeyFromObject(r.trust), server: true})
	}
	histories := map[string]history{}
	for namespace, secret := range r.copies {
		histories[namespace] = historyOf(secret)
		inv.consumers = append(inv.consumers, consumer{TLS: histories[namespace].last(), key: client.ObjectKeyFromObject(secret)})
	}

	reloads := preset.ReloadsCertificates(&r.agent.Spec)
	for i := range pods.Items {
		pod := &pods.Items[i]
		key := client.ObjectKeyFromObject(pod)
		if pod.Namespace == r.agent.Namespace && pod.Annotations[v1alpha1.TrustedAnnotationPrefix+r.agent.Name] == "true" {
			c := consumer{key: key, pod: true, server: true, reloads: r.serverReloads, secret: r.layout.trust(), history: served}
			inv.consumers = append(inv.consumers, c.infer(pod.CreationTimestamp.Add(-skew), r.now))
		}
		if !r.targets[pod.Namespace] || pod.Annotations[podstatus.Key(r.agent.Name)] == "" {
			continue
		}
		status, _ := podstatus.Get(pod.Annotations, r.agent.Name)
		if status.TLS == nil {
			continue
		}
		inv.asking[pod.Namespace] = true
		c := consumer{
			TLS: *status.TLS, key: key, pod: true, reloads: reloads, reported: len(status.TLS.Trusts) > 0,
			live:   status.Way == wire.Exec || status.Way == wire.Ephemeral,
			secret: names.TLSSecret(r.agent.Name), history: histories[pod.Namespace],
		}
		if c.reported || slices.Contains(hasFiles, status.State) {
			inv.consumers = append(inv.consumers, c.infer(pod.CreationTimestamp.Add(-skew), r.now))
		}
	}
	inv.consumers = r.refineFromPods(ctx, inv.consumers)
	return inv, nil
}

var hasFiles = []podstatus.State{podstatus.Injected, podstatus.Mounted, podstatus.Loaded, podstatus.Retained}

// infer fills in what a pod has, if it read the files between two times and no one saw it.
func (c consumer) infer(from, to time.Time) consumer {
	switch {
	case c.reported:
	case c.reloads:
		c.TLS, c.unknown = c.history.last(), len(c.history) == 0
	default:
		c.TLS, c.unknown = c.history.between(from, to), len(c.history) == 0 || c.history[0].Since.After(from)
	}
	return c
}

// refineFromPods reads the pods that are behind: they may have ended, or restarted a container. One that cannot be read stays as it seems.
func (r *run) refineFromPods(ctx context.Context, consumers []consumer) []consumer {
	whole := podReader{reader: r.Reader, label: v1alpha1.TLSLabelPrefix + r.agent.Name, lists: map[string][]corev1.Pod{}}
	var kept []consumer
	for _, c := range consumers {
		if c.pod && r.unreadable[c.key.Namespace] == nil && (c.unknown || !sameCertificates(c.TLS, c.history.last())) {
			switch pod, err := whole.get(ctx, c); {
			case apierrors.IsForbidden(err):
				r.unreadable[c.key.Namespace] = reason.NamespaceForbidden.With("%v", err)
			case err != nil:
				r.unreadable[c.key.Namespace] = reason.Of(err)
			case pod == nil || podstatus.Finished(pod):
				continue
			default:
				c = c.refine(pod, r.now, r.settle)
			}
		}
		kept = append(kept, c)
	}
	return kept
}

// podReader reads the agents' pods of a namespace in one request.
type podReader struct {
	reader client.Reader
	label  string
	lists  map[string][]corev1.Pod
}

// get returns nil for a pod that is gone.
func (p podReader) get(ctx context.Context, c consumer) (*corev1.Pod, error) {
	pods, listed := p.lists[c.key.Namespace]
	if !listed && !c.server {
		var list corev1.PodList
		if err := p.reader.List(ctx, &list, client.InNamespace(c.key.Namespace), client.HasLabels{p.label}); err != nil {
			return nil, fmt.Errorf("list the pods of namespace %s: %w", c.key.Namespace, err)
		}
		pods, p.lists[c.key.Namespace] = list.Items, list.Items
	}
	for i := range pods {
		if pods[i].Name == c.key.Name {
			return &pods[i], nil
		}
	}
	pod := &corev1.Pod{}
	if err := p.reader.Get(ctx, c.key, pod); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}
