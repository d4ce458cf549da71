// Package viewtest builds the views from which the attacher's decisions are tested.
package viewtest

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/cluster"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

const (
	// AgentName is the name of a World's carrier.
	AgentName = "probe"
	// Digest is that of the agent's files.
	Digest = "d1"
)

// Now is the time in a new World.
var Now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// Ago counts back from Now.
func Ago(d time.Duration) metav1.Time { return metav1.NewTime(Now.Add(-d)) }

// World is a pod of a Deployment that asks for the agent. Its container "app" has run for an hour, with the ID "run1".
type World struct {
	Pod                 *corev1.Pod
	Carrier             v1alpha1.AgentCarrier
	Workload, namespace map[string]string
	Status              podstatus.Status
	TLS                 *corev1.Secret
	Report              *v1alpha1.JVMReport
	GuardOnly           bool
	// Later is how far the clock is past now.
	Later time.Duration
}

// Shop is the pod's workload.
var Shop = request.Source{Kind: request.KindDeployment, Name: "shop", UID: "shop"}

// Change alters a World.
type Change func(*World)

// New returns a World with these changes, made in order.
func New(changes ...Change) *World {
	w := &World{
		Report:   look.New("shop", Shop),
		Workload: map[string]string{v1alpha1.AnnotationInjectAgent: "true"},
		Carrier: v1alpha1.AgentCarrier{
			ObjectMeta: metav1.ObjectMeta{Name: AgentName, Namespace: "shop", CreationTimestamp: Ago(time.Minute)},
			Spec:       v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: "probe:1"}},
			Status:     v1alpha1.AgentCarrierStatus{Checked: &v1alpha1.CheckedCarrier{Image: "probe:1", SHA256: Digest}},
		},
		Pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: "shop-1", Namespace: "shop", Labels: map[string]string{}, Annotations: map[string]string{},
				OwnerReferences: []metav1.OwnerReference{{Kind: request.KindReplicaSet, UID: "owner", Controller: new(true)}},
			},
			Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{{Name: "app"}}},
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, PodIP: "10.0.0.7", StartTime: new(Ago(time.Hour)),
				ContainerStatuses: []corev1.ContainerStatus{{Name: "app"}},
			},
		},
	}
	Runs("run1", time.Hour)(w)
	for _, change := range changes {
		change(w)
	}
	return w
}

// App is the status of the app's container.
func (w *World) App() *corev1.ContainerStatus { return &w.Pod.Status.ContainerStatuses[0] }

// Cached is the pod as the attacher holds it, so every test also shows that trimming keeps what is needed.
func (w *World) Cached() *corev1.Pod {
	pod := w.Pod.DeepCopy()
	if w.Status.State != "" {
		pod.Annotations[podstatus.Key(AgentName)] = w.Status.String()
	}
	return cluster.TrimPod(pod)
}

// View is what the attacher makes of the world now.
func (w *World) View() *view.View {
	pod, carrier := w.Cached(), w.Carrier.DeepCopy()
	carrier.Status.StartOnly = w.GuardOnly
	v := view.New(pod, look.FactsOf(w.Pod), request.Chain{
		request.SourceOf(request.KindPod, pod),
		{Kind: request.KindDeployment, Name: "shop", UID: Shop.UID, Annotations: w.Workload},
		{Kind: request.KindNamespace, Name: "shop", Annotations: w.namespace},
	}, []v1alpha1.AgentCarrier{*carrier}, w.Report, Now.Add(w.Later))
	v.TLS, v.FindingsRecorded = w.TLS, true
	return v
}

// Runs has the app run under this container ID.
func Runs(id string, age time.Duration) Change {
	return func(w *World) {
		w.App().ContainerID = "containerd://" + id
		w.App().State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: Ago(age)}}
	}
}

// Exited ends the run "run1" a moment ago.
func Exited(code int32, after time.Duration) Change {
	return func(w *World) {
		w.App().State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ContainerID: "containerd://run1", ExitCode: code, Reason: "Error", StartedAt: Ago(after), FinishedAt: Ago(0),
		}}
	}
}

