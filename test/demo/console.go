package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

// console stands in for a test, and prints progress for a person.
type console struct {
	ctx      context.Context
	start    time.Time
	cleanups []func()
	failed   bool
}

// run calls body and then the cleanups, last first. Fatalf ends only the one that calls it.
func (c *console) run(body func()) {
	call := func(f func()) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			f()
		}()
		<-done
	}
	call(body)
	c.step("Clean up")
	for _, cleanup := range slices.Backward(c.cleanups) {
		call(cleanup)
	}
}

func (c *console) step(title string) {
	elapsed := time.Since(c.start)
	fmt.Printf("\n[%d:%02d] %s\n", int(elapsed.Minutes()), int(elapsed.Seconds())%60, title)
}

func (c *console) Helper()                  {}
func (c *console) Context() context.Context { return c.ctx }
func (c *console) Cleanup(f func())         { c.cleanups = append(c.cleanups, f) }

// Failed is false after Ctrl-C, which calls for no diagnostics.
func (c *console) Failed() bool { return c.failed && c.ctx.Err() == nil }

func (c *console) Logf(format string, args ...any) {
	const indent = "       "
	fmt.Println(indent + strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n"+indent))
}

func (c *console) Fatalf(format string, args ...any) {
	c.failed = true
	if c.Failed() {
		fmt.Fprintf(os.Stderr, "error: "+format+"\n", args...)
	}
	runtime.Goexit()
}
