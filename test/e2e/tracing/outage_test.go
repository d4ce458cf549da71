//go:build e2e

package tracing

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const queueSize = 60

// overflow has the operator reconcile until its queue has refused spans.
func overflow(t *testing.T, op operator, namespace, prefix string) {
	t.Helper()
	before := op.metric(t, spansDropped)
	for i := 0; op.metric(t, spansDropped) < before+queueSize/2; i++ {
		require.Less(t, i, queueSize, "no span is counted as dropped")
		deploy(t, namespace, fmt.Sprintf("%s-%d", prefix, i))
	}
	assert.EqualValues(t, queueSize, op.metric(t, spansQueued))
}

func TestTracingCollectorOutage(t *testing.T) {
	ns, otlp, config := newNamespace(t), freeAddress(t), chartConfig(t)
	j := startJaeger(t, config, otlp)
	// With timeouts of an hour, anything that waited for a hanging collector would fail this test.
	op := startOperator(t, ns, "--jaeger-agent-hostport="+otlp, fmt.Sprint("OTEL_BSP_MAX_QUEUE_SIZE=", queueSize),
		"OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_EXPORTER_OTLP_TIMEOUT=3600000")
	requireExport := func(name string) {
		op.waitMetric(t, spansQueued, func(n float64) bool { return n == 0 })
		deploy(t, ns, name)
		j.waitTrace(t, operatorService, reconcileSpan, name, installPath)
	}
	requireExport("before")

	require.NoError(t, j.Process.Signal(syscall.SIGSTOP))
	overflow(t, op, ns, "hanging")
	require.NoError(t, j.Process.Signal(syscall.SIGCONT))
	requireExport("awake")

	j.kill()
	overflow(t, op, ns, "dead")
	j = startJaeger(t, config, otlp)
	requireExport("restarted")
	j.waitTrace(t, operatorService, reconcileSpan, "dead-0", installPath)

	require.NoError(t, j.Process.Signal(syscall.SIGSTOP))
	deploy(t, ns, "last")
	signalled := time.Now()
	require.NoError(t, op.Process.Signal(syscall.SIGTERM))
	assert.Zero(t, op.waitExit(t))
	t.Logf("Shutdown with a hanging collector took %s", time.Since(signalled))
	assert.Contains(t, op.output(), "Dropped spans at shutdown")
}