// Restarted follows an exit with the run "run2".
func Restarted(w *World) {
	w.App().LastTerminationState = w.App().State
	w.App().RestartCount++
	Runs("run2", 0)(w)
}

// Recorded puts a record of the first run into the pod's status.
func Recorded(record podstatus.Container) Change {
	return func(w *World) {
		record.ID = "run1"
		w.Status.AtStart = w.Status.AtStart || w.Status.State == podstatus.Injected
		w.Status.State, w.Status.Containers = record.State, map[string]podstatus.Container{"app": record}
	}
}

// Attached is a live attach that ended a while ago.
func Attached(since time.Duration, survived bool) Change {
	return Recorded(podstatus.Container{State: podstatus.Loaded, Way: wire.Exec, SHA256: Digest, Ran: true, AttachTime: Ago(since).Time, Survived: survived})
}

// Injected gives the pod what the webhook adds, for this agent and another.
func Injected(w *World) {
	mounts := []corev1.VolumeMount{{MountPath: settings.Dir}}
	w.Pod.Spec.Containers[0].VolumeMounts = mounts
	w.Pod.Spec.InitContainers = []corev1.Container{
		{Name: "remora-copy-probe", VolumeMounts: mounts, Command: []string{settings.HelperPath, "copy", "/agent.jar", settings.JARPath(AgentName)}},
		{Name: "remora-copy-other", VolumeMounts: mounts, Command: []string{settings.HelperPath, "copy", "/agent.jar", settings.JARPath("other")}},
		{Name: "migrate"},
	}
	w.Status = podstatus.Status{State: podstatus.Injected, Way: wire.Startup, Image: "probe:1", SHA256: Digest}
}

// Switchable is injected, with the off switch and the look that the webhook adds.
func Switchable(w *World) {
	Injected(w)
	w.Pod.Spec.Volumes = []corev1.Volume{{Name: "remora-off", VolumeSource: corev1.VolumeSource{
		DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{{Path: AgentName}}},
	}}}
	w.Pod.Spec.InitContainers = append(w.Pod.Spec.InitContainers, corev1.Container{Name: "remora-look-app", VolumeMounts: w.Pod.Spec.Containers[0].VolumeMounts})
}

// Annotated annotates the workload.
func Annotated(name, value string) Change { return func(w *World) { w.Workload[name] = value } }

// Unannotated has the workload ask for nothing.
func Unannotated(w *World) { w.Workload = nil }

// ByNamespace moves the workload's annotations to its namespace.
func ByNamespace(w *World) { w.Workload, w.namespace = nil, w.Workload }

// Paused pauses the carrier.
func Paused(w *World) { w.Carrier.Spec.Paused = true }

// Halted halts the workload.
func Halted(w *World) {
	w.Report.Status.Halts = []v1alpha1.Halt{{Workload: "Deployment/shop", Agent: AgentName, SHA256: Digest}}
}

// OfJob makes the pod a Job's.
func OfJob(w *World) {
	w.Pod.Spec.RestartPolicy, w.Pod.OwnerReferences[0].Kind = corev1.RestartPolicyNever, request.KindJob
}

var (
	// WantsTLS asks for a certificate.
	WantsTLS = Annotated(v1alpha1.AnnotationInjectTLSCert, "true")
	// StartOnly forbids a live attach.
	StartOnly = Annotated(v1alpha1.AnnotationAttachMode, "startup")
)

// Labelled marks the pod as one that holds a certificate.
func Labelled(w *World) { w.Pod.Labels[v1alpha1.TLSLabelPrefix+AgentName] = "true" }

// Reloading has the agent reload its certificates.
func Reloading(w *World) { w.Carrier.Spec.Agent.ReloadsCertificates = new(true) }

// Issued gives the namespace a TLS Secret with these files.
func Issued(files map[string]string) Change {
	return func(w *World) {
		w.TLS = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "2"}, Data: map[string][]byte{}}
		for name, text := range files {
			w.TLS.Data[name] = []byte(text)
		}
	}
}
