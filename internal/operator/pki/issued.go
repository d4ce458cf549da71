package pki

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"crypto/x509"
	"time"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// readSecrets finds what cert-manager issued, and what the target namespaces were given.
func (r *run) readSecrets(ctx context.Context) (err error) {
	// Not from the cache: an old rotation state would undo a step.
	r.trust, err = readOwn(ctx, r.Client, r.Reader, client.ObjectKey{Namespace: r.agent.Namespace, Name: r.layout.trust()}, r.agent)
	if err != nil {
		return err
	}
	var list corev1.SecretList
	if err := r.Client.List(ctx, &list, nameLabels(client.ObjectKeyFromObject(r.agent))); err != nil {
		return fmt.Errorf("list Secrets: %w", err)
	}
	r.issued, r.copies = map[string]*corev1.Secret{}, map[string]*corev1.Secret{}
	for i := range list.Items {
		switch s := &list.Items[i]; {
		case !ours(s, r.agent):
			if s.Namespace == r.agent.Namespace && r.layout.has(s.Name) {
				r.inherited = append(r.inherited, s)
			}
		case s.Name == names.TLSSecret(r.agent.Name) && r.targets[s.Namespace]:
			r.copies[s.Namespace] = s
		case s.Namespace == r.agent.Namespace && (r.layout.isLeaf(s.Name) || r.layout.generation(s.Name) != 0):
			r.issued[s.Name] = s
		}
	}
	return nil
}

// ownCAs returns Remora's CAs by rising generation.
func (r *run) ownCAs() []anchor {
	var cas []anchor
	for name, secret := range r.issued {
		if generation := r.layout.generation(name); generation != 0 {
			if ca := dataOf(secret).leaf(); ca != nil {
				cas = append(cas, anchorOf(ca, generation, hex.EncodeToString(ca.SubjectKeyId)))
			}
		}
	}
	slices.SortFunc(cas, func(a, b anchor) int { return cmp.Compare(a.Generation, b.Generation) })
	return cas
}

// recoverRotationState stands in for a lost trust Secret. The status says which CAs were trusted, and the leaves still hold one
// whose key is lost too. It returns an empty rotation state for a new JavaAgent.
func (r *run) recoverRotationState() (l rotationState) {
	last := r.agent.Status.TLS
	if last == nil || r.issuer != nil {
		return l
	}
	known := r.ownCAs()
	for _, secret := range r.issued {
		for _, ca := range podstatus.ParseCertificates(secret.Data[preset.CAFile]) {
			known = append(known, anchorOf(ca, 0, hex.EncodeToString(ca.SubjectKeyId)))
		}
	}
	for n, listed := range last.CAs {
		l.Generation = max(l.Generation, int(listed.Generation))
		if i := slices.IndexFunc(known, func(a anchor) bool { return a.fingerprint() == listed.Fingerprint }); i >= 0 {
			ca := known[i]
			ca.Generation, ca.Released = int(listed.Generation), n == 0 || last.Phase != v1alpha1.RotationTrusting
			l.add(ca)
		}
	}
	newest := func(a anchor) bool { return a.Generation == l.Generation }
	if asked := last.Phase == v1alpha1.RotationTrusting && len(last.CAs) == 1; l.Generation != 0 && (asked || !slices.ContainsFunc(l.Anchors, newest)) {
		l.Generation++
	}
	l.Rotate = last.Rotate
	return l
}

// issuerCAs returns the CAs behind the leaves that a user's issuer has signed. Intermediates count too,
// since some agents present their leaf alone.
func (r *run) issuerCAs() ([]anchor, error) {
	var found rotationState
	var problem error
	for _, name := range slices.Sorted(maps.Keys(r.issued)) {
		secret := r.issued[name]
		chain := podstatus.ParseCertificates(secret.Data[preset.CertFile])
		if !r.layout.isLeaf(name) || len(chain) == 0 || secret.Annotations[cmv1.IssuerNameAnnotationKey] != r.issuer.Name {
			continue
		}
		usable := false
		for _, ca := range append(podstatus.ParseCertificates(secret.Data[preset.CAFile]), chain[1:]...) {
			if ca.IsCA {
				found.add(anchorOf(ca, 0, podstatus.IssuerKey(chain[0])))
				usable = true
			}
		}
		if !usable {
			problem = cmp.Or[error](problem, reason.IssuerUnusable.With("issuer %s put no CA certificate into Secret %s/%s", r.issuer.Name, secret.Namespace, name))
		}
	}
	return found.Anchors, problem
}

// issuerCA is the CA of a user's Issuer. It is zero for other kinds of issuer.
type issuerCA struct {
	// stamp changes when the CA does. cert-manager by itself would keep the old CA's leaves until they are due, while the server
	// has long moved on.
	stamp string
	// newKey is when cert-manager gives the CA another key, if it does.
	newKey time.Time
}

func (r *run) readIssuerCA(ctx context.Context) (issuerCA, error) {
	if r.issuer == nil || reference(*r.issuer) != reference(v1alpha1.IssuerRef{Name: r.issuer.Name}) {
		return issuerCA{}, nil
	}
	var issuer cmv1.Issuer
	key := client.ObjectKey{Namespace: r.agent.Namespace, Name: r.issuer.Name}
	switch err := r.Reader.Get(ctx, key, &issuer); {
	case meta.IsNoMatchError(err):
		return issuerCA{}, errNoCertManager
	case apierrors.IsNotFound(err):
		return issuerCA{}, reason.IssuerUnusable.With("Issuer %s does not exist", key)
	case err != nil:
		return issuerCA{}, fmt.Errorf("read Issuer %s: %w", key, err)
	case issuer.Spec.CA == nil:
		return issuerCA{}, nil
	}
	secret, err := read(ctx, r.Reader, client.ObjectKey{Namespace: key.Namespace, Name: issuer.Spec.CA.SecretName})
	if err != nil {
		return issuerCA{}, err
	}
	ca := dataOf(secret).leaf()
	if ca == nil {
		return issuerCA{}, reason.IssuerUnusable.With("Issuer %s has no CA in Secret %s", key, issuer.Spec.CA.SecretName)
	}
	found := issuerCA{stamp: podstatus.Fingerprint(ca.Raw)}
	found.newKey, err = r.nextKey(ctx, secret, ca)
	return found, err
}

// nextKey is when the Certificate behind a CA's Secret is renewed. Since cert-manager 1.18 that makes a new key by default.
func (r *run) nextKey(ctx context.Context, secret *corev1.Secret, ca *x509.Certificate) (time.Time, error) {
	var certificate cmv1.Certificate
	key := client.ObjectKey{Namespace: secret.Namespace, Name: secret.Annotations[cmv1.CertificateNameKey]}
	if key.Name == "" {
		return time.Time{}, nil
	}
	switch err := r.Reader.Get(ctx, key, &certificate); {
	case err != nil:
		return time.Time{}, client.IgnoreNotFound(err)
	case certificate.Spec.PrivateKey != nil && certificate.Spec.PrivateKey.RotationPolicy == cmv1.RotationPolicyNever:
		return time.Time{}, nil
	case certificate.Status.RenewalTime != nil:
		return certificate.Status.RenewalTime.Time, nil
	}
	return ca.NotAfter.Add(-ca.NotAfter.Sub(ca.NotBefore) / 3), nil
}
