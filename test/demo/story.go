package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/rig"
)

const namespace = "example"

// rule makes Byteman change what the running app answers.
const rule = `LOAD
SCRIPT demo
RULE greet
CLASS Shop
METHOD greeting
AT ENTRY
IF true
DO return "Hello from Byteman, inside the shop"
ENDRULE
ENDSCRIPT
ENDLOAD`

// story holds the demo's steps. Each checks what it claims.
type story struct {
	*console
	*rig.Rig
	shop    *appsv1.Deployment
	pods    []corev1.Pod
	traceID string
}

func (s *story) kubectl(args ...string) {
	s.Logf("$ kubectl %s\n%s", strings.Join(args, " "), s.Kubectl(args...))
}

func (s *story) install() {
	s.Cleanup(func() {
		if s.Failed() {
			s.Dump(rig.OperatorNamespace)
		}
	})
	s.InstallDefaults()
	s.kubectl("get", "deployments", "--namespace", rig.OperatorNamespace)
}

func (s *story) startApp() {
	s.step("Run a Java HTTP service with two replicas, and no agent")
	s.shop = rig.Deployment(s.Namespace(namespace), "shop", s.AppImage(), 2)
	s.Create(s.shop)
	s.pods = s.Ready(s.shop)
	for _, pod := range s.pods {
		s.Logf("%s says: %s", pod.Name, s.Ask(pod, "/"))
	}
}

func (s *story) offerAgent() {
	s.step("Offer Byteman, a third-party agent, to the namespace")
	agent := s.BytemanAgent(namespace)
	spec, err := yaml.Marshal(agent.Spec)
	if err != nil {
		s.Fatalf("%v", err)
	}
	s.Logf("The spec of the JavaAgent byteman:\n%s", spec)
	s.Create(agent)
	s.WaitCondition(agent, v1alpha1.ConditionReady)
	s.kubectl("get", "javaagents", "--namespace", namespace)
}

func (s *story) annotate() {
	s.step("Add one annotation")
	s.kubectl("annotate", "deployment/shop", "--namespace", namespace, "remora.dev/inject-agent=true")
	for _, pod := range s.pods {
		s.Logf("Byteman %s answers in %s", s.WaitByteman(pod), pod.Name)
		s.traceID = s.WaitStatus(pod, "byteman", podstatus.Loaded).TraceID
	}
	if _, err := s.Byteman(s.pods[0], rule); err != nil {
		s.Fatalf("%v", err)
	}
	s.Logf("Given a Byteman rule, %s now says: %s", s.pods[0].Name, s.Ask(s.pods[0], "/"))

	if before, after := identities(s.pods), identities(s.Ready(s.shop)); before != after {
		s.Fatalf("the pods were %s, and now are %s", before, after)
	}
	s.Logf("These are the same pods, and neither restarted:")
	s.kubectl("get", "pods", "--namespace", namespace, "--selector", "app=shop")
}

func identities(pods []corev1.Pod) (text string) {
	for _, pod := range pods {
		text += fmt.Sprintf("(%s, %d restarts)", pod.UID, pod.Status.ContainerStatuses[0].RestartCount)
	}
	return text
}

func (s *story) addReplica() {
	s.step("Scale to three replicas. The new one starts with the agent, and needs no attach")
	pod := s.Grow(s.shop)
	s.Logf("Byteman %s answers in %s", s.WaitByteman(pod), pod.Name)
	if way := s.WaitStatus(pod, "byteman", podstatus.Loaded).Way; way != wire.Startup {
		s.Fatalf("%s got the agent by %s, not at start", pod.Name, way)
	}
	s.Logf("$ remora status --namespace %s\n%s", namespace, s.Run(s.Remora(), "status", "--namespace", namespace))
}

func (s *story) showTrace(keep bool) {
	s.step("Give the cluster Jaeger's image. The first run builds it from source, which takes some minutes")
	s.JaegerImage()
	// A new pod spares the wait for the kubelet's backoff.
	s.Kubectl("delete", "pods", "--namespace", rig.OperatorNamespace, "--selector", v1alpha1.LabelComponent+"=jaeger", "--field-selector", "status.phase=Pending")
	traces := s.Jaeger()

	s.step("Read the trace of the attach, whose spans have waited for Jaeger")
	if s.traceID == "" {
		s.Fatalf("the pod's status names no trace")
	}
	s.Logf("%s", strings.Join(slices.Compact(s.WaitTrace(traces, s.traceID, "load").Paths()), "\n"))
	s.Logf("Trace, after kubectl port-forward service/remora-tracing-default 16686: %s/trace/%s", traces.URL, s.traceID)
	if keep {
		s.Logf("Trace, in your browser: %s", s.TraceURL(traces, s.traceID))
	}
}

func (s *story) stayUp() {
	s.step("The cluster stays up until Ctrl-C. To explore it, in another shell:")
	s.Logf("%s\nexport PATH='%s':'%s':\"$PATH\"", s.Cluster.Env(), filepath.Dir(s.Remora()), filepath.Dir(s.Tool("kubectl")))
	s.Logf("kubectl get pods,javaagents,agentcarriers --namespace %[1]s\nremora explain deployment/shop --namespace %[1]s", namespace)
	<-s.ctx.Done()
}
