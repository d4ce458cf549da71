package patch

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// Options are what an injection needs beside its plan.
type Options struct {
	// Image is Remora's image, for a carrier whose check did not record one.
	Image       string
	PullSecrets []string
	// TraceID and SpanID go into the pod's status.
	TraceID, SpanID string
}

const (
	// localVolumesAnnotation lists the emptyDirs that do not keep the cluster autoscaler from draining a node.
	localVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	// maxSettingsBytes stays below Linux's limit for one environment variable, 128 KiB.
	maxSettingsBytes = 120 << 10
)

// Injected reports whether a pod has been through Inject.
func Injected(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == InstallContainer && slices.Contains(c.Command, settings.ImageHelperPath)
	})
}

// target is one of the app's containers with its agents.
type target struct {
	index   int
	agents  []settings.Agent
	options optionsEdit
	mounts  []corev1.VolumeMount
}

// Inject adds the plan's agents. It adds nothing to a pod that has them, and nothing when it returns a problem.
func (p *Patch) Inject(planned plan.Plan, options Options) *reason.Problem {
	if len(planned.Agents) == 0 || planned.Request.Mode == request.ModeLive || Injected(p.pod) {
		return nil
	}
	targets, problem := p.targets(planned)
	if problem != nil {
		return problem
	}
	sandbox := sandboxLike(p.pod, &p.pod.Spec.Containers[targets[0].index])
	install, problem := p.install(sandbox, targets, helperImage(planned.Agents, options.Image))
	if problem != nil {
		return problem
	}
	added := additions{containers: []corev1.Container{install}, volumes: []corev1.Volume{SharedVolume()}}
	for _, agent := range planned.Agents {
		added.agent(sandbox, agent)
	}
	for i := range targets {
		added.tmp(&p.pod.Spec.Containers[targets[i].index], &targets[i])
	}
	if problem = cmp.Or(p.clash(planned, added, targets), p.storage(planned)); problem != nil {
		return problem
	}

	local := p.pod.Annotations[localVolumesAnnotation]
	for _, volume := range added.volumes {
		if p.addVolume(volume); volume.EmptyDir != nil {
			local += "," + volume.Name
		}
	}
	for _, container := range added.containers {
		p.addInitContainer(container)
	}
	for _, t := range targets {
		for _, mount := range t.mounts {
			p.addMount(t.index, mount)
		}
		p.addAgentEnv(t.index, planned.Agents)
		if planned.Request.Mode != request.ModeMount {
			p.setOptions(t)
		}
	}
	for _, agent := range planned.Agents {
		p.addSecrets(agent, planned.Request, targets)
		p.Annotate(podstatus.Key(agent.Carrier.Name), status(agent, planned.Request, options).String())
	}
	p.addPullSecrets(planned.Agents, options.PullSecrets)
	p.Annotate(localVolumesAnnotation, strings.Join(request.List(local), ","))
	return nil
}

// helperImage is one that a check has pulled. During an upgrade it is the newer, which can also serve the older's agent.
func helperImage(agents []plan.Agent, current string) string {
	i := slices.IndexFunc(agents, func(agent plan.Agent) bool { return agent.Carrier.Status.Checked.HelperImage == current })
	return cmp.Or(agents[max(i, 0)].Carrier.Status.Checked.HelperPinned, current)
}

func secretsVolume(agent plan.Agent) string {
	return names.Label("remora-secrets-" + agent.Carrier.Name)
}

// targets regroups the plan by container. Every agent of a plan has the same containers.
func (p *Patch) targets(planned plan.Plan) ([]target, *reason.Problem) {
	targets := make([]target, len(planned.Agents[0].Targets))
	for i, first := range planned.Agents[0].Targets {
		t := &targets[i]
		t.index, t.mounts = p.containerIndex(first.Container), []corev1.VolumeMount{sharedMount}
		for _, agent := range planned.Agents {
			t.agents = append(t.agents, agent.Targets[i].Settings)
		}
		if planned.Request.Mode == request.ModeMount {
			continue
		}
		var problem *reason.Problem
		t.options, problem = editOptions(&p.pod.Spec.Containers[t.index], planned.Request.OptionsVar, settings.JavaOption(first.Container))
		if problem = cmp.Or(otherInjector(&p.pod.Spec.Containers[t.index]), problem); problem != nil {
			return nil, problem
		}
	}
	return targets, nil
}

func (p *Patch) containerIndex(name string) int {
	return slices.IndexFunc(p.pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name })
}

// kubeletEscaper hides from the kubelet what it would expand, in a way that JSON reads back unchanged.
var kubeletEscaper = strings.NewReplacer("$$", `\u0024\u0024`, "$(", `\u0024(`)

