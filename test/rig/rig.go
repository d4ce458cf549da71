// Package rig drives Remora on a real cluster, for the end-to-end tests and the demo.
//
// An Env lasts for the process. A Rig is an Env in the hands of one test: its methods fail that
// test instead of returning errors, and what they create is removed when the test ends.
package rig

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/cluster"
)

// T is the part of testing.TB that a Rig needs, so that the demo can stand in for a test.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Env is a cluster with its clients.
type Env struct {
	*cluster.Cluster
	// Client is an administrator's, uncached. It knows the built-in kinds and Remora's.
	Client    client.Client
	Clientset kubernetes.Interface
	// HTTP reaches pods and Services, with a new connection for each request.
	HTTP *http.Client

	built sync.Map
	// installed is set once this process has brought the default install up to date.
	installed atomic.Bool
}

// Open starts or joins a cluster, as cluster.Open does.
func Open(ctx context.Context, logf cluster.Logf) (*Env, error) {
	c, err := cluster.Open(ctx, logf)
	if err != nil {
		return nil, err
	}
	return On(c)
}

// On makes the clients of a cluster. If that fails, it closes the cluster.
func On(c *cluster.Cluster) (*Env, error) {
	ctrllog.SetLogger(logr.Discard())
	e := &Env{Cluster: c}
	e.HTTP = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DialContext: c.Dial, DisableKeepAlives: true}}
	scheme := runtime.NewScheme()
	err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
	if err == nil {
		e.Client, err = client.New(c.Config, client.Options{Scheme: scheme})
	}
	if err == nil {
		e.Clientset, err = kubernetes.NewForConfig(c.Config)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return e, nil
}

// Rig is an Env bound to a test.
type Rig struct {
	*Env
	t T
	// overdue describes the wait that failed the test.
	overdue string
}

// For binds the Env to a test, and does nothing else. It suits subtests of a test that has a
// Rig, and tests that need no operator.
func (e *Env) For(t T) *Rig { return &Rig{Env: e, t: t} }

// Shared returns a Rig with the working tree's Remora installed. Other tests may run beside this
// one, so it must leave the operator alone. A parallel test calls t.Parallel first.
func (e *Env) Shared(t T) *Rig {
	t.Helper()
	r := e.For(t)
	r.RemoraImage()
	r.hold(false)
	r.ensureInstalled()
	return r
}

// Exclusive is Shared for a test that stops or changes the operator. No other test that needs
// the operator runs meanwhile, in any process, and the next one finds the default install again.
func (e *Env) Exclusive(t T) *Rig {
	t.Helper()
	r := e.For(t)
	r.RemoraImage()
	r.hold(true)
	r.ensureInstalled()
	r.forgetInstall()
	return r
}

// Bare is Exclusive on a cluster without the operator. The test removes what it installs, except
// for a Helm release made by Install.
func (e *Env) Bare(t T) *Rig {
	t.Helper()
	r := e.For(t)
	r.RemoraImage()
	r.hold(true)
	r.forgetInstall()
	r.Uninstall()
	return r
}

func (r *Rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// once returns what build returned for this key, in this process.
func (r *Rig) once(key string, build func() string) string {
	r.t.Helper()
	type result struct {
		sync.Mutex
		value string
	}
	entry, _ := r.built.LoadOrStore(key, new(result))
	res := entry.(*result)
	res.Lock()
	defer res.Unlock()
	if res.value == "" {
		res.value = build()
	}
	return res.value
}
