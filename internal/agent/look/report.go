package look

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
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
