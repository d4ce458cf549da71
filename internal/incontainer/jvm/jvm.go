// Package jvm finds JVMs and learns about them from outside, without touching them.
package jvm

import (
	"cmp"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/agentjar"
)

// JVM is a process that has a Java virtual machine in it.
type JVM struct {
	proc.Process
	Command
	// Root is the path of its root directory, or "" if we may not enter it.
	Root   string
	OpenJ9 bool
	// Version is "" if its runtime does not tell, or we may not look.
	Version string
	// NoInstrument is set if its runtime is known to lack the java.instrument module.
	NoInstrument bool
	// Embedded is set if another program than the java launcher started it.
	Embedded bool
}

// maxTextBytes bounds the files that a JVM's options name.
const maxTextBytes = 1 << 20

// Describe reports whether a process is a JVM. Its name proves nothing either way; its libraries do.
func Describe(p proc.Process) (JVM, bool) {
	j := JVM{Process: p}
	maps, err := p.File("maps")
	library := proc.MappedFile(maps, "libjvm.so")
	j.OpenJ9 = proc.MappedFile(maps, "libj9vm") != ""
	if library == "" && (err == nil || !p.HasThread("VM Thread") && !p.HasThread("Attach API wait loop") && p.Name != "java") {
		return j, false
	}
	j.Root = p.Root()
	j.Command = parseCommand(p.Strings("cmdline"), p.Strings("environ"), j.text)
	if library != "" {
		j.readRuntime(library)
		j.Embedded = proc.MappedFile(maps, "libjli.so") == ""
	}
	if j.Embedded {
		// Its arguments are its own, and may be secret.
		j.Main, j.IsJAR = p.Name, false
	}
	return j, true
}

// Installed describes the runtime that a java command belongs to, as far as that can be told with no process.
func Installed(java string) JVM {
	j := JVM{Root: "/"}
	if binary, err := filepath.EvalSymlinks(java); err == nil {
		home := path.Dir(path.Dir(binary))
		if j.readRuntime(path.Join(home, "lib/server/libjvm.so")); j.exists(home+"/lib/rt.jar") || j.exists(home+"/jre/lib/rt.jar") {
			j.Version = cmp.Or(j.Version, "1.8")
		}
	}
	return j
}

// Born is when the virtual machine started, in the clock ticks of Process.Start, or 0. A process that restarts itself by exec
// keeps its own start.
func (j JVM) Born() uint64 { return j.ThreadStart("VM Thread") }

// Path returns the path by which we reach a file that the JVM calls name, or "" if there is none.
func (j JVM) Path(name string) string {
	if j.Root == "" {
		return ""
	}
	return proc.Resolve(j.Root, j.Abs(name))
}

// Abs makes a name absolute, as the JVM would.
func (j JVM) Abs(name string) string {
	if path.IsAbs(name) {
		return name
	}
	cwd, _ := os.Readlink(j.Process.Path("cwd")) // If it is hidden, the root is the best guess.
	return path.Join("/", cwd, name)
}

// Major is the Java release, such as 8 or 17, or 0 if it is unknown.
func (j JVM) Major() int {
	digits := strings.TrimPrefix(j.Version, "1.")
	if end := strings.IndexFunc(digits, func(r rune) bool { return r < '0' || r > '9' }); end >= 0 {
		digits = digits[:end]
	}
	major, _ := strconv.Atoi(digits)
	return major
}

// String names the JVM in a message.
func (j JVM) String() string { return "JVM " + strconv.Itoa(j.PID) }

func (j *JVM) readRuntime(library string) {
	// The library is in lib/server or, in a JDK 8, as deep as jre/lib/amd64/server.
	lib := path.Dir(path.Dir(library))
	for home, up := lib, 0; up < 3 && j.Version == ""; up++ {
		home = path.Dir(home)
		release := j.text(path.Join(home, "release"))
		j.Version = releaseValue(release, "JAVA_VERSION")
		modules := strings.Fields(releaseValue(release, "MODULES"))
		j.NoInstrument = len(modules) > 0 && !slices.Contains(modules, "java.instrument")
	}
	switch {
	case j.Version != "":
	case j.exists(path.Join(path.Dir(lib), "rt.jar")):
		// Many builds of 8 have no release file, and no later one has rt.jar.
		j.Version = "1.8"
	case j.exists(path.Join(lib, "libjava.so")):
		j.Version = j.manifest(path.Join(lib, "jrt-fs.jar"))["implementation-version"]
		j.NoInstrument = !j.exists(path.Join(lib, "libinstrument.so"))
	}
}

func releaseValue(release, name string) string {
	for line := range strings.Lines(release) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return strings.Trim(value, "\"\r\n")
		}
	}
	return ""
}

func (j JVM) exists(name string) bool {
	_, err := os.Stat(j.Path(name))
	return err == nil
}

// text returns a small regular file of the JVM's, or "".
func (j JVM) text(name string) string {
	file, _, problem := agentjar.Open(j.Path(name), name)
	if problem != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // only read
	content, _ := io.ReadAll(io.LimitReader(file, maxTextBytes))
	return string(content)
}

// manifest returns the main attributes of one of the JVM's JARs, or none. An app's JAR has no size limit.
func (j JVM) manifest(jar string) map[string]string {
	info, err := os.Stat(j.Path(jar))
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(j.Path(jar))
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	attributes, _ := agentjar.ReadManifest(file, info.Size())
	return attributes
}

func (j JVM) runs(wanted string) bool {
	return j.Runs(wanted, nil) || j.IsJAR && j.Runs(wanted, j.manifest(j.Main))
}
