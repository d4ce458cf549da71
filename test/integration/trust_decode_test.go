package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/manifest"
)

type schema = apiextensionsv1.JSONSchemaProps

func readCRD(t *testing.T, e *env.Env, plural string) *unstructured.Unstructured {
	t.Helper()
	crd := &unstructured.Unstructured{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	require.NoError(t, e.Get(t.Context(), client.ObjectKey{Name: plural + ".remora.dev"}, crd))
	return crd
}

// plain is a value that a field takes, with only the members that it must have.
func plain(s *schema) any {
	switch {
	case len(s.Enum) > 0:
		return json.RawMessage(s.Enum[0].Raw)
	case s.Format == "date-time":
		return "2026-01-01T00:00:00Z"
	case s.Type == "integer" || s.XIntOrString:
		return 8
	case s.Type == "object":
		members := map[string]any{}
		for _, name := range s.Required {
			members[name] = plain(new(s.Properties[name]))
		}
		return members
	}
	return "a"
}

// odd lists values of a field's JSON type that some Go types cannot hold. The first is one that all can.
func odd(s *schema) []any {
	numbers := []any{8, 1 << 31, -1<<31 - 1, json.Number("9223372036854775808"), json.Number("1e19"), 8.5, json.Number("8.0")}
	switch {
	case s.Type == "integer":
		return numbers
	case s.XIntOrString:
		return append(numbers, "1e1.5", "1e+", "1e99999999999999999999", ".", "+", "1KiB")
	case s.Format == "date-time":
		return []any{
			plain(s), "2026-01-01t00:00:00z", "2026-01-01T00:00:00z", "2026-01-01T00:00:00+25:00", "2026-01-01T00:00:00+01:61", "2026-01-01T23:59:60Z",
			"2026-02-30T00:00:00Z", "2026-01-01T24:00:00Z", "2026-01-01T00:00:00x5Z", "2026-01-01T00:00:00", "2026-01-01 00:00:00Z", "2026-01-01T00:00:00Zt", "",
		}
	case s.Type == "string":
		// A duration has no format.
		return []any{"", "1y", "9999999999h"}
	}
	return nil
}

// eachField calls visit with every field below s, and a function that makes a document with a value there.
func eachField(s *schema, path string, document func(any) any, visit func(string, *schema, func(any) any)) {
	visit(path, s, document)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		eachField(new(s.Properties[name]), path+"."+name, func(value any) any {
			members := plain(s).(map[string]any)
			members[name] = value
			return document(members)
		}, visit)
	}
	if s.Items != nil {
		eachField(s.Items.Schema, path+"[]", func(value any) any { return document([]any{value}) }, visit)
	}
	if more := s.AdditionalProperties; more != nil && more.Schema != nil {
		eachField(more.Schema, path+".*", func(value any) any { return document(map[string]any{"a": value}) }, visit)
	}
}

// TestTrustGoDecodesAllThatTheSchemasAccept has no operator, so that no webhook stands in for a schema.
func TestTrustGoDecodesAllThatTheSchemasAccept(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	carrier := carrierIn(env.Namespace)
	carrier.Spec.Agent.Image = "a"
	type object interface {
		client.Object
		Damaged() v1alpha1.Damage
	}
	for plural, stored := range map[string]object{
		"jvmreports": &v1alpha1.JVMReport{ObjectMeta: named(env.Namespace, "a")},
		"javaagents": newAgent(env.Namespace), "agentcarriers": carrier, "tracinginstances": &v1alpha1.TracingInstance{ObjectMeta: named(env.Namespace, "a")},
	} {
		create(t, e, stored)
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, manifest.Convert(readCRD(t, e, plural), &crd))
		for _, part := range []string{"spec", "status"} {
			root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part]
			eachField(&root, plural+"."+part, func(value any) any { return map[string]any{part: value} }, func(path string, s *schema, document func(any) any) {
				for i, value := range odd(s) {
					text, err := json.Marshal(document(value))
					require.NoError(t, err)
					answer, change := stored.DeepCopyObject().(object), client.RawPatch(types.MergePatchType, text)
					if part == "spec" || plural == "jvmreports" {
						err = e.Patch(t.Context(), answer, change, client.DryRunAll)
					} else {
						err = e.Status().Patch(t.Context(), answer, change, client.DryRunAll)
					}
					if i == 0 && (s.Type != "string" || s.Format != "") {
						require.NoError(t, err, "%s is not reached", path)
					}
					assert.Zero(t, answer.Damaged(), "%s takes %v", path, value)
				}
			})
		}
	}
}

