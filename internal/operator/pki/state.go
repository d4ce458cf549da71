package pki

import (
	"crypto/x509"
	"encoding/json"
	"slices"
	"time"

	"remora.dev/remora/internal/agent/podstatus"
)

// The entries of the trust Secret that no server mounts.
const (
	rotationFile = "rotation.json"
	// serverCAFile holds the CAs that agents are told to trust.
	serverCAFile = "server-ca.crt"
)

// rotationState is all that a rotation remembers. It lies in the Secret that holds the trust files, so one write
// changes both, and every other object follows from it. The operator may therefore stop at any point.
type rotationState struct {
	// Generation numbers the newest CA of Remora's own that was asked for.
	Generation int `json:"generation,omitempty"`
	// Rotate is the value of spec.tls.rotate that was last acted on.
	Rotate string `json:"rotate,omitempty"`
	// Anchors are the CAs that are handed out, oldest first.
	Anchors []anchor `json:"anchors,omitempty"`
	// Settling is since when the current step has waited for no one.
	Settling time.Time `json:"settling,omitzero"`
}

// anchor is one CA of the agents.
type anchor struct {
	DER       []byte    `json:"der"`
	NotBefore time.Time `json:"notBefore"`
	NotAfter  time.Time `json:"notAfter"`
	// Generation is 0 for the CA of a user's issuer.
	Generation int `json:"generation,omitempty"`
	// Keys are the IDs of the keys that sign its leaves: its own, or its intermediates'.
	Keys []string `json:"keys"`
	// Released says that everyone trusts it, so its leaves may be used.
	Released bool `json:"released,omitempty"`
}

func anchorOf(ca *x509.Certificate, generation int, key string) anchor {
	return anchor{DER: ca.Raw, NotBefore: ca.NotBefore, NotAfter: ca.NotAfter, Generation: generation, Keys: []string{key}}
}

func (a anchor) fingerprint() string { return podstatus.Fingerprint(a.DER) }

func (a anchor) same(other anchor) bool { return slices.Equal(a.DER, other.DER) }

// readRotationState takes a missing or damaged rotation state for an empty one, which advance fills again.
func readRotationState(trust files) rotationState {
	var s rotationState
	if err := json.Unmarshal(trust[rotationFile], &s); err != nil {
		return rotationState{}
	}
	return s
}

func (s rotationState) certificates() []*x509.Certificate {
	var certs []*x509.Certificate
	for _, a := range s.Anchors {
		if cert, err := x509.ParseCertificate(a.DER); err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}

// signer is the generation of Remora's CA that signs new leaves, or 0: the newest released one. If its key is lost, the next signs,
// since a leaf that some peers trust is better than none. issued holds the CAs whose keys exist.
func (s rotationState) signer(issued []anchor) int {
	var released, next anchor
	for _, a := range s.Anchors {
		if a.Released && a.Generation >= released.Generation {
			released = a
		} else if !a.Released && a.Generation != 0 {
			next = a
		}
	}
	for _, a := range []anchor{released, next} {
		if slices.ContainsFunc(issued, a.same) {
			return a.Generation
		}
	}
	return 0
}

// trusts reports whether a signing key is that of a CA which is handed out.
func (s rotationState) trusts(key string) bool {
	return slices.ContainsFunc(s.Anchors, func(a anchor) bool { return slices.Contains(a.Keys, key) })
}

// validUntil is when the last released CA behind a signing key expires, or the zero time if there is none.
func (s rotationState) validUntil(key string) time.Time {
	var until time.Time
	for _, a := range s.Anchors {
		if a.Released && slices.Contains(a.Keys, key) && a.NotAfter.After(until) {
			until = a.NotAfter
		}
	}
	return until
}

// pick returns the key pair to hand out: the issued one, unless peers may not trust its CA yet and the current one still works.
func (s rotationState) pick(issued, current files, now time.Time) files {
	next, held := issued.leaf(), current.leaf()
	switch {
	case next == nil || !s.trusts(podstatus.IssuerKey(next)):
		return current
	case s.validUntil(podstatus.IssuerKey(next)).IsZero() && held != nil && s.trusts(podstatus.IssuerKey(held)) && held.NotAfter.After(now):
		return current
	}
	return issued
}
