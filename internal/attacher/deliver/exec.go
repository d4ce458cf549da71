package deliver

import (
	"context"
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
)

// execFunc runs a command in a container until it ends.
type execFunc func(ctx context.Context, pod *corev1.Pod, container string, command []string, streams remotecommand.StreamOptions) error

// podExec prefers SPDY, which the API server passes through, to WebSocket, which it has to translate.
// Some proxies let only WebSocket by.
func podExec(config *rest.Config, core rest.Interface) execFunc {
	return func(ctx context.Context, pod *corev1.Pod, container string, command []string, streams remotecommand.StreamOptions) error {
		request := core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
			Param("container", container).Param("stdin", "true").Param("stdout", "true").Param("stderr", "true")
		for _, word := range command {
			request.Param("command", word)
		}
		spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, request.URL())
		if err != nil {
			return err
		}
		if err := spdy.StreamWithContext(ctx, streams); !isUpgradeRefused(err) {
			return err
		}
		websocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, request.URL().String())
		if err != nil {
			return err
		}
		return websocket.StreamWithContext(ctx, streams)
	}
}

func isUpgradeRefused(err error) bool {
	return err != nil && !mentions(err, "not found", "forbidden") && mentions(err, "unable to upgrade", "upgrade request required")
}

func isForbidden(err error) bool {
	return apierrors.IsForbidden(err) || mentions(err, "is forbidden", "denied the request")
}

// isMissingCommand tells a command that the container lacks from an exec that failed.
// The CRI has no code for it, so this reads what runc and crun say through containerd and CRI-O.
func isMissingCommand(err error) bool {
	var exit exec.ExitError
	if errors.As(err, &exit) && (exit.ExitStatus() == 126 || exit.ExitStatus() == 127) {
		return true
	}
	return mentions(err, "executable file") ||
		(mentions(err, `exec: "`, "exec /", "exec container process") && mentions(err, "no such file", "permission denied", "exec format error"))
}

func mentions(err error, phrases ...string) bool {
	text := strings.ToLower(err.Error())
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
