package helmctl

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"remora.dev/remora/internal/reason"
)

// Whoever may edit Secrets in the owner's namespace writes the history, so these bound what it can cost.
const (
	maxRevisions    = 8
	maxReleaseBytes = 2 << 20
	maxVersion      = 1 << 30
)

// history is a release's stored revisions, oldest first, with nothing left in them that Helm would take as an order.
type history []*release.Release

func (h history) last() *release.Release {
	if len(h) == 0 {
		return nil
	}
	return h[len(h)-1]
}

// loadHistory reads the release's Secrets, and deletes those of Remora's that are damaged.
func (r *run) loadHistory(ctx context.Context) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := r.releases.live.List(ctx, list, client.InNamespace(r.owner.GetNamespace()),
		client.MatchingLabels{"owner": "helm", "name": r.name}, client.Limit(maxRevisions))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(list.Items, func(secret metav1.PartialObjectMetadata) bool { return !r.stored(&secret) }) {
		return r.foreignRelease()
	}
	for i := range list.Items {
		secret := &corev1.Secret{}
		if err := r.releases.live.Get(ctx, client.ObjectKeyFromObject(&list.Items[i]), secret); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		revision, damage := decodeRelease(secret, r.name)
		if list.Continue != "" {
			damage = fmt.Errorf("the release has over %d revisions", maxRevisions)
		}
		if damage != nil {
			log.FromContext(ctx).Info("Deleting a damaged revision of a release", "secret", secret.Name, "damage", damage.Error())
			if err := r.deleteSecret(ctx, secret); err != nil {
				return err
			}
			continue
		}
		r.history = append(r.history, revision)
	}
	if list.Continue != "" {
		return errors.New("its surplus revisions are being deleted")
	}
	slices.SortFunc(r.history, func(a, b *release.Release) int { return cmp.Compare(a.Version, b.Version) })
	return nil
}

// stored reports whether Remora wrote a release's Secret. Either mark will do, since damage can cost it one.
func (r *run) stored(secret metav1.Object) bool {
	return secret.GetLabels()[digestLabel] != "" || ownedBy(secret, r.owner)
}

func (r *run) foreignRelease() error {
	return reason.Clash.With("Helm release %s in namespace %s is not Remora's", r.name, r.owner.GetNamespace())
}

func (r *run) deleteSecret(ctx context.Context, secret *corev1.Secret) error {
	return client.IgnoreNotFound(r.releases.writer.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}))
}

// decodeRelease stands in for Helm's decoder, which unpacks without a limit. Its errors quote nothing of the Secret.
func decodeRelease(secret *corev1.Secret, name string) (*release.Release, error) {
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
	var stored release.Release
	if err != nil || json.NewDecoder(io.LimitReader(text, maxReleaseBytes)).Decode(&stored) != nil {
		return nil, fmt.Errorf("it holds no release of at most %d MiB", maxReleaseBytes>>20)
	}
	switch {
	case stored.Info == nil:
		return nil, errors.New("it has no status")
	// Helm renders an upgrade for the namespace that the last revision names.
	case stored.Name != name || stored.Namespace != secret.Namespace:
		return nil, errors.New("it names another release or namespace")
	case stored.Version < 1 || stored.Version > maxVersion || secret.Name != fmt.Sprintf("%s.%s.v%d", storage.HelmStorageType, name, stored.Version):
		return nil, errors.New("its revision is not the one in its name")
	}
	if !slices.Contains([]release.Status{release.StatusDeployed, release.StatusSuperseded}, stored.Info.Status) {
		// Only the leader acts, so no one will finish what an operator left pending.
		stored.Info.Status = release.StatusFailed
	}
	stored.Hooks, stored.Labels = nil, map[string]string{digestLabel: secret.Labels[digestLabel]}
	return &stored, nil
}

// store is the storage of one Helm action. Helm reads the vetted history from memory, and its writes also go to Secrets.
type store struct {
	*driver.Memory

	secrets driver.Driver
	// vacate deletes a revision's Secret, if it is Remora's. Helm's own driver would first unpack it.
	vacate func(key string) error
}

func (r *run) store(ctx context.Context, secrets driver.Driver) (*storage.Storage, error) {
	memory := driver.NewMemory()
	memory.SetNamespace(r.owner.GetNamespace())
	for _, revision := range r.history {
		vetted := *revision
		vetted.Manifest = r.rendered.baseline(revision.Manifest)
		if err := storage.Init(memory).Create(&vetted); err != nil {
			return nil, err
		}
	}
	return storage.Init(store{Memory: memory, secrets: secrets, vacate: func(key string) error {
		secret := &corev1.Secret{}
		if err := r.releases.live.Get(ctx, client.ObjectKey{Namespace: r.owner.GetNamespace(), Name: key}, secret); err != nil {
			return client.IgnoreNotFound(err)
		}
		if !r.stored(secret) {
			return r.foreignRelease()
		}
		return r.deleteSecret(ctx, secret)
	}}), nil
}

func (s store) Create(key string, revision *release.Release) error {
	err := s.secrets.Create(key, revision)
	// A Secret that has lost its labels is not in the history, and still holds the name.
	if errors.Is(err, driver.ErrReleaseExists) {
		if err = s.vacate(key); err == nil {
			err = s.secrets.Create(key, revision)
		}
	}
	if err != nil {
		return err
	}
	return s.Memory.Create(key, revision)
}

func (s store) Update(key string, revision *release.Release) error {
	return errors.Join(s.secrets.Update(key, revision), s.Memory.Update(key, revision))
}

func (s store) Delete(key string) (*release.Release, error) {
	if err := s.vacate(key); err != nil {
		return nil, err
	}
	return s.Memory.Delete(key)
}
