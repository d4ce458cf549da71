// Command remora is the operator and the command-line tool. Installed as kubectl-remora, it is a kubectl plugin.
package main

import (
	"fmt"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"remora.dev/remora/internal/cli"
)

func main() {
	if err := cli.New().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
