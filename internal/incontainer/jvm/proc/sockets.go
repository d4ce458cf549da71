package proc

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// PortTaken reports whether anything in the process's network namespace listens on a TCP port.
func (p Process) PortTaken(port int) bool { return len(p.listeners(port)) > 0 }

// Listens reports whether the process itself listens on a TCP port.
func (p Process) Listens(port int) bool { return p.owns(p.listeners(port)) }

// HasUnixSocket reports whether the process holds a socket that it bound to path, even if the file is gone.
func (p Process) HasUnixSocket(path string) bool {
	table, _ := p.File("net/unix") // Without the table, it has none that we know of.
	return p.owns(unixInodes(table, path))
}

// ListensBeside reports whether the process listens on another TCP port than this one.
func (p Process) ListensBeside(port int) bool {
	except := listenerInodes(p.tcpTable(), port)
	return p.owns(slices.DeleteFunc(listenerInodes(p.tcpTable(), anyPort), func(inode string) bool { return slices.Contains(except, inode) }))
}

const anyPort = -1

func (p Process) listeners(port int) []string { return listenerInodes(p.tcpTable(), port) }

func (p Process) tcpTable() string {
	v4, _ := p.File("net/tcp")
	v6, _ := p.File("net/tcp6") // It is missing without IPv6.
	return v4 + v6
}

// owns reports whether the process has one of the sockets open. If we may not look, any such socket counts.
func (p Process) owns(inodes []string) bool {
	if len(inodes) == 0 {
		return false
	}
	fds := numbered(p.Path("fd"))
	for _, fd := range fds {
		target, err := os.Readlink(p.Path("fd/" + strconv.Itoa(fd)))
		inode, isSocket := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:[")
		if os.IsPermission(err) || isSocket && slices.Contains(inodes, inode) {
			return true
		}
	}
	return len(fds) == 0
}

func listenerInodes(table string, port int) []string {
	const local, state, inode, listening = 1, 3, 9, "0A"
	suffix := fmt.Sprintf(":%04X", port)
	var inodes []string
	for line := range strings.Lines(table) {
		if f := strings.Fields(line); len(f) > inode && f[state] == listening && (port == anyPort || strings.HasSuffix(f[local], suffix)) {
			inodes = append(inodes, f[inode])
		}
	}
	return inodes
}

func unixInodes(table, path string) []string {
	const inode, name = 6, 7
	var inodes []string
	for line := range strings.Lines(table) {
		if f := strings.Fields(line); len(f) > name && f[name] == path {
			inodes = append(inodes, f[inode])
		}
	}
	return inodes
}
