package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/test/env"
)

// tenant is a user with rights in one namespace of the shared API server.
type tenant struct {
	client.Client

	name, namespace string
}

// newTenant returns a user who may do anything with these resources, of any group, and nothing else.
func newTenant(t *testing.T, namespace, resources string) tenant {
	t.Helper()
	user := tenant{name: "tenant-" + namespace, namespace: namespace}
	user.Client = shared.As(t, user.name)
	user.gets(t, resources)
	return user
}

// gets waits until the API server knows of the new rights.
func (u tenant) gets(t *testing.T, resources string) {
	t.Helper()
	grant(t, u.name, u.namespace, "*", "*", resources)
	asked := &authorizationv1.ResourceAttributes{Namespace: u.namespace, Verb: "create"}
	asked.Resource, asked.Subresource, _ = strings.Cut(strings.Fields(resources)[0], "/")
	env.Eventually(t, func(c *assert.CollectT) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: u.name, ResourceAttributes: asked}}
		require.NoError(c, shared.Create(t.Context(), review))
		assert.True(c, review.Status.Allowed)
	})
}

func eventsIn(t *testing.T, namespace string) []corev1.Event {
	t.Helper()
	var events corev1.EventList
	require.NoError(t, shared.List(t.Context(), &events, client.InNamespace(namespace)))
	return events.Items
}

func assertAbsent(t *testing.T, e *env.Env, object client.Object) {
	t.Helper()
	assert.ErrorContains(t, e.Get(t.Context(), client.ObjectKeyFromObject(object), object), "not found")
}
