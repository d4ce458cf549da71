package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"

	"helm.sh/helm/v3/pkg/chart"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// writeSchemas closes each chart's values schema, and opens the same fields in the CRD: the API server would
// prune a mistyped value before the operator could refuse it.
func writeSchemas() error {
	for _, kind := range kinds {
		crd, err := readCRD(kind.plural)
		if err != nil {
			return err
		}
		root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		walk(root, decodable)
		at(root, []string{"status"}, unobserved)
		if kind.chart != "" {
			spec := root.Properties["spec"]
			if err := writeValuesSchema("helm-charts/"+kind.chart, spec.DeepCopy()); err != nil {
				return err
			}
		}
		if kind.values != nil {
			at(root, kind.values, func(values *schema) { walk(values, keepUnknown) })
		}
		if err := writeCRD(crdPath(kind.plural), crd); err != nil {
			return err
		}
	}
	return nil
}

func at(s *schema, path []string, change func(*schema)) {
	if len(path) == 0 {
		change(s)
		return
	}
	child := s.Properties[path[0]]
	at(&child, path[1:], change)
	s.Properties[path[0]] = child
}

func walk(s *schema, change func(*schema)) {
	for name := range s.Properties {
		at(s, []string{name}, func(child *schema) { walk(child, change) })
	}
	if s.Items != nil {
		walk(s.Items.Schema, change)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		walk(s.AdditionalProperties.Schema, change)
	}
	change(s)
}

const (
	// timePattern narrows the format date-time, which also takes a small t or z and any offset, to what Go reads.
	timePattern = `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	// quantityPattern has a whole exponent of two digits at most. Go refuses a fraction there, and takes minutes over a
	// long one.
	quantityPattern = `^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$`
)

// decodable keeps a field to the values that its Go type can hold.
func decodable(s *schema) {
	switch {
	case s.Format == "date-time":
		s.Pattern = timePattern
	case s.XIntOrString && s.Pattern != "":
		s.Pattern = quantityPattern
	case s.Format == "int32":
		// The API server does not hold a number to its format.
		s.Minimum, s.Maximum = cmp.Or(s.Minimum, ptr.To[float64](math.MinInt32)), cmp.Or(s.Maximum, ptr.To[float64](math.MaxInt32))
	}
}

// unobserved keeps Flux from taking a resource with no status yet for ready.
func unobserved(status *schema) {
	if _, observes := status.Properties["observedGeneration"]; observes {
		status.Default = &apiextensionsv1.JSON{Raw: []byte(`{"observedGeneration":-1}`)}
	}
}

func keepUnknown(s *schema) {
	if len(s.Properties) > 0 {
		s.XPreserveUnknownFields = ptr.To(true)
	}
}

func refuseUnknown(s *schema) {
	if len(s.Properties) > 0 {
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: false}
	}
	s.Description, s.XValidations, s.XMapType, s.XListType, s.XListMapKeys, s.XIntOrString = "", nil, nil, nil, nil, false
}

func writeCRD(path string, crd *apiextensionsv1.CustomResourceDefinition) error {
	text, err := yaml.Marshal(struct {
		metav1.TypeMeta `json:",inline"`

		Metadata metav1.ObjectMeta                            `json:"metadata"`
		Spec     apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
	}{crd.TypeMeta, crd.ObjectMeta, crd.Spec})
	if err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), text...), 0o644)
}

// writeValuesSchema adds to the spec what only the operator and Helm set: runtime, and the subcharts' values.
func writeValuesSchema(dir string, spec *schema) error {
	var metadata chart.Metadata
	var defaults struct {
		Runtime map[string]json.RawMessage `json:"runtime"`
	}
	err := errors.Join(readYAML(dir+"/Chart.yaml", &metadata), readYAML(dir+"/values.yaml", &defaults))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	runtime := schema{Type: "object", Properties: map[string]schema{}}
	for name := range defaults.Runtime {
		runtime.Properties[name] = schema{}
	}
	spec.Properties["runtime"] = runtime
	for _, dependency := range metadata.Dependencies {
		spec.Properties[dependency.Name] = schema{Type: "object"}
	}
	walk(spec, refuseUnknown)
	spec.Schema = "http://json-schema.org/draft-07/schema#"
	text, err := json.MarshalIndent(spec, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(dir+"/values.schema.json", append(text, '\n'), 0o644)
}
