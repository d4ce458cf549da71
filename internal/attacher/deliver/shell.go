package deliver

import (
	"context"
	"crypto/rand"
	_ "embed" // for the script
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/attacher/payload"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

//go:embed bootstrap.sh
var bootstrap string

// noExecError says why the helper cannot run in the app's own container, and what the attempt learned.
type noExecError struct {
	cause string
	// user is the container's, if a shell told it.
	user        *user
	tmpReadOnly bool
}

func (e *noExecError) Error() string { return e.cause }

var errNoShell = &noExecError{cause: "has no shell"}

// fullError names a directory that had no room for the helper.
type fullError struct{ dir string }

func (e fullError) Error() string { return e.dir + " is full" }

// byShell streams the helper in and runs its session, all in one exec.
func (r *Runner) byShell(ctx context.Context, s Session) (wire.Result, error) {
	if problem := settings.StorageProblem(0, s.Request.Storage.At("/tmp").Ephemeral); problem != nil {
		return refused(problem), nil
	}
	dirs := helperDirs(s.Pod, look.Container(s.Pod, s.Container))
	for {
		result, err := r.tryShell(ctx, s, dirs)
		var full fullError
		if !errors.As(err, &full) {
			return result, err
		}
		// The JVM needs room in /tmp whichever way the helper comes.
		i := slices.Index(dirs, full.dir)
		if i < 0 || full.dir == "/tmp" {
			return result, reason.DiskFull.With("%s in container %s has no room for the helper", full.dir, s.Container)
		}
		dirs = dirs[i+1:]
	}
}

func (r *Runner) tryShell(ctx context.Context, s Session, dirs []string) (wire.Result, error) {
	token := rand.Text()
	p := start(ctx, r.exec, s.Pod, s.Container, append([]string{"sh", "-c", bootstrap, "remora", token, s.shellFlags()}, dirs...))
	defer p.close()

	var (
		helper  io.Reader
		blocked noExecError
		sending sync.WaitGroup
	)
	for {
		word, rest, err := p.nextWord()
		switch word {
		case "hello":
			helper, err = r.greet(p, rest, &blocked)
		case "send":
			if helper == nil {
				return wire.Result{}, errors.New("the shell asked for the helper before it said hello")
			}
			// A shell that runs out of room speaks before it has read everything. A failed write shows as a failed read.
			sending.Go(func() { _, _ = io.Copy(p.stdin, helper) })
		case "confirm":
			sending.Wait()
			_, err = fmt.Fprintln(p.stdin, token)
		case "ready":
			return p.session(ctx, s)
		case "nojvm":
			if s.Request.Mode == wire.Look {
				return wire.Result{Outcome: wire.Looked, Seen: &wire.Seen{}}, nil
			}
			return refused(reason.NoJVM.With("container %s has no JVM", s.Container)), nil
		case "full":
			return wire.Result{}, fullError{dir: rest}
		case "lacks":
			blocked.cause = "has no " + rest + " command"
			return wire.Result{}, &blocked
		case "nowhere":
			blocked.cause = "has no directory that is both writable and executable"
			return wire.Result{}, &blocked
		}
		if err != nil && helper == nil && isMissingCommand(err) {
			return wire.Result{}, errNoShell
		}
		if err != nil {
			return wire.Result{}, err
		}
	}
}

func (s Session) shellFlags() string {
	flags := "-"
	if s.Speculative || s.Request.Mode == wire.Look {
		flags += "j"
	}
	if s.Transient {
		flags += "t"
	}
	return flags
}

// greet notes what the script found, and tells it which helper it needs.
func (r *Runner) greet(p *process, hello string, learned *noExecError) (io.Reader, error) {
	facts := strings.Fields(hello)
	if len(facts) != 4 {
		return nil, fmt.Errorf("the shell answered %.100q", hello)
	}
	arch := facts[0]
	uid, uidErr := strconv.ParseInt(facts[1], 10, 64)
	gid, gidErr := strconv.ParseInt(facts[2], 10, 64)
	if uidErr == nil && gidErr == nil {
		learned.user = &user{uid: uid, gid: gid}
	}
	learned.tmpReadOnly = facts[3] != "writable"
	if arch == "unknown" {
		learned.cause = "has no uname command"
		return nil, learned
	}
	if !slices.Contains(append([]string{"x86_64", "aarch64"}, payload.Architectures...), arch) {
		return nil, reason.UnsupportedArchitecture.With("the container runs on %.40s", arch)
	}
	helper, err := r.helper(arch)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(p.stdin, "%x %d\n", helper.SHA256[:8], helper.Size)
	return io.NewSectionReader(helper, 0, helper.Size), err
}

// nextWord reads the script's next line, passing over what else a shell or a runtime may print.
func (p *process) nextWord() (word, rest string, err error) {
	const maxNoise = 20
	var noise head
	for range maxNoise {
		line, err := p.stdout.ReadSlice('\n')
		if text, ours := strings.CutPrefix(string(line), "remora "); ours && err == nil {
			word, rest, _ = strings.Cut(strings.TrimSuffix(text, "\n"), " ")
			return word, rest, nil
		}
		_, _ = noise.Write(line)
		if err != nil {
			break
		}
	}
	return "", "", p.failure(errors.New(strings.TrimSpace("the shell gave no answer " + noise.String())))
}

// minScratchBytes keeps the helper out of an emptyDir that it could take over its sizeLimit, for which the pod is evicted.
const minScratchBytes = 10 * settings.HelperBytes

// helperDirs lists where the helper may be put: scratch space that ends with the pod, never the user's data.
func helperDirs(pod *corev1.Pod, container *corev1.Container) []string {
	dirs := []string{"/tmp", "/var/tmp", "/run"}
	for _, mount := range container.VolumeMounts {
		dir := path.Clean(mount.MountPath)
		switch scratch := emptyDir(pod, mount.Name); {
		case scratch == nil:
			dirs = slices.DeleteFunc(dirs, func(d string) bool { return d != "/tmp" && strings.HasPrefix(d+"/", dir+"/") })
		case scratch.SizeLimit != nil && !scratch.SizeLimit.IsZero() && scratch.SizeLimit.Value() < minScratchBytes:
			dirs = slices.DeleteFunc(dirs, func(d string) bool { return strings.HasPrefix(d+"/", dir+"/") })
		case !mount.ReadOnly && !slices.Contains(dirs, dir):
			dirs = append(dirs, dir)
		}
	}
	// These count against the memory limit, so they come last.
	return append(dirs, "/dev/shm", "/dev")
}
