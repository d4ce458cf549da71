package main

import (
	"errors"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// writeSidecarComponent writes what the chart's sidecar option adds, as a kustomize patch.
func writeSidecarComponent(image string) error {
	without, err := render(image)
	if err != nil {
		return err
	}
	with, err := render(image, "--set=tracing.sidecar.enabled=true")
	if err != nil {
		return err
	}
	var patches []*unstructured.Unstructured
	for _, name := range []string{operator, attacher} {
		var before, after appsv1.Deployment
		if err := errors.Join(without.Get("Deployment", name, &before), with.Get("Deployment", name, &after)); err != nil {
			return err
		}
		old, now := before.Spec.Template.Spec.Containers, after.Spec.Template.Spec.Containers
		added := slices.DeleteFunc(now[0].Env, func(v corev1.EnvVar) bool {
			return slices.ContainsFunc(old[0].Env, func(o corev1.EnvVar) bool { return reflect.DeepEqual(o, v) })
		})
		patches = append(patches, containersPatch(name, containerPatch{Name: now[0].Name, Env: added}, now[1]))
	}
	return writeObjects("config/components/collector-sidecar/patch.yaml", patches...)
}
