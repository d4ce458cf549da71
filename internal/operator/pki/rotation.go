package pki

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"remora.dev/remora/api/v1alpha1"
)

// facts are what a step of the rotation depends on.
type facts struct {
	options
	now time.Time
	// issued holds Remora's own CAs, by rising generation, or else the CAs behind the leaves of a user's issuer.
	issued    []anchor
	consumers []consumer
	// unreadable lists the namespaces whose consumers are unknown.
	unreadable []string
	// firstGeneration numbers the first CA.
	firstGeneration int
	// otherServerCA says that agents verify the server with a CA that is not theirs.
	otherServerCA bool
}

// marked reports whether a server's pod takes its trust from Remora.
func (f facts) marked() bool {
	return slices.ContainsFunc(f.consumers, func(c consumer) bool { return c.server && c.pod })
}

// unseenServer says what to do when agents run, and nothing shows that their server has their CA. Otherwise it is "".
func (f facts) unseenServer() string {
	if f.marked() || f.serverReloads || !slices.ContainsFunc(f.consumers, func(c consumer) bool { return c.pod }) {
		return ""
	}
	return "no server's pod has the agents' CA: annotate the server with " + v1alpha1.AnnotationTrustAgents +
		" and restart it, or give it the CA yourself and set tls.serverReloadsCertificates"
}

// waitingFor names the first few consumers that block a step, or else the namespaces that may have one, or returns "".
func (f facts) waitingFor(what string, blocks func(consumer) bool) string {
	var blocking []string
	for _, c := range f.consumers {
		if blocks(c) {
			blocking = append(blocking, c.String())
		}
	}
	switch {
	case len(blocking) > 0:
		return "waiting for " + firstFew(blocking) + " " + what
	case len(f.unreadable) > 0:
		return "waiting until the operator can read the pods and Secrets of namespace " + firstFew(slices.Clone(f.unreadable))
	}
	return ""
}

// presents reports whether a consumer presents a leaf that one of these keys signed, or may do so.
func (c consumer) presents(keys []string) bool {
	return (c.unknown && len(keys) > 0) || slices.ContainsFunc(c.Issuers, func(key string) bool { return slices.Contains(keys, key) })
}

// unused reports whether a CA has signed nothing that is known to be in use. One that is not released signs only if the one
// before it has lost its key.
func (a anchor) unused(consumers []consumer) bool {
	return !a.Released && !slices.ContainsFunc(consumers, func(c consumer) bool { return !c.unknown && c.presents(a.Keys) })
}

// progress is where a rotation stands.
type progress struct {
	phase   v1alpha1.RotationPhase
	message string
	// due is when the next step falls due with no other change, if ever.
	due time.Time
	// cutOff is when the server drops the present CA with no rotation of ours, if ever.
	cutOff time.Time
}

// advance takes every step that is safe. A new CA is handed out, released once everyone who verifies with it
// has it, and its forerunner is dropped once no one presents a leaf of that.
func advance(s rotationState, f facts) (rotationState, progress) {
	s.Anchors = slices.Clone(s.Anchors)
	if len(s.Anchors) == 0 {
		s.start(f)
	}
	current := f.issued
	if f.issuer == nil {
		current = s.ownCA(f)
	}
	if len(current) == 0 {
		if len(s.Anchors) == 0 {
			return s, progress{}
		}
		return s, progress{phase: v1alpha1.RotationTrusting, message: "waiting for cert-manager to issue the new CA"}
	}
	s.offer(f, current)
	if p, done := s.release(f); !done {
		return s, p
	}
	if p, done := s.retire(f, current); !done {
		return s, p
	}
	s.Settling = time.Time{}
	if f.issuer != nil {
		return s, progress{phase: v1alpha1.RotationStable}
	}
	ca := current[0]
	due := ca.NotAfter.Add(-ca.NotAfter.Sub(ca.NotBefore) / 3)
	if (f.rotate == "" || f.rotate == s.Rotate) && f.now.Before(due) {
		return s, progress{phase: v1alpha1.RotationStable, message: f.unseenServer(), due: due}
	}
	s.Generation, s.Rotate = s.Generation+1, cmp.Or(f.rotate, s.Rotate)
	return advance(s, f)
}

// start trusts what exists, but for the generations that the rotation state has passed. Of several CAs, the oldest signs.
func (s *rotationState) start(f facts) {
	s.Rotate = f.rotate
	for _, ca := range f.issued {
		if ca.Generation != 0 && ca.Generation < s.Generation {
			continue
		}
		s.Generation = max(s.Generation, ca.Generation)
		ca.Released = len(s.Anchors) == 0
		s.add(ca)
	}
}

