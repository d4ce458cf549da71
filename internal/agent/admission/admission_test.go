package admission

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// scene is a new pod of a Deployment, with the container "app", under a namespace's annotation.
type scene struct {
	remoraDown bool
	pod        *corev1.Pod
	asks       map[string]string
	carrier    v1alpha1.AgentCarrier
	others     []v1alpha1.AgentCarrier
	report     *v1alpha1.JVMReport
	// images is the namespace's report of images, and versions are those of the envFrom sources.
	images   v1alpha1.JVMReportStatus
	versions []string
}

var workload = request.Source{Kind: request.KindDeployment, Name: "cart", UID: "cart"}

type change func(*scene)

func newScene(changes ...change) *scene {
	s := &scene{
		pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", OwnerReferences: request.TemplateOwner(workload.Kind)},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "cart:1"}}},
		},
		asks:   map[string]string{v1alpha1.AnnotationInjectAgent: "true"},
		report: look.New("shop", workload),
		carrier: v1alpha1.AgentCarrier{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe"},
			Spec:       v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: "probe:1", Memory: new(resource.MustParse("100Mi"))}},
			Status: v1alpha1.AgentCarrierStatus{
				AttacherBound: true,
				Checked:       &v1alpha1.CheckedCarrier{Pinned: "probe:1", Path: "/probe.jar", JAR: "probe.jar", PremainClass: "Probe"},
			},
		},
	}
	for _, change := range changes {
		change(s)
	}
	return s
}

func (s *scene) app() *corev1.Container { return look.Container(s.pod, "app") }

func (s *scene) admit(t *testing.T) (*corev1.Pod, Outcome) {
	t.Helper()
	chain := request.Chain{request.SourceOf(request.KindPod, s.pod), workload, {Kind: request.KindNamespace, Name: "shop", Annotations: s.asks}}
	images := func(container *corev1.Container) look.Image {
		return look.ImageIn([]v1alpha1.JVMReportStatus{s.images}, look.ImageKey(container, s.versions))
	}
	out := Admit(t.Context(), Input{Pod: s.pod, Chain: chain, Carriers: append(s.others, s.carrier), Report: s.report, Options: patch.Options{Images: images, Running: !s.remoraDown}})
	text, err := json.Marshal(s.pod)
	require.NoError(t, err)
	text, err = patch.Apply(text, out.Operations)
	require.NoError(t, err)
	var pod corev1.Pod
	require.NoError(t, json.Unmarshal(text, &pod))
	return &pod, out
}

// saw puts an entry on record for a container's spec as it is now.
func saw(container string, entry v1alpha1.ContainerReport) change {
	return func(s *scene) {
		entry.Name, entry.Agent, entry.Inputs = container, "probe", look.Inputs(s.pod, container)
		look.Put(&s.report.Status, entry)
	}
}

func runs(jvms ...v1alpha1.JVM) v1alpha1.ContainerReport {
	return v1alpha1.ContainerReport{JVM: v1alpha1.JVMPresent, JVMs: jvms}
}

func second(command ...string) change {
	return func(s *scene) {
		s.pod.Spec.Containers = append(s.pod.Spec.Containers, corev1.Container{Name: "api", Command: command})
	}
}

func secondSets(name, value string) change {
	return func(s *scene) { s.pod.Spec.Containers[1].Env = []corev1.EnvVar{{Name: name, Value: value}} }
}

func command(words ...string) change { return func(s *scene) { s.app().Command = words } }

func asks(name, value string) change { return func(s *scene) { s.asks[name] = value } }

func limited(memory string) change {
	return func(s *scene) {
		s.app().Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}
	}
}

func envFrom(s *scene) { s.app().EnvFrom = []corev1.EnvFromSource{{Prefix: "X"}} }

func noAttacher(s *scene) { s.carrier.Spec.Attacher.Enabled = new(false) }

func ofJob(s *scene) { s.pod.OwnerReferences = request.TemplateOwner(request.KindJob) }

// optionsIn lists where a pod has Remora's option, as CONTAINER:VARIABLE.
func optionsIn(pod *corev1.Pod) string {
	var places []string
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, variable := range c.Env {
			if strings.Contains(variable.Value, settings.JavaOption(c.Name)) {
				places = append(places, c.Name+":"+variable.Name)
			}
		}
	}
	return strings.Join(places, " ")
}

