package proc

import (
	"errors"
	"os"
	"path"
	"strings"
)

// maxLinks is the kernel's own limit.
const maxLinks = 40

// Resolve returns the path by which this process reaches the file that a process with another root calls name.
// Joining the two is not enough: an absolute link under /proc/PID/root would lead into our own file system.
// The file need not exist.
func Resolve(root, name string) string {
	if root == "/" {
		return name
	}
	// After a loop of links the path is empty, so that opening it fails.
	resolved, _ := Walk(root, name, func(string) {})
	return resolved
}

// Walk is Resolve that calls visit with each directory, link and file that it passes.
func Walk(root, name string, visit func(step string)) (string, error) {
	at, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		if next == at {
			continue
		}
		if next == "/" {
			// The root may be a link itself, as /proc/PID/root is.
			at = next
			continue
		}
		step := path.Join(root, next)
		visit(step)
		target, err := os.Readlink(step)
		if err != nil {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return "", errors.New("too many links in " + name)
		}
		if path.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return path.Join(root, at), nil
}
