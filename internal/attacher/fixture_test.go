package attacher

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

const (
	agentName = "probe"
	digest    = "d1"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// world is a pod of a Deployment that asks for the agent. Its container "app" has run for an hour, with the ID "run1".
type world struct {
	pod                 *corev1.Pod
	carrier             v1alpha1.AgentCarrier
	workload, namespace map[string]string
	status              podstatus.Status
	tls                 *corev1.Secret
	report              *v1alpha1.JVMReport
	guardOnly           bool
	// later is how far the clock is past now.
	later time.Duration
}

var shop = request.Source{Kind: request.KindDeployment, Name: "shop", UID: "shop"}

type change func(*world)

func newWorld(changes ...change) *world {
	w := &world{
		report:   look.New("shop", shop),
		workload: map[string]string{v1alpha1.AnnotationInjectAgent: "true"},
		carrier: v1alpha1.AgentCarrier{
			ObjectMeta: metav1.ObjectMeta{Name: agentName, Namespace: "shop", CreationTimestamp: ago(time.Minute)},
			Spec:       v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: "probe:1"}},
			Status:     v1alpha1.AgentCarrierStatus{Checked: &v1alpha1.CheckedCarrier{Image: "probe:1", SHA256: digest}},
		},
		pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: "shop-1", Namespace: "shop", Labels: map[string]string{}, Annotations: map[string]string{},
				OwnerReferences: []metav1.OwnerReference{{Kind: request.KindReplicaSet, UID: "owner", Controller: new(true)}},
			},
			Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{{Name: "app"}}},
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, PodIP: "10.0.0.7", StartTime: new(ago(time.Hour)),
				ContainerStatuses: []corev1.ContainerStatus{{Name: "app"}},
			},
		},
	}
	runs("run1", time.Hour)(w)
	for _, change := range changes {
		change(w)
	}
	return w
}

func (w *world) app() *corev1.ContainerStatus { return &w.pod.Status.ContainerStatuses[0] }

// cached is the pod as the attacher holds it, so every test also shows that stripping keeps what is needed.
func (w *world) cached() *corev1.Pod {
	pod := w.pod.DeepCopy()
	if w.status.State != "" {
		pod.Annotations[podstatus.Key(agentName)] = w.status.String()
	}
	return pack(stripPod(pod)).unpack()
}

func (w *world) view() *view {
	pod := w.cached()
	v := newView(pod, request.Chain{
		request.SourceOf(request.KindPod, pod),
		{Kind: request.KindDeployment, Name: "shop", UID: shop.UID, Annotations: w.workload},
		{Kind: request.KindNamespace, Name: "shop", Annotations: w.namespace},
	}, []v1alpha1.AgentCarrier{*stripCarrier(&w.carrier)}, w.report, now.Add(w.later))
	v.tls, v.guardOnly, v.memory = w.tls, w.guardOnly, &retryState{noted: true, lastSession: now, attempts: map[string]attempt{}}
	return v
}

func runs(id string, age time.Duration) change {
	return func(w *world) {
		w.app().ContainerID = "containerd://" + id
		w.app().State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: ago(age)}}
	}
}

// exited ends the run "run1" a moment ago.
func exited(code int32, after time.Duration) change {
	return func(w *world) {
		w.app().State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ContainerID: "containerd://run1", ExitCode: code, Reason: "Error", StartedAt: ago(after), FinishedAt: ago(0),
		}}
	}
}

func restarted(w *world) {
	w.app().LastTerminationState = w.app().State
	w.app().RestartCount++
	runs("run2", 0)(w)
}

func recorded(record podstatus.Container) change {
	return func(w *world) {
		record.ID = "run1"
		w.status.AtStart = w.status.AtStart || w.status.State == podstatus.Injected
		w.status.State, w.status.Containers = record.State, map[string]podstatus.Container{"app": record}
	}
}

// attached is a live attach that ended a while ago.
func attached(since time.Duration, survived bool) change {
	return recorded(podstatus.Container{State: podstatus.Loaded, Way: wire.Exec, SHA256: digest, Ran: true, AttachTime: ago(since).Time, Survived: survived})
}

func injected(w *world) {
	mounts := []corev1.VolumeMount{{MountPath: settings.Dir}}
	w.pod.Spec.Containers[0].VolumeMounts = mounts
	w.pod.Spec.InitContainers = []corev1.Container{
		{Name: "remora-copy-probe", VolumeMounts: mounts, Command: []string{settings.HelperPath, "copy", "/agent.jar", settings.JARPath(agentName)}},
		{Name: "remora-copy-other", VolumeMounts: mounts, Command: []string{settings.HelperPath, "copy", "/agent.jar", settings.JARPath("other")}},
		{Name: "migrate"},
	}
	w.status = podstatus.Status{State: podstatus.Injected, Way: wire.Startup, Image: "probe:1", SHA256: digest}
}

// switchable is injected, with the off switch and the look that the webhook adds.
func switchable(w *world) {
	injected(w)
	w.pod.Spec.Volumes = []corev1.Volume{{Name: "remora-off", VolumeSource: corev1.VolumeSource{
		DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{{Path: agentName}}},
	}}}
	w.pod.Spec.InitContainers = append(w.pod.Spec.InitContainers, corev1.Container{Name: "remora-look-app", VolumeMounts: w.pod.Spec.Containers[0].VolumeMounts})
}

func annotated(name, value string) change { return func(w *world) { w.workload[name] = value } }

func unannotated(w *world) { w.workload = nil }

func byNamespace(w *world) { w.workload, w.namespace = nil, w.workload }

func paused(w *world) { w.carrier.Spec.Paused = true }

func heartbeat(age time.Duration) change {
	return func(w *world) { w.carrier.Status.Heartbeat = ago(age) }
}

func halted(w *world) {
	w.report.Status.Halts = []v1alpha1.Halt{{Workload: "Deployment/shop", Agent: agentName, SHA256: digest}}
}

func ofJob(w *world) {
	w.pod.Spec.RestartPolicy, w.pod.OwnerReferences[0].Kind = corev1.RestartPolicyNever, request.KindJob
}

var (
	wantsTLS  = annotated(v1alpha1.AnnotationInjectTLSCert, "true")
	startOnly = annotated(v1alpha1.AnnotationAttachMode, "startup")
)

func labelled(w *world) { w.pod.Labels[v1alpha1.TLSLabelPrefix+agentName] = "true" }

func reloading(w *world) { w.carrier.Spec.Agent.ReloadsCertificates = new(true) }

func issued(files map[string]string) change {
	return func(w *world) {
		w.tls = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "2"}, Data: map[string][]byte{}}
		for name, text := range files {
			w.tls.Data[name] = []byte(text)
		}
	}
}
