//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/jaeger"
	"remora.dev/remora/test/rig"
)

// realAgent is a preset with its real agent. It has the witness's name, so that the helpers of the live tests serve it too.
func realAgent(r *rig.Rig, namespace, preset string) *v1alpha1.JavaAgent {
	return &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: witness}, Spec: v1alpha1.JavaAgentSpec{
		Preset: preset, Agent: v1alpha1.Agent{Image: r.Carrier(r.Tool(preset)), Path: "/agent.jar"},
	}}
}

// quietProperties have OpenTelemetry's agent send only traces, and spare an emulated CPU the search for libraries that the app lacks.
var quietProperties = map[string]string{
	"otel.metrics.exporter": "none", "otel.logs.exporter": "none",
	"otel.instrumentation.common.default-enabled": "false", "otel.instrumentation.java-http-server.enabled": "true",
	"otel.resource.providers.aws.enabled": "false", "otel.resource.providers.gcp.enabled": "false", "otel.resource.providers.azure.enabled": "false",
}

func quietOpenTelemetry(r *rig.Rig, namespace string) *v1alpha1.JavaAgent {
	agent := realAgent(r, namespace, "opentelemetry")
	agent.Spec.Agent.Properties = maps.Clone(quietProperties)
	return agent
}

func verified(s podstatus.Status) bool { return s.State == podstatus.Loaded && s.Verified }

func TestRealOpenTelemetry(t *testing.T) {
	r := env.Shared(t)
	ns := r.Namespace("real-otel")
	instance := &v1alpha1.TracingInstance{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "apps"}, Spec: v1alpha1.TracingInstanceSpec{Image: r.JaegerImage(), ExposeQuery: true}}
	host := names.Tracing(instance.Name) + "." + ns + ".svc"
	agent := quietOpenTelemetry(r, ns)
	agent.Spec.Server.URL = "http://" + host + ":4318"
	shop := rig.Deployment(ns, "checkout", r.RealAppImage(false), 1)
	shop.Spec.Template.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem = new(true)
	r.Create(instance, agent, shop)
	r.WaitCondition(agent, v1alpha1.ConditionReady)

	annotateLive(r, ns, "deployment/checkout", "inject-agent=true")
	old := r.Ready(shop)[0]
	r.WaitStatus(old, witness, podstatus.NeedsRestart)
	r.WaitAdmission(shop, true)
	require.NoError(t, r.Client.Delete(t.Context(), &old))
	pod := r.Ready(shop)[0]

	var trace jaeger.Trace
	r.Eventually("a request's span", func() error {
		r.Ask(pod, "/args")
		traces, err := jaeger.Query{URL: "http://" + host + ":16686", HTTP: r.HTTP}.Find("checkout", "GET /args")
		if len(traces) == 0 {
			return fmt.Errorf("Jaeger has none: %w", err)
		}
		trace = traces[0]
		return nil
	})
	resource := trace.Processes[trace.Spans[0].ProcessID].Tags
	for key, want := range map[string]string{
		"namespace.name": ns, "deployment.name": "checkout", "pod.name": pod.Name, "pod.uid": string(pod.UID), "container.name": "app", "node.name": pod.Spec.NodeName,
	} {
		assert.Equal(t, want, resource.Tag("k8s."+key), key)
	}
	assert.Equal(t, wire.Startup, waitWitness(t, r, pod, "the check", verified).Way)
}

func TestRealJMXExporter(t *testing.T) {
	r := env.Shared(t)
	home, ns := r.Namespace("real-jmx"), r.Namespace("real-jmx-shop")
	const mended = "rules:\n- {pattern: java.lang<type=Threading><>ThreadCount, name: threads_of_${workload.name}}\n"
	rules := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "rules"}, Data: map[string]string{"a": "rules:\n- pattern: [made-up-4711\n"}}
	agent := realAgent(r, home, "jmx-exporter")
	// The carrier is built from a directory, so the JAR keeps its name.
	agent.Spec.TargetNamespaces, agent.Spec.Agent.Image = []string{ns}, r.CarrierOf(r.Tool("jmx-exporter"), filepath.Dir(r.Tool("jmx-exporter")))
	agent.Spec.Agent.Files = []v1alpha1.AgentFile{
		{Path: "rules.yaml", ConfigMapRef: &v1alpha1.ConfigMapKeyRef{Name: "rules", Key: "a"}},
		{Path: "extra/witness.jar", Image: r.Carrier(witnessJAR(t)), From: "/agent.jar"},
	}
	broken, good := livePod(ns, "broken", r.RealAppImage(true)), livePod(ns, "good", r.RealAppImage(true))
	r.Create(rules, agent, broken, good)

	t.Log("With a broken file the app lives, and the status names the cause")
	annotateLive(r, ns, "pod/broken", "inject-agent=true")
	failed := waitReason(t, r, readyPod(r, broken), reason.AgentExited)
	assert.Equal(t, podstatus.Failed, failed.State)
	assert.Contains(t, failed.Message, "line 2")
	assert.NotContains(t, failed.Message, "4711")
	requireUnharmed(t, r, readyPod(r, broken))

	t.Log("Once it is mended, its rule shows in a scrape, live and at start")
	rules.Data["a"] = mended
	require.NoError(t, r.Client.Update(t.Context(), rules))
	r.Kubectl("patch", "--namespace", home, "javaagent/"+witness, "--type=merge", `--patch={"spec":{"agent":{"refresh":"1"}}}`)
	r.WaitCondition(agent, v1alpha1.ConditionUpToDate)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	annotateLive(r, ns, "pod/good", "inject-agent=true")
	started := livePod(ns, "started", r.RealAppImage(true))
	started.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	r.Create(started)
	for way, pod := range map[wire.Way]corev1.Pod{wire.Exec: readyPod(r, good), wire.Startup: readyPod(r, started)} {
		status := waitWitness(t, r, pod, "the check", verified)
		assert.Equal(t, way, status.Way)
		assert.Equal(t, agent.Status.Revision, status.Revision)
		assert.NotEqual(t, failed.Revision, status.Revision)
		metrics, err := r.Get("http://" + pod.Status.PodIP + ":9404/metrics")
		require.NoError(t, err)
		assert.Contains(t, metrics, "\nthreads_of_"+pod.Name+" ")
		assert.NotEmpty(t, r.Kubectl("exec", "--namespace", ns, pod.Name, "--container=app", "--", "sh", "-c", "find /tmp /remora -path '*/extra/witness.jar' || true"))
		assert.Contains(t, r.Kubectl("exec", "--namespace", ns, pod.Name, "--container=app", "--", "ls", "-l", "/proc/1/fd"), filepath.Base(r.Tool("jmx-exporter")))
	}
}

