package plan

import (
	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
)

// Offers remembers what checked revisions give a JVM today, for a walk over many pods. It is not safe for concurrent use.
type Offers map[offerKey]string

type offerKey struct {
	checked *v1alpha1.CheckedCarrier
	tls     bool
}

// Got is what a JVM with this request would get from a checked carrier.
func (o Offers) Got(carrier *v1alpha1.AgentCarrier, asked request.Request) podstatus.Got {
	spec, key := carrier.Offered(), offerKey{carrier.Status.Checked, asked.TLS}
	if o[key] == "" {
		// A pod with a spec that does not resolve is refused, and gets nothing.
		r, _ := preset.Resolve(spec, preset.Features{TLS: asked.TLS})
		o[key] = digest(Content(key.checked), spec.Server, r.Args, r.Properties, r.Files, r.Env, r.Port)
	}
	return podstatus.Got{
		Revision: spec.Revision.Name, Credentials: carrier.Status.Credentials,
		Settings: names.Hash(digest(o[key], asked.Properties, asked.Port)),
	}
}

// Outdated reports whether a pod that has a carrier's agent would get something else today. Choice is nil for one that no longer asks.
// Such a pod, and one with no recorded revision, is outdated only if its JAR differs.
func (o Offers) Outdated(status podstatus.Status, carrier *v1alpha1.AgentCarrier, choice *Choice) bool {
	if choice != nil {
		carrier = choice.Carrier
	}
	checked := carrier.Status.Checked
	if checked == nil || status.SHA256 == "" || !Loaded(status, carrier) {
		return false
	}
	if status.SHA256 != checked.SHA256 || status.Revision == "" || choice == nil || choice.problem != nil {
		return status.SHA256 != checked.SHA256
	}
	today := o.Got(carrier, choice.Request)
	return status.Settings != today.Settings || (status.Credentials != "" && status.Credentials != today.Credentials)
}

// Superseded reports whether a pod was given an earlier revision that differs in effect. What differs within one revision, as after an
// upgrade of Remora, is no cause for a restart.
func (o Offers) Superseded(status podstatus.Status, choice *Choice) bool {
	checked := choice.Carrier.Status.Checked
	switch {
	case checked == nil || status.SHA256 == "" || status.Revision == checked.Revision.Name:
		return false
	case status.Revision == "" || status.SHA256 != checked.SHA256:
		return status.SHA256 != checked.SHA256
	}
	return status.Settings != o.Got(choice.Carrier, choice.Request).Settings
}

// Loaded reports whether a pod counts as having a carrier's agent. An injection does, where no attacher will come to look.
func Loaded(status podstatus.Status, carrier *v1alpha1.AgentCarrier) bool {
	switch status.State {
	case podstatus.Loaded, podstatus.Retained, podstatus.Mounted:
		return !status.Finished
	default:
		return status.State == podstatus.Injected && carrier.Status.StartOnly && !status.Finished
	}
}

// Count adds a pod to a carrier's counts, for the resources and for `remora status` alike. A pod with no status has no State.
func Count(counts *v1alpha1.PodCounts, status podstatus.Status, carrier *v1alpha1.AgentCarrier, outdated bool) {
	switch {
	case status.Finished || status.State == podstatus.Skipped:
	case Loaded(status, carrier):
		if counts.Loaded++; outdated {
			counts.Outdated++
		}
	case status.State == podstatus.Failed:
		counts.Failed++
	case status.State == podstatus.NeedsRestart || (status.State == "" && carrier.Status.StartOnly):
		counts.NeedsRestart++
	default:
		counts.Pending++
	}
}