func (p *Patch) install(sandbox Sandbox, targets []target, image string) (corev1.Container, *reason.Problem) {
	all := settings.Pod{Containers: make(map[string][]settings.Agent, len(targets))}
	for _, t := range targets {
		all.Containers[p.pod.Spec.Containers[t.index].Name] = t.agents
	}
	encoded, err := json.Marshal(all)
	if err != nil {
		return corev1.Container{}, reason.Of(err)
	}
	value := kubeletEscaper.Replace(string(encoded))
	if len(value) > maxSettingsBytes {
		return corev1.Container{}, reason.BadSetting.With("the pod's agent settings take %d bytes, and the limit is %d", len(value), maxSettingsBytes)
	}
	install := sandbox.Install(image)
	install.Env = append(slices.Clip(podInfoEnv), corev1.EnvVar{Name: settings.EnvSettings, Value: value})
	return install, nil
}

func (p *Patch) addInitContainer(container corev1.Container) {
	p.appendTo("/spec/initContainers", len(p.pod.Spec.InitContainers), container)
}

func (p *Patch) setOptions(t target) {
	if t.options.entry < 0 {
		p.addEnv(t.index, t.options.variable)
		return
	}
	p.add(containerPath(t.index, "env/"+strconv.Itoa(t.options.entry)+"/value"), t.options.variable.Value)
}

func (p *Patch) addAgentEnv(container int, agents []plan.Agent) {
	var added []string
	for _, agent := range agents {
		for _, variable := range agent.Env {
			if lastEntry(&p.pod.Spec.Containers[container], variable.Name) < 0 && !slices.Contains(added, variable.Name) {
				added = append(added, variable.Name)
				p.addEnv(container, optional(variable))
			}
		}
	}
}

// optional keeps a missing Secret or ConfigMap from blocking the container.
func optional(variable corev1.EnvVar) corev1.EnvVar {
	variable.ValueFrom = variable.ValueFrom.DeepCopy()
	if source := variable.ValueFrom; source != nil && source.SecretKeyRef != nil {
		source.SecretKeyRef.Optional = ptr.To(true)
	} else if source != nil && source.ConfigMapKeyRef != nil {
		source.ConfigMapKeyRef.Optional = ptr.To(true)
	}
	return variable
}

// addSecrets mounts optional Secrets, so the pod starts whether or not they exist.
func (p *Patch) addSecrets(agent plan.Agent, asked request.Request, targets []target) {
	name := agent.Carrier.Name
	var sources []corev1.VolumeProjection
	project := func(secret string) {
		sources = append(sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Optional: ptr.To(true),
		}})
	}
	if asked.TLS {
		project(names.TLSSecret(name))
		p.label(v1alpha1.TLSLabelPrefix+name, "true")
	}
	if agent.Carrier.Spec.Server.Credentials {
		project(names.CredentialsSecret(name))
	}
	if len(sources) == 0 {
		return
	}
	p.addVolume(corev1.Volume{Name: secretsVolume(agent), VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}})
	for _, t := range targets {
		p.addMount(t.index, corev1.VolumeMount{Name: secretsVolume(agent), MountPath: settings.SecretsDir(name), ReadOnly: true})
	}
}

func (p *Patch) addPullSecrets(agents []plan.Agent, own []string) {
	have := slices.Clone(p.pod.Spec.ImagePullSecrets)
	for _, agent := range agents {
		for _, secret := range PullSecrets(agent.Carrier, own) {
			if !slices.Contains(have, secret) {
				have = append(have, secret)
				p.appendTo("/spec/imagePullSecrets", len(p.pod.Spec.ImagePullSecrets), secret)
			}
		}
	}
}

// PullSecrets lists what a pod needs to pull a carrier and Remora's own image.
func PullSecrets(carrier *v1alpha1.AgentCarrier, own []string) []corev1.LocalObjectReference {
	all := slices.Clone(carrier.Spec.ImagePullSecrets)
	for _, name := range own {
		all = append(all, corev1.LocalObjectReference{Name: name})
	}
	if checked := carrier.Status.Checked; checked != nil {
		all = append(all, checked.ImagePullSecrets...)
	}
	var secrets []corev1.LocalObjectReference
	for _, secret := range all {
		if secret.Name != "" && !slices.Contains(secrets, secret) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

func status(agent plan.Agent, asked request.Request, options Options) podstatus.Status {
	checked := agent.Carrier.Status.Checked
	s := podstatus.Status{
		State: podstatus.Injected, Way: wire.Startup,
		Image: checked.Image, SHA256: checked.SHA256, Got: agent.Got,
		TraceID: options.TraceID, SpanID: options.SpanID,
	}
	if asked.Mode == request.ModeMount {
		s.State = podstatus.Mounted
	}
	if asked.TLS {
		s.TLS = &podstatus.TLS{}
	}
	return s
}
