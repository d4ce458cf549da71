// Command demo starts a cluster, and puts a third-party agent into a running app with one annotation.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"remora.dev/remora/test/rig"
)

func main() {
	keep := flag.Bool("keep", false, "stay up until interrupted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Piped into head, the demo must still clean up.
	signal.Ignore(syscall.SIGPIPE)

	c := &console{ctx: ctx, start: time.Now()}
	c.run(func() { show(c, *keep) })
	if c.failed {
		os.Exit(1)
	}
}

func show(c *console, keep bool) {
	c.step("Start a cluster. The first run also installs and builds what it needs")
	env, err := rig.Open(c.ctx, c.Logf)
	if err != nil {
		c.Fatalf("%v", err)
	}
	c.Cleanup(func() {
		if err := env.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "error:", err)
		}
	})

	c.step("Install Remora in the namespace default")
	s := &story{console: c, Rig: env.Bare(c)}
	s.install()
	s.startApp()
	s.offerAgent()
	s.annotate()
	s.addReplica()
	s.showTrace(keep)
	if keep {
		s.stayUp()
	} else {
		c.step("Done. To explore the cluster and open the trace, run: make demo KEEP=1")
	}
}