func TestRealJolokia(t *testing.T) {
	r := env.Shared(t)
	certmanager.Start(t, r.Config)
	s := newTLSScene(t, r, "real-jolokia", 3*time.Second)
	s.agent.Spec.Preset, s.agent.Spec.Server = "jolokia", v1alpha1.Server{}
	s.agent.Spec.Agent = v1alpha1.Agent{Image: r.Carrier(r.Tool("jolokia"))}
	// The test is the client, and reads its files anew for each request.
	s.agent.Spec.TLS.ServerReloadsCertificates = true
	shop := rig.Deployment(s.shop, "shop", r.RealAppImage(true), 1)
	r.Create(s.agent, shop)
	s.waitIssued()
	pod := r.Ready(shop)[0]
	s.annotate(shop)

	read := func(pairs ...tls.Certificate) (serial string, err error) {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(s.secret(s.home, names.TrustSecret("peer"))["ca.crt"])
		transport := &http.Transport{DialContext: r.Dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: pairs}}
		response, err := (&http.Client{Transport: transport, Timeout: r.HTTP.Timeout}).Get("https://" + s.podHost(pod) + ":8778/jolokia/read/java.lang:type=Threading/ThreadCount")
		if err != nil {
			return "", err
		}
		defer response.Body.Close() //nolint:errcheck // only read
		if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), `"status":200`) {
			return "", fmt.Errorf("%s: %s", response.Status, body)
		}
		return response.TLS.PeerCertificates[0].SerialNumber.String(), nil
	}
	admitted := func() (client tls.Certificate, serial string) {
		r.Eventually("Jolokia to answer the server", func() (err error) {
			client = s.pair(s.home, names.TrustSecret("peer"))
			serial, err = read(client)
			return err
		})
		_, err := read()
		assert.Error(t, err, "no certificate")
		_, err = read(s.pair(s.shop, names.TLSSecret("peer")))
		assert.ErrorContains(t, err, "403", "another agent's certificate")
		return client, serial
	}
	oldClient, before := admitted()
	assert.True(t, r.WaitStatus(pod, "peer", podstatus.Loaded).Verified)

	s.rotate()
	s.waitRotated()
	newClient, after := admitted()
	assert.NotEqual(t, before, after)
	assert.NotEqual(t, oldClient.Leaf.AuthorityKeyId, newClient.Leaf.AuthorityKeyId)
	requireUnharmed(t, r, pod)
}

func TestRealArthas(t *testing.T) {
	r := env.Shared(t)
	ns := r.Namespace("real-arthas")
	distroless := livePod(ns, "distroless", r.RealAppImage(false))
	distroless.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(1000)), RunAsGroup: new(int64(1000))}
	r.Create(distroless)
	pod := readyPod(r, distroless)
	assert.Contains(t, r.Run(r.Remora(), "attach", "pod/distroless", "--namespace", ns, "--image", r.RemoraImage(), "--timeout", "8m",
		"--dir", r.Tool("arthas"), "--jar", "arthas-agent.jar", "--property", "ARTHAS_LOG_PATH=${work.dir}",
		"--args", "${agent.dir}/arthas-core.jar;;ip=0.0.0.0;telnetPort=-1;httpPort=8563;username=test;password=made-up;outputPath=${work.dir}"),
		"agent loaded through an ephemeral container")

	response, err := r.HTTP.Post("http://test:made-up@"+pod.Status.PodIP+":8563/api", "application/json", strings.NewReader(`{"action": "exec", "command": "sc Shop"}`))
	require.NoError(t, err)
	defer response.Body.Close() //nolint:errcheck // only read
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(answer), `"classNames":["Shop"]`)
	requireUnharmed(t, r, pod)
}
