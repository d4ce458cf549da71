package integration

import (
	"context"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/telemetry/events"
	"remora.dev/remora/test/env"
)

const noteCRD = `
metadata: {name: notes.example.com}
spec:
  group: example.com
  names: {kind: Note, plural: notes}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

var noteAssets = fstest.MapFS{
	"watches.yaml": {Data: []byte(`
- {group: example.com, version: v1, kind: Note, chart: note, selector: {matchLabels: {team: a}}, overrideValues: {author: '{{ upper "ops" }}'}}
`)},
	"note/Chart.yaml": {Data: []byte("{apiVersion: v2, name: note, version: 1.0.0}")},
	"note/templates/note.yaml": {Data: []byte(`
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {remora.dev/component: note}
data: {{ pick .Values "text" "author" | toJson }}
`)},
}

func TestANewEntryInWatchesGetsAController(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	startNoteController(t, e)
	namespace := e.NewNamespace(t, "notes")
	newNote := func(team string) *unstructured.Unstructured {
		note := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: example.com/v1, kind: Note, spec: {text: hello, author: me}}"), note))
		note.SetNamespace(namespace)
		note.SetName(team)
		note.SetLabels(map[string]string{"team": team})
		require.NoError(t, e.Create(t.Context(), note))
		return note
	}
	newNote("b")
	note := newNote("a")

	rendered := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "remora-note-a"}}
	isRendered := func(c *assert.CollectT) {
		require.NoError(c, e.Get(t.Context(), client.ObjectKeyFromObject(rendered), rendered))
		assert.Equal(c, map[string]string{"text": "hello", "author": "OPS"}, rendered.Data)
	}
	env.Eventually(t, isRendered)
	env.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, e.Get(t.Context(), client.ObjectKeyFromObject(note), note))
		release, _, _ := unstructured.NestedString(note.Object, "status", "release")
		assert.Equal(c, rendered.Name, release)
	})
	require.NoError(t, e.Delete(t.Context(), rendered))
	env.Eventually(t, isRendered)

	var all corev1.ConfigMapList
	require.NoError(t, e.List(t.Context(), &all, client.InNamespace(namespace)))
	assert.Len(t, all.Items, 1, "the selector leaves team b out")
}

func startNoteController(t *testing.T, e *env.Env) {
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.UnmarshalStrict([]byte(noteCRD), &crd))
	_, err := envtest.InstallCRDs(e.Config, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{&crd}, MaxTime: env.Patience})
	require.NoError(t, err)
	own, err := env.NewClient(e.Config)
	require.NoError(t, err)
	mgr, err := manager.New(e.Config, manager.Options{
		Scheme: own.Scheme(), NewCache: kube.NewCache(nil, env.Namespace, helmctl.Dependents(), nil, &kube.Access{}),
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(t, err)
	watches, err := helmctl.ReadWatches(noteAssets)
	require.NoError(t, err)
	require.NoError(t, helmctl.Setup(mgr, watches, events.NewRecorder(corev1client.NewForConfigOrDie(e.Config).RESTClient(), events.Operator)))
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, <-stopped)
	})
}
