//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

func TestFleetAnUpgradeOfRemoraEvictsNothing(t *testing.T) {
	chart, oldImage := buildEarlier(t, env.For(t), firstRelease)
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
