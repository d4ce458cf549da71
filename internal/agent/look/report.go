package look

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// New returns a workload's empty report.
func New(namespace string, workload request.Source) *v1alpha1.JVMReport {
	return &v1alpha1.JVMReport{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: names.Report(workload.Kind, workload.Name),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: workload.APIVersion, Kind: workload.Kind, Name: workload.Name, UID: workload.UID}},
		},
		Spec: v1alpha1.JVMReportSpec{Workload: workload.String()},
	}
}

// Belongs reports whether a report, which may be nil, is this workload's and not an earlier one's of the same name.
func Belongs(report *v1alpha1.JVMReport, workload request.Source) bool {
	return report != nil && slices.ContainsFunc(report.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == workload.UID })
}

// Read returns what is on record for a pod: its workload's report, or what a bare pod holds itself. It shares memory with report.
func Read(pod metav1.Object, workload request.Source, report *v1alpha1.JVMReport) (all v1alpha1.JVMReportStatus) {
	if !workload.Bare {
		if Belongs(report, workload) {
			return report.Status
		}
		return all
	}
	for _, key := range slices.Sorted(maps.Keys(pod.GetAnnotations())) {
		if agent, ours := strings.CutPrefix(key, v1alpha1.ReportAnnotationPrefix); ours {
			own := InPod(pod, agent)
			all.Containers, all.Halts, all.Trials = append(all.Containers, own.Containers...), append(all.Halts, own.Halts...), append(all.Trials, own.Trials...)
		}
	}
	return all
}

// InPod returns one agent's part of a bare pod's record. An annotation that does not parse counts as absent.
func InPod(pod metav1.Object, agent string) (status v1alpha1.JVMReportStatus) {
	if json.Unmarshal([]byte(pod.GetAnnotations()[v1alpha1.ReportAnnotationPrefix+agent]), &status) != nil {
		return v1alpha1.JVMReportStatus{}
	}
	return status
}

// Known is what all attachers together know of one container.
type Known struct{ v1alpha1.ContainerReport }

// KnownOf gathers the entries for a container's present spec, and for the newest image that was seen under its tag.
func KnownOf(report v1alpha1.JVMReportStatus, pod *corev1.Pod, container, resume string) (known Known) {
	if len(report.Containers) == 0 {
		return known
	}
	inputs := Inputs(pod, container)
	entries := slices.DeleteFunc(slices.Clone(report.Containers), func(e v1alpha1.ContainerReport) bool { return e.Name != container || e.Inputs != inputs })
	slices.SortStableFunc(entries, newestFirst)
	for _, entry := range entries {
		if entry.ImageID != entries[0].ImageID {
			continue
		}
		if certainty(entry.JVM) > certainty(known.JVM) {
			known.JVM, known.JVMs = entry.JVM, entry.JVMs
		}
		if entry.Resume == resume {
			known.NotAtStart = cmp.Or(known.NotAtStart, entry.NotAtStart)
		}
		known.MemoryUsed = cmp.Or(known.MemoryUsed, entry.MemoryUsed)
		known.Sets, known.Lacks = slices.Concat(known.Sets, entry.Sets), slices.Concat(known.Lacks, entry.Lacks)
	}
	return known
}

func newestFirst(a, b v1alpha1.ContainerReport) int { return b.PodCreated.Compare(a.PodCreated.Time) }

// certainty orders the values of Presence. A JVM that was seen once outweighs any look that missed it.
func certainty(presence v1alpha1.Presence) int {
	return slices.Index([]v1alpha1.Presence{v1alpha1.JVMUnknown, v1alpha1.JVMNone, v1alpha1.JVMPresent}, presence)
}

// Has reports whether the container is known to have a variable.
func (k Known) Has(variable string) bool { return slices.Contains(k.Sets, variable) }

// Misses reports whether it is known not to.
func (k Known) Misses(variable string) bool {
	return !k.Has(variable) && slices.Contains(k.Lacks, variable)
}

// Incompatible says what stands against -javaagent in the container, or returns nil. Every JVM there would inherit the option.
func (k Known) Incompatible() *reason.Problem {
	obstacle := k.NotAtStart
	for _, jvm := range k.JVMs {
		obstacle = cmp.Or(obstacle, jvm.NotAtStart)
	}
	if obstacle == nil {
		return nil
	}
	if _, declared := reason.Find(obstacle.Reason); !declared {
		return reason.StartIncompatible.With("%.300s", obstacle.Message)
	}
	return &reason.Problem{Code: obstacle.Reason, Detail: obstacle.Message}
}

// Server names the main class or JAR of the container's server, as remora.dev/main-class would. It is empty unless there is just one.
func (k Known) Server() (main string) {
	for _, jvm := range k.JVMs {
		switch {
		case !jvm.Server:
		case jvm.Embedded || jvm.Main == "" || strings.Contains(jvm.Main, "\x00") || (main != "" && main != jvm.Main):
			return ""
		default:
			main = jvm.Main
		}
	}
	if strings.HasSuffix(main, ".jar") || strings.HasSuffix(main, ".war") {
		return path.Base(main)
	}
	return main
}
