// Package patch carries out a plan at a pod's creation, as a JSON patch that removes nothing but Remora's own.
// Fields that this client does not know are never touched.
package patch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

// Operation is one step of a JSON patch. An add to an object's existing key sets that key.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	From  string `json:"from,omitempty"`
	Value any    `json:"value"`
}

// Apply does to a pod's JSON what the API server does with the webhook's answer.
func Apply(pod []byte, operations []Operation) ([]byte, error) {
	if len(operations) == 0 {
		return pod, nil
	}
	encoded, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	decoded, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	return decoded.Apply(pod)
}

// Patch collects additions to one pod.
type Patch struct {
	pod *corev1.Pod
	// Operations is the JSON patch so far.
	Operations []Operation
	// Warnings are about changes that were made.
	Warnings []*reason.Problem
	// ImageVolumes says that the agents come that way.
	ImageVolumes bool
	// VariableFile says that variables come from a file.
	VariableFile bool
	// Withheld says why the pod starts without its agents, and only has its images inspected.
	Withheld *reason.Problem
	// made holds the lists and maps that the patch has created.
	made map[string]bool
	// annotationBytes is how much the patch adds to the pod's annotations.
	annotationBytes int
}

// New starts a patch. The pod is only read.
func New(pod *corev1.Pod) *Patch { return &Patch{pod: pod, made: map[string]bool{}} }

func (p *Patch) add(path string, value any) {
	p.Operations = append(p.Operations, Operation{Op: "add", Path: path, Value: value})
}

// appendTo extends the list at path, which has this many entries in the pod as given.
func (p *Patch) appendTo(path string, entries int, value any) {
	if entries == 0 && !p.made[path] {
		p.made[path] = true
		p.add(path, []any{value})
		return
	}
	p.add(path+"/-", value)
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func (p *Patch) setKey(path string, entries int, key, value string) {
	if entries == 0 && !p.made[path] {
		p.made[path] = true
		p.add(path, map[string]string{key: value})
		return
	}
	p.add(path+"/"+pointerEscaper.Replace(key), value)
}

// Annotate sets one of the pod's annotations.
func (p *Patch) Annotate(key, value string) {
	p.annotationBytes += len(key) + len(value) - len(p.pod.Annotations[key])
	p.setKey("/metadata/annotations", len(p.pod.Annotations), key, value)
}

// extendList adds names to an annotation that lists them with commas.
func (p *Patch) extendList(key string, names []string) {
	p.Annotate(key, strings.Join(request.List(p.pod.Annotations[key]+","+strings.Join(names, ",")), ","))
}

func (p *Patch) label(key, value string) { p.setKey("/metadata/labels", len(p.pod.Labels), key, value) }

func (p *Patch) addVolume(volume corev1.Volume) {
	p.appendTo("/spec/volumes", len(p.pod.Spec.Volumes), volume)
}

func (p *Patch) container(name string) *corev1.Container { return look.Container(p.pod, name) }

func (p *Patch) initIndex(name string) int {
	return slices.IndexFunc(p.pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == name })
}

// path names a container's field. For an init container it holds until others are put before that.
func (p *Patch) path(container, field string) string {
	if i := p.initIndex(container); i >= 0 {
		return fmt.Sprintf("/spec/initContainers/%d/%s", i, field)
	}
	return fmt.Sprintf("/spec/containers/%d/%s", slices.IndexFunc(p.pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container }), field)
}

func (p *Patch) addMount(container string, mount corev1.VolumeMount) {
	p.appendTo(p.path(container, "volumeMounts"), len(p.container(container).VolumeMounts), mount)
}

func (p *Patch) addEnv(container string, variable corev1.EnvVar) {
	p.appendTo(p.path(container, "env"), len(p.container(container).Env), variable)
}
