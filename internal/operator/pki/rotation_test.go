package pki

import (
	"cmp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// ca makes a CA that is valid for 90 hours. Its name is also its key's ID. Remora's own are named by generation.
func ca(name string) anchor {
	generation, _ := strconv.Atoi(name)
	return anchor{DER: []byte(name), NotBefore: epoch, NotAfter: epoch.Add(90 * time.Hour), Generation: generation, Keys: []string{name}}
}

// cas reads a list such as "1+ 2", in which a plus marks a released CA.
func cas(list string) (anchors []anchor) {
	for _, word := range strings.Fields(list) {
		name, released := strings.CutSuffix(word, "+")
		a := ca(name)
		a.Released = released
		anchors = append(anchors, a)
	}
	return anchors
}

func has(trusts, presents string) podstatus.TLS {
	held := podstatus.TLS{Issuers: append([]string(nil), strings.Fields(presents)...)}
	for _, a := range cas(trusts) {
		held.Trusts = append(held.Trusts, a.fingerprint())
	}
	return held
}

func pod(name, trusts, presents string) consumer {
	return consumer{TLS: has(trusts, presents), key: client.ObjectKey{Namespace: "ns", Name: name}, pod: true, server: name == "server"}
}

func TestAdvance(t *testing.T) {
	const stable, trusting, switching = v1alpha1.RotationStable, v1alpha1.RotationTrusting, v1alpha1.RotationSwitching
	settled := epoch.Add(-time.Minute)
	ready := []consumer{pod("server", "1 2", "1"), pod("app", "1 2", "1")}
	user := options{issuer: &v1alpha1.IssuerRef{Name: "theirs"}}
	for name, tc := range map[string]struct {
		from       rotationState
		facts      facts
		anchors    string
		generation int
		phase      v1alpha1.RotationPhase
		message    string
	}{
		"nothing is issued yet": {generation: 1},
		"the first CA signs at once, whatever rotate says": {
			facts:   facts{issued: cas("1"), options: options{rotate: "x"}},
			anchors: "1+", generation: 1, phase: stable,
		},
		"agents with no server are pointed out": {
			from: rotationState{Generation: 1, Anchors: cas("1+")}, facts: facts{issued: cas("1"), consumers: ready[1:]},
			anchors: "1+", generation: 1, phase: stable, message: "trust-agents and restart it",
		},
		"a new rotate value asks for the next CA": {
			from: rotationState{Generation: 1, Anchors: cas("1+")}, facts: facts{issued: cas("1"), options: options{rotate: "x"}},
			anchors: "1+", generation: 2, phase: trusting, message: "cert-manager",
		},
		"removing rotate asks for nothing": {
			from: rotationState{Generation: 1, Rotate: "x", Anchors: cas("1+")}, facts: facts{issued: cas("1")},
			anchors: "1+", generation: 1, phase: stable,
		},
		"two thirds of the lifetime ask for the next CA": {
			from: rotationState{Generation: 1, Anchors: cas("1+")}, facts: facts{issued: cas("1"), now: epoch.Add(60 * time.Hour)},
			anchors: "1+", generation: 2, phase: trusting,
		},
		"a new CA is handed out, and an old timer does not count for it": {
			from: rotationState{Generation: 2, Anchors: cas("1+"), Settling: settled}, facts: facts{issued: cas("1 2")},
			anchors: "1+ 2", generation: 2, phase: trusting, message: "waiting until",
		},
		"it waits for the server": {
			from:    rotationState{Generation: 2, Anchors: cas("1+ 2"), Settling: settled},
			facts:   facts{issued: cas("1 2"), consumers: []consumer{pod("server", "1", "1"), pod("app", "1 2", "1")}},
			anchors: "1+ 2", generation: 2, phase: trusting, message: "waiting for pod ns/server to load",
		},
		"it waits for an agent": {
			from:    rotationState{Generation: 2, Anchors: cas("1+ 2"), Settling: settled},
			facts:   facts{issued: cas("1 2"), consumers: []consumer{pod("server", "1 2", "1"), pod("app", "1", "1")}},
			anchors: "1+ 2", generation: 2, phase: trusting, message: "waiting for pod ns/app to load",
		},
		"but not for one that verifies its server with another CA": {
			from:    rotationState{Generation: 2, Anchors: cas("1+ 2"), Settling: settled},
			facts:   facts{issued: cas("1 2"), otherServerCA: true, consumers: []consumer{pod("server", "1 2", ""), pod("app", "x", "1")}},
			anchors: "1+ 2+", generation: 2, phase: switching, message: "pod ns/app to present",
		},
		"it waits for a server that it cannot see": {
			from: rotationState{Generation: 2, Anchors: cas("1+ 2"), Settling: settled}, facts: facts{issued: cas("1 2"), consumers: ready[1:]},
			anchors: "1+ 2", generation: 2, phase: trusting, message: "trust-agents",
		},
		"unless that reloads": {
			from:    rotationState{Generation: 2, Anchors: cas("1+ 2"), Settling: settled},
			facts:   facts{issued: cas("1 2"), consumers: ready[1:], options: options{serverReloads: true}},
			anchors: "1+ 2+", generation: 2, phase: switching,
		},
		"it waits out the settle time": {
			from: rotationState{Generation: 2, Anchors: cas("1+ 2"), Settling: settled.Add(time.Second)}, facts: facts{issued: cas("1 2"), consumers: ready},
			anchors: "1+ 2", generation: 2, phase: trusting, message: "waiting until 2030-01-01T00:00:01Z",
		},
		"the timer of one step does not count for the next": {
			from: rotationState{Generation: 2, Anchors: cas("1+ 2"), Settling: settled}, facts: facts{issued: cas("1 2")},
			anchors: "1+ 2+", generation: 2, phase: switching, message: "waiting until 2030-01-01T00:01:00Z",
		},
		"a request during a rotation waits for its end": {
			from:    rotationState{Generation: 2, Anchors: cas("1+ 2+"), Settling: settled},
			facts:   facts{issued: cas("1 2"), consumers: ready, options: options{rotate: "again"}},
			anchors: "1+ 2+", generation: 2, phase: switching, message: "pod ns/app, pod ns/server",
		},
		"the old CA goes last": {
			from:    rotationState{Generation: 2, Anchors: cas("1+ 2+"), Settling: settled},
			facts:   facts{issued: cas("1 2"), consumers: []consumer{pod("server", "1 2", "2"), pod("app", "1 2", "2")}},
			anchors: "2+", generation: 2, phase: stable,
		},
		"not while a namespace cannot be read": {
			from:    rotationState{Generation: 2, Anchors: cas("1+ 2+"), Settling: settled},
			facts:   facts{issued: cas("1 2"), unreadable: []string{"shop"}},
			anchors: "1+ 2+", generation: 2, phase: switching, message: "can read the pods and Secrets of namespace shop",
		},
		"nor while it is unknown what a pod presents": {
			from:    rotationState{Generation: 2, Anchors: cas("1+ 2+"), Settling: settled},
			facts:   facts{issued: cas("1 2"), consumers: []consumer{{key: client.ObjectKey{Namespace: "ns", Name: "app"}, pod: true, unknown: true}}},
			anchors: "1+ 2+", generation: 2, phase: switching, message: "pod ns/app to present",
		},
		"a CA that signed early is not withdrawn while in use": {
			from:    rotationState{Generation: 3, Anchors: cas("1+ 2")},
			facts:   facts{issued: cas("3"), consumers: []consumer{pod("server", "1 2", "1"), pod("app", "1 2", "2")}},
			anchors: "1+ 2 3", generation: 3, phase: trusting,
		},
		"a lost rotation state trusts both CAs, and the old one signs": {
			facts:   facts{issued: cas("3 4")},
			anchors: "3+ 4", generation: 4, phase: trusting,
		},
		"a CA that was made anew is replaced": {
			from: rotationState{Generation: 1, Anchors: cas("1+")}, facts: facts{issued: []anchor{{DER: []byte("other"), Generation: 1}}},
			anchors: "1+", generation: 2, phase: trusting,
		},
		"a user's issuer is trusted at once": {
			facts:   facts{issued: cas("root intermediate"), options: user},
			anchors: "root+ intermediate+", phase: stable,
		},
		"its new CA waits for a marked server": {
			from: rotationState{Anchors: cas("a+")}, facts: facts{issued: cas("b"), options: user, consumers: []consumer{pod("server", "a", "a")}},
			anchors: "a+ b", phase: trusting, message: "pod ns/server",
		},
		"and for no other": {
			from: rotationState{Anchors: cas("a+")}, facts: facts{issued: cas("b"), options: user, consumers: []consumer{pod("app", "a", "a")}},
			anchors: "a+ b+", phase: switching, message: "pod ns/app",
		},
		"a CA that never signed is withdrawn": {
			from: rotationState{Anchors: cas("a+ b")}, facts: facts{issued: cas("a"), options: user},
			anchors: "a+", phase: stable,
		},
		"from a user's issuer to Remora's CA is a rotation": {
			from: rotationState{Anchors: cas("a+")}, facts: facts{issued: cas("1"), consumers: []consumer{pod("server", "a", "a")}},
			anchors: "a+ 1", generation: 1, phase: trusting,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.facts.now, tc.facts.settle, tc.facts.firstGeneration = cmp.Or(tc.facts.now, epoch), time.Minute, 1
			l, p := advance(tc.from, tc.facts)
			assert.Equal(t, cas(tc.anchors), l.Anchors)
			assert.Equal(t, tc.generation, l.Generation)
			assert.Equal(t, tc.phase, p.phase)
			assert.Contains(t, p.message, tc.message)

			again, _ := advance(l, tc.facts)
			assert.Equal(t, l, again, "with the same facts, a second operator takes no further step")
		})
	}
}

func TestAdvanceDoesNotWaitOnAnExpiredCA(t *testing.T) {
	anchors := cas("1+ 2")
	anchors[0].NotAfter = epoch
	l, p := advance(rotationState{Generation: 2, Anchors: anchors}, facts{now: epoch, issued: anchors, consumers: []consumer{pod("server", "1", "1")}})
	assert.Equal(t, cas("2+"), l.Anchors)
	assert.Equal(t, v1alpha1.RotationStable, p.phase)
}

func TestAdvanceKeepsLeavesOfACARenewedWithItsKey(t *testing.T) {
	renewed := ca("b")
	renewed.Keys, renewed.Released = []string{"a"}, true
	l, _ := advance(rotationState{Anchors: []anchor{cas("a+")[0], renewed}, Settling: epoch}, facts{
		now: epoch, issued: []anchor{renewed}, consumers: []consumer{pod("app", "a", "a")}, options: options{issuer: &v1alpha1.IssuerRef{}},
	})
	assert.Equal(t, []anchor{renewed}, l.Anchors)
}
