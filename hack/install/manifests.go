package main

import (
	"bytes"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/test/manifest"
)

const namespace = "remora-system"

// The names of the two Deployments.
const operator, attacher = "remora", "remora-attacher"

// olmValues shape the RBAC as OLM wants it. OLM copies the Roles into each target namespace, or
// makes them cluster-wide, and it mounts a certificate.
var olmValues = []string{"--set=watchNamespaces={" + namespace + "}", "--set=webhook.certManager.enabled=true"}

var bases = []struct {
	path      string
	templates []string
	flags     []string
}{
	{"config/rbac/operator.yaml", []string{"rbac"}, nil},
	{"config/rbac/tenants.yaml", []string{"tenant-roles"}, nil},
	{"config/manager/manager.yaml", []string{"deployment", "attacher", "disruption-budget", "metrics-service"}, nil},
	{"config/webhook/webhook.yaml", []string{"webhook"}, nil},
	{"config/manifests/rbac.yaml", []string{"rbac"}, olmValues},
}

func writeManifests(image string) error {
	for _, base := range bases {
		flags := slices.Clone(base.flags)
		for _, template := range base.templates {
			flags = append(flags, "--show-only=templates/"+template+".yaml")
		}
		objects, err := render(image, flags...)
		if err != nil {
			return err
		}
		if err := writeObjects(base.path, objects...); err != nil {
			return err
		}
	}
	for _, step := range []func(image string) error{writeSidecarComponent, writeOLMEnvironment, writeDescriptors} {
		if err := step(image); err != nil {
			return err
		}
	}
	all, err := run("", nil, "kubectl", "kustomize", "config/default")
	if err != nil {
		return err
	}
	if err := writeGenerated("install.yaml", all); err != nil {
		return err
	}
	return writePermissionTables()
}

func render(image string, flags ...string) (manifest.Objects, error) {
	out, err := run("", nil, "helm", append([]string{
		"template", "remora", chart, "--namespace=" + namespace, "--kube-version=1.30.0", "--set-string=images.remora=" + image,
	}, flags...)...)
	if err != nil {
		return nil, err
	}
	return manifest.Parse(out)
}

// writeOLMEnvironment names every image, so that mirroring tools find it in the CSV.
// operator-sdk points WATCH_NAMESPACE at the OperatorGroup's targets.
func writeOLMEnvironment(string) error {
	env := []corev1.EnvVar{{Name: "WATCH_NAMESPACE"}}
	defaults := preset.Images()
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		env = append(env, corev1.EnvVar{Name: images.Variable(name), Value: defaults[name]})
	}
	return writeObjects("config/manifests/environment.yaml",
		containersPatch(operator, containerPatch{Name: "operator", Env: env}),
		containersPatch(attacher, containerPatch{Name: "attacher", Env: env[:1]}))
}

type containerPatch struct {
	Name string          `json:"name"`
	Env  []corev1.EnvVar `json:"env,omitempty"`
}

// containersPatch is a strategic merge patch of the containers of a Deployment's pods.
func containersPatch(deployment string, containers ...any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1",
		"kind":       "Deployment",
		"metadata":   map[string]any{"name": deployment, "namespace": namespace},
		"spec":       map[string]any{"template": map[string]any{"spec": map[string]any{"containers": containers}}},
	}}
}

func writeObjects(path string, objects ...*unstructured.Unstructured) error {
	var documents [][]byte
	for _, object := range objects {
		document, err := yaml.Marshal(object.Object)
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	return writeGenerated(path, bytes.Join(documents, []byte("---\n")))
}
