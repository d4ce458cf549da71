package admission

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

func withFiles(s *scene) {
	s.carrier.Status.Checked.VariableFile = &v1alpha1.VariableFileCheck{Usable: true}
}

func withImageVolumes(s *scene) { s.carrier.Status.Checked.ImageVolumes = &v1alpha1.ImageVolumeCheck{} }

func attacherDown(s *scene) { s.remoraDown = true }

func bare(s *scene) { s.pod.OwnerReferences = nil }

func ofStrimzi(s *scene) {
	s.pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "core.strimzi.io/v1beta2", Kind: "StrimziPodSet", Controller: new(true)}}
}

func pullsAlways(s *scene) { s.app().ImagePullPolicy = corev1.PullAlways }

func sets(name, value string) change {
	return func(s *scene) { s.app().Env = append(s.app().Env, corev1.EnvVar{Name: name, Value: value}) }
}

func agentSets(variable corev1.EnvVar) change {
	return func(s *scene) { s.carrier.Spec.Agent.Env = append(s.carrier.Spec.Agent.Env, variable) }
}

// namespaceKnows puts findings on record for the container's image, as another workload's pod would have.
func namespaceKnows(entry v1alpha1.ContainerReport) change {
	return func(s *scene) {
		entry.Name = look.ImageKey(s.app(), s.versions)
		look.Put(&s.images, entry)
	}
}

var lacksBoth = v1alpha1.ContainerReport{Lacks: []string{jvmopts.JavaOptions, jvmopts.ToolOptions}}

