package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"remora.dev/remora/test/tools"
)

// apiServer is a real API server with nothing installed, and no controllers.
type apiServer struct {
	client.Client
	kubeconfig string
}

func init() { ctrllog.SetLogger(logr.Discard()) }

func startAPIServer(t *testing.T, namespaces ...string) apiServer {
	t.Helper()
	env := &envtest.Environment{
		BinaryAssetsDirectory:    tools.Path(t, "envtest"),
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 5 * time.Minute,
		ControlPlaneStopTimeout:  2 * time.Minute,
	}
	config, err := env.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })

	s := apiServer{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	require.NoError(t, os.WriteFile(s.kubeconfig, env.KubeConfig, 0o600))
	s.Client, err = client.New(config, client.Options{})
	require.NoError(t, err)
	for _, name := range namespaces {
		require.NoError(t, s.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	return s
}

// try runs helm or kubectl against the server.
func (s apiServer) try(t *testing.T, tool string, args ...string) (string, error) {
	t.Helper()
	cmd := command(tools.Path(t, tool), args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+s.kubeconfig, "KUBECACHEDIR="+filepath.Dir(s.kubeconfig))
	out, err := try(cmd)
	return strings.TrimSpace(string(out)), err
}

func (s apiServer) run(t *testing.T, tool string, args ...string) string {
	t.Helper()
	out, err := s.try(t, tool, args...)
	require.NoError(t, err)
	return out
}

// awaitRights waits until the operator's rights are as wanted. Each reads
// "VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAMESPACE]"; no namespace means cluster-wide.
func (s apiServer) awaitRights(t *testing.T, operatorNamespace string, want map[string]bool) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		for right, allowed := range want {
			words := append(strings.Fields(right), "")
			asked := authorizationv1.ResourceAttributes{Verb: words[0], Namespace: words[2]}
			asked.Resource, asked.Subresource, _ = strings.Cut(words[1], "/")
			asked.Resource, asked.Group, _ = strings.Cut(asked.Resource, ".")
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: "system:serviceaccount:" + operatorNamespace + ":remora", ResourceAttributes: &asked,
			}}
			require.NoError(c, s.Create(t.Context(), review))
			assert.Equal(c, allowed, review.Status.Allowed, right)
		}
	})
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 4*time.Minute, 250*time.Millisecond)
}
