package wire

import "strings"

// Storage lists a container's root file system and its volumes.
type Storage []Mount

// Mount holds the limits past which the kubelet evicts a pod, which the file system itself does not show. A limit of 0 is none.
type Mount struct {
	Path string `json:"path"`
	// Ephemeral is the ephemeral-storage limit that files here count toward, and SizeLimit that of an emptyDir.
	Ephemeral int64 `json:"ephemeral,omitempty"`
	SizeLimit int64 `json:"sizeLimit,omitempty"`
}

// At returns the mount that holds a clean, absolute path.
func (s Storage) At(path string) Mount {
	var deepest Mount
	for _, mount := range s {
		holds := mount.Path == "/" || strings.HasPrefix(path+"/", mount.Path+"/")
		if holds && len(mount.Path) > len(deepest.Path) {
			deepest = mount
		}
	}
	return deepest
}
