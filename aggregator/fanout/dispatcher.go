// Package fanout turns a block into one call for each shard, and their answers into a verdict.
// Its API may change in any release.
//
// It does no I/O, so the aggregator and the simulator share it. Settings describes a cluster, its
// services and their remedies. Dispatcher walks each request through its steps, and hands each
// step to the engine. Merge makes the verdict.
package fanout

import (
	"errors"
	"slices"
	"time"

	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link/wire"
)

// ErrRefused says that admission control turned a request away. Nothing was sent.
var ErrRefused = errors.New("overloaded: refused now rather than answered late")

// Actions is what a Dispatcher asks of its driver, which carries them out in this order and
// calls Reset. Every attempt in Sends must get exactly one Reply, even after a cancel.
type Actions struct {
	Sends, Cancels []*engine.Attempt
	Returned       []*Walk // that Call began
	Finished       []*Classification
}

// Reset empties the lists and keeps their room.
func (a *Actions) Reset() {
	a.Sends = slices.Delete(a.Sends, 0, len(a.Sends))
	a.Cancels = slices.Delete(a.Cancels, 0, len(a.Cancels))
	a.Returned = slices.Delete(a.Returned, 0, len(a.Returned))
	a.Finished = slices.Delete(a.Finished, 0, len(a.Finished))
}

// Dispatcher is a state machine for blocks. Each method takes the time and an event, and adds
// to Actions. Every request that it accepts finishes exactly once.
type Dispatcher struct {
	Actions Actions

	nodes    []*engine.Node
	engines  []*engine.Engine // one for each service; they outlive plans, as attempts do
	ended    []*ask           // whose walks have yet to hear so
	inFlight int

	plan    *plan
	retired []*plan      // earlier ones that still have attempts outstanding
	past    engine.Tally // of the others
}

// New returns a dispatcher for valid settings, over this many nodes, all Down.
func New(now time.Duration, settings Settings, nodes int) *Dispatcher {
	d := &Dispatcher{plan: new(plan)}
	for i := range nodes {
		d.nodes = append(d.nodes, engine.NewNode(chaos.NodeName(i), i, engine.Down))
	}
	d.Configure(now, settings)
	return d
}

// Configure changes the settings, and forgets all that was learned.
func (d *Dispatcher) Configure(now time.Duration, settings Settings) {
	var busy []*plan
	for _, p := range append(d.retired, d.plan) {
		if total := p.total(); total.Outstanding > 0 {
			busy = append(busy, p)
		} else {
			d.past = d.past.Plus(total)
		}
	}
	d.plan, d.retired = d.newPlan(now, settings), busy
}

// Admits reports whether a request may be submitted now. If not, that counts as a refusal.
// Named services each refuse for themselves, when they are asked.
func (d *Dispatcher) Admits(now time.Duration) bool {
	return len(d.plan.Services) > 0 || d.engines[0].Admits(now)
}

// Submit starts a request, or returns ErrRefused.
func (d *Dispatcher) Submit(now time.Duration, r *Classification) error {
	if !d.Admits(now) {
		return ErrRefused
	}
	d.inFlight++
	r.start(d.plan)
	d.proceed(now, &r.walk, r.Began)
	d.settle(now)
	return nil
}

// Abandon ends a request with the answers that it has, because its caller has left.
func (d *Dispatcher) Abandon(now time.Duration, r *Classification) { d.Stop(now, &r.walk) }

// An attempt's ID has the number of its engine in the bits from engineShift up.
const engineShift = 56

// ID returns what replicas know an attempt by.
func ID(a *engine.Attempt) uint64 { return a.ID | uint64(askOf(a).service.number)<<engineShift }

// ServiceOf returns the index, among the Names, of the service that the attempt with this ID went to.
func ServiceOf(id uint64) int { return int(id >> engineShift) }

// Outstanding returns the attempt with this ID, or nil if it has had its reply.
func (d *Dispatcher) Outstanding(id uint64) *engine.Attempt {
	if number := ServiceOf(id); number < len(d.engines) {
		return d.engines[number].Outstanding(id % (1 << engineShift))
	}
	return nil
}

// Reply records how an attempt ended.
func (d *Dispatcher) Reply(now time.Duration, reply *wire.Reply) {
	attempt := d.Outstanding(reply.ID)
	if attempt == nil {
		return
	}
	a := askOf(attempt)
	r, s, extraStarts := a.walk.request, a.service, a.Tally.ExtraStarts
	s.engine.Reply(now, attempt, &engine.Reply{
		Outcome: reply.Outcome, Started: reply.Started, Queued: reply.Queued, Worked: reply.Worked, Waiting: reply.Waiting,
		Verified: s.Policy.TrustAnswers,
	})
	if a.repeated && reply.Started {
		a.Tally.ExtraStarts = extraStarts + 1
	}
	if part := &r.parts[a.part(attempt.Call)]; attempt.Won() && *part != engine.NoCause {
		*part, r.findings = engine.NoCause, append(r.findings, reply.Findings...)
	}
	d.collect(s.engine)
	d.settle(now)
}

// SetHealth takes news of a node. When it is Down, its attempts are lost.
func (d *Dispatcher) SetHealth(now time.Duration, node int, health engine.Health) {
	for _, e := range d.engines {
		e.SetHealth(now, d.nodes[node], health)
		d.collect(e)
	}
	d.settle(now)
}

// Wake returns when Advance is next needed, or clock.Never.
func (d *Dispatcher) Wake() time.Duration {
	wake := clock.Never
	for _, e := range d.engines {
		wake = min(wake, e.Wake())
	}
	return wake
}

// Advance lets time pass.
func (d *Dispatcher) Advance(now time.Duration) {
	for _, e := range d.engines {
		e.Advance(now)
		d.collect(e)
	}
	d.settle(now)
}

// Deadline returns how long a request that asks for this may take in all, reply included.
func (d *Dispatcher) Deadline(asked time.Duration, patient bool) time.Duration {
	deadline, _ := d.plan.limits(asked, patient)
	return deadline
}

// collect takes over an engine's actions.
func (d *Dispatcher) collect(e *engine.Engine) {
	from := &e.Actions
	if len(from.Sends)+len(from.Cancels)+len(from.Finished) == 0 {
		return
	}
	d.Actions.Sends, d.Actions.Cancels = append(d.Actions.Sends, from.Sends...), append(d.Actions.Cancels, from.Cancels...)
	for _, finished := range from.Finished {
		d.ended = append(d.ended, finished.Owner.(*ask))
	}
	from.Reset()
}

// settle moves on every walk that has an ask which ended. That can end more, so the list grows.
func (d *Dispatcher) settle(now time.Duration) {
	for i := 0; i < len(d.ended); i++ { //nolint:intrange // a range would not see it grow
		d.answered(now, d.ended[i])
	}
	d.ended = slices.Delete(d.ended, 0, len(d.ended))
}
