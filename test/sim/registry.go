package sim

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
)

// Image is what a name stands for. A name that was never pushed is an app with one JVM, unless it is under Carriers.
type Image struct {
	// Dir holds the files of a carrier image.
	Dir string
	// Password, if set, must be in one of a pod's pull Secrets.
	Password string
	// Env has the image's variables, each as NAME=VALUE.
	Env   []string
	NoJVM bool
}

// Carriers starts the names of the images that cannot be pulled until they have been pushed.
const Carriers = "registry.test/carriers/"

// registry is safe for concurrent use, and its zero value is empty.
type registry struct {
	mu sync.Mutex
	// images holds them by digest, and tags maps a name to its digest.
	images map[string]Image
	tags   map[string]string
}

// Push gives a name, which has a tag, to an image.
func (r *registry) Push(name string, image Image) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.images == nil {
		r.images, r.tags = map[string]Image{}, map[string]string{}
	}
	r.tags[name] = digestOf(name + image.Dir)
	r.images[r.tags[name]] = image
}

// Remove takes an image out of the registry.
func (r *registry) Remove(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.images, r.tags[name])
}

// pull returns an image and its ID. Every pull asks the registry: the node caches nothing.
func (r *registry) pull(name string, passwords func() string) (_ Image, id string, err error) {
	tagged, digest, pinned := strings.Cut(name, "@")
	r.mu.Lock()
	if !pinned {
		digest = r.tags[tagged]
	}
	image, found := r.images[digest]
	r.mu.Unlock()
	switch {
	case !found && strings.HasPrefix(name, Carriers):
		return image, "", fmt.Errorf("%s: not found", name)
	case !found:
		digest = digestOf(tagged)
	case image.Password != "" && !strings.Contains(passwords(), image.Password):
		return image, "", fmt.Errorf("%s: unauthorized", name)
	}
	repository, _, _ := strings.Cut(tagged, ":")
	return image, repository + "@" + digest, nil
}

func digestOf(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }
