// Command remora is the operator and the command-line tool. Installed as kubectl-remora, it is a kubectl plugin.
package main

import (
	"fmt"
	"os"

	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CA bundle, and a collector may have a public certificate.
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"remora.dev/remora/internal/cli"
)

func main() {
	if err := cli.New().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
