//go:build linux

package presets

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

const (
	workload = "checkout"
	token    = "made-up-4711-0123456789012345678901234567"
)

// pod is a pod of a Deployment that asks for a sample's agent. Its root is read-only.
type pod struct {
	t     testing.TB
	agent v1alpha1.JavaAgent
	jar   string
	// text is the data of the sample's ConfigMap.
	text map[string]string
	// properties is the workload's annotation, and env and options are the app's own.
	properties, env, options []string
	// secrets holds certificates, if the pod asks for them.
	secrets map[string][]byte
	ip      string
	// command, if set, runs in place of the JVM of start.
	command []string

	dir string
	*jvms.Process
}

func newPod(t testing.TB, sample, jar string, properties ...string) *pod {
	t.Helper()
	dir, err := os.MkdirTemp(workDir, "pod")
	require.NoError(t, err)
	p := &pod{t: t, jar: jar, properties: properties, dir: dir, ip: "127.0.0.1"}
	// These make a test quick, and would hide much of an agent's memory from a benchmark.
	if _, isTest := t.(*testing.T); isTest {
		p.options = []string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}
	}
	text, err := os.ReadFile(filepath.Join(tools.Root(), "config", "samples", sample+".yaml"))
	require.NoError(t, err)
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var object corev1.ConfigMap
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		switch object.Kind {
		case v1alpha1.KindJavaAgent:
			require.NoError(t, yaml.UnmarshalStrict([]byte(document), &p.agent))
		case "ConfigMap":
			p.text = object.Data
		}
	}
	return p
}

// admit does what the operator does with the sample and a new pod.
func (p *pod) admit() (*corev1.Pod, plan.Plan) {
	p.t.Helper()
	require.NoError(p.t, plan.ValidateAgent(&p.agent))
	carrier := v1alpha1.AgentCarrier{ObjectMeta: metav1.ObjectMeta{Name: p.agent.Name}, Spec: plan.CarrierSpec(&p.agent, p.agent.Spec.Agent.Image)}
	checked, err := plan.Wanted(&carrier.Spec, images.Set{})
	require.NoError(p.t, err)
	checked.Path, checked.SHA256, carrier.Status.Checked = p.jar, agentjar.Describe(p.jar).SHA256, &checked

	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "app", SecurityContext: &corev1.SecurityContext{ReadOnlyRootFilesystem: new(true)},
	}}}}
	out := admission.Admit(p.t.Context(), admission.Input{Pod: pod, Options: patch.Options{Preview: true}, Carriers: []v1alpha1.AgentCarrier{carrier}, Chain: request.Chain{
		request.SourceOf(request.KindPod, pod),
		{Kind: request.KindDeployment, Name: workload, Annotations: map[string]string{
			v1alpha1.AnnotationInjectAgent: p.agent.Name, v1alpha1.AnnotationProperties: strings.Join(p.properties, "\n"),
			v1alpha1.AnnotationInjectTLSCert: fmt.Sprint(p.secrets[preset.CertFile] != nil),
		}},
	}})
	require.Empty(p.t, out.Problems)
	text, err := json.Marshal(pod)
	require.NoError(p.t, err)
	text, err = patch.Apply(text, out.Operations)
	require.NoError(p.t, err)
	require.NoError(p.t, json.Unmarshal(text, pod))
	return pod, out.Plan
}

func (p *pod) info() settings.PodInfo {
	return settings.PodInfo{PodName: "shop-1", PodUID: "uid-1", PodIP: p.ip, NodeName: "node-1", NodeIP: "127.0.0.1"}
}

func (p *pod) secretFiles() map[string][]byte {
	files := map[string][]byte{}
	maps.Copy(files, p.secrets)
	if p.agent.Spec.Server.CredentialsSecretRef.Name != "" {
		files[preset.CredentialsFile] = []byte(token)
	}
	return files
}

func (p *pod) textFiles() map[string][]byte {
	files := map[string][]byte{}
	for _, file := range p.agent.Spec.Agent.Files {
		if file.ConfigMapRef != nil {
			files[plan.TextKey(file)] = []byte(p.text[file.ConfigMapRef.Key])
		}
	}
	return files
}

var inPod = regexp.MustCompile(`(^|[:=])` + settings.Dir + `\b`)

// local moves the paths of an injected pod to the test's directory.
func (p *pod) local(text string) string {
	return inPod.ReplaceAllString(text, "${1}"+p.dir+settings.Dir)
}

func (p *pod) mount(dir string, files map[string][]byte) {
	require.NoError(p.t, os.MkdirAll(p.local(dir), 0o755))
	for name, content := range files {
		require.NoError(p.t, os.WriteFile(filepath.Join(p.local(dir), name), content, 0o644))
	}
}

