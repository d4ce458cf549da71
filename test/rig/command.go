package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"remora.dev/remora/test/tools"
)

// Command prepares a program to run at the top of the checkout, with KUBECONFIG naming the
// cluster. It also works in a test's cleanup.
func (r *Rig) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx(), program, args...)
	cmd.Dir = tools.Root()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+r.Kubeconfig, "CGO_ENABLED=0",
		"HELM_KUBECONTEXT=", "KUBECACHEDIR="+filepath.Join(tools.Cache(), "kubectl"))
	return cmd
}

// Output runs a command and returns its trimmed stdout. An error includes its stderr.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Run runs a Command that must succeed, and returns its stdout.
func (r *Rig) Run(program string, args ...string) string {
	r.t.Helper()
	out, err := Output(r.Command(program, args...))
	r.must(err)
	return out
}

// Tool returns the path of a program of hack/tool.sh.
func (r *Rig) Tool(args ...string) string {
	r.t.Helper()
	path, err := tools.Find(args...)
	r.must(err)
	return path
}

// Kubectl runs kubectl, which must succeed, and returns its stdout.
func (r *Rig) Kubectl(args ...string) string {
	r.t.Helper()
	return r.Run(r.Tool("kubectl"), args...)
}

// TryKubectl is Kubectl for a command that may fail.
func (r *Rig) TryKubectl(args ...string) (string, error) {
	r.t.Helper()
	return Output(r.Command(r.Tool("kubectl"), args...))
}

// Apply applies YAML documents. An empty namespace leaves the choice to them.
func (r *Rig) Apply(namespace, yaml string) {
	r.t.Helper()
	cmd := r.Command(r.Tool("kubectl"), "apply", "--server-side", "--force-conflicts", "--namespace="+namespace, "--filename=-")
	cmd.Stdin = strings.NewReader(yaml)
	_, err := Output(cmd)
	r.must(err)
}

// Helm runs helm, which must succeed, and returns its stdout.
func (r *Rig) Helm(args ...string) string {
	r.t.Helper()
	return r.Run(r.Tool("helm"), args...)
}

// ctx is the test's context, or a fresh one once the test is over and its cleanups run.
func (r *Rig) ctx() context.Context {
	if ctx := r.t.Context(); ctx.Err() == nil {
		return ctx
	}
	return context.Background()
}
