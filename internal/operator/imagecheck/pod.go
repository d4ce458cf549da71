package imagecheck

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/protocol/settings"
)

const checkContainer = "check"

func fileContainer(i int) string { return "file-" + strconv.Itoa(i+1) }

// PodValues are what the pods that check an agent's images and hold its files have in common.
type PodValues struct {
	Labels           map[string]string             `json:"labels"`
	Annotations      map[string]string             `json:"annotations"`
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	Resources        corev1.ResourceRequirements   `json:"resources"`
	SecurityContext  *corev1.SecurityContext       `json:"securityContext"`
}

// noPullSecrets keeps the API server from adding those of the default ServiceAccount. A kubelet skips an entry with no name.
var noPullSecrets = []corev1.LocalObjectReference{{}}

// PodValues returns those of a carrier, for a pod that runs so many containers at a time.
func (c Checker) PodValues(ctx context.Context, carrier *v1alpha1.AgentCarrier, containers int) (PodValues, error) {
	var ranges corev1.LimitRangeList
	if err := c.Client.List(ctx, &ranges, client.InNamespace(carrier.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return PodValues{}, err
	}
	namespace := kube.Metadata(request.KindNamespace)
	if err := c.Client.Get(ctx, client.ObjectKey{Name: carrier.Namespace}, namespace); err != nil {
		return PodValues{}, err
	}
	uid := ptr.To[int64](patch.FallbackUID)
	if _, assigned := namespace.Annotations[request.AnnotationAssignedUIDs]; assigned {
		uid = nil
	}
	attacher := &carrier.Spec.Attacher
	pod := PodValues{
		// A mesh's proxy would keep the check from ending, and neither pod uses the network.
		Labels:           map[string]string{"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none", "kuma.io/sidecar-injection": "disabled"},
		Annotations:      map[string]string{"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"},
		ImagePullSecrets: patch.PullSecrets(carrier, c.Images.PullSecrets()),
		Resources:        ptr.Deref(attacher.Resources, resourcesWithin(ranges.Items, containers)),
		SecurityContext:  patch.Restricted(uid),
	}
	maps.Copy(pod.Labels, attacher.PodLabels)
	maps.Copy(pod.Annotations, attacher.PodAnnotations)
	return pod, nil
}

func (r *Run) pod(ctx context.Context, wanted v1alpha1.CheckedCarrier, pull Pull) (*corev1.Pod, error) {
	values, err := r.PodValues(ctx, r.carrier, 1+len(wanted.Files))
	if err != nil {
		return nil, err
	}
	sandbox := patch.Sandbox{Resources: values.Resources, SecurityContext: values.SecurityContext}
	args := slices.DeleteFunc([]string{"check", patch.Flag("dir", wanted.Dir), wanted.Path}, func(arg string) bool { return arg == "" })
	checks := []corev1.Container{sandbox.InCarrier(checkContainer, wanted.Pinned, args...)}
	for i, file := range wanted.Files {
		checks = append(checks, sandbox.InCarrier(fileContainer(i), file.Pinned, "check", "--file", file.From))
	}
	// An earlier release's helper would not write the file, and the container could not start.
	if wanted.HelperImage == r.Images.Remora() {
		checks[0].Env = []corev1.EnvVar{fileCheckVariable}
	}
	install := sandbox.Install(cmp.Or(wanted.HelperPinned, wanted.HelperImage))
	// An image that was loaded onto the nodes has no digest, and no registry to ask.
	pinned := func(c corev1.Container) bool { return pull == PullPinned && images.HasDigest(c.Image) }
	if pinned(install) {
		install.ImagePullPolicy = corev1.PullAlways
	}
	for i := range checks {
		checks[i].ImagePullPolicy = ""
		if pull == PullTags || pull == pullOpenly || pinned(checks[i]) {
			checks[i].ImagePullPolicy = corev1.PullAlways
		}
	}
	if pull == pullOpenly && len(values.ImagePullSecrets) == 0 {
		values.ImagePullSecrets = noPullSecrets
	}
	return r.podOf(values, wanted, corev1.PodSpec{Volumes: []corev1.Volume{patch.SharedVolume()}, InitContainers: []corev1.Container{install}, Containers: checks})
}

// podOf makes a pod of a spec's volumes and containers.
func (r *Run) podOf(values PodValues, wanted v1alpha1.CheckedCarrier, parts corev1.PodSpec) (*corev1.Pod, error) {
	carrier := r.carrier
	nodeSelector := map[string]string{corev1.LabelOSStable: string(corev1.Linux)}
	maps.Copy(nodeSelector, carrier.Spec.Attacher.NodeSelector)
	maps.Copy(values.Labels, r.labels)
	for i := range parts.Containers {
		parts.Containers[i].LivenessProbe = unusedProbe("liveness")
		parts.Containers[i].ReadinessProbe = unusedProbe("readiness")
	}

	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: carrier.Namespace, Labels: values.Labels, Annotations: values.Annotations,
			OwnerReferences: []metav1.OwnerReference{r.owner},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			AutomountServiceAccountToken:  ptr.To(false),
			EnableServiceLinks:            ptr.To(false),
			TerminationGracePeriodSeconds: ptr.To[int64](1),
			ImagePullSecrets:              values.ImagePullSecrets,
			NodeSelector:                  nodeSelector,
			Tolerations:                   carrier.Spec.Attacher.Tolerations,
			PriorityClassName:             carrier.Spec.Attacher.PriorityClassName,
			Volumes:                       parts.Volumes,
			InitContainers:                parts.InitContainers,
			Containers:                    parts.Containers,
		},
	}
	// A pod cannot be edited, so any change makes a new one.
	encoded, err := json.Marshal(pod)
	pod.Name = names.Label("remora-" + r.labels[v1alpha1.LabelComponent] + "-" + carrier.Name + "-" + names.Hash(string(encoded), wanted.Revision.Name, wanted.Time.UTC().Format(time.RFC3339)))
	return pod, err
}

// unusedProbe satisfies a policy that demands probes, and that they differ. The check has ended before it is due.
func unusedProbe(kind string) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{settings.HelperPath, "alive", kind}}},
		InitialDelaySeconds: 600,
		PeriodSeconds:       60,
	}
}
