package pki

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
)

// historyAnnotation, on a Secret that pods mount, records what it held and since when.
const historyAnnotation = "tls.remora.dev/history"

// maxHistory reaches back further than any leaf is valid.
const maxHistory = 16

type snapshot struct {
	Since time.Time `json:"since"`
	podstatus.TLS
}

// history is a Secret's snapshots, oldest first. With a container's start time it tells what that loaded.
type history []snapshot

func historyOf(secret *corev1.Secret) history {
	var h history
	if secret == nil || json.Unmarshal([]byte(secret.Annotations[historyAnnotation]), &h) != nil {
		return nil
	}
	return h
}

func describe(f files) podstatus.TLS {
	return podstatus.DescribeTLS(podstatus.ParseCertificates(f[preset.CAFile]), f.leaf())
}

func sameCertificates(a, b podstatus.TLS) bool {
	return len(without(a.Trusts, b.Trusts))+len(without(b.Trusts, a.Trusts)) == 0 &&
		slices.Equal(a.Issuers, b.Issuers) && a.NotAfter.Equal(b.NotAfter)
}

// record adds a snapshot, unless the last one says the same.
func (h history) record(held podstatus.TLS, now time.Time) history {
	if len(h) > 0 && sameCertificates(h.last(), held) {
		return h
	}
	return append(slices.Clone(h[max(0, len(h)+1-maxHistory):]), snapshot{Since: now.UTC(), TLS: held})
}

func (h history) last() podstatus.TLS {
	if len(h) == 0 {
		return podstatus.TLS{}
	}
	return h[len(h)-1].TLS
}

// between returns the worst case for a program that read the files once, at some time from from to to:
// the CAs that were there throughout, and every leaf that was there at all.
func (h history) between(from, to time.Time) podstatus.TLS {
	var worst podstatus.TLS
	for i, s := range h {
		if i+1 < len(h) && !h[i+1].Since.After(from) {
			continue
		}
		if s.Since.After(to) {
			break
		}
		if !s.Since.After(from) {
			worst.Trusts = s.Trusts
		}
		worst.Trusts = without(worst.Trusts, without(worst.Trusts, s.Trusts))
		worst.Issuers = append(worst.Issuers, without(s.Issuers, worst.Issuers)...)
		worst.NotAfter = earliest(worst.NotAfter, s.NotAfter)
	}
	return worst
}

// earliest passes over zero times.
func earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
