package admission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

func TestCrashFiles(t *testing.T) {
	const (
		log  = "-XX:ErrorFile=/remora-crashes/app.hs_err.log"
		both = log + " -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=/remora-crashes/app.hprof"
	)
	var (
		size = func(value string) change {
			return func(s *scene) { s.pod.Annotations = map[string]string{v1alpha1.AnnotationCrashFiles: value} }
		}
		options = func(value string) change {
			return func(s *scene) { s.app().Env = []corev1.EnvVar{{Name: "JAVA_TOOL_OPTIONS", Value: value}} }
		}
		storage = func(limit string) change {
			return func(s *scene) { s.app().Resources.Limits[corev1.ResourceEphemeralStorage] = resource.MustParse(limit) }
		}
		sidecarsStorage = func(s *scene) {
			limits := corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("100Mi")}
			s.pod.Spec.InitContainers = []corev1.Container{{Name: "logs", RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Resources: corev1.ResourceRequirements{Limits: limits}}}
		}
		noVariable  = func(s *scene) { s.app().Env = nil }
		byNamespace = func(s *scene) { s.pod.Annotations, s.asks[v1alpha1.AnnotationCrashFiles] = nil, "2Gi" }
	)
	for name, test := range map[string]struct {
		changes []change
		// want is JAVA_TOOL_OPTIONS, or "" if the pod gets no volume.
		want    string
		problem reason.Reason
	}{
		"an empty variable":                 {want: both},
		"the app's own options come later":  {changes: []change{options("-XX:ErrorFile=/own.log")}, want: both + " -XX:ErrorFile=/own.log"},
		"the app has a place for its dumps": {changes: []change{command("java", "-XX:HeapDumpPath=/data")}, want: log},
		"beside an agent":                   {changes: []change{asks(v1alpha1.AnnotationInjectAgent, "true")}, want: both + " " + settings.JavaOption("app")},
		"a volume that a dump could fill":   {changes: []change{size("1500Mi")}, want: log, problem: reason.CrashDumpOff},
		"a storage limit that it could":     {changes: []change{storage("2Gi")}, want: log, problem: reason.CrashDumpOff},
		"a storage limit with room":         {changes: []change{storage("3Gi")}, want: both},
		"a sidecar's storage limit":         {changes: []change{sidecarsStorage}, want: log, problem: reason.CrashDumpOff},
		"no memory limit":                   {changes: []change{limited("0")}, want: log, problem: reason.CrashDumpOff},
		"the image may set the variable":    {changes: []change{noVariable}, problem: reason.CrashFilesOff},
		"JDK 8 would drop the variable":     {changes: []change{options("-Dlong=" + strings.Repeat("x", 950))}, problem: reason.CrashFilesOff},
		"a namespace's pod with Java":       {changes: []change{byNamespace, options("-Xmx64m")}, want: both + " -Xmx64m"},
		"a namespace's pod with none":       {changes: []change{byNamespace, noVariable}},
		"turned off":                        {changes: []change{size("false")}},
		"no size":                           {changes: []change{size("true")}, problem: reason.BadAnnotation},
		"a size in bytes":                   {changes: []change{size("2")}, problem: reason.BadAnnotation},
		"a huge exponent":                   {changes: []change{size("1e999999999")}, problem: reason.BadAnnotation},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(append([]change{asks(v1alpha1.AnnotationInjectAgent, "false"), size("2Gi"), limited("1Gi"), options("")}, test.changes...)...)
			pod, out := s.admit(t)
			var codes []string
			for _, problem := range out.Problems {
				codes = append(codes, problem.Code)
			}
			assert.Equal(t, test.problem.Code, strings.Join(codes, " "))
			if test.want == "" {
				assert.Empty(t, out.Operations)
				return
			}
			app := look.Container(pod, "app")
			assert.Equal(t, test.want, app.Env[0].Value)
			assert.True(t, patch.HasCrashFiles(app))
			assert.Contains(t, pod.Annotations["backup.velero.io/backup-volumes-excludes"], patch.CrashVolume)

			s.pod = pod
			again, _ := s.admit(t)
			assert.Equal(t, pod, again, "a second admission adds nothing")
		})
	}
}
