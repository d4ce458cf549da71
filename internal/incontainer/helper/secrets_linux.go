package helper

import (
	"bytes"
	"context"
	"os"
	"path"
	"strings"

	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/wire"
)

// refresh reports on an agent that the JVM has, after renewing its secret files if we keep them.
func (s *session) refresh(ctx context.Context, record launch.Record) wire.Result {
	work := workDirOf(s.jvm)
	if s.Mode == wire.Inspect || s.DryRun || len(s.Secrets) == 0 || record.SecretsDir != work.secrets(s.Agent.Name) {
		return s.report(record, wire.AlreadyLoaded)
	}
	lock, err := work.lock(ctx)
	if err == nil {
		err = writeSecrets(s.jvm.Path(work.home(s.Agent.Name)), s.Secrets)
		_ = lock.Close()
	}
	result := s.report(record, wire.AlreadyLoaded)
	if err != nil && result.HasAgent() {
		result.Problem = fileProblem(err)
	}
	return result
}

// writeSecrets makes home/secrets hold exactly these files. It is a link that one rename moves to a new directory,
// so a key is never seen beside another key's certificate.
func writeSecrets(home string, files map[string][]byte) error {
	const prefix = "secrets."
	link := path.Join(home, "secrets")
	if holds(link, files) {
		return nil
	}
	// The set in use stays for one more round, for a reader that has already followed the link.
	current, _ := os.Readlink(link)
	for _, name := range entries(home) {
		if strings.HasPrefix(name, prefix) && name != current {
			if err := os.RemoveAll(path.Join(home, name)); err != nil {
				return err
			}
		}
	}
	dir, err := os.MkdirTemp(home, prefix)
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(path.Join(dir, name), content, 0o400); err != nil {
			return err
		}
	}
	draft := path.Join(home, prefix+"link")
	if err := os.Symlink(path.Base(dir), draft); err != nil {
		return err
	}
	return os.Rename(draft, link)
}

// holds spares an agent that watches its files from reloading what has not changed.
func holds(dir string, files map[string][]byte) bool {
	for name, want := range files {
		if have, err := os.ReadFile(path.Join(dir, name)); err != nil || !bytes.Equal(have, want) {
			return false
		}
	}
	return len(entries(dir)) == len(files)
}
