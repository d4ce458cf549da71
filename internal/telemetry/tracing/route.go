package tracing

import (
	"net"
	"reflect"

	corev1 "k8s.io/api/core/v1"
)

// route says how spans reach a target.
type route struct {
	// first is where this process sends spans: the target, or a sidecar on the way to it.
	first Target
	// attachers is the URL to which attachers send spans. It is empty if they cannot.
	attachers string
	relayed   bool
}

// routeTo keeps a collector's credentials in the operator: attachers run in users' namespaces, so
// they reach such a collector, and one that is local to the operator, through the operator's relay.
func (c config) routeTo(target Target, hostIP string) route {
	r := route{first: target}
	if target.Address == "" {
		return r
	}
	if sidecarKnowsIt := target.Managed || c.fromFlag; c.sidecar != "" && sidecarKnowsIt && !target.hasCredentials() {
		r.first = Target{Address: c.sidecar}
	}
	host, _, _ := net.SplitHostPort(target.Address)
	private := target.TLS || target.hasCredentials()
	switch local := isLoopback(target.Address) || host == hostIP; {
	case (private || local) && c.relay != "":
		r.attachers, r.relayed = "http://"+c.relay, true
	case !private && !isLoopback(target.Address):
		r.attachers = "http://" + target.Address
	}
	return r
}

// Retarget sends queued and future spans to target. With the zero Target they wait.
func (p *Provider) Retarget(target Target) {
	if p.Enabled() && !p.External() {
		p.follow(target)
	}
}

func (p *Provider) follow(target Target) {
	next := p.config.routeTo(target, env(EnvHostIP).value)
	p.mu.Lock()
	var watchers []func()
	if next.attachers != p.route.attachers {
		watchers = p.envWatchers
	}
	if !reflect.DeepEqual(next.first, p.route.first) {
		p.outage, p.tried = nil, false
		signal(p.retargeted)
	}
	p.route = next
	p.collector.retarget(next.first)
	p.mu.Unlock()
	for _, notify := range watchers {
		notify()
	}
}

// Env returns the variables that make an attacher's spans arrive where the operator's do. They
// are literal values, never secret, and the same in every replica.
func (p *Provider) Env() []corev1.EnvVar {
	r := p.currentRoute()
	if r.attachers == "" {
		return []corev1.EnvVar{{Name: "OTEL_SDK_DISABLED", Value: "true"}}
	}
	variables := []corev1.EnvVar{{Name: "OTEL_EXPORTER_OTLP_ENDPOINT", Value: r.attachers}}
	if r.relayed {
		variables = append(variables, corev1.EnvVar{Name: EnvRelayToken, Value: relayTokenFile})
	}
	return variables
}

// OnEnvChange calls notify after each change to what Env returns. It must not block.
func (p *Provider) OnEnvChange(notify func()) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.envWatchers = append(p.envWatchers, notify)
}

func (p *Provider) currentRoute() route {
	if p == nil {
		return route{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.route
}
