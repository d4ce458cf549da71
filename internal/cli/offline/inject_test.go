package offline

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/internal/agent/images"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func run(t *testing.T, input string) (Result, error) {
	t.Helper()
	objects, err := Read("in.yaml", strings.NewReader(input))
	if err != nil {
		return Result{}, err
	}
	return Inject(t.Context(), objects, images.Parse([]string{"RELATED_IMAGE_REMORA=example.com/remora:1"}))
}

func TestGolden(t *testing.T) {
	input, err := os.ReadFile("testdata/everything.yaml")
	require.NoError(t, err)
	result, err := run(t, string(input))
	require.NoError(t, err)
	assert.Empty(t, result.Notes)
	require.Len(t, result.Pods, 1)
	got, err := yaml.JSONToYAML(result.Pods[0])
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile("testdata/everything.golden.yaml", got, 0o644))
	}
	want, err := os.ReadFile("testdata/everything.golden.yaml")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got))
}

const (
	agent = "apiVersion: remora.dev/v1alpha1\nkind: JavaAgent\nmetadata: {name: a}\nspec: {agent: {image: a}}\n---\n"
	asks  = `remora.dev/inject-agent: "true"`
	app   = "{name: app, image: app}"
)

func pod(annotations, spec string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: p, annotations: {" + annotations + "}}\nspec: {" + spec + "}\n"
}

func TestOutcomes(t *testing.T) {
	plain := "containers: [" + app + "]"
	namespace := "apiVersion: v1\nkind: Namespace\nmetadata: {name: default, labels: {team: a}, annotations: {" + asks + "}}\n---\n"
	cronJob := func(own, job string) string {
		return "apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: c, annotations: {" + own + "}}\n" +
			"spec: {jobTemplate: {metadata: {annotations: {" + job + "}}, spec: {template: {spec: {" + plain + "}}}}}\n"
	}
	elsewhere := func(spec string) string {
		return "apiVersion: remora.dev/v1alpha1\nkind: JavaAgent\nmetadata: {name: a, namespace: other}\nspec: {agent: {image: a}, " + spec + "}\n---\n"
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(agent + pod(asks, plain))
	require.NoError(t, err)
	const loads, mounts, clean = "-javaagent", "remora-copy-a", ""
	for name, test := range map[string]struct {
		input, has, note string
		refused          int
	}{
		"pod":               {input: agent + pod(asks, plain), has: loads},
		"null lists":        {input: agent + pod(asks, "volumes: null, initContainers: [], containers: [{name: app, env: null}]"), has: loads},
		"windows line ends": {input: "\ufeff" + strings.ReplaceAll(agent+pod(asks, plain), "\n", "\r\n"), has: loads},
		"UTF-16":            {input: utf16, has: loads},
		"JSON list": {has: loads, input: agent + `{"apiVersion": "v1", "kind": "PodList", "items": [` +
			`{"metadata": {"name": "p", "annotations": {"remora.dev/inject-agent": "a"}}, "spec": {"containers": [{"name": "app"}]}}]}`},
		"a port with a decimal point": {has: loads, input: `{"apiVersion": "remora.dev/v1alpha1", "kind": "JavaAgent", "metadata": {"name": "a"}, ` +
			`"spec": {"agent": {"image": "a", "port": 9404.0}}}` + "\n---\n" + pod(asks, plain)},
		"a named variable that was unset": {input: agent + pod(asks+", remora.dev/java-options-var: JAVA_OPTS", plain), has: loads, note: "VariableWasUnset"},
		"other kinds":                     {input: "---\n# only a comment\n---\napiVersion: batch.volcano.sh/v1\nkind: Job\n---\n" + agent + pod(asks, plain), has: loads},
		"namespace":                       {input: namespace + agent + pod("", plain), has: loads},
		"selector":                        {input: namespace + elsewhere("namespaceSelector: {matchLabels: {team: a}}") + pod("", plain), has: loads},
		"cron job":                        {input: agent + cronJob(asks, ""), has: loads},
		"job template wins":               {input: agent + cronJob(asks, `remora.dev/inject-agent: "false"`), has: clean, note: "is false on Job/c"},
		"oldest comes first":              {input: strings.Replace(agent, "name: a", "name: z", 1) + agent + pod(asks, plain), has: "remora-copy-z"},
		"mount":                           {input: agent + pod(asks+", remora.dev/attach-mode: mount", plain), has: mounts},
		"live":                            {input: agent + pod(asks+", remora.dev/attach-mode: live", plain), has: clean, note: "once it runs"},
		"misspelt":                        {input: agent + pod(`remora.dev/inject: "true"`, plain), has: clean, note: "UnknownAnnotation"},
		"not a target":                    {input: elsewhere("targetNamespaces: [x]") + pod(asks, plain), note: "namespace default has none", refused: 1},
		"unknown container":               {input: agent + pod(asks+", remora.dev/containers: web", plain), note: `no container "web", only app`, refused: 1},
		"windows":                         {input: agent + pod(asks, "os: {name: windows}, "+plain), note: "Windows", refused: 1},
		"volume clash":                    {input: agent + pod(asks, "volumes: [{name: remora}], "+plain), note: "NameClash", refused: 1},
		"mount clash":                     {input: agent + pod(asks, "containers: [{name: app, volumeMounts: [{name: v, mountPath: /remora/}]}]"), note: "NameClash", refused: 1},
		"little storage":                  {input: agent + pod(asks, "containers: [{name: app, resources: {limits: {ephemeral-storage: 1Mi}}}]"), note: "StorageLimit", refused: 1},
		"trust":                           {input: agent + pod("remora.dev/trust-agents: a", plain), has: "trusted.remora.dev/a"},
		"unknown trust":                   {input: agent + pod("remora.dev/trust-agents: b", plain), note: "UnknownTrust", refused: 1},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := run(t, test.input)
			require.NoError(t, err)
			require.Len(t, result.Pods, 1)
			got := string(result.Pods[0])
			assert.Contains(t, got, test.has)
			if test.has == clean {
				assert.NotContains(t, got, "initContainers")
			}
			if test.has == mounts {
				assert.NotContains(t, got, loads)
			}
			assert.Equal(t, test.refused, result.Refused)
			assert.Equal(t, test.note == "", len(result.Notes) == 0, result.Notes)
			assert.Contains(t, strings.Join(result.Notes, "\n"), test.note)
		})
	}
}

