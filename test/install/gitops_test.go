package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/tools"
)

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch typed := value.(type) {
	case string:
		return lua.LString(typed)
	case float64:
		return lua.LNumber(typed)
	case bool:
		return lua.LBool(typed)
	case []any:
		for _, item := range typed {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range typed {
			table.RawSetString(key, toLua(state, item))
		}
	}
	return table
}

// TestArgoCDHealth runs the checks as Argo CD does: in gopher-lua, with its base and table libraries alone.
func TestArgoCDHealth(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(tools.Root(), "config/gitops/argocd-health.yaml"))
	require.NoError(t, err)
	var config struct{ Data map[string]string }
	require.NoError(t, yaml.Unmarshal(text, &config))
	require.Len(t, config.Data, 3)

	const ready = `"observedGeneration":2,"conditions":[{"type":"Ready","status":"True"}`
	for rest, want := range map[string]string{
		`"spec":{}`:                          "Progressing",
		`"status":{"observedGeneration":-1}`: "Progressing",
		`"status":{"observedGeneration":1,"conditions":[{"type":"Ready","status":"True"}]}`:                             "Progressing",
		`"status":{"observedGeneration":2,"conditions":[{"type":"Ready","status":"False","reason":"Checking"}]}`:        "Progressing",
		`"status":{"observedGeneration":2,"conditions":[{"type":"Ready","status":"False","reason":"ImagePullFailed"}]}`: "Degraded",
		`"status":{` + ready + `]}`:                                                                                           "Healthy",
		`"spec":{"paused":true},"status":{` + ready + `]}`:                                                                    "Suspended",
		`"status":{` + ready + `,{"type":"RolledOut","status":"Unknown"}]}`:                                                   "Healthy",
		`"status":{` + ready + `,{"type":"RolledOut","status":"False","reason":"RolloutUndone"}]}`:                            "Degraded",
		`"status":{"rollout":{},` + ready + `,{"type":"RolledOut","status":"False","reason":"RolloutPaused"}]}`:               "Suspended",
		`"status":{"rollout":{"failed":["a"]},` + ready + `,{"type":"RolledOut","status":"False","reason":"RolloutPaused"}]}`: "Degraded",
	} {
		var object any
		require.NoError(t, json.Unmarshal([]byte(`{"metadata":{"generation":2},`+rest+`}`), &object))
		for key, script := range config.Data {
			state := lua.NewState(lua.Options{SkipOpenLibs: true})
			lua.OpenBase(state)
			lua.OpenTable(state)
			state.SetGlobal("obj", toLua(state, object))
			require.NoError(t, state.DoString(script), key)
			assert.Equal(t, want, state.GetField(state.Get(-1), "status").String(), rest)
			state.Close()
		}
	}
}

func ofKind(t *testing.T, objects manifest.Objects, kind string) *unstructured.Unstructured {
	t.Helper()
	for _, object := range objects {
		if object.GetKind() == kind {
			return object
		}
	}
	require.FailNow(t, "there is no "+kind)
	return nil
}

func TestTheChartSuitsGitOps(t *testing.T) {
	template := func(values string) manifest.Objects {
		return parse(t, output(t, command(tools.Path(t, "helm"), "template", "remora", chart, "--namespace", namespace, "--set",
			"monitoring.serviceMonitor.enabled=true,monitoring.dashboard.enabled=true,monitoring.dashboard.kind=GrafanaDashboard"+values)))
	}
	objects, relabelled := template(""), template(",monitoring.dashboard.instanceLabels.team=platform")
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		assert.Equal(t, "true", ofKind(t, objects, kind).GetAnnotations()["admissions.enforcer/disabled"], "AKS leaves a %s alone", kind)
	}
	selected, _, err := unstructured.NestedStringMap(ofKind(t, objects, "ServiceMonitor").Object, "spec", "selector", "matchLabels")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"app.kubernetes.io/name": "remora", "remora.dev/component": "operator"}, selected, "no label that Argo CD overwrites")
	assert.Equal(t, "remora", ofKind(t, objects, "GrafanaDashboard").GetName())
	for _, kind := range []string{"GrafanaDashboard", "GrafanaDatasource"} {
		assert.NotEqual(t, ofKind(t, objects, kind).GetName(), ofKind(t, relabelled, kind).GetName(), "an instanceSelector is immutable")
	}
}
