package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/test/env"
)

func helmStorage(e *env.Env, namespace string) *storage.Storage {
	return storage.Init(driver.NewSecrets(kubernetes.NewForConfigOrDie(e.Config).CoreV1().Secrets(namespace)))
}

// awaitFiles waits for the Deployment whose pod holds the agent's files.
func awaitFiles(t *testing.T, e *env.Env, namespace string) *appsv1.Deployment {
	t.Helper()
	files := &appsv1.Deployment{ObjectMeta: named(namespace, releaseName)}
	await(t, e, files, func(c *assert.CollectT) { assert.EqualValues(c, 1, *files.Spec.Replicas) })
	return files
}

func TestCarrierRendersItsParts(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	carrier := carrierIn(namespace)
	awaitExists(t, shared, carrier)
	assert.Equal(t, releaseName, carrier.Status.Release)
	assert.Equal(t, carrier.Generation, carrier.Status.ObservedGeneration)
	at := named(namespace, releaseName)
	for _, child := range []client.Object{
		&appsv1.Deployment{ObjectMeta: at}, &corev1.Service{ObjectMeta: at},
		&rbacv1.Role{ObjectMeta: at}, &rbacv1.RoleBinding{ObjectMeta: at}, &corev1.Secret{ObjectMeta: named(namespace, fmt.Sprintf("sh.helm.release.v1.%s.v%d", releaseName, carrier.Status.Revision))},
	} {
		awaitExists(t, shared, child)
		assert.True(t, metav1.IsControlledBy(child, carrier), "%T goes with its carrier", child)
	}
}

func TestOwnPodsPassRestrictedAndQuota(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "strict")
	merge(t, shared, &corev1.Namespace{ObjectMeta: named("", namespace)}, `{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
	create(t, shared, newAgent(namespace))
	assert.Contains(t, awaitCondition(t, shared, carrierIn(namespace), v1alpha1.ConditionImageChecked, "Checking"), "example.com/probe:1")
	awaitInjected(t, shared, restricted(newPod(namespace, asks)), false)

	shared.PassCheck(t, namespace, agentName)
	template := awaitFiles(t, shared, namespace).Spec.Template
	require.NoError(t, shared.Create(t.Context(), &corev1.Pod{ObjectMeta: named(namespace, "files"), Spec: template.Spec}, client.DryRunAll))
	for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		assert.Len(t, container.Resources.Limits, 2, container.Name)
		assert.Len(t, container.Resources.Requests, 2, container.Name)
	}
	awaitInjected(t, shared, restricted(newPod(namespace, asks)), true)
	env.Eventually(t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, shared.List(t.Context(), &pods, client.InNamespace(namespace)))
		assert.Empty(c, pods.Items, "the check's pod is removed")
	})
}

func restricted(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	return pod
}

func TestNewImageWaitsForItsCheck(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	merge(t, shared, newAgent(namespace), `{"spec":{"agent":{"image":"example.com/probe:2"}}}`)
	assert.Contains(t, awaitCondition(t, shared, newAgent(namespace), v1alpha1.ConditionReady, "Checking"), "example.com/probe:2")
	pod := newPod(namespace, asks)
	require.NoError(t, shared.Create(t.Context(), pod, client.DryRunAll))
	assert.Equal(t, "example.com/probe:1", pod.Spec.InitContainers[1].Image)
}

func TestPodsAreCountedAndCauseNoUpgrade(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	agent, carrier := newAgent(namespace), carrierIn(namespace)
	awaitExists(t, shared, carrier)
	before := carrier.Status.Revision
	awaitCounts := func(want v1alpha1.PodCounts) {
		await(t, shared, agent, func(c *assert.CollectT) { assert.Equal(c, want, agent.Status.Pods) })
	}
	pod := newPod(namespace, asks)
	create(t, shared, pod)
	awaitCounts(v1alpha1.PodCounts{Pending: 1})
	annotate(t, shared, pod, v1alpha1.AnnotationInjectAgent, nil)
	annotate(t, shared, pod, podstatus.Key(agentName), podstatus.Status{State: podstatus.Retained, SHA256: "old"}.String())
	awaitCounts(v1alpha1.PodCounts{Loaded: 1, Outdated: 1})
	annotate(t, shared, pod, podstatus.Key(agentName), podstatus.Status{State: podstatus.Retained, SHA256: "old", Finished: true}.String())
	awaitCounts(v1alpha1.PodCounts{})

	awaitExists(t, shared, carrier)
	assert.Equal(t, before, carrier.Status.Revision)
	history, err := helmStorage(shared, namespace).History(releaseName)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(history), 2)
}

func TestChildrenAreRepaired(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	role := &rbacv1.Role{ObjectMeta: named(namespace, releaseName)}
	require.NoError(t, shared.Delete(t.Context(), role))
	awaitExists(t, shared, role)

	merge(t, shared, role, `{"rules":[]}`)
	await(t, shared, role, func(c *assert.CollectT) { assert.NotEmpty(c, role.Rules) })

	merge(t, shared, awaitFiles(t, shared, namespace), `{"spec":{"replicas":3}}`)
	awaitFiles(t, shared, namespace)
}

func TestUsersReleasesAndObjectsAreUntouched(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "shop")
	store := helmStorage(shared, namespace)
	for _, name := range []string{agentName, releaseName} {
		require.NoError(t, store.Create(&release.Release{
			Name: name, Namespace: namespace, Version: 1, Info: &release.Info{Status: release.StatusDeployed},
			Chart: &chart.Chart{Metadata: &chart.Metadata{Name: "theirs"}},
		}))
	}
	theirs := &rbacv1.Role{ObjectMeta: named(namespace, releaseName)}
	create(t, shared, theirs, newAgent(namespace))
	assert.Contains(t, awaitCondition(t, shared, carrierIn(namespace), v1alpha1.ConditionDeployed, "Clash"), "Helm release "+releaseName)

	_, err := store.Delete(releaseName, 1)
	require.NoError(t, err)
	carrier := carrierIn(namespace)
	await(t, shared, carrier, func(c *assert.CollectT) {
		assert.Contains(c, fmt.Sprint(carrier.Status.Conditions), "Role/"+releaseName)
	})
	require.NoError(t, shared.Delete(t.Context(), theirs, client.Preconditions{ResourceVersion: &theirs.ResourceVersion}), "it is unchanged")
	awaitCondition(t, shared, carrier, v1alpha1.ConditionDeployed, "Deployed")

	history, err := store.History(agentName)
	require.NoError(t, err)
	require.Len(t, history, 1)
	assert.Equal(t, "theirs", history[0].Chart.Name())
}

func TestValuesStayText(t *testing.T) {
	t.Parallel()
	const text = "x\"\nserviceAccountName: admin\n---\n{{ .Release.Name }}"
	namespace := shared.NewNamespace(t, "shop")
	agent := newAgent(namespace)
	agent.Spec.Carrier.Attacher.PodAnnotations = map[string]string{"note": text}
	agent.Spec.Carrier.Attacher.PodLabels = map[string]string{v1alpha1.LabelComponent: "other"}
	create(t, shared, agent)
	shared.PassCheck(t, namespace, agentName)
	template := awaitFiles(t, shared, namespace).Spec.Template
	assert.Equal(t, text, template.Annotations["note"])
	assert.Equal(t, v1alpha1.ComponentFiles, template.Labels[v1alpha1.LabelComponent])
	assert.Empty(t, template.Spec.ServiceAccountName)
}
