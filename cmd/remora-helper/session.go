package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"remora.dev/remora/internal/incontainer/helper"
	"remora.dev/remora/internal/protocol/wire"
)

// stallLimit is how long a caller may stay silent. A runtime does not always close the stdin of an exec whose
// caller was killed, and a helper that waited for ever would hold the JVM's lock.
const stallLimit = 45 * time.Second

func session() error {
	stdin := stallReader{from: os.Stdin, limit: stallLimit, giveUp: func() {
		warn(fmt.Errorf("the caller sent nothing for %v", stallLimit))
		os.Exit(1)
	}}
	return wire.Serve(stdin, os.Stdout, func(req wire.Request, caller wire.Caller) wire.Result {
		if req.Mode.NeedsCleanUp() {
			return viaRecorder(req, caller)
		}
		return helper.Run(context.Background(), req, caller)
	})
}

type stallReader struct {
	from   io.Reader
	limit  time.Duration
	giveUp func()
}

func (r stallReader) Read(p []byte) (int, error) {
	timer := time.AfterFunc(r.limit, r.giveUp)
	defer timer.Stop()
	return r.from.Read(p)
}
