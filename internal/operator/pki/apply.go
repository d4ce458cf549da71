package pki

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// recheck is how long cert-manager's objects are taken to be as they were last seen. They are not watched,
// because their kinds may not exist.
const recheck = 5 * time.Minute

// applied remembers a wanted state that was found in place.
type applied struct {
	sum [sha256.Size]byte
	at  time.Time
}

// apply makes cert-manager's objects match w, and returns a problem while a certificate is not issued.
func (r *run) apply(ctx context.Context, w wanted) error {
	text, err := json.Marshal(w)
	if err != nil {
		return err
	}
	key, sum := client.ObjectKeyFromObject(r.agent), sha256.Sum256(text)
	unissued := slices.ContainsFunc(w.Certificates, func(c cmv1.Certificate) bool { return r.issued[c.Name] == nil || r.untrusted[c.Name] })
	if last, ok := r.applied.Load(key); ok && !unissued && last.(applied).sum == sum && r.now.Sub(last.(applied).at) < recheck {
		return r.tidySecrets(ctx, w)
	}
	r.applied.Delete(key)

	var issuers cmv1.IssuerList
	var certificates cmv1.CertificateList
	if err := r.list(ctx, key, &issuers, &certificates); err != nil {
		return err
	}
	if err := cmp.Or(
		converge(ctx, r, issuers.Items, w.Issuers, w.Keep, func(i *cmv1.Issuer) *cmv1.IssuerSpec { return &i.Spec }),
		converge(ctx, r, certificates.Items, w.Certificates, w.Keep, func(c *cmv1.Certificate) *cmv1.CertificateSpec { return &c.Spec }),
		r.tidySecrets(ctx, w),
		r.pending(w, certificates.Items),
	); err != nil {
		return err
	}
	r.applied.Store(key, applied{sum: sum, at: r.now})
	return nil
}

var errNoCertManager = reason.CertManagerMissing.With("the cluster has no API %s", cmv1.SchemeGroupVersion)

// list reads cert-manager's objects of every JavaAgent that has had a name.
func (a *Authority) list(ctx context.Context, agent client.ObjectKey, lists ...client.ObjectList) error {
	for _, list := range lists {
		err := a.Reader.List(ctx, list, client.InNamespace(agent.Namespace), nameLabels(agent))
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			return errNoCertManager
		} else if err != nil {
			return fmt.Errorf("list cert-manager's objects: %w", err)
		}
	}
	return nil
}

// converge creates, updates and deletes the objects of one kind. One that fails does not hold up the others.
func converge[T, Spec any, P interface {
	*T
	client.Object
}](ctx context.Context, r *run, have, want []T, keep map[string]bool, spec func(P) *Spec) error {
	var failed error
	existing := map[string]P{}
	for i := range have {
		if object := P(&have[i]); keep[object.GetName()] && ours(object, r.agent) {
			existing[object.GetName()] = object
		} else {
			failed = cmp.Or(failed, kube.Delete(ctx, r.Client, object))
		}
	}
	for i := range want {
		object := P(&want[i])
		old := existing[object.GetName()]
		if old == nil {
			failed = cmp.Or(failed, r.create(ctx, object.DeepCopyObject().(client.Object)))
			continue
		}
		if ca, ok := any(object).(*cmv1.Certificate); ok && ca.Spec.IsCA && r.issued[ca.Name] != nil {
			// A change would make cert-manager issue the CA again. The next generation takes it up.
			template := ca.Spec.SecretTemplate
			*spec(object) = *spec(old)
			ca.Spec.SecretTemplate = template
		}
		if equality.Semantic.DeepEqual(spec(old), spec(object)) && slices.EqualFunc(old.GetOwnerReferences(), object.GetOwnerReferences(), sameOwner) {
			continue
		}
		// A patch, since cert-manager's writes of the status would make an update conflict.
		patch := client.MergeFrom(old.DeepCopyObject().(client.Object))
		*spec(old) = *spec(object)
		old.SetOwnerReferences(object.GetOwnerReferences())
		failed = cmp.Or(failed, r.Client.Patch(ctx, old, patch))
	}
	return failed
}

func (r *run) create(ctx context.Context, object client.Object) error {
	key, kind := client.ObjectKeyFromObject(object), cmv1.IssuerKind
	if _, ok := object.(*cmv1.Certificate); ok {
		kind = cmv1.CertificateKind
		// cert-manager overwrites whatever Secret a Certificate names.
		if _, err := readOwn(ctx, r.Client, r.Reader, key, r.agent); err != nil {
			return err
		}
	}
	err := r.Client.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		return reason.Clash.With("%s %s is not Remora's", kind, key)
	} else if err != nil {
		return fmt.Errorf("create %s %s: %w", kind, key, err)
	}
	return nil
}

// tidySecrets makes issued keys go when they are not wanted, or with the JavaAgent: cert-manager keeps them.
// It also deletes an earlier JavaAgent's, and has a leaf issued again that no trusted CA signed, as cert-manager would not.
func (r *run) tidySecrets(ctx context.Context, w wanted) error {
	var failed error
	for _, secret := range r.inherited {
		failed = cmp.Or(failed, kube.Delete(ctx, r.Client, secret))
	}
	for name, secret := range r.issued {
		owner := agentMeta(name, r.agent).OwnerReferences[0]
		owner.Controller = nil // cert-manager can be told to take that role.
		if !w.Keep[name] || r.untrusted[name] {
			failed = cmp.Or(failed, kube.Delete(ctx, r.Client, secret))
		} else if !slices.ContainsFunc(secret.OwnerReferences, func(o metav1.OwnerReference) bool { return sameOwner(o, owner) }) {
			owned := secret.DeepCopy()
			owned.OwnerReferences = append(owned.OwnerReferences, owner)
			failed = cmp.Or(failed, client.IgnoreNotFound(r.Client.Patch(ctx, owned, client.StrategicMergeFrom(secret))))
		}
	}
	return failed
}

// renewalGrace is how long a renewal may take before cert-manager is taken to be down.
const renewalGrace = 2 * time.Minute

// pending names a certificate that is not issued as wanted, or not renewed, in cert-manager's words.
func (r *run) pending(w wanted, have []cmv1.Certificate) error {
	stored := map[string]*cmv1.Certificate{}
	for i := range have {
		stored[have[i].Name] = &have[i]
	}
	for _, wanted := range w.Certificates {
		c := cmp.Or(stored[wanted.Name], &wanted)
		words, ready, failed := "cert-manager has not looked at it", false, false
		for _, condition := range c.Status.Conditions {
			switch condition.Type {
			case cmv1.CertificateConditionIssuing:
				words, failed = condition.Message, condition.Status == cmmeta.ConditionFalse
			case cmv1.CertificateConditionReady:
				ready = condition.Status == cmmeta.ConditionTrue && condition.ObservedGeneration == c.Generation
			}
		}
		if due := c.Status.RenewalTime; ready && due != nil && r.now.Sub(due.Time) > renewalGrace {
			return reason.CertificatePending.With("Certificate %s/%s was due for renewal at %s: %s", c.Namespace, c.Name, due.UTC().Format(time.RFC3339), words)
		}
		if failed || !ready || dataOf(r.issued[c.Name]).leaf() == nil {
			return reason.CertificatePending.With("Certificate %s/%s is not issued: %s", c.Namespace, c.Name, words)
		}
	}
	return nil
}

func dataOf(secret *corev1.Secret) files {
	if secret == nil {
		return nil
	}
	return secret.Data
}
