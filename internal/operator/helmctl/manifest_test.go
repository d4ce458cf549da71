package helmctl

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var ours = client.ObjectKey{Namespace: "shop", Name: "ours"}

func service(metadata, rest string) string {
	return "---\n{apiVersion: v1, kind: Service, metadata: {" + metadata + "}, " + rest + "}\n"
}

const here = "name: ours, namespace: shop"

func TestAChartStaysInItsNamespaceAndKinds(t *testing.T) {
	for _, text := range []string{
		service("name: ours, namespace: bank", ""),
		service("name: theirs, namespace: shop", ""),
		service(here, "") + service(here, ""),
		"{apiVersion: v1, kind: Secret, metadata: {" + here + "}}",
	} {
		_, err := parseManifest(text, ours)
		assert.ErrorContains(t, err, "may not render", text)
	}
}

func TestBaselineTakesOnlyEarlierFieldsFromAStoredManifest(t *testing.T) {
	rendered, err := parseManifest(service(here, "spec: {ports: [{port: 80}]}"), ours)
	require.NoError(t, err)
	earlier := rendered.baseline(service(here, "spec: {ports: [{port: 80}, {port: 81}], clusterIP: None}"))
	assert.Contains(t, earlier, `"port":81`)
	assert.Contains(t, earlier, "clusterIP")

	for name, stored := range map[string]string{
		"no YAML":           "{",
		"another namespace": service("name: ours, namespace: bank", ""),
		"another name":      service("name: theirs, namespace: shop", ""),
		"another kind":      "{apiVersion: v1, kind: ConfigMap, metadata: {" + here + "}}",
		"another group":     "{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {" + here + "}}",
		"a list":            service(here, "items: [{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: bank}}]"),
		"no merge key":      service(here, "spec: {ports: [{name: a}]}"),
		"a map as the key":  service(here, "spec: {ports: [{port: {a: b}}, {port: {c: d}}]}"),
		"a directive":       service(here, "spec: {ports: [{port: 80}], $patch: delete}"),
	} {
		assert.Equal(t, rendered.baseline(""), rendered.baseline(stored), name)
	}
}
