// Command remora-helper runs inside app and carrier containers. It needs no shell, libc or JDK there.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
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
  install [--dir DIR]                write the helper, the launcher and $` + settings.EnvSettings + ` to the shared volume
  add --as PATH FILE LINK [SHA256]   lay a file over an agent's tree, before its copy
  copy [--dir DIR] [--tree DIGEST] [--pinned] JAR LINK [SHA256]
                                     copy an agent's tree to the shared volume, and point LINK at its JAR;
                                     with --pinned, take the digests as given
  check [--dir DIR | --file] JAR     describe an agent, or any file, as JSON
  send [--dir DIR | --file] JAR      write an agent's tree, or any file, to stdout for the attacher
  look [--dir DIR] [--hold] [--mount] [--added NAMES] [--appended OPTION] NAME...
                                     tell which variables the image sets, and what stands against -javaagent;
                                     with --hold, fail if the app would be harmed; with --mount, it gets no -javaagent;
                                     with $` + settings.EnvVariableFile + `, write the variables that the app lacks to a file
  session                            serve one request on stdin and stdout
  record                             do that for a session that asks for a recording or a heap dump
  idle [CONTAINER_ID]                wait until the target container's processes are gone
  wait                               wait for the signal that ends the container
  alive [PROBE]                      exit with 0, for a probe`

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
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.Usage = func() {}
	dir, as, tree, file := flags.String("dir", "", ""), flags.String("as", "", ""), flags.String("tree", "", ""), flags.Bool("file", false, "")
	added, appended, hold := flags.String("added", "", ""), flags.String("appended", "", ""), flags.Bool("hold", false, "")
	mount, pinned := flags.Bool("mount", false, ""), flags.Bool("pinned", false, "")
	if len(args) == 0 || flags.Parse(args[1:]) != nil {
		return errUsage
	}
	// After a failed add or copy the app starts without the agent, and the launcher reports the cause.
	switch command, n := args[0], flags.NArg(); {
	case command == "install" && n == 0:
		return install(cmp.Or(*dir, settings.Dir))
	case command == "add" && (n == 2 || n == 3):
		warn(volume.Add(flags.Arg(0), *as, flags.Arg(1), flags.Arg(2)))
	case command == "copy" && (n == 2 || n == 3):
		warn(volume.Copy(flags.Arg(0), *dir, flags.Arg(1), settings.JAR{SHA256: flags.Arg(2), Tree: *tree}, *pinned))
	case command == "check" && n == 1 && *file:
		return report(volume.CheckFile(flags.Arg(0)))
	case command == "check" && n == 1:
		jar := volume.Check(flags.Arg(0), *dir)
		jar.FromFile = os.Getenv(settings.EnvFileCheck)
		return report(jar)
	case command == "send" && n == 1:
		return volume.Send(os.Stdout, flags.Arg(0), *dir, *file)
	case command == "alive" && n <= 1:
	case command == "look" && n >= 1:
		return look(volume.Look(os.Environ(), flags.Args(), strings.Split(*added, ","), *appended), cmp.Or(*dir, settings.HomesDir), *hold, *mount)
	case command == wire.SessionCommand && n == 0:
		return session()
	case command == recordCommand && n == 0:
		return record()
	case command == wire.WaitCommand && n == 0:
		wait()
	case command == wire.IdleCommand && n <= 1:
		return idle(flags.Arg(0))
	default:
		return errUsage
	}
	return nil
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

// look fails, if it is to hold the pod, so that the app does not start before the pod is replaced.
func look(findings settings.Findings, homes string, hold, mount bool) error {
	if mount {
		findings.NotAtStart = nil
	}
	if text := os.Getenv(settings.EnvVariableFile); text != "" {
		var file settings.VariableFile
		if err := json.Unmarshal([]byte(text), &file); err != nil {
			return fmt.Errorf("%s: %w", settings.EnvVariableFile, err)
		}
		if err := volume.WriteVariables(homes, file, &findings); err != nil {
			return err
		}
	}
	warn(report(findings))
	if hold && findings.Harmful() {
		return errors.New("the app would lose a variable, or not start, with the agent as it was added; Remora will replace this pod")
	}
	return nil
}

func report(result any) error {
	text, err := json.Marshal(result)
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
