//go:build e2e

package e2e

import (
	"archive/zip"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/test/rig"
	"remora.dev/remora/test/scrape"
)

// TestLiveCopyRoutes runs alone, since a copy that stalls on a busy node rightly changes its route.
func TestLiveCopyRoutes(t *testing.T) {
	carrier := env.Exclusive(t).Carrier(padded(t, witnessJAR(t), 2<<20))
	for route, directCopy := range map[string]*bool{"direct": nil, "exec": new(false)} {
		t.Run(route, func(t *testing.T) {
			r := env.For(t)
			ns := r.Namespace("live-copy-" + route)
			agent, app := witnessAgent(ns, witness, carrier), livePod(ns, "shop", r.AppImage())
			agent.Spec.Carrier.Attacher.DirectCopy = directCopy
			r.Create(agent, app)
			r.WaitCondition(agent, v1alpha1.ConditionReady)
			pod := readyPod(r, app)

			copies := scrape.Series{Name: "remora_jar_copies_total", Labels: model.LabelSet{"route": model.LabelValue(route)}}
			before := attacherMetric(t, r, copies)
			annotateLive(r, ns, "pod/shop", "inject-agent=true")
			r.WaitStatus(pod, witness, podstatus.Loaded)
			require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))
			require.EqualValues(t, 1, attacherMetric(t, r, copies)-before)
			requireUnharmed(t, r, pod)
		})
	}
}

func attacherMetric(t testing.TB, r *rig.Rig, series scrape.Series) float64 {
	t.Helper()
	metrics, err := r.Get("http://" + r.WaitAttacher().Status.PodIP + ":8080/metrics")
	require.NoError(t, err)
	return scrape.Sum(t, metrics, series)
}

// padded returns a copy of a JAR with size bytes that do not compress.
func padded(t testing.TB, jar string, size int64) string {
	from, err := zip.OpenReader(jar)
	require.NoError(t, err)
	defer from.Close() //nolint:errcheck // It is only read.
	file, err := os.Create(filepath.Join(t.TempDir(), "agent.jar"))
	require.NoError(t, err)
	to := zip.NewWriter(file)
	for _, entry := range from.File {
		require.NoError(t, to.Copy(entry))
	}
	padding, err := to.CreateHeader(&zip.FileHeader{Name: "padding", Method: zip.Store})
	require.NoError(t, err)
	_, err = io.CopyN(padding, rand.NewChaCha8([32]byte{}), size)
	require.NoError(t, err)
	require.NoError(t, to.Close())
	require.NoError(t, file.Close())
	return file.Name()
}
