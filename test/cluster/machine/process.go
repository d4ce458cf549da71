//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// start runs a program for the machine's whole life, with its output in NAME.log.
func (m *machine) start(program string, args ...string) error {
	name := filepath.Base(program)
	out, err := os.Create(name + ".log")
	if err != nil {
		return err
	}
	defer func() { _ = out.Close() }()
	cmd := exec.CommandContext(m.ctx, program, args...)
	cmd.Stdout, cmd.Stderr = out, out
	// Only these: a proxy variable of the user's would send the cluster's traffic nowhere.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + m.dir}
	if err := cmd.Start(); err != nil {
		return err
	}
	m.running.Go(func() {
		_ = cmd.Wait()
		m.fail(fmt.Errorf("%s ended (%s)\n%s", name, cmd.ProcessState, tail(name)))
	})
	return nil
}

func command(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// tail returns the end of a program's log.
func tail(name string) string {
	data, err := os.ReadFile(name + ".log")
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(string(data), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "\n")
}
