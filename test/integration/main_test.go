// Package integration tests the operator against a real API server.
package integration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/test/env"
)

// shared has an operator that watches all namespaces. Tests that stop or configure one start their own.
var (
	shared         *env.Env
	sharedOperator *env.Process
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if shared, err = env.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shared.Stop()) }()
	sharedOperator, err = shared.StartOperator(context.Background(), []string{publisherValues()})
	if err != nil {
		return err
	}
	if m.Run() != 0 {
		log := sharedOperator.Log()
		err = errors.New("the shared operator's log ends:\n" + log[max(0, len(log)-8000):])
	}
	return errors.Join(err, sharedOperator.Stop())
}

// publishers is how many namespaces the operators of these tests take as publishers.
const publishers = 500

var publishersTaken atomic.Int32

func publisherValues() string {
	names := make([]string, publishers)
	for i := range names {
		names[i] = fmt.Sprint("publisher-", i+1)
	}
	return "publisherNamespaces={" + strings.Join(names, ",") + "}"
}

// newPublisher creates a namespace that publisherValues lists.
func newPublisher(t *testing.T, e *env.Env) string {
	t.Helper()
	name := fmt.Sprint("publisher-", publishersTaken.Add(1))
	require.NoError(t, e.Create(t.Context(), &corev1.Namespace{ObjectMeta: named("", name)}))
	return name
}

const (
	agentName   = "probe"
	releaseName = "remora-agent-probe"
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func newAgent(namespace string, targets ...string) *v1alpha1.JavaAgent {
	return &v1alpha1.JavaAgent{ObjectMeta: named(namespace, agentName), Spec: v1alpha1.JavaAgentSpec{
		TargetNamespaces: targets, Agent: v1alpha1.Agent{Image: "example.com/probe:1"},
	}}
}

func carrierIn(namespace string) *v1alpha1.AgentCarrier {
	return &v1alpha1.AgentCarrier{ObjectMeta: named(namespace, agentName)}
}

// create tries again while the API server has yet to learn the webhook's CA.
func create(t *testing.T, e *env.Env, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		env.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, e.Create(t.Context(), object)) })
	}
}

// readyNamespace makes a namespace with a ready agent of its own.
func readyNamespace(t *testing.T, e *env.Env) string {
	t.Helper()
	namespace := e.NewNamespace(t, "shop")
	agent := newAgent(namespace)
	create(t, e, agent)
	e.PassCheck(t, namespace, agentName)
	awaitCondition(t, e, agent, v1alpha1.ConditionReady, v1alpha1.ConditionReady)
	return namespace
}

// await reads object until check passes.
func await(t *testing.T, e *env.Env, object client.Object, check func(c *assert.CollectT)) {
	t.Helper()
	key := client.ObjectKeyFromObject(object)
	env.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, e.Get(t.Context(), key, object))
		check(c)
	})
}

func awaitExists(t *testing.T, e *env.Env, object client.Object) {
	t.Helper()
	await(t, e, object, func(*assert.CollectT) {})
}

func awaitGone(t *testing.T, e *env.Env, object client.Object) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, e.Get(t.Context(), client.ObjectKeyFromObject(object), object), "not found")
	})
}

// awaitCondition waits for a current condition with this reason, and returns its message.
func awaitCondition(t *testing.T, e *env.Env, object client.Object, conditionType, reason string) (message string) {
	t.Helper()
	await(t, e, object, func(c *assert.CollectT) {
		var conditions []metav1.Condition
		switch typed := object.(type) {
		case *v1alpha1.JavaAgent:
			conditions = typed.Status.Conditions
		case *v1alpha1.AgentCarrier:
			conditions = typed.Status.Conditions
		case *v1alpha1.TracingInstance:
			conditions = typed.Status.Conditions
		}
		condition := meta.FindStatusCondition(conditions, conditionType)
		require.NotNil(c, condition)
		require.Equal(c, reason, condition.Reason, condition.Message)
		require.Equal(c, object.GetGeneration(), condition.ObservedGeneration)
		message = condition.Message
	})
	return message
}

func merge(t *testing.T, e *env.Env, object client.Object, json string) {
	t.Helper()
	require.NoError(t, e.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(json))))
}

func annotate(t *testing.T, e *env.Env, object client.Object, key string, value any) {
	t.Helper()
	encoded := "null"
	if value != nil {
		encoded = fmt.Sprintf("%q", value)
	}
	merge(t, e, object, fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, encoded))
}

func awaitEvent(t *testing.T, e *env.Env, namespace, name, reason string) (message string) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, e.List(t.Context(), &events, client.InNamespace(namespace), client.MatchingFields{"involvedObject.name": name, "reason": reason}))
		require.NotEmpty(c, events.Items)
		message = events.Items[0].Message
	})
	return message
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/shop:1"}}}
}

var asks = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}

func newPod(namespace string, annotations map[string]string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "cart-", Annotations: maps.Clone(annotations)}, Spec: podSpec()}
}

func template() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector().MatchLabels}, Spec: podSpec()}
}

func selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": "cart"}}
}

func newDeployment(namespace string, annotations map[string]string) *appsv1.Deployment {
	deployment := &appsv1.Deployment{ObjectMeta: named(namespace, "cart"), Spec: appsv1.DeploymentSpec{Selector: selector(), Template: template()}}
	deployment.Annotations = maps.Clone(annotations)
	return deployment
}

// awaitInjected waits until the webhook injects a pod like this one, or leaves it clean.
func awaitInjected(t *testing.T, e *env.Env, pod *corev1.Pod, want bool) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) {
		trial := pod.DeepCopy()
		require.NoError(c, e.Create(t.Context(), trial, client.DryRunAll))
		assert.Equal(c, want, patch.Injected(trial))
	})
}
