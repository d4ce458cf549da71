// Package controller carries out plans on running pods, for every agent in every target namespace. Packages view, guard and decide
// draw the conclusions, and reconcile.go puts them in order.
//
// All that it must remember across a restart is in each pod's annotations and in its workload's JVMReport.
package controller

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"remora.dev/remora/internal/attacher/cluster"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/files"
	"remora.dev/remora/internal/attacher/schedule"
	"remora.dev/remora/internal/telemetry/events"
)

const (
	// workers is how many pods are decided on at a time.
	workers = 16
	// longestTurn is how long one of them can keep its worker.
	longestTurn = time.Second
)

// The queue's items beside pods. No pod has such a name.
const (
	// carrierItem begins, renews or ends the work for a carrier.
	carrierItem = "/carrier"
	// filesItem fetches the files that a carrier's pod holds.
	filesItem = "/files"
	// haltsItem drops the halts that hold nothing any more.
	haltsItem = "/halts"
)

// Controller is a cluster.Listener.
type Controller struct {
	cluster   *cluster.Cluster
	runner    *deliver.Runner
	files     *files.Cache
	jarServer *deliver.JARServer
	events    *events.Recorder
	resolve   func(ctx context.Context, host string) ([]string, error)

	queue   schedule.Queue
	slots   *schedule.Slots
	targets targets
}

// New returns a Controller that gathers work until Run. With a nil jarServer, files are copied over exec only.
func New(c *cluster.Cluster, runner *deliver.Runner, cache *files.Cache, jarServer *deliver.JARServer) *Controller {
	queue := schedule.NewQueue()
	return &Controller{
		cluster: c, runner: runner, files: cache, jarServer: jarServer,
		events: events.NewRecorder(c.Core, events.Attacher), resolve: net.DefaultResolver.LookupHost,
		queue: queue, slots: schedule.NewSlots(queue.AddAhead),
	}
}

// Run works until ctx ends. It gives each item a goroutine, once a worker is free. An item that begins a session, which can take
// minutes, leaves its worker to the next: slots bound the sessions. So does one whose requests hang, as behind a webhook of its
// namespace. The queue hands out no item twice at once.
func (c *Controller) Run(ctx context.Context) {
	context.AfterFunc(ctx, c.queue.ShutDown)
	var running sync.WaitGroup
	defer running.Wait()
	busy := make(chan struct{}, workers)
	for {
		busy <- struct{}{}
		key, stopped := c.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		running.Go(func() {
			leave := sync.OnceFunc(func() { <-busy })
			defer leave()
			defer time.AfterFunc(longestTurn, leave).Stop()
			defer c.queue.Done(key)
			c.process(ctx, key, leave)
		})
	}
}

func (c *Controller) process(ctx context.Context, key schedule.Key, leaveWorker func()) {
	log := logr.FromContextOrDiscard(ctx).WithValues("namespace", key.Namespace, "agent", key.Agent, "pod", key.Item)
	ctx = logr.NewContext(ctx, log)
	var again time.Duration
	var err error
	switch key.Item {
	case carrierItem:
		c.syncTarget(ctx, key)
	case filesItem:
		err = c.fetchFiles(ctx, key, leaveWorker)
	case haltsItem:
		err = c.pruneHalts(ctx, key)
	default:
		again, err = c.reconcile(ctx, key, leaveWorker)
	}
	c.slots.Pass(key)
	if err != nil && ctx.Err() == nil {
		log.Error(err, "Will try again")
		c.queue.AddRateLimited(key)
		return
	}
	c.queue.Forget(key)
	if again > 0 {
		c.queue.AddAfter(key, again)
	}
}

// PodChanged implements cluster.Listener.
func (c *Controller) PodChanged(namespace, name string, gone bool) {
	for _, t := range c.targets.in(namespace) {
		c.queue.Add(t.key(name))
		if gone {
			c.queue.Add(t.key(haltsItem))
		}
	}
}

// FilesChanged implements cluster.Listener.
func (c *Controller) FilesChanged(namespace, carrier string) {
	c.queue.AddAhead(schedule.Key{Namespace: namespace, Agent: carrier, Item: filesItem})
}

// CarrierChanged implements cluster.Listener.
func (c *Controller) CarrierChanged(namespace, name string) {
	c.queue.AddAhead(schedule.Key{Namespace: namespace, Agent: name, Item: carrierItem})
	c.FilesChanged(namespace, name)
}

// ReportChanged implements cluster.Listener.
func (c *Controller) ReportChanged(namespace, name string) {
	for _, t := range c.targets.in(namespace) {
		for pod, state := range t.retryStates.Range {
			if state.(*retryState).report == name {
				c.queue.Add(t.key(pod.(string)))
			}
		}
	}
}

// RequestsChanged implements cluster.Listener.
func (c *Controller) RequestsChanged(namespace string) {
	for _, t := range c.targets.in(namespace) {
		c.enqueueAll(t)
	}
}

func (c *Controller) enqueueAll(t *target) {
	for _, pod := range c.cluster.PodNames(t.namespace) {
		c.queue.Add(t.key(pod))
	}
	c.queue.Add(t.key(haltsItem))
}
