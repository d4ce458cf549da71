package integration

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"remora.dev/remora/internal/telemetry/events"
	"remora.dev/remora/test/env"
)

type counting struct {
	next  http.RoundTripper
	calls *atomic.Int32
}

func (c counting) RoundTrip(r *http.Request) (*http.Response, error) {
	c.calls.Add(1)
	return c.next.RoundTrip(r)
}

func TestAnEventInADeletedNamespaceIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	going := shared.NewNamespace(t, "going")
	require.NoError(t, shared.Delete(t.Context(), &corev1.Namespace{ObjectMeta: named("", going)}))
	env.Eventually(t, func(c *assert.CollectT) {
		assert.Error(c, shared.Create(t.Context(), newPod(going, nil)), "the namespace refuses new objects")
	})
	var posts atomic.Int32
	config := rest.CopyConfig(shared.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return counting{next, &posts} })
	recorder := events.NewRecorder(kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient(), events.Operator)
	for _, namespace := range []string{going, going + "-gone"} {
		about := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: namespace, Name: namespace}
		recorder.Record(t.Context(), events.Event{About: about, Reason: "Loaded"})
	}
	require.EqualValues(t, 2, posts.Load())
	assert.Never(t, func() bool { return posts.Load() > 2 }, 2*time.Second, 100*time.Millisecond)
}
