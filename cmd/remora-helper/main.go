// Command remora-helper runs inside app and carrier containers.
package main

import (
	"context"
	"fmt"
	"os"

	"remora.dev/remora/internal/helper"
	"remora.dev/remora/internal/helper/wire"
)

func main() {
	err := wire.Serve(os.Stdin, os.Stdout, func(req wire.Request, caller wire.Caller) wire.Result {
		return helper.Run(context.Background(), req, caller)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "remora-helper:", err)
		os.Exit(1)
	}
}
