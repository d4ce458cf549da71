// Package files keeps agents' files on the attacher's disk. They come over exec from a pod that runs the carrier image, so the attacher
// needs no registry credentials, and that pod needs no network.
package files

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

const (
	// Patience is how long files may take to come, before that is reported as a problem.
	Patience = time.Minute
	// inUse is how long files stay after their last use, whatever else needs the room. No session lasts longer.
	inUse = 15 * time.Minute
)

// Files are those of one revision. They must not be changed.
type Files struct {
	Tree settings.Tree
	// text maps the plan.TextKey of each file from a ConfigMap to where it is stored.
	text map[string]string
}

// Cache is safe for concurrent use.
type Cache struct {
	dir   string
	limit int64

	mu      sync.Mutex
	entries map[key]*entry
	// firstMiss and failure map a key to when its files were first missed, and to why they last did not come.
	firstMiss, failure *cache.Expiring
}

// key names the carrier whose pod sent the files, and not only their digest. A tenant can make their own image check report any digest,
// and so would get the files of another.
type key struct {
	source  types.UID
	content string
}

type entry struct {
	namespace, dir string
	size           int64
	used           time.Time
	// files is nil while they are being fetched.
	files *Files
}

// NewCache returns a Cache that keeps at most limit bytes in dir, and at most half of that for one namespace.
func NewCache(dir string, limit int64) *Cache {
	return &Cache{dir: dir, limit: limit, entries: map[key]*entry{}, firstMiss: cache.NewExpiring(), failure: cache.NewExpiring()}
}

func keyOf(source *v1alpha1.AgentCarrier, checked *v1alpha1.CheckedCarrier) key {
	return key{source.UID, plan.Content(checked)}
}

// Get returns the files of a checked revision that have come from the pod of the carrier source, or says why there are none.
func (c *Cache) Get(source *v1alpha1.AgentCarrier, checked *v1alpha1.CheckedCarrier) (*Files, *reason.Problem) {
	k := keyOf(source, checked)
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := c.entries[k]; held != nil && held.files != nil {
		held.used = clock.Now()
		return held.files, nil
	}
	since, missed := c.firstMiss.Get(k)
	if !missed {
		since = clock.Now()
	}
	c.firstMiss.Set(k, since, time.Hour)
	if clock.Since(since.(time.Time)) < Patience {
		return nil, reason.AgentFilesPending.With("the attacher is getting the files of agent %s", source.Name)
	}
	cause, failed := c.failure.Get(k)
	if !failed {
		cause = "no pod that holds them is running"
	}
	return nil, reason.AgentFilesUnavailable.With("the files of agent %s have not come from namespace %s: %v", source.Name, source.Namespace, cause)
}

// Fetch gets the files of one of a carrier's revisions, unless it has them, and reports whether they are new. No two calls for one
// carrier may overlap.
func (c *Cache) Fetch(ctx context.Context, source *v1alpha1.AgentCarrier, checked *v1alpha1.CheckedCarrier, from Pod) (fetched bool, err error) {
	k := keyOf(source, checked)
	room, err := c.reserve(k, source.Namespace, sizeOf(checked))
	if room == nil && err == nil {
		return false, nil
	}
	var files *Files
	if err == nil {
		files, err = receive(ctx, from, room.dir, source, checked)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.failure.Set(k, err, time.Hour)
		return false, errors.Join(err, c.remove(k))
	}
	room.files = files
	room.used = clock.Now()
	c.firstMiss.Delete(k)
	c.failure.Delete(k)
	return true, nil
}

// reserve makes an entry, and room for it. It returns nil if there is one already.
func (c *Cache) reserve(k key, namespace string, size int64) (*entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[k] != nil {
		return nil, nil
	}
	leastRecent := slices.SortedFunc(maps.Keys(c.entries), func(a, b key) int { return c.entries[a].used.Compare(c.entries[b].used) })
	for _, old := range leastRecent {
		if c.fits(namespace, size) {
			break
		}
		if held := c.entries[old]; held.files != nil && clock.Since(held.used) > inUse {
			if err := c.remove(old); err != nil {
				return nil, err
			}
		}
	}
	if !c.fits(namespace, size) {
		return nil, fmt.Errorf("the attacher's cache of %d MiB has no room for %d MiB more from this namespace", c.limit>>20, size>>20)
	}
	dir, err := os.MkdirTemp(c.dir, "")
	if err != nil {
		return nil, err
	}
	c.entries[k] = &entry{namespace: namespace, dir: dir, size: size}
	return c.entries[k], nil
}

// fits reports whether a namespace would still hold no more than is then free.
func (c *Cache) fits(namespace string, size int64) bool {
	own, free := size, c.limit-size
	for _, held := range c.entries {
		free -= held.size
		if held.namespace == namespace {
			own += held.size
		}
	}
	return own <= free
}

func (c *Cache) remove(k key) error {
	held := c.entries[k]
	if held == nil {
		return nil
	}
	delete(c.entries, k)
	return os.RemoveAll(held.dir)
}

// AddText fills in those of an agent's files that are from ConfigMaps.
func (f *Files) AddText(agent *settings.Agent) error {
	agent.Files = slices.Clone(agent.Files)
	for i, file := range agent.Files {
		if file.Key == "" {
			continue
		}
		text, err := os.ReadFile(f.text[file.Key])
		if err != nil {
			return fmt.Errorf("read the text of %s: %w", file.Path, err)
		}
		agent.Files[i].Text = string(text)
	}
	return nil
}
