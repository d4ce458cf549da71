// Package sim is the test tier between envtest and the virtual machine. It has a real API server and controller manager, the real
// operator and attacher under the chart's RBAC, a simulated kubelet whose containers are simulated JVMs, and a clock that a test moves.
//
// The API server keeps the real time. So once the clock has been moved, a new object's creationTimestamp lies in the past.
package sim

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/env"
	"remora.dev/remora/test/tools"
)

var program = env.Build("./test/sim/program")

var controllers = []string{
	"deployment", "replicaset", "statefulset", "job", "garbage-collector", "namespace", "serviceaccount", "resourcequota", "disruption",
}

// Options say how a Cluster differs from the chart's defaults.
type Options struct {
	// Values are Helm's --set arguments.
	Values []string
	// Shipped runs the shipped binaries, whose clock cannot be moved.
	Shipped bool
}

// Cluster is a cluster with Remora installed.
type Cluster struct {
	*env.Env
	*Kubelet

	Operator, Attacher *env.Process

	options Options
	dir     string
	ahead   atomic.Int64
	stops   []func() error
}

// New starts a cluster for one test.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := Start(options)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Logs())
		}
		assert.NoError(t, c.Stop())
	})
	return c
}

// Start starts a cluster, which the caller stops.
func Start(options Options) (*Cluster, error) {
	c := &Cluster{options: options}
	for _, step := range []func() error{c.startControlPlane, c.startKubelet, c.startRemora} {
		if err := step(); err != nil {
			return nil, errors.Join(err, c.Stop())
		}
	}
	return c, nil
}

func (c *Cluster) startControlPlane() (err error) {
	if c.dir, err = os.MkdirTemp("", "remora-sim-"); err != nil {
		return err
	}
	c.stops = append(c.stops, func() error { return os.RemoveAll(c.dir) })
	if c.Env, err = env.StartForNodes(); err != nil {
		return err
	}
	c.stops = append(c.stops, c.Env.Stop)
	binary, err := tools.Find("kube-controller-manager")
	if err != nil {
		return err
	}
	manager := exec.Command(binary, "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000",
		"--controllers="+strings.Join(controllers, "-controller,")+"-controller")
	if err := manager.Start(); err != nil {
		return err
	}
	c.stops = append(c.stops, func() error {
		_ = manager.Process.Kill()
		_ = manager.Wait()
		return nil
	})
	return nil
}

func (c *Cluster) startKubelet() (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	c.stops = append(c.stops, func() error { cancel(); return nil })
	c.Kubelet, err = startKubelet(ctx, c.Config, c.dir, c.Now)
	return err
}

func (c *Cluster) startRemora() (err error) {
	if !c.options.Shipped {
		c.Program = program
	}
	if c.Operator, err = c.AnotherOperator(); err != nil {
		return err
	}
	if c.Attacher, err = c.StartAttacher(context.Background(), "SIM_CLOCK="+c.clockFile()); err != nil {
		return err
	}
	c.stops = append(c.stops, c.Attacher.Stop)
	return nil
}

// AnotherOperator starts a replica of the operator, to which the API server then sends its admission requests.
func (c *Cluster) AnotherOperator() (*env.Process, error) {
	operator, err := c.StartOperator(context.Background(), c.options.Values, "LEADER_ELECT=true", "SIM_CLOCK="+c.clockFile())
	if err == nil {
		c.stops = append(c.stops, operator.Stop)
	}
	return operator, err
}

// Stop ends all that Start began.
func (c *Cluster) Stop() (err error) {
	for i := len(c.stops) - 1; i >= 0; i-- {
		err = errors.Join(err, c.stops[i]())
	}
	return err
}

// Logs returns the ends of the operator's log and the attacher's.
func (c *Cluster) Logs() string {
	end := func(log string) string { return log[max(0, len(log)-6000):] }
	return "the operator's log ends:\n" + end(c.Operator.Log()) + "\nthe attacher's log ends:\n" + end(c.Attacher.Log())
}

func (c *Cluster) clockFile() string { return filepath.Join(c.dir, "clock") }

// Now is the time of the operator, the attacher and the kubelet.
func (c *Cluster) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Advance moves their clock, and so fires each of their timers that is due by then.
func (c *Cluster) Advance(t testing.TB, by time.Duration) {
	t.Helper()
	require.False(t, c.options.Shipped, "the shipped binaries keep the real time")
	ahead := time.Duration(c.ahead.Load()) + by
	next := c.clockFile() + ".next"
	require.NoError(t, os.WriteFile(next, []byte(ahead.String()), 0o600))
	require.NoError(t, os.Rename(next, c.clockFile()))
	c.ahead.Store(int64(ahead))
}
