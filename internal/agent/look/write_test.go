package look

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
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
	look := func(used, outside int64, ours ...wire.OurAgent) v1alpha1.ContainerReport {
		room := settings.Room{Container: settings.Usage{Limit: 1000, Used: used}, OutsideHeap: outside}
		entry := Describe(wire.Result{Seen: &wire.Seen{JVMs: []wire.SeenJVM{{JVM: wire.JVM{Version: "21", Main: "Shop"}, Ours: ours, Room: room}}}})
		entry.Name = "app"
		return entry
	}
	var report v1alpha1.JVMReportStatus
	Put(&report, look(500, 100))
	assert.Equal(t, "app: Java 21 (Shop)", report.Summary)
	before := report.DeepCopy()
	for _, news := range []v1alpha1.ContainerReport{look(540, 101), look(500, 50), {Name: "app", JVM: v1alpha1.JVMNone}} {
		Put(&report, news)
		assert.Equal(t, before, &report, "a small move, a younger JVM and a missed JVM change nothing")
	}
	Put(&report, look(700, 220<<20, wire.OurAgent{Name: "otel", MemoryBytes: 90 << 20}))
	assert.EqualValues(t, 700, report.Containers[0].MemoryUsed)
	assert.EqualValues(t, 130<<20, report.Containers[0].MemoryOutsideHeap, "a JVM with an agent counts too, less what that agent states")
	assert.Equal(t, []string{"otel"}, report.Containers[0].JVMs[0].RemoraAgents)
	Put(&report, look(700, 300<<20, wire.OurAgent{}))
	assert.EqualValues(t, 130<<20, report.Containers[0].MemoryOutsideHeap, "an agent of an unknown size must not count as the app")
	assert.EqualValues(t, 100, look(700, 100, wire.OurAgent{Name: "small", MemoryBytes: 999}).MemoryOutsideHeap, "an agent that overstates does not erase the app's use")

	Put(&report, v1alpha1.ContainerReport{Name: "app", Sets: []string{"A"}, Lacks: []string{"B"}})
	Put(&report, v1alpha1.ContainerReport{Name: "app", Lacks: []string{"A"}})
	assert.Empty(t, report.Containers[0].Sets)
	assert.Equal(t, []string{"A", "B"}, report.Containers[0].Lacks)
}

func TestWhatNoInspectionDisprovesOutlastsManyReleases(t *testing.T) {
	var report v1alpha1.JVMReportStatus
	script := &v1alpha1.Obstacle{Reason: "StartIncompatible"}
	Put(&report, v1alpha1.ContainerReport{Name: "proxy", JVM: v1alpha1.JVMNone})
	Put(&report, v1alpha1.ContainerReport{Name: "app", NotAtStart: script, StartFailed: true})
	for i := range int64(2 * maxVersions) {
		Put(&report, v1alpha1.ContainerReport{Name: "proxy", Inputs: fmt.Sprint(i), PodCreated: metav1.Unix(i, 0), JVM: v1alpha1.JVMUnknown})
		Put(&report, v1alpha1.ContainerReport{Name: "app", Inputs: fmt.Sprint(i), PodCreated: metav1.Unix(i, 0), JVM: v1alpha1.JVMPresent})
	}
	assert.Equal(t, v1alpha1.JVMNone, KnownOf(report, &corev1.Pod{}, containerFacts(&corev1.Pod{}, &corev1.Container{Name: "proxy"}), "").JVM)
	assert.Equal(t, script, KnownOf(report, &corev1.Pod{}, containerFacts(&corev1.Pod{}, &corev1.Container{Name: "app"}), "").NotAtStart)
	assert.Nil(t, KnownOf(report, &corev1.Pod{}, containerFacts(&corev1.Pod{}, &corev1.Container{Name: "app"}), "resumed").NotAtStart)
}
