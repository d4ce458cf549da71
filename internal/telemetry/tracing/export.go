package tracing

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/status"

	"remora.dev/remora/internal/reason"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 4 * time.Second
)

// export empties the queue until ctx ends. An idle process runs no timer.
func (p *Provider) export(ctx context.Context) {
	defer close(p.stopped)
	wait, failing := p.config.linger, false
	for {
		if !failing {
			select {
			case <-p.queue.filled:
			case <-p.stopping:
			}
		}
		select {
		case <-time.After(wait):
		case <-p.retargeted:
		case <-p.stopping:
			_ = p.drain(ctx) // Shutdown counts what is left.
			return
		}
		err := p.drain(ctx)
		switch {
		case err == nil:
			wait = p.config.linger
		case failing:
			wait = min(2*wait, lastRetry)
		default:
			wait = firstRetry
		}
		failing = err != nil
	}
}

// drain sends batches until the queue is empty or the collector fails.
func (p *Provider) drain(ctx context.Context) error {
	for {
		batch := p.queue.peek(p.config.batchSize)
		if len(batch) == 0 {
			return nil
		}
		attempt, cancel := context.WithTimeout(ctx, p.config.timeout)
		err := p.exporter.ExportSpans(attempt, batch)
		cancel()
		p.setHealth(err)
		switch {
		case err == nil:
			p.queue.remove(len(batch), &p.queue.exported)
		case spansAtFault(err):
			p.queue.remove(len(batch), &p.queue.dropped)
		default:
			return err
		}
	}
}

// setHealth keeps the first error of each gRPC code. The text of later ones differs in such
// details as a local port, which would rewrite the condition at every retry.
func (p *Provider) setHealth(err error) {
	if errors.Is(err, errNoTarget) {
		return
	}
	p.mu.Lock()
	first := !p.tried
	changed := first || status.Code(err) != status.Code(p.outage)
	if p.tried = true; changed {
		p.outage = err
	}
	watchers := p.healthWatchers
	p.mu.Unlock()
	switch {
	case !changed:
		return
	case err != nil && spansAtFault(err):
		p.log.Info("The collector refuses spans", "cause", scrub(err.Error()))
	case err != nil:
		p.log.Info("Spans wait until the collector answers", "cause", scrub(err.Error()))
	case !first:
		p.log.Info("Span export resumed", "dropped", p.queue.dropped.Load())
	}
	for _, notify := range watchers {
		notify()
	}
}

// Health returns nil if the collector took the last batch, and otherwise a reason.Problem.
func (p *Provider) Health() error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.tried:
		return reason.NotChecked.With("no span has been sent there yet")
	case p.outage == nil:
		return nil
	case spansAtFault(p.outage):
		return reason.SpansRefused.With("%s", scrub(p.outage.Error()))
	}
	return reason.CollectorUnreachable.With("%s", scrub(p.outage.Error()))
}

// OnHealthChange calls notify when what Health returns has changed. It must not block.
func (p *Provider) OnHealthChange(notify func()) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.healthWatchers = append(p.healthWatchers, notify)
}
