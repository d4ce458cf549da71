package proc

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Memory is a cgroup's limit and use, in bytes.
type Memory struct {
	Limit int64
	// Used leaves out the file cache, which the kernel reclaims before it kills. It includes tmpfs.
	Used int64
}

// Free is the room below the limit.
func (m Memory) Free() int64 { return max(m.Limit-m.Used, 0) }

// memoryFiles names what differs between the two versions of cgroups.
type memoryFiles struct {
	limit, usage string
	cache        []string
}

var (
	v1 = memoryFiles{"memory.limit_in_bytes", "memory.usage_in_bytes", []string{"total_active_file", "total_inactive_file"}}
	v2 = memoryFiles{"memory.max", "memory.current", []string{"active_file", "inactive_file"}}
)

// unlimited is below cgroup v1's "no limit", which depends on the page size, and above any real limit.
const unlimited = 1 << 60

// Memory returns the tightest limit on the process, whose root directory is root. It reports false if none is in sight.
func (p Process) Memory(root string) (Memory, bool) {
	cgroup := p.cgroup()
	mountinfo, _ := p.File("mountinfo")
	if m, ok := tightest(root, cgroup, mountinfo); ok || root == "/" {
		return m, ok
	}
	// The process's container may not mount its cgroup, or not the parent that has the limit.
	mountinfo, _ = self().File("mountinfo")
	return tightest("/", cgroup, mountinfo)
}

func tightest(root, cgroup, mountinfo string) (tightest Memory, found bool) {
	files, group := memoryGroup(cgroup)
	mountPoint, below, ok := cgroupMount(mountinfo, files.limit == v2.limit, group)
	for ; ok; below = path.Dir(below) {
		m, limited := files.read(path.Join(root, mountPoint, below))
		if limited && (!found || m.Free() < tightest.Free()) {
			tightest, found = m, true
		}
		ok = below != "/"
	}
	return tightest, found
}

// memoryGroup picks the memory controller's line of /proc/PID/cgroup. A host may use both versions at once.
func memoryGroup(cgroup string) (memoryFiles, string) {
	unified := ""
	for line := range strings.Lines(cgroup) {
		f := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(f) < 3:
		case slices.Contains(strings.Split(f[1], ","), "memory"):
			return v1, f[2]
		case f[1] == "":
			unified = f[2]
		}
	}
	return v2, unified
}

// cgroupMount finds the mount that shows a group, and the group's path below it. In a container the mount's root
// is usually the group itself.
func cgroupMount(mountinfo string, unified bool, group string) (mountPoint, below string, ok bool) {
	const rootField, pointField, typeField, optionsField = 3, 4, 0, 2
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) <= pointField || len(system) <= optionsField {
			continue
		}
		isV1 := system[typeField] == "cgroup" && slices.Contains(strings.Split(system[optionsField], ","), "memory")
		if unified && system[typeField] != "cgroup2" || !unified && !isV1 {
			continue
		}
		// mountinfo writes a backslash, which systemd's names hold, in octal.
		root := strings.TrimSuffix(strings.ReplaceAll(mount[rootField], `\134`, `\`), "/")
		if rest, inside := strings.CutPrefix(group+"/", root+"/"); inside && !strings.HasPrefix(rest, "../") {
			return mount[pointField], path.Clean("/" + rest), true
		}
	}
	return "", "", false
}

func (f memoryFiles) read(dir string) (Memory, bool) {
	text := func(name string) string {
		content, _ := os.ReadFile(path.Join(dir, name)) // What is missing does not parse.
		return strings.TrimSpace(string(content))
	}
	limit, err := strconv.ParseInt(text(f.limit), 10, 64)
	if err != nil || limit >= unlimited {
		return Memory{}, false
	}
	used, err := strconv.ParseInt(text(f.usage), 10, 64)
	if err != nil {
		return Memory{}, false
	}
	for line := range strings.Lines(text("memory.stat")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if bytes, err := strconv.ParseInt(value, 10, 64); err == nil && slices.Contains(f.cache, name) {
			used -= bytes
		}
	}
	return Memory{Limit: limit, Used: max(used, 0)}, true
}
