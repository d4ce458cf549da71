package look

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

func TestAReportIsBounded(t *testing.T) {
	var report v1alpha1.JVMReportStatus
	for i := range 10 {
		Put(&report, v1alpha1.ContainerReport{Name: "app", Inputs: fmt.Sprint(i), PodCreated: metav1.Unix(int64(i), 0)})
	}
	require.Len(t, report.Containers, maxVersions)
	assert.Equal(t, "7", report.Containers[0].Inputs, "the oldest go first")
	for i := range 2 * maxEntries {
		Put(&report, v1alpha1.ContainerReport{Name: fmt.Sprint("c", i)})
	}
	assert.Len(t, report.Containers, maxEntries)

	seen := wire.Seen{JVMs: make([]wire.SeenJVM, 1000)}
	seen.JVMs[0].Main = strings.Repeat("x", 1<<20)
	entry := Describe(wire.Result{Seen: &seen})
	assert.Len(t, entry.JVMs, maxJVMs)
	assert.Len(t, entry.JVMs[0].Main, maxText)
}

func TestWhatALaterLookChanges(t *testing.T) {
	look := func(used int64, hasOurs bool) v1alpha1.ContainerReport {
		jvm := wire.SeenJVM{JVM: wire.JVM{Version: "21", Main: "Shop"}, HasOurs: hasOurs, Room: settings.Room{Container: settings.Usage{Limit: 1000, Used: used}}}
		entry := Describe(wire.Result{Seen: &wire.Seen{JVMs: []wire.SeenJVM{jvm}}})
		entry.Name = "app"
		return entry
	}
	var report v1alpha1.JVMReportStatus
	Put(&report, look(500, false))
	assert.Equal(t, "app: Java 21 (Shop)", report.Summary)
	before := report.DeepCopy()
	for _, news := range []v1alpha1.ContainerReport{look(540, false), look(900, true), {Name: "app", JVM: v1alpha1.JVMNone}} {
		Put(&report, news)
		assert.Equal(t, before, &report, "a small move, the agent's own memory and a missed JVM change nothing")
	}
	Put(&report, look(700, false))
	assert.EqualValues(t, 700, report.Containers[0].MemoryUsed)

	Put(&report, v1alpha1.ContainerReport{Name: "app", Sets: []string{"A"}, Lacks: []string{"B"}})
	Put(&report, v1alpha1.ContainerReport{Name: "app", Lacks: []string{"A"}})
	assert.Empty(t, report.Containers[0].Sets)
	assert.Equal(t, []string{"A", "B"}, report.Containers[0].Lacks)
}
