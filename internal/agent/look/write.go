package look

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	// maxVersions is how many versions of one container's spec the attacher remembers, as during a rollout and its undoing.
	maxVersions = 3
	// maxEntries and maxJVMs are the schema's limits.
	maxEntries = 128
	maxJVMs    = 16
	// maxText bounds what an app can put into a report.
	maxText = 200
)

// Describe turns a look into an entry's facts. The helper's answer is the tenant's input.
func Describe(result wire.Result) v1alpha1.ContainerReport {
	clip := func(text string) string { return fmt.Sprintf("%.*s", maxText, text) }
	seen, entry := result.Seen, v1alpha1.ContainerReport{JVM: v1alpha1.JVMNone}
	if seen == nil {
		// The version is then that of the java on the container's PATH.
		if entry.JVM = v1alpha1.JVMUnknown; result.JVM != nil {
			entry.JVMs = []v1alpha1.JVM{{Version: clip(result.JVM.Version)}}
		}
		return entry
	}
	for _, one := range seen.JVMs[:min(len(seen.JVMs), maxJVMs)] {
		jvm := v1alpha1.JVM{
			Version: clip(one.Version), Main: clip(one.Main), Server: one.Server, Embedded: one.Embedded,
			HeapLimit: one.Room.Heap.Limit, MetaspaceLimit: one.Room.Metaspace.Limit,
			NotAtStart: ObstacleOf(one.NotAtStart),
		}
		if !reason.JVMStarting.Is(one.NotLive) {
			jvm.NotLive = ObstacleOf(one.NotLive)
		}
		for _, agent := range one.Agents[:min(len(one.Agents), maxJVMs)] {
			jvm.Agents = append(jvm.Agents, v1alpha1.OwnAgent{JAR: clip(agent.JAR), Class: clip(agent.Class)})
		}
		for _, agent := range one.Ours[:min(len(one.Ours), maxJVMs)] {
			jvm.RemoraAgents = append(jvm.RemoraAgents, clip(cmp.Or(agent.Name, "unknown")))
		}
		entry.JVM, entry.JVMs = v1alpha1.JVMPresent, append(entry.JVMs, jvm)
		entry.MemoryLimit, entry.MemoryUsed = cmp.Or(entry.MemoryLimit, one.Room.Container.Limit), cmp.Or(entry.MemoryUsed, one.Room.Container.Used)
	}
	entry.MemoryOutsideHeap = appOutsideHeap(seen.JVMs)
	return entry
}

// appOutsideHeap is what the app itself uses outside its largest heap, or 0 if that is unknown. Remora's agents are in the
// measurement, and admission adds what they state, so that is taken off. They may use less, so it is not taken off below the assumed figure.
func appOutsideHeap(jvms []wire.SeenJVM) int64 {
	var outside, agents int64
	for _, jvm := range jvms {
		if own := jvm.Room.OutsideHeap; own > 0 && (outside == 0 || own < outside) {
			outside = own
		}
		for _, agent := range jvm.Ours {
			if agent.Name == "" {
				return 0
			}
			agents += agent.MemoryBytes
		}
	}
	return max(outside-agents, min(outside, settings.AssumedOutsideHeap))
}

// ObstacleOf is a problem as a report keeps it, or nil.
func ObstacleOf(problem *reason.Problem) *v1alpha1.Obstacle {
	if problem == nil {
		return nil
	}
	return &v1alpha1.Obstacle{Reason: fmt.Sprintf("%.63s", problem.Code), Message: problem.Clipped().Detail}
}

// Find returns the attacher's entry for the same container and inputs as like, or nil.
func Find(report *v1alpha1.JVMReportStatus, like v1alpha1.ContainerReport) *v1alpha1.ContainerReport {
	if i := slices.IndexFunc(report.Containers, func(e v1alpha1.ContainerReport) bool { return sameContainer(e, like) && e.Inputs == like.Inputs }); i >= 0 {
		return &report.Containers[i]
	}
	return nil
}

func sameContainer(a, b v1alpha1.ContainerReport) bool { return a.Agent == b.Agent && a.Name == b.Name }

