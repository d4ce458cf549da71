package certmanager

import (
	"testing"

	apiutil "github.com/cert-manager/cert-manager/pkg/api/util"
	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Renew has a Certificate issued again with a new key, as cmctl renew does, and waits for that.
func Renew(t testing.TB, config *rest.Config, namespace, name string) {
	t.Helper()
	c, key := newClient(t, config), client.ObjectKey{Namespace: namespace, Name: name}
	var certificate cmv1.Certificate
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		require.NoError(collect, c.Get(t.Context(), key, &certificate))
		require.NotNil(collect, certificate.Status.Revision, "it was never issued")
		require.Nil(collect, apiutil.GetCertificateCondition(&certificate, cmv1.CertificateConditionIssuing), "it is being issued")
		require.Nil(collect, certificate.Status.NextPrivateKeySecretName, "the last issue's key is still staged, and would be used again")
		apiutil.SetCertificateCondition(&certificate, certificate.Generation,
			cmv1.CertificateConditionIssuing, cmmeta.ConditionTrue, "ManuallyTriggered", "A test asked for a renewal")
		require.NoError(collect, c.Status().Update(t.Context(), &certificate))
	}, patience, tick)
	before := *certificate.Status.Revision
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		require.NoError(collect, c.Get(t.Context(), key, &certificate))
		require.Greater(collect, ptr.Deref(certificate.Status.Revision, 0), before)
	}, patience, tick)
}
