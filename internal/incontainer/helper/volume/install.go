// Package volume fills the volume from which a pod's JVMs load their agents at start.
//
// Its functions run in init containers, where a failure would block the pod. So each does all that it can,
// and leaves the cause of the rest where the launcher reports it.
package volume

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Install writes the launcher, the helper (a copy of the file self) and each container's settings under dir.
// podJSON is a settings.Pod, or empty. Repeating it is harmless.
func Install(dir, self, podJSON string, info settings.PodInfo) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := sharedDir(dir); err != nil {
		return err
	}
	// The launcher goes first: without it no JVM of the pod starts.
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, launcher.JARName), launcher.JAR, 0o644),
		installHelper(self, under(dir, settings.HelperPath)),
		sharedDir(filepath.Join(dir, "agents")),
		sharedDir(under(dir, settings.HomesDir)),
		atomicfile.Write(filepath.Join(dir, settings.FileCheckName), []byte(settings.VariableFile{}.Line(settings.EnvFileCheck, settings.FileCheckValue)), 0o644),
		installSettings(dir, podJSON, info),
	)
}

// JAR is the link to an agent's JAR on the volume that holds a launch.Home.
func JAR(home, agent string) string {
	return under(filepath.Dir(filepath.Dir(home)), settings.JARPath(agent))
}

// under moves one of the paths of package settings to another directory than settings.Dir.
func under(dir, path string) string { return dir + strings.TrimPrefix(path, settings.Dir) }

func installHelper(self, path string) error {
	binary, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, binary, 0o755)
}

func installSettings(dir, podJSON string, info settings.PodInfo) error {
	if strings.TrimSpace(podJSON) == "" {
		return nil
	}
	var pod settings.Pod
	if err := json.Unmarshal([]byte(podJSON), &pod); err != nil {
		return fmt.Errorf("%s is not valid: %w", settings.EnvSettings, err)
	}
	// What failed in an earlier run of the init containers may work in this one.
	receipts, err := filepath.Glob(launch.ReceiptPath(under(dir, settings.JARPath("*"))))
	errs := []error{err}
	for _, receipt := range receipts {
		errs = append(errs, os.Remove(receipt))
	}
	for container, agents := range pod.Containers {
		if err := installContainer(dir, container, agents, info); err != nil {
			errs = append(errs, fmt.Errorf("container %q: %w", container, err))
		}
	}
	return errors.Join(errs...)
}

func installContainer(dir, container string, agents []settings.Agent, info settings.PodInfo) error {
	if !launch.IsFileName(container) {
		return errors.New("the name is not a plain file name")
	}
	home := launch.Home(dir, container)
	errs := []error{sharedDir(home)}
	var content []byte
	for _, agent := range agents {
		if problem := launch.Validate(agent); problem != nil {
			errs = append(errs, problem)
			continue
		}
		jar := JAR(home, agent.Name)
		entry := launch.Entry{
			Agent: agent, PodInfo: info, JAR: jar, Receipt: launch.ReceiptPath(jar), Records: launch.Records(home, agent.Name),
			Off: filepath.Join(under(dir, settings.OffDir), agent.Name),
			Dirs: settings.Dirs{
				Agent:   filepath.Join(filepath.Dir(jar), container),
				Work:    launch.Work(home, agent.Name),
				Secrets: under(dir, settings.SecretsDir(agent.Name)),
			},
		}
		errs = append(errs, sharedDir(entry.Records), sharedDir(entry.Dirs.Agent), sharedDir(entry.Dirs.Work))
		if err := installFiles(entry, under(dir, settings.FilesDir(agent.Name))); err != nil {
			errs = append(errs, fail(jar, reason.AgentFilesMissing.With("%v", err)))
		}
		if !agent.FilesOnly {
			content = append(content, entry.Encode()...)
		}
	}
	return errors.Join(append(errs, atomicfile.Write(filepath.Join(home, launch.SettingsName), content, 0o644))...)
}

// installFiles writes an agent's text files ahead of its tree, which then leaves them alone. It reads those of ConfigMaps from
// mounted into the entry. A copy of each stays, since a pod may outlive the revision's ConfigMap.
func installFiles(entry launch.Entry, mounted string) error {
	for i := range entry.Agent.Files {
		file := &entry.Agent.Files[i]
		if file.Key != "" {
			kept := entry.JAR + "." + file.Key
			text, err := os.ReadFile(filepath.Join(mounted, file.Key))
			if err == nil {
				err = atomicfile.Write(kept, text, 0o644)
			} else {
				text, err = os.ReadFile(kept)
			}
			if err != nil {
				return fmt.Errorf("the text of %s was not mounted, or could not be copied", file.Path)
			}
			file.Text = string(text)
		}
		name := entry.TextPath(*file)
		if err := errors.Join(sharedDir(filepath.Dir(name)), atomicfile.Write(name, entry.Text(*file), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// sharedDir makes a directory and its missing parents writable by all, like the emptyDir that holds them:
// the pod's containers may each have another UID.
func sharedDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := sharedDir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return err
	}
	return os.Chmod(path, 0o777)
}
