package helmctl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/releaseutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// manifest is what a chart has just rendered: the only objects that the operator applies.
type manifest struct {
	text string
	// objects maps a kind to its one object, as JSON.
	objects map[string]json.RawMessage
}

// parseManifest holds a chart to its contract: at most one object of each of the Dependents, named after the release,
// in the owner's namespace.
func parseManifest(text string, release client.ObjectKey) (manifest, error) {
	m := manifest{text: text, objects: map[string]json.RawMessage{}}
	for _, document := range releaseutil.SplitManifests(text) {
		object, head, err := parseObject([]byte(document))
		switch {
		case err != nil:
			return m, err
		case head.Kind == "":
		case dependents[head.Kind] == nil || m.objects[head.Kind] != nil || head.ObjectKey != release:
			return m, fmt.Errorf("the chart may not render %s %s", head.Kind, head.ObjectKey)
		default:
			m.objects[head.Kind] = object
		}
	}
	return m, nil
}

// identity is all that decides which object a document stands for.
type identity struct {
	metav1.TypeMeta
	client.ObjectKey
	// isList follows from the mere presence of items, whatever the kind.
	isList bool
}

// parseObject returns a YAML or JSON document as JSON with sorted keys.
func parseObject(document []byte) (json.RawMessage, identity, error) {
	var head struct {
		metav1.PartialObjectMetadata
		Items json.RawMessage `json:"items"`
	}
	object, err := yaml.YAMLToJSON(document)
	if err == nil {
		err = utiljson.Unmarshal(object, &head)
	}
	return object, identity{head.TypeMeta, client.ObjectKeyFromObject(&head), head.Items != nil}, err
}

func (m manifest) kinds() []string { return slices.Sorted(maps.Keys(m.objects)) }

// baseline is what Helm may know of a stored manifest. It has exactly the rendered objects, so Helm deletes none, and
// takes from a stored one only what a three-way merge needs: the fields that the chart no longer sets.
func (m manifest) baseline(stored string) string {
	const maxDocuments = 32
	objects, documents := maps.Clone(m.objects), releaseutil.SplitManifests(stored)
	if len(documents) > maxDocuments {
		documents = nil
	}
	for _, document := range documents {
		if object, head, err := parseObject([]byte(document)); err == nil && m.isEarlier(head, object) {
			objects[head.Kind] = object
		}
	}
	var text strings.Builder
	for _, kind := range m.kinds() {
		fmt.Fprintf(&text, "---\n%s\n", objects[kind])
	}
	return text.String()
}

// isEarlier reports whether stored is another version of a rendered object, and merges with it cleanly.
func (m manifest) isEarlier(id identity, stored json.RawMessage) (ok bool) {
	// The merge panics on some malformed lists. Helm would run it on a goroutine of its own, and end the process.
	defer func() { ok = recover() == nil && ok }()
	rendered := m.objects[id.Kind]
	if _, want, _ := parseObject(rendered); rendered == nil || id != want {
		return false
	}
	typed := dependents[id.Kind]()
	schema, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil || utiljson.Unmarshal(stored, typed) != nil {
		return false
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(stored, rendered, rendered, schema, true)
	if err != nil {
		return false
	}
	merged, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(rendered, patch, schema)
	return err == nil && bytes.Equal(merged, rendered)
}
