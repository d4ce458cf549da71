package install

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/tools"
)

const (
	chart     = "helm-charts/remora"
	namespace = "remora-system"
)

// command prepares a program to run at the top of the checkout, where no cluster is in reach.
func command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = tools.Root()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull, "HELM_KUBECONTEXT=")
	return cmd
}

func try(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return out, nil
}

func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	out, err := try(cmd)
	require.NoError(t, err)
	return out
}

func parse(t *testing.T, data []byte) manifest.Objects {
	t.Helper()
	objects, err := manifest.Parse(data)
	require.NoError(t, err)
	return objects
}

func read(t *testing.T, pattern string) manifest.Objects {
	t.Helper()
	objects, err := manifest.Read(filepath.Join(tools.Root(), pattern))
	require.NoError(t, err)
	return objects
}

func template(t *testing.T, flags ...string) *exec.Cmd {
	t.Helper()
	return command(tools.Path(t, "helm"), append([]string{"template", "remora", chart, "--namespace=" + namespace, "--kube-version=1.30.0"}, flags...)...)
}

func render(t *testing.T, flags ...string) manifest.Objects {
	t.Helper()
	return parse(t, output(t, template(t, flags...)))
}

// kustomize builds a kustomization in which "config" is the checkout's.
func kustomize(t *testing.T, kustomization string) []byte {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "config"), os.DirFS(filepath.Join(tools.Root(), "config"))))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o644))
	return output(t, command(tools.Path(t, "kubectl"), "kustomize", dir))
}

func get[T any](t *testing.T, objects manifest.Objects, kind, name string) (object T) {
	t.Helper()
	require.NoError(t, objects.Get(kind, name, &object))
	return object
}

func operatorPod(t *testing.T, objects manifest.Objects) corev1.PodTemplateSpec {
	t.Helper()
	return get[appsv1.Deployment](t, objects, "Deployment", "remora").Spec.Template
}

// variables gives each variable's value, or the path of the field that it comes from.
func variables(t *testing.T, container corev1.Container) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, v := range container.Env {
		require.NotContains(t, values, v.Name, "the variable is set twice")
		values[v.Name] = v.Value
		if v.ValueFrom != nil && v.ValueFrom.FieldRef != nil {
			values[v.Name] = v.ValueFrom.FieldRef.FieldPath
		}
	}
	return values
}
