package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
)

// owned creates each object as the child of the one before, and returns a pod of the last.
func owned(t *testing.T, objects ...client.Object) *corev1.Pod {
	t.Helper()
	pod := newPod(objects[0].GetNamespace(), nil)
	for i, object := range objects {
		create(t, shared, object)
		child := append(objects[1:len(objects):len(objects)], pod)[i]
		require.NoError(t, controllerutil.SetControllerReference(object, child, shared.Scheme()))
	}
	return pod
}

func replicaSet(namespace, name string) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{ObjectMeta: named(namespace, name), Spec: appsv1.ReplicaSetSpec{Selector: selector(), Template: template()}}
}

func TestAnnotationsWorkOnEveryKind(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	at := named(namespace, "cart")
	job := batchv1.JobSpec{Template: template()}
	job.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	for kind, owners := range map[string][]client.Object{
		"Deployment":  {newDeployment(namespace, nil), replicaSet(namespace, "cart-1")},
		"ReplicaSet":  {replicaSet(namespace, "alone")},
		"StatefulSet": {&appsv1.StatefulSet{ObjectMeta: at, Spec: appsv1.StatefulSetSpec{Selector: selector(), Template: template()}}},
		"DaemonSet":   {&appsv1.DaemonSet{ObjectMeta: at, Spec: appsv1.DaemonSetSpec{Selector: selector(), Template: template()}}},
		"Job":         {&batchv1.Job{ObjectMeta: at, Spec: *job.DeepCopy()}},
		"CronJob": {
			&batchv1.CronJob{ObjectMeta: at, Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: *job.DeepCopy()}}},
			&batchv1.Job{ObjectMeta: named(namespace, "cart-2"), Spec: *job.DeepCopy()},
		},
	} {
		t.Run(kind, func(t *testing.T) {
			pod := owned(t, owners...)
			awaitInjected(t, shared, pod, false)
			annotate(t, shared, owners[0], v1alpha1.AnnotationInjectAgent, "true")
			awaitInjected(t, shared, pod, true)
		})
	}
	t.Run("Namespace", func(t *testing.T) {
		annotate(t, shared, &corev1.Namespace{ObjectMeta: named("", namespace)}, v1alpha1.AnnotationInjectAgent, "true")
		awaitInjected(t, shared, newPod(namespace, nil), true)
		awaitInjected(t, shared, newPod(namespace, map[string]string{v1alpha1.AnnotationInjectAgent: "false"}), false)
	})
}

func TestReplicaSetsCopyIsPassedOver(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	deployment, copied := newDeployment(namespace, asks), replicaSet(namespace, "cart-1")
	metav1.SetMetaDataAnnotation(&copied.ObjectMeta, v1alpha1.AnnotationInjectAgent, "true")
	pod := owned(t, deployment, copied)
	for _, off := range []any{nil, "false"} {
		annotate(t, shared, deployment, v1alpha1.AnnotationInjectAgent, "true")
		awaitInjected(t, shared, pod, true)
		annotate(t, shared, deployment, v1alpha1.AnnotationInjectAgent, off)
		awaitInjected(t, shared, pod, false)
	}
}

func TestRestoredPodGetsNothingTwice(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	first := newPod(namespace, asks)
	create(t, shared, first)
	require.True(t, patch.Injected(first))
	restored := newPod(namespace, first.Annotations)
	restored.Spec = *first.Spec.DeepCopy()
	create(t, shared, restored)
	assert.Equal(t, first.Spec, restored.Spec)
	assert.Equal(t, first.Annotations, restored.Annotations)
}

func TestPauseStopsInjection(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	merge(t, shared, newAgent(namespace), `{"spec":{"paused":true}}`)
	awaitInjected(t, shared, newPod(namespace, asks), false)
	merge(t, shared, newAgent(namespace), `{"spec":{"paused":false}}`)
	awaitInjected(t, shared, newPod(namespace, asks), true)
}

func TestMistakesGiveEvents(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		reason      string
		annotations map[string]string
		want        []string
	}{
		{"UnknownAgent", map[string]string{v1alpha1.AnnotationInjectAgent: "prob"}, []string{`"prob"`, "only probe", "targetNamespaces"}},
		{"UnknownContainer", map[string]string{v1alpha1.AnnotationInjectAgent: "true", v1alpha1.AnnotationContainers: "ap"}, []string{`"ap"`, "only app"}},
		{"BadAnnotation", map[string]string{v1alpha1.AnnotationInjectAgent: "true", v1alpha1.AnnotationAttachMode: "hot"}, []string{`"hot"`, "startup"}},
		{"UnknownAnnotation", map[string]string{"remora.dev/inject": "true"}, []string{"remora.dev/inject ", "remora.dev/inject-agent"}},
	} {
		t.Run(test.reason, func(t *testing.T) {
			t.Parallel()
			namespace := readyNamespace(t, shared)
			pod := owned(t, newDeployment(namespace, test.annotations), replicaSet(namespace, "cart-1"))
			create(t, shared, pod)
			assert.False(t, patch.Injected(pod))
			message := awaitEvent(t, shared, namespace, "cart", test.reason)
			for _, want := range test.want {
				assert.Contains(t, message, want)
			}
		})
	}
}

func TestNamespaceWithNoAgentGivesAnEvent(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "bare")
	annotate(t, shared, &corev1.Namespace{ObjectMeta: named("", namespace)}, v1alpha1.AnnotationInjectAgent, "true")
	assert.Contains(t, awaitEvent(t, shared, namespace, namespace, "UnknownAgent"), "has none")
}
