package helper

import (
	"context"

	"remora.dev/remora/internal/helper/wire"
	"remora.dev/remora/internal/reason"
)

// Run serves one request in this process.
func Run(context.Context, wire.Request, wire.Caller) wire.Result {
	return wire.Result{Outcome: wire.Refused, Problem: reason.Unexpected.With("attach is not built yet")}
}
