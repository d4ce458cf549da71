//go:build !linux

package helper

import (
	"context"
	"runtime"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// Run refuses: finding and checking a JVM needs Linux's /proc.
func Run(context.Context, wire.Request, wire.Caller) wire.Result {
	return wire.Result{
		Outcome: wire.Refused,
		Problem: reason.LocalAttachUnsupported.With("attaching to a local process needs Linux, and this is %s", runtime.GOOS),
	}
}
