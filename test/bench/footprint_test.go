//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/scrape"
	"remora.dev/remora/test/sim"
)

const (
	footprintAgents     = 3
	footprintNamespaces = 300
	footprintWorkloads  = 3000
)

// estate is a cluster-wide install with two operators, whose agents each have a rule for every workload.
type estate struct {
	sim.Scene

	b         *testing.B
	operators []*env.Process
	agents    []*v1alpha1.JavaAgent
}

// BenchmarkFootprint prints what Remora costs a large cluster. The kubelet and the JVMs are simulated, and all else is real.
func BenchmarkFootprint(b *testing.B) {
	e := newEstate(b)
	requests, writes := e.requestsAtRest()
	pods, requested := e.podsAtRest()
	took, checks := e.offerNewImages()
	operatorPeak := max(e.operators[0].Memory(b, "VmHWM"), e.operators[1].Memory(b, "VmHWM"))
	attacherPeak := e.Attacher.Memory(b, "VmHWM")
	watches := e.stopAndCountWatches()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(what, goal, format string, values ...any) {
		_, err := fmt.Fprintf(table, "%s\t%s\t%s\n", what, fmt.Sprintf(format, values...), goal)
		require.NoError(b, err)
	}
	row("", "Goal", "Measured")
	row("Remora's pods at rest", fmt.Sprint("at most ", 5+footprintAgents), "%d", pods)
	row("Their memory requests", "under 1024 MiB", "%d MiB", requested>>20)
	row("Watches on the API server", "under 100", "%.0f", watches)
	row("Requests at rest", "no writes but Leases", "%.2f a second, with %d other writes", requests, writes)
	row("A new image in every target", "60 s, one check pod for each agent", "%.0f s, %d check pods", took.Seconds(), checks)
	row("The operator's peak memory", "under 256 MiB", "%.0f MiB", operatorPeak)
	row("The attacher's peak memory", "", "%.0f MiB", attacherPeak)
	require.NoError(b, table.Flush())
	b.ReportMetric(0, "ns/op")
}

func newEstate(b *testing.B) *estate {
	e := &estate{Scene: sim.New(b, sim.Options{Shipped: true}).For(b), b: b}
	second, err := e.AnotherOperator()
	require.NoError(b, err)
	e.operators = []*env.Process{e.Operator, second}

	tenant := map[string]string{"tenant": "true"}
	namespace := func(i int) string { return fmt.Sprintf("team-%03d", i%footprintNamespaces) }
	createAll(b, e.Env, footprintNamespaces, func(i int) client.Object {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace(i), Labels: tenant}}
	})
	for i := range footprintAgents {
		agent := e.Agent(fmt.Sprint("agent", i))
		agent.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: tenant}
		agent.Spec.Rules = []v1alpha1.Rule{{Name: "all", Selector: &metav1.LabelSelector{}}}
		e.agents = append(e.agents, agent)
		e.Make(agent)
	}
	e.awaitAgents(func(c *assert.CollectT, status v1alpha1.JavaAgentStatus) {
		assert.EqualValues(c, footprintNamespaces, status.ReadyTargets)
	})
	createAll(b, e.Env, footprintWorkloads, func(i int) client.Object {
		return sim.Deployment(namespace(i), fmt.Sprint("app-", i), 1)
	})
	e.awaitAgents(func(c *assert.CollectT, status v1alpha1.JavaAgentStatus) {
		assert.Equal(c, v1alpha1.PodCounts{Loaded: footprintWorkloads}, status.Pods)
	})
	return e
}

// atLength is env.Eventually for what takes thousands of pods.
func atLength(b *testing.B, check func(c *assert.CollectT)) {
	b.Helper()
	require.EventuallyWithT(b, check, 40*time.Minute, 2*time.Second)
}

func (e *estate) awaitAgents(check func(*assert.CollectT, v1alpha1.JavaAgentStatus)) {
	for _, agent := range e.agents {
		atLength(e.b, func(c *assert.CollectT) {
			var now v1alpha1.JavaAgent
			require.NoError(c, e.Get(e.b.Context(), client.ObjectKeyFromObject(agent), &now))
			check(c, now.Status)
		})
	}
}

// requestsAtRest reads two minutes of the audit log, once the attacher has had its last look at the youngest pod.
func (e *estate) requestsAtRest() (perSecond float64, writes int) {
	const window = 2 * time.Minute
	time.Sleep(view.RetryWindow + time.Minute)
	before := len(e.Requests(e.b, ""))
	time.Sleep(window)
	requests := e.Requests(e.b, "")[before:]
	for _, request := range requests {
		if request.Writes() && !strings.Contains(request.URI, "/leases/") {
			writes++
			e.b.Log("a write at rest:", request)
		}
	}
	return float64(len(requests)) / window.Seconds(), writes
}

// podsAtRest counts the pods that the operator has made, those of the chart, which run here as processes, and Jaeger's.
func (e *estate) podsAtRest() (pods int32, memory int64) {
	add := func(spec corev1.PodSpec, replicas int32) {
		pods += replicas
		for _, container := range spec.Containers {
			memory += int64(replicas) * container.Resources.Requests.Memory().Value()
		}
	}
	for _, pod := range e.Pods("", client.HasLabels{v1alpha1.LabelComponent}) {
		add(pod.Spec, 1)
	}
	for _, chart := range []string{"remora", "tracing-instance"} {
		objects, err := env.RenderChart(chart, nil)
		require.NoError(e.b, err)
		for _, object := range objects {
			if object.GetKind() == "Deployment" {
				var d appsv1.Deployment
				require.NoError(e.b, manifest.Convert(object, &d))
				add(d.Spec.Template.Spec, *d.Spec.Replicas)
			}
		}
	}
	return pods, memory
}

// offerNewImages changes every agent's image at once, and waits until each target has the result of the check.
func (e *estate) offerNewImages() (took time.Duration, checkPods int) {
	before, start := len(e.Started()), time.Now()
	for _, agent := range e.agents {
		e.Merge(agent, `{"spec":{"agent":{"image":%q}}}`, e.Carrier(agent.Name+":2"))
	}
	atLength(e.b, func(c *assert.CollectT) {
		var carriers v1alpha1.AgentCarrierList
		require.NoError(c, e.List(e.b.Context(), &carriers))
		require.GreaterOrEqual(c, len(carriers.Items), footprintAgents*footprintNamespaces)
		for _, carrier := range carriers.Items {
			require.NotNil(c, carrier.Status.Checked)
			require.Equal(c, sim.Carriers+carrier.Name+":2", carrier.Status.Checked.Image)
		}
	})
	took = time.Since(start)
	e.awaitAgents(func(c *assert.CollectT, status v1alpha1.JavaAgentStatus) {
		assert.EqualValues(c, footprintWorkloads, status.Pods.Outdated)
	})
	for _, pod := range e.Started()[before:] {
		if pod.Labels[v1alpha1.LabelComponent] == "check" {
			checkPods++
		}
	}
	return took, checkPods
}

// stopAndCountWatches returns by how many the API server's watches fall when Remora stops.
func (e *estate) stopAndCountWatches() float64 {
	count := func() float64 {
		page, err := kubernetes.NewForConfigOrDie(e.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(e.b.Context())
		require.NoError(e.b, err)
		return scrape.Sum(e.b, string(page), scrape.Series{Name: "apiserver_longrunning_requests", Labels: model.LabelSet{"verb": "WATCH"}})
	}
	with := count()
	for _, process := range []*env.Process{e.Attacher, e.operators[1], e.operators[0]} {
		require.NoError(e.b, process.Stop())
	}
	time.Sleep(5 * time.Second)
	return with - count()
}
