package attacher

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
)

// coreClient is for pods, Secrets and Events. client-go's clientset would register every built-in kind, at a cost in memory
// that each namespace pays.
func coreClient(config *rest.Config) (*rest.RESTClient, error) {
	config = rest.CopyConfig(config)
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return clientFor(config, "/api", corev1.SchemeGroupVersion)
}

func remoraClient(config *rest.Config) (*rest.RESTClient, error) {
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

// patchCarrierStatus merges fields into the carrier's status, if the carrier still has the precondition's UID or version.
func (a *attacher) patchCarrierStatus(ctx context.Context, precondition metav1.ObjectMeta, fields any) (*v1alpha1.AgentCarrier, error) {
	body, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   any               `json:"status"`
	}{precondition, fields})
	if err != nil {
		return nil, err
	}
	var written v1alpha1.AgentCarrier
	return &written, a.remora.Patch(types.MergePatchType).Namespace(a.Namespace).Resource("agentcarriers").Name(a.Agent).SubResource("status").
		Timeout(requestLimit).Body(body).Do(ctx).Into(&written)
}
