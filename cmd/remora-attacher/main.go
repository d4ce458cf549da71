// Command remora-attacher inspects, attaches to and guards the pods of every target namespace. It is installed beside the operator.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"remora.dev/remora/internal/attacher"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := attacher.Run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "remora-attacher:", err)
		os.Exit(1)
	}
}
