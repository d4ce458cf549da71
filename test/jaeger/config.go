package jaeger

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/test/ports"
	"remora.dev/remora/test/tools"
)

// ReceiverFlag moves a configuration's OTLP gRPC port to the address that follows it.
const ReceiverFlag = "--set=receivers.otlp.protocols.grpc.endpoint="

// Render decodes one template of a chart in helm-charts.
func Render(into any, chart, template string, flags ...string) error {
	helm, err := tools.Find("helm")
	if err != nil {
		return err
	}
	args := []string{"template", "remora", filepath.Join(tools.Root(), "helm-charts", chart), "--show-only", "templates/" + template}
	out, err := exec.Command(helm, append(args, flags...)...).Output()
	if err != nil {
		return fmt.Errorf("helm %v: %w", args, err)
	}
	return yaml.Unmarshal(out, into)
}

// ChartConfig returns the configuration that the tracing-instance chart gives Jaeger.
func ChartConfig() (string, error) {
	var config corev1.ConfigMap
	err := Render(&config, "tracing-instance", "config.yaml")
	return config.Data["config.yaml"], err
}

// Loopback is how to run a configuration of the chart's with only its ports changed.
type Loopback struct {
	Args []string
	// UI and Health are the new addresses of those ports.
	UI, Health string
}

// OnLoopback moves the OTLP gRPC port to otlp, and every other to a free address.
func OnLoopback(config, otlp string) (l Loopback, err error) {
	free := func() string {
		address, failure := ports.Reserve()
		err = errors.Join(err, failure)
		return address.String()
	}
	l.UI, l.Health = free(), free()
	l.Args = []string{
		"--config=yaml:" + config, ReceiverFlag + otlp,
		"--set=receivers.otlp.protocols.http.endpoint=" + free(),
		"--set=extensions.jaeger_query.http.endpoint=" + l.UI,
		"--set=extensions.jaeger_query.grpc.endpoint=" + free(),
		"--set=extensions.healthcheckv2.http.endpoint=" + l.Health,
	}
	return l, err
}
