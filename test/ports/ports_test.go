package ports

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPortStaysReservedWhileNothingListens(t *testing.T) {
	const child = "REMORA_TEST_PRINT_PORT"
	address := For(t)
	if os.Getenv(child) != "" {
		fmt.Println(address)
		return
	}
	runtime.GC()
	assert.NotEqual(t, address, For(t))

	cmd := exec.Command(os.Args[0], "-test.run="+t.Name())
	cmd.Env = []string{child + "=1"}
	out, err := cmd.Output()
	require.NoError(t, err)
	assert.Contains(t, string(out), "127.0.0.1:")
	assert.NotContains(t, string(out), address.String(), "another process gets another port")
}

func TestAPortInUseIsNotClaimed(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.Error(t, claim(server.Addr().String()))
	require.NoError(t, server.Close())
}
