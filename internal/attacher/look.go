package attacher

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

// lookAges are the ages at which a container is looked at, while its workload's report may have more to learn from it. A start
// script can take its time over starting the server.
var lookAges = []time.Duration{0, grace, shortRun, retryWindow}

// lookLog has the pods of a workload take turns, since one of them answers for all.
type lookLog struct {
	mu   sync.Mutex
	busy map[string]bool
	last *cache.Expiring
}

func newLookLog() *lookLog { return &lookLog{busy: map[string]bool{}, last: cache.NewExpiring()} }

func (l *lookLog) get(key string) (last time.Time, busy bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stored, found := l.last.Get(key); found {
		last = stored.(time.Time)
	}
	return last, l.busy[key]
}

// begin returns nil if another pod has the turn.
func (l *lookLog) begin(key string, now time.Time) (end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy[key] {
		return nil
	}
	l.busy[key] = true
	l.last.Set(key, now, 2*retryWindow)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.busy, key)
	}
}

func (v *view) lookKey(name string) string {
	entry := v.entry(name, name)
	return names.LongHash(string(v.workload.UID), name, entry.Inputs, entry.ImageID)
}

// choosing reports whether a look may yet point to another container than the one that is planned.
func (v *view) choosing() bool {
	return v.agent != nil && len(v.request.Containers) == 0 && len(plan.Candidates(v.pod)) > 1 && v.known(v.agent.Targets[0].Container).JVM != v1alpha1.JVMPresent
}

// dueLook names a container to look at now, or else says when one may be due, and whether another pod is being looked at.
func (a *attacher) dueLook(v *view) (container string, again time.Duration, othersLook bool) {
	if v.guardOnly || v.stopped() || (v.agent == nil && !reason.NoJVM.Is(v.refusal)) || podstatus.Finished(v.pod) {
		return "", 0, false
	}
	for _, name := range slices.Concat(plan.Candidates(v.pod), v.request.Containers) {
		last, busy := a.looks.get(v.lookKey(name))
		wait, wanted := v.untilLook(name, last)
		switch {
		case busy:
			again, othersLook = sooner(again, settling), true
		case wanted && wait <= 0:
			return name, 0, false
		case wanted:
			again = sooner(again, wait)
		}
	}
	return "", again, othersLook
}

// untilLook is the time until a container is worth a look, given the last one at any pod of its kind.
func (v *view) untilLook(name string, last time.Time) (wait time.Duration, wanted bool) {
	age, seen := v.age(name), v.entry(name, name)
	record := v.status.Containers[name]
	awaitsAttach := record.Reason == reason.OnePodFirst.Code || (record.State == "" && v.target(name) != nil && !v.injected(name) && v.agent.NotLive == nil)
	if deliver.RunningID(v.pod, name) == "" || (awaitsAttach && !v.choosing()) {
		return 0, false
	}
	if !deliver.StatusOf(v.pod, name).Ready && age < shortRun {
		return shortRun - age, true
	}
	entry := look.Find(&v.plan.Report, seen)
	if entry != nil && entry.ImageID != seen.ImageID && seen.PodCreated.Before(&entry.PodCreated) {
		return 0, false
	}
	unseen := entry == nil || entry.ImageID != seen.ImageID || entry.JVM == ""
	// Pods whose specs all differ push one another's entries out of the report.
	if (unseen && slices.Contains(v.memory.shown, name)) || (!unseen && (age > retryWindow+shortRun || v.settled(entry))) {
		return 0, false
	}
	for _, at := range lookAges {
		if due := v.now.Add(at - age); last.Before(due) && (unseen || at > 0) {
			return at - age, true
		}
	}
	return last.Add(maxBackoff).Sub(v.now), unseen
}

// settled reports whether an earlier pod has shown all that this one would.
func (v *view) settled(entry *v1alpha1.ContainerReport) bool {
	served := v.target(entry.Name) == nil || (v.agent.Unfit == nil && !v.status.Containers[entry.Name].StartedWithoutAgent)
	return entry.JVM == v1alpha1.JVMPresent && served && slices.ContainsFunc(entry.JVMs, func(jvm v1alpha1.JVM) bool { return jvm.Server }) &&
		!entry.PodCreated.Equal(&v.pod.CreationTimestamp)
}

// look runs a Look in a container, and puts on record what it shows.
func (a *attacher) look(ctx context.Context, v *view, name string) error {
	end := a.looks.begin(v.lookKey(name), v.now)
	if end == nil {
		return nil
	}
	defer end()
	ctx, span := v.startSpan(ctx, string(wire.Look))
	span.SetAttributes(tracing.KeyContainer.String(name))
	result, err := a.runner.Run(ctx, v.lookSession(name))
	defer tracing.End(span, err)
	entry, learned := v.entryAfter(name, result.Result, err)
	if put := func(report *v1alpha1.JVMReportStatus) { look.Put(report, entry) }; learned && v.changes(put) {
		if err := a.changeReport(ctx, v, put); err != nil {
			return err
		}
	}
	if learned && !slices.Contains(v.memory.shown, name) {
		v.memory.shown = append(v.memory.shown, name)
	}
	return nil
}

// lookSession adds an ephemeral container only to find the container to attach to. Otherwise it uses the attach's.
func (v *view) lookSession(name string) deliver.Session {
	session := deliver.Session{Pod: v.pod, Container: name, Request: wire.Request{Mode: wire.Look}, NoEphemeral: true, Speculative: true}
	target := v.target(name)
	if target != nil {
		session.Request.Agent.Port = int(target.Port)
	}
	if v.agent != nil {
		awaitsAttach := v.agent.NotLive == nil && !v.injected(name) && !v.status.Containers[name].Ran
		session.NoEphemeral = !awaitsAttach || !v.choosing() || v.noEphemeral() != ""
		// In an injected container, Remora's own variables hide the answer.
		if !patch.HasFiles(look.Container(v.pod, name)) {
			session.Request.Variables = patch.Variables(v.request, *v.agent)
		}
	}
	return session
}

// entryAfter says nothing of a container that may have yet to start its JVM.
func (v *view) entryAfter(name string, result wire.Result, err error) (_ v1alpha1.ContainerReport, learned bool) {
	mature := deliver.StatusOf(v.pod, name).Ready && v.age(name) >= grace
	entry := v.entry(name, name)
	if result.Outcome == wire.Retry || (err != nil && isOneOf(reason.Of(err).Code, reason.ExecFailed, reason.ContainerNotRunning, reason.Unexpected)) {
		return entry, false
	}
	facts := look.Describe(result)
	entry.JVM, entry.JVMs = facts.JVM, facts.JVMs
	entry.MemoryLimit, entry.MemoryUsed, entry.MemoryOutsideHeap = facts.MemoryLimit, facts.MemoryUsed, facts.MemoryOutsideHeap
	if result.Seen == nil {
		return entry, true
	}
	for i := range entry.JVMs {
		entry.JVMs[i].Server = entry.JVMs[i].Server && mature
	}
	for _, variable := range slices.Sorted(slices.Values(v.lookSession(name).Request.Variables)) {
		if slices.Contains(result.Seen.Variables.Sets, variable) {
			entry.Sets = append(entry.Sets, variable)
		} else if slices.Contains(result.Seen.Variables.Lacks, variable) {
			entry.Lacks = append(entry.Lacks, variable)
		}
	}
	return entry, mature || entry.JVM == v1alpha1.JVMPresent
}
