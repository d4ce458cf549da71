package integration

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/tools"
)

// applySample creates a sample's objects in new namespaces, and returns its JavaAgent and its target.
func applySample(t *testing.T, e *env.Env, name string) (agent *v1alpha1.JavaAgent, shop string) {
	home, shop := newPublisher(t, e), e.NewNamespace(t, "shop")
	objects, err := manifest.Read(filepath.Join(tools.Root(), "config", "samples", name+".yaml"))
	require.NoError(t, err)
	for _, object := range objects {
		object.SetNamespace(home)
		if object.GetKind() == v1alpha1.KindJavaAgent {
			object.Object["spec"].(map[string]any)["targetNamespaces"] = []any{shop}
			agent = &v1alpha1.JavaAgent{ObjectMeta: named(home, object.GetName())}
		}
		env.Eventually(t, func(c *assert.CollectT) {
			assert.NoError(c, e.Create(t.Context(), object, client.FieldValidation("Strict")))
		})
	}
	return agent, shop
}

func awaitAgentImage(t *testing.T, e *env.Env, namespace, name, image string) {
	t.Helper()
	carrier := &v1alpha1.AgentCarrier{ObjectMeta: named(namespace, name)}
	await(t, e, carrier, func(c *assert.CollectT) { assert.Equal(c, image, carrier.Spec.Agent.Image) })
}

func setServerImage(t *testing.T, e *env.Env, namespace, name, image string) {
	patch := `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"` + image + `"}]`
	server := &appsv1.Deployment{ObjectMeta: named(namespace, name)}
	require.NoError(t, e.Patch(t.Context(), server, client.RawPatch("application/json-patch+json", []byte(patch))))
}

func TestPresetSamplesResolve(t *testing.T) {
	t.Parallel()
	for name, image := range map[string]string{"opentelemetry": preset.Images()["opentelemetry"], "jolokia": "registry.example.com/jolokia:2.6.0"} {
		_, shop := applySample(t, shared, name)
		awaitAgentImage(t, shared, shop, name, image)
		shared.PassCheck(t, shop, name)
		awaitInjected(t, shared, newPod(shop, asks), true)
	}
}

func TestAgentVersionFollowsTheServer(t *testing.T) {
	t.Parallel()
	const agentImage = "quay.io/cryostat/cryostat-agent-init:"
	agent, shop := applySample(t, shared, "cryostat-operator")
	awaitCondition(t, shared, agent, v1alpha1.ConditionAgentResolved, reason.ServerNotFound.Code)
	server := newDeployment(agent.Namespace, nil)
	server.Name, server.Spec.Template.Spec.Containers[0].Image = "cryostat", "quay.io/cryostat/cryostat:4.1.1"
	create(t, shared, server)
	awaitAgentImage(t, shared, shop, "cryostat", agentImage+"0.6.1")
	setServerImage(t, shared, agent.Namespace, "cryostat", "quay.io/cryostat/cryostat:4.2.0")
	awaitAgentImage(t, shared, shop, "cryostat", agentImage+"0.7.0")

	for tag, want := range map[string]reason.Reason{"latest": reason.ServerVersionUnreadable, "9.0.0": reason.ServerVersionUnknown} {
		setServerImage(t, shared, agent.Namespace, "cryostat", "quay.io/cryostat/cryostat:"+tag)
		assert.Contains(t, awaitCondition(t, shared, agent, v1alpha1.ConditionAgentResolved, want.Code), tag)
		awaitAgentImage(t, shared, shop, "cryostat", agentImage+"0.7.0")
	}

	setServerImage(t, shared, agent.Namespace, "cryostat", "quay.io/cryostat/cryostat:9.1.0")
	merge(t, shared, agent, `{"spec":{"agent":{"image":"example.com/agent:${server.version}"}}}`)
	awaitAgentImage(t, shared, shop, "cryostat", "example.com/agent:9.1.0")
}

// TestCryostatSampleGetsCertificates shows that the operator's rights and watches carry a rotation through.
func TestCryostatSampleGetsCertificates(t *testing.T) {
	t.Parallel()
	const password = "Basic s3cret-never-shown"
	e := env.New(t)
	operator := e.Operator(t, []string{publisherValues()})
	agent, shop := applySample(t, e, "cryostat-deployment")
	create(t, e, &corev1.Secret{ObjectMeta: named(agent.Namespace, "login"), StringData: map[string]string{"header": password}})
	merge(t, e, agent, `{"spec":{"server":{"credentialsSecretRef":{"name":"login"}},"tls":{"settleTime":"1s"}}}`)
	awaitCondition(t, e, agent, v1alpha1.ConditionTLSReady, reason.CertManagerMissing.Code)
	certmanager.Start(t, e.Config)
	leaf := &corev1.Secret{ObjectMeta: named(shop, names.TLSSecret("cryostat"))}
	awaitExists(t, e, leaf)
	first := slices.Clone(leaf.Data["ca.crt"])

	awaitCondition(t, e, agent, v1alpha1.ConditionTLSReady, v1alpha1.ConditionTLSReady)
	next := agent.Status.TLS.CAs[0].Generation + 1
	merge(t, e, agent, `{"spec":{"tls":{"rotate":"now"}}}`)
	await(t, e, agent, func(c *assert.CollectT) {
		require.NotNil(c, agent.Status.TLS)
		require.Len(c, agent.Status.TLS.CAs, 1)
		assert.Equal(c, next, agent.Status.TLS.CAs[0].Generation)
	})
	await(t, e, leaf, func(c *assert.CollectT) { assert.NotContains(c, string(leaf.Data["ca.crt"]), string(first)) })

	sample := &appsv1.Deployment{ObjectMeta: named(agent.Namespace, "cryostat")}
	awaitExists(t, e, sample)
	server := newPod(agent.Namespace, sample.Annotations)
	server.Spec = sample.Spec.Template.Spec
	create(t, e, server)
	assert.Equal(t, names.TrustSecret("cryostat"), server.Spec.Volumes[1].Secret.SecretName, "the sample's own mount")
	assert.Equal(t, "true", server.Annotations[v1alpha1.TrustedAnnotationPrefix+"cryostat"])
	assert.True(t, slices.ContainsFunc(server.Spec.Containers[0].VolumeMounts, func(m corev1.VolumeMount) bool {
		return strings.HasPrefix(m.MountPath, "/truststore/")
	}))

	credentials := &corev1.Secret{ObjectMeta: named(shop, names.CredentialsSecret("cryostat"))}
	await(t, e, credentials, func(c *assert.CollectT) { assert.Equal(c, password, string(credentials.Data[preset.CredentialsFile])) })
	e.PassCheck(t, shop, "cryostat")
	app := newPod(shop, map[string]string{v1alpha1.AnnotationInjectAgent: "true", v1alpha1.AnnotationInjectTLSCert: "true"})
	awaitInjected(t, e, app, true)
	create(t, e, app)
	var events corev1.EventList
	require.NoError(t, e.List(t.Context(), &events))
	assert.Contains(t, app.String(), "${secret:credentials}")
	assert.NotContains(t, app.String()+events.String()+operator.Log(), "s3cret")
}
