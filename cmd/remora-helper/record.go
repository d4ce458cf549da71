package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"remora.dev/remora/internal/incontainer/helper"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const recordCommand = "record"

// viaRecorder hands a session to a process of its own. containerd kills an exec whose connection is lost, and a recording
// or a heap dump has to be stopped after that.
func viaRecorder(req wire.Request, caller wire.Caller) wire.Result {
	child := exec.Command("/proc/self/exe", recordCommand)
	stdin, inErr := child.StdinPipe()
	stdout, outErr := child.StdoutPipe()
	var result wire.Result
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = child.Start()
	}
	if err == nil {
		result, err = wire.Call(stdout, stdin, req, caller)
		_, _, _ = stdin.Close(), stdout.Close(), child.Wait() // The session has said all.
	}
	if err != nil {
		return wire.Result{Outcome: wire.Refused, Problem: reason.Unexpected.With("the helper's second process failed: %v", err)}
	}
	return result
}

// record is that process. It ends when its caller does, having cleaned up.
func record() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGHUP, syscall.SIGINT, syscall.SIGPIPE, syscall.SIGTERM)
	defer stop()
	return wire.Serve(os.Stdin, os.Stdout, func(req wire.Request, caller wire.Caller) wire.Result { return helper.Run(ctx, req, caller) })
}
