//go:build bench

package bench

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"remora.dev/remora"
	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/operator/controller/tracinginstance"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/jaeger"
	"remora.dev/remora/test/ports"
	"remora.dev/remora/test/ratio"
	"remora.dev/remora/test/tools"
)

// BenchmarkTracedReconcile compares the time in a Helm-backed kind's reconciles with tracing on and off.
// The controller runs in this process, so that both sides share its caches and its connections.
// TracingInstance has the cheapest reconcile of any kind, so tracing weighs most there.
func BenchmarkTracedReconcile(b *testing.B) {
	e, otlp := env.New(b), startBenchJaeger(b)
	startTracingController(b, e)
	instance := &v1alpha1.TracingInstance{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: "bench"}}
	timeReconciles(b, func() error { return e.Create(b.Context(), instance) })

	for _, c := range []struct {
		name, patch string
		pairs       int
		exported    bool
	}{
		{"upgrade", `{"spec": {"maxTraces": %d}}`, 151, true},
		{"idle", `{"metadata": {"annotations": {"poke": "%d"}}}`, 601, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			changes := 0
			compareTracing(b, c.pairs, func(on bool) time.Duration {
				provider, err := tracing.Setup(tracing.Options{Service: tracing.ServiceOperator, Disabled: !on, Endpoint: otlp})
				require.NoError(b, err)
				defer provider.Shutdown(b.Context())
				change := func() error {
					changes++
					return e.Patch(b.Context(), instance, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, c.patch, changes)))
				}
				// A running operator has met this instance, and its missing pod, before.
				timeReconciles(b, change)
				before := tracing.Stats()
				took := timeReconciles(b, change)
				after := tracing.Stats()
				require.Equal(b, on && c.exported, after.Exported+uint64(after.Queued) > before.Exported+uint64(before.Queued))
				return took
			})
		})
	}
}

func compareTracing(b *testing.B, pairs int, measure func(on bool) time.Duration) {
	side := func(on bool) func() float64 {
		return func() float64 { return float64(measure(on).Nanoseconds()) / 1000 }
	}
	ratio.Compare(b, "", "µs", pairs, side(true), side(false))
}

// timeReconciles returns the time inside all the reconciles that a change causes, by the controller's own metric.
func timeReconciles(b *testing.B, change func() error) time.Duration {
	before := readReconciles(b)
	require.NoError(b, change())
	ticker := time.NewTicker(25 * time.Millisecond)
	defer ticker.Stop()
	for last, deadline := before, time.Now().Add(env.Patience); ; {
		<-ticker.C
		now := readReconciles(b)
		if now == last && now.count > before.count && now.active == 0 {
			return time.Duration((now.seconds - before.seconds) * float64(time.Second))
		}
		require.True(b, time.Now().Before(deadline), "the controller does not come to rest")
		last = now
	}
}

type reconcileTotals struct{ count, seconds, active float64 }

func readReconciles(b *testing.B) (totals reconcileTotals) {
	families, err := crmetrics.Registry.Gather()
	require.NoError(b, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			switch family.GetName() {
			case "controller_runtime_reconcile_time_seconds":
				totals.count += float64(m.GetHistogram().GetSampleCount())
				totals.seconds += m.GetHistogram().GetSampleSum()
			case "controller_runtime_active_workers":
				totals.active += m.GetGauge().GetValue()
			}
		}
	}
	return totals
}

func startTracingController(b *testing.B, e *env.Env) {
	restConfig := rest.CopyConfig(e.Config)
	restConfig.Wrap(tracing.Transport)
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme: e.Scheme(), NewCache: kube.NewCache(nil, env.Namespace, helmctl.Dependents(), nil, &kube.Access{}),
		Logger:     logr.FromSlogHandler(slog.NewJSONHandler(io.Discard, nil)),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(b, err)
	hooks, err := tracinginstance.Setup(b.Context(), mgr, tracinginstance.Options{Namespace: env.Namespace})
	require.NoError(b, err)
	watches, err := helmctl.ReadWatches(remora.Assets)
	require.NoError(b, err)
	watches = slices.DeleteFunc(watches, func(w helmctl.Watch) bool { return w.Kind != v1alpha1.KindTracingInstance })
	require.NoError(b, helmctl.Setup(mgr, watches, nil, hooks))
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	b.Cleanup(func() {
		cancel()
		require.NoError(b, <-stopped)
	})
}

func startBenchJaeger(b *testing.B) (otlp string) {
	chart, err := jaeger.ChartConfig()
	require.NoError(b, err)
	otlp = ports.For(b).String()
	local, err := jaeger.OnLoopback(chart, otlp)
	require.NoError(b, err)
	process := exec.CommandContext(b.Context(), tools.Path(b, "jaeger"), local.Args...)
	require.NoError(b, process.Start())
	b.Cleanup(func() { _ = process.Wait() })
	require.NoError(b, jaeger.WaitListening(b.Context(), otlp))
	return otlp
}
