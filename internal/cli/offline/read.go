package offline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	sigsjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// The limits keep a wrong file from filling memory. YAML takes many times its size to parse, and JSON does not.
const (
	maxInputBytes = 32 << 20
	maxYAMLBytes  = 4 << 20
	maxObjects    = 20_000
	// maxNesting is how many lists may lie inside one another. Each is read once for every list around it.
	maxNesting = 4
)

// Object is one object of the input.
type Object struct {
	metav1.TypeMeta `json:",inline"`

	// where names the file and the document, for errors.
	where string
	raw   json.RawMessage
}

// Read parses a stream of YAML or JSON documents, in UTF-8 or with a byte order mark. Lists are flattened.
func Read(name string, in io.Reader) ([]Object, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxInputBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(text) > maxInputBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxInputBytes>>20)
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	var objects []Object
	for n := 1; ; n++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		where := fmt.Sprintf("%s, document %d", name, n)
		var values []json.RawMessage
		if err == nil {
			values, err = toJSON(document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
		if objects, err = flatten(objects, where, metav1.TypeMeta{}, values, 0); err != nil {
			return nil, err
		}
	}
}

var topLevelKind = regexp.MustCompile(`(?m)^kind:`)

// toJSON takes one YAML document, or JSON values one after the other.
func toJSON(document []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for decoder := json.NewDecoder(bytes.NewReader(document)); ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err != nil && len(values) > 0 && values[0][0] == '{' {
			return nil, err
		}
		if err != nil {
			break
		}
		values = append(values, value)
	}
	if len(document) > maxYAMLBytes {
		return nil, fmt.Errorf("it is YAML of over %d MiB: give a List of that size as JSON, or its items as documents", maxYAMLBytes>>20)
	}
	// YAML would let the second object replace the first in silence.
	if len(topLevelKind.FindAllIndex(document, 2)) > 1 {
		return nil, errors.New("kind is given twice: is a --- missing between two objects?")
	}
	value, err := yaml.YAMLToJSON(document)
	return []json.RawMessage{value}, err
}

// flatten appends objects. The items of a typed list, such as a PodList, may leave their kind to it.
func flatten(objects []Object, where string, implied metav1.TypeMeta, values []json.RawMessage, depth int) ([]Object, error) {
	for _, raw := range values {
		if string(raw) == "null" {
			continue
		}
		object := Object{TypeMeta: implied, where: where, raw: raw}
		if raw[0] != '{' || decode(raw, &object) != nil || object.Kind == "" || object.APIVersion == "" {
			return nil, fmt.Errorf("%s is not a Kubernetes object: it needs apiVersion and kind", where)
		}
		itemKind, isList := strings.CutSuffix(object.Kind, "List")
		switch {
		case isList && depth == maxNesting:
			return nil, fmt.Errorf("%s nests lists more than %d deep", where, maxNesting)
		case len(objects) == maxObjects:
			return nil, fmt.Errorf("%s is past the limit of %d objects in one input", where, maxObjects)
		case !isList && len(raw) > maxYAMLBytes:
			return nil, fmt.Errorf("%s has an object of over %d MiB, which no API server takes", where, maxYAMLBytes>>20)
		}
		if !isList {
			var err error
			if object.raw, err = asSent(raw); err != nil {
				return nil, fmt.Errorf("%s: %w", where, err)
			}
			objects = append(objects, object)
			continue
		}
		var list struct {
			Items []json.RawMessage `json:"items"`
		}
		err := decode(raw, &list)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
		if objects, err = flatten(objects, where, metav1.TypeMeta{APIVersion: object.APIVersion, Kind: itemKind}, list.Items, depth+1); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// asSent is an object as kubectl sends it, which makes 9404 of 9404.0.
func asSent(raw json.RawMessage) (json.RawMessage, error) {
	var object any
	if err := decode(raw, &object); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

// decode reads JSON as the API server does.
func decode(raw []byte, into any) error {
	err := sigsjson.UnmarshalCaseSensitivePreserveInts(raw, into)
	if err != nil && strings.HasSuffix(err.Error(), "of type string") {
		return fmt.Errorf(`%w; put the value in quotes, as in "true"`, err)
	}
	return err
}