func TestBadInput(t *testing.T) {
	for want, input := range map[string]string{
		"in.yaml, document 2: yaml: line":       agent + "a: [",
		"needs apiVersion and kind":             "hello",
		"is a --- missing":                      strings.TrimSuffix(agent, "---\n") + pod(asks, ""),
		"put the value in quotes":               pod("remora.dev/inject-agent: true", "containers: ["+app+"]"),
		"no containers":                         pod(asks, ""),
		"no spec.template":                      "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}",
		"Kubernetes serves apps/v1":             "apiVersion: v1\nkind: Deployment",
		"the kind is spelt StatefulSet":         "apiVersion: apps/v1\nkind: Statefulset",
		"the kind is spelt Pod":                 "apiVersion: v1\nkind: pod",
		`unknown field "spec.agent.img"`:        strings.Replace(agent, "image", "img", 1),
		"agent.image is not set":                strings.Replace(agent, "image: a", "", 1),
		"a JavaAgent is in remora.dev/v1alpha1": strings.Replace(agent, "v1alpha1", "v1", 1),
	} {
		_, err := run(t, input)
		assert.ErrorContains(t, err, want)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	const item, list = `{"apiVersion":"v1","kind":"Secret"}`, `{"apiVersion":"v1","kind":"List","items":[`
	for want, input := range map[string]string{
		"nests lists":   strings.Repeat(list, 1000) + item + strings.Repeat("]}", 1000),
		"20000 objects": list + strings.Repeat(item+",", maxObjects) + item + "]}",
		"as JSON":       "kind: List\n" + strings.Repeat("# a comment\n", maxYAMLBytes/10),
		"32 MiB":        strings.Repeat(" ", maxInputBytes+1),
	} {
		_, err := Read("input", strings.NewReader(input))
		assert.ErrorContains(t, err, want)
	}
	objects, err := Read("input", strings.NewReader(strings.Repeat(list, maxNesting)+item+strings.Repeat("]}", maxNesting)))
	require.NoError(t, err)
	assert.Len(t, objects, 1)
}