func TestTrustAStoredObjectThatGoCannotDecodeStopsNothing(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	operator := e.Operator(t, nil)
	hostile, innocent := readyNamespace(t, e), readyNamespace(t, e)
	workload := replicaSet(hostile, "halted")
	create(t, e, workload)
	const badTime = "2026-01-01t00:00:00z"
	damage := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": {
		"halts": [{"workload": "ReplicaSet/halted", "sha256": "0123", "time": %q}],
		"conditions": [{"type": "Ready", "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": %[1]q}]}}`, badTime))
	env.Eventually(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, e.Status().Patch(t.Context(), carrierIn(hostile), damage), "status.halts[0].time")
	})

	// An earlier release had no patterns, and could be without its webhook.
	require.NoError(t, operator.Stop())
	hook := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}}
	hook.SetName("remora")
	require.NoError(t, e.Delete(t.Context(), hook))
	var restore []func()
	for _, plural := range []string{"javaagents", "agentcarriers", "tracinginstances"} {
		crd := readCRD(t, e, plural)
		spec, err := json.Marshal(map[string]any{"spec": crd.Object["spec"]})
		require.NoError(t, err)
		merge(t, e, crd, regexp.MustCompile(`"pattern":"(\\.|[^"\\])*"`).ReplaceAllString(string(spec), `"pattern":""`))
		restore = append(restore, func() { merge(t, e, crd, string(spec)) })
	}
	instance := &v1alpha1.TracingInstance{ObjectMeta: named(hostile, "own")}
	create(t, e, instance)
	badSpec := func(object client.Object, spec string) error {
		return e.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
	}
	env.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, e.Status().Patch(t.Context(), carrierIn(hostile), damage))
		require.NoError(c, badSpec(newAgent(hostile), `{"agent":{"memory":"1e1.5"}}`))
		require.NoError(c, badSpec(instance, `{"resources":{"limits":{"cpu":"1e1.5"}}}`))
	})
	for _, undo := range restore {
		undo()
	}
	require.NoError(t, operator.Start(t.Context()))

	awaitInjected(t, e, newPod(innocent, asks), true)
	awaitInjected(t, e, newPod(hostile, asks), true)
	halted := newPod(hostile, asks)
	require.NoError(t, controllerutil.SetControllerReference(workload, halted, e.Scheme()))
	awaitInjected(t, e, halted, false)
	awaitCondition(t, e, newAgent(hostile), v1alpha1.ConditionReady, "InvalidSpec")
	awaitCondition(t, e, instance, v1alpha1.ConditionReady, "InvalidSpec")
	carrier := carrierIn(hostile)
	await(t, e, carrier, func(c *assert.CollectT) { assert.Zero(c, carrier.Damage) })
	awaitCondition(t, e, carrier, v1alpha1.ConditionReady, v1alpha1.ConditionReady)
	assert.Equal(t, []v1alpha1.Halt{{Workload: "ReplicaSet/halted", SHA256: "0123"}}, carrier.Status.Halts)
}

// Both times pass the schema, and would not pass it again once Go has read and written them.
func TestTrustATimeOutOfRangeFreezesNoStatus(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	for i, time := range []string{"0001-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00"} {
		conditions := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"True","reason":"R","message":"","lastTransitionTime":%q}]}}`, time)
		env.Eventually(t, func(c *assert.CollectT) {
			assert.NoError(c, shared.Status().Patch(t.Context(), carrierIn(namespace), client.RawPatch(types.MergePatchType, conditions)))
		})
		merge(t, shared, newAgent(namespace), fmt.Sprintf(`{"spec":{"agent":{"args":"%d"}}}`, i))
		awaitCondition(t, shared, newAgent(namespace), v1alpha1.ConditionReady, v1alpha1.ConditionReady)

		status, _ := podstatus.Get(map[string]string{podstatus.Key(agentName): `{"state":"Loaded","tls":{"notAfter":"` + time + `"}}`}, agentName)
		assert.Zero(t, status.TLS.NotAfter)
	}
}
