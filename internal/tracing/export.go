package tracing

import (
	"context"
	"errors"
	"time"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 4 * time.Second
	// flushTimeout is all that a dead collector can add to a shutdown.
	flushTimeout = time.Second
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
		p.setHealth(err)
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
		switch {
		case err == nil:
			p.queue.remove(len(batch), &p.queue.exported)
		case spansAtFault(err):
			p.log.Error(err, "The collector refused spans", "spans", len(batch))
			p.queue.remove(len(batch), &p.queue.dropped)
		default:
			return err
		}
	}
}

// setHealth logs once when export fails and once when it resumes.
func (p *Provider) setHealth(err error) {
	if errors.Is(err, errNoTarget) {
		return
	}
	switch failed := err != nil; {
	case failed && !p.failing.Swap(true):
		p.log.Info("Spans wait until the collector answers", "cause", scrub(err.Error()))
	case !failed && p.failing.Swap(false):
		p.log.Info("Span export resumed", "dropped", p.queue.dropped.Load())
	}
}
