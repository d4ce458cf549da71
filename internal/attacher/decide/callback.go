package decide

import (
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// CallbackName is the name by which a server calls this pod's agent under TLS. It is empty if there is none yet.
// It stays empty during the soak, because DNS servers cache the answer to a question that came too early.
func (v Decider) CallbackName() string {
	for name, record := range v.Status.Containers {
		target := v.Target(name)
		hasPort := target != nil && target.Port != 0
		loadedWithTLS := record.State == podstatus.Loaded && record.TLS != nil
		if hasPort && loadedWithTLS && !view.IsSoaking(record) {
			return v.DashedIP() + "." + names.AgentDomain(v.Name(), v.Pod.Namespace)
		}
	}
	return ""
}

// DashedIP is the pod's address as a DNS label.
func (v Decider) DashedIP() string {
	return deliver.PodInfo(v.Pod).Placeholders(settings.Dirs{})["pod.dashedIP"]
}

// Unresolved is the problem of a callback name that DNS does not know.
func (v Decider) Unresolved(host string) *reason.Problem {
	return reason.CallbackUnresolved.With("agent %s is loaded, but its callback name %s does not resolve", v.Name(), host)
}

// LastCallbackProblem keeps what checkCallback last said.
func (v Decider) LastCallbackProblem() *reason.Problem {
	if host := v.CallbackName(); host != "" && v.Status.Reason == reason.CallbackUnresolved.Code {
		return v.Unresolved(host)
	}
	return nil
}
