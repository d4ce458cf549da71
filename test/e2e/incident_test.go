//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/ratio"
	"remora.dev/remora/test/rig"
	"remora.dev/remora/test/tools"
)

const traceRule = `RULE trace each greeting
CLASS Shop
METHOD greeting
AT EXIT
IF true
DO traceOpen("greetings", "/tmp/greetings.log"); traceln("greetings", "greeted with " + $!)
ENDRULE
`

// TestIncidentOnAHardenedPod needs no operator. The pod is distroless and non-root, and has a read-only root.
// It runs alone, since its app is busy.
func TestIncidentOnAHardenedPod(t *testing.T) {
	r := env.For(t)
	ns, dir := r.Namespace("incident"), t.TempDir()
	command := slices.Concat([]string{rig.Java}, rig.QuickStart, []string{"-Xmx256m", "-cp", "/app:/busy.jar", "app.Busy", "Shop"})
	shop := rig.Deployment(ns, "shop", r.RealJavaImage("busy-shop", command, r.AppLayer(), r.Layer(oci.File{Path: "/busy.jar", Source: jvms.Busy(t), Mode: 0o644})), 1)
	spec := &shop.Spec.Template.Spec
	web := *spec.Containers[0].DeepCopy()
	web.Name, web.Image, web.StartupProbe, web.Ports = "web", r.ShellImage(), nil, nil
	spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem = new(true)
	spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}}
	spec.Containers = append(spec.Containers, web)
	spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	r.Create(shop)
	pod := r.Ready(shop)[0]
	remora := func(args ...string) *exec.Cmd {
		return r.Command(r.Remora(), append(args, "-n", ns, "--image", r.RemoraImage())...)
	}
	must := func(t *testing.T, args ...string) string {
		out, err := rig.Output(remora(args...))
		require.NoError(t, err)
		return out
	}

	t.Run("jcmd shows a deadlock and a histogram", func(t *testing.T) {
		var stderr bytes.Buffer
		cmd := remora("jcmd", "deployment/shop", "Thread.print", "-l")
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(t, err, stderr.String())
		require.Regexp(t, `(?s)Found one Java-level deadlock.*app.Busy.takeBoth`, string(out))
		require.Contains(t, stderr.String(), "pod/"+pod.Name)
		require.Regexp(t, `\d+ +\d+ +java.lang.String`, must(t, "jcmd", "pod/"+pod.Name, "GC.class_histogram"))
		_, err = rig.Output(remora("jcmd", "deployment/shop", "Thread.sprint"))
		require.ErrorContains(t, err, "exit status 1")
		_, err = rig.Output(remora("jcmd", "deployment/shop", "Thread.print", "-c", "web"))
		require.ErrorContains(t, err, "choose another with -c: app")
	})

	t.Run("profile names the hot method twice", func(t *testing.T) {
		for _, file := range []string{"cpu.html", "cpu.jfr"} {
			require.Regexp(t, `^ ?\d+\.\d%  app.Busy.priceBaskets`, must(t, "profile", "deployment/shop", "--duration", "5s", "-o", filepath.Join(dir, file)))
		}
		require.Contains(t, env.For(t).Run(jvms.Tool(t, 17, "jfr"), "print", filepath.Join(dir, "cpu.jfr")), "app.Busy.priceBaskets")
	})

	t.Run("Ctrl-C and a lost connection leave nothing", func(t *testing.T) {
		r := env.For(t)
		recordings := func(want string) func() error {
			return func() error {
				if list := must(t, "jcmd", "deployment/shop", "JFR.check"); !strings.Contains(list, want) {
					return errors.New(list)
				}
				return nil
			}
		}
		for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
			cmd := remora("profile", "deployment/shop", "--duration", "1h", "-o", filepath.Join(dir, "never.html"))
			require.NoError(t, cmd.Start())
			r.Eventually("the recording", recordings("running"))
			require.NoError(t, cmd.Process.Signal(signal))
			require.Error(t, cmd.Wait())
			if signal == os.Interrupt {
				require.NoError(t, recordings("No available recordings")())
			}
			r.Eventually("its end", recordings("No available recordings"))
		}
		must(t, "cp", "pod/"+pod.Name+":/tmp", dir)
		require.DirExists(t, filepath.Join(dir, "tmp"))
		left, err := filepath.Glob(filepath.Join(dir, "tmp", ".remora-*"))
		require.NoError(t, err)
		require.Empty(t, left)
	})

	t.Run("a local Byteman rule, and its output", func(t *testing.T) {
		r, rule := env.For(t), filepath.Join(dir, "trace.btm")
		require.NoError(t, os.WriteFile(rule, []byte(traceRule), 0o600))
		attach := []string{"attach", "pod/" + pod.Name, "--jar", r.Tool("byteman"), "--file", rule, "--args", "script:${agent.dir}/trace.btm", "--timeout", "3m"}
		require.Contains(t, must(t, attach...), "agent loaded")
		require.Contains(t, must(t, attach...), "--again")
		r.Ask(pod, "/")
		must(t, "cp", "pod/"+pod.Name+":/tmp/greetings.log", dir)
		log, err := os.ReadFile(filepath.Join(dir, "greetings.log"))
		require.NoError(t, err)
		require.Contains(t, string(log), "greeted with Hello from the shop")

		jar := filepath.Base(r.Tool("byteman"))
		require.Contains(t, r.WaitEvent(ns, pod.Name, "AttachedByHand").Message, jar)
		require.Regexp(t, pod.Name+` +`+jar+` .*\(by hand\) +Loaded`, r.Run(r.Remora(), "status", "-n", ns))
		require.Len(t, reread(t, r, pod).Spec.EphemeralContainers, 1, "all commands share one")
	})
	requireUnharmed(t, r, pod)
}

// BenchmarkThreadDump repeats a thread dump: by remora jcmd, and by kubectl exec of a jattach that is in the image.
func BenchmarkThreadDump(b *testing.B) {
	r := env.For(b)
	tools.Debian(b, "jattach")
	jattach, err := exec.LookPath("jattach")
	require.NoError(b, err)
	ns := r.Namespace("dump-bench")
	layer := r.Layer(oci.File{Path: "/bin/jattach", Source: jattach, Mode: 0o755})
	withShell := livePod(ns, "shell", r.JavaImage("shop-jattach", rig.AppCommand(), r.AppLayer(), r.ShellLayer(), layer))
	distroless := livePod(ns, "distroless", r.JavaImage("shop-jattach", rig.AppCommand(), r.AppLayer(), layer))
	r.Create(withShell, distroless)
	for _, pod := range []corev1.Pod{readyPod(r, withShell), readyPod(r, distroless)} {
		timed := func(program string, args ...string) func() float64 {
			return func() float64 {
				began := time.Now()
				require.Contains(b, r.Run(program, args...), "Full thread dump")
				return time.Since(began).Seconds()
			}
		}
		ours := timed(r.Remora(), "jcmd", "pod/"+pod.Name, "Thread.print", "-n", ns, "--image", r.RemoraImage())
		b.Logf("the first in %s took %.1f s", pod.Name, ours())
		ratio.Compare(b, pod.Name+"-", "s", 21, ours, timed(r.Tool("kubectl"), "exec", "-n", ns, pod.Name, "-c", "app", "--", "jattach", "1", "jcmd", "Thread.print"))
	}
}
