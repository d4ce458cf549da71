// Package slimclient makes REST clients that know only the core kinds and Remora's own.
// client-go's clientset registers every built-in kind at start, which an idle attacher cannot afford.
package slimclient

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"remora.dev/remora/api/v1alpha1"
)

// Core returns a client for pods, Secrets and Events.
func Core(config *rest.Config) (*rest.RESTClient, error) {
	config = rest.CopyConfig(config)
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return clientFor(config, "/api", corev1.SchemeGroupVersion)
}

// Remora returns a client for Remora's kinds.
func Remora(config *rest.Config) (*rest.RESTClient, error) {
	return clientFor(rest.CopyConfig(config), "/apis", v1alpha1.GroupVersion)
}

func clientFor(config *rest.Config, path string, version schema.GroupVersion) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.APIPath = path
	config.GroupVersion = &version
	config.ContentType = runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(config)
}
