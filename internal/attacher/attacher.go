// Package attacher carries out plans on running pods, for one agent in one namespace.
//
// All that it must remember across a restart is in each pod's annotations and in its workload's JVMReport.
// view.go gathers what is known of a pod, step.go, record.go, summary.go, harm.go and trial.go decide, and
// reconcile.go puts them in order.
package attacher

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"golang.org/x/time/rate"

	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/telemetry/events"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/internal/version"
)

// Options say which agent an attacher serves.
type Options struct {
	Namespace string
	// Agent is the AgentCarrier's name.
	Agent string
	// GuardOnly is for an attacher with no right to exec.
	GuardOnly bool
	// Copies has the files of each revision that the attacher can load. It may have none.
	Copies []Copy
	// Image is Remora's own image, for ephemeral containers.
	Image string
	// JARServer, if set, serves the JAR to pods that can reach the attacher.
	JARServer *deliver.JARServer
}

// Copy is where an attacher has the files of a revision.
type Copy struct {
	// Content is their plan.Content.
	Content string
	// SHA256 is the digest of the JAR, which the init container that copied it has made sure of.
	SHA256 string
	// JAR and Dir are the paths of the JAR and of its tree. Text is the directory with the text of ConfigMaps.
	JAR, Dir, Text string

	tree settings.Tree
}

// The queue's items for pruning halts, and for checkStop. No pod has such a name.
const (
	haltsKey = "/halts"
	stopKey  = "/stop"
)

// runner is a deliver.Runner.
type runner interface {
	Run(ctx context.Context, session deliver.Session) (deliver.Result, error)
}

type attacher struct {
	Options

	core, remora rest.Interface
	metadata     metadata.Interface
	runner       runner
	events       *events.Recorder
	resolve      func(ctx context.Context, host string) ([]string, error)

	caches
	queue    workqueue.TypedRateLimitingInterface[string]
	canaries *canary.Tracker
	// attachSlots and inspectSlots are apart, so that inspecting a burst of new pods holds up no attach.
	attachSlots, inspectSlots *slots
	retryStates               sync.Map
	// waitingWrites paces the statuses that only say that a pod waits for its turn.
	waitingWrites *rate.Limiter
	looks         *lookLog
	// attaching counts the attaches under way. wasStray is what checkStop last found.
	attaching atomic.Int32
	wasStray  bool
}

// Run attaches until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	for i := range options.Copies {
		files := &options.Copies[i]
		var info settings.JAR
		if files.tree, info = agentjar.ScanKnown(files.JAR, files.Dir, files.SHA256, true); info.Problem != nil {
			return info.Problem
		}
	}
	a := newAttacher(options)
	if err := a.connect(config); err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	context.AfterFunc(ctx, a.queue.ShutDown)
	if a.watch(ctx) {
		a.restoreCanaries(ctx)
		logr.FromContextOrDiscard(ctx).Info("Attacher started", "agent", a.Agent, "revisions", len(a.Copies), "version", version.Version)
		a.work(ctx)
	}
	return nil
}

func newAttacher(options Options) *attacher {
	queue, addAhead := newQueue()
	return &attacher{
		Options: options, resolve: net.DefaultResolver.LookupHost,
		queue: queue, canaries: canary.NewTracker(queue.Add), attachSlots: newSlots(addAhead), inspectSlots: newSlots(addAhead), looks: newLookLog(),
		waitingWrites: rate.NewLimiter(waitingRate, waitingBurst),
	}
}

func (a *attacher) connect(config *rest.Config) (err error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "remora-attacher/" + version.Version
	config.QPS, config.Burst = 100, 200
	config.DisableCompression = true
	// The runner's polls would bury a trace, so only our own requests are spans.
	traced := rest.CopyConfig(config)
	traced.Wrap(tracing.Transport)
	if a.core, err = coreClient(traced); err != nil {
		return err
	}
	if a.remora, err = remoraClient(traced); err != nil {
		return err
	}
	if a.metadata, err = metadata.NewForConfig(config); err != nil {
		return err
	}
	untraced, err := coreClient(config)
	a.runner = deliver.NewRunner(config, untraced, a.Image)
	a.events = events.NewRecorder(a.core, events.Attacher)
	return err
}

const (
	// workers is how many pods are decided on at a time.
	workers = 4
	// Statuses that only say that a pod waits are written at this rate per second, after a burst.
	waitingRate, waitingBurst = 2, 20
)

// work gives each item a goroutine, once a worker is free. One that begins a session, which can take minutes, leaves its worker to the
// next item: slots bound the sessions. The queue hands out no pod twice at once.
func (a *attacher) work(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for busy := make(chan struct{}, workers); ; {
		busy <- struct{}{}
		key, stopped := a.queue.Get()
		if stopped {
			return
		}
		running.Go(func() {
			leave := sync.OnceFunc(func() { <-busy })
			defer leave()
			defer a.queue.Done(key)
			a.process(ctx, key, leave)
		})
	}
}

func (a *attacher) process(ctx context.Context, key string, leaveWorker func()) {
	log := logr.FromContextOrDiscard(ctx).WithValues("pod", key)
	var again time.Duration
	var err error
	switch key {
	case haltsKey:
		err = a.pruneHalts(ctx)
	case stopKey:
		again, err = a.checkStop(ctx)
	default:
		again, err = a.reconcile(logr.NewContext(ctx, log), key, leaveWorker)
		a.attachSlots.pass(key)
		a.inspectSlots.pass(key)
	}
	if err != nil && ctx.Err() == nil {
		log.Error(err, "Will try again")
		a.queue.AddRateLimited(key)
		return
	}
	a.queue.Forget(key)
	if again > 0 {
		a.queue.AddAfter(key, again)
	}
}
