package controller

import (
	"context"
	"errors"
	"net"
	"time"

	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// checkCallback looks the name up until it resolves, and says when to look again.
func (c *Controller) checkCallback(ctx context.Context, v *subject, m *retryState) (*reason.Problem, time.Duration) {
	const (
		lookupLimit = 5 * time.Second
		// dnsGrace outlasts a cached negative answer.
		dnsGrace = 45 * time.Second
	)
	host := v.CallbackName()
	if host == "" || m.resolved {
		return nil, 0
	}
	if m.due(host, v.Now) <= 0 {
		ctx, cancel := context.WithTimeout(ctx, lookupLimit)
		defer cancel()
		_, err := c.resolve(ctx, host)
		if spec := v.Carrier.Offered(); err != nil && preset.UsesPodHost(spec.Preset, &spec.Agent) {
			_, err = c.resolve(ctx, v.DashedIP()+"."+names.PodDomain(v.Pod.Namespace))
		}
		if m.resolved = err == nil; m.resolved {
			return nil, 0
		}
		// A resolver that the attacher cannot reach says nothing about the name.
		var dnsErr *net.DNSError
		if errors.As(err, &dnsErr) && dnsErr.IsNotFound && m.unresolvedSince.IsZero() {
			m.unresolvedSince = v.Now
		}
		m.tried(host, v.Now, maxBackoff)
	}
	if v.Status.Reason == reason.CallbackUnresolved.Code || (!m.unresolvedSince.IsZero() && v.Now.Sub(m.unresolvedSince) > dnsGrace) {
		return v.Unresolved(host), m.due(host, v.Now)
	}
	return nil, m.due(host, v.Now)
}
