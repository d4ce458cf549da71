package main

import (
	"encoding/base64"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"remora.dev/remora/test/manifest"
)

// ownedKind is OLM's CRDDescription.
type ownedKind struct {
	Name        string       `json:"name"`
	Version     string       `json:"version"`
	Kind        string       `json:"kind"`
	DisplayName string       `json:"displayName"`
	Description string       `json:"description"`
	Spec        []descriptor `json:"specDescriptors,omitempty"`
	Status      []descriptor `json:"statusDescriptors,omitempty"`
}

type descriptor struct {
	Path        string   `json:"path"`
	DisplayName string   `json:"displayName"`
	Description string   `json:"description,omitempty"`
	Widgets     []string `json:"x-descriptors,omitempty"`
}

// writeDescriptors patches the CSV with its icon, and a descriptor for each field of the CRDs.
func writeDescriptors(image string) error {
	icon, err := os.ReadFile("config/manifests/bases/icon.svg")
	if err != nil {
		return err
	}
	crds, err := manifest.Read("config/crd/remora*.yaml")
	if err != nil {
		return err
	}
	var owned []ownedKind
	for _, object := range crds {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := manifest.Convert(object, &crd); err != nil {
			return err
		}
		owned = append(owned, describeKind(crd))
	}
	return writeObjects("config/manifests/descriptors.yaml", &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "operators.coreos.com/v1alpha1",
		"kind":       "ClusterServiceVersion",
		"metadata":   map[string]any{"name": "remora.v0.0.0", "annotations": map[string]any{"containerImage": image}},
		"spec": map[string]any{
			"icon":                      []any{map[string]any{"mediatype": "image/svg+xml", "base64data": base64.StdEncoding.EncodeToString(icon)}},
			"customresourcedefinitions": map[string]any{"owned": owned},
		},
	}})
}

func describeKind(crd apiextensionsv1.CustomResourceDefinition) ownedKind {
	version := crd.Spec.Versions[0]
	schema := version.Schema.OpenAPIV3Schema
	return ownedKind{
		Name:        crd.Name,
		Version:     version.Name,
		Kind:        crd.Spec.Names.Kind,
		DisplayName: displayName(crd.Spec.Names.Kind),
		Description: oneLine(schema.Description),
		Spec:        describeFields("", schema.Properties["spec"], 2),
		Status:      describeFields("", schema.Properties["status"], 1),
	}
}

func describeFields(prefix string, parent apiextensionsv1.JSONSchemaProps, depth int) []descriptor {
	var descriptors []descriptor
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field := parent.Properties[name]
		d := descriptor{Path: prefix + name, DisplayName: displayName(name), Description: oneLine(field.Description), Widgets: widgets(name, field.Type)}
		descriptors = append(descriptors, d)
		switch {
		case strings.HasSuffix(name, "SecretRef"):
			descriptors = append(descriptors, descriptor{
				Path: d.Path + ".name", DisplayName: "Secret", Widgets: []string{"urn:alm:descriptor:io.kubernetes:Secret"},
			})
		case depth > 1 && d.Widgets == nil && name != "namespaceSelector":
			descriptors = append(descriptors, describeFields(d.Path+".", field, depth-1)...)
		}
	}
	return descriptors
}

// widgets picks the console's control for a field.
func widgets(name, fieldType string) []string {
	const ui = "urn:alm:descriptor:com.tectonic.ui:"
	switch {
	case name == "conditions":
		return []string{"urn:alm:descriptor:io.kubernetes.conditions"}
	case name == "resources":
		return []string{ui + "resourceRequirements"}
	case name == "carrier" || name == "attacher":
		return []string{ui + "advanced"}
	case fieldType == "boolean":
		return []string{ui + "booleanSwitch"}
	}
	return nil
}

var (
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	acronym   = regexp.MustCompile(`\b(Ca|Otlp|Tls|Ui|Url)\b`)
)

func displayName(field string) string {
	words := wordStart.ReplaceAllString(strings.ToUpper(field[:1])+field[1:], "$1 $2")
	return acronym.ReplaceAllStringFunc(words, strings.ToUpper)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
