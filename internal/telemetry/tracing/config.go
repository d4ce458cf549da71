package tracing

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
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

// EnvSidecar is the variable with the address of a collector in the same pod.
const EnvSidecar = "TRACING_SIDECAR_ADDRESS"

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
	external Target
	fromFlag bool
	sidecar  string

	queueSize, batchSize int
	linger, timeout      time.Duration
	// flush is all that a dead collector can add to a shutdown.
	flush time.Duration
}

func readConfig(o Options) (config, error) {
	var r envReader
	c := config{fromFlag: o.Endpoint != "", flush: time.Second}
	c.disabled = o.Disabled || isTrue(env("OTEL_SDK_DISABLED").value) || env("OTEL_TRACES_EXPORTER").value == "none"
	if c.fromFlag {
		c.external = r.endpoint(variable{"--jaeger-agent-hostport (JAEGER_AGENT_HOSTPORT)", o.Endpoint})
	}
	if c.disabled {
		return c, r.err
	}
	if v := otlpEnv("ENDPOINT"); !c.fromFlag && v.value != "" {
		c.external = r.endpoint(v)
		// The OTLP specification makes TLS the default for a bare address.
		c.external.TLS = c.external.TLS || !strings.Contains(v.value, "://") && !isTrue(otlpEnv("INSECURE").value)
	}
	// The SDK reads these itself, but would pass over a bad value.
	r.oneOf(otlpEnv("PROTOCOL"), "grpc")
	r.oneOf(env("OTEL_TRACES_EXPORTER"), "otlp", "none")
	r.oneOf(env("OTEL_TRACES_SAMPLER"), "always_on", "always_off", "traceidratio",
		"parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio")
	r.files(otlpEnv("CERTIFICATE"), otlpEnv("CLIENT_CERTIFICATE"), otlpEnv("CLIENT_KEY"))

	c.sidecar = r.address(env(EnvSidecar))
	c.queueSize = r.number(env("OTEL_BSP_MAX_QUEUE_SIZE"), 4096)
	c.batchSize = r.number(env("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), 256)
	c.linger = time.Duration(r.number(env("OTEL_BSP_SCHEDULE_DELAY"), 500)) * time.Millisecond
	c.timeout = time.Duration(r.number(env("OTEL_BSP_EXPORT_TIMEOUT"), 10_000)) * time.Millisecond
	return c, r.err
}

// envReader collects every bad value, each under its name.
type envReader struct{ err error }

func (r *envReader) check(v variable, err error) {
	if err != nil && v.value != "" {
		r.err = errors.Join(r.err, fmt.Errorf("%s: %w", v.name, err))
	}
}

func (r *envReader) endpoint(v variable) Target {
	target, err := ParseEndpoint(v.value)
	r.check(v, err)
	target.fromEnv = true
	return target
}

func (r *envReader) oneOf(v variable, allowed ...string) {
	if !slices.Contains(allowed, strings.ToLower(v.value)) {
		r.check(v, fmt.Errorf("%q is not supported; use %s", v.value, strings.Join(allowed, " or ")))
	}
}

func (r *envReader) files(variables ...variable) {
	for _, v := range variables {
		_, err := os.Stat(v.value)
		r.check(v, err)
	}
}

func (r *envReader) address(v variable) string {
	_, _, err := net.SplitHostPort(v.value)
	r.check(v, err)
	return v.value
}

func (r *envReader) number(v variable, fallback int) int {
	n, err := strconv.Atoi(v.value)
	if err != nil || n < 1 {
		r.check(v, fmt.Errorf("%q is not a positive whole number", v.value))
		return fallback
	}
	return n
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
