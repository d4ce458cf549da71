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
	"remora.dev/remora/internal/protocol/settings"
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
		installSettings(dir, podJSON, info),
	)
}

// Home is the directory of a container's settings and records, which settings.JavaOption names.
func Home(dir, container string) string { return filepath.Join(dir, "containers", container) }

// Records is the directory under a Home that holds an agent's records, one for each JVM.
func Records(home, agent string) string { return filepath.Join(home, "records", agent) }

// JAR is where an agent's JAR lies on the volume that holds a Home.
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
	var errs []error
	for container, agents := range pod.Containers {
		if err := installContainer(dir, container, agents, info); err != nil {
			errs = append(errs, fmt.Errorf("container %q: %w", container, err))
		}
	}
	return errors.Join(errs...)
}

func installContainer(dir, container string, agents []settings.Agent, info settings.PodInfo) error {
	if !launcher.IsFileName(container) {
		return errors.New("the name is not a plain file name")
	}
	home := Home(dir, container)
	errs := []error{sharedDir(home)}
	var content []byte
	for _, agent := range agents {
		if problem := launcher.Validate(agent); problem != nil {
			errs = append(errs, problem)
			continue
		}
		jar := JAR(home, agent.Name)
		entry := launcher.Entry{
			Agent:      agent,
			PodInfo:    info,
			JAR:        jar,
			Receipt:    launcher.ReceiptPath(jar),
			SecretsDir: under(dir, settings.SecretsDir(agent.Name)),
			Records:    Records(home, agent.Name),
		}
		errs = append(errs, sharedDir(entry.Records))
		content = append(content, entry.Encode()...)
	}
	return errors.Join(append(errs, atomicfile.Write(filepath.Join(home, launcher.SettingsName), content, 0o644))...)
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
