package volume

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Look runs in the app's image, with the app's variables and none of Remora's. It sorts those that are asked about, of which
// the app's container is given the added ones. If appended is set, it is put after the app's _JAVA_OPTIONS. The image's own command
// cannot be seen from here.
func Look(environ, asked, added []string, appended string) settings.Findings {
	findings := settings.Findings{Variables: settings.VariablesIn(environ, asked)}
	var runtime jvm.JVM
	if java := findJava(environ); java != "" {
		runtime = jvm.Installed(java)
	}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if jvmopts.HoldsOptions(name) {
			runtime.Options = append(runtime.Options, jvmopts.Words(value)...)
		}
		if value != "" && slices.Contains(added, name) {
			findings.Hidden = append(findings.Hidden, name)
		}
		if name == jvmopts.JavaOptions && appended != "" && runtime.Major() == 8 && !jvmopts.FitsJDK8(value+" "+appended) {
			findings.NotAtStart = reason.OptionsUnsafe.With("with -javaagent, %s would pass JDK 8's limits", name)
		}
	}
	findings.NotAtStart = cmp.Or(runtime.NotAtStart(), findings.NotAtStart)
	return findings
}

// WriteVariables gives the app those of Remora's variables that it lacks, in a file under homes. It leaves -javaagent out if the JVM
// would not start with it, and notes that in the findings.
func WriteVariables(homes string, file settings.VariableFile, findings *settings.Findings) error {
	lacks := func(name string) bool { return slices.Contains(findings.Lacks, name) }
	var text strings.Builder
	if free := slices.IndexFunc(file.OptionIn, lacks); free >= 0 && findings.NotAtStart == nil {
		text.WriteString(file.Line(file.OptionIn[free], settings.JavaOption(file.Container)))
	} else {
		findings.NoOption = len(file.OptionIn) > 0
	}
	for _, name := range slices.Sorted(maps.Keys(file.Values)) {
		if lacks(name) {
			text.WriteString(file.Line(name, file.Values[name]))
		}
	}
	// The kubelet starts no container whose file is missing, so even an empty one is written.
	return atomicfile.Write(filepath.Join(homes, settings.VariableFileName(file.Container)), []byte(text.String()), 0o644)
}

// findJava returns the first java on the PATH, or "".
func findJava(environ []string) string {
	for _, entry := range environ {
		if dirs, isPath := strings.CutPrefix(entry, "PATH="); isPath {
			for _, dir := range filepath.SplitList(dirs) {
				if _, err := os.Stat(filepath.Join(dir, "java")); err == nil {
					return filepath.Join(dir, "java")
				}
			}
		}
	}
	return ""
}
