package v1alpha1

import (
	"encoding/json"
	"slices"
	"strings"

	sigsjson "sigs.k8s.io/json"

	"remora.dev/remora/internal/reason"
)

// removedFields have lost their meaning. The API server keeps them in stored resources, which must still open.
var removedFields = []string{"spec.carrier.attacher.linger", "spec.carrier.networkPolicy", "spec.attacher.linger", "spec.networkPolicy"}

// DecodeStrict fills into from JSON, and names each unknown field. The API server keeps unknown fields in chart values,
// so that a typo is refused here and not pruned in silence. Only spec counts: the rest may come from a newer server.
func DecodeStrict(data []byte, into Resource) error {
	if err := json.Unmarshal(data, into); err != nil {
		return reason.InvalidSpec.With("%v", err)
	}
	mistakes, err := sigsjson.UnmarshalStrict(data, &struct {
		Spec any `json:"spec"`
	}{into.EmptySpec()})
	if err != nil {
		return reason.InvalidSpec.With("%v", err)
	}
	var messages []string
	for _, mistake := range mistakes {
		field, ok := mistake.(sigsjson.FieldError) //nolint:errorlint // The library returns these unwrapped.
		if ok && strings.HasPrefix(field.FieldPath(), "spec.") && !slices.Contains(removedFields, field.FieldPath()) {
			messages = append(messages, mistake.Error())
		}
	}
	if len(messages) > 0 {
		return reason.InvalidSpec.With("%s", strings.Join(messages, ", "))
	}
	return nil
}

// DecodeUnstructured is DecodeStrict for an unstructured object.
func DecodeUnstructured(object json.Marshaler, into Resource) error {
	data, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return DecodeStrict(data, into)
}
