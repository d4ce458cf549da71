package tracing

import "reflect"

// routeTo says where spans for a target are sent first. A sidecar holds no credentials, and knows only one collector.
func (c config) routeTo(target Target) Target {
	sidecarKnowsIt := target.Managed || c.fromFlag
	if c.sidecar != "" && sidecarKnowsIt && !target.hasCredentials() {
		return Target{Address: c.sidecar}
	}
	return target
}

// Retarget sends queued and future spans to target. With the zero Target they wait.
func (p *Provider) Retarget(target Target) {
	if p.Enabled() && !p.External() {
		p.follow(target)
	}
}

func (p *Provider) follow(target Target) {
	next := p.config.routeTo(target)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !reflect.DeepEqual(next, p.route) {
		p.outage, p.tried = nil, false
		signal(p.retargeted)
	}
	p.route = next
	p.collector.retarget(next)
}
