package cli

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// describeAttach puts a good result in words, and turns any other into an error.
func describeAttach(result deliver.Result, pod *corev1.Pod, container string) (string, error) {
	const again = "--again calls the agent again"
	var text string
	failed := result.Outcome == wire.Failed || result.Check == wire.CheckFailed
	switch {
	case failed && result.Earlier:
		return "", fmt.Errorf("nothing was tried now, since an earlier load failed: %s: %s. %s", result.Problem.Code, result.Problem.Detail, again)
	case failed:
		return "", fmt.Errorf("%s: %s. The app runs on; once the cause is mended, %s", result.Problem.Code, result.Problem.Detail, again)
	case result.Earlier && result.Outcome == wire.Refused:
		return "", fmt.Errorf("%s: %s. %s, with these", result.Problem.Code, result.Problem.Detail, again)
	case result.Earlier:
		return "agent already loaded" + describeJVM(result.JVM) + describeCheck(result.Result) + "; " + again, nil
	case result.Outcome == wire.Loaded:
		text = "agent loaded"
	case result.Outcome == wire.AlreadyLoaded:
		return "agent already loaded" + describeJVM(result.JVM) + describeCheck(result.Result), nil
	case result.Outcome == wire.WouldLoad && result.JVM == nil:
		return "would add an ephemeral container, which the API server accepts; the JVM was not examined (dry run)", nil
	case result.Outcome == wire.WouldLoad:
		text = "agent would load"
	case result.Problem != nil:
		return "", explain(result.Problem, pod, container)
	default:
		return "", fmt.Errorf("the agent is not in the JVM (%s)", result.Outcome)
	}
	switch result.Via {
	case wire.Exec:
		text += " by exec"
	case wire.Ephemeral:
		text += " through an ephemeral container"
	}
	return text + describeJVM(result.JVM) + describeCheck(result.Result), nil
}

func describeCheck(result wire.Result) string {
	switch result.Check {
	case wire.CheckPassed:
		return ", and passed its check"
	case wire.CheckUnreached:
		return fmt.Sprintf(", unverified: %s: %v", result.Problem.Code, result.Problem)
	}
	return ""
}

func describeJVM(jvm *wire.JVM) string {
	if jvm == nil {
		return ""
	}
	text := fmt.Sprintf(" (PID %d", jvm.PID)
	if jvm.Version != "" {
		text += ", Java " + jvm.Version
	}
	if jvm.Main != "" {
		text += ", " + jvm.Main
	}
	return text + ")"
}

// explain words a problem for someone at a terminal, who has flags where the operator's users have annotations. pod may be nil.
func explain(problem *reason.Problem, pod *corev1.Pod, container string) error {
	var others []string
	if pod != nil {
		others = slices.DeleteFunc(attachableContainers(pod), func(name string) bool { return name == container })
	}
	switch {
	case reason.NoJVM.Is(problem) && len(others) > 0:
		return fmt.Errorf("%s: %s. That was container %s; choose another with -c: %s", problem.Code, problem.Detail, container, strings.Join(others, ", "))
	case reason.NoJVM.Is(problem):
		return fmt.Errorf("%s: %s", problem.Code, problem.Detail)
	case reason.SeveralJVMs.Is(problem), reason.MainClassNotFound.Is(problem):
		return fmt.Errorf("%s: %s. Choose one with --main-class", problem.Code, problem.Detail)
	}
	return fmt.Errorf("%s: %w", problem.Code, problem)
}
