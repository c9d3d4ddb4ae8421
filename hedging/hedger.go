package hedging

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/clock"
)

// Hedger hedges calls to one service, whose replicas are values of type R: addresses,
// clients, database handles. It holds what those calls share: the budget, the learned
// delays and what is known of each replica. So make one and keep it.
//
// It is safe for concurrent use. It has no goroutine of its own and needs no closing.
type Hedger[R any] struct {
	origin    time.Time
	onAttempt func(Event)
	tieBase   uint64 // keeps this hedger's ties apart from those of other clients

	// spare keeps each *flight for the next call. Without it a call that is not late
	// costs 1.7 times as much, and a Gather of 100 shards 1.2 times.
	spare sync.Pool

	// mu also guards every call in flight. No attempt, Judge, Discard or hook runs under it.
	mu       sync.Mutex
	engine   *engine.Engine
	replicas replicas[R]
	kinds    kinds

	// One timer wakes all calls. A timer for each would double the cost of a call that is
	// never late. This one is only ever brought forward, and may fire once for nothing.
	timer *time.Timer
	armed time.Duration
}

// New returns a hedger for replicas that can all serve the same calls. No call
// goes to the same replica twice, so with only one nothing is hedged.
//
// Give no replicas if a load balancer chooses for you. Every attempt then gets the zero R.
// Give none for Gather either, since its shards name their own.
func New[R any](settings Settings, replicas ...R) (*Hedger[R], error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	h := &Hedger[R]{
		origin: time.Now(), onAttempt: settings.OnAttempt, tieBase: rand.Uint64()>>1 | 1,
		engine: engine.New(settings.remedies()), replicas: newReplicas[R](settings.firstTurn()), armed: clock.Never,
	}
	h.kinds = newKinds(h.engine, settings.MaxKinds)
	if len(replicas) > 0 {
		h.replicas.set(replicas)
	}
	return h, nil
}

// SetReplicas changes the list of replicas. The budget, the delays and all that is known of the
// replicas that stay are kept; a replica stays if an equal value is in the new list. Attempts
// that are running finish. With an empty list, calls fail with ErrNoReplicas until the next list.
func (h *Hedger[R]) SetReplicas(replicas ...R) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.replicas.set(replicas)
}

// Stats returns what the hedger has done so far.
func (h *Hedger[R]) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	stats := h.kinds.stats()
	stats.Replicas = h.replicas.stats()
	return stats
}

func (h *Hedger[R]) now() time.Duration { return time.Since(h.origin) }

// driven is a request's side of the engine's actions. Its methods run under the lock.
type driven interface {
	send(*engine.Attempt)
	cancel(*engine.Attempt)
	ended(*engine.Call)
	finished()
}

// act carries out the engine's actions. It needs the lock.
func (h *Hedger[R]) act(now time.Duration) {
	actions := &h.engine.Actions
	for _, a := range actions.Sends {
		a.Call.Request.Owner.(driven).send(a)
	}
	for _, a := range actions.Cancels {
		a.Call.Request.Owner.(driven).cancel(a)
	}
	for _, c := range actions.Ended {
		c.Request.Owner.(driven).ended(c)
	}
	for _, r := range actions.Finished {
		r.Owner.(driven).finished()
	}
	actions.Reset()

	if at := h.engine.Wake(); at < h.armed {
		if h.armed = at; h.timer == nil {
			h.timer = time.AfterFunc(at-now, h.wake)
		} else {
			h.timer.Reset(at - now)
		}
	}
}

func (h *Hedger[R]) wake() {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	h.armed = clock.Never
	h.engine.Advance(now)
	h.act(now)
}
