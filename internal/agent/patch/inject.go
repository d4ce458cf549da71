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
	"remora.dev/remora/internal/agent/look"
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
	// InitContainers is for a pod that would be refused with image volumes, and NoVariableFile for one that would be with fileKeyRef.
	InitContainers, NoVariableFile bool
	// Images returns what the namespace knows of a container's image. It may be nil.
	Images func(*corev1.Container) look.Image
	// Running says that the operator and the attacher hold their Leases. It takes both to release a pod that an inspection blocks.
	Running bool
	// Preview is for a pod that no cluster will run. It gets its variables in its spec, as it would once its image is known.
	Preview bool
	// TraceID and SpanID go into the pod's status.
	TraceID, SpanID string
}

const (
	// localVolumesAnnotation lists the emptyDirs that do not keep the cluster autoscaler from draining a node.
	localVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	// noBackupAnnotation lists the volumes that Velero leaves out of a backup. Remora's may hold credentials.
	noBackupAnnotation = "backup.velero.io/backup-volumes-excludes"
	// maxSettingsBytes stays below Linux's limit for one environment variable, 128 KiB.
	maxSettingsBytes = 120 << 10
)

// Injected reports whether a pod has been through Inject.
func Injected(pod *corev1.Pod) bool {
	return HasImageVolumes(&pod.Spec) || slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == InstallContainer && slices.Contains(c.Command, settings.ImageHelperPath)
	})
}

// Inject adds the plan's agents, but for those that are to come live. It adds nothing to a pod that has them, and nothing when it returns a problem.
func (p *Patch) Inject(planned plan.Plan, ranges []corev1.LimitRange, options Options) *reason.Problem {
	planned.Agents = slices.DeleteFunc(slices.Clone(planned.Agents), func(agent plan.Agent) bool { return agent.Request.Mode == request.ModeLive })
	if Injected(p.pod) {
		p.followResources(ranges)
		p.Withheld = wasWithheld(p.pod)
		return nil
	}
	if len(planned.Agents) == 0 {
		return nil
	}
	in := injection{asked: planned, given: planned.Agents, helper: helperOf(planned.Agents, options.Image), fallback: p.fallbackFor(planned, options)}
	if problem := p.chooseTargets(&in, options); problem != nil {
		return problem
	}
	probes := p.extendStart(in.targets)
	added, problem := p.additions(in, ranges, options)
	if problem != nil {
		return problem
	}
	problem = p.clash(in.given, added, in.targets)
	if problem == nil && !p.ImageVolumes {
		problem = p.storage(in.given)
	}
	if problem != nil {
		return problem
	}
	p.addVolumes(added.volumes)
	p.changeProbes(probes)
	p.changeContainers(in.targets)
	for _, agent := range in.given {
		p.addSecrets(agent)
		p.Annotate(podstatus.Key(agent.Carrier.Name), status(agent, len(in.targets), options).String())
	}
	p.addInitContainers(added.containers, in.targets)
	p.addPullSecrets(planned.Agents, options.PullSecrets)
	p.Annotate(v1alpha1.AnnotationInputs, look.AllInputs(p.pod))
	return nil
}

// injection is what Inject has decided on.
type injection struct {
	// asked has the agents that are to come at start, and given those that the pod does get.
	asked    plan.Plan
	given    []plan.Agent
	targets  []target
	helper   helper
	fallback fallback
}

// helper is Remora's own image, as one agent's check has pulled it.
type helper struct {
	*v1alpha1.CheckedCarrier

	image     string
	isCurrent bool
}

// helperOf picks the newer image during an upgrade, which can also serve the older's agent.
func helperOf(agents []plan.Agent, current string) helper {
	i := slices.IndexFunc(agents, func(agent plan.Agent) bool { return agent.Carrier.Status.Checked.HelperImage == current })
	checked := agents[max(i, 0)].Carrier.Status.Checked
	return helper{CheckedCarrier: checked, image: cmp.Or(checked.HelperPinned, current), isCurrent: i >= 0}
}

// chooseTargets decides on each container's variables. If one of those might harm the app, the whole pod starts without its agents.
func (p *Patch) chooseTargets(in *injection, options Options) *reason.Problem {
	file := in.helper.VariableFile
	if options.NoVariableFile || (file != nil && !file.Usable) {
		file = nil
	}
	in.targets = p.regroup(in.asked)
	var unproven *reason.Problem
	for i := range in.targets {
		if problem := p.chooseVariables(&in.targets[i], in.asked.Request.OptionsVar, file, in.fallback, options); problem != nil {
			return problem
		}
		if in.fallback == withhold {
			unproven = cmp.Or(unproven, in.targets[i].unproven())
		}
	}
	if unproven == nil {
		return nil
	}
	p.Withheld, p.Warnings = unproven, nil
	in.given = slices.DeleteFunc(slices.Clone(in.given), func(agent plan.Agent) bool { return agent.Request.Mode != request.ModeMount })
	for i := range in.targets {
		in.targets[i].inspectOnly()
	}
	return nil
}

