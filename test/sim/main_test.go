package sim

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/tools"
)

var (
	sharedCluster *Cluster
	startShared   = sync.OnceValue(func() (err error) {
		sharedCluster, err = Start(Options{})
		return err
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if sharedCluster != nil {
		if code != 0 {
			fmt.Println(sharedCluster.Logs())
		}
		if err := sharedCluster.Stop(); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	os.Exit(code)
}

// shared is for a test that neither moves the clock nor stops a program. Its agents need names of their own.
func shared(t *testing.T) Scene {
	t.Parallel()
	require.NoError(t, startShared())
	return sharedCluster.For(t)
}

// own is for any other test.
func own(t *testing.T, values ...string) Scene {
	t.Parallel()
	return New(t, Options{Values: values}).For(t)
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func carrierIn(namespace, name string) *v1alpha1.AgentCarrier {
	return &v1alpha1.AgentCarrier{ObjectMeta: named(namespace, name)}
}

func (s Scene) ask(object client.Object, agent string) {
	s.Annotate(object, v1alpha1.AnnotationInjectAgent, agent)
}

func (s Scene) awaitGone(object client.Object) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		assert.True(c, apierrors.IsNotFound(s.Get(s.t.Context(), client.ObjectKeyFromObject(object), object)))
	})
}

// remorasPods lists the pods of Remora's own that are in a namespace now.
func (s Scene) remorasPods(namespace string) []*corev1.Pod {
	return s.Pods(namespace, client.HasLabels{v1alpha1.LabelComponent})
}

// everStarted counts the pods of one of Remora's components that have ever run in a namespace, for one agent.
func (s Scene) everStarted(namespace, agent, component string) (n int) {
	for _, pod := range s.Started() {
		ours := pod.Labels[v1alpha1.LabelComponent] == component && strings.Contains(pod.Name, "-"+agent+"-")
		if ours && pod.Namespace == namespace {
			n++
		}
	}
	return n
}

func (s Scene) remora(args ...string) string {
	s.t.Helper()
	out, err := s.Remora(args...)
	require.NoError(s.t, err, out)
	return out
}

func (s Scene) kubectl(args ...string) string {
	s.t.Helper()
	binaries, err := tools.Find("envtest")
	require.NoError(s.t, err)
	out, err := exec.Command(filepath.Join(binaries, "kubectl"), append(args, "--kubeconfig", s.Kubeconfig, "--cache-dir", s.t.TempDir())...).CombinedOutput()
	require.NoError(s.t, err, string(out))
	return string(out)
}

func (s Scene) apply(namespace, manifest string) {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "manifest.yaml")
	require.NoError(s.t, os.WriteFile(file, []byte(manifest), 0o600))
	s.kubectl("apply", "--namespace="+namespace, "--filename", file)
}
