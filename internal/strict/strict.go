// Package strict decodes Remora's resources and refuses unknown fields by name.
//
// The API server keeps unknown fields in chart values, so that a typo is refused here and not pruned in silence.
package strict

import (
	"encoding/json"
	"strings"

	sigsjson "sigs.k8s.io/json"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// Decode fills into from JSON. It reports mistakes under spec only: the rest may come from a newer server.
func Decode(data []byte, into v1alpha1.Resource) error {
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

// DecodeObject is Decode for an unstructured object.
func DecodeObject(object json.Marshaler, into v1alpha1.Resource) error {
	data, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return Decode(data, into)
}
