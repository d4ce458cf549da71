// Package servingcert makes and renews the webhook's certificate where neither OLM nor cert-manager mounts one.
// Replicas share it through a Secret.
package servingcert

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

const (
	component = "webhook"
	// period bounds how long a replaced webhook configuration lacks its CA.
	period = 15 * time.Second
)

// Mounted reports whether dir holds a certificate.
func Mounted(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, corev1.TLSCertKey))
	return err == nil
}

// Keeper keeps the certificate, and the CA in both webhook configurations.
type Keeper struct {
	// Client must not be cached: the Keeper works before the cache starts.
	Client                            client.Client
	Namespace, Service, Configuration string
	Log                               logr.Logger

	current atomic.Pointer[tls.Certificate]
	// published is the leaf whose CA the last round put into the configurations.
	published *x509.Certificate
}

// Configure makes a server use the current certificate.
func (k *Keeper) Configure(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return k.current.Load(), nil }
}

// Start repeats Ensure until ctx ends.
func (k *Keeper) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, finish := tracing.Reconcile(logr.NewContext(ctx, k.Log), "WebhookCertificate", k.Namespace, k.Service)
		err := k.Ensure(ctx, time.Now())
		finish(err)
		if err != nil && ctx.Err() == nil {
			k.Log.Error(err, "Cannot keep the webhook's certificate")
		}
	}, period)
	return nil
}

// NeedLeaderElection is false, since every replica serves.
func (*Keeper) NeedLeaderElection() bool { return false }

// Ensure leaves a usable certificate in the Secret and in use. A configuration that does not exist yet is no error.
//
// When the Secret is deleted, the CA's key changes, and replicas notice at different times. So the configurations trust
// both CAs for a while, and a replica keeps its leaf for one more round, by when the API server knows the new CA.
func (k *Keeper) Ensure(ctx context.Context, now time.Time) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultBackoff, raced, func() error {
		// These are read first, so that a write that rests on an older Secret is a conflict.
		mutating, validating := &admissionv1.MutatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}
		key := client.ObjectKey{Name: k.Configuration}
		if err := errors.Join(client.IgnoreNotFound(k.Client.Get(ctx, key, mutating)), client.IgnoreNotFound(k.Client.Get(ctx, key, validating))); err != nil {
			return err
		}
		pair, ca, err := k.ensureSecret(ctx, now)
		if err != nil {
			return err
		}
		trust := func(config *admissionv1.WebhookClientConfig) { config.CABundle = bundle(ca, config.CABundle, now) }
		if err := errors.Join(
			k.publish(ctx, mutating, func() {
				for i := range mutating.Webhooks {
					trust(&mutating.Webhooks[i].ClientConfig)
				}
			}),
			k.publish(ctx, validating, func() {
				for i := range validating.Webhooks {
					trust(&validating.Webhooks[i].ClientConfig)
				}
			})); err != nil {
			return err
		}
		if k.current.Load() == nil || pair.Leaf.Equal(k.published) {
			k.current.Store(pair)
		}
		k.published = pair.Leaf
		return nil
	})
}

func (k *Keeper) ensureSecret(ctx context.Context, now time.Time) (pair *tls.Certificate, ca []byte, err error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: k.Service + "-cert"}}
	err = k.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	exists := err == nil
	if client.IgnoreNotFound(err) != nil {
		return nil, nil, fmt.Errorf("read Secret %s: %w", secret.Name, err)
	}
	if exists && secret.Labels[v1alpha1.LabelComponent] != component {
		return nil, nil, reason.Clash.With("Secret %s in namespace %s is not Remora's", secret.Name, k.Namespace)
	}
	host := k.Service + "." + k.Namespace + ".svc"
	pair, ok := usable(secret.Data, host, now)
	if !ok {
		if secret.Data, err = issue(secret.Data, host, now); err != nil {
			return nil, nil, err
		}
		if exists {
			err = k.Client.Update(ctx, secret)
		} else {
			secret.Labels, secret.OwnerReferences = map[string]string{v1alpha1.LabelComponent: component}, k.owner(ctx)
			err = k.Client.Create(ctx, secret)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("write Secret %s: %w", secret.Name, err)
		}
		pair, _ = usable(secret.Data, host, now)
	}
	return pair, secret.Data[caCert], nil
}

// owner ties the Secret to the webhook's Service, if there is one, so that an uninstall removes it.
func (k *Keeper) owner(ctx context.Context) []metav1.OwnerReference {
	var service corev1.Service
	if k.Client.Get(ctx, client.ObjectKey{Namespace: k.Namespace, Name: k.Service}, &service) != nil {
		return nil
	}
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}}
}

func (k *Keeper) publish(ctx context.Context, configuration client.Object, setCA func()) error {
	before, _ := configuration.DeepCopyObject().(client.Object)
	setCA()
	if equality.Semantic.DeepEqual(before, configuration) {
		return nil
	}
	return k.Client.Patch(ctx, configuration, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{}))
}
