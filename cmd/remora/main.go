// Command remora is the operator and the command-line tool. Installed as kubectl-remora, it is a kubectl plugin.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CA bundle, and a collector may have a public certificate.
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"remora.dev/remora/internal/cli"
)

func main() {
	// A terminal that is closed must not leave a recording or a heap dump behind. Under nohup that signal stays ignored.
	ctx := signals.SetupSignalHandler()
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP) // It lasts until the process exits.
	}
	if err := cli.New().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
