//go:build e2e

package tracing

import (
	"log"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/env"
)

const patience = 4 * time.Minute

// These are set by the first call of createNamespace, so a run that selects no test starts nothing.
var (
	api    *env.Env
	remora string
)

func TestMain(m *testing.M) {
	code := m.Run()
	if api != nil {
		if err := api.Stop(); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(code)
}

var start = sync.OnceValue(func() (err error) {
	if remora, err = env.Binary(); err == nil {
		api, err = env.Start()
	}
	return err
})

// newNamespace makes the test parallel, and gives it a namespace for an operator of its own.
func newNamespace(t *testing.T) string {
	t.Helper()
	t.Parallel()
	return createNamespace(t)
}

func createNamespace(t *testing.T) string {
	t.Helper()
	require.NoError(t, start())
	return api.NewNamespace(t, "tracing")
}

// eventually polls until check returns nil. On a timeout it reports the last error.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); ; <-ticker.C {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", patience, what, err)
		}
	}
}