func TestAdmissionGoesByWhatIsKnown(t *testing.T) {
	const inApp, inAPI = "app:_JAVA_OPTIONS", "api:_JAVA_OPTIONS"
	var (
		none     = v1alpha1.ContainerReport{JVM: v1alpha1.JVMNone}
		unknown  = v1alpha1.ContainerReport{JVM: v1alpha1.JVMUnknown}
		cds      = v1alpha1.ContainerReport{NotAtStart: &v1alpha1.Obstacle{Reason: reason.StartIncompatible.Code, Message: "archive"}}
		named    = asks(v1alpha1.AnnotationJavaOptionsVar, "JAVA_OPTS")
		newImage = func(s *scene) { s.app().Image = "cart:2" }
		percent  = sets("JAVA_OPTS", "-XX:MaxRAMPercentage=75")
	)
	measured := func(limit, heap, outside int64) v1alpha1.ContainerReport {
		entry := runs(v1alpha1.JVM{Server: true, HeapLimit: heap << 20})
		entry.MemoryLimit, entry.MemoryOutsideHeap = limit<<20, outside<<20
		return entry
	}
	for name, test := range map[string]struct {
		changes []change
		// want is where the option goes, and why is part of the refusal.
		want, why string
	}{
		"nothing known":                       {want: inApp},
		"no JVM":                              {changes: []change{saw("app", none)}},
		"no JVM in the last image":            {changes: []change{saw("app", none), newImage}},
		"a JVM in the new image":              {changes: []change{saw("app", none), newImage, saw("app", runs())}, want: inApp},
		"no JVM, but now java as the command": {changes: []change{saw("app", none), command("java")}, want: inApp},
		"no JVM in an earlier workload":       {changes: []change{saw("app", none), func(s *scene) { s.report.OwnerReferences[0].UID = "old" }}, want: inApp},
		"no JVM in a container that's named":  {changes: []change{saw("app", none), asks(v1alpha1.AnnotationContainers, "app")}, want: inApp},
		"closed to a look":                    {changes: []change{saw("app", unknown)}, want: inApp},
		"a JVM in the second container":       {changes: []change{second(), saw("app", none), saw("api", runs())}, want: inAPI},
		"the first is not yet seen":           {changes: []change{second(), saw("api", runs())}, want: inApp},
		"the second is not yet seen":          {changes: []change{second(), saw("app", none)}, want: inAPI},
		"java as the second's command":        {changes: []change{second("java", "-jar", "/api.jar")}, want: inAPI},
		"Java options in the second":          {changes: []change{second(), secondSets("CATALINA_OPTS", "-Dregion=north")}, want: inAPI},
		"options that are not for Java":       {changes: []change{second(), secondSets("NGINX_OPTS", "-g daemon")}, want: inApp},
		"both have them, one runs java":       {changes: []change{second("java"), sets("JAVA_OPTS", "-Xss1m"), secondSets("JAVA_OPTS", "-Xss1m")}, want: inAPI},
		"a JVM in both":                       {changes: []change{second("java"), saw("app", runs()), saw("api", runs())}, want: inApp},
		"the image sets _JAVA_OPTIONS": {
			changes: []change{saw("app", v1alpha1.ContainerReport{Sets: []string{jvmopts.JavaOptions}, Lacks: []string{jvmopts.ToolOptions}})}, want: "app:JAVA_TOOL_OPTIONS",
		},
		"the image sets both":                {changes: []change{saw("app", v1alpha1.ContainerReport{Sets: []string{jvmopts.JavaOptions, jvmopts.ToolOptions}})}, why: "neither"},
		"the image sets the named variable":  {changes: []change{named, saw("app", v1alpha1.ContainerReport{Sets: []string{"JAVA_OPTS"}})}, why: "has JAVA_OPTS"},
		"envFrom may, and a look will tell":  {changes: []change{named, envFrom}, want: "app:JAVA_OPTS"},
		"envFrom may, and nothing will tell": {changes: []change{named, envFrom, noAttacher}, why: "envFrom may set JAVA_OPTS"},
		"CDS in the image":                   {changes: []change{saw("app", cds)}, why: "archive"},
		"CDS in the last image":              {changes: []change{saw("app", cds), newImage}, why: "archive"},
		"CDS in the last image alone":        {changes: []change{saw("app", cds), newImage, saw("app", runs())}, want: inApp},
		"CDS, and a resume":                  {changes: []change{saw("app", cds), asks(v1alpha1.AnnotationResume, "1")}, want: inApp},
		"CDS in a shell's command":           {changes: []change{command("sh", "-c", "exec java -XX:ArchiveClassesAtExit=/a.jsa -jar a.jar")}, why: "-XX:ArchiveClassesAtExit"},
		"an AOT cache in a variable":         {changes: []change{func(s *scene) { s.app().Env = []corev1.EnvVar{{Name: "JAVA_OPTS", Value: "-XX:AOTCache=a.aot"}} }}, why: "AOT cache"},
		"a system class loader":              {changes: []change{command("java", "-Djava.system.class.loader=L")}, why: "class loader"},
		"an archive that is only read":       {changes: []change{command("java", "-XX:SharedArchiveFile=a.jsa")}, want: inApp},
		"a limit below any heap":             {changes: []change{limited("200Mi")}, why: "leaves 244 MiB beside"},
		"a heap that is a percentage":        {changes: []change{limited("800Mi"), percent}, why: "a limit of 844 MiB with -Xmx600m would do, and so would -Xmx556m"},
		"a percentage that leaves room":      {changes: []change{limited("1Gi"), percent}, want: inApp},
		"a heap that only the JVM knows":     {changes: []change{limited("384Mi")}, want: inApp},
		"a heap that the image sets":         {changes: []change{limited("384Mi"), saw("app", measured(384, 288, 60))}, why: "heap of up to 288 MiB, about 60 MiB outside"},
		"that heap under another limit":      {changes: []change{limited("1Gi"), saw("app", measured(384, 288, 60))}, want: inApp},
		"an app that uses much outside it":   {changes: []change{limited("1Gi"), percent, saw("app", measured(1024, 768, 157))}, why: "a limit of 1041 MiB"},
		"and so did its last image":          {changes: []change{limited("1Gi"), percent, saw("app", measured(1024, 768, 157)), newImage}, why: "a limit of 1041 MiB"},
		"an app that uses little":            {changes: []change{limited("800Mi"), percent, saw("app", measured(800, 600, 100))}, want: inApp},
		"and so did its last image only":     {changes: []change{limited("800Mi"), percent, saw("app", measured(800, 600, 100)), newImage}, why: "about 128 MiB"},
		"a heap among the app's arguments":   {changes: []change{limited("1Gi"), command("java", "-jar", "a.jar", "--worker", "-Xmx8g")}, want: inApp},
		"heaps that disagree":                {changes: []change{limited("1Gi"), percent, sets("MAVEN_OPTS", "-Xmx8g")}, want: inApp},
		"a heap below the agent's memory":    {changes: []change{sets("JAVA_OPTS", "-Xmx64m")}, why: "the JVM's heap has 64 MiB free"},
		"its own copy of the agent":          {changes: []change{saw("app", runs(v1alpha1.JVM{Agents: []v1alpha1.OwnAgent{{JAR: "old.jar", Class: "Probe"}}}))}, why: "itself, from old.jar"},
		"its own copy, in the spec":          {changes: []change{command("java", "-javaagent:/opt/probe.jar=x")}, why: "itself, from probe.jar"},
		"another agent":                      {changes: []change{saw("app", runs(v1alpha1.JVM{Agents: []v1alpha1.OwnAgent{{JAR: "probe.jar", Class: "Other"}}}))}, want: inApp},
	} {
		t.Run(name, func(t *testing.T) {
			pod, out := newScene(test.changes...).admit(t)
			assert.Equal(t, test.want, optionsIn(pod))
			assert.Equal(t, test.want == "", len(out.Operations) == 0, "a pod without the agent is untouched")
			if test.why == "" {
				assert.Empty(t, out.Problems)
				return
			}
			require.Len(t, out.Problems, 1)
			assert.Contains(t, out.Problems[0].Detail, test.why)
		})
	}
}

