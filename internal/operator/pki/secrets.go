package pki

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// read returns nil for a Secret that does not exist.
func read(ctx context.Context, reader client.Reader, key client.ObjectKey) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := reader.Get(ctx, key, secret); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read Secret %s: %w", key, err)
	}
	return secret, nil
}

// readOwn is read, with a problem for a Secret that is not Remora's. It deletes that of an earlier JavaAgent of the same name.
func readOwn(ctx context.Context, c client.Client, reader client.Reader, key client.ObjectKey, agent *v1alpha1.JavaAgent) (*corev1.Secret, error) {
	switch secret, err := read(ctx, reader, key); {
	case secret == nil || ours(secret, agent):
		return secret, err
	case remoras(secret, agent):
		return nil, kube.Delete(ctx, c, secret)
	}
	return nil, reason.Clash.With("Secret %s is not that of JavaAgent %s/%s", key, agent.Namespace, agent.Name)
}

func sameOwner(a, b metav1.OwnerReference) bool { return a.UID == b.UID }

func upToDate(old *corev1.Secret, meta metav1.ObjectMeta, data files) bool {
	return old != nil && maps.EqualFunc(old.Data, data, bytes.Equal) && slices.EqualFunc(old.OwnerReferences, meta.OwnerReferences, sameOwner) &&
		old.Labels[v1alpha1.LabelAgentUID] == meta.Labels[v1alpha1.LabelAgentUID]
}

// write replaces old, which may be nil, and fails if that has changed since it was read.
func write(ctx context.Context, c client.Client, old *corev1.Secret, meta metav1.ObjectMeta, data files, now time.Time) (*corev1.Secret, error) {
	if upToDate(old, meta, data) {
		return old, nil
	}
	secret := &corev1.Secret{ObjectMeta: meta}
	if old != nil {
		secret = old.DeepCopy()
	}
	secret.OwnerReferences, secret.Labels, secret.Data = meta.OwnerReferences, labels.Merge(secret.Labels, meta.Labels), data
	if len(data[preset.CAFile]) > 0 {
		text, err := json.Marshal(historyOf(old).record(describe(data), now))
		if err != nil {
			return nil, err
		}
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, historyAnnotation, string(text))
	}
	var err error
	if old == nil {
		err = c.Create(ctx, secret)
	} else {
		err = c.Update(ctx, secret)
	}
	if err != nil {
		return nil, fmt.Errorf("write Secret %s/%s: %w", meta.Namespace, meta.Name, err)
	}
	return secret, nil
}

// publish writes a Secret whose content is derived from the one that it replaces. Nil content deletes it.
// It looks in the cache first, so a Secret that is right costs no request.
func publish(ctx context.Context, c client.Client, reader client.Reader, agent *v1alpha1.JavaAgent, meta metav1.ObjectMeta, content func(old files) files) error {
	key := client.ObjectKey{Namespace: meta.Namespace, Name: meta.Name}
	old, err := read(ctx, c, key)
	if err != nil {
		return err
	}
	if old != nil && !ours(old, agent) {
		if remoras(old, agent) {
			if err := kube.Delete(ctx, c, old); err != nil {
				return err
			}
		}
		old = nil
	}
	switch data := content(dataOf(old)); {
	case data == nil && old != nil:
		return kube.Delete(ctx, c, old)
	case data == nil || upToDate(old, meta, data):
		return nil
	}
	if old, err = readOwn(ctx, c, reader, key, agent); err != nil {
		return err
	}
	if data := content(dataOf(old)); data != nil {
		_, err = write(ctx, c, old, meta, data, time.Now())
	}
	return err
}

// readEntry reads one entry of a user's Secret. With no key at all it takes the only entry.
func readEntry(ctx context.Context, reader client.Reader, namespace, field string, ref v1alpha1.SecretKeyRef) (*corev1.Secret, []byte, error) {
	secret, err := read(ctx, reader, client.ObjectKey{Namespace: namespace, Name: ref.Name})
	if err != nil {
		return nil, nil, err
	}
	if secret == nil {
		return nil, nil, reason.SecretUnusable.With("%s names Secret %s/%s, which does not exist", field, namespace, ref.Name)
	}
	keys := slices.Sorted(maps.Keys(secret.Data))
	if ref.Key == "" && len(keys) == 1 {
		ref.Key = keys[0]
	}
	if len(secret.Data[ref.Key]) == 0 {
		return nil, nil, reason.SecretUnusable.With("%s needs the key of an entry that is not empty: it has %q, and Secret %s/%s has %d entries",
			field, ref.Key, namespace, ref.Name, len(keys))
	}
	return secret, secret.Data[ref.Key], nil
}

func readServerCAs(ctx context.Context, reader client.Reader, agent *v1alpha1.JavaAgent) ([]*x509.Certificate, error) {
	ref := agent.Spec.Server.CASecretRef
	ref.Key = cmp.Or(ref.Key, preset.CAFile)
	_, text, err := readEntry(ctx, reader, agent.Namespace, "server.caSecretRef", ref)
	if err != nil {
		return nil, err
	}
	cas := podstatus.ParseCertificates(text)
	if len(cas) == 0 {
		return nil, reason.SecretUnusable.With("entry %s of Secret %s/%s holds no PEM certificate", ref.Key, agent.Namespace, ref.Name)
	}
	return cas, nil
}

// readCredentials returns nil for an agent that has none.
func readCredentials(ctx context.Context, reader client.Reader, agent *v1alpha1.JavaAgent) (files, error) {
	ref := agent.Spec.Server.CredentialsSecretRef
	if ref.Name == "" {
		return nil, nil
	}
	secret, value, err := readEntry(ctx, reader, agent.Namespace, "server.credentialsSecretRef", ref)
	if err != nil {
		return nil, err
	}
	if cert := dataOf(secret).leaf(); cert != nil && cert.IsCA && bytes.Contains(value, []byte("PRIVATE KEY")) {
		return nil, reason.SecretUnusable.With("server.credentialsSecretRef names the key of the CA in Secret %s/%s, which is never copied", agent.Namespace, ref.Name)
	}
	return files{preset.CredentialsFile: value}, nil
}
