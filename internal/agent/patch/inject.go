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
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// Options are what an injection needs beside its plan.
type Options struct {
	// Image is Remora's image, for a carrier whose check did not record one.
	Image       string
	PullSecrets []string
	// InitContainers is for a pod that would be refused with image volumes.
	InitContainers bool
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
	return HasImageVolumes(&pod.Spec) || slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == InstallContainer && slices.Contains(c.Command, settings.ImageHelperPath)
	})
}

// target is one of the app's containers with its agents.
type target struct {
	*corev1.Container
	known  look.Known
	agents []settings.Agent
	// launched says that an agent is to start with the JVM, and not only to be mounted.
	launched bool
	options  optionsEdit
	// env holds the agents' variables that the app is not known to have.
	env []corev1.EnvVar
	// own holds the launcher's.
	own    []corev1.EnvVar
	mounts []corev1.VolumeMount
}

// Inject adds the plan's agents, but for those that are to come live. It adds nothing to a pod that has them, and nothing when it returns a problem.
func (p *Patch) Inject(planned plan.Plan, ranges []corev1.LimitRange, options Options) *reason.Problem {
	if Injected(p.pod) {
		p.followResources(ranges)
		return nil
	}
	planned.Agents = slices.DeleteFunc(slices.Clone(planned.Agents), func(agent plan.Agent) bool { return agent.Request.Mode == request.ModeLive })
	if len(planned.Agents) == 0 {
		return nil
	}
	targets, problem := p.targets(planned)
	if problem != nil {
		return problem
	}
	added, problem := p.additions(planned, targets, ranges, options)
	if problem != nil {
		return problem
	}
	if problem = p.clash(planned, added, targets); problem == nil && !p.ImageVolumes {
		problem = p.storage(planned)
	}
	if problem != nil {
		return problem
	}
	local := p.pod.Annotations[localVolumesAnnotation]
	for _, volume := range added.volumes {
		if p.addVolume(volume); volume.EmptyDir != nil {
			local += "," + volume.Name
		}
	}
	for _, t := range targets {
		p.changeContainer(t)
	}
	for _, agent := range planned.Agents {
		p.addSecrets(agent)
		p.Annotate(podstatus.Key(agent.Carrier.Name), status(agent, len(targets), options).String())
	}
	p.addInitContainers(added.containers, targets)
	p.addPullSecrets(planned.Agents, options.PullSecrets)
	p.Annotate(v1alpha1.AnnotationInputs, look.AllInputs(p.pod))
	p.Annotate(localVolumesAnnotation, strings.Join(request.List(local), ","))
	return nil
}

func (p *Patch) additions(planned plan.Plan, targets []target, ranges []corev1.LimitRange, options Options) (added additions, _ *reason.Problem) {
	sandbox := sandboxLike(p.pod, targets[0].Container, ranges)
	image, current := helperImage(planned.Agents, options.Image)
	if p.ImageVolumes = !options.InitContainers && added.mountImages(planned, targets, image); !p.ImageVolumes {
		install, problem := p.install(sandbox, targets, image)
		if problem != nil {
			return additions{}, problem
		}
		added = additions{containers: []corev1.Container{install}, volumes: []corev1.Volume{SharedVolume()}}
		for _, agent := range planned.Agents {
			added.agent(sandbox, agent, current)
		}
	}
	for i := range targets {
		if guarded(planned) && targets[i].needsLook() {
			added.containers = append(added.containers, targets[i].look(sandbox, planned, p.holds(planned)))
		}
		added.tmp(&targets[i])
	}
	added.offSwitches(planned.Agents, targets)
	return added, nil
}

// helperImage is one that a check has pulled. During an upgrade it is the newer, which can also serve the older's agent.
func helperImage(agents []plan.Agent, current string) (image string, isCurrent bool) {
	i := slices.IndexFunc(agents, func(agent plan.Agent) bool { return agent.Carrier.Status.Checked.HelperImage == current })
	return cmp.Or(agents[max(i, 0)].Carrier.Status.Checked.HelperPinned, current), i >= 0
}

func secretsVolume(agent plan.Agent) string {
	return names.Label("remora-secrets-" + agent.Carrier.Name)
}

// regroup turns the plan's agents into containers.
func (p *Patch) regroup(planned plan.Plan) (targets []target) {
	for _, agent := range planned.Agents {
		for _, one := range agent.Targets {
			i := slices.IndexFunc(targets, func(t target) bool { return t.Name == one.Container })
			if i < 0 {
				i, targets = len(targets), append(targets, target{Container: p.container(one.Container), known: one.Known, mounts: []corev1.VolumeMount{sharedMount}})
			}
			t, own := &targets[i], one.Settings
			own.MainClass, own.FilesOnly = cmp.Or(own.MainClass, t.known.Server()), agent.Request.Mode == request.ModeMount
			t.agents, t.launched = append(t.agents, own), t.launched || !own.FilesOnly
			t.addEnv(agent.Env)
		}
	}
	return targets
}

// targets says how each container gets its -javaagent option.
func (p *Patch) targets(planned plan.Plan) ([]target, *reason.Problem) {
	targets := p.regroup(planned)
	for i := range targets {
		t := &targets[i]
		if !t.launched {
			continue
		}
		var problem *reason.Problem
		t.options, problem = editOptions(t.Container, t.known, planned.Request.OptionsVar, settings.JavaOption(t.Name))
		if problem = cmp.Or(otherInjector(t.Container), problem); problem != nil {
			return nil, problem
		}
		if name := planned.Request.OptionsVar; name != "" && lastEntry(t.Container, name) < 0 {
			if len(t.EnvFrom) > 0 && !t.known.Misses(name) && !p.holds(planned) {
				return nil, reason.OptionsUnsafe.With("in container %s, envFrom may set %s, which a new entry would replace", t.Name, name)
			}
			if name != jvmopts.ToolOptions && name != jvmopts.JavaOptions {
				p.Warnings = append(p.Warnings, reason.VariableWasUnset.With("container %s gets %s with -javaagent alone", t.Name, name))
			}
		}
	}
	return targets, nil
}

func (t *target) addEnv(variables []corev1.EnvVar) {
	for _, variable := range variables {
		added := slices.ContainsFunc(t.env, func(other corev1.EnvVar) bool { return other.Name == variable.Name })
		if !added && lastEntry(t.Container, variable.Name) < 0 && !t.known.Has(variable.Name) {
			t.env = append(t.env, optional(variable))
		}
	}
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

func (p *Patch) changeContainer(t target) {
	for _, mount := range t.mounts {
		p.addMount(t.Name, mount)
	}
	for _, variable := range slices.Concat(t.own, t.env) {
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
