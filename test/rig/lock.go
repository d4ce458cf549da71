package rig

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"remora.dev/remora/test/tools"
)

// hold takes the cluster's readers-writer lock until the test ends. The gate keeps a stream of
// readers from starving a writer.
func (r *Rig) hold(exclusive bool) {
	r.t.Helper()
	mode := syscall.LOCK_SH
	if exclusive {
		mode = syscall.LOCK_EX
	}
	defer r.lock(r.lockName("gate"), syscall.LOCK_EX)()
	r.t.Cleanup(r.lock(r.lockName("use"), mode))
}

func (r *Rig) lockName(purpose string) string {
	return "cluster-" + hash(r.Config.Host) + "-" + purpose
}

// lock takes a lock that all processes see, and returns its release.
func (r *Rig) lock(name string, mode int) func() {
	r.t.Helper()
	dir := filepath.Join(tools.Cache(), "locks")
	r.must(os.MkdirAll(dir, 0o755))
	f, err := os.Create(filepath.Join(dir, name))
	r.must(err)
	for tries := 0; ; tries++ {
		err := syscall.Flock(int(f.Fd()), mode|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			r.must(err)
			return func() { _ = f.Close() }
		}
		if tries == 50 {
			r.t.Logf("Waiting for another test to release %s", f.Name())
		}
		r.pause(100 * time.Millisecond)
	}
}

// cached returns a directory of the cache that fill made for this name, now or in an earlier run.
func (r *Rig) cached(name string, fill func(dir string)) string {
	r.t.Helper()
	defer r.lock(name, syscall.LOCK_EX)()
	dir := filepath.Join(tools.Cache(), name)
	if _, err := os.Stat(dir); err != nil {
		r.must(os.RemoveAll(dir + ".part"))
		r.must(os.Mkdir(dir+".part", 0o755))
		fill(dir + ".part")
		r.must(os.Rename(dir+".part", dir))
	}
	return dir
}

func hash(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
