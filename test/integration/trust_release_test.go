package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/env"
)

func packed(t *testing.T, text []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return base64.StdEncoding.AppendEncode(nil, out.Bytes())
}

// editRelease has a tenant change the Secret of a release's last revision, once the operator is at rest.
func editRelease(t *testing.T, user tenant, name string, edit func(*release.Release, *corev1.Secret)) {
	t.Helper()
	awaitAtRest(t, shared, user.namespace)
	last, err := helmStorage(shared, user.namespace).Last(name)
	require.NoError(t, err)
	secret := &corev1.Secret{ObjectMeta: named(user.namespace, fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, last.Version))}
	require.NoError(t, user.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
	secret.Data = nil
	edit(last, secret)
	if secret.Data == nil {
		text, err := json.Marshal(last)
		require.NoError(t, err)
		secret.Data = map[string][]byte{"release": packed(t, text)}
	}
	require.NoError(t, user.Update(t.Context(), secret))
}

func TestTrustAStoredManifestIsNoOrder(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		owner         func(namespace string) client.Object
		release, edit string
	}{
		{func(namespace string) client.Object { return newAgent(namespace) }, releaseName, `{"spec":{"carrier":{"attacher":{"concurrency":2}}}}`},
		{
			func(namespace string) client.Object {
				return &v1alpha1.TracingInstance{ObjectMeta: named(namespace, "own")}
			},
			"remora-tracing-own", `{"spec":{"maxTraces":7}}`,
		},
	} {
		t.Run(test.release, func(t *testing.T) {
			t.Parallel()
			home, bank := shared.NewNamespace(t, "shop"), shared.NewNamespace(t, "bank")
			user, owner, service := newTenant(t, home, "secrets services"), test.owner(home), &corev1.Service{ObjectMeta: named(home, test.release)}
			// The victims look like the release's own, but for their namespace or their name.
			victims := []*corev1.ServiceAccount{{ObjectMeta: named(bank, test.release)}, {ObjectMeta: named(home, "admin")}}
			for _, victim := range victims {
				victim.Annotations = map[string]string{"meta.helm.sh/release-name": test.release, "meta.helm.sh/release-namespace": home}
				create(t, shared, victim)
			}
			create(t, shared, owner)
			awaitExists(t, shared, service)
			forge := func(stored *release.Release, _ *corev1.Secret) {
				stored.Manifest += "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: planted, namespace: " + bank + "}}\n"
				for _, victim := range victims {
					stored.Manifest += fmt.Sprintf("---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: %s, labels: {a: b}}}\n", victim.Name, victim.Namespace)
				}
			}
			move := func(stored *release.Release, _ *corev1.Secret) { stored.Namespace = bank }
			repair := func() { require.NoError(t, user.Delete(t.Context(), service)) }
			for _, attack := range []struct {
				edit    func(*release.Release, *corev1.Secret)
				trigger func()
			}{
				{forge, repair},
				{forge, func() { merge(t, shared, owner, test.edit) }},
				{move, repair},
			} {
				editRelease(t, user, test.release, attack.edit)
				seen := len(shared.Requests(t, home))
				attack.trigger()
				env.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, len(shared.Requests(t, home)), seen+5) })
				awaitAtRest(t, shared, home)

				require.NoError(t, shared.Get(t.Context(), client.ObjectKeyFromObject(service), service))
				assert.Empty(t, shared.Requests(t, bank))
				for _, victim := range victims {
					now := &corev1.ServiceAccount{}
					require.NoError(t, shared.Get(t.Context(), client.ObjectKeyFromObject(victim), now))
					assert.Equal(t, victim.ResourceVersion, now.ResourceVersion)
				}
			}
		})
	}
}

func TestTrustADamagedReleaseIsRecovered(t *testing.T) {
	t.Parallel()
	damages := map[string]func(*release.Release, *corev1.Secret){
		"no info":     func(r *release.Release, _ *corev1.Secret) { r.Info = nil },
		"no chart":    func(r *release.Release, _ *corev1.Secret) { r.Chart = nil },
		"no manifest": func(r *release.Release, _ *corev1.Secret) { r.Manifest = "" },
		"no YAML":     func(r *release.Release, _ *corev1.Secret) { r.Manifest = "{" },
		"no labels":   func(_ *release.Release, s *corev1.Secret) { s.Labels = nil },
		"no digest":   func(_ *release.Release, s *corev1.Secret) { delete(s.Labels, "remora.dev/digest") },
		"garbage":     func(_ *release.Release, s *corev1.Secret) { s.Data = map[string][]byte{"release": []byte("?")} },
		"a gzip bomb": func(_ *release.Release, s *corev1.Secret) {
			// 700 MiB, in members that each take a moment to make.
			member, _ := base64.StdEncoding.DecodeString(string(packed(t, bytes.Repeat([]byte(" "), 7<<20))))
			s.Data = map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, bytes.Repeat(member, 100))}
		},
	}
	users := map[string]tenant{}
	for name := range damages {
		users[name] = newTenant(t, readyNamespace(t, shared), "secrets")
	}
	for name, damage := range damages {
		namespace := users[name].namespace
		awaitFiles(t, shared, namespace)
		editRelease(t, users[name], releaseName, damage)
		merge(t, shared, newAgent(namespace), `{"spec":{"carrier":{"attacher":{"enabled":false}}}}`)
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			awaitGone(t, shared, &rbacv1.Role{ObjectMeta: named(user.namespace, releaseName)})
			awaitGone(t, shared, &appsv1.Deployment{ObjectMeta: named(user.namespace, releaseName)})
			merge(t, shared, newAgent(user.namespace), `{"spec":{"carrier":{"attacher":{"enabled":true,"podLabels":{"team":"a"}}}}}`)
			files := awaitFiles(t, shared, user.namespace)
			await(t, shared, files, func(c *assert.CollectT) { assert.Equal(c, "a", files.Spec.Template.Labels["team"]) })
			awaitCondition(t, shared, newAgent(user.namespace), v1alpha1.ConditionReady, v1alpha1.ConditionReady)
		})
	}
	assert.Less(t, sharedOperator.Memory(t, "VmHWM"), 512.0, "the chart's memory limit")
}

func TestAnUpgradeRemovesWhatTheChartNoLongerSets(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	files := awaitFiles(t, shared, namespace)
	merge(t, shared, newAgent(namespace), `{"spec":{"carrier":{"attacher":{"podLabels":{"team":"a"}}}}}`)
	await(t, shared, files, func(c *assert.CollectT) { assert.Contains(c, files.Spec.Template.Labels, "team") })
	merge(t, shared, newAgent(namespace), `{"spec":{"carrier":{"attacher":{"podLabels":null}}}}`)
	env.Eventually(t, func(c *assert.CollectT) {
		assert.NotContains(c, awaitFiles(t, shared, namespace).Spec.Template.Labels, "team")
	})
}