// Put adds what one pod has shown to a report. What an older pod shows of another image is dropped.
func Put(report *v1alpha1.JVMReportStatus, news v1alpha1.ContainerReport) {
	switch entry := Find(report, news); {
	case entry == nil:
		report.Containers = append(report.Containers, inherit(report, news))
		forgetOldest(report, func(e v1alpha1.ContainerReport) bool { return sameContainer(e, news) }, maxVersions)
		forgetOldest(report, func(v1alpha1.ContainerReport) bool { return true }, maxEntries)
	case entry.ImageID == news.ImageID:
		merge(entry, news)
	case !news.PodCreated.Before(&entry.PodCreated):
		*entry = inherit(report, news)
	}
	report.Summary = summary(report.Containers)
}

// inherit gives the first entry of a new image those findings about the last one that its own inspection cannot disprove.
// They would otherwise be forgotten after a few releases.
func inherit(report *v1alpha1.JVMReportStatus, news v1alpha1.ContainerReport) v1alpha1.ContainerReport {
	earlier := slices.DeleteFunc(slices.Clone(report.Containers), func(e v1alpha1.ContainerReport) bool {
		return !sameContainer(e, news) || news.PodCreated.Before(&e.PodCreated)
	})
	if len(earlier) == 0 {
		return news
	}
	last := slices.MinFunc(earlier, newestFirst)
	// A container with no shell shows only whether it has a java on its PATH.
	if last.JVM == v1alpha1.JVMNone && news.JVM == v1alpha1.JVMUnknown && len(news.JVMs) == 0 {
		news.JVM = v1alpha1.JVMNone
	}
	if last.StartFailed && news.NotAtStart == nil {
		news.NotAtStart, news.StartFailed, news.Resume = last.NotAtStart, true, last.Resume
	}
	return news
}

// forgetOldest keeps the entry that was added last, whatever its pod's age.
func forgetOldest(report *v1alpha1.JVMReportStatus, among func(v1alpha1.ContainerReport) bool, limit int) {
	oldest, count := -1, 1
	for i, entry := range report.Containers[:len(report.Containers)-1] {
		if among(entry) {
			if count++; oldest < 0 || entry.PodCreated.Before(&report.Containers[oldest].PodCreated) {
				oldest = i
			}
		}
	}
	if count > limit {
		report.Containers = slices.Delete(report.Containers, oldest, oldest+1)
	}
}

func merge(entry *v1alpha1.ContainerReport, news v1alpha1.ContainerReport) {
	if certainty(news.JVM) >= certainty(entry.JVM) {
		entry.JVM, entry.JVMs, entry.MemoryLimit = news.JVM, news.JVMs, news.MemoryLimit
	}
	// Memory moves all the time, and a tenth of it is not worth a write.
	if change := news.MemoryUsed - entry.MemoryUsed; news.MemoryUsed > 0 && max(change, -change) > entry.MemoryUsed/10 {
		entry.MemoryUsed = news.MemoryUsed
	}
	// A young JVM uses less than it will, so this figure only rises.
	if news.MemoryOutsideHeap > entry.MemoryOutsideHeap+entry.MemoryOutsideHeap/50 {
		entry.MemoryOutsideHeap = news.MemoryOutsideHeap
	}
	if news.NotAtStart != nil {
		entry.NotAtStart, entry.StartFailed, entry.Resume = news.NotAtStart, news.StartFailed, news.Resume
	}
	entry.Sets, entry.Lacks = revise(entry.Sets, news.Sets, news.Lacks), revise(entry.Lacks, news.Lacks, news.Sets)
}

func revise(names, add, remove []string) []string {
	kept := slices.DeleteFunc(slices.Concat(names, add), func(name string) bool { return slices.Contains(remove, name) })
	return slices.Compact(slices.Sorted(slices.Values(kept)))
}

// summary has one clause for each container, from its newest entry that says anything.
func summary(entries []v1alpha1.ContainerReport) string {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e v1alpha1.ContainerReport) bool { return e.JVM == "" })
	slices.SortStableFunc(entries, func(a, b v1alpha1.ContainerReport) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), newestFirst(a, b))
	})
	var clauses []string
	for _, entry := range slices.CompactFunc(entries, func(a, b v1alpha1.ContainerReport) bool { return a.Name == b.Name }) {
		var jvms []string
		for _, jvm := range entry.JVMs {
			jvms = append(jvms, fmt.Sprintf("Java %s (%s)", cmp.Or(jvm.Version, "?"), cmp.Or(jvm.Main, "installed")))
		}
		clauses = append(clauses, entry.Name+": "+cmp.Or(strings.Join(slices.Compact(jvms), ", "), strings.ToLower(string(entry.JVM))))
	}
	return strings.Join(clauses, "; ")
}
