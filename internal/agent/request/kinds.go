package request

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that Remora reads annotations from.
const (
	KindPod                   = "Pod"
	KindNamespace             = "Namespace"
	KindDeployment            = "Deployment"
	KindReplicaSet            = "ReplicaSet"
	KindStatefulSet           = "StatefulSet"
	KindDaemonSet             = "DaemonSet"
	KindJob                   = "Job"
	KindCronJob               = "CronJob"
	KindReplicationController = "ReplicationController"
	KindRollout               = "Rollout"
	KindExperiment            = "Experiment"
	KindDeploymentConfig      = "DeploymentConfig"
)

// Workloads maps each kind of owner whose annotations count to its API resource.
var Workloads = map[string]schema.GroupVersionResource{
	KindDeployment:            {Group: "apps", Version: "v1", Resource: "deployments"},
	KindReplicaSet:            {Group: "apps", Version: "v1", Resource: "replicasets"},
	KindStatefulSet:           {Group: "apps", Version: "v1", Resource: "statefulsets"},
	KindDaemonSet:             {Group: "apps", Version: "v1", Resource: "daemonsets"},
	KindJob:                   {Group: "batch", Version: "v1", Resource: "jobs"},
	KindCronJob:               {Group: "batch", Version: "v1", Resource: "cronjobs"},
	KindReplicationController: {Version: "v1", Resource: "replicationcontrollers"},
	KindRollout:               {Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"},
	KindExperiment:            {Group: "argoproj.io", Version: "v1alpha1", Resource: "experiments"},
	KindDeploymentConfig:      {Group: "apps.openshift.io", Version: "v1", Resource: "deploymentconfigs"},
}

// Optional reports whether a cluster may lack the API of a kind.
func Optional(kind string) bool {
	return kind == KindRollout || kind == KindExperiment || kind == KindDeploymentConfig
}

// Known reports whether a kind of this API version is one of the Workloads. OpenKruise has a Rollout and a StatefulSet too.
func Known(apiVersion, kind string) bool {
	resource, listed := Workloads[kind]
	return listed && apiVersion == resource.GroupVersion().String()
}

// SourceKinds lists every kind that annotations are read from.
func SourceKinds() []string {
	return append(slices.Sorted(maps.Keys(Workloads)), KindPod, KindNamespace)
}

// TemplatePath is where a kind of workload keeps its pod template.
func TemplatePath(kind string) []string {
	if kind == KindCronJob {
		return []string{"spec", "jobTemplate", "spec", "template"}
	}
	return []string{"spec", "template"}
}

// Between maps a kind of workload to the kind that it makes to own its pods.
var Between = map[string]string{
	KindDeployment: KindReplicaSet, KindRollout: KindReplicaSet, KindExperiment: KindReplicaSet,
	KindDeploymentConfig: KindReplicationController, KindCronJob: KindJob,
}

// TemplateOwner stands for the controller of a pod that a kind of workload would create.
func TemplateOwner(kind string) []metav1.OwnerReference {
	kind = cmp.Or(Between[kind], kind)
	return []metav1.OwnerReference{{APIVersion: Workloads[kind].GroupVersion().String(), Kind: kind, Controller: new(true)}}
}

// IsCopy reports whether an object's annotations do not count, because its owner copies its own there and never removes them.
func IsCopy(kind string, object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && kind != KindJob && Between[owner.Kind] == kind && Known(owner.APIVersion, owner.Kind)
}
