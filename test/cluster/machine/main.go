//go:build linux

// Command machine runs the cluster that needs no Docker: a control plane, DNS and a registry as
// ordinary processes, and one node in QEMU. Package cluster starts it in new network and PID
// namespaces, in a directory with links to the tools, and with two listeners of the host: the
// API server's as file 3 and the registry's as file 4.
//
// It prints a line once the node is ready, and ends when its stdin closes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// The files under node/ repeat these addresses.
const (
	hostIP      = "10.250.0.1"
	nodeIP      = "10.250.0.2"
	podCIDR     = "10.244.0.0/16"
	serviceCIDR = "10.96.0.0/16"
	apiAddress  = hostIP + ":6443"
)

// The feature gate EnvFiles. The node gets its part on the kernel's command line, which makes it a variable of init.sh.
var (
	apiServerEnvFiles = flag.Bool("api-server-env-files", true, "turn EnvFiles on in the API server")
	kubeletEnvFiles   = flag.Bool("kubelet-env-files", true, "turn EnvFiles on in the kubelet")
)

var errStopped = errors.New("stopped")

// machine ends as soon as any of its parts does.
type machine struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	dir     string
	running sync.WaitGroup
}

func main() {
	if len(os.Args) == 2 && os.Args[1] == "clock" {
		followHostClock()
	}
	flag.Parse()
	if os.Getpid() != 1 {
		log.Fatal("this program changes the network, so it runs only in its own namespaces: use make cluster")
	}
	if err := run(); !errors.Is(err, errStopped) {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE)
	if err := os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin"); err != nil {
		return err
	}
	m := &machine{dir: dir}
	m.ctx, m.fail = context.WithCancelCause(context.Background())
	defer func() {
		m.running.Wait()
		_ = os.RemoveAll(dir)
	}()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		m.fail(errStopped)
	}()
	for _, step := range []func() error{
		m.startNetwork, m.startRegistry, m.startClock, m.startControlPlane, m.startNode, m.waitUntilReady,
	} {
		if err := step(); err != nil {
			m.fail(err)
			return context.Cause(m.ctx)
		}
	}
	fmt.Println("ready")
	<-m.ctx.Done()
	return context.Cause(m.ctx)
}
