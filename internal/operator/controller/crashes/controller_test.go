package crashes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
)

func TestRecentCrashes(t *testing.T) {
	exited := func(code int32, ago time.Duration) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.NewTime(time.Now().Add(-ago))}}
	}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	for name, test := range map[string]struct {
		state, last corev1.ContainerState
		phase       corev1.PodPhase
		want        string
	}{
		"never ended":          {state: running},
		"not yet restarted":    {state: exited(134, 0), want: "code 134"},
		"restarted":            {state: running, last: exited(134, time.Second), want: "code 134"},
		"ended a second time":  {state: exited(3, 0), last: exited(134, time.Minute), want: "code 3"},
		"killed":               {state: running, last: exited(137, 0)},
		"long ago":             {state: running, last: exited(134, time.Hour)},
		"the pod has finished": {state: exited(134, 0), phase: corev1.PodFailed},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{}
			pod.Annotations = map[string]string{v1alpha1.AnnotationCrashFileNames: "app.hs_err.log"}
			pod.Status.Phase = test.phase
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: test.state, LastTerminationState: test.last}}

			found := recentCrashes(pod)
			if test.want == "" {
				assert.Empty(t, found)
				return
			}
			require.Len(t, found, 1)
			assert.Contains(t, found[0].Detail, test.want+"; a crash of its JVM leaves app.hs_err.log")
		})
	}
}
