package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// JVMReportSpec says what a report is about.
type JVMReportSpec struct {
	// Workload is the workload, as KIND/NAME. It owns the report. An AgentCarrier's report has an entry for each image that was inspected
	// in the namespace, named by a digest.
	Workload string `json:"workload,omitempty"`
}

// JVMReportStatus is what the attacher saw in a workload's pods, and what its guard concluded.
type JVMReportStatus struct {
	// Summary names each container's JVMs.
	Summary string `json:"summary,omitempty"`
	// Containers has an entry for each agent, container and version of its spec.
	// +kubebuilder:validation:MaxItems=128
	Containers []ContainerReport `json:"containers,omitempty"`
	// Halts lists the agents that are stopped for the workload.
	// +kubebuilder:validation:MaxItems=128
	Halts []Halt `json:"halts,omitempty"`
	// Trials holds the guard's last experiment with each agent.
	// +kubebuilder:validation:MaxItems=128
	Trials []Trial `json:"trials,omitempty"`
	// Eviction is the operator's last. It is written before the pod is evicted.
	Eviction *Eviction `json:"eviction,omitempty"`
}

// Presence says whether a container runs a JVM.
type Presence string

// The values of Presence. It is empty until a running container was tried.
const (
	JVMPresent Presence = "Present"
	JVMNone    Presence = "None"
	JVMUnknown Presence = "Unknown"
)

// ContainerReport is what the attacher has seen of one container, for one agent. It names options and variables, and holds none of their values.
type ContainerReport struct {
	// Name is the container's name.
	Name string `json:"name"`
	// Agent names the agent for which the entry was made.
	Agent string `json:"agent"`
	// Image is the image as the pod names it.
	Image string `json:"image,omitempty"`
	// ImageID is the image that the node ran. A newer pod with another one voids the entry.
	ImageID string `json:"imageID,omitempty"`
	// Inputs is a digest of the image's name, the command and the sources of variables. The entry counts only for those.
	Inputs string `json:"inputs,omitempty"`
	// PodCreated is when the first pod that showed this image was created.
	PodCreated metav1.Time `json:"podCreated,omitzero"`
	// JVM is Present, None or Unknown. It is absent until a running container was tried.
	JVM Presence `json:"jvm,omitempty"`
	// JVMs describes those that ran.
	// +kubebuilder:validation:MaxItems=16
	JVMs []JVM `json:"jvms,omitempty"`
	// MemoryLimit is the container's, in bytes.
	MemoryLimit int64 `json:"memoryLimit,omitempty"`
	// MemoryUsed is what it used of that.
	MemoryUsed int64 `json:"memoryUsed,omitempty"`
	// MemoryOutsideHeap is the most that it has used outside the JVM's heap. Above 128 MiB, the memory that Remora's agents state is taken off.
	MemoryOutsideHeap int64 `json:"memoryOutsideHeap,omitempty"`
	// Sets names the variables that Remora might use, and that the container has.
	Sets []string `json:"sets,omitempty"`
	// Lacks names those that it does not have.
	Lacks []string `json:"lacks,omitempty"`
	// NotAtStart is what its image, or a failed start, showed to stand against -javaagent.
	NotAtStart *Obstacle `json:"notAtStart,omitempty"`
	// StartFailed says that a failed start showed it. No inspection can disprove that, so it passes on to the container's next images.
	StartFailed bool `json:"startFailed,omitempty"`
	// Resume is the value of remora.dev/resume for which NotAtStart holds.
	Resume string `json:"resume,omitempty"`
}

// JVM is one running JVM.
type JVM struct {
	// Version is the Java version.
	Version string `json:"version,omitempty"`
	// Main is the main class or JAR.
	Main string `json:"main,omitempty"`
	// Server is false for a probe, and for a launcher that waits for its child.
	Server bool `json:"server,omitempty"`
	// Embedded says that another program than java started it.
	Embedded bool `json:"embedded,omitempty"`
	// HeapLimit is its largest heap, by its options and the container's limit, in bytes.
	HeapLimit int64 `json:"heapLimit,omitempty"`
	// MetaspaceLimit is what its options state, in bytes.
	MetaspaceLimit int64 `json:"metaspaceLimit,omitempty"`
	// Agents are those that the app loads itself.
	// +kubebuilder:validation:MaxItems=16
	Agents []OwnAgent `json:"agents,omitempty"`
	// RemoraAgents names those that Remora has started.
	// +kubebuilder:validation:MaxItems=16
	RemoraAgents []string `json:"remoraAgents,omitempty"`
	// NotAtStart says what stands against any agent at start.
	NotAtStart *Obstacle `json:"notAtStart,omitempty"`
	// NotLive says what stands against any live attach.
	NotLive *Obstacle `json:"notLive,omitempty"`
}

