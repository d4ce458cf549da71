package plan

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

const (
	maxFiles = 32
	// maxImageFiles bounds the init containers: each such file takes one.
	maxImageFiles = 8
	// MaxTextBytes bounds the text that one revision takes from ConfigMaps, so that one ConfigMap holds it all.
	MaxTextBytes = 512 << 10
)

// TextKey is the key of a file's text in a revision's ConfigMap.
func TextKey(file v1alpha1.AgentFile) string { return "file-" + names.LongHash(file.Path) }

// Text maps TextKey to the text of each file that is from a ConfigMap.
type Text map[string]string

// Digest is empty for no text. The JavaAgent's UID keeps a pod's reader from testing guesses against it.
func (t Text) Digest(agent types.UID) string {
	if len(t) == 0 {
		return ""
	}
	parts := []string{string(agent)}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, key, names.LongHash(t[key]))
	}
	return names.LongHash(parts...)
}

// files returns those that are text. A ConfigMap's stays out of the plan, and so the values of its placeholders go along.
func (e *expander) files(all []v1alpha1.AgentFile) (files []settings.TextFile, values map[string]string) {
	for _, file := range all {
		switch {
		case file.ConfigMapRef != nil:
			files, values = append(files, settings.TextFile{Path: file.Path, Key: TextKey(file)}), map[string]string{}
			for _, name := range placeholders {
				if value, _ := e.value(name); value != "" {
					values[name] = value
				}
			}
		case file.Image == "":
			files = append(files, settings.TextFile{Path: file.Path, Text: e.expand("file "+file.Path, file.Content)})
		}
	}
	return files, values
}

// CheckText finds a placeholder in a ConfigMap's text that cannot be filled in. The problem does not quote the text.
func CheckText(spec *v1alpha1.AgentCarrierSpec, file v1alpha1.AgentFile, text string) *reason.Problem {
	e := expander{facts: anyPod(&v1alpha1.AgentCarrier{Spec: *spec})}
	e.carrier.Name = "any"
	if e.expand("", text); e.problem != nil {
		return reason.ConfigMapUnusable.With("key %s of ConfigMap %s has a placeholder that is unknown or has no value, or its placeholders give over %d KiB",
			file.ConfigMapRef.Key, file.ConfigMapRef.Name, maxSettingsBytes>>10)
	}
	return nil
}

func validateTree(spec *v1alpha1.AgentCarrierSpec) error {
	agent := &spec.Agent
	if agent.Dir != "" && (!path.IsAbs(agent.Dir) || path.Clean(agent.Dir) == "/") {
		return reason.InvalidSpec.With("agent.dir %q is not an absolute directory below /", agent.Dir)
	}
	if len(agent.Files) > maxFiles || len(imageFiles(agent)) > maxImageFiles {
		return reason.InvalidSpec.With("agent.files is over the limit of %d files, or of %d from images", maxFiles, maxImageFiles)
	}
	for i, file := range agent.Files {
		overlaps := func(other v1alpha1.AgentFile) bool {
			return strings.HasPrefix(file.Path+"/", other.Path+"/") || strings.HasPrefix(other.Path, file.Path+"/")
		}
		mistake := fileMistake(file)
		switch {
		case slices.ContainsFunc(agent.Files[:i], overlaps):
			mistake = "has the path of an earlier file, or one above or below it"
		case file.ConfigMapRef != nil && spec.Revision.Name == "":
			mistake = "has a configMapRef, which only a JavaAgent may"
		}
		if mistake != "" {
			return reason.InvalidSpec.With("agent.files[%d] (%.80q) %s", i, file.Path, mistake)
		}
	}
	return nil
}

func fileMistake(file v1alpha1.AgentFile) string {
	ref := file.ConfigMapRef
	_, badImage := reference.ParseNormalizedNamed(file.Image)
	switch {
	case !settings.IsTreePath(file.Path):
		return "needs a clean, relative path that stays inside the agent's directory"
	case (ref != nil && file.Content != "") || (file.Image != "" && (ref != nil || file.Content != "")):
		return "has more than one of content, configMapRef and image"
	case ref != nil && len(validation.IsDNS1123Subdomain(ref.Name))+len(validation.IsConfigMapKey(ref.Key)) > 0:
		return "needs a ConfigMap's name and a key in configMapRef"
	case (file.Image != "" || file.From != "") && (badImage != nil || !path.IsAbs(file.From)):
		return "needs an image, and an absolute path in from"
	}
	return ""
}

// imageFiles lists an agent's files that come from images, as they are to be checked.
func imageFiles(agent *v1alpha1.Agent) (files []v1alpha1.CheckedFile) {
	for _, file := range agent.Files {
		if file.Image != "" {
			files = append(files, v1alpha1.CheckedFile{Path: file.Path, Image: file.Image, Pinned: file.Image, From: file.From})
		}
	}
	return files
}
