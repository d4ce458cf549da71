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
	"remora.dev/remora/internal/reason"
)

// holder is a pod that uses certificates, or a Secret from which the next pod gets them.
type holder struct {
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

func (h holder) String() string {
	if h.pod {
		return "pod " + h.key.String()
	}
	return "Secret " + h.key.String()
}

// skew allows for the time between a snapshot's date and the kubelet's seeing it.
const skew = time.Second

// census is who holds a JavaAgent's certificates.
type census struct {
	holders []holder
	// asking holds the namespaces in which a pod asks for a certificate.
	asking map[string]bool
}

// census judges pods by their cached metadata, and reads whole only those that seem to be behind.
func (r *run) census(ctx context.Context) (census, error) {
	pods := &metav1.PartialObjectMetadataList{}
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if err := r.Client.List(ctx, pods, client.UnsafeDisableDeepCopy); err != nil {
		return census{}, fmt.Errorf("list pods: %w", err)
	}
	c := census{asking: map[string]bool{}}
	served := historyOf(r.trust)
	if r.trust != nil {
		c.holders = append(c.holders, holder{TLS: served.last(), key: client.ObjectKeyFromObject(r.trust), server: true})
	}
	histories := map[string]history{}
	for namespace, secret := range r.copies {
		histories[namespace] = historyOf(secret)
		c.holders = append(c.holders, holder{TLS: histories[namespace].last(), key: client.ObjectKeyFromObject(secret)})
	}

	reloads := preset.ReloadsCertificates(&r.agent.Spec)
	for i := range pods.Items {
		pod := &pods.Items[i]
		key := client.ObjectKeyFromObject(pod)
		if pod.Namespace == r.agent.Namespace && pod.Annotations[v1alpha1.TrustedAnnotationPrefix+r.agent.Name] == "true" {
			h := holder{key: key, pod: true, server: true, reloads: r.serverReloads, secret: r.layout.trust(), history: served}
			c.holders = append(c.holders, h.infer(pod.CreationTimestamp.Add(-skew), r.now))
		}
		if !r.targets[pod.Namespace] || pod.Annotations[podstatus.Key(r.agent.Name)] == "" {
			continue
		}
		status, _ := podstatus.Get(pod.Annotations, r.agent.Name)
		if status.TLS == nil {
			continue
		}
		c.asking[pod.Namespace] = true
		h := holder{
			TLS: *status.TLS, key: key, pod: true, reloads: reloads, reported: len(status.TLS.Trusts) > 0,
			live:   status.Way == podstatus.Exec || status.Way == podstatus.Ephemeral,
			secret: names.TLSSecret(r.agent.Name), history: histories[pod.Namespace],
		}
		if h.reported || slices.Contains(hasFiles, status.State) {
			c.holders = append(c.holders, h.infer(pod.CreationTimestamp.Add(-skew), r.now))
		}
	}
	c.holders = r.lookCloser(ctx, c.holders)
	return c, nil
}

var hasFiles = []podstatus.State{podstatus.Injected, podstatus.Mounted, podstatus.Loaded, podstatus.Retained}

// infer fills in what a pod has, if it read the files between two times and no one saw it.
func (h holder) infer(from, to time.Time) holder {
	switch {
	case h.reported:
	case h.reloads:
		h.TLS, h.unknown = h.history.last(), len(h.history) == 0
	default:
		h.TLS, h.unknown = h.history.between(from, to), len(h.history) == 0 || h.history[0].Since.After(from)
	}
	return h
}

// lookCloser reads the pods that are behind: they may have ended, or restarted a container. One that cannot be read stays as it seems.
func (r *run) lookCloser(ctx context.Context, holders []holder) []holder {
	whole := podReader{reader: r.Reader, label: v1alpha1.TLSLabelPrefix + r.agent.Name, lists: map[string][]corev1.Pod{}}
	var kept []holder
	for _, h := range holders {
		if h.pod && r.unreadable[h.key.Namespace] == nil && (h.unknown || !sameCertificates(h.TLS, h.history.last())) {
			switch pod, err := whole.get(ctx, h); {
			case apierrors.IsForbidden(err):
				r.unreadable[h.key.Namespace] = reason.NamespaceForbidden.With("%v", err)
			case err != nil:
				r.unreadable[h.key.Namespace] = reason.Of(err)
			case pod == nil || podstatus.Finished(pod):
				continue
			default:
				h = h.refine(pod, r.now, r.settle)
			}
		}
		kept = append(kept, h)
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
func (p podReader) get(ctx context.Context, h holder) (*corev1.Pod, error) {
	pods, listed := p.lists[h.key.Namespace]
	if !listed && !h.server {
		var list corev1.PodList
		if err := p.reader.List(ctx, &list, client.InNamespace(h.key.Namespace), client.HasLabels{p.label}); err != nil {
			return nil, fmt.Errorf("list the pods of namespace %s: %w", h.key.Namespace, err)
		}
		pods, p.lists[h.key.Namespace] = list.Items, list.Items
	}
	for i := range pods {
		if pods[i].Name == h.key.Name {
			return &pods[i], nil
		}
	}
	pod := &corev1.Pod{}
	if err := p.reader.Get(ctx, h.key, pod); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}
