package attacher

import (
	"context"
	"errors"
	"net"
	"time"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// callbackName is the name by which a server calls this pod's agent under TLS. It is empty if there is none yet.
// It stays empty during the soak, because DNS servers cache the answer to a question that came too early.
func (v *view) callbackName() string {
	for name, record := range v.status.Containers {
		if target := v.target(name); target != nil && target.Port != 0 && record.State == podstatus.Loaded && record.TLS != nil && !isSoaking(record) {
			return v.dashedIP() + "." + names.AgentDomain(v.name(), v.pod.Namespace)
		}
	}
	return ""
}

func (v *view) dashedIP() string {
	return deliver.PodInfo(v.pod).Placeholders(settings.Dirs{})["pod.dashedIP"]
}

// checkCallback looks the name up until it resolves, and says when to look again.
func (a *attacher) checkCallback(ctx context.Context, v *view, m *retryState) (*reason.Problem, time.Duration) {
	const (
		lookupLimit = 5 * time.Second
		// dnsGrace outlasts a cached negative answer.
		dnsGrace = 45 * time.Second
	)
	host := v.callbackName()
	if host == "" || m.resolved {
		return nil, 0
	}
	if m.due(host, v.now) <= 0 {
		ctx, cancel := context.WithTimeout(ctx, lookupLimit)
		defer cancel()
		_, err := a.resolve(ctx, host)
		if spec := v.carrier.Offered(); err != nil && preset.UsesPodHost(spec.Preset, &spec.Agent) {
			_, err = a.resolve(ctx, v.dashedIP()+"."+names.PodDomain(v.pod.Namespace))
		}
		if m.resolved = err == nil; m.resolved {
			return nil, 0
		}
		// A resolver that the attacher cannot reach says nothing about the name.
		var dnsErr *net.DNSError
		if errors.As(err, &dnsErr) && dnsErr.IsNotFound && m.unresolvedSince.IsZero() {
			m.unresolvedSince = v.now
		}
		m.tried(host, v.now, maxBackoff)
	}
	if v.status.Reason == reason.CallbackUnresolved.Code || (!m.unresolvedSince.IsZero() && v.now.Sub(m.unresolvedSince) > dnsGrace) {
		return v.unresolved(host), m.due(host, v.now)
	}
	return nil, m.due(host, v.now)
}

func (v *view) unresolved(host string) *reason.Problem {
	return reason.CallbackUnresolved.With("agent %s is loaded, but its callback name %s does not resolve", v.name(), host)
}
