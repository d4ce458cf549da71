package plan

import (
	"cmp"
	"encoding/json"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
)

func digest(parts ...any) string {
	text, _ := json.Marshal(parts) //nolint:errchkjson // Strings and numbers always encode.
	return names.LongHash(string(text))
}

// SpecDigest covers what makes a revision. The targets, the certificates and a pause do not.
func SpecDigest(spec *v1alpha1.AgentCarrierSpec) string {
	return digest(spec.Preset, spec.Agent, spec.Server)
}

// RevisionName names the revision of a spec, with the digest of its ConfigMaps' text.
func RevisionName(spec *v1alpha1.AgentCarrierSpec, text string) string {
	return names.Hash(SpecDigest(spec), text)
}

// AgentRevisionName is RevisionName for a JavaAgent with this carrier image. A preset's own image is left out: it changes with Remora,
// and an upgrade must not restart anything.
func AgentRevisionName(agent *v1alpha1.JavaAgent, image, serverVersion, text string) string {
	if agent.Spec.Agent.Image == "" && serverVersion == "" {
		image = ""
	}
	return RevisionName(new(CarrierSpec(agent, image)), text)
}

// Content is a digest of the files that a checked carrier takes from images and ConfigMaps.
func Content(checked *v1alpha1.CheckedCarrier) string {
	parts := []string{cmp.Or(checked.Tree, checked.SHA256), checked.Revision.Text}
	for _, file := range checked.Files {
		parts = append(parts, file.Path, file.SHA256)
	}
	return names.Hash(parts...)
}

// Wanted names what is to be checked of a spec, by the images' tags. Mirrors apply only to a preset's image.
func Wanted(spec *v1alpha1.AgentCarrierSpec, mirrors images.Set) (v1alpha1.CheckedCarrier, error) {
	resolved, err := preset.Resolve(spec, preset.Features{})
	if err != nil {
		return v1alpha1.CheckedCarrier{}, err
	}
	image := cmp.Or(spec.Agent.Image, mirrors.Preset(spec.Preset, resolved.Image))
	return v1alpha1.CheckedCarrier{
		Revision: v1alpha1.Revision{Name: cmp.Or(spec.Revision.Name, RevisionName(spec, "")), Text: spec.Revision.Text},
		Preset:   spec.Preset, Agent: spec.Agent.DeepCopy(),
		Image: image, Pinned: image, Path: resolved.Path, Dir: resolved.Dir, Files: imageFiles(&resolved.Agent), HelperImage: mirrors.Remora(),
	}, nil
}