// initialize does what a kubelet does before the app starts. It reports whether the pod has a /tmp.
func (p *pod) initialize() (tmp bool) {
	pod, _ := p.admit()
	p.mount(settings.SecretsDir(p.agent.Name), p.secretFiles())
	p.mount(settings.FilesDir(p.agent.Name), p.textFiles())
	info := p.info()
	fields := map[string]string{
		settings.EnvPodName: info.PodName, settings.EnvPodUID: info.PodUID, settings.EnvPodIP: info.PodIP, settings.EnvNodeName: info.NodeName, settings.EnvNodeIP: info.NodeIP,
	}
	for _, container := range pod.Spec.InitContainers {
		cmd := exec.Command(helperBin)
		for _, arg := range container.Command[1:] {
			cmd.Args = append(cmd.Args, p.local(arg))
		}
		if container.Name == patch.InstallContainer {
			cmd.Args = append(cmd.Args, "--dir", p.local(settings.Dir))
		}
		for _, variable := range container.Env {
			cmd.Env = append(cmd.Env, variable.Name+"="+cmp.Or(variable.Value, fields[variable.Name]))
		}
		var warnings strings.Builder
		cmd.Stderr = &warnings
		require.NoError(p.t, cmd.Run())
		require.Empty(p.t, warnings.String())
	}
	app := pod.Spec.Containers[0]
	for _, variable := range app.Env {
		p.env = append(p.env, variable.Name+"="+p.local(variable.Value))
	}
	return slices.ContainsFunc(app.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "/tmp" })
}

// run starts the JVM of an app's JAR, with only the pod's directory writable, and /tmp if it has one.
func (p *pod) run(app string, tmp bool) {
	p.t.Helper()
	mode := map[bool]string{true: "rw", false: "ro"}[tmp]
	script := `mount --bind "$0" "$0" && mount -o remount,bind,ro / && mount -t tmpfs -o ` + mode + ` tmpfs /tmp && cd "$0" && exec "$@"`
	// With a directory of static files, Tomcat needs no temporary one.
	require.NoError(p.t, os.MkdirAll(filepath.Join(p.dir, "static"), 0o755))
	if p.command == nil {
		p.command = slices.Concat([]string{jvms.Tool(p.t, jvms.Default, "java"), "-Xmx256m"}, p.options,
			[]string{"-jar", app, "--server.port=0", "--server.tomcat.basedir=" + p.dir})
	}
	cmd := exec.Command("unshare", append([]string{"--mount", "sh", "-c", script, p.dir}, p.command...)...)
	cmd.Env = append(p.env, "PATH="+os.Getenv("PATH"))
	p.Process = jvms.Spawn(p.t, cmd)
	p.t.Cleanup(func() {
		if p.Kill(); p.t.Failed() {
			p.t.Logf("The app's log:\n%.8000s", p.Output())
		}
	})
}

// start runs an app, and gives it the agent at start or live. A live attach needs the /tmp that the manual asks for.
func (p *pod) start(way wire.Way, app string) {
	p.t.Helper()
	p.run(app, way == wire.Live || p.initialize())
	p.Await("app ready")
	if way == wire.Live {
		p.attach()
	}
}

func (p *pod) attach() {
	p.t.Helper()
	_, planned := p.admit()
	require.Nil(p.t, planned.Agents[0].NotLive)
	agent := planned.Agents[0].Targets[0].Settings
	for i, file := range agent.Files {
		agent.Files[i].Text += string(p.textFiles()[file.Key])
	}
	tree, _ := agentjar.Scan(p.jar, "")
	p.session(wire.Request{Mode: wire.Attach, Agent: agent, JAR: wire.JAR{Size: tree.Size(), Tree: tree}, Secrets: p.secretFiles()})
}

func (p *pod) session(req wire.Request) wire.Result {
	p.t.Helper()
	req.PID, req.PodInfo = p.PID, p.info()
	cmd := exec.CommandContext(context.Background(), helperBin, wire.SessionCommand)
	stdin, err := cmd.StdinPipe()
	require.NoError(p.t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(p.t, err)
	require.NoError(p.t, cmd.Start())
	result, err := wire.Call(stdout, stdin, req, wire.Caller{JAR: io.NewSectionReader(agentjar.Stream(req.JAR.Tree), 0, req.JAR.Size)})
	require.NoError(p.t, err)
	require.NoError(p.t, cmd.Wait())
	return result
}

func (p *pod) inspect() wire.Result {
	return p.session(wire.Request{Mode: wire.Inspect, Agent: settings.Agent{Name: p.agent.Name}})
}

func eventually(t testing.TB, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 250*time.Millisecond)
}

// awaitVerified waits for what makes a pod's status say verified.
func (p *pod) awaitVerified() {
	p.t.Helper()
	eventually(p.t, func(c *assert.CollectT) {
		result := p.inspect()
		assert.Equal(c, wire.CheckPassed, result.Check, "%s: %v", result.Outcome, result.Problem)
	})
}

// awaitProblem waits for what a pod's status would give as its reason and message, and returns the message.
func (p *pod) awaitProblem(code, detail string) (message string) {
	p.t.Helper()
	eventually(p.t, func(c *assert.CollectT) {
		result := p.inspect()
		require.NotNil(c, result.Problem, "%s, and the check is %q", result.Outcome, result.Check)
		message = result.Problem.Detail
		assert.Equal(c, code, result.Problem.Code, message)
		assert.Contains(c, message, detail)
	})
	return message
}
