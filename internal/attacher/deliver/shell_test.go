//go:build linux

package deliver

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"

	"k8s.io/apimachinery/pkg/api/resource"

	"remora.dev/remora/internal/attacher/payload"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/tools"
)

// localShell runs the script in a real shell on this machine, in place of a container's.
type localShell struct {
	command []string
	env     []string
	// cutAfter ends the shell's input after this many bytes, as a killed sender does.
	cutAfter int64
	received atomic.Int64
}

func (l *localShell) exec(ctx context.Context, _ *corev1.Pod, _ string, command []string, streams remotecommand.StreamOptions) error {
	cmd := exec.CommandContext(ctx, l.command[0], append(l.command[1:], command[1:]...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = l.env, streams.Stdout, streams.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer stdin.Close() //nolint:errcheck // The shell may be gone.
		from := io.TeeReader(streams.Stdin, l)
		if l.cutAfter > 0 {
			from = io.LimitReader(from, l.cutAfter)
		}
		_, _ = io.Copy(stdin, from)
	}()
	return cmd.Run()
}

func (l *localShell) Write(p []byte) (int, error) {
	l.received.Add(int64(len(p)))
	return len(p), nil
}

// ask has the helper look at the test's own process, which is no JVM.
func (l *localShell) ask(t *testing.T, dirs ...string) (wire.Result, error) {
	t.Helper()
	runner := &Runner{exec: l.exec, helper: payload.Helper}
	request := wire.Request{Mode: wire.Inspect, PID: os.Getpid(), Agent: settings.Agent{Name: "probe"}}
	return runner.tryShell(t.Context(), Session{Pod: &corev1.Pod{}, Request: request}, dirs)
}

func entries(t *testing.T, dir string) []os.DirEntry {
	t.Helper()
	list, err := os.ReadDir(dir)
	require.NoError(t, err)
	return list
}

func TestTheHelperIsStreamedOnce(t *testing.T) {
	for name, command := range map[string][]string{"sh": {"sh"}, "bash": {"bash"}, "busybox": {tools.Path(t, "busybox"), "sh"}} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a dir; with $odd *name")
			require.NoError(t, os.Mkdir(dir, 0o700))
			for _, streamed := range []bool{true, false} {
				shell := &localShell{command: command}
				result, err := shell.ask(t, filepath.Join(dir, "absent"), dir)
				require.NoError(t, err)
				assert.Equal(t, reason.NoJVM.Code, result.Problem.Code)
				assert.Equal(t, streamed, shell.received.Load() > 1<<20)
				assert.Len(t, entries(t, dir), 1)
			}
		})
	}
}

func TestAScanLeavesNothing(t *testing.T) {
	for name, command := range map[string][]string{"sh": {"sh"}, "busybox": {tools.Path(t, "busybox"), "sh"}} {
		dir, runner := t.TempDir(), &Runner{exec: (&localShell{command: command}).exec, helper: payload.Helper}
		request := wire.Request{Mode: wire.Inspect, PID: os.Getpid(), Agent: settings.Agent{Name: "probe"}}
		result, err := runner.tryShell(t.Context(), Session{Pod: &corev1.Pod{}, Request: request, Transient: true}, []string{dir})
		require.NoError(t, err, name)
		assert.Equal(t, reason.NoJVM.Code, result.Problem.Code, name)
		assert.Empty(t, entries(t, dir), name)
	}
}