// variablesOf lists the app's variables, with a star after each that comes from a file.
func variablesOf(pod *corev1.Pod) string {
	var names []string
	for _, variable := range look.Container(pod, "app").Env {
		if variable.ValueFrom != nil && variable.ValueFrom.FileKeyRef != nil {
			variable.Name += "*"
		}
		if !strings.HasPrefix(variable.Name, settings.EnvPrefix) {
			names = append(names, variable.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestNoVariableOfTheAppIsHidden(t *testing.T) {
	const bothFromFile = "_JAVA_OPTIONS* JAVA_TOOL_OPTIONS*"
	var (
		ownOptions = v1alpha1.ContainerReport{Sets: []string{jvmopts.JavaOptions}, Lacks: []string{jvmopts.ToolOptions}}
		cds        = v1alpha1.ContainerReport{Lacks: lacksBoth.Lacks, NotAtStart: &v1alpha1.Obstacle{Reason: reason.StartIncompatible.Code}}
		level      = agentSets(corev1.EnvVar{Name: "LEVEL", Value: "debug"})
		literal    = sets(jvmopts.ToolOptions, "")
		edited     = func(s *scene) { s.versions = []string{"2"} }
		newImage   = func(s *scene) { s.app().Image = "cart:2" }
	)
	for name, test := range map[string]struct {
		changes []change
		want    string
		// withheld is why the pod only has its image inspected.
		withheld reason.Reason
	}{
		"a Job, with files":                          {changes: []change{withFiles, ofJob}, want: bothFromFile},
		"envFrom, with files":                        {changes: []change{withFiles, envFrom, saw("app", lacksBoth)}, want: bothFromFile},
		"a known image needs no file":                {changes: []change{withFiles, saw("app", lacksBoth)}, want: "_JAVA_OPTIONS"},
		"the spec has one variable":                  {changes: []change{withFiles, ofJob, sets(jvmopts.ToolOptions, "-Xss1m")}, want: "JAVA_TOOL_OPTIONS _JAVA_OPTIONS*"},
		"a named variable, with files":               {changes: []change{withFiles, bare, envFrom, asks(v1alpha1.AnnotationJavaOptionsVar, "JAVA_OPTS")}, want: "JAVA_OPTS*"},
		"an agent's variable, with files":            {changes: []change{withFiles, ofJob, level}, want: "LEVEL* " + bothFromFile},
		"a value that no file can hold":              {changes: []change{withFiles, ofJob, agentSets(corev1.EnvVar{Name: "A", Value: "it's"})}, withheld: reason.ImageNotInspected},
		"a node that may have no files":              {changes: []change{withFiles, ofJob, func(s *scene) { s.carrier.Status.Checked.VariableFile.Usable = false }}, withheld: reason.ImageNotInspected},
		"a Deployment can be blocked":                {want: "_JAVA_OPTIONS"},
		"but not with its attacher down":             {changes: []change{attacherDown}, withheld: reason.ImageNotInspected},
		"a Job":                                      {changes: []change{ofJob}, withheld: reason.ImageNotInspected},
		"a bare pod":                                 {changes: []change{bare}, withheld: reason.ImageNotInspected},
		"another operator's pod":                     {changes: []change{ofStrimzi}, withheld: reason.ImageNotInspected},
		"a Job that sets the variable":               {changes: []change{ofJob, literal}, want: "JAVA_TOOL_OPTIONS", withheld: reason.ImageNotInspected},
		"the next one, even if its tag can move":     {changes: []change{ofJob, literal, pullsAlways, namespaceKnows(lacksBoth)}, want: "JAVA_TOOL_OPTIONS"},
		"no variable is left for a file":             {changes: []change{withFiles, ofJob, literal, namespaceKnows(ownOptions)}, want: "JAVA_TOOL_OPTIONS"},
		"another spec's variable is not the image's": {changes: []change{ofJob, literal, namespaceKnows(ownOptions), func(s *scene) { s.app().Env = nil }}, withheld: reason.ImageNotInspected},
		"a Job's new image is inspected again":       {changes: []change{withFiles, ofJob, saw("app", cds), newImage}, want: bothFromFile},
		"the next Job of an image":                   {changes: []change{ofJob, namespaceKnows(lacksBoth)}, want: "_JAVA_OPTIONS"},
		"the next Job, with its own options":         {changes: []change{ofJob, namespaceKnows(ownOptions)}, want: "JAVA_TOOL_OPTIONS"},
		"the next Job, with a class archive":         {changes: []change{ofJob, namespaceKnows(cds)}, withheld: reason.StartIncompatible},
		"the next Job, with a new variable":          {changes: []change{ofJob, namespaceKnows(lacksBoth), level}, withheld: reason.ImageNotInspected},
		"the next Job, with the same envFrom":        {changes: []change{ofJob, envFrom, namespaceKnows(lacksBoth)}, want: "_JAVA_OPTIONS"},
		"the next Job, after envFrom's edit":         {changes: []change{ofJob, envFrom, saw("app", lacksBoth), namespaceKnows(lacksBoth), edited}, withheld: reason.ImageNotInspected},
		"the next Job, if its tag can move":          {changes: []change{ofJob, pullsAlways, namespaceKnows(lacksBoth)}, withheld: reason.ImageNotInspected},
		"what was safe in the last image":            {changes: []change{ofJob, saw("app", lacksBoth), namespaceKnows(lacksBoth), newImage}, withheld: reason.ImageNotInspected},
		"what the last image set carries over":       {changes: []change{saw("app", ownOptions), newImage}, want: "JAVA_TOOL_OPTIONS"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(test.changes...)
			pod, out := s.admit(t)
			assert.Equal(t, test.want, variablesOf(pod))
			_, hasStatus := podstatus.Get(pod.Annotations, "probe")
			assert.Equal(t, test.withheld.Code == "", hasStatus)
			if test.withheld.Code == "" {
				assert.Empty(t, out.Problems)
				return
			}
			require.Len(t, out.Problems, 1)
			assert.Equal(t, test.withheld.Code, out.Problems[0].Code)
			require.Len(t, pod.Spec.InitContainers, 2, "the helper, and the inspection")
			assert.NotContains(t, pod.Spec.InitContainers[1].Command, "--hold")
			assert.Equal(t, look.ImageKey(s.app(), s.versions), look.ImageKeyIn(pod, "app"))

			s.pod = pod
			_, again := s.admit(t)
			assert.Empty(t, again.Operations)
			assert.Equal(t, out.Problems, again.Problems, "the Event comes from the stored pod")
		})
	}
}

func TestMountedFilesDoNotWaitForAnInspection(t *testing.T) {
	pod, _ := newScene(ofJob, asks(v1alpha1.AnnotationAttachMode, "mount"), agentSets(corev1.EnvVar{Name: "LEVEL", Value: "1"})).admit(t)
	assert.Empty(t, variablesOf(pod))
	assert.NotEmpty(t, look.Container(pod, "remora-copy-probe").Image, "the app's own option names the JAR")
}

func TestTheKubeletReadsTheFileThatTheInspectionWrites(t *testing.T) {
	for name, changes := range map[string][]change{"init containers": {withFiles}, "image volumes": {withFiles, withImageVolumes}} {
		pod, _ := newScene(changes...).admit(t)
		inspection, env := look.Container(pod, patch.LookContainer("app")), look.Container(pod, "app").Env
		var file settings.VariableFile
		require.NoError(t, json.Unmarshal([]byte(inspection.Env[0].Value), &file), name)
		assert.Equal(t, settings.VariableFile{Container: "app", OptionIn: []string{jvmopts.JavaOptions, jvmopts.ToolOptions}}, file, name)

		source := env[len(env)-1].ValueFrom.FileKeyRef
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == source.VolumeName })]
		mount := inspection.VolumeMounts[slices.IndexFunc(inspection.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == source.VolumeName })]
		assert.NotNil(t, volume.EmptyDir, name)
		assert.Equal(t, settings.HomesDir+"/app.env", mount.MountPath+"/"+source.Path, name)
		assert.True(t, *source.Optional, name)
		assert.Contains(t, pod.Annotations["backup.velero.io/backup-volumes-excludes"], source.VolumeName, name)
	}
}

func TestACopyWithoutItsInspectionReadsNoFile(t *testing.T) {
	for name, changes := range map[string][]change{"init containers": {withFiles}, "image volumes": {withFiles, withImageVolumes}} {
		s := newScene(changes...)
		s.pod, _ = s.admit(t)
		s.pod.Spec.InitContainers, s.asks = nil, nil
		clean, _ := s.admit(t)
		assert.Empty(t, clean.Spec.Containers[0].Env, name)
		assert.Empty(t, clean.Spec.Volumes, name)
	}
}
