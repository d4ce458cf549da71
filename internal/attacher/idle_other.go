//go:build !linux

package attacher

func unmapCleanPages() {}
