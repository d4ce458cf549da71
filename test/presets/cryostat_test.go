//go:build linux

package presets

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tlspeers"
	"remora.dev/remora/test/tools"
)

// cryostatPod asks for the plain Deployment sample's agent, with a certificate unless plain is set.
func cryostatPod(t testing.TB, plain bool) (*pod, *cryostat) {
	p := newPod(t, "cryostat-deployment", tlspeers.CryostatAgent(t),
		"cryostat.agent.registration.retry-ms=500", "cryostat.agent.registration.min-cooldown-ms=500", "cryostat.agent.registration.min-interval=PT1S")
	if plain {
		p.agent.Spec.Server.URL = "http://cryostat-agent.monitoring.svc:8282"
		return p, newCryostat(p, nil)
	}
	files, config := identity(t, "cryostat-agent.monitoring.svc", "*.shop.pod")
	p.secrets = files
	return p, newCryostat(p, config)
}

// TestCryostat runs on a stand-in, unless CRYOSTAT_AGENT_JAR names the real agent. Its parts share their ports.
func TestCryostat(t *testing.T) {
	t.Parallel()
	for _, way := range []wire.Way{wire.Startup, wire.Live} {
		t.Run("a recording downloads, with kube-dns's names, "+string(way), func(t *testing.T) {
			p, server := cryostatPod(t, false)
			p.start(way, tools.Path(t, "spring-shop"))
			p.awaitVerified()
			recording, host, published := server.record(t)
			assert.Equal(t, "FLR\x00", string(recording[:4]))
			assert.Equal(t, "127-0-0-1.shop.pod", host)
			assert.Regexp(t, `"fillStrategy": ?"KUBERNETES".*"shop-1"`, published)
			assert.NotContains(t, p.Output(), "Registration state", "the app's log is spared these")
			p.order(t)
		})
	}
	for ip, want := range map[string]string{"127.0.0.1": "127.0.0.1", "fd00::7": "fd00--7.shop.pod"} {
		t.Run("without TLS at "+ip, func(t *testing.T) {
			p, server := cryostatPod(t, true)
			p.ip = ip
			p.start(wire.Startup, jvms.App(t))
			p.awaitVerified()
			_, host, _ := server.record(t)
			assert.Equal(t, want, host)
		})
	}
	t.Run("it is unverified until the server lists it", func(t *testing.T) {
		p, server := cryostatPod(t, false)
		server.refuses.Store(true)
		p.start(wire.Startup, jvms.App(t))
		eventually(t, func(c *assert.CollectT) {
			server.mu.Lock()
			defer server.mu.Unlock()
			assert.NotNil(c, server.callback)
		})
		t.Log(p.awaitProblem(reason.ServerNotReached.Code, "has not taken it"))
		assert.True(t, p.inspect().HasAgent())
		server.refuses.Store(false)
		p.awaitVerified()
	})
	t.Run("a mistyped setting fails it", func(t *testing.T) {
		p, _ := cryostatPod(t, false)
		p.properties = append(p.properties, "cryostat.agent.harvester.exit.max-age-ms=30s")
		p.start(wire.Startup, jvms.App(t))
		t.Log(p.awaitProblem(reason.AgentNotWorking.Code, "logged that it could not start"))
		assert.Contains(t, p.inspect().Problem.Detail, "30s")
		assert.NotEmpty(t, p.Property("java.version"), "the app lives")
	})
	t.Run("the app gets SIGTERM while the server is silent", func(t *testing.T) {
		p, server := cryostatPod(t, false)
		p.start(wire.Startup, tools.Path(t, "spring-shop"))
		p.awaitVerified()
		server.silent.Store(true)
		require.NoError(t, syscall.Kill(p.PID, syscall.SIGTERM))
		p.Await("Commencing graceful shutdown")
		assert.NotContains(t, p.Output(), "deregistration", "the agent gave up on its server first")
	})
	t.Run("the harvester's last upload gets a short time", func(t *testing.T) {
		for want, own := range map[string]func(*pod){
			"INT":      func(*pod) {},
			"INT,TERM": func(p *pod) { p.env = append(p.env, "CRYOSTAT_AGENT_HARVESTER_TEMPLATE=Continuous") },
			"HUP": func(p *pod) {
				p.properties = append(p.properties, "cryostat.agent.harvester.template=Continuous", "cryostat.agent.exit.signals=HUP")
			},
		} {
			t.Run(want, func(t *testing.T) {
				p, _ := cryostatPod(t, true)
				own(p)
				p.start(wire.Startup, jvms.App(t))
				assert.Equal(t, want, p.Property("cryostat.agent.exit.signals"))
				assert.Equal(t, want != "INT", p.Property("cryostat.agent.exit.deregistration.timeout-ms") == "1000")
			})
		}
	})
	t.Run("the gateway passes smart triggers, and no more of their targets", func(t *testing.T) {
		_, server := cryostatPod(t, true)
		assert.Regexp(t, server.gateway, "/api/beta/targets/0Fk_x-1=/smart_triggers/sync/")
		assert.NotRegexp(t, server.gateway, "/api/beta/targets/1/smart_triggers")
	})
}
