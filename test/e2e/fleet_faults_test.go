//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

func TestFleetSurvivesTheOperatorAndTheAttacher(t *testing.T) {
	r := env.Exclusive(t)
	f := newFleet(t, r, "fleet-kills", intstr.FromInt32(1))
	all := []*appsv1.Deployment{f.deployment("a", r.AppImage(), 2), f.deployment("b", r.AppImage(), 2)}
	r.Create(all[0], all[1])
	first := slices.Concat(r.Ready(all[0]), r.Ready(all[1]))
	r.Create(f.agent)

	// Both are killed when a step begins or soaks, when an eviction is recorded, and when it has been made.
	killed, hadAgent := map[string]bool{}, map[types.UID]bool{}
	f.waitStatus("the end", func(s v1alpha1.JavaAgentStatus) bool {
		present := map[types.UID]bool{}
		for _, d := range all {
			pods := r.Pods(f.ns, "app="+d.Name)
			require.True(t, slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return podstatus.Ready(&pod) }), "%s has a ready pod", d.Name)
			for _, pod := range pods {
				if present[pod.UID] = true; len(pod.Spec.InitContainers) > 0 {
					hadAgent[pod.UID] = true
				}
			}
		}
		for uid := range hadAgent {
			require.True(t, present[uid], "a pod with the agent was evicted")
		}
		moment := fmt.Sprint("step ", s.Rollout.Step, " soaking ", !s.Rollout.SoakSince.IsZero())
		for _, record := range s.Rollout.Workloads {
			if record.Eviction != nil {
				moment = fmt.Sprint("step ", s.Rollout.Step, " evicted ", !present[record.Eviction.UID])
			}
		}
		if s.Rollout.Step > 0 && !complete(s) && !killed[moment] {
			t.Log("Killing at", moment)
			killed[moment] = true
			r.Kubectl("delete", "pods", "--all-namespaces", "--selector", v1alpha1.LabelComponent+" in (operator,attacher)", "--grace-period=1", "--wait=false")
		}
		return complete(s) && s.Pods == v1alpha1.PodCounts{Loaded: 4}
	})
	assert.GreaterOrEqual(t, len(killed), 5)
	assert.Equal(t, []string{"1", "1", "1", "1"}, f.releases(all...))
	for _, pod := range first {
		assert.False(t, hadAgent[pod.UID])
	}
	f.assertUnedited(all...)
}

func TestFleetAnUpgradeOfRemoraEvictsNothing(t *testing.T) {
	chart, oldImage := buildEarlier(t, env.For(t))
	r := env.Bare(t)
	f := &fleet{Rig: r, t: t, ns: r.Namespace("fleet-upgrade")}
	r.Helm("install", "remora", chart, "--take-ownership", "--namespace", rig.OperatorNamespace, "--set=replicas=1,tracing.enabled=false,images.remora="+oldImage)
	r.WaitOperator(rig.OperatorNamespace)
	f.agent = witnessAgent(f.ns, witness, r.Carrier(witnessJAR(t)))
	r.Create(f.agent)
	r.WaitCondition(f.agent, v1alpha1.ConditionReady)
	shop := annotatedDeployment(f.ns, r.AppImage())
	createInjected(r, shop)
	pod := r.Ready(shop)[0]
	r.WaitStatus(pod, witness, podstatus.Loaded)

	r.Install()
	r.Eventually("the earlier operator to end", func() error {
		if strings.Contains(r.Kubectl("get", "pods", "--namespace", rig.OperatorNamespace, "--output=jsonpath={.items[*].spec.containers[*].image}"), oldImage) {
			return errors.New("it still answers its webhooks")
		}
		return nil
	})
	annotateLive(r, f.ns, "deployment/shop", "restart=allow")
	f.patch(`{"rollout":{"restart":"Evict"}}`)
	f.waitStatus("nothing left to do", func(s v1alpha1.JavaAgentStatus) bool { return complete(s) && s.Rollout.Updated == 1 })
	assert.Empty(t, f.remora("restart", "--dry-run"))
	sameRun(t, r, shop, pod)

	t.Log("Another JAR is a cause")
	f.patch(fmt.Sprintf(`{"agent":{"image":%q}}`, r.Carrier(jvms.Agent(t, "probe"))))
	r.WaitEvent(f.ns, "shop", reason.PodRestarted.Code)
}

// TestFleetRotatesTheCAOfAReadOnceAgent has a server that reads its files once too.
func TestFleetRotatesTheCAOfAReadOnceAgent(t *testing.T) {
	r := env.Shared(t)
	certmanager.Start(t, r.Config)
	s := newTLSScene(t, r, "fleet-tls", 3*time.Second)
	s.agent.Spec.Preset, s.agent.Spec.TargetNamespaces = "cryostat", []string{s.home, s.shop}
	s.agent.Spec.Rollout = &v1alpha1.Rollout{Restart: v1alpha1.RestartEvict}
	r.Create(s.agent)
	s.waitIssued()
	shop, server := rig.Deployment(s.shop, "shop", r.AppImage(), 1), s.readOnceServer()
	shop.Annotations = map[string]string{v1alpha1.AnnotationRestart: "allow", v1alpha1.AnnotationInjectAgent: "true", v1alpha1.AnnotationInjectTLSCert: "true"}
	server.Annotations[v1alpha1.AnnotationRestart] = "allow"
	r.Create(shop, server)
	app := r.Ready(shop)[0]
	s.waitCalls(app)
	before := s.pair(s.shop, names.TLSSecret("peer")).Leaf

	s.rotate()
	s.waitRotated()
	s.waitTLS("no pod to be behind", func(status v1alpha1.TLSStatus) bool { return status.RestartCount == 0 })
	assert.NotEqual(t, before.AuthorityKeyId, s.pair(s.shop, names.TLSSecret("peer")).Leaf.AuthorityKeyId)
	assert.NotEqual(t, app.UID, r.Ready(shop)[0].UID)
	s.waitCalls(r.Ready(shop)[0])
}
