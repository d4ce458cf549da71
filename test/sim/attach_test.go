package sim

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/scrape"
)

func TestAWorkloadFollowsItsCanary(t *testing.T) {
	s := shared(t)
	ns := s.Namespace("shop")
	shop := Deployment(ns, "shop", 3)
	pods := s.Run(shop)
	s.Offer(s.Agent("follows", ns))
	s.ask(shop, "true")

	var loads []time.Time
	for _, pod := range pods {
		assert.Equal(t, wire.Exec, s.AwaitStatus(pod, "follows", podstatus.Loaded, "").Way)
		load := s.Agents(pod)["follows"]
		assert.Equal(t, map[string]string{"agent.jar": JAR(t, "follows:1")}, load.Files)
		assert.Equal(t, []string{reason.AgentLoaded.Code}, s.EventReasons(pod))
		loads = append(loads, load.At)
	}
	slices.SortFunc(loads, time.Time.Compare)
	assert.Greater(t, loads[1].Sub(loads[0]), canary.Soak-time.Second, "the others wait for the first JVM to survive")
	assert.Equal(t, []string{reason.AgentLoaded.Code}, s.EventReasons(shop), "the pods share one Event on their workload")

	report := &v1alpha1.JVMReport{ObjectMeta: named(ns, "deployment-shop")}
	s.Await(report, func(c *assert.CollectT) { assert.Equal(c, "app: Java 21 (Shop)", report.Status.Summary) })
	assert.Equal(t, 1, s.Looks(pods[0])+s.Looks(pods[1])+s.Looks(pods[2]), "one pod is inspected for its workload")
	for _, pod := range s.Started() {
		assert.False(t, pod.Namespace == ns && pod.Labels[v1alpha1.LabelComponent] != "", "%s ran in the target", pod.Name)
	}
}

func TestADeadCanaryHaltsItsWorkload(t *testing.T) {
	s := shared(t)
	ns := s.Namespace("shop")
	shop := Deployment(ns, "shop", 3)
	pods := s.Run(shop)
	s.Offer(s.Agent("fatal", ns))
	s.Annotate(shop, v1alpha1.AnnotationProperties, Fault+"="+FaultExit)
	s.ask(shop, "true")
	for _, pod := range pods {
		s.AwaitStatus(pod, "fatal", podstatus.Failed, reason.Halted.Code)
	}
	s.AwaitEvent(shop, reason.JVMDied.Code)
	var restarts int32
	for _, pod := range s.Ready(shop) {
		restarts += pod.Status.ContainerStatuses[0].RestartCount
	}
	assert.EqualValues(t, 1, restarts)

	response, err := http.Get(s.Attacher.MetricsURL)
	require.NoError(t, err)
	page, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	died := model.LabelSet{"target_namespace": model.LabelValue(ns), "reason": model.LabelValue(reason.JVMDied.Code)}
	for _, name := range []string{"remora_attaches_total", "remora_halts_total"} {
		assert.InDelta(t, 1, scrape.Sum(t, string(page), scrape.Series{Name: name, Labels: died}), 0, "the alerts find the namespace in %s", name)
	}
}

func TestAllOfAnAgentsFilesReachARunningJVM(t *testing.T) {
	s := shared(t)
	ns := s.Namespace("shop")
	shop := Deployment(ns, "shop", 1)
	pod := s.Run(shop)[0]
	jar := JAR(t, "tree")
	s.Push(Carriers+"tree:2", s.ImageWith(map[string]string{"opt/agent/tree.jar": jar, "opt/agent/lib/a.txt": "a", "opt/agent/lib/b.txt": "old", "opt/other": "x"}))
	s.Push(Carriers+"extension:1", s.ImageWith(map[string]string{"new.txt": "new"}))
	settings := &corev1.ConfigMap{ObjectMeta: named(env.Namespace, "tree-settings"), Data: map[string]string{"rules": "level: fine"}}
	login := &corev1.Secret{ObjectMeta: named(env.Namespace, "tree-login"), StringData: map[string]string{"token": "first"}}
	agent := s.Agent("tree", ns)
	agent.Spec.Server.CredentialsSecretRef.Name = login.Name
	agent.Spec.Agent = v1alpha1.Agent{Image: Carriers + "tree:2", Path: "/opt/agent/tree.jar", Dir: "/opt/agent", Files: []v1alpha1.AgentFile{
		{Path: "lib/b.txt", Image: Carriers + "extension:1", From: "/new.txt"},
		{Path: "rules.yaml", ConfigMapRef: &v1alpha1.ConfigMapKeyRef{Name: settings.Name, Key: "rules"}},
	}}
	s.Make(settings, login)
	s.Offer(agent)
	s.ask(shop, "true")
	s.AwaitStatus(pod, "tree", podstatus.Loaded, "")
	assert.Equal(t, map[string]string{"tree.jar": jar, "lib/a.txt": "a", "lib/b.txt": "new", "rules.yaml": "level: fine"}, s.Agents(pod)["tree"].Files)
	assert.Contains(t, string(s.Agents(pod)["tree"].Secrets["credentials"]), "first")

	t.Log("A changed Secret reaches the JVM, although the attacher watches none")
	s.Merge(login, `{"stringData":{"token":"second"}}`)
	s.Annotate(agent, "touched", "true")
	s.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, string(s.Agents(pod)["tree"].Secrets["credentials"]), "second")
	})
}

