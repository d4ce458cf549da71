package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"remora.dev/remora/internal/protocol/wire"
)

// serveExec speaks the kubelet's side of an exec that has all three standard streams.
func (k *Kubelet) serveExec(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
		return
	}
	const wanted = 4
	opened := make(chan httpstream.Stream, wanted)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			opened <- stream
		}()
		return nil
	})
	if conn == nil {
		return
	}
	defer conn.Close() //nolint:errcheck // The client has gone.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-conn.CloseChan()
		cancel()
	}()
	streams := map[string]httpstream.Stream{}
	for len(streams) < wanted {
		select {
		case stream := <-opened:
			streams[stream.Headers().Get(corev1.StreamType)] = stream
		case <-ctx.Done():
			return
		}
	}

	status := metav1.Status{Status: metav1.StatusSuccess}
	key := r.PathValue("namespace") + "/" + r.PathValue("pod")
	if err := k.exec(ctx, key, r.PathValue("container"), r.URL.Query()["command"], streams[corev1.StreamTypeStdin], streams[corev1.StreamTypeStdout]); err != nil {
		status = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}
	_ = json.NewEncoder(streams[corev1.StreamTypeError]).Encode(status) // The client may have gone.
	for _, stream := range streams {
		_ = stream.Close()
	}
	select {
	case <-ctx.Done():
	case <-time.After(10 * time.Second):
	}
}

func (k *Kubelet) exec(ctx context.Context, key, name string, command []string, stdin io.Reader, stdout io.Writer) error {
	k.mu.Lock()
	box := k.sandboxes[key]
	if box == nil || box.containers[name] == nil {
		k.mu.Unlock()
		return errors.New("container not found")
	}
	pod, c, process := box.pod, box.containers[name], box.containers[name].jvm
	hanging := k.hanging[pod.Namespace]
	k.open[pod.Namespace]++
	k.mu.Unlock()
	defer func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.open[pod.Namespace]--
	}()
	if hanging != nil {
		select {
		case <-hanging:
		case <-ctx.Done():
			return ctx.Err()
		}
	}

	switch call := parseHelper(command); {
	case call.command == "send":
		return k.send(ctx, pod, call, stdout)
	case command[0] == "sh" && process == nil:
		_, err := fmt.Fprintln(stdout, "remora nojvm")
		return err
	case command[0] == "sh":
		if err := greet(stdin, stdout); err != nil {
			return err
		}
	case call.command != wire.SessionCommand:
		return fmt.Errorf("exec: %q: executable file not found in $PATH", command[0])
	}
	return wire.Serve(stdin, stdout, func(request wire.Request, caller wire.Caller) wire.Result {
		return k.session(ctx, box, c, process, request, caller)
	})
}

// greet plays a shell whose container has the helper already.
func greet(stdin io.Reader, stdout io.Writer) error {
	if _, err := fmt.Fprintln(stdout, "remora hello x86_64 1000 1000 writable"); err != nil {
		return err
	}
	for next := []byte{0}; next[0] != '\n'; {
		if _, err := io.ReadFull(stdin, next); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(stdout, "remora ready")
	return err
}
