package helper

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/incontainer/helper/volume"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// source is where the agent's JAR comes from. The zero value is the caller's stream.
type source struct {
	// name is a checked JAR in the JVM's file system.
	name string
	size int64
}

// inPlace reports whether the JVM can load the file where it is. Under the POSIX locale it cannot open a name
// that is not ASCII, and some characters break the URLs and path lists that agents make of it.
func (src source) inPlace() bool { return src.name != "" && isPlain(src.name) }

func isPlain(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`!#%:?\`, r) })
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
	if s.JAR.Size > wire.MaxJARBytes {
		return source{}, agentjar.TooLarge("the JAR", s.JAR.Size)
	}
	candidates := []string{s.JAR.Path}
	for _, home := range startHomes(s.jvm) {
		candidates = append(candidates, volume.JAR(home, s.Agent.Name))
	}
	if workDirOf(s.jvm).isOurs() {
		candidates = append(candidates, s.copyName())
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
	// The JVM follows links too, so the name at their end is the one that counts.
	if s.jvm.Root != "/" {
		name = strings.TrimPrefix(file, s.jvm.Root)
	} else if target, err := filepath.EvalSymlinks(file); err == nil {
		name = target
	}
	return source{name: name, size: jar.Size}, nil
}

// copyName keeps the JAR's file name if it can, since some agents look for themselves by it. The directory is
// named by digest, so that a JAR that the JVM may have open is never replaced.
func (s *session) copyName() string {
	base := path.Base(s.JAR.Path)
	if !strings.HasSuffix(base, ".jar") || !isPlain(base) || len(base) > 200 {
		base = "agent.jar"
	}
	return path.Join(workDirOf(s.jvm).home(s.Agent.Name), digestName(s.Agent.SHA256), base)
}

// place returns the name under which the JVM loads the JAR, after copying it if need be.
func (s *session) place(src source) (string, error) {
	if src.inPlace() {
		return src.name, nil
	}
	s.enter(wire.PhaseCopy)
	from := s.caller.JAR
	if src.name != "" {
		file, err := os.Open(s.jvm.Path(src.name))
		if err != nil {
			return "", err
		}
		defer file.Close() //nolint:errcheck // only read
		from = file
	}
	if from == nil {
		return "", reason.JARMissing.With("the JVM cannot read the JAR, and the caller has none to send")
	}
	name := s.copyName()
	file := s.jvm.Path(name)
	if err := os.MkdirAll(path.Dir(file), 0o700); err != nil {
		return "", err
	}
	if _, err := atomicfile.Copy(file, io.LimitReader(from, src.size), 0o400, s.Agent.SHA256); err != nil {
		return "", err
	}
	return name, loadsLive(file)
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

// ownOption returns the JAR of a -javaagent option of the JVM's own that is this very agent, or "".
func (s *session) ownOption(src source) string {
	for _, agent := range s.jvm.JavaAgents() {
		if file := s.jvm.Path(agent.JAR); sizeOf(file) == src.size && agentjar.Describe(file).SHA256 == s.Agent.SHA256 {
			return agent.JAR
		}
	}
	return ""
}

func sizeOf(file string) int64 {
	info, err := os.Stat(file)
	if err != nil {
		return -1
	}
	return info.Size()
}
