package v1alpha1

import (
	"encoding/json"
	"strings"

	sigsjson "sigs.k8s.io/json"

	"remora.dev/remora/internal/reason"
)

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
		if field, ok := mistake.(sigsjson.FieldError); ok && strings.HasPrefix(field.FieldPath(), "spec.") { //nolint:errorlint // The library returns these unwrapped.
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
