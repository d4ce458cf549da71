package install

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/test/manifest"
)

func TestEveryInstallGivesTheSameOperator(t *testing.T) {
	for _, test := range []struct {
		name  string
		got   manifest.Objects
		flags []string
	}{
		{"install.yaml", read(t, "install.yaml"), nil},
		{"kustomize", parse(t, kustomize(t, "resources: [config/default]")), nil},
		{
			"kustomize with another namespace and image",
			parse(t, kustomize(t, `{resources: [config/default], namespace: ops, images: [{name: remora.dev/remora, newName: m.io/r, newTag: "2"}]}`)),
			[]string{"--namespace=ops", "--set=images.remora=m.io/r:2"},
		},
		{
			"kustomize with the sidecar",
			parse(t, kustomize(t, "{resources: [config/default], components: [config/components/collector-sidecar]}")),
			[]string{"--set=tracing.sidecar.enabled=true"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			want, got := byName(t, render(t, test.flags...)), byName(t, test.got)
			assert.Len(t, got, len(want))
			for name := range want {
				assert.Equal(t, want[name], got[name], "%s differs from the chart's: run make generate", name)
			}
		})
	}
}

// byName gives each object as YAML. Helm leaves the Namespace to the user.
func byName(t *testing.T, objects manifest.Objects) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, object := range objects {
		var content any = object.Object
		switch object.GetKind() {
		case "Namespace":
			continue
		case "Deployment":
			var d appsv1.Deployment
			require.NoError(t, manifest.Convert(object, &d))
			sortVariables(t, d.Spec.Template.Spec.Containers)
			content = d
		}
		text, err := yaml.Marshal(content)
		require.NoError(t, err)
		texts[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = string(text)
	}
	return texts
}

// sortVariables undoes the shuffling of patches, after checking the one order that matters:
// the kubelet expands only references to earlier variables.
func sortVariables(t *testing.T, containers []corev1.Container) {
	t.Helper()
	for _, container := range containers {
		for i, v := range container.Env {
			for _, later := range container.Env[i:] {
				assert.False(t, strings.Contains(v.Value, "$("+later.Name+")"), "%s comes before %s", v.Name, later.Name)
			}
		}
		slices.SortFunc(container.Env, func(a, b corev1.EnvVar) int { return cmp.Compare(a.Name, b.Name) })
	}
}
