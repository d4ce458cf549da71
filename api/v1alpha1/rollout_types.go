package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout takes a new revision to the workloads by steps.
type Rollout struct {
	// Steps are counts or percentages of the workloads, rounded up. A last step of 100% is implied.
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.all(s, type(s) != int || (s > -1000000 && s < 1000000))",message="a count must be under a million"
	Steps []intstr.IntOrString `json:"steps,omitempty"`
	// Soak is the time between two steps. The default is 10m.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 10m"
	Soak *metav1.Duration `json:"soak,omitempty"`
	// Restart is Never (the default), or Evict, which replaces the pods that need a restart.
	// +kubebuilder:validation:Enum=Never;Evict
	Restart string `json:"restart,omitempty"`
	// MaxConcurrent is how many workloads restart at once. The default is 5.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`
}

// RestartEvict is the value of Rollout.Restart that lets the operator evict healthy pods.
const RestartEvict = "Evict"

// Evicts reports whether a rollout, which may be nil, restarts pods.
func (r *Rollout) Evicts() bool { return r != nil && r.Restart == RestartEvict }

// RevisionSpec is all that a target namespace needs to offer one revision.
type RevisionSpec struct {
	// Revision names the revision, and its images' digests.
	Revision Revision `json:"revision,omitzero"`
	// Preset is the revision's preset.
	Preset string `json:"preset,omitempty"`
	// Agent is the revision's spec.agent.
	Agent Agent `json:"agent,omitzero"`
}

// Reach names the workloads whose step has come, by their places in the rollout's order.
type Reach struct {
	// Through is the last place of the steps so far.
	Through string `json:"through,omitempty"`
	// Also lists later places that were taken out of turn, since no earlier workload could try the revision.
	Also []string `json:"also,omitempty"`
}

// Has reports whether the step of the workload at a place has come.
func (r Reach) Has(place string) bool { return place <= r.Through || slices.Contains(r.Also, place) }

// RolloutPhase is where a rollout stands.
type RolloutPhase string

// The phases of a rollout.
const (
	RolloutProgressing RolloutPhase = "Progressing"
	RolloutPaused      RolloutPhase = "Paused"
	RolloutComplete    RolloutPhase = "Complete"
	RolloutUndone      RolloutPhase = "Undone"
)

// RolloutStatus is the whole state of a rollout. The operator keeps nothing else of it.
type RolloutStatus struct {
	// Revision is the newest, which is being rolled out.
	Revision string `json:"revision,omitempty"`
	// Previous is the last good revision before it, which workloads keep until their step and return to.
	Previous *RevisionSpec `json:"previous,omitempty"`
	// Withdrawn names a revision that was undone, or replaced before its rollout had ended.
	Withdrawn string `json:"withdrawn,omitempty"`
	// Phase is Progressing, Paused, Complete or Undone.
	Phase RolloutPhase `json:"phase,omitempty"`
	// Step counts from 1. At 0 only canaries have the revision.
	Step int32 `json:"step,omitempty"`
	// Progress is the phase and the step, in short.
	Progress string `json:"progress,omitempty"`
	// Message says what the rollout waits for.
	Message string `json:"message,omitempty"`
	// Reach names the workloads whose step has come.
	Reach Reach `json:"reach,omitzero"`
	// Since is when the step began.
	Since metav1.Time `json:"since,omitzero"`
	// SoakSince is when its workloads were done.
	SoakSince metav1.Time `json:"soakSince,omitzero"`
	// Total counts the workloads that have or get the agent.
	Total int32 `json:"total,omitempty"`
	// Updated counts those that run nothing but the revision that they should end on.
	Updated int32 `json:"updated,omitempty"`
	// PassedOver counts those that the rollout does not wait for.
	PassedOver int32 `json:"passedOver,omitempty"`
	// Workloads lists those that are restarting, blocked, failed or passed over, up to 1000.
	Workloads []WorkloadRestart `json:"workloads,omitempty"`
	// Failed lists the workloads, as NAMESPACE/KIND/NAME, whose failure has paused the rollout.
	Failed []string `json:"failed,omitempty"`
	// Excused lists the failed workloads that a resume has passed over.
	Excused []string `json:"excused,omitempty"`
	// Resumed is the value of rollout.remora.dev/resumed that was last acted on.
	Resumed string `json:"resumed,omitempty"`
}

// RestartState is where one workload stands in a rollout.
type RestartState string

// The states of a WorkloadRestart.
const (
	// RestartRunning has a pod that is about to be evicted, or waits for its replacement.
	RestartRunning RestartState = "Restarting"
	// RestartBlocked waits for something else.
	RestartBlocked RestartState = "Blocked"
	// RestartPassedOver is exempt, or has been blocked for too long.
	RestartPassedOver RestartState = "PassedOver"
	// RestartFailed got a replacement that is wrong.
	RestartFailed RestartState = "Failed"
)

// WorkloadRestart is the rollout's record of one workload.
type WorkloadRestart struct {
	// Workload is the workload, as NAMESPACE/KIND/NAME.
	Workload string `json:"workload"`
	// State is Restarting, Blocked, PassedOver or Failed.
	State RestartState `json:"state"`
	// Message gives the cause.
	Message string `json:"message,omitempty"`
	// BlockedSince is when it was first blocked.
	BlockedSince metav1.Time `json:"blockedSince,omitzero"`
	// Eviction is stored before the pod is evicted.
	Eviction *RestartEviction `json:"eviction,omitempty"`
}

// RestartEviction is one eviction, with what it takes to judge the replacement.
type RestartEviction struct {
	Eviction `json:",inline"`
	// Goal is a digest of what the replacement should have.
	Goal string `json:"goal,omitempty"`
	// Newest is when the workload's newest pod was created. Any later one is a replacement.
	Newest metav1.Time `json:"newest,omitzero"`
	// Pods is how many the workload had.
	Pods int32 `json:"pods,omitempty"`
	// Owner is the workload's UID.
	Owner types.UID `json:"owner,omitempty"`
}
