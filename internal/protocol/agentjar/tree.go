package agentjar

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// BuiltDir holds the tree in an image from `remora carrier build`. A JAR in there travels with all of it.
const BuiltDir = "/remora-agent"

// Scan lists an agent's files: all of dir, or with an empty dir the JAR and what its manifest names. Links are followed, and
// only the JAR's own may lead out of the tree. If the agent is of no use, the result has a Problem.
func Scan(jar, dir string) (settings.Tree, settings.JAR) {
	return scanFrom(Describe(jar), jar, dir, true)
}

// ScanKnown is Scan for a JAR whose digest is known, since its image's is. Without hashOthers, the tree has no other digest.
func ScanKnown(jar, dir, sha256 string, hashOthers bool) (settings.Tree, settings.JAR) {
	file, size, problem := Open(jar, jar)
	if problem != nil {
		return nil, settings.JAR{Problem: problem}
	}
	defer file.Close() //nolint:errcheck // only read
	info := Classes(file, size, jar)
	info.SHA256 = sha256
	return scanFrom(info, jar, dir, hashOthers)
}

func scanFrom(info settings.JAR, jar, dir string, hash bool) (settings.Tree, settings.JAR) {
	if info.Problem != nil {
		return nil, info
	}
	s, problem := newScan(jar, dir, info)
	if problem != nil {
		return nil, settings.JAR{Problem: problem}
	}
	if s.hash = hash; s.whole {
		problem = s.addDir(".")
	} else {
		problem = s.addNamed()
	}
	if problem != nil {
		return nil, settings.JAR{Problem: problem}
	}
	info.Root, info.Name, info.Tree, info.TreeSize = s.root, s.tree[0].Path, s.tree.Digest(), s.tree.Size()
	return s.tree, info
}

type scan struct {
	root string
	// whole says that all of root travels.
	whole bool
	hash  bool
	tree  settings.Tree
	// seen holds the paths of files and directories.
	seen map[string]bool
}

func resolve(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func newScan(jar, dir string, info settings.JAR) (*scan, *reason.Problem) {
	source, err := resolve(jar)
	if err != nil {
		return nil, reason.JARUnreadable.With("cannot read %s: %v", jar, err)
	}
	if dir == "" && strings.HasPrefix(source, BuiltDir+"/") {
		dir = BuiltDir
	}
	s := &scan{whole: dir != ""}
	if s.root, err = resolve(cmp.Or(dir, filepath.Dir(source))); err != nil {
		return nil, reason.AgentTreeInvalid.With("cannot read the directory: %v", err)
	}
	name, inside := s.relative(source)
	if !inside {
		return nil, reason.AgentTreeInvalid.With("the JAR %s is not in %s", source, dir)
	}
	s.seen = map[string]bool{name: true}
	name = path.Join(path.Dir(name), settings.JARName(path.Base(name)))
	if !settings.IsPlain(name) || !settings.IsTreePath(name) {
		return nil, reason.AgentTreeInvalid.With("a JVM cannot load a JAR by the path %q", name)
	}
	s.seen[name], s.tree = true, settings.Tree{{Path: name, Size: info.Size, SHA256: info.SHA256, Source: source}}
	return s, nil
}

func (s *scan) relative(source string) (name string, inside bool) {
	name, err := filepath.Rel(s.root, source)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

func (s *scan) local(name string) string { return filepath.Join(s.root, filepath.FromSlash(name)) }

// addNamed follows the manifests of the JAR and of the JARs that it names. Like the JVM, it passes over what is missing.
func (s *scan) addNamed() *reason.Problem {
	for i := 0; i < len(s.tree); i++ {
		jar := s.tree[i]
		for _, entry := range classPath(jar) {
			name := path.Join(path.Dir(jar.Path), entry)
			info, err := os.Stat(s.local(name))
			switch inside := name != "." && filepath.IsLocal(name); {
			case err != nil, !inside && info.IsDir():
				// "." and ".." would be a whole image, or a user's home.
			case !inside:
				return reason.AgentTreeInvalid.With("the manifest of %s names %s, which is outside %s", jar.Path, entry, s.root)
			default:
				if problem := s.add(name); problem != nil {
					return problem
				}
			}
		}
	}
	return nil
}

// classPath returns the relative paths in a JAR's manifest. Absolute ones are for the app's own file system.
func classPath(jar settings.TreeFile) (paths []string) {
	file, err := os.Open(jar.Source)
	if err != nil {
		return nil
	}
	defer file.Close()                          //nolint:errcheck // only read
	manifest, _ := ReadManifest(file, jar.Size) // What is no JAR names nothing.
	for entry := range strings.FieldsSeq(manifest["class-path"] + " " + manifest["boot-class-path"]) {
		if name, err := url.PathUnescape(entry); err == nil && !path.IsAbs(name) && !strings.Contains(name, ":") {
			paths = append(paths, name)
		}
	}
	return paths
}

func (s *scan) addDir(name string) *reason.Problem {
	entries, err := os.ReadDir(s.local(name))
	if err != nil {
		return reason.JARUnreadable.With("cannot read the agent's directory: %v", err)
	}
	for _, entry := range entries {
		if problem := s.add(path.Join(name, entry.Name())); problem != nil {
			return problem
		}
	}
	return nil
}

// add takes a file or a directory. The limits also end a loop of links.
func (s *scan) add(name string) *reason.Problem {
	if s.seen[name] {
		return nil
	}
	s.seen[name] = true
	source, err := resolve(s.local(name))
	if _, inside := s.relative(source); err != nil || !inside {
		return reason.AgentTreeInvalid.With("the link %s leads to nothing inside %s", s.local(name), s.root)
	}
	switch info, err := os.Stat(source); {
	case len(s.seen) > settings.MaxTreeFiles:
		return reason.AgentTreeInvalid.With("%s has over %d files and directories", s.root, settings.MaxTreeFiles)
	case !settings.IsTreePath(name):
		return reason.AgentTreeInvalid.With("the path %.80q in %s is over %d bytes, or is not UTF-8", name, s.root, settings.MaxPathBytes)
	case err == nil && info.IsDir():
		return s.addDir(name)
	}
	var problem *reason.Problem
	s.tree, problem = with(s.tree, name, source, s.hash)
	return problem
}

// With returns a tree that has the file source at the path name, in place of any other but the JAR.
func With(tree settings.Tree, name, source string) (settings.Tree, *reason.Problem) {
	return with(tree, name, source, true)
}

func with(tree settings.Tree, name, source string, hash bool) (settings.Tree, *reason.Problem) {
	if !settings.IsTreePath(name) || (len(tree) > 0 && tree[0].Path == name) {
		return nil, reason.AgentTreeInvalid.With("%q is not a clean path inside the agent's directory, other than its JAR's", name)
	}
	tree = slices.DeleteFunc(tree, func(other settings.TreeFile) bool { return other.Path == name })
	info, err := os.Stat(source)
	if err == nil && tree.Size()+info.Size() > settings.MaxTreeBytes {
		return nil, reason.AgentTreeInvalid.With("with %s the agent's files are over the limit of %d MiB", source, settings.MaxTreeBytes>>20)
	}
	content := describeFile(source, hash)
	if content.Problem != nil {
		return nil, content.Problem
	}
	return append(tree, settings.TreeFile{Path: name, Size: content.Size, SHA256: content.SHA256, Executable: err == nil && info.Mode()&0o100 != 0, Source: source}), nil
}
