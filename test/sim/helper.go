package sim

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/incontainer/helper/volume"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
)

// The helper's commands that deal in files run for real, on a directory for each image and each pod.

// helperCall is a command line of the helper.
type helperCall struct {
	command, dir, as, added, appended string
	file, hold                        bool
	args                              []string
}

func parseHelper(words []string) (call helperCall) {
	if len(words) < 2 || path.Base(words[0]) != "remora-helper" {
		return call
	}
	flags := flag.NewFlagSet("", flag.PanicOnError)
	flags.StringVar(&call.dir, "dir", "", "")
	flags.StringVar(&call.as, "as", "", "")
	flags.StringVar(&call.added, "added", "", "")
	flags.StringVar(&call.appended, "appended", "", "")
	flags.BoolVar(&call.file, "file", false, "")
	flags.BoolVar(&call.hold, "hold", false, "")
	flags.String("tree", "", "")
	flags.Bool("pinned", false, "")
	flags.Bool("mount", false, "")
	_ = flags.Parse(words[2:]) // It panics.
	call.command, call.args = words[1], flags.Args()
	return call
}

func under(root, name string) string {
	if name == "" {
		return ""
	}
	return filepath.Join(root, name)
}

// Root is the directory that stands for the file system of a pod that holds an agent's files.
func (k *Kubelet) Root(pod *corev1.Pod) string { return filepath.Join(k.dir, string(pod.UID)) }

// runHelper runs a container whose command is one of the helper's that end. It returns the termination message.
func (k *Kubelet) runHelper(pod *corev1.Pod, spec *corev1.Container, image Image) (message string, exitCode int32, ended bool) {
	call := parseHelper(spec.Command)
	holdsFiles := pod.Labels[v1alpha1.LabelComponent] == v1alpha1.ComponentFiles
	var result any
	switch {
	case call.command == "check" && call.file:
		result = agentjar.DescribeFile(under(image.Dir, call.args[0]))
	case call.command == "check":
		_, jar := agentjar.Scan(under(image.Dir, call.args[0]), under(image.Dir, call.dir))
		jar.Root = path.Clean("/" + strings.TrimPrefix(jar.Root, image.Dir))
		result = jar
	case call.command == "look":
		findings := volume.Look(image.Env, call.args, strings.Split(call.added, ","), call.appended)
		if call.hold && findings.Harmful() {
			exitCode = 1
		}
		result = findings
	case call.command == "copy" && holdsFiles:
		result = volume.Copy(under(image.Dir, call.args[0]), under(image.Dir, call.dir), under(k.Root(pod), call.args[1]), settings.JAR{SHA256: call.args[2]}, true)
	case call.command == "add" && holdsFiles:
		result = volume.Add(under(image.Dir, call.args[0]), call.as, under(k.Root(pod), call.args[1]), call.args[2])
	default:
		return "", 0, false
	}
	text, err := json.Marshal(result)
	if err != nil {
		return err.Error(), 1, true
	}
	return string(text), exitCode, true
}

// send serves the helper's command of that name, once the pod's ConfigMaps are in place.
func (k *Kubelet) send(ctx context.Context, pod *corev1.Pod, call helperCall, stdout io.Writer) error {
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		source := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })].ConfigMap
		if source == nil {
			continue
		}
		stored, err := k.api.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, source.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		dir := under(k.Root(pod), mount.MountPath)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		for name, text := range stored.Data {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				return err
			}
		}
	}
	return volume.Send(stdout, under(k.Root(pod), call.args[0]), under(k.Root(pod), call.dir), call.file)
}