// ownCA returns the newest generation's CA, if it is issued.
func (s *rotationState) ownCA(f facts) []anchor {
	s.Generation = cmp.Or(s.Generation, f.firstGeneration)
	newest := func(a anchor) bool { return a.Generation == s.Generation }
	i := slices.IndexFunc(f.issued, newest)
	if i < 0 {
		return nil
	}
	if known := slices.IndexFunc(s.Anchors, newest); known >= 0 && !s.Anchors[known].same(f.issued[i]) {
		// cert-manager made the CA anew, perhaps with another key. Only a new issuer makes it reissue the leaves.
		s.Generation++
		return s.ownCA(f)
	}
	return f.issued[i : i+1]
}

func (s *rotationState) add(ca anchor) {
	i := slices.IndexFunc(s.Anchors, ca.same)
	if i < 0 {
		s.Anchors, s.Settling = append(s.Anchors, ca), time.Time{}
		return
	}
	keys := slices.Concat(s.Anchors[i].Keys, ca.Keys)
	slices.Sort(keys)
	s.Anchors[i].Keys = slices.Compact(keys)
}

// offer hands out the current CAs, and withdraws those that were replaced before they signed anything in use.
func (s *rotationState) offer(f facts, current []anchor) {
	for _, ca := range current {
		s.add(ca)
	}
	s.Anchors = slices.DeleteFunc(s.Anchors, func(a anchor) bool { return a.unused(f.consumers) && !slices.ContainsFunc(current, a.same) })
}

func (s *rotationState) release(f facts) (p progress, done bool) {
	var pending []string
	working := false
	for _, a := range s.Anchors {
		if !a.Released {
			pending = append(pending, a.fingerprint())
		}
		working = working || (a.Released && a.NotAfter.After(f.now))
	}
	if len(pending) == 0 {
		return progress{}, true
	}
	// Waiting protects nothing once the old CA has expired, or when a user's issuer has moved on
	// and its server does not take its trust from Remora.
	if working && (f.issuer == nil || f.marked()) {
		blocker := f.waitingFor("to load the new CA", func(c consumer) bool {
			return (c.server || !f.otherServerCA) && len(without(pending, c.Trusts)) > 0
		})
		if p, done = s.settle(f, v1alpha1.RotationTrusting, cmp.Or(f.unseenServer(), blocker)); !done {
			return p, false
		}
	}
	for i := range s.Anchors {
		s.Anchors[i].Released = true
	}
	s.Settling = time.Time{}
	return progress{}, true
}

func (s *rotationState) retire(f facts, current []anchor) (p progress, done bool) {
	old := func(a anchor) bool { return !slices.ContainsFunc(current, a.same) }
	s.Anchors = slices.DeleteFunc(s.Anchors, func(a anchor) bool { return old(a) && !a.NotAfter.After(f.now) })
	if !slices.ContainsFunc(s.Anchors, old) {
		return progress{}, true
	}
	var oldKeys, currentKeys []string
	for _, a := range s.Anchors {
		if old(a) {
			oldKeys = append(oldKeys, a.Keys...)
		} else {
			currentKeys = append(currentKeys, a.Keys...)
		}
	}
	oldKeys = without(oldKeys, currentKeys)
	blocker := f.waitingFor("to present a certificate of the new CA", func(c consumer) bool { return c.presents(oldKeys) })
	if p, done = s.settle(f, v1alpha1.RotationSwitching, blocker); done {
		s.Anchors = slices.DeleteFunc(s.Anchors, old)
	}
	return p, done
}

// settle is done once nothing has blocked for the settle time. That covers what cannot be seen: the kubelet's
// copying, a program's reload interval, and pods that are too new for the cache.
func (s *rotationState) settle(f facts, phase v1alpha1.RotationPhase, blocker string) (p progress, done bool) {
	if blocker != "" {
		s.Settling = time.Time{}
		return progress{phase: phase, message: blocker}, false
	}
	if s.Settling.IsZero() {
		s.Settling = f.now.UTC()
	}
	due := s.Settling.Add(f.settle)
	message := "waiting until " + due.Format(time.RFC3339) + " for the files to be mounted and read"
	return progress{phase: phase, message: message, due: due}, !f.now.Before(due)
}

func firstFew(names []string) string {
	const few = 5
	slices.Sort(names)
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

// without returns the entries of list that are not in other.
func without(list, other []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(entry string) bool { return slices.Contains(other, entry) })
}
