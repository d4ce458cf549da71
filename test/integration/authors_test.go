package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/env"
)

// grant gives a user one more right in a namespace.
func grant(t *testing.T, user, namespace, verb, group, resource string, names ...string) {
	t.Helper()
	role := &rbacv1.Role{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "tenant-"},
		Rules:      []rbacv1.PolicyRule{{Verbs: strings.Fields(verb), APIGroups: []string{group}, Resources: strings.Fields(resource), ResourceNames: names}},
	}
	create(t, shared, role)
	create(t, shared, &rbacv1.RoleBinding{
		ObjectMeta: named(namespace, role.Name),
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
}

// awaitVerdict waits for a dry-run create to be refused with this text, or with none, to pass.
func awaitVerdict(t *testing.T, as client.Client, object client.Object, refusal string) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) {
		err := as.Create(t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll)
		if refusal == "" {
			assert.NoError(c, err)
		} else {
			assert.ErrorContains(c, err, refusal)
		}
	})
}

func TestAuthorNeedsEachRight(t *testing.T) {
	t.Parallel()
	home, other := shared.NewNamespace(t, "tenant"), shared.NewNamespace(t, "other")
	user := "author-" + home
	tenant := shared.As(t, user)
	grant(t, user, home, "*", "remora.dev", "*")

	agent := newAgent(home, home, other)
	agent.Spec.Server.CASecretRef.Name, agent.Spec.Server.CredentialsSecretRef.Name = "ca", "token"
	agent.Spec.TLS = &v1alpha1.TLS{IssuerRef: &v1alpha1.IssuerRef{Name: "corporate"}}
	agent.Spec.Agent.Env = []corev1.EnvVar{{Name: "KEY", ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "key"}, Key: "key"},
	}}}
	agent.Spec.Agent.Files = []v1alpha1.AgentFile{{Path: "rules.yaml", ConfigMapRef: &v1alpha1.ConfigMapKeyRef{Name: "rules", Key: "rules.yaml"}}}
	for _, step := range []struct {
		refusal, namespace, verb, group, resource string
		names                                     []string
	}{
		{"create pods/exec in namespace " + home, home, "create", "", "pods/exec", nil},
		{"get secrets key in namespace " + home, home, "get", "", "secrets", []string{"key"}},
		{"create pods/exec in namespace " + other, other, "create", "", "pods/exec", nil},
		{"get secrets key in namespace " + other, other, "get", "", "secrets", []string{"key"}},
		{"get secrets ca", home, "get", "", "secrets", []string{"ca"}},
		{"get secrets token", home, "get", "", "secrets", []string{"token"}},
		{"get configmaps rules", home, "get", "", "configmaps", []string{"rules"}},
		{"create certificates", home, "create", "cert-manager.io", "certificates", nil},
	} {
		awaitVerdict(t, tenant, agent, user+" may not "+step.refusal)
		grant(t, user, step.namespace, step.verb, step.group, step.resource, step.names...)
	}
	awaitVerdict(t, tenant, agent, "")

	agent.Spec.NamespaceSelector = &metav1.LabelSelector{}
	awaitVerdict(t, tenant, agent, "create pods/exec in all namespaces")
}

func TestOnlySpecChangesAreChecked(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	user := "editor-" + namespace
	tenant := shared.As(t, user)
	grant(t, user, namespace, "*", "remora.dev", "*")

	carrier := &v1alpha1.AgentCarrier{ObjectMeta: named(namespace, "own"), Spec: v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: "example.com/own:1"}}}
	awaitVerdict(t, tenant, carrier, "may not create pods/exec")
	awaitVerdict(t, tenant, &v1alpha1.TracingInstance{ObjectMeta: named(namespace, "own")}, "may not create deployments")
	for _, object := range []client.Object{carrierIn(namespace), newAgent(namespace)} {
		change := func(json string) error {
			return tenant.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(json)))
		}
		require.ErrorContains(t, change(`{"spec":{"agent":{"image":"example.com/other:1"}}}`), "may not create pods/exec")
		require.NoError(t, change(`{"metadata":{"annotations":{"note":"x"}}}`))
		require.NoError(t, tenant.Delete(t.Context(), object))
	}
}

func TestBadSpecIsRefusedByName(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "shop")
	const image = "agent: {image: example.com/a:1}"
	for _, test := range []struct{ kind, spec, want string }{
		{"JavaAgent", "{}", "agent.image is required"},
		{"JavaAgent", "{preset: crystat}", `"crystat" is none of cryostat`},
		{"JavaAgent", "{preset: cryostat}", "spec.server.url is not set"},
		{"JavaAgent", "{agent: {image: Example/A}}", "agent.image"},
		{"JavaAgent", "{agent: {image: a, path: a.jar}}", "spec.agent.path"},
		{"JavaAgent", "{agent: {image: a, args: '${pod.nme}'}}", "${pod.nme}"},
		{"JavaAgent", "{agent: {image: a, env: [{name: JAVA_TOOL_OPTIONS, value: x}]}}", "would hide the app's own options"},
		{"JavaAgent", `{agent: {image: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a/b/c']"}}}]}}`, "agent.env entry A"},
		{"JavaAgent", `{agent: {image: a, env: [{name: A, value: "a\0"}]}}`, "holds a NUL"},
		{"JavaAgent", "{" + image + ", server: {url: 'cryostat:8282'}}", "spec.server.url"},
		{"JavaAgent", "{" + image + ", targetNamespaces: [Shop]}", "spec.targetNamespaces[0]"},
		{"JavaAgent", "{" + image + ", namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}}", "namespaceSelector"},
		{"JavaAgent", "{" + image + ", carrier: {attacher: {resource: {}}}}", `"spec.carrier.attacher.resource"`},
		{"JavaAgent", "{" + image + ", carrier: {agent: {image: b}}}", `"spec.carrier.agent"`},
		{"AgentCarrier", "{" + image + ", attacher: {resources: {limit: {cpu: 1}}}}", `"spec.attacher.resources.limit"`},
		{"AgentCarrier", "{" + image + ", attacher: {image: mine}}", `"spec.attacher.image"`},
		{"AgentCarrier", "{" + image + ", attacher: {serviceAccountName: admin}}", `"spec.attacher.serviceAccountName"`},
		{"AgentCarrier", "{" + image + ", runtime: {image: mine}}", `"spec.runtime"`},
		{"AgentCarrier", "{" + image + ", rbac: {rules: []}}", `"spec.rbac"`},
		{"TracingInstance", "{maxTrace: 5}", `"spec.maxTrace"`},
		{"JavaAgent", "{" + image + ", server: {caSecretRef: {}, credentialsSecretRef: {}}, carrier: {}}", ""},
	} {
		t.Run(test.kind+test.spec, func(t *testing.T) {
			object := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal([]byte("apiVersion: remora.dev/v1alpha1\nkind: "+test.kind+"\nmetadata: {name: a, namespace: "+namespace+"}\nspec: "+test.spec), object))
			awaitVerdict(t, shared, object, test.want)
		})
	}
}