func (p *Patch) additions(in injection, ranges []corev1.LimitRange, options Options) (added additions, _ *reason.Problem) {
	sandbox := sandboxLike(p.pod, in.targets[0].Container, ranges)
	if !options.InitContainers && p.Withheld == nil {
		p.ImageVolumes = added.mountImages(in.asked, in.targets, in.helper.image)
	}
	if !p.ImageVolumes {
		install, problem := p.install(sandbox, in.targets, in.helper.AsAdmitted(in.helper.image))
		if problem != nil {
			return additions{}, problem
		}
		added = additions{containers: []corev1.Container{install}, volumes: []corev1.Volume{SharedVolume()}}
		for _, agent := range in.given {
			added.agent(sandbox, agent, in.helper.isCurrent)
		}
	}
	for i := range in.targets {
		t := &in.targets[i]
		forTheReport := guarded(in.asked) && t.needsLook()
		if t.file != nil || t.withheld || forTheReport {
			added.containers = append(added.containers, p.lookAt(t, sandbox, in))
		}
		added.tmp(t)
	}
	added.offSwitches(in.given, in.targets)
	return added, nil
}

// addVolumes also tells the cluster autoscaler and Velero that these hold nothing of the app's.
func (p *Patch) addVolumes(volumes []corev1.Volume) {
	var local, withContent []string
	for _, volume := range volumes {
		p.addVolume(volume)
		if volume.EmptyDir != nil {
			local = append(local, volume.Name)
		}
		if volume.EmptyDir != nil || volume.Image != nil {
			withContent = append(withContent, volume.Name)
		}
	}
	p.extendList(localVolumesAnnotation, local)
	p.extendList(noBackupAnnotation, withContent)
}

func secretsVolume(agent plan.Agent) string {
	return names.Label("remora-secrets-" + agent.Carrier.Name)
}

// kubeletEscaper hides from the kubelet what it would expand, in a way that JSON reads back unchanged.
var kubeletEscaper = strings.NewReplacer("$$", `\u0024\u0024`, "$(", `\u0024(`)

func (p *Patch) install(sandbox Sandbox, targets []target, image string) (corev1.Container, *reason.Problem) {
	all := settings.Pod{Containers: make(map[string][]settings.Agent, len(targets))}
	for _, t := range targets {
		all.Containers[t.Name] = t.agents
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

// addInitContainers puts them after the pod's own, or before the first of those that gets an agent.
func (p *Patch) addInitContainers(containers []corev1.Container, targets []target) {
	before := slices.IndexFunc(p.pod.Spec.InitContainers, func(c corev1.Container) bool {
		return slices.ContainsFunc(targets, func(t target) bool { return t.Name == c.Name })
	})
	for i, container := range containers {
		if before < 0 {
			p.appendTo("/spec/initContainers", len(p.pod.Spec.InitContainers), container)
		} else {
			p.add("/spec/initContainers/"+strconv.Itoa(before+i), container)
		}
	}
}

func (p *Patch) changeContainers(targets []target) {
	var keys []string
	for _, t := range targets {
		p.changeContainer(t)
		p.VariableFile = p.VariableFile || t.file != nil
		if t.image.Key != "" {
			keys = append(keys, t.Name+"="+t.image.Key)
		}
	}
	if len(keys) > 0 {
		p.Annotate(v1alpha1.AnnotationImageKeys, strings.Join(keys, ","))
	}
}

func (p *Patch) changeContainer(t target) {
	for _, mount := range t.mounts {
		p.addMount(t.Name, mount)
	}
	for _, variable := range slices.Concat(t.own, t.env, t.fileVariables(p.ImageVolumes)) {
		p.addEnv(t.Name, variable)
	}
	switch {
	case t.options.variable.Name == "":
	case t.options.entry < 0:
		p.addEnv(t.Name, t.options.variable)
	default:
		p.add(p.path(t.Name, "env/"+strconv.Itoa(t.options.entry)+"/value"), t.options.variable.Value)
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
func (p *Patch) addSecrets(agent plan.Agent) {
	name := agent.Carrier.Name
	var sources []corev1.VolumeProjection
	project := func(secret string) {
		sources = append(sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Optional: ptr.To(true),
		}})
	}
	if agent.Request.TLS {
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
	for _, t := range agent.Targets {
		p.addMount(t.Container, corev1.VolumeMount{Name: secretsVolume(agent), MountPath: settings.SecretsDir(name), ReadOnly: true})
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

func status(agent plan.Agent, containers int, options Options) podstatus.Status {
	checked := agent.Carrier.Status.Checked
	s := podstatus.Status{
		State: podstatus.Injected, Way: wire.Startup,
		Image: checked.Image, SHA256: checked.SHA256, Got: agent.Got,
		TraceID: options.TraceID, SpanID: options.SpanID,
	}
	if len(agent.Targets) < containers {
		for _, t := range agent.Targets {
			s.Only = append(s.Only, t.Container)
		}
	}
	if agent.Request.Mode == request.ModeMount {
		s.State = podstatus.Mounted
	}
	if agent.Request.TLS {
		s.TLS = &podstatus.TLS{}
	}
	return s
}