func TestAContainerWithNoJVMGetsNoHelper(t *testing.T) {
	shell := &localShell{command: []string{"unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "sh"}}
	result, err := (&Runner{exec: shell.exec}).tryShell(t.Context(), Session{Pod: &corev1.Pod{}, Request: wire.Request{Mode: wire.Look}}, []string{t.TempDir()})
	require.NoError(t, err)
	assert.Equal(t, wire.Result{Outcome: wire.Looked, Seen: &wire.Seen{}}, result)
}

func TestLimitsThatTheKubeletEnforces(t *testing.T) {
	limits := corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("8Mi")}}
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "app", Resources: limits}, {Name: "other", Resources: limits, VolumeMounts: []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}}}},
		Volumes:    []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse("4Mi"))}}}},
	}}
	own := storageOf(pod, &pod.Spec.Containers[0])
	assert.Equal(t, wire.Storage{{Path: "/", Ephemeral: 8 << 20}}, own)
	other := storageOf(pod, &pod.Spec.Containers[1])
	assert.Equal(t, wire.Mount{Path: "/tmp", Ephemeral: 16 << 20, SizeLimit: 4 << 20}, other.At("/tmp/dumps"))
	assert.Equal(t, wire.Mount{Path: "/", Ephemeral: 8 << 20}, other.At("/tmpfiles"))
	assert.NotContains(t, helperDirs(pod, &pod.Spec.Containers[1]), "/tmp")
	result, err := (&Runner{}).byShell(t.Context(), Session{Pod: pod, Container: "app", Request: wire.Request{Storage: own}})
	require.NoError(t, err)
	assert.True(t, reason.StorageLimit.Is(result.Problem), "not even the helper is copied")
}

func TestABrokenCopyLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	_, err := (&localShell{command: []string{"sh"}, cutAfter: 100_000}).ask(t, dir)
	require.Error(t, err)
	assert.Empty(t, entries(t, dir))
}

func TestADirectoryWithNoRoomIsNamed(t *testing.T) {
	dir := t.TempDir()
	_, err := (&localShell{command: []string{"sh", "-c", `ulimit -c 0 && ulimit -f 64 && exec sh "$@"`, "sh"}}).ask(t, dir)
	assert.Equal(t, fullError{dir: dir}, err)
}

func TestAShellThatCannotTakeTheHelperTellsItsUser(t *testing.T) {
	_, err := (&localShell{command: []string{"sh"}}).ask(t, filepath.Join(t.TempDir(), "absent"))
	var blocked *noExecError
	require.ErrorAs(t, err, &blocked)
	assert.Contains(t, blocked.cause, "no directory")
	assert.Equal(t, &user{uid: int64(os.Geteuid()), gid: int64(os.Getegid())}, blocked.user)

	_, err = (&localShell{command: []string{"sh"}, env: []string{"PATH=/absent"}}).ask(t, t.TempDir())
	require.ErrorAs(t, err, &blocked)
	assert.Regexp(t, "has no (head|uname) command", blocked.cause)
}

func TestAMissingCommandIsToldFromAFailedExec(t *testing.T) {
	for text, want := range map[string]bool{
		`OCI runtime exec failed: exec failed: unable to start container process: exec: "sh": executable file not found in $PATH: unknown`: true,
		`exec: "/remora/remora-helper": stat /remora/remora-helper: no such file or directory: unknown`:                                    true,
		"executable file `sh` not found in $PATH: No such file or directory":                                                               true,
		`unable to upgrade connection: container not found ("app")`:                                                                        false,
		`OCI runtime exec failed: exec failed: cannot exec in a stopped container`:                                                         false,
		`error dialing backend: dial tcp 10.0.0.1:10250: connect: connection refused`:                                                      false,
	} {
		assert.Equal(t, want, isMissingCommand(errors.New(text)), text)
	}
}

func TestTheHelperStaysOffTheUsersVolumes(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Volumes: []corev1.Volume{
		{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}},
	}}}
	container := &corev1.Container{VolumeMounts: []corev1.VolumeMount{
		{Name: "data", MountPath: "/var"}, {Name: "scratch", MountPath: "/work/"}, {Name: "scratch", MountPath: "/shown", ReadOnly: true},
	}}
	assert.Equal(t, []string{"/tmp", "/run", "/work", "/dev/shm", "/dev"}, helperDirs(pod, container))
}
