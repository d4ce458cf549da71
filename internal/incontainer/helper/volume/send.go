package volume

import (
	"io"

	"remora.dev/remora/internal/protocol/agentjar"
)

// Send writes the agent at src and dir for agentjar.Receive. With anyFile, src is one file that need not be a JAR.
func Send(to io.Writer, src, dir string, anyFile bool) error {
	if anyFile {
		tree, problem := agentjar.With(nil, "file", src)
		if problem != nil {
			return problem
		}
		return agentjar.Send(to, tree)
	}
	tree, jar := agentjar.Scan(src, dir)
	if jar.Problem != nil {
		return jar.Problem
	}
	return agentjar.Send(to, tree)
}
