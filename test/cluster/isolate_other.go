//go:build !linux

package cluster

import "syscall"

// isolated only lets the package compile: Open refuses other systems.
func isolated() *syscall.SysProcAttr { return nil }
