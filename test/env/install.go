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

// install applies the chart's RBAC and webhooks, and returns the literal variables of the operator's Deployment.
func (e *Env) install(ctx context.Context, values []string, webhookURL string) ([]string, error) {
	objects, err := Render(values)
	if err != nil {
		return nil, err
	}
	var environ []string
	for _, object := range objects {
		switch kind := object.GetKind(); {
		case kind == "Deployment":
			into := &environ
			if object.GetName() == "remora-attacher" {
				into = &e.attacherEnviron
			}
			if *into, err = literals(object); err != nil {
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

// Render returns the objects of the operator's chart, given Helm's --set arguments.
func Render(values []string) (manifest.Objects, error) { return RenderChart("remora", values) }

// RenderChart does so for any of the project's charts.
func RenderChart(chart string, values []string) (manifest.Objects, error) {
	helm, err := tools.Find("helm")
	if err != nil {
		return nil, err
	}
	args := []string{"template", "remora", filepath.Join(tools.Root(), "helm-charts", chart), "--namespace", Namespace}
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
	container := deployment.Spec.Template.Spec.Containers[0]
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			environ = append(environ, variable.Name+"="+variable.Value)
		} else if variable.ValueFrom.ResourceFieldRef != nil {
			environ = append(environ, fmt.Sprint(variable.Name, "=", container.Resources.Limits.Memory().Value()))
		}
	}
	return environ, nil
}
