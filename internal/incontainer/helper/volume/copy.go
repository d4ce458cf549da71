package volume

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// OnlyTree names the tree beside a link for which Install made none.
const OnlyTree = "files"

// Copy fills each tree beside link with the agent at src and dir, and points link at its JAR. The digests that want has must
// match. It leaves a receipt, which tells the launcher the JAR or the first problem of this agent's init containers.
// A pinned image has what its check found, so nothing of it is hashed.
func Copy(src, dir, link string, want settings.JAR, pinned bool) error {
	if problem := earlierProblem(link); problem != nil {
		return problem
	}
	tree, jar := scan(src, dir, want, pinned)
	switch {
	case want.SHA256 != "" && jar.Problem == nil && jar.SHA256 != want.SHA256:
		return fail(link, reason.JARDigestMismatch.With("the JAR has the digest %s, not %s", jar.SHA256, want.SHA256))
	case want.Tree != "" && jar.Problem == nil && jar.Tree != want.Tree:
		return fail(link, reason.JARDigestMismatch.With("the agent's files have the digest %s, not %s", jar.Tree, want.Tree))
	case jar.Problem != nil:
		return fail(link, jar.Problem)
	}
	trees, err := spread(tree, link)
	if err == nil {
		_ = os.Remove(link) // If it stays, linking fails.
		err = os.Symlink(filepath.Join(trees[0], jar.Name), link)
	}
	if err != nil {
		return fail(link, copyProblem(link, err))
	}
	return atomicfile.Write(launch.ReceiptPath(link), launch.Receipt(jar), 0o644)
}

func scan(src, dir string, want settings.JAR, pinned bool) (settings.Tree, settings.JAR) {
	if !pinned {
		return agentjar.Scan(src, dir)
	}
	tree, jar := agentjar.ScanKnown(src, dir, want.SHA256, false)
	jar.Tree = want.Tree
	return tree, jar
}

// Add puts one file, which must have this digest if it is set, at name in each tree beside link. It comes before Copy.
func Add(src, name, link, sha256 string) error {
	tree, problem := agentjar.With(nil, name, src)
	if problem == nil && sha256 != "" && tree[0].SHA256 != sha256 {
		problem = reason.JARDigestMismatch.With("%s has the digest %s, not %s", src, tree[0].SHA256, sha256)
	}
	if problem == nil {
		_, err := spread(tree, link)
		problem = copyProblem(link, err)
	}
	if problem != nil {
		return fail(link, problem)
	}
	return nil
}

// spread copies files to the first tree beside link, and links them into the others. It returns the trees' names.
// A file that is there stays: it was laid over the tree, or is from an earlier run of the init containers.
func spread(files settings.Tree, link string) (trees []string, err error) {
	parent := filepath.Dir(link)
	entries, _ := os.ReadDir(parent) // A missing directory is made below.
	for _, entry := range entries {
		if entry.IsDir() {
			trees = append(trees, entry.Name())
		}
	}
	if len(trees) == 0 {
		trees = []string{OnlyTree}
	}
	for _, file := range files {
		first := filepath.Join(parent, trees[0], file.Path)
		for _, tree := range trees {
			name := filepath.Join(parent, tree, file.Path)
			if _, err := os.Lstat(name); err == nil {
				continue
			}
			if err = sharedDir(filepath.Dir(name)); err == nil && name == first {
				err = copyFile(file, name)
			} else if err == nil {
				err = os.Link(first, name)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return trees, nil
}

func copyFile(file settings.TreeFile, name string) error {
	from, err := os.Open(file.Source)
	if err != nil {
		return err
	}
	defer from.Close() //nolint:errcheck // only read
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	return atomicfile.Copy(name, from, mode, "", nil)
}

func copyProblem(link string, err error) *reason.Problem {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return reason.DiskFull.With("there is no room in %s", filepath.Dir(link))
	}
	return reason.AgentFilesMissing.With("%v", err)
}

func earlierProblem(link string) *reason.Problem {
	receipt, _ := os.ReadFile(launch.ReceiptPath(link)) // No receipt, no problem.
	return launch.ReceiptProblem(receipt)
}

// fail leaves a problem where the launcher reports it.
func fail(link string, problem *reason.Problem) error {
	return errors.Join(problem, sharedDir(filepath.Dir(link)),
		atomicfile.Write(launch.ReceiptPath(link), launch.Receipt(settings.JAR{Problem: problem}), 0o644))
}
