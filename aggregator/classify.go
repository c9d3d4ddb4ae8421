package aggregator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/clock"
)

const (
	// A patient caller tries this often, with pauses that double from the first, and
	// gives up after maxPatience in all. Refusals do not count as tries.
	patientTries = 6
	firstPause   = 100 * time.Millisecond
	refusalPause = 20 * time.Millisecond
	maxPatience  = 30 * time.Second

	// ackWait is the longest that a timeline waits to hear how its cancelled attempts ended.
	ackWait = 3 * time.Millisecond
)

// ErrRefused says that admission control turned a request away. Nothing was sent.
var ErrRefused = fanout.ErrRefused

// ErrIncomplete says that a block got no whole answer, despite retries.
var ErrIncomplete = errors.New("no complete answer")

// Query is how one block is to be classified. The zero Query suits most callers.
type Query struct {
	// Deadline shortens the policy's. Spent is how much of it has passed already.
	Deadline, Spent time.Duration
	// Patient waits for fanout.PatientDeadline instead.
	Patient bool

	// Timing asks where the time went. Timeline asks for every attempt as well, if the
	// request takes TimelineOver or longer.
	Timing, Timeline bool
	TimelineOver     time.Duration

	// Lab marks an experiment's traffic.
	Lab *LabMark
}

// LabMark is what an experiment says of its request.
type LabMark struct {
	Number   uint64 // decides its random draws under chaos
	Measured bool   // it is no warm-up
}

// Admits reports whether a request would be accepted now, so that a server can refuse
// one before it reads it.
func (a *Aggregator) Admits() bool {
	a.mu.Lock()
	admits := a.dispatcher.Admits(clock.Now())
	a.mu.Unlock()
	if !admits {
		a.CountRefusal()
	}
	return admits
}

// CountRefusal records a request that was turned away.
func (a *Aggregator) CountRefusal() { a.metrics.refused.Add(1) }

// Classify returns by the deadline, with every shard answered or missing. It fails only
// with ErrRefused, or when ctx ends. The block must not change afterwards.
func (a *Aggregator) Classify(ctx context.Context, b *block.Block, q Query) (*fanout.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r, err := a.submit(b, q)
	if err != nil {
		a.CountRefusal()
		return nil, err
	}

	select {
	case <-r.done:
	case <-ctx.Done():
		a.step(func(now time.Duration) { a.dispatcher.Abandon(now, &r.Classification) })
		a.metrics.observeAbandoned(r.Ended - r.Began)
		return nil, ctx.Err()
	}

	result, timing := r.Result(b), r.Timing()
	a.metrics.observe(result, &timing)
	if q.Timing || q.Timeline {
		result.Timing = new(timing)
	}
	if q.Timeline && r.Ended-r.Began >= q.TimelineOver {
		result.Timeline = a.timeline(r)
	}
	if r.settled {
		r.reuse()
	}
	return result, nil
}

// submit starts a request, or returns ErrRefused.
func (a *Aggregator) submit(b *block.Block, q Query) (r *awaitedRequest, err error) {
	began := clock.Now() - q.Spent
	a.step(func(now time.Duration) {
		// Callers that are refused take no spare request. Under overload there are thousands
		// of them, and each spare would in time hold the memory for all its calls.
		if !a.dispatcher.Admits(now) {
			err = ErrRefused
			return
		}
		a.requests++
		r = newRequest(b)
		r.Number, r.Began, r.Deadline, r.Patient = a.requests, began, q.Deadline, q.Patient
		if q.Lab != nil {
			r.Number, r.Measured = q.Lab.Number, q.Lab.Measured
		}
		err = a.dispatcher.Submit(now, &r.Classification)
	})
	return r, err
}

// timeline gives the losers' nodes a moment to say how long they queued and worked.
func (a *Aggregator) timeline(r *awaitedRequest) []fanout.Span {
	a.mu.Lock()
	defer a.mu.Unlock()
	deadline := a.dispatcher.Deadline(r.Deadline, r.Patient)
	for until := r.Ended + min(ackWait, (r.Began+deadline-r.Ended)/4); r.Awaits() && r.CancelsLosers() && clock.Now() < until; {
		a.mu.Unlock()
		time.Sleep(ackWait / 20)
		a.mu.Lock()
	}
	return r.Timeline()
}

// Complete classifies a block and never returns a partial answer: it retries, or fails
// with ErrIncomplete.
func (a *Aggregator) Complete(ctx context.Context, b *block.Block) (*fanout.Result, error) {
	return RetryUntilComplete(ctx, func() (*fanout.Result, error) { return a.Classify(ctx, b, Query{Patient: true}) })
}

// RetryUntilComplete repeats a classification, a bounded number of times, until it is complete.
// Any error but ErrRefused ends it at once.
func RetryUntilComplete(ctx context.Context, classify func() (*fanout.Result, error)) (*fanout.Result, error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, MaxInterval: maxPatience}
	for began, tries := clock.Now(), 0; ; {
		result, err := classify()
		pause := refusalPause
		if err == nil && result.Partial {
			missing := result.Shards.Missing
			err = fmt.Errorf("%d of %d shards are missing (shard %d: %s)", len(missing), result.Shards.Total, missing[0].Shard, missing[0].Cause)
			tries, pause = tries+1, pauses.NextBackOff()
		} else if !errors.Is(err, ErrRefused) {
			return result, err
		}
		if tries == patientTries || clock.Now()+pause-began > maxPatience {
			return nil, fmt.Errorf("%w: %w", ErrIncomplete, err)
		}
		if !clock.Sleep(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}

// Deadline returns how long a query may take in all, reply included, under the
// present settings.
func (a *Aggregator) Deadline(q Query) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.dispatcher.Deadline(q.Deadline, q.Patient)
}
