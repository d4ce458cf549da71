package tracing

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
)

// The service names of Remora's processes.
const (
	ServiceOperator = "remora-operator"
	ServiceAttacher = "remora-attacher"
)

// The variables by which the operator's Deployment describes its surroundings.
const (
	// EnvSidecar is the address of a collector in the operator's pod.
	EnvSidecar = "TRACING_SIDECAR_ADDRESS"
	// EnvRelay is the address at which attachers reach the operator's relay.
	EnvRelay = "TRACING_RELAY_ADDRESS"
	// EnvHostIP is the IP of the operator's node.
	EnvHostIP = "HOST_IP"
)

// Options configure Setup. The standard OTEL_* variables are read as well.
type Options struct {
	// Service is ServiceOperator or ServiceAttacher.
	Service string
	// Disabled turns tracing off.
	Disabled bool
	// Endpoint is the value of --jaeger-agent-hostport. It wins over OTEL_EXPORTER_OTLP_ENDPOINT.
	// With neither, spans wait for Retarget.
	Endpoint string
	// Log is told when export fails and when it resumes.
	Log logr.Logger
}

// config is the options and the environment, checked.
type config struct {
	disabled bool
	// external is the collector that a flag or variable names. fromFlag tells which.
	external       Target
	fromFlag       bool
	sidecar, relay string

	queueSize, batchSize int
	linger, timeout      time.Duration
}

func readConfig(o Options) (config, error) {
	c := config{fromFlag: o.Endpoint != ""}
	c.disabled = o.Disabled || isTrue(os.Getenv("OTEL_SDK_DISABLED")) || os.Getenv("OTEL_TRACES_EXPORTER") == "none"
	var errs []error
	check := func(name string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	var err error
	if c.fromFlag {
		c.external, err = ParseEndpoint(o.Endpoint)
		check("--jaeger-agent-hostport (JAEGER_AGENT_HOSTPORT)", err)
	}
	if c.disabled {
		return c, errors.Join(errs...)
	}
	if v := otlpEnv("ENDPOINT"); !c.fromFlag && v.value != "" {
		c.external, err = ParseEndpoint(v.value)
		check(v.name, err)
		// The OTLP specification makes TLS the default for a bare address.
		c.external.TLS = c.external.TLS || !strings.Contains(v.value, "://") && !isTrue(otlpEnv("INSECURE").value)
	}
	c.external.fromEnv = c.external.Address != ""
	for v, only := range map[variable]string{otlpEnv("PROTOCOL"): "grpc", env("OTEL_TRACES_EXPORTER"): "otlp"} {
		if v.value != "" && v.value != only {
			check(v.name, fmt.Errorf("%q is not supported; Remora exports OTLP over gRPC, so use %s", v.value, only))
		}
	}
	for _, v := range []variable{otlpEnv("CERTIFICATE"), otlpEnv("CLIENT_CERTIFICATE"), otlpEnv("CLIENT_KEY")} {
		if v.value != "" {
			_, err = os.Stat(v.value)
			check(v.name, err)
		}
	}
	address := func(name string) string {
		value := env(name).value
		if _, _, err := net.SplitHostPort(value); value != "" {
			check(name, err)
		}
		return value
	}
	c.sidecar, c.relay = address(EnvSidecar), address(EnvRelay)
	number := func(name string, fallback int) int {
		value := env(name).value
		n, err := strconv.Atoi(value)
		if value != "" && (err != nil || n < 1) {
			check(name, fmt.Errorf("%q is not a positive whole number", value))
		}
		if n < 1 {
			return fallback
		}
		return n
	}
	c.queueSize, c.batchSize = number("OTEL_BSP_MAX_QUEUE_SIZE", 4096), number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 256)
	c.linger = time.Duration(number("OTEL_BSP_SCHEDULE_DELAY", 500)) * time.Millisecond
	c.timeout = time.Duration(number("OTEL_BSP_EXPORT_TIMEOUT", 10_000)) * time.Millisecond
	return c, errors.Join(errs...)
}

type variable struct{ name, value string }

func env(name string) variable { return variable{name, strings.TrimSpace(os.Getenv(name))} }

// otlpEnv returns an exporter variable in its form for traces, or else in its general form.
func otlpEnv(suffix string) variable {
	if v := env("OTEL_EXPORTER_OTLP_TRACES_" + suffix); v.value != "" {
		return v
	}
	return env("OTEL_EXPORTER_OTLP_" + suffix)
}

func isTrue(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "true") }
