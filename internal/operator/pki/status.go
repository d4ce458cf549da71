package pki

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/metrics"
)

const maxListedRestarts = 50

// WhyLater is the one PodRestart.Why that a restart does not answer yet.
const WhyLater = "the issuer's CA gets a new key then, and it has to restart as soon as that has happened"

// report is what users are told of a JavaAgent's certificates.
type report struct {
	status  *v1alpha1.TLSStatus
	times   metrics.CertificateTimes
	problem error
	// restart is Outcome.Restart.
	restart map[string]string
}

func summarise(s rotationState, p progress, consumers []consumer, now time.Time) report {
	status := &v1alpha1.TLSStatus{Phase: p.phase, Message: p.message, Rotate: s.Rotate}
	r := report{status: status, restart: map[string]string{}, times: metrics.CertificateTimes{Expiry: map[string]time.Time{}}}
	var unused []string
	for _, a := range s.Anchors {
		if a.unused(consumers) {
			unused = append(unused, a.fingerprint())
		}
		r.times.Expiry["ca-"+a.fingerprint()] = a.NotAfter
		status.CAs = append(status.CAs, v1alpha1.CAStatus{
			Fingerprint: a.fingerprint(), Generation: int32(a.Generation), NotAfter: *apiTime(a.NotAfter), //nolint:gosec // a count of rotations
		})
	}
	var first time.Time
	var expired []string
	for _, c := range consumers {
		if !c.pod {
			continue
		}
		ends := s.expiry(c)
		if !ends.IsZero() {
			r.times.Expiry[c.key.String()], first = ends, earliest(first, ends)
			if ends.Before(now) {
				expired = append(expired, c.String())
			}
		}
		why, by := s.restart(c, unused)
		if current := c.history.last(); why != "" {
			r.restart[c.key.String()] = fmt.Sprint(current.Trusts, current.Issuers, current.NotAfter.Unix())
		}
		if !p.cutOff.IsZero() && !c.reloads && (why == "" || by.After(p.cutOff)) {
			why, by = WhyLater, p.cutOff
		}
		if why != "" {
			status.Restart = append(status.Restart, v1alpha1.PodRestart{Pod: c.key.String(), Why: why, By: apiTime(by)})
			r.times.RestartBy = earliest(r.times.RestartBy, cmp.Or(by, now))
		}
	}
	slices.SortFunc(status.Restart, func(a, b v1alpha1.PodRestart) int {
		return cmp.Or(cmp.Or(a.By, &metav1.Time{}).Compare(cmp.Or(b.By, &metav1.Time{}).Time), strings.Compare(a.Pod, b.Pod))
	})
	status.NotAfter, status.RestartCount = apiTime(first), int32(len(status.Restart)) //nolint:gosec // a count of pods
	status.Restart = status.Restart[:min(len(status.Restart), maxListedRestarts)]
	if len(expired) > 0 {
		r.problem = reason.CertificateExpired.With("the certificate of %s has expired", firstFew(expired))
	}
	return r
}

// expiry is when the leaf that a consumer presents expires, or its CA.
func (s rotationState) expiry(c consumer) time.Time {
	ends := c.NotAfter
	for _, key := range c.Issuers {
		ends = earliest(ends, s.validUntil(key))
	}
	return ends
}

// restart says why a pod has to restart, if it does, given the CAs that have signed nothing in use.
// The time is zero when its connections may fail already.
func (s rotationState) restart(c consumer, unused []string) (why string, by time.Time) {
	if c.reloads {
		return "", time.Time{}
	}
	current, by := c.history.last(), s.expiry(c)
	var oldCA time.Time
	for _, a := range s.Anchors {
		if a.Released {
			oldCA = earliest(oldCA, a.NotAfter)
		}
	}
	lacks := without(current.Trusts, c.Trusts)
	switch inUse := without(lacks, unused); {
	case len(inUse) > 0:
		return "it has not loaded CA " + firstFew(inUse), time.Time{}
	case slices.ContainsFunc(c.Issuers, func(key string) bool { return !s.trusts(key) }):
		return "it presents a certificate of a CA that is no longer trusted", time.Time{}
	case len(lacks) > 0:
		return "it has not loaded the new CA", earliest(by, oldCA)
	case len(current.Issuers) > 0 && len(without(c.Issuers, current.Issuers)) > 0:
		return "it presents a certificate of the old CA", by
	case !c.NotAfter.IsZero() && c.NotAfter.Before(current.NotAfter):
		return "it presents a certificate that has since been renewed", by
	}
	return "", time.Time{}
}

// apiTime gives a time as a client decodes it, so that an unchanged status compares equal.
func apiTime(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t.Truncate(time.Second).Local()}
}
