package helper

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/incontainer/helper/volume"
	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// source is where the agent's JAR comes from. The zero value is the caller's stream.
type source struct {
	// name is a checked JAR in the JVM's file system.
	name string
	size int64
}

// inPlace reports whether the JVM can load the JAR where it is. Files are never laid over a directory of the app's.
func (s *session) inPlace(src source) bool {
	return src.name != "" && settings.IsPlain(src.name) && len(s.Agent.Files) == 0
}

// identify completes the agent's name. For a JAR that is given only by its path, that takes its digest.
func (s *session) identify() (src source, problem *reason.Problem) {
	if s.byDigest && s.Agent.SHA256 == "" {
		src, problem = s.useFile(s.JAR.Path)
	}
	if s.byDigest {
		s.Agent.Name = digestName(s.Agent.SHA256)
	}
	return src, problem
}

// locate prefers a copy that is in the container already: the one named, the pod's own, or an earlier session's.
func (s *session) locate() (source, *reason.Problem) {
	if s.JAR.Size <= 0 {
		return s.useFile(s.JAR.Path)
	}
	if s.JAR.Size > settings.MaxTreeBytes {
		return source{}, agentjar.TooLarge("the JAR", s.JAR.Size)
	}
	if len(s.JAR.Tree) > 1 {
		return source{size: s.JAR.Size}, nil
	}
	candidates := []string{s.JAR.Path}
	for _, home := range startHomes(s.jvm) {
		candidates = append(candidates, volume.JAR(home, s.Agent.Name))
	}
	if workDirOf(s.jvm).isOurs() {
		candidates = append(candidates, path.Join(s.copyDir(), s.tree(s.JAR.Size)[0].Path))
	}
	for _, name := range candidates {
		if name == "" || sizeOf(s.jvm.Path(name)) != s.JAR.Size {
			continue
		}
		if src, problem := s.useFile(name); problem == nil || reason.NoAgentClass.Is(problem) {
			return src, problem
		}
	}
	return source{size: s.JAR.Size}, nil
}

func (s *session) useFile(name string) (source, *reason.Problem) {
	name = s.jvm.Abs(name)
	file := s.jvm.Path(name)
	jar := agentjar.DescribeAs(file, name)
	if jar.Problem == nil && s.Agent.SHA256 != "" && jar.SHA256 != s.Agent.SHA256 {
		return source{}, reason.JARDigestMismatch.With("%s has the digest %s, not %s", name, jar.SHA256, s.Agent.SHA256)
	}
	if problem := agentjar.LiveProblem(jar, name); problem != nil {
		return source{}, problem
	}
	s.Agent.SHA256 = jar.SHA256
	s.Recognize(jar)
	// The JVM follows links too, so the name at their end is the one that counts.
	if s.jvm.Root != "/" {
		name = strings.TrimPrefix(file, s.jvm.Root)
	} else if target, err := filepath.EvalSymlinks(file); err == nil {
		name = target
	}
	return source{name: name, size: jar.Size}, nil
}

// tree lists what is to be copied: the caller's files, or one JAR of this size.
func (s *session) tree(size int64) settings.Tree {
	if len(s.JAR.Tree) > 0 {
		return s.JAR.Tree
	}
	return settings.Tree{{Path: settings.JARName(path.Base(s.JAR.Path)), Size: size, SHA256: s.Agent.SHA256}}
}

// copyDir is named by digest, so that a JAR that the JVM may have open never gets other content.
func (s *session) copyDir() string {
	name := s.Agent.Name
	if s.again {
		name = digestName(s.Agent.SHA256)
	}
	return path.Join(workDirOf(s.jvm).home(name), digestName(s.tree(0).Digest()))
}

// place says where the JVM finds the agent, after copying it if need be.
func (s *session) place(src source) (jar, dir string, err error) {
	if s.inPlace(src) {
		return src.name, path.Dir(src.name), nil
	}
	s.enter(wire.PhaseCopy)
	from, sealed := s.caller.JAR, s.caller.Sealed
	if src.name != "" {
		file, err := os.Open(s.jvm.Path(src.name))
		if err != nil {
			return "", "", err
		}
		defer file.Close() //nolint:errcheck // only read
		from, sealed = file, nil
	}
	if from == nil {
		return "", "", reason.JARMissing.With("the JVM cannot read the JAR, and the caller has none to send")
	}
	tree, dir := s.tree(src.size), s.copyDir()
	for _, file := range tree {
		mode := fs.FileMode(0o400)
		if file.Executable {
			mode = 0o500
		}
		if err := s.write(path.Join(dir, file.Path), &wholeFile{io.LimitedReader{R: from, N: file.Size}, file}, mode, file.SHA256, sealed); err != nil {
			return "", "", err
		}
	}
	jar = path.Join(dir, tree[0].Path)
	return jar, dir, loadsLive(s.jvm.Path(jar))
}

// wholeFile reads one file of a stream, and fails if that ends first.
type wholeFile struct {
	rest io.LimitedReader
	file settings.TreeFile
}

func (w *wholeFile) Read(p []byte) (int, error) {
	n, err := w.rest.Read(p)
	if errors.Is(err, io.EOF) && w.rest.N > 0 {
		err = reason.JARDigestMismatch.With("%s ended after %d bytes, of %d", w.file.Path, w.file.Size-w.rest.N, w.file.Size)
	}
	return n, err
}

// write makes a file of the JVM's, with its directories. Bytes that came sealed need no hash.
func (s *session) write(name string, from io.Reader, mode fs.FileMode, sha256 string, sealed func() bool) error {
	if err := os.MkdirAll(s.jvm.Path(path.Dir(name)), 0o700); err != nil {
		return err
	}
	return atomicfile.Copy(s.jvm.Path(name), from, mode, sha256, sealed)
}

func loadsLive(file string) error {
	const name = "the agent's JAR"
	jar, size, problem := agentjar.Open(file, name)
	if problem == nil {
		problem = agentjar.LiveProblem(agentjar.Classes(jar, size, name), name)
		_ = jar.Close()
	}
	if problem != nil {
		return problem
	}
	return nil
}

// ownOption returns a -javaagent option of the JVM's own that is this very JAR.
func (s *session) ownOption(src source) (own jvm.JavaAgent, found bool) {
	for _, agent := range s.jvm.JavaAgents() {
		if file := s.jvm.Path(agent.JAR); sizeOf(file) == s.tree(src.size)[0].Size && agentjar.Describe(file).SHA256 == s.Agent.SHA256 {
			return agent, true
		}
	}
	return own, false
}

// otherSettings refuses an attach by digest that asks for an argument, a property or a file which the running agent lacks.
func (s *session) otherSettings(record launch.Record) *reason.Problem {
	if !s.byDigest || s.Mode != wire.Attach || record.State == launch.Failed {
		return nil
	}
	// The record of a start does not list its files.
	var tree settings.Tree
	if record.Live {
		tree = s.JAR.Tree
	}
	for _, asked := range launch.Fingerprints(s.Agent, tree) {
		if !slices.Contains(record.Fingerprints, asked) {
			return reason.AgentConflict.With("%v already runs this JAR, with other arguments, properties or files", s.jvm)
		}
	}
	return nil
}

func sizeOf(file string) int64 {
	info, err := os.Stat(file)
	if err != nil {
		return -1
	}
	return info.Size()
}
