package helmctl

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"remora.dev/remora"
	"remora.dev/remora/api/v1alpha1"
)

const noteEntry = "- {group: example.com, version: v1, kind: Note, chart: note"

func readEntries(text string) ([]Watch, error) {
	return ReadWatches(fstest.MapFS{
		"watches.yaml":     {Data: []byte(text)},
		"note/Chart.yaml":  {Data: []byte("{apiVersion: v2, name: note, version: 1.0.0}")},
		"empty/README.txt": {},
	})
}

// noteWatch is the entry of the kind Note, with further fields.
func noteWatch(t *testing.T, fields string) Watch {
	t.Helper()
	watches, err := readEntries(noteEntry + ", " + fields + "}")
	require.NoError(t, err)
	return watches[0]
}

func TestTheShippedWatchesAreValid(t *testing.T) {
	watches, err := ReadWatches(remora.Assets)
	require.NoError(t, err)
	require.Len(t, watches, 2)
	assert.Equal(t, v1alpha1.GroupVersion.WithKind(v1alpha1.KindAgentCarrier), watches[0].GroupVersionKind)
}

func TestOverridesTakeVariablesAndTemplates(t *testing.T) {
	t.Setenv("NOTE_IMAGE", "example.com/note:2")
	t.Setenv("NOTE_UNSET", "")
	watch := noteWatch(t, `overrideValues: {
  image.name: $NOTE_IMAGE,
  image.tag: '{{ ("${NOTE_IMAGE}" | split ":")._1 }}',
  mode: '{{ default "plain" "$NOTE_UNSET" }}'}`)
	assert.JSONEq(t, `{"image": {"name": "example.com/note:2", "tag": "2"}, "mode": "plain"}`, string(watch.overrides))
}

func TestWhatIsNotSupportedIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		noteEntry + ", dryRunOption: server}":                                   `unknown field "dryRunOption"`,
		noteEntry + ", maxConcurrentReconciles: 0}":                             "entry 1 (Note): maxConcurrentReconciles",
		noteEntry + ", reconcilePeriod: -1s}":                                   "reconcilePeriod",
		noteEntry + ", selector: {matchExpressions: [{key: a, operator: Is}]}}": "selector",
		noteEntry + ", overrideValues: {a: '{{ nope }}'}}":                      "overrideValues[a]",
		noteEntry + ", overrideValues: {a: 'b,c'}}":                             "overrideValues[a]",
		noteEntry + "}\n" + noteEntry + "}":                                     "entry 2 (Note): an earlier entry",
		"- {version: v1, kind: Note, chart: note}":                              "are required",
		"- {group: example.com, version: v1, kind: Note, chart: missing}":       "chart missing",
		"- {group: example.com, version: v1, kind: Note, chart: empty}":         "Chart.yaml",
	} {
		_, err := readEntries(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestHooksNeedAnEntry(t *testing.T) {
	hooks := Kind[*v1alpha1.AgentCarrier]{GVK: v1alpha1.GroupVersion.WithKind(v1alpha1.KindAgentCarrier)}
	assert.ErrorContains(t, Setup(nil, []Watch{noteWatch(t, "")}, nil, hooks), "no entry for remora.dev/v1alpha1, Kind=AgentCarrier")
}

func TestAKindWithItsOwnControllerCannotBeGivenAChart(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, v1alpha1.AddToScheme(scheme))
	_, err := registerChartOnly(scheme, v1alpha1.GroupVersion.WithKind(v1alpha1.KindJavaAgent))
	assert.ErrorContains(t, err, "the operator knows this kind")
}