func TestAnotherDigestUnderTheTagVoidsAnEntry(t *testing.T) {
	at := func(second int64) metav1.Time { return metav1.Unix(second, 0) }
	s := newScene(saw("app", v1alpha1.ContainerReport{JVM: v1alpha1.JVMNone, ImageID: "a", PodCreated: at(2)}))
	for _, step := range []struct {
		entry    v1alpha1.ContainerReport
		injected bool
	}{
		{v1alpha1.ContainerReport{JVM: v1alpha1.JVMUnknown, ImageID: "older", PodCreated: at(1)}, false},
		{v1alpha1.ContainerReport{JVM: v1alpha1.JVMUnknown, ImageID: "a", PodCreated: at(3)}, false},
		{v1alpha1.ContainerReport{JVM: v1alpha1.JVMUnknown, ImageID: "newer", PodCreated: at(3)}, false},
		{v1alpha1.ContainerReport{JVM: v1alpha1.JVMUnknown, JVMs: []v1alpha1.JVM{{Version: "21"}}, ImageID: "with java", PodCreated: at(4)}, true},
	} {
		saw("app", step.entry)(s)
		pod, _ := s.admit(t)
		assert.Equal(t, step.injected, patch.Injected(pod), step.entry.ImageID)
	}
}

func TestTheLookRunsUntilTheImageIsKnown(t *testing.T) {
	known := saw("app", v1alpha1.ContainerReport{Lacks: []string{jvmopts.JavaOptions, jvmopts.ToolOptions}})
	for name, test := range map[string]struct {
		changes    []change
		look, hold bool
	}{
		"a new image":               {look: true, hold: true},
		"a Job is never held":       {changes: []change{ofJob}, look: true},
		"a known image":             {changes: []change{known}},
		"envFrom can change":        {changes: []change{envFrom, known}, look: true, hold: true},
		"a tag can move":            {changes: []change{known, func(s *scene) { s.app().ImagePullPolicy = corev1.PullAlways }}, look: true, hold: true},
		"a new agent variable":      {changes: []change{known, func(s *scene) { s.carrier.Spec.Agent.Env = []corev1.EnvVar{{Name: "LEVEL"}} }}, look: true, hold: true},
		"no attacher would read it": {changes: []change{noAttacher}},
	} {
		s := newScene(test.changes...)
		pod, _ := s.admit(t)
		container := look.Container(pod, patch.LookContainer("app"))
		assert.Equal(t, test.look, container.Image == "cart:1", name)
		assert.Equal(t, test.hold, slices.Contains(container.Command, "--hold"), name)
		assert.Equal(t, test.look && s.app().EnvFrom != nil, container.EnvFrom != nil, name)
		assert.Equal(t, look.Inputs(s.pod, "app"), look.Inputs(pod, "app"), "%s: what is seen in this pod must count for the next", name)
	}
}

