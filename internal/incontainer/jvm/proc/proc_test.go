package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	stat   = "7 (a) S 1 (b) T 3 7 7 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 18 0 4242 100 200\n"
	status = "Name:\tjava\nTgid:\t7\nUid:\t0\t1000\t0\t1000\nGid:\t0\t2000\t0\t2000\nGroups:\t4 5 \nNSpid:\t7\t1\n" +
		"SigIgn:\t0000000000000002\nSigCgt:\t2000000181005ccf\n"
)

func TestParse(t *testing.T) {
	var p Process
	require.NoError(t, p.parseStat(stat))
	require.NoError(t, p.parseStatus(status))
	assert.Equal(t, "a) S 1 (b", p.Name)
	assert.Equal(t, "1-4242", p.Key())
	assert.Equal(t, []int{3, 7, 1000, 2000, 4, 5}, append([]int{p.Parent, p.Leader, p.UID, p.GID}, p.Groups...))
	assert.True(t, p.Stopped())
	assert.True(t, p.Handles(3))
	assert.False(t, p.Handles(2), "ignored")
	assert.False(t, p.Handles(5), "not caught")

	require.NoError(t, p.parseStatus(status+"SigIgn:\tgarbage\n"))
	assert.False(t, p.Handles(3))
	require.ErrorContains(t, p.parseStat("7 (a) S"), "too few fields")
	require.ErrorContains(t, p.parseStatus("Uid:\tx"), "no user")
}

func TestMappedFile(t *testing.T) {
	maps := "1-2 rw-p 0 00:00 0 [heap]\n1-2 r--p 0 08:01 9 /libjvm.so/other\n1-2 r-xp 0 08:01 9   /my jdk/libjvm.so (deleted)\n"
	assert.Equal(t, "/my jdk/libjvm.so", MappedFile(maps, "libjvm.so"))
	assert.Empty(t, MappedFile(maps, "libj9vm"))
}

func write(t *testing.T, root string, files map[string]string) {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+name), 0o755))
		require.NoError(t, os.WriteFile(root+name, []byte(content), 0o644))
	}
}

func TestMemory(t *testing.T) {
	mount := func(root, kind string) string { return "1 2 0:1 " + root + " /cg ro shared:1 - " + kind + "\n" }
	const unified, legacy = "cgroup2 cgroup rw", "cgroup cgroup rw,memory"
	root := t.TempDir()
	write(t, root, map[string]string{
		"/cg/memory.max": "1000\n", "/cg/memory.current": "900\n",
		"/cg/memory.stat":        "anon 400\nfile 500\nshmem 200\nactive_file 100\ninactive_file 200\n",
		"/cg/open/memory.max":    "max\n",
		"/cg/low/memory.max":     "500\n",
		"/cg/low/memory.current": "450\n",

		"/cg/memory.limit_in_bytes": "9223372036854771712\n", "/cg/memory.usage_in_bytes": "1\n",
		"/cg/low/memory.limit_in_bytes": "800\n", "/cg/low/memory.usage_in_bytes": "700\n",
		"/cg/low/memory.stat": "total_inactive_file 300\n",
	})
	for name, test := range map[string]struct {
		cgroup, mountinfo string
		want              Memory
	}{
		"its own namespace, where tmpfs counts": {"0::/\n", mount("/", unified), Memory{1000, 600}},
		"seen from another container":           {"0::/../abc\n", mount("/../abc", unified), Memory{1000, 600}},
		"a parent's limit":                      {"0::/open\n", mount("/", unified), Memory{1000, 600}},
		"the tighter of two":                    {"0::/low\n", mount("/", unified), Memory{500, 450}},
		"a name with a backslash":               {`0::/a\x2db`, mount(`/a\134x2db`, unified), Memory{1000, 600}},
		"version 1 beside version 2":            {"4:memory:/pod/low\n0::/\n", mount("/", unified) + mount("/pod", legacy), Memory{800, 400}},
		"version 1 with no limit":               {"4:memory:/\n", mount("/", legacy), Memory{}},
		"a mount of another group":              {"0::/../abc\n", mount("/", unified), Memory{}},
	} {
		got, limited := tightest(root, test.cgroup, test.mountinfo)
		assert.Equal(t, test.want, got, name)
		assert.Equal(t, test.want != Memory{}, limited, name)
	}
}

func TestResolveStaysUnderTheRoot(t *testing.T) {
	root := t.TempDir()
	write(t, root, map[string]string{"/var/tmp/a": ""})
	for link, target := range map[string]string{"/tmp": "/var/tmp", "/var/up": "../../../var", "/loop": "/loop"} {
		require.NoError(t, os.Symlink(target, root+link))
	}
	for name, want := range map[string]string{
		"/tmp/a": root + "/var/tmp/a", "/tmp/../x": root + "/var/x", "/var/up/tmp/new": root + "/var/tmp/new", "/../..": root, "/loop/a": "",
	} {
		assert.Equal(t, want, Resolve(root, name), name)
	}
}

func TestOtherContainer(t *testing.T) {
	at := func(pid int, name, mounts, cgroup string) place {
		return place{Process{PID: pid, Name: name}, mounts, cgroup}
	}
	own := at(9, "remora-helper", "90", "0::/\n")
	shared := []place{
		at(1, "pause", "10", "0::/../cri-containerd-000.scope\n"), at(2, "java", "20", "0::/../cri-containerd-aaa.scope\n"),
		at(3, "java", "30", "0::/../cri-containerd-bbb.scope\n"), at(4, "remora-helper", "40", "0::/../cri-containerd-ccc.scope\n"),
	}
	for name, test := range map[string]struct {
		id   string
		all  []place
		want []int
	}{
		"by ID":                {"containerd://bbb", shared, []int{3}},
		"one that has gone":    {"ddd", shared, nil},
		"all but the sandbox":  {"", shared, []int{2, 3}},
		"with no cgroup paths": {"aaa", []place{at(1, "sh", "10", "0::/\n"), at(2, "java", "10", "0::/\n"), at(3, "java", "30", "0::/\n")}, []int{1, 2}},
	} {
		var got []int
		for _, p := range otherContainer(test.id, own, test.all) {
			got = append(got, p.PID)
		}
		assert.Equal(t, test.want, got, name)
	}
}

func FuzzProc(f *testing.F) {
	f.Add(stat, status)
	f.Add("0::/a/b\n", "1 2 0:1 /a /cg ro - cgroup2 cgroup rw\n")
	f.Add("0: 0100007F:1F90 00000000:0000 0A 0:0 0:0 0 0 0 77\n", "1-2 r-xp 0 08:01 9 /jdk/libjvm.so\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		var p Process
		if p.parseStat(first) == nil {
			assert.Contains(t, first, "("+p.Name+")")
		}
		if p.parseStatus(second) == nil && p.Handles(3) {
			assert.Contains(t, second, "SigCgt")
		}
		assert.Contains(t, second, MappedFile(second, "libjvm.so"))
		for _, inode := range append(listenerInodes(first, 8080), unixInodes(first, second)...) {
			assert.Contains(t, first, inode)
		}
		files, group := memoryGroup(first)
		if _, below, ok := cgroupMount(second, files.limit == v2.limit, group); ok {
			assert.True(t, strings.HasPrefix(below, "/") && !strings.Contains(below+"/", "/../"), below)
		}
	})
}
