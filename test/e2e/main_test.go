//go:build e2e

package e2e

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"remora.dev/remora/test/rig"
)

// env is the cluster. A test begins with env.Shared(t), env.Exclusive(t) or env.Bare(t).
var env *rig.Env

func TestMain(m *testing.M) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var err error
	if env, err = rig.Open(ctx, log.Printf); err != nil {
		log.Fatal(err)
	}
	result := make(chan int, 1)
	go func() { result <- m.Run() }()
	code := 1
	select {
	case code = <-result:
	case <-ctx.Done():
		log.Print("Interrupted")
	}
	stop()
	if err := env.Close(); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}
