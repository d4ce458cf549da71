package integration

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/operator/servingcert"
)

func TestTrustEveryReplicaServesThroughTheLossOfTheWebhooksSecret(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "replicas")
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named("", namespace), Webhooks: []admissionv1.MutatingWebhook{{
		Name: "unused.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: namespace, Name: "webhook"}},
	}}}
	create(t, shared, configuration)
	leafOf := func(keeper *servingcert.Keeper) *x509.Certificate {
		var config tls.Config
		keeper.Configure(&config)
		pair, err := config.GetCertificate(nil)
		require.NoError(t, err)
		return pair.Leaf
	}
	trusted := func(leaf *x509.Certificate) bool {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
		_, err := leaf.Verify(x509.VerifyOptions{Roots: roots})
		return err == nil
	}

	var replicas []*servingcert.Keeper
	// round is one replica's turn. A replica that is not there yet starts.
	round := func(i int, now time.Time) {
		t.Helper()
		starts := i == len(replicas)
		if starts {
			replicas = append(replicas, &servingcert.Keeper{Client: shared, Namespace: namespace, Service: "webhook", Configuration: namespace})
		}
		require.NoError(t, replicas[i].Ensure(t.Context(), now))
		assert.True(t, starts || trusted(leafOf(replicas[i])), "an API server that has yet to see this round refuses replica %d", i)
		awaitExists(t, shared, configuration)
		for n, replica := range replicas {
			assert.True(t, trusted(leafOf(replica)), "replica %d, after a round of %d", n, i)
		}
	}
	round(0, time.Now())
	round(1, time.Now())
	first := leafOf(replicas[0])
	for _, turns := range [][]int{{0, 1, 0, 1}, {2, 1, 0, 1, 0}} {
		require.NoError(t, shared.Delete(t.Context(), &corev1.Secret{ObjectMeta: named(namespace, "webhook-cert")}))
		for _, i := range turns {
			round(i, time.Now())
		}
	}
	round(0, time.Now().Add(6*time.Minute))
	assert.False(t, trusted(first), "deleting the Secret is how a leaked key is replaced")
}
