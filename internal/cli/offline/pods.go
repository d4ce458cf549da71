package offline

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"remora.dev/remora/internal/agent/request"
)

// podOf returns the pod that an object is or would create, as JSON with every field that it was given.
func podOf(object Object, metadata *metav1.ObjectMeta) (json.RawMessage, error) {
	var whole map[string]any
	if err := decode(object.raw, &whole); err != nil {
		return nil, err
	}
	pod := &unstructured.Unstructured{Object: whole}
	if object.Kind != request.KindPod {
		path := request.TemplatePath(object.Kind)
		template, found, err := unstructured.NestedMap(whole, path...)
		if err != nil || !found {
			return nil, fmt.Errorf("it has no %s", strings.Join(path, "."))
		}
		pod.Object = template
		if pod.Object["metadata"] == nil {
			pod.Object["metadata"] = map[string]any{}
		}
		pod.SetName(metadata.Name)
		pod.SetGenerateName(metadata.GenerateName)
		if err := addClaims(object, pod, metadata.Name); err != nil {
			return nil, err
		}
	}
	pod.SetAPIVersion("v1")
	pod.SetKind(request.KindPod)
	pod.SetNamespace(metadata.Namespace)
	return json.Marshal(pod.Object)
}

// addClaims gives the pod the volumes that the StatefulSet controller adds to its first replica.
func addClaims(object Object, pod *unstructured.Unstructured, name string) error {
	var set struct {
		Spec struct {
			Claims []metav1.PartialObjectMetadata `json:"volumeClaimTemplates"`
		} `json:"spec"`
	}
	if err := decode(object.raw, &set); err != nil || len(set.Spec.Claims) == 0 {
		return err
	}
	volumes, _, _ := unstructured.NestedSlice(pod.Object, "spec", "volumes")
	for _, claim := range set.Spec.Claims {
		volumes = slices.DeleteFunc(volumes, func(volume any) bool {
			fields, _ := volume.(map[string]any)
			return fields["name"] == claim.Name
		})
		volumes = append(volumes, map[string]any{"name": claim.Name, "persistentVolumeClaim": map[string]any{"claimName": claim.Name + "-" + name + "-0"}})
	}
	return unstructured.SetNestedSlice(pod.Object, volumes, "spec", "volumes")
}

func parsePod(raw json.RawMessage) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	if err := decode(raw, pod); err != nil {
		return nil, err
	}
	if len(pod.Spec.Containers) == 0 {
		return nil, errors.New("its pod has no containers")
	}
	if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "" }) {
		return nil, errors.New("its pod has a container with no name")
	}
	return pod, nil
}
