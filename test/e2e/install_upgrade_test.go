//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

// These commits each began a format of resources, pod statuses and Helm releases that every later one must open.
const (
	firstRelease  = "fc594ab"
	withRevisions = "52b2496"
)

func TestInstallUpgradeFromTheFirstRelease(t *testing.T) { testUpgrade(t, firstRelease) }

func TestInstallUpgradeFromRevisions(t *testing.T) { testUpgrade(t, withRevisions) }

// testUpgrade installs an earlier commit's chart and image, and upgrades to the working tree.
func testUpgrade(t *testing.T, from string) {
	chart, oldImage := buildEarlier(t, env.For(t), from)
	r := env.Bare(t)
	ns := r.Namespace(estateFirst)
	t.Cleanup(func() {
		if t.Failed() {
			r.Dump(rig.OperatorNamespace)
		}
	})
	certmanager.Start(t, r.Config)
	r.Helm("install", "remora", chart, "--take-ownership", "--namespace", rig.OperatorNamespace,
		"--set=replicas=1,tracing.enabled=false,images.remora="+oldImage)
	r.WaitOperator(rig.OperatorNamespace)

	agent, carrier, shop := r.BytemanAgent(ns), byteCarrier(ns), annotatedDeployment(ns, r.AppImage())
	r.Create(agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	createInjected(r, shop)
	pod := r.Ready(shop)[0]
	r.WaitStatus(pod, agent.Name, podstatus.Loaded)
	r.WaitCondition(carrier, v1alpha1.ConditionReady)
	var guest *earlierGuest
	if from == firstRelease {
		guest = newEarlierGuest(t, r, ns)
	}
	attached := newEarlierAttaches(t, r)
	r.WaitCondition(agent, v1alpha1.ConditionTLSReady)
	keys := tlsSecrets(t, r, agent)

	r.Install()
	waitOldAttachersGone(t, r, ns)
	attached.checkKept()

	agentNow, carrierNow := &v1alpha1.JavaAgent{ObjectMeta: agent.ObjectMeta}, byteCarrier(ns)
	r.WaitCondition(agentNow, v1alpha1.ConditionReady)
	r.WaitCondition(carrierNow, v1alpha1.ConditionReady)
	assert.Equal(t, agent.Spec, agentNow.Spec)
	assert.Equal(t, carrier.UID, carrierNow.UID)
	assert.Equal(t, carrier.Status.Checked.Pinned, carrierNow.Status.Checked.Pinned)
	assert.Equal(t, carrier.Status.Checked.SHA256, carrierNow.Status.Checked.SHA256)
	r.Eventually("the Secrets to be labelled with the JavaAgent's UID", func() error {
		var labelled corev1.SecretList
		require.NoError(t, r.Client.List(t.Context(), &labelled, client.MatchingLabels{v1alpha1.LabelAgentUID: string(agent.UID)}))
		if len(labelled.Items) != len(keys) {
			return fmt.Errorf("%d of %d are", len(labelled.Items), len(keys))
		}
		return nil
	})
	r.WaitCondition(agentNow, v1alpha1.ConditionTLSReady)
	assert.Equal(t, keys, tlsSecrets(t, r, agent), "no certificate is issued again")
	if guest != nil {
		guest.checkKept(agent)
	}
	sameRun(t, r, shop, pod)
	assert.Equal(t, wire.Startup, r.WaitStatus(pod, agent.Name, podstatus.Loaded).Way)
	r.WaitByteman(pod)

	t.Log("The old pod is not outdated, and its old helper and launcher do not cost a new agent the exit guard")
	r.WaitCondition(agentNow, v1alpha1.ConditionUpToDate)
	assert.Equal(t, v1alpha1.PodCounts{Loaded: 1}, agentNow.Status.Pods)
	_, err := rig.Output(r.Command(r.Remora(), "attach", "pod/"+pod.Name, "--namespace", ns, "--jar", jvms.Agent(t, "probe"), "--args", "exit"))
	assert.ErrorContains(t, err, reason.AgentExited.Code)
	sameRun(t, r, shop, pod)

	r.Eventually("new pods to get the new image", func() error {
		next := &corev1.Pod{Spec: *shop.Spec.Template.Spec.DeepCopy()}
		next.Namespace, next.Name, next.Annotations = ns, "next", map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
		require.NoError(t, r.Client.Create(t.Context(), next, client.DryRunAll))
		if added := next.Spec.InitContainers; len(added) == 0 || !strings.HasPrefix(added[0].Image, r.RemoraImage()) {
			return fmt.Errorf("the init containers are %v", added)
		}
		return nil
	})
}

// tlsSecrets waits for the CA, the two leaves and their two copies, and maps their names to their content.
func tlsSecrets(t *testing.T, r *rig.Rig, agent *v1alpha1.JavaAgent) map[string]map[string][]byte {
	t.Helper()
	var list corev1.SecretList
	r.Eventually("the certificates of "+agent.Name, func() error {
		require.NoError(t, r.Client.List(t.Context(), &list, client.InNamespace(agent.Namespace), client.MatchingLabels{v1alpha1.LabelAgentName: agent.Name}))
		if len(list.Items) != 5 {
			return fmt.Errorf("there are %d Secrets", len(list.Items))
		}
		return nil
	})
	content := map[string]map[string][]byte{}
	for _, secret := range list.Items {
		content[secret.Name] = secret.Data
	}
	return content
}

// buildEarlier unpacks and builds the earlier commit, and returns its chart and its image.
func buildEarlier(t *testing.T, r *rig.Rig, from string) (chart, name string) {
	t.Helper()
	commit, err := rig.Output(r.Command("git", "rev-parse", "--verify", "--end-of-options", from+"^{commit}"))
	require.NoError(t, err, "this clone has no commit %q: fetch it", from)
	t.Logf("Building %s (%.12s) to upgrade from", from, commit)

	dir := t.TempDir()
	archive := filepath.Join(t.TempDir(), "source.tar")
	r.Run("git", "archive", "--output="+archive, commit)
	r.Run("tar", "-xf", archive, "-C", dir)
	chart = filepath.Join(dir, rig.Chart)

	// Its own version makes the image differ from the working tree's, even if the source is the same.
	platform := v1.Platform{OS: "linux", Architecture: runtime.GOARCH}
	r.Run("make", "-C", dir, "image-binaries", "VERSION=0.0.0-"+commit[:12], "PLATFORMS="+platform.String(), "IMAGE_GOFLAGS=-buildvcs=false")
	img, err := oci.Remora(platform, filepath.Join(dir, "bin", platform.String()), oci.RawLayer)
	require.NoError(t, err)
	return chart, r.Push("remora", img)
}
