// Command program is the operator or the attacher, as its argument says, under a clock that a test moves.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"remora.dev/remora/internal/attacher"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator"
)

func main() {
	followClock(os.Getenv("SIM_CLOCK"))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := run(ctx, os.Args[1])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, role string) error {
	if role == "attacher" {
		return attacher.Run(ctx)
	}
	var options operator.Options
	if err := operator.ReadEnvironment(options.Flags()); err != nil {
		return err
	}
	return operator.Run(ctx, options, os.Stderr)
}

// followClock keeps the clock ahead of the real time by the duration in a file.
func followClock(file string) {
	now := func() time.Time {
		text, _ := os.ReadFile(file) // With no file, the clock has not been moved.
		ahead, _ := time.ParseDuration(string(text))
		return time.Now().Add(ahead).Round(0)
	}
	moved := clocktesting.NewFakeClock(now())
	clock.Source = moved
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			moved.SetTime(now())
		}
	}()
}
