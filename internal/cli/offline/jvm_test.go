//go:build linux

package offline

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/test/jvms"
)

var reference = regexp.MustCompile(`\$\$|\$\(([^)]*)\)`)

// environment follows Kubernetes' rules: the spec's entries come after what the image and envFrom set, and may
// refer to earlier ones. Each valueFrom stands for sourced.
func environment(container corev1.Container, inherited map[string]string, sourced string) []string {
	var env []string
	for name, value := range inherited {
		env = append(env, name+"="+value)
	}
	defined := map[string]string{}
	for _, variable := range container.Env {
		value := reference.ReplaceAllStringFunc(variable.Value, func(match string) string {
			if match == "$$" {
				return "$"
			}
			if value, ok := defined[match[2:len(match)-1]]; ok {
				return value
			}
			return match
		})
		if variable.ValueFrom != nil {
			value = sourced
		}
		defined[variable.Name] = value
		env = append(env, variable.Name+"="+value)
	}
	return env
}

// TestTheAppKeepsItsOptions runs the init containers' commands, and then a real JVM in the app's environment.
func TestTheAppKeepsItsOptions(t *testing.T) {
	helper, err := jvms.BuildHelper(t.TempDir())
	require.NoError(t, err)
	const own, args = "-Down=kept", "$$ $(POD_NAME) 'a b'"
	const source = "valueFrom: {configMapKeyRef: {name: c, key: k}}"
	tool := func(value string) string { return "{name: JAVA_TOOL_OPTIONS, value: '" + value + "'}" }
	for name, test := range map[string]struct {
		env, annotation string
		inherited       map[string]string
	}{
		"literal":             {env: tool(own)},
		"image or envFrom":    {inherited: map[string]string{"JAVA_TOOL_OPTIONS": own}},
		"valueFrom":           {env: "{name: JAVA_TOOL_OPTIONS, " + source + "}"},
		"reference":           {env: "{name: WORD, value: kept}, " + tool("-Down=$(WORD)")},
		"near the size limit": {env: tool("-Dpad=" + strings.Repeat("x", 990) + " " + own)},
		"at the count limit":  {env: tool(strings.Repeat("-Da=b ", 63) + own)},
		"the other variable":  {env: "{name: _JAVA_OPTIONS, value: " + own + "}"},
		"both sourced":        {env: "{name: JAVA_TOOL_OPTIONS, " + source + "}, {name: _JAVA_OPTIONS, " + source + "}"},
		"named and sourced":   {env: "{name: _JAVA_OPTIONS, " + source + "}", annotation: ", remora.dev/java-options-var: _JAVA_OPTIONS"},
	} {
		result, err := run(t, strings.Replace(agent, "image: a", fmt.Sprintf("image: a, args: %q", args), 1)+
			pod(asks+test.annotation, "containers: [{name: app, env: ["+test.env+"]}]"))
		require.NoError(t, err)
		var injected corev1.Pod
		require.NoError(t, json.Unmarshal(result.Pods[0], &injected))
		require.Len(t, injected.Spec.InitContainers, 3, name)

		for _, major := range jvms.Versions {
			t.Run(fmt.Sprint(name, " on ", major), func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				install := exec.Command(helper, "install", "--dir", dir)
				install.Env = environment(injected.Spec.InitContainers[0], nil, "x")
				require.NoError(t, install.Run())
				destination := strings.Replace(injected.Spec.InitContainers[1].Command[3], settings.Dir, dir, 1)
				require.NoError(t, exec.Command(helper, "copy", jvms.Agent(t, "probe"), destination).Run())

				java := jvms.Command(t, major)
				java.Env = nil
				for _, variable := range environment(injected.Spec.Containers[0], test.inherited, own) {
					java.Env = append(java.Env, strings.ReplaceAll(variable, settings.Dir+"/", dir+"/"))
				}
				app := jvms.StartCommand(t, java)
				assert.Equal(t, "kept", app.Property("own"))
				assert.Equal(t, "1", app.Property("probe.loads"))
				assert.Equal(t, args, app.Property("probe.args"))
			})
		}
	}
}
