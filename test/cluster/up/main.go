// Command up starts a test cluster and keeps it until interrupted.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"remora.dev/remora/test/cluster"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	c, err := cluster.Open(ctx, log.Printf)
	if err != nil {
		return err
	}
	log.Print("The cluster is up until Ctrl-C. To use it, in another shell:")
	fmt.Println(c.Env())
	<-ctx.Done()
	return c.Close()
}
