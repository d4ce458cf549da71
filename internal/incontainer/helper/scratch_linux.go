package helper

import (
	"errors"
	"os"
	"path"
	"strings"
	"time"
)

const scratchPrefix = ".remora-scratch-"

// inScratch gives use the path of a file, as the JVM calls it, in a directory that is gone afterwards.
func (s *session) inScratch(name string, use func(file string) error) error {
	dir, err := s.makeScratch()
	if err != nil {
		return err
	}
	local := s.jvm.Path(dir)
	return errors.Join(use(path.Join(dir, name)), os.RemoveAll(local))
}

// makeScratch returns a new directory, as the JVM calls it.
func (s *session) makeScratch() (string, error) {
	s.sweepScratch()
	local, err := os.MkdirTemp(s.jvm.Path(tmp), scratchPrefix)
	if err != nil {
		return "", fileProblem(err)
	}
	return path.Join(tmp, path.Base(local)), nil
}

// sweepScratch removes what a helper left that was killed. No session lasts as long as such a directory has to be there.
func (s *session) sweepScratch() {
	const oldest = 2 * time.Hour
	for _, name := range entries(s.jvm.Path(tmp)) {
		if !strings.HasPrefix(name, scratchPrefix) {
			continue
		}
		dir := workDir{s.jvm, path.Join(tmp, name)}
		if info, err := os.Lstat(dir.local()); err == nil && dir.isOurs() && time.Since(info.ModTime()) > oldest {
			_ = os.RemoveAll(dir.local()) // What stays is for the next sweep.
		}
	}
}
