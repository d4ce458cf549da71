package decide

import (
	"slices"
	"time"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/guard"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// lookAges are the ages at which a container is looked at, while its workload's report may have more to learn from it. A start
// script can take its time over starting the server.
var lookAges = []time.Duration{0, view.Grace, guard.ShortRun, view.RetryWindow}

func (v Decider) lookKey(name string) string {
	entry := v.Entry(name, name)
	return names.LongHash(string(v.Workload.UID), name, entry.Inputs, entry.ImageID)
}

// Choosing reports whether it is still open which container gets the agent: several may run Java, and no JVM has been seen in the planned one.
func (v Decider) Choosing() bool {
	userChose := len(v.Request.Containers) > 0
	if v.Agent == nil || userChose || len(plan.Candidates(v.Pod, v.Facts)) <= 1 {
		return false
	}
	planned := v.Agent.Targets[0].Container
	return v.Known(planned).JVM != v1alpha1.JVMPresent
}

// untilLook is the time until a container should be inspected. last is when that was last done in any of the workload's pods with the same spec and image.
func (v Decider) untilLook(name string, last time.Time, shown []string) (wait time.Duration, wanted bool) {
	age, seen := v.Age(name), v.Entry(name, name)
	record := v.Status.Containers[name]
	getsAgentLive := v.Target(name) != nil && !v.Injected(name) && v.Agent.NotLive == nil
	awaitsCanary := record.Reason == reason.OnePodFirst.Code
	awaitsAttach := awaitsCanary || (record.State == "" && getsAgentLive)
	if deliver.RunningID(v.Pod, name) == "" || (awaitsAttach && !v.Choosing()) {
		return 0, false
	}
	if !deliver.StatusOf(v.Pod, name).Ready && age < guard.ShortRun {
		return guard.ShortRun - age, true
	}
	entry := look.Find(&v.Plan.Report, seen)
	if entry != nil && entry.ImageID != seen.ImageID && seen.PodCreated.Before(&entry.PodCreated) {
		return 0, false
	}
	unseen := entry == nil || entry.ImageID != seen.ImageID || entry.JVM == ""
	// Pods whose specs all differ push one another's entries out of the report.
	if (unseen && slices.Contains(shown, name)) || (!unseen && (age > view.RetryWindow+guard.ShortRun || v.settled(entry))) {
		return 0, false
	}
	for _, at := range lookAges {
		if due := v.Now.Add(at - age); last.Before(due) && (unseen || at > 0) {
			return at - age, true
		}
	}
	return last.Add(retryPeriod).Sub(v.Now), unseen
}

// settled reports whether an earlier pod has shown all that this one would.
func (v Decider) settled(entry *v1alpha1.ContainerReport) bool {
	served := v.Target(entry.Name) == nil || (v.Agent.Unfit == nil && !v.Status.Containers[entry.Name].StartedWithoutAgent)
	return entry.JVM == v1alpha1.JVMPresent && served && slices.ContainsFunc(entry.JVMs, func(jvm v1alpha1.JVM) bool { return jvm.Server }) &&
		!entry.PodCreated.Equal(&v.Pod.CreationTimestamp)
}

// LookSession adds an ephemeral container only to find the container to attach to. Otherwise it uses the attach's.
func (v Decider) LookSession(name string) deliver.Session {
	session := deliver.Session{Pod: v.Pod, Container: name, Request: wire.Request{Mode: wire.Look}, NoEphemeral: true, Speculative: true}
	session.MentionsJava = v.Facts.Container(name).MentionsJava
	target := v.Target(name)
	if target != nil {
		session.Request.Agent.Port = int(target.Port)
	}
	if v.Agent != nil {
		awaitsAttach := v.Agent.NotLive == nil && !v.Injected(name) && !v.Status.Containers[name].Ran
		session.NoEphemeral = !awaitsAttach || !v.Choosing() || v.noEphemeral() != ""
		// In an injected container, Remora's own variables hide the answer.
		if !patch.HasFiles(look.Container(v.Pod, name)) {
			session.Request.Variables = patch.Variables(v.Request, *v.Agent)
		}
	}
	return session
}

// EntryAfter says nothing of a container that may have yet to start its JVM.
func (v Decider) EntryAfter(name string, result wire.Result, err error) (_ v1alpha1.ContainerReport, learned bool) {
	mature := deliver.StatusOf(v.Pod, name).Ready && v.Age(name) >= view.Grace
	entry := v.Entry(name, name)
	if result.Outcome == wire.Retry || (err != nil && view.IsOneOf(reason.Of(err).Code, reason.ExecFailed, reason.ContainerNotRunning, reason.Unexpected)) {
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
	for _, variable := range slices.Sorted(slices.Values(v.LookSession(name).Request.Variables)) {
		if slices.Contains(result.Seen.Variables.Sets, variable) {
			entry.Sets = append(entry.Sets, variable)
		} else if slices.Contains(result.Seen.Variables.Lacks, variable) {
			entry.Lacks = append(entry.Lacks, variable)
		}
	}
	return entry, mature || entry.JVM == v1alpha1.JVMPresent
}
