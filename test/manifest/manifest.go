// Package manifest reads streams of Kubernetes objects, for generators and tests.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Objects are the documents of a stream, in order.
type Objects []*unstructured.Unstructured

// Parse reads YAML or JSON documents, and passes over empty ones.
func Parse(data []byte) (Objects, error) {
	var objects Objects
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw.Raw) == 0 {
			continue
		}
		object := new(unstructured.Unstructured)
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

// Read parses the files that match a pattern. It is an error if none does.
func Read(pattern string) (Objects, error) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	var all Objects
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		objects, err := Parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// Find returns the first object of a kind and name, or nil.
func (objects Objects) Find(kind, name string) *unstructured.Unstructured {
	for _, object := range objects {
		if object.GetKind() == kind && object.GetName() == name {
			return object
		}
	}
	return nil
}

// Get converts what Find finds into a typed object.
func (objects Objects) Get(kind, name string, into any) error {
	object := objects.Find(kind, name)
	if object == nil {
		return fmt.Errorf("there is no %s named %s", kind, name)
	}
	return Convert(object, into)
}

// Convert fills a struct from an object.
func Convert(object *unstructured.Unstructured, into any) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
}
