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

// Check describes a carrier's JAR. It must be readable by every UID, since Copy runs as the app's.
func Check(src string) settings.JAR {
	jar := agentjar.Describe(src)
	if jar.Problem != nil && !reason.JARUnreadable.Is(jar.Problem) {
		return jar
	}
	if problem := firstUnreadable(src); problem != nil {
		return settings.JAR{Problem: problem}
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