func TestANamespaceOfHangingExecsDelaysNoOther(t *testing.T) {
	s := shared(t)
	hung, well := s.Namespace("hung"), s.Namespace("well")
	var names []string
	for _, name := range []string{"hang-a", "hang-b", "hang-c"} {
		agent := s.Agent(name, hung, well)
		agent.Spec.Carrier.Attacher.Concurrency = 64
		s.Offer(agent)
		names = append(names, name)
	}
	// Each pod is a workload of its own, so 150 attaches want to run at once: more than the attacher has slots.
	for range 50 {
		pod := &corev1.Pod{ObjectMeta: named(hung, ""), Spec: Deployment("", "", 1).Spec.Template.Spec}
		pod.GenerateName = "stuck-"
		s.Make(pod)
	}
	shop := Deployment(well, "shop", 1)
	pod := s.Run(shop)[0]
	defer s.Hang(hung)()
	s.ask(&corev1.Namespace{ObjectMeta: named("", hung)}, "hang-a,hang-b,hang-c")
	s.Eventually(func(c *assert.CollectT) { assert.GreaterOrEqual(c, s.OpenExecs(hung), 60) })

	s.ask(shop, "hang-a,hang-b,hang-c")
	for _, name := range names {
		s.AwaitStatus(pod, name, podstatus.Loaded, "")
	}
	assert.GreaterOrEqual(t, s.OpenExecs(hung), 60, "no exec had to end first")
	assert.LessOrEqual(t, s.OpenExecs(hung), 64, "one namespace has at most half of the slots")
}

func TestAHangingWebhookOfOneNamespaceDelaysNoOther(t *testing.T) {
	s := own(t)
	hung, well := s.Namespace("hung"), s.Namespace("well")
	pod := s.Run(Deployment(well, "shop", 1))[0]
	crowd := Deployment(hung, "crowd", 40)
	s.Run(crowd)
	s.Offer(s.Agent("probe", hung, well))

	var began, ended atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		began.Add(1)
		defer ended.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer server.Close()
	defer server.CloseClientConnections()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	s.apply(hung, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hanging}
webhooks:
- name: hanging.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
  rules: [{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
`, server.URL, base64.StdEncoding.EncodeToString(ca), hung))

	s.ask(crowd, "true")
	s.Eventually(func(c *assert.CollectT) { assert.GreaterOrEqual(c, began.Load(), int32(16)) })
	s.ask(pod, "true")
	s.AwaitStatus(pod, "probe", podstatus.Loaded, "")
	assert.Zero(t, ended.Load(), "no request had to end first")
}

func TestAnEventThatCannotBePostedIsPostedLater(t *testing.T) {
	s := shared(t)
	ns := s.Namespace("shop")
	shop := Deployment(ns, "shop", 1)
	pod := s.Run(shop)[0]
	s.Offer(s.Agent("late", ns))
	allow := s.refuse(ns, "events", "true", &corev1.Event{ObjectMeta: named(ns, "probe"), InvolvedObject: corev1.ObjectReference{Namespace: ns}})
	s.ask(shop, "true")
	s.AwaitStatus(pod, "late", podstatus.Loaded, "")
	require.Empty(t, s.EventReasons(pod))
	allow()
	s.AwaitEvent(pod, reason.AgentLoaded.Code)
}

func TestNoJVMGetsAnAgentThatCannotBeRecorded(t *testing.T) {
	s := shared(t)
	ns := s.Namespace("shop")
	shop := Deployment(ns, "shop", 1)
	pod := s.Run(shop)[0]
	s.Offer(s.Agent("unrecorded", ns))
	probe := &corev1.Pod{ObjectMeta: named(ns, "probe"), Spec: shop.Spec.Template.Spec}
	allow := s.refuse(ns, "pods", "true", probe)
	s.ask(shop, "true")
	s.Eventually(func(c *assert.CollectT) {
		execs := slices.DeleteFunc(s.Requests(t, ns), func(r env.Request) bool { return !strings.Contains(r.URI, "/exec") })
		assert.GreaterOrEqual(c, len(execs), 4, "the attach has been tried, and tried again")
	})
	assert.Empty(t, s.Agents(pod))
	allow()
	s.AwaitStatus(pod, "unrecorded", podstatus.Loaded, "")
}

func TestATenantsQuotaIsAllTheTenants(t *testing.T) {
	s := shared(t)
	ns := s.Namespace("shop")
	quota := &corev1.ResourceQuota{ObjectMeta: named(ns, "quota"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceLimitsCPU: resource.MustParse("4")}}}
	s.Make(quota)
	shop := Deployment(ns, "shop", 1)
	pod := s.Run(shop)[0]
	for _, name := range []string{"quota-a", "quota-b", "quota-c"} {
		s.Offer(s.Agent(name, ns))
	}
	s.ask(shop, "quota-a,quota-b,quota-c")
	s.AwaitStatus(pod, "quota-c", podstatus.Loaded, "")
	require.NoError(t, s.Get(t.Context(), client.ObjectKeyFromObject(quota), quota))
	used := quota.Status.Used[corev1.ResourceLimitsCPU]
	assert.Equal(t, "500m", used.String())
}
