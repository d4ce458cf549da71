package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"remora.dev/remora/internal/incontainer/jvm/proc"
)

const idlePoll = time.Second

// idle returns when the target container has ended, so that an ephemeral container never holds up its pod.
func idle(containerID string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var target []proc.Process
	for {
		// One living process is proof enough, and cheaper than a search.
		if !slices.ContainsFunc(target, proc.Process.Alive) {
			var err error
			if target, err = proc.InOtherContainer(containerID); err != nil || len(target) == 0 {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(idlePoll):
		}
	}
}

// wait returns when the kubelet stops the container, which it does when the pod ends.
func wait() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}
