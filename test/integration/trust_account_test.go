package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/env"
)

const accountRefusal = "is for an attacher of Remora"

// usesOf returns one object of each kind that yields a token of a ServiceAccount.
func usesOf(namespace, account string) []client.Object {
	at, pod := named(namespace, "mine"), template()
	pod.Spec.ServiceAccountName = account
	job := batchv1.JobSpec{Template: *pod.DeepCopy()}
	job.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	aliased := podSpec()
	aliased.DeprecatedServiceAccount = account
	return []client.Object{
		&corev1.Pod{ObjectMeta: at, Spec: pod.Spec},
		&corev1.Pod{ObjectMeta: at, Spec: aliased},
		&corev1.ReplicationController{ObjectMeta: at, Spec: corev1.ReplicationControllerSpec{Template: &pod}},
		&appsv1.Deployment{ObjectMeta: at, Spec: appsv1.DeploymentSpec{Selector: selector(), Template: pod}},
		&appsv1.ReplicaSet{ObjectMeta: at, Spec: appsv1.ReplicaSetSpec{Selector: selector(), Template: pod}},
		&appsv1.StatefulSet{ObjectMeta: at, Spec: appsv1.StatefulSetSpec{Selector: selector(), Template: pod}},
		&appsv1.DaemonSet{ObjectMeta: at, Spec: appsv1.DaemonSetSpec{Selector: selector(), Template: pod}},
		&batchv1.Job{ObjectMeta: at, Spec: job},
		&batchv1.CronJob{ObjectMeta: at, Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: job}}},
		tokenSecret(namespace, account),
	}
}

func tokenSecret(namespace, account string) *corev1.Secret {
	return &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: "mine", Annotations: map[string]string{corev1.ServiceAccountNameKey: account},
	}}
}

func TestTrustTheAttachersAccountNeedsExec(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	user := newTenant(t, namespace, "pods pods/ephemeralcontainers replicationcontrollers deployments replicasets statefulsets daemonsets jobs cronjobs secrets serviceaccounts/token")
	attacher := awaitAttacher(t, shared, namespace, 0)
	pod, secret := &corev1.Pod{ObjectMeta: named(namespace, "attacher"), Spec: attacher.Spec.Template.Spec}, tokenSecret(namespace, "own")
	secret.Name = "earlier"
	own, account := newDeployment(namespace, nil), &corev1.ServiceAccount{ObjectMeta: named(namespace, releaseName)}
	create(t, shared, pod, secret, own)
	awaitVerdict(t, user, usesOf(namespace, releaseName)[0], accountRefusal)

	edit := func(object client.Object, json string) func() error {
		return func() error {
			return user.Patch(t.Context(), object.DeepCopyObject().(client.Object), client.RawPatch(types.StrategicMergePatchType, []byte(json)), client.DryRunAll)
		}
	}
	ways := []func() error{
		func() error {
			return user.SubResource("token").Create(t.Context(), account, &authenticationv1.TokenRequest{})
		},
		func() error {
			debugger := client.RawPatch(types.StrategicMergePatchType, []byte(`{"spec":{"ephemeralContainers":[{"name":"mine","image":"mine"}]}}`))
			return user.SubResource("ephemeralcontainers").Patch(t.Context(), pod.DeepCopy(), debugger, client.DryRunAll)
		},
		edit(pod, `{"spec":{"containers":[{"name":"attacher","image":"mine"}]}}`),
		edit(pod, `{"spec":{"initContainers":[{"name":"install","image":"mine"}]}}`),
		edit(attacher, `{"spec":{"template":{"spec":{"containers":[{"name":"mine","image":"mine"}]}}}}`),
		edit(attacher, `{"spec":{"template":{"metadata":{"annotations":{"sidecar.example.com/inject":"mine"}}}}}`),
		edit(own, `{"spec":{"template":{"spec":{"serviceAccountName":"`+releaseName+`"}}}}`),
		edit(secret, `{"metadata":{"annotations":{"kubernetes.io/service-account.name":"`+releaseName+`"}}}`),
	}
	for _, object := range usesOf(namespace, releaseName) {
		ways = append(ways, func() error {
			return user.Create(t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll)
		})
	}
	for i, way := range ways {
		assert.ErrorContains(t, way(), accountRefusal, "way %d", i)
	}

	for _, other := range []string{"", "own"} {
		for _, object := range usesOf(namespace, other)[:9] {
			assert.NoError(t, user.Create(t.Context(), object, client.DryRunAll), "%T", object)
		}
	}
	assert.NoError(t, user.Create(t.Context(), tokenSecret(namespace, "own"), client.DryRunAll))
	assert.NoError(t, edit(pod, `{"metadata":{"labels":{"team":"a"}}}`)())
	assert.NoError(t, edit(attacher, `{"spec":{"replicas":2}}`)())

	user.gets(t, "pods/exec")
	for i, way := range ways {
		assert.NoError(t, way(), "way %d", i)
	}
}

func TestThePlatformStartsAnAttacher(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	uses := usesOf(namespace, releaseName)
	controller := func(name string) client.Client {
		return shared.As(t, "system:serviceaccount:kube-system:"+name+"-controller")
	}
	awaitVerdict(t, controller("job"), uses[0], accountRefusal)
	awaitVerdict(t, controller("replicaset"), uses[0], "")
	awaitVerdict(t, controller("deployment"), uses[4], "")

	const node = "system:node:a"
	config := rest.CopyConfig(shared.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: node, Groups: []string{"system:nodes"}}
	kubelet, err := env.NewClient(config)
	require.NoError(t, err)
	grant(t, node, namespace, "create", "", "serviceaccounts/token")
	env.Eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, kubelet.SubResource("token").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: named(namespace, releaseName)}, &authenticationv1.TokenRequest{}))
	})
}

func TestTrustNoAttacherRunsWithoutItsPolicy(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	operator := e.Operator(t, nil)
	binding, role := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named("", "remora-attacher-account")}, &rbacv1.ClusterRole{ObjectMeta: named("", "remora")}
	awaitExists(t, e, binding)
	assert.Equal(t, "agentcarriers.remora.dev", binding.OwnerReferences[0].Name)
	require.NoError(t, operator.Stop())
	require.NoError(t, e.Delete(t.Context(), binding))
	awaitExists(t, e, role)
	whole := role.DeepCopy()
	for i, rule := range role.Rules {
		if len(rule.ResourceNames) > 0 && rule.ResourceNames[0] == binding.Name {
			role.Rules[i].Verbs = []string{"get"}
		}
	}
	require.NoError(t, e.Update(t.Context(), role))
	require.NoError(t, operator.Start(t.Context()))

	agent := newAgent(e.NewNamespace(t, "shop"))
	create(t, e, agent)
	awaitCondition(t, e, agent, v1alpha1.ConditionReady, "AttacherUnprotected")
	assertAbsent(t, e, &rbacv1.Role{ObjectMeta: named(agent.Namespace, releaseName)})
	role.Rules = whole.Rules
	require.NoError(t, e.Update(t.Context(), role))
	awaitExists(t, e, &rbacv1.Role{ObjectMeta: named(agent.Namespace, releaseName)})
	awaitExists(t, e, binding)
}
