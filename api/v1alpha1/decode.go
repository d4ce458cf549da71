package v1alpha1

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Damage says what was left out when an object was decoded.
//
// The API server keeps what an earlier schema let in. Since a list fails as a whole, one such value would hide every
// other object from a cache. So each kind decodes whatever is stored, less the values that its type cannot hold.
type Damage struct {
	// Spec and Status are the first error in each, or empty.
	Spec, Status string
}

// Storable reports whether a time comes back from a status as it went in. The zero time is written as null, and a year
// of other than four digits is refused.
func Storable(t time.Time) bool { return t.UTC().Year() > 1 && t.UTC().Year() <= 9999 }

// Resource is any kind of this package that users write.
//
// +kubebuilder:object:generate=false
type Resource interface {
	metav1.Object
	runtime.Object
	// EmptySpec returns a pointer to a new spec of this kind.
	EmptySpec() any
	// Damaged says what decoding left out.
	Damaged() Damage
}

// EmptySpec implements Resource.
func (*JavaAgent) EmptySpec() any { return &JavaAgentSpec{} }

// EmptySpec implements Resource.
func (*AgentCarrier) EmptySpec() any { return &AgentCarrierSpec{} }

// EmptySpec implements Resource.
func (*TracingInstance) EmptySpec() any { return &TracingInstanceSpec{} }

// Damaged implements Resource.
func (d Damage) Damaged() Damage { return d }

// UnmarshalJSON fails only on bad metadata. See Damage.
func (a *JavaAgent) UnmarshalJSON(data []byte) (err error) {
	a.Damage, err = decode(data, &a.TypeMeta, &a.ObjectMeta, &a.Spec, &a.Status)
	return err
}

// UnmarshalJSON fails only on bad metadata. See Damage.
func (c *AgentCarrier) UnmarshalJSON(data []byte) (err error) {
	c.Damage, err = decode(data, &c.TypeMeta, &c.ObjectMeta, &c.Spec, &c.Status)
	return err
}

// UnmarshalJSON fails only on bad metadata. See Damage.
func (t *TracingInstance) UnmarshalJSON(data []byte) (err error) {
	t.Damage, err = decode(data, &t.TypeMeta, &t.ObjectMeta, &t.Spec, &t.Status)
	return err
}

// UnmarshalJSON fails only on bad metadata. See Damage.
func (r *JVMReport) UnmarshalJSON(data []byte) (err error) {
	r.Damage, err = decode(data, &r.TypeMeta, &r.ObjectMeta, &r.Spec, &r.Status)
	return err
}

func decode[Spec, Status any](data []byte, kind *metav1.TypeMeta, metadata *metav1.ObjectMeta, spec *Spec, status *Status) (Damage, error) {
	var parts struct {
		metav1.PartialObjectMetadata
		Spec   json.RawMessage `json:"spec"`
		Status json.RawMessage `json:"status"`
	}
	if err := utiljson.Unmarshal(data, &parts); err != nil {
		return Damage{}, err
	}
	*kind, *metadata = parts.TypeMeta, parts.ObjectMeta
	return Damage{Spec: salvage(parts.Spec, spec), Status: salvage(parts.Status, status)}, nil
}

// salvage decodes all of data that fits, and returns the text of the first error.
func salvage[T any](data json.RawMessage, into *T) string {
	fill := func(data []byte) error {
		*into = *new(T)
		return utiljson.Unmarshal(data, into)
	}
	damage := fill(data)
	if damage == nil || data == nil {
		return ""
	}
	fits := func(document any) bool {
		text, err := json.Marshal(document)
		return err == nil && fill(text) == nil
	}
	var document any
	if utiljson.Unmarshal(data, &document) != nil || !fits(prune(document, fits)) {
		*into = *new(T)
	}
	return damage.Error()
}

// prune returns a JSON value without its members that do not fit, or nil if the value itself does not.
func prune(value any, fits func(any) bool) any {
	if fits(value) {
		return value
	}
	switch parent := value.(type) {
	case map[string]any:
		for key, child := range parent {
			parent[key] = prune(child, func(child any) bool { return fits(map[string]any{key: child}) })
		}
	case []any:
		for i, child := range parent {
			parent[i] = prune(child, func(child any) bool { return fits([]any{child}) })
		}
		value = slices.DeleteFunc(parent, func(child any) bool { return child == nil })
	}
	if !fits(value) {
		return nil
	}
	return value
}
