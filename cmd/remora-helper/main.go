// Command remora-helper runs inside app and carrier containers. It needs no shell, libc or JDK there.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"remora.dev/remora/internal/incontainer/helper/volume"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

const usage = `usage: remora-helper COMMAND
  install [--dir DIR]     write the helper, the launcher and $` + settings.EnvSettings + ` to the shared volume
  copy SRC DST [SHA256]   copy an agent's JAR to the shared volume
  check SRC               describe an agent's JAR, as JSON
  session                 serve one request on stdin and stdout
  idle [CONTAINER_ID]     wait until the target container's processes are gone`

const terminationLog = "/dev/termination-log"

var errUsage = errors.New(usage)

func main() {
	switch err := run(os.Args[1:]); {
	case errors.Is(err, errUsage):
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(2)
	case err != nil:
		warn(err)
		os.Exit(1)
	}
}

func run(args []string) error {
	arg := func(i int) string {
		if i < len(args) {
			return args[i]
		}
		return ""
	}
	switch command, n := arg(0), len(args)-1; {
	case command == "install" && n == 0:
		return install(settings.Dir)
	case command == "install" && n == 2 && arg(1) == "--dir":
		return install(arg(2))
	case command == "install" && n == 1 && strings.HasPrefix(arg(1), "--dir="):
		return install(strings.TrimPrefix(arg(1), "--dir="))
	case command == "copy" && (n == 2 || n == 3):
		// The app starts without the agent, and the launcher reports the cause.
		warn(volume.Copy(arg(1), arg(2), arg(3)))
		return nil
	case command == "check" && n == 1:
		return check(arg(1))
	case command == wire.SessionCommand && n == 0:
		return session()
	case command == wire.IdleCommand && n <= 1:
		return idle(arg(1))
	default:
		return errUsage
	}
}

func warn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "remora-helper:", err)
	}
}

// install fails only if there is no launcher, when the JVM could not start anyway and a retry is the best hope.
func install(dir string) error {
	err := volume.Install(dir, "/proc/self/exe", os.Getenv(settings.EnvSettings), settings.PodInfo{
		PodName:  os.Getenv(settings.EnvPodName),
		PodUID:   os.Getenv(settings.EnvPodUID),
		PodIP:    os.Getenv(settings.EnvPodIP),
		NodeName: os.Getenv(settings.EnvNodeName),
		NodeIP:   os.Getenv(settings.EnvNodeIP),
	})
	if _, missing := os.Stat(filepath.Join(dir, launcher.JARName)); missing != nil {
		return err
	}
	warn(err)
	return nil
}

func check(src string) error {
	text, err := json.Marshal(volume.Check(src))
	if err != nil {
		return err
	}
	// The kubelet makes this file. Outside a pod there is none, and stdout is enough.
	if log, err := os.OpenFile(terminationLog, os.O_WRONLY|os.O_TRUNC, 0); err == nil {
		_, err = log.Write(text)
		warn(errors.Join(err, log.Close()))
	}
	_, err = fmt.Printf("%s\n", text)
	return err
}
