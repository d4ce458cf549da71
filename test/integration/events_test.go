package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"remora.dev/remora/internal/telemetry/events"
	"remora.dev/remora/test/env"
)

func TestAnEventInADeletedNamespaceIsNoFailure(t *testing.T) {
	t.Parallel()
	going := shared.NewNamespace(t, "going")
	require.NoError(t, shared.Delete(t.Context(), &corev1.Namespace{ObjectMeta: named("", going)}))
	env.Eventually(t, func(c *assert.CollectT) {
		assert.Error(c, shared.Create(t.Context(), newPod(going, nil)), "the namespace refuses new objects")
	})
	recorder := events.NewRecorder(kubernetes.NewForConfigOrDie(shared.Config).CoreV1().RESTClient(), events.Operator)
	for _, namespace := range []string{going, going + "-gone"} {
		about := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: namespace, Name: namespace}
		assert.NoError(t, recorder.Record(t.Context(), events.Event{About: about, Reason: "Loaded"}), namespace)
	}
}
