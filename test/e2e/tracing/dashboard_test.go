//go:build e2e

package tracing

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/test/tools"
)

// TestTracingTheDashboardFindsFailedTraces runs the panels' own searches, on a Jaeger that is told to keep fewer traces than they ask for.
func TestTracingTheDashboardFindsFailedTraces(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Targets []struct {
				Service, Tags string
				Limit         int
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(tools.Root(), "helm-charts/remora/files/monitoring/dashboard.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &dashboard))

	ns, otlp := newNamespace(t), freeAddress(t)
	startOperator(t, ns, "TRACING_ENABLED=false")
	small, config := instance(ns, "small"), &corev1.ConfigMap{}
	small.Spec.MaxTraces = 5
	require.NoError(t, api.Create(t.Context(), small))
	eventually(t, "Jaeger's configuration", func() error {
		return api.Get(t.Context(), client.ObjectKey{Namespace: ns, Name: "remora-tracing-small"}, config)
	})
	j := startJaeger(t, config.Data["config.yaml"], otlp)

	searches := 0
	for _, panel := range dashboard.Panels {
		for _, search := range panel.Targets {
			if search.Service == "" {
				continue
			}
			searches++
			provider, err := tracing.Setup(tracing.Options{Service: search.Service, Endpoint: otlp})
			require.NoError(t, err)
			for name, outcome := range map[string]error{"good": nil, "bad": reason.AgentThrew.With("on purpose")} {
				_ = tracing.Step(t.Context(), name, func(context.Context) error { return outcome })
			}
			eventually(t, "both traces", func() error {
				all, err := j.Search(search.Service, "", search.Limit)
				if err == nil && len(all) != 2 {
					err = fmt.Errorf("there are %d", len(all))
				}
				return err
			})
			provider.Shutdown(t.Context())
			found, err := j.Search(search.Service, search.Tags, search.Limit)
			require.NoError(t, err)
			require.Len(t, found, 1)
			assert.Len(t, found[0].Named("bad"), 1)
		}
	}
	assert.Equal(t, 2, searches)
	assert.Contains(t, config.Data["config.yaml"], "enable_tracing: false")
}
