package cli

import (
	"fmt"
	"strconv"
	"strings"

	"remora.dev/remora/internal/agent/request"
)

// target is a process on this machine if pid is set, and otherwise a pod or a workload.
type target struct {
	kind, name string
	pid        int
}

func (t target) String() string { return strings.ToLower(t.kind) + "/" + t.name }

// shortNames maps kubectl's short names to the kinds.
var shortNames = map[string]string{
	"po": request.KindPod, "deploy": request.KindDeployment, "rs": request.KindReplicaSet, "sts": request.KindStatefulSet,
	"ds": request.KindDaemonSet, "job": request.KindJob, "cj": request.KindCronJob, "rc": request.KindReplicationController,
	"ro": request.KindRollout, "exp": request.KindExperiment, "dc": request.KindDeploymentConfig,
}

// kindOf knows a kind by its singular, plural and short name, with or without its group.
func kindOf(word string) (string, bool) {
	word, group, _ := strings.Cut(strings.ToLower(word), ".")
	for short, kind := range shortNames {
		if (word == short || strings.TrimSuffix(word, "s") == strings.ToLower(kind)) && (group == "" || group == request.Workloads[kind].Group) {
			return kind, true
		}
	}
	return "", false
}

func parseTarget(text string) (target, error) {
	word, name, _ := strings.Cut(text, "/")
	if strings.EqualFold(word, "pid") {
		pid, err := strconv.ParseInt(name, 10, 32)
		if err != nil || pid <= 0 {
			return target{}, fmt.Errorf("%q is not a process ID", name)
		}
		return target{pid: int(pid)}, nil
	}
	kind, known := kindOf(word)
	switch {
	case name == "" || strings.Contains(name, "/"):
		return target{}, fmt.Errorf("the target %q is not KIND/NAME, such as pod/NAME, deployment/NAME or pid/N", text)
	case !known:
		return target{}, fmt.Errorf("cannot attach to a %q: use pod, deployment, replicaset, statefulset, daemonset, job, cronjob, rollout, deploymentconfig or pid", word)
	}
	return target{kind: kind, name: name}, nil
}
