package tracinginstance

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

// Validate reports what is wrong with a spec beyond what the CRD's schema can tell.
func Validate(spec *v1alpha1.TracingInstanceSpec) error {
	if spec.External == nil {
		return nil
	}
	_, err := endpointOf(spec.External)
	return err
}

func jaegerTarget(key types.NamespacedName) tracing.Target {
	return tracing.Target{Address: serviceHost(key) + ":4317", Managed: true}
}

func endpointOf(external *v1alpha1.ExternalCollector) (tracing.Target, error) {
	target, err := tracing.ParseEndpoint(external.Endpoint)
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

// targetOf returns where an instance takes spans. Users' Secrets are not cached, so live reads them.
func targetOf(ctx context.Context, live client.Reader, t *instance) (tracing.Target, error) {
	if t.Spec.External == nil {
		return jaegerTarget(client.ObjectKeyFromObject(t)), nil
	}
	secrets := map[string]map[string][]byte{}
	for _, name := range t.Spec.SecretNames() {
		secret := &corev1.Secret{}
		err := live.Get(ctx, types.NamespacedName{Namespace: t.Namespace, Name: name}, secret)
		if apierrors.IsNotFound(err) {
			return tracing.Target{}, reason.CollectorSecretInvalid.With("Secret %s does not exist", name)
		}
		if err != nil {
			return tracing.Target{}, fmt.Errorf("read Secret %s: %w", name, err)
		}
		secrets[name] = secret.Data
	}
	return externalTarget(t.Spec.External, secrets)
}

// externalTarget joins a collector's spec with the data of the Secrets that it names.
func externalTarget(external *v1alpha1.ExternalCollector, secrets map[string]map[string][]byte) (tracing.Target, error) {
	target, err := endpointOf(external)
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
