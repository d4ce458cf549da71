package tracing

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// SecretPeriod is how often a collector's Secrets are read again, since nothing watches them.
const SecretPeriod = time.Minute

// ValidateInstance reports what is wrong with a spec beyond what the CRD's schema can tell.
func ValidateInstance(spec *v1alpha1.TracingInstanceSpec) error {
	if spec.External == nil {
		return nil
	}
	_, err := EndpointOf(spec.External)
	return err
}

// JaegerTarget is the Jaeger that a TracingInstance runs.
func JaegerTarget(instance types.NamespacedName) Target {
	return Target{Address: names.TracingHost(instance.Namespace, instance.Name) + ":4317", Managed: true}
}

// EndpointOf is an external collector's target, without what its Secrets hold.
func EndpointOf(external *v1alpha1.ExternalCollector) (Target, error) {
	target, err := ParseEndpoint(external.Endpoint)
	if err != nil {
		return target, reason.InvalidSpec.With("spec.external.endpoint: %v", err)
	}
	if tls := external.TLS; tls != nil {
		if strings.HasPrefix(external.Endpoint, "http://") {
			return target, reason.InvalidSpec.With("spec.external.endpoint starts with http://, and spec.external.tls is set")
		}
		target.TLS, target.ServerName = true, tls.ServerName
	}
	return target, nil
}

// TargetOf returns where an instance takes spans. It reads the instance's Secrets through a client of the core API group.
func TargetOf(ctx context.Context, core rest.Interface, t *v1alpha1.TracingInstance) (Target, error) {
	if t.Spec.External == nil {
		return JaegerTarget(types.NamespacedName{Namespace: t.Namespace, Name: t.Name}), nil
	}
	secrets := map[string]map[string][]byte{}
	for _, name := range t.Spec.SecretNames() {
		secret := &corev1.Secret{}
		err := core.Get().Namespace(t.Namespace).Resource("secrets").Name(name).Do(ctx).Into(secret)
		if apierrors.IsNotFound(err) {
			return Target{}, reason.CollectorSecretInvalid.With("Secret %s does not exist", name)
		}
		if err != nil {
			return Target{}, fmt.Errorf("read Secret %s: %w", name, err)
		}
		secrets[name] = secret.Data
	}
	return externalTarget(t.Spec.External, secrets)
}

// externalTarget joins a collector's spec with the data of the Secrets that it names.
func externalTarget(external *v1alpha1.ExternalCollector, secrets map[string]map[string][]byte) (Target, error) {
	target, err := EndpointOf(external)
	if err != nil {
		return target, err
	}
	read := func(ref corev1.LocalObjectReference, key string) []byte {
		value := secrets[ref.Name][key]
		if ref.Name != "" && len(value) == 0 && err == nil {
			err = reason.CollectorSecretInvalid.With("Secret %s has no %s", ref.Name, key)
		}
		return value
	}
	if tls := external.TLS; tls != nil {
		target.CA = read(tls.CASecretRef, "ca.crt")
		target.Cert = read(tls.ClientCertSecretRef, corev1.TLSCertKey)
		target.Key = read(tls.ClientCertSecretRef, corev1.TLSPrivateKeyKey)
	}
	if err != nil {
		return target, err
	}
	target.Headers = map[string]string{}
	for name, value := range secrets[external.HeadersSecretRef.Name] {
		// A Secret made from a file usually ends in a newline.
		target.Headers[name] = strings.TrimSpace(string(value))
	}
	if err := target.Validate(); err != nil {
		return target, reason.CollectorSecretInvalid.With("%v", err)
	}
	return target, nil
}
