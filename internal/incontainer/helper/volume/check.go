package volume

import (
	"io/fs"
	"os"
	"path/filepath"

	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Check describes a carrier's agent. Its files must be readable by every UID, since Copy runs as the app's.
func Check(src, dir string) settings.JAR {
	tree, jar := agentjar.Scan(src, dir)
	sources := []string{src}
	for _, file := range tree {
		sources = append(sources, file.Source)
	}
	return readable(jar, sources...)
}

// CheckFile is Check for a file that Add is to copy.
func CheckFile(src string) settings.JAR { return readable(agentjar.DescribeFile(src), src) }

func readable(jar settings.JAR, sources ...string) settings.JAR {
	if jar.Problem != nil && !reason.JARUnreadable.Is(jar.Problem) {
		return jar
	}
	for _, source := range sources {
		if problem := firstUnreadable(source); problem != nil {
			return settings.JAR{Problem: problem}
		}
	}
	return jar
}

// firstUnreadable names the first directory or file on the way to src, through any links, that some user cannot pass.
func firstUnreadable(src string) *reason.Problem {
	abs, err := filepath.Abs(src)
	if err != nil {
		return reason.Of(err)
	}
	var problem *reason.Problem
	// An error in resolving is one that Describe has met too.
	_, _ = proc.Walk("/", abs, func(step string) {
		info, err := os.Lstat(step)
		if err != nil || problem != nil || info.Mode()&fs.ModeSymlink != 0 {
			return
		}
		need := fs.FileMode(0o444)
		if info.IsDir() {
			need = 0o111
		}
		if info.Mode().Perm()&need != need {
			problem = reason.JARUnreadable.With("not every user can read %s, because %s has mode %04o", src, step, info.Mode().Perm())
		}
	})
	return problem
}
