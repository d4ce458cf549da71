package attach

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/tools"
)

// model plays the target's side of the protocol, as OpenJ9's WaitLoop, Reply and Attachment classes describe it.
// It stands in for a real OpenJ9, which neither Debian nor conda-forge has.
type model struct {
	jvm.JVM
	tmp, dir string
	sem      semaphore
}

func newModel(t *testing.T) model {
	m := model{tmp: t.TempDir()}
	common, pid := filepath.Join(m.tmp, ".com_ibm_tools_attach"), os.Getpid()
	m.JVM = jvm.JVM{Root: "/", OpenJ9: true, Process: proc.Process{PID: pid, InnerPID: pid}}
	m.Options = []string{"-Dcom.ibm.tools.attach.directory=" + common}
	m.dir = filepath.Join(common, strconv.Itoa(pid))
	require.NoError(t, os.MkdirAll(m.dir, 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(common, "99999999"), 0o755), "a JVM that has died")
	require.NoError(t, os.WriteFile(m.dir+"/attachInfo", fmt.Appendf(nil, "#comment\nvmId=%d\nprocessId=%[1]d\n", pid), 0o600))
	require.NoError(t, os.WriteFile(common+"/_notifier", nil, 0o666))
	key, err := semaphoreKey(common + "/_notifier")
	require.NoError(t, err)
	id, _, errno := unix.Syscall(unix.SYS_SEMGET, key, 1, unix.IPC_CREAT|0o600)
	require.Zero(t, errno)
	m.sem = semaphore(id)
	t.Cleanup(func() { _, _, _ = unix.Syscall(unix.SYS_SEMCTL, id, 0, unix.IPC_RMID) })
	return m
}

// serve answers one attacher, and returns its commands.
func (m model) serve(t *testing.T, answer string) []string {
	require.Eventually(t, func() bool { return m.sem.add(-1) == nil }, time.Minute, time.Millisecond)
	info, err := os.Stat(m.dir + "/replyInfo")
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o077)
	reply, err := os.ReadFile(m.dir + "/replyInfo")
	require.NoError(t, err)
	lines := strings.Split(string(reply), "\n")
	conn, err := net.Dial("tcp", "127.0.0.1:"+lines[1])
	require.NoError(t, err)
	var commands []string
	from := bufio.NewReader(conn)
	for _, message := range []string{"ATTACH_CONNECTED " + lines[0] + " ", answer, "ATTACH_DETACHED"} {
		_, err = io.WriteString(conn, message+"\x00")
		require.NoError(t, err)
		if command, err := from.ReadString(0); err == nil {
			commands = append(commands, command)
		}
	}
	require.NoError(t, conn.Close())
	return commands
}

var loadCommands = []string{"ATTACH_LOADAGENT(instrument,/a.jar=x,(y))\x00", "ATTACH_DETACHED\x00"}

func TestOpenJ9(t *testing.T) {
	for answer, rejected := range map[string]bool{"ATTACH_ACK": false, "ATTACH_ERR AgentInitializationException100": true} {
		m := newModel(t)
		require.Nil(t, Ready(m.JVM))
		done := make(chan error, 1)
		go func() {
			conn, err := Dial(t.Context(), m.JVM)
			if err == nil {
				err = conn.Load(t.Context(), "/a.jar", "x,(y)")
			}
			done <- err
		}()
		assert.Equal(t, loadCommands, m.serve(t, answer))
		err := <-done
		assert.Equal(t, rejected, err != nil, "%v", err)
		assert.Equal(t, rejected, reason.AttachRejected.Is(err))
		assert.NoFileExists(t, m.dir+"/replyInfo")
		assert.Error(t, m.sem.add(-1), "the unused post is taken back")
	}
}

// jattach is known to work with real OpenJ9s, so a model that serves it has the right files, key and messages.
func TestTheOpenJ9ModelServesJattach(t *testing.T) {
	tools.Debian(t, "jattach")
	m := newModel(t)
	cmd := exec.Command("jattach", strconv.Itoa(m.PID), "load", "instrument", "false", "/a.jar=x,(y)")
	cmd.Env = []string{"JATTACH_PATH=" + m.tmp}
	require.NoError(t, cmd.Start())
	assert.Equal(t, loadCommands, m.serve(t, "ATTACH_ACK"))
	assert.NoError(t, cmd.Wait())
}
