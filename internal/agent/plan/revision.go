package plan

import (
	"cmp"
	"encoding/json"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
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

// RevisionName names the revision of a spec that has its image, with the digest of its ConfigMaps' text.
func RevisionName(spec *v1alpha1.AgentCarrierSpec, text string) string {
	return names.Hash(SpecDigest(spec), text)
}

// Content is a digest of the files that a checked carrier takes from images and ConfigMaps.
func Content(checked *v1alpha1.CheckedCarrier) string {
	parts := []string{cmp.Or(checked.Tree, checked.SHA256), checked.Revision.Text}
	for _, file := range checked.Files {
		parts = append(parts, file.Path, file.SHA256)
	}
	return names.Hash(parts...)
}

// Offer is what a checked carrier gives a JVM today. It is not safe for concurrent use.
type Offer struct {
	carrier *v1alpha1.AgentCarrier
	// digests is by whether the pod asks for TLS.
	digests map[bool]string
}

// OfferOf returns a carrier's Offer.
func OfferOf(carrier *v1alpha1.AgentCarrier) Offer {
	return Offer{carrier: carrier, digests: map[bool]string{}}
}

// Got is what a JVM with this request would get.
func (o Offer) Got(asked request.Request) podstatus.Got {
	spec := o.carrier.Offered()
	if o.digests[asked.TLS] == "" {
		// A pod with a spec that does not resolve is refused, and gets nothing.
		r, _ := preset.Resolve(spec, preset.Features{TLS: asked.TLS})
		o.digests[asked.TLS] = digest(Content(o.carrier.Status.Checked), spec.Server, r.Args, r.Properties, r.Files, r.Env, r.Port)
	}
	return podstatus.Got{
		Revision: spec.Revision.Name, Credentials: o.carrier.Status.Credentials,
		Settings: names.Hash(digest(o.digests[asked.TLS], asked.Properties, asked.Port)),
	}
}

// Outdated reports whether a pod would get something else today. One with no recorded revision, or that no longer asks, is
// outdated only if its JAR differs.
func (o Offer) Outdated(status podstatus.Status, chain request.Chain) bool {
	checked := o.carrier.Status.Checked
	if checked == nil || status.SHA256 == "" {
		return false
	}
	asked, problem := request.Read(chain)
	if status.SHA256 != checked.SHA256 || status.Revision == "" || status.State == podstatus.Retained || problem != nil {
		return status.SHA256 != checked.SHA256
	}
	today := o.Got(asked)
	return status.Settings != today.Settings || (status.Credentials != "" && status.Credentials != today.Credentials)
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
