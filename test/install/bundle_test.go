package install

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/version"
	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/olm"
	"remora.dev/remora/test/tools"
)

type permissions []struct {
	ServiceAccountName string              `json:"serviceAccountName"`
	Rules              []rbacv1.PolicyRule `json:"rules"`
}

// csv is the part of a ClusterServiceVersion that must agree with the chart.
type csv struct {
	Spec struct {
		Install struct {
			Spec struct {
				Permissions        permissions `json:"permissions"`
				ClusterPermissions permissions `json:"clusterPermissions"`
				Deployments        []struct {
					Name string                `json:"name"`
					Spec appsv1.DeploymentSpec `json:"spec"`
				} `json:"deployments"`
			} `json:"spec"`
		} `json:"install"`
		RelatedImages []struct {
			Name  string `json:"name"`
			Image string `json:"image"`
		} `json:"relatedImages"`
	} `json:"spec"`
}

func TestBundlePassesTheValidators(t *testing.T) {
	tools.Path(t, "operator-sdk")
	out, err := command("make", "--silent", "bundle-validate").CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "All validation tests have completed successfully")
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, "level=warning") {
			// A rule names no version, so the validator takes these for their removed v1beta1.
			assert.Regexp(t, `removed in v1\.25\..* for ((events|cronjobs): \([^)]*\),)+"$`, strings.TrimSpace(line))
		}
	}
}

func TestBundleHasTheChartsRights(t *testing.T) {
	install := get[csv](t, read(t, "bundle/manifests/*.yaml"), "ClusterServiceVersion", olm.CSV).Spec.Install.Spec
	objects := render(t, "--set=watchNamespaces={"+namespace+"},webhook.certManager.enabled=true")
	rules := func(kind, name string) []rbacv1.PolicyRule { return get[rbacv1.Role](t, objects, kind, name).Rules }

	require.Len(t, install.ClusterPermissions, 2)
	require.Len(t, install.Permissions, 2)
	for _, granted := range install.ClusterPermissions {
		assert.ElementsMatch(t, rules("ClusterRole", granted.ServiceAccountName), granted.Rules)
	}
	for _, granted := range install.Permissions {
		assert.ElementsMatch(t, append(rules("Role", granted.ServiceAccountName), rules("Role", granted.ServiceAccountName+"-leader")...), granted.Rules)
	}
}

func TestBundleHasTheChartsDeployments(t *testing.T) {
	generate := command(tools.Path(t, "operator-sdk"), "generate", "bundle", "--quiet", "--manifests", "--stdout", "--package=remora", "--version="+version.Version)
	generate.Dir = t.TempDir()
	generate.Stdin = bytes.NewReader(kustomize(t, "{resources: [config/manifests], components: [config/components/collector-sidecar]}"))

	for sidecar, bundle := range map[string]manifest.Objects{"false": read(t, "bundle/manifests/*.yaml"), "true": parse(t, output(t, generate))} {
		flags := []string{"--set=tracing.sidecar.enabled=" + sidecar}
		related := map[string]string{"remora": images.Set{}.Remora(), "jaeger": images.DefaultJaeger}
		for name, image := range preset.Images() {
			flags = append(flags, "--set=images.presets."+name+"="+image)
			related[name] = image
		}
		spec := get[csv](t, bundle, "ClusterServiceVersion", olm.CSV).Spec
		require.Len(t, spec.Install.Spec.Deployments, 2)
		for _, got := range spec.Install.Spec.Deployments {
			want := get[appsv1.Deployment](t, render(t, flags...), "Deployment", got.Name).Spec
			program := &want.Template.Spec.Containers[0]
			program.Env = append(program.Env, corev1.EnvVar{Name: "WATCH_NAMESPACE", ValueFrom: &corev1.EnvVarSource{
				FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['olm.targetNamespaces']"},
			}})
			sortVariables(t, slices.Concat(want.Template.Spec.Containers, got.Spec.Template.Spec.Containers))
			assert.Equal(t, want, got.Spec)
			assert.Equal(t, sidecar == "true", len(got.Spec.Template.Spec.Containers) == 2, "%s has the sidecar", got.Name)
		}

		listed := map[string]string{}
		for _, image := range spec.RelatedImages {
			listed[image.Name] = image.Image
		}
		assert.Equal(t, related, listed)
	}
}

func TestCatalogNamesTheBundlesImage(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "catalog")
	output(t, command("make", "catalog", "CATALOG_DIR="+dir, "IMAGE=m.io:5000/remora:"+version.Version))

	catalog, err := os.ReadFile(filepath.Join(dir, "remora", "catalog.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(catalog), "\nimage: m.io:5000/remora-bundle:"+version.Version+"\n")
	assert.FileExists(t, dir+".Dockerfile")
}
