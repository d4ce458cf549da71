package env

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/tools"
)

// install applies the chart's RBAC and webhooks, and returns the literal variables of its Deployment.
func (e *Env) install(ctx context.Context, values []string, webhookURL string) ([]string, error) {
	objects, err := render(values)
	if err != nil {
		return nil, err
	}
	var environ []string
	for _, object := range objects {
		switch kind := object.GetKind(); {
		case kind == "Deployment":
			if environ, err = literals(object); err != nil {
				return nil, err
			}
			continue
		case strings.HasSuffix(kind, "WebhookConfiguration"):
			for _, webhook := range object.Object["webhooks"].([]any) {
				path, _, _ := unstructured.NestedString(webhook.(map[string]any), "clientConfig", "service", "path")
				webhook.(map[string]any)["clientConfig"] = map[string]any{"url": webhookURL + path}
			}
		case !strings.Contains(kind, "Role"):
			continue
		}
		err := e.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return environ, nil
}

func render(values []string) (manifest.Objects, error) {
	helm, err := tools.Find("helm")
	if err != nil {
		return nil, err
	}
	args := []string{"template", "remora", filepath.Join(tools.Root(), "helm-charts", "remora"), "--namespace", Namespace}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	command := exec.Command(helm, args...)
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("helm template: %w", err)
	}
	return manifest.Parse(out)
}

func literals(object *unstructured.Unstructured) ([]string, error) {
	var deployment appsv1.Deployment
	if err := manifest.Convert(object, &deployment); err != nil {
		return nil, err
	}
	var environ []string
	for _, variable := range deployment.Spec.Template.Spec.Containers[0].Env {
		// The relay would listen beyond loopback.
		if variable.ValueFrom == nil && variable.Name != "TRACING_RELAY_ADDRESS" {
			environ = append(environ, variable.Name+"="+variable.Value)
		}
	}
	return environ, nil
}