// OwnAgent is a -javaagent option of the app's.
type OwnAgent struct {
	// JAR is the file's name.
	JAR string `json:"jar"`
	// Class is its Premain-Class.
	Class string `json:"class,omitempty"`
}

// Obstacle is a cause that keeps an agent out.
type Obstacle struct {
	// Reason is one of the troubleshooting page's.
	Reason string `json:"reason"`
	// Message gives the cause.
	Message string `json:"message,omitempty"`
}

// TrialPhase is where the guard's experiment stands.
type TrialPhase string

// The phases of a Trial.
const (
	// TrialOff waits for a run with the agent switched off.
	TrialOff TrialPhase = "Off"
	// TrialRetrying follows such a run that went well. The agent is on again, and a failure now halts it.
	TrialRetrying TrialPhase = "Retrying"
	// TrialHalted waits for a run under the halt. If that fails too, the halt is lifted.
	TrialHalted TrialPhase = "Halted"
	// TrialLiveOnly waits for a pod that starts unchanged, after a JVM failed to start with Remora's option.
	TrialLiveOnly TrialPhase = "LiveOnly"
	// TrialCleared waits for the app to recover, since it fails without the agent too.
	TrialCleared TrialPhase = "Cleared"
	// TrialOver keeps earlier failures from counting again.
	TrialOver TrialPhase = "Over"
)

// Trial finds out whether an agent is what makes a container fail.
type Trial struct {
	// Agent is the suspect.
	Agent string `json:"agent"`
	// Phase is Off, Retrying, Halted, LiveOnly, Cleared or Over.
	Phase TrialPhase `json:"phase"`
	// Since is when the phase began.
	Since metav1.Time `json:"since,omitzero"`
	// Pod is the one in which the agent is off. If a workload's pods do not restart, it is absent, and stands for the next ones.
	Pod string `json:"pod,omitempty"`
	// Container is the one that failed.
	Container string `json:"container,omitempty"`
	// ProofSeconds is how long a run must last to count as sound.
	ProofSeconds int32 `json:"proofSeconds,omitempty"`
	// Resume is the value of remora.dev/resume for which the trial holds.
	Resume string `json:"resume,omitempty"`
}

// Eviction is one pod that the operator evicts.
type Eviction struct {
	// Pod is its name.
	Pod string `json:"pod"`
	// UID is its UID.
	UID types.UID `json:"uid"`
	// Time is when the eviction was decided.
	Time metav1.Time `json:"time,omitzero"`
}

// Halt stops one agent for one workload. It holds until the workload's remora.dev/resume annotation
// changes, or there is a new revision.
type Halt struct {
	// Workload is the workload, as KIND/NAME.
	Workload string `json:"workload"`
	// Agent is the agent's name. A halt in a carrier's status that has none is not in a JVMReport yet, and counts by itself.
	Agent string `json:"agent,omitempty"`
	// AgentUID is the UID of its JavaAgent.
	AgentUID string `json:"agentUID,omitempty"`
	// Message says what happened.
	Message string `json:"message,omitempty"`
	// Time is when the halt began.
	Time metav1.Time `json:"time,omitzero"`
	// SHA256 is the digest of the carrier's JAR at that time.
	SHA256 string `json:"sha256,omitempty"`
	// Revision names the revision that is halted. A halt with none holds for every revision of the JAR.
	Revision string `json:"revision,omitempty"`
	// Resume is the value that the remora.dev/resume annotation had at that time.
	Resume string `json:"resume,omitempty"`
	// ExitCode is that of the container that failed.
	ExitCode *int32 `json:"exitCode,omitempty"`
	// TerminationMessage is that container's, less its "Picked up" lines. Only the JVMReport has it.
	TerminationMessage string `json:"terminationMessage,omitempty"`
}

// JVMReport holds what Remora has seen in the pods of one workload that asks for an agent. Only Remora writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=remora,shortName=jvms
// +kubebuilder:printcolumn:name="Workload",type=string,JSONPath=`.spec.workload`
// +kubebuilder:printcolumn:name="JVMs",type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name="Halted",type=string,JSONPath=`.status.halts[*].agent`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type JVMReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   JVMReportSpec   `json:"spec,omitzero"`
	Status JVMReportStatus `json:"status,omitzero"`
	Damage `json:"-"`
}

// JVMReportList is a list of JVMReports.
//
// +kubebuilder:object:root=true
type JVMReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []JVMReport `json:"items"`
}
