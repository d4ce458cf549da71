package files

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/reason"
)

// offered returns a checked revision of one file, and what its pod sends.
func offered(t *testing.T, content string) (*v1alpha1.CheckedCarrier, string) {
	file := filepath.Join(t.TempDir(), "agent.jar")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	tree, problem := agentjar.With(nil, "agent.jar", file)
	require.Nil(t, problem)
	var sent strings.Builder
	require.NoError(t, agentjar.Send(&sent, tree))
	return &v1alpha1.CheckedCarrier{Tree: tree.Digest(), TreeSize: tree.Size()}, sent.String()
}

func sending(text string) Pod {
	return func(_ context.Context, _ []string, read func(io.Reader) error) error {
		return read(strings.NewReader(text))
	}
}

func carrier(namespace, name string) *v1alpha1.AgentCarrier {
	return &v1alpha1.AgentCarrier{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + name)}}
}

func TestOnlyTheCheckedBytesAreKept(t *testing.T) {
	checked, honest := offered(t, "the agent")
	_, other := offered(t, "an other")
	_, larger := offered(t, "a larger agent")
	for want, sent := range map[string]string{
		"does not have its digest":                 strings.Replace(honest, "the agent", "the AGENT", 1),
		"not the files that the image check found": other,
		"larger than the image check found":        larger,
		"no path inside":                           strings.Replace(honest, "agent.jar", "../agent.jar", 1),
		"EOF":                                      honest[:len(honest)-1],
		"the list has 0 files":                     "[]\n",
		"read the list of files":                   "[" + strings.Repeat(" ", 5<<20) + "]",
	} {
		dir := t.TempDir()
		cache := NewCache(dir, 1<<30)
		_, err := cache.Fetch(t.Context(), carrier("shop", "probe"), checked, sending(sent))
		assert.ErrorContains(t, err, want)
		left, _ := os.ReadDir(dir)
		assert.Empty(t, left, want)
	}
}

func TestFilesServeOnlyThoseOfTheCarrierThatSentThem(t *testing.T) {
	cache := NewCache(t.TempDir(), 1<<30)
	checked, sent := offered(t, "the agent")
	fetched, err := cache.Fetch(t.Context(), carrier("shop", "probe"), checked, sending(sent))
	require.NoError(t, err)
	require.True(t, fetched)
	files, problem := cache.Get(carrier("shop", "probe"), checked)
	require.Nil(t, problem)
	content, err := os.ReadFile(files.Tree[0].Source)
	require.NoError(t, err)
	assert.Equal(t, "the agent", string(content))

	_, problem = cache.Get(carrier("bank", "probe"), checked)
	assert.True(t, reason.AgentFilesPending.Is(problem))
}

func TestANamespaceCannotTakeAllTheDisk(t *testing.T) {
	checked, sent := offered(t, "the agent")
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		cache := NewCache(dir, 4*sizeOf(checked))
		fetch := func(namespace, name string) error {
			_, err := cache.Fetch(t.Context(), carrier(namespace, name), checked, sending(sent))
			return err
		}
		require.NoError(t, fetch("greedy", "a"))
		require.NoError(t, fetch("greedy", "b"))
		require.ErrorContains(t, fetch("greedy", "c"), "no room")
		require.NoError(t, fetch("other", "a"))

		time.Sleep(inUse + time.Minute)
		_, problem := cache.Get(carrier("greedy", "b"), checked)
		require.Nil(t, problem)
		require.NoError(t, fetch("third", "a"), "files that are not in use give way")
		_, problem = cache.Get(carrier("greedy", "b"), checked)
		assert.Nil(t, problem)
	})
}
