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
	return slices.ContainsFunc(f.consumers, func(h consumer) bool { return h.server && h.pod })
}

// unseenServer says what to do when agents run, and nothing shows that their server has their CA. Otherwise it is "".
func (f facts) unseenServer() string {
	if f.marked() || f.serverReloads || !slices.ContainsFunc(f.consumers, func(h consumer) bool { return h.pod }) {
		return ""
	}
	return "no server's pod has the agents' CA: annotate the server with " + v1alpha1.AnnotationTrustAgents +
		" and restart it, or give it the CA yourself and set tls.serverReloadsCertificates"
}

// waitingFor names the first few consumers that block a step, or else the namespaces that may have one, or returns "".
func (f facts) waitingFor(what string, blocks func(consumer) bool) string {
	var blocking []string
	for _, h := range f.consumers {
		if blocks(h) {
			blocking = append(blocking, h.String())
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
func (h consumer) presents(keys []string) bool {
	return (h.unknown && len(keys) > 0) || slices.ContainsFunc(h.Issuers, func(key string) bool { return slices.Contains(keys, key) })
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
func advance(l rotationState, f facts) (rotationState, progress) {
	l.Anchors = slices.Clone(l.Anchors)
	if len(l.Anchors) == 0 {
		l.start(f)
	}
	current := f.issued
	if f.issuer == nil {
		current = l.ownCA(f)
	}
	if len(current) == 0 {
		if len(l.Anchors) == 0 {
			return l, progress{}
		}
		return l, progress{phase: v1alpha1.RotationTrusting, message: "waiting for cert-manager to issue the new CA"}
	}
	l.offer(f, current)
	if p, done := l.release(f); !done {
		return l, p
	}
	if p, done := l.retire(f, current); !done {
		return l, p
	}
	l.Settling = time.Time{}
	if f.issuer != nil {
		return l, progress{phase: v1alpha1.RotationStable}
	}
	ca := current[0]
	due := ca.NotAfter.Add(-ca.NotAfter.Sub(ca.NotBefore) / 3)
	if (f.rotate == "" || f.rotate == l.Rotate) && f.now.Before(due) {
		return l, progress{phase: v1alpha1.RotationStable, message: f.unseenServer(), due: due}
	}
	l.Generation, l.Rotate = l.Generation+1, cmp.Or(f.rotate, l.Rotate)
	return advance(l, f)
}

// start trusts what exists, but for the generations that the rotation state has passed. Of several CAs, the oldest signs.
func (l *rotationState) start(f facts) {
	l.Rotate = f.rotate
	for _, ca := range f.issued {
		if ca.Generation != 0 && ca.Generation < l.Generation {
			continue
		}
		l.Generation = max(l.Generation, ca.Generation)
		ca.Released = len(l.Anchors) == 0
		l.add(ca)
	}
}

// ownCA returns the newest generation's CA, if it is issued.
func (l *rotationState) ownCA(f facts) []anchor {
	l.Generation = cmp.Or(l.Generation, f.firstGeneration)
	newest := func(a anchor) bool { return a.Generation == l.Generation }
	i := slices.IndexFunc(f.issued, newest)
	if i < 0 {
		return nil
	}
	if known := slices.IndexFunc(l.Anchors, newest); known >= 0 && !l.Anchors[known].same(f.issued[i]) {
		// cert-manager made the CA anew, perhaps with another key. Only a new issuer makes it reissue the leaves.
		l.Generation++
		return l.ownCA(f)
	}
	return f.issued[i : i+1]
}

func (l *rotationState) add(ca anchor) {
	i := slices.IndexFunc(l.Anchors, ca.same)
	if i < 0 {
		l.Anchors, l.Settling = append(l.Anchors, ca), time.Time{}
		return
	}
	keys := slices.Concat(l.Anchors[i].Keys, ca.Keys)
	slices.Sort(keys)
	l.Anchors[i].Keys = slices.Compact(keys)
}

// offer hands out the current CAs, and withdraws those that were replaced before they signed anything in use.
func (l *rotationState) offer(f facts, current []anchor) {
	for _, ca := range current {
		l.add(ca)
	}
	l.Anchors = slices.DeleteFunc(l.Anchors, func(a anchor) bool { return a.unused(f.consumers) && !slices.ContainsFunc(current, a.same) })
}

func (l *rotationState) release(f facts) (p progress, done bool) {
	var pending []string
	working := false
	for _, a := range l.Anchors {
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
		blocker := f.waitingFor("to load the new CA", func(h consumer) bool {
			return (h.server || !f.otherServerCA) && len(without(pending, h.Trusts)) > 0
		})
		if p, done = l.settle(f, v1alpha1.RotationTrusting, cmp.Or(f.unseenServer(), blocker)); !done {
			return p, false
		}
	}
	for i := range l.Anchors {
		l.Anchors[i].Released = true
	}
	l.Settling = time.Time{}
	return progress{}, true
}

func (l *rotationState) retire(f facts, current []anchor) (p progress, done bool) {
	old := func(a anchor) bool { return !slices.ContainsFunc(current, a.same) }
	l.Anchors = slices.DeleteFunc(l.Anchors, func(a anchor) bool { return old(a) && !a.NotAfter.After(f.now) })
	if !slices.ContainsFunc(l.Anchors, old) {
		return progress{}, true
	}
	var oldKeys, currentKeys []string
	for _, a := range l.Anchors {
		if old(a) {
			oldKeys = append(oldKeys, a.Keys...)
		} else {
			currentKeys = append(currentKeys, a.Keys...)
		}
	}
	oldKeys = without(oldKeys, currentKeys)
	blocker := f.waitingFor("to present a certificate of the new CA", func(h consumer) bool { return h.presents(oldKeys) })
	if p, done = l.settle(f, v1alpha1.RotationSwitching, blocker); done {
		l.Anchors = slices.DeleteFunc(l.Anchors, old)
	}
	return p, done
}

// settle is done once nothing has blocked for the settle time. That covers what cannot be seen: the kubelet's
// copying, a program's reload interval, and pods that are too new for the cache.
func (l *rotationState) settle(f facts, phase v1alpha1.RotationPhase, blocker string) (p progress, done bool) {
	if blocker != "" {
		l.Settling = time.Time{}
		return progress{phase: phase, message: blocker}, false
	}
	if l.Settling.IsZero() {
		l.Settling = f.now.UTC()
	}
	due := l.Settling.Add(f.settle)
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
