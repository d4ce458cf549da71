package integration

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/test/tools"
)

func TestEachPresetsSamplesAreAdmitted(t *testing.T) {
	t.Parallel()
	create(t, shared, &corev1.Namespace{ObjectMeta: named("", "monitoring")}, &corev1.Namespace{ObjectMeta: named("", "shop")})
	readyNamespace(t, shared)
	for _, name := range preset.Names() {
		files, err := filepath.Glob(filepath.Join(tools.Root(), "config", "samples", strings.Replace(name, preset.Custom, "javaagent", 1)+"*.yaml"))
		require.NoError(t, err)
		require.NotEmpty(t, files, name)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			for document := range strings.SplitSeq(string(text), "\n---\n") {
				object := &unstructured.Unstructured{}
				require.NoError(t, yaml.Unmarshal([]byte(document), object), file)
				object.SetNamespace(cmp.Or(object.GetNamespace(), "shop"))
				require.NoError(t, shared.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict")), file)
			}
		}
	}
}
