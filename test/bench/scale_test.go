//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/ratio"
)

const scaleRepeats = 3

func createAll(b *testing.B, e *env.Env, n int, object func(i int) client.Object) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error { return e.Create(b.Context(), object(i)) })
	}
	require.NoError(b, group.Wait())
}

// converge creates a JavaAgent, and waits until it is ready in every namespace.
func converge(b *testing.B, e *env.Env, name string, namespaces []string) {
	agent := &v1alpha1.JavaAgent{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: name},
		Spec:       v1alpha1.JavaAgentSpec{TargetNamespaces: namespaces, Agent: v1alpha1.Agent{Image: "example.com/probe:1"}},
	}
	env.Eventually(b, func(c *assert.CollectT) { assert.NoError(c, e.Create(b.Context(), agent)) })
	e.PassCheck(b, env.Namespace, name)
	env.Eventually(b, func(c *assert.CollectT) {
		require.NoError(c, e.Get(b.Context(), client.ObjectKeyFromObject(agent), agent))
		assert.True(c, meta.IsStatusConditionTrue(agent.Status.Conditions, v1alpha1.ConditionReady))
	})
}

// BenchmarkMemory compares the peak resident memory of an operator that starts in a crowded cluster, and serves
// one agent, with one that does so in an empty cluster.
func BenchmarkMemory(b *testing.B) {
	const unrelated = 20_000
	e := env.New(b)
	operator := e.Operator(b, nil)
	agents := 0
	measure := func() (peaks []float64) {
		for range scaleRepeats {
			require.NoError(b, operator.Stop())
			require.NoError(b, operator.Start(b.Context()))
			agents++
			converge(b, e, fmt.Sprint("probe", agents), []string{env.Namespace})
			peaks = append(peaks, operator.Memory(b, "VmHWM"))
		}
		return peaks
	}
	empty := measure()

	require.NoError(b, operator.Stop())
	require.NoError(b, e.Delete(b.Context(), &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "remora"}}))
	text, err := os.ReadFile("testdata/pod.yaml")
	require.NoError(b, err)
	var pod corev1.Pod
	require.NoError(b, yaml.UnmarshalStrict(text, &pod))
	createAll(b, e, unrelated, func(i int) client.Object {
		numbered := pod.DeepCopy()
		numbered.Name = fmt.Sprint("orders-", i)
		return numbered
	})
	createAll(b, e, unrelated, func(i int) client.Object {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: fmt.Sprint("secret-", i)}, Data: map[string][]byte{"key": make([]byte, 1024)}}
	})
	operator = e.Operator(b, nil)
	ratio.Report(b, "", "MiB", measure(), empty)
}

// BenchmarkConverge compares 500 target namespaces with 50, each on a new API server.
func BenchmarkConverge(b *testing.B) {
	var peaks []float64
	measure := func(n int) func() float64 {
		return func() float64 {
			e, err := env.Start()
			require.NoError(b, err)
			defer func() { require.NoError(b, e.Stop()) }()
			operator, err := e.StartOperator(b.Context(), nil)
			require.NoError(b, err)
			defer func() { require.NoError(b, operator.Stop()) }()

			namespaces := make([]string, n)
			createAll(b, e, n, func(i int) client.Object {
				namespaces[i] = fmt.Sprintf("target-%03d", i)
				return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaces[i]}}
			})
			start := time.Now()
			converge(b, e, "probe", namespaces)
			peaks = append(peaks, operator.Memory(b, "VmHWM"))
			return time.Since(start).Seconds()
		}
	}
	ratio.Compare(b, "", "s", scaleRepeats, measure(500), measure(50))
	b.ReportMetric(slices.Max(peaks), "peak-MiB")
}