func TestTheAppKeepsAVariableThatTheAgentSetsToo(t *testing.T) {
	s := newScene(saw("app", v1alpha1.ContainerReport{Sets: []string{"LEVEL"}}))
	s.carrier.Spec.Agent.Env = []corev1.EnvVar{{Name: "LEVEL", Value: "1"}, {Name: "OTHER", Value: "2"}}
	pod, _ := s.admit(t)
	assert.Equal(t, []corev1.EnvVar{{Name: "OTHER", Value: "2"}, {Name: jvmopts.JavaOptions, Value: settings.JavaOption("app")}}, pod.Spec.Containers[0].Env)
}

func TestOnlyTheServerGetsTheAgent(t *testing.T) {
	launcher, server := v1alpha1.JVM{Main: "/jetty/start.jar"}, v1alpha1.JVM{Main: "/srv/shop.jar", Server: true}
	for want, changes := range map[string][]change{
		"shop.jar": {saw("app", runs(launcher, server))},
		"Mine":     {saw("app", runs(launcher, server)), asks(v1alpha1.AnnotationMainClass, "Mine")},
		"":         {saw("app", runs(server, v1alpha1.JVM{Main: "Worker", Server: true}))},
	} {
		pod, _ := newScene(changes...).admit(t)
		assert.Equal(t, want, agentsOf(t, pod)[0].MainClass)
	}
}

func TestAnInitContainerGetsTheAgent(t *testing.T) {
	s := newScene(asks(v1alpha1.AnnotationContainers, "migrate"))
	s.pod.Spec.InitContainers = []corev1.Container{{Name: "wait"}, {Name: "migrate"}}
	pod, _ := s.admit(t)
	var order []string
	for _, container := range pod.Spec.InitContainers {
		order = append(order, container.Name)
	}
	assert.Equal(t, []string{"wait", "remora-install", "remora-copy-probe", "remora-look-migrate", "migrate"}, order)
	assert.Equal(t, "migrate:_JAVA_OPTIONS", optionsIn(pod))
}

func TestANamedVariableThatWasUnsetIsAWarning(t *testing.T) {
	_, out := newScene(asks(v1alpha1.AnnotationJavaOptionsVar, "JAVA_OPTS")).admit(t)
	require.Len(t, out.Warnings, 1)
	assert.Contains(t, out.Warnings[0].Detail, "JAVA_OPTS")
	assert.Empty(t, out.Problems)
}

func TestACopyWithoutInitContainersCanStart(t *testing.T) {
	s := newScene(func(s *scene) { s.app().Env = []corev1.EnvVar{{Name: jvmopts.ToolOptions, Value: "-Xss1m"}} })
	original := s.pod
	first, _ := s.admit(t)
	s.pod = first.DeepCopy()
	s.pod.Spec.InitContainers = nil
	again, _ := s.admit(t)
	assert.Equal(t, first, again)

	s.asks = nil
	clean, _ := s.admit(t)
	assert.Equal(t, original.Spec.Containers[0].Env, clean.Spec.Containers[0].Env)
	assert.Empty(t, clean.Spec.Containers[0].VolumeMounts)
	assert.Empty(t, clean.Spec.Volumes)
}

func TestInitContainersFollowLoweredRequests(t *testing.T) {
	s := newScene(func(s *scene) {
		s.app().Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}
	})
	s.pod, _ = s.admit(t)
	_, out := s.admit(t)
	assert.Empty(t, out.Operations)
	s.app().Resources.Requests[corev1.ResourceCPU] = resource.MustParse("5m")
	pod, _ := s.admit(t)
	require.Len(t, pod.Spec.InitContainers, 3)
	for _, container := range pod.Spec.InitContainers {
		assert.Equal(t, "5m", container.Resources.Requests.Cpu().String(), container.Name)
	}
}
