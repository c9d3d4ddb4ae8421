// Package engine runs requests, calls and attempts, for the library, the aggregator and the
// simulator alike. Its API may change in any release; programs use package hedging.
//
// A request has one call for each shard, and a call has one or more attempts, each on a
// replica. A plain hedged call is a request with one shard.
//
// The engine knows ids, times and outcomes, and nothing of payloads, sockets or goroutines.
// Each method takes the time and an event, and adds to Actions, which its driver carries
// out. The decisions come from package policy.
package engine

import (
	"math/rand/v2"
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// Actions is what an Engine asks of its driver, which carries them out in this order and
// calls Reset. Every attempt in Sends must get exactly one Reply, even after a cancel.
type Actions struct {
	Sends    []*Attempt
	Cancels  []*Attempt
	Ended    []*Call // only of requests with ReportCalls
	Finished []*Request
}

// Reset empties the lists and keeps their room.
func (a *Actions) Reset() {
	a.Sends, a.Cancels, a.Ended, a.Finished = emptied(a.Sends), emptied(a.Cancels), emptied(a.Ended), emptied(a.Finished)
}

func emptied[T any](list []*T) []*T {
	clear(list)
	return list[:0]
}

// Engine decides where every attempt goes and when every request ends. Every request that
// it is given finishes exactly once.
type Engine struct {
	Actions Actions

	rules    *rules
	attempts attempts
	timers   clock.Timers[*Request] // one for each request, whatever its shard count
	probes   clock.Timers[*Attempt] // that have outlived their calls
	inFlight int

	// These are filled in for each use, to keep them off the heap.
	choice policy.Choice
	lesson policy.Attempt
}

// rules is one policy.Remedies and the state that goes with it.
type rules struct {
	policy.Remedies
	budget        policy.Budget
	allowance     policy.Allowance
	calls, hedges int // so far
	openCalls     int
	prober        policy.Prober // nil if the balancer is none
	random        *rand.Rand
}

func newRules(from policy.Remedies) *rules {
	r := &rules{Remedies: from, budget: policy.NewBudget(from.Budget, from.Burst), random: rand.New(rand.NewPCG(from.Seed, 0))}
	r.allowance = policy.NewAllowance(from.Burst)
	if r.Balancer == nil {
		r.Balancer = policy.LeastOutstanding{}
	}
	r.prober, _ = r.Balancer.(policy.Prober)
	return r
}

// New returns an engine that applies these remedies.
func New(remedies policy.Remedies) *Engine { return &Engine{rules: newRules(remedies)} }

// Configure changes the remedies. Requests in flight finish under their old ones.
func (e *Engine) Configure(remedies policy.Remedies) { e.rules = newRules(remedies) }

// InFlight returns how many requests have not finished.
func (e *Engine) InFlight() int { return e.inFlight }

// Admits reports whether a request may be submitted now. If not, that counts as a refusal.
func (e *Engine) Admits(now time.Duration) bool {
	return e.rules.Admission == nil || e.rules.Admission.Admits(now, e.inFlight)
}

// Submit starts a request, which has at least one call.
func (e *Engine) Submit(now time.Duration, r *Request) {
	r.rules, r.timer.Owner, r.open, r.needed = e.rules, r, len(r.Calls), r.Need
	r.delay = r.Kind.Wait(r.Timeout)
	r.learning = r.Kind.auto != nil && !r.Kind.auto.Settled()
	if !r.Extra {
		r.Tally.Calls += int64(r.open)
	}
	r.rules.openCalls += r.open
	r.rules.budget.Widen(r.rules.BurstPerShard * r.open)
	r.rules.allowance.Widen(r.rules.BurstPerShard * r.open)
	e.inFlight++

	for i := range r.Calls {
		c := &r.Calls[i]
		if c.Request, c.Index = r, int32(i); c.Required {
			r.required++
		}
	}
	wake := clock.Never
	for i := 0; i < len(r.Calls) && !r.finished; i++ {
		e.begin(now, &r.Calls[i])
		wake = min(wake, r.Calls[i].wake())
	}
	e.wakeAt(r, wake)
}

// Wake returns when Advance is next needed, or clock.Never.
func (e *Engine) Wake() time.Duration { return min(e.timers.Next(), e.probes.Next()) }

// Advance lets time pass: late calls are hedged, and calls whose time is up end.
func (e *Engine) Advance(now time.Duration) {
	for e.timers.Next() <= now {
		e.tickAll(now, e.timers.Pop())
	}
	for e.probes.Next() <= now {
		if a := e.probes.Pop(); a.Outcome == policy.Pending {
			e.cancel(now, a)
		}
	}
}

// Outstanding returns the attempt with this id, or nil if it has had its reply.
func (e *Engine) Outstanding(id uint64) *Attempt { return e.attempts.find(id) }

// SetHealth takes news of a node. When it is Down, its attempts are lost.
func (e *Engine) SetHealth(now time.Duration, node *Node, health Health) {
	if node.Health = health; health != Down {
		return
	}
	node.Downs++
	var lost []*Attempt
	for _, a := range e.attempts.slots {
		if a != nil && a.replica.node == node {
			lost = append(lost, a)
		}
	}
	for _, a := range lost {
		e.Reply(now, a, &Reply{Outcome: policy.Unavailable})
	}
}

func (e *Engine) wakeAt(r *Request, at time.Duration) {
	if !r.finished && at != clock.Never {
		e.timers.Sooner(&r.timer, at)
	}
}

func (e *Engine) finish(now time.Duration, r *Request, enough bool) {
	r.finished, r.Ended = true, now
	e.timers.Stop(&r.timer)
	e.inFlight--
	if admission := r.rules.Admission; admission != nil {
		if r.Complete() || enough && !r.failed() {
			admission.Finished(true, r.Last.Worked)
		} else {
			admission.Finished(false, 0)
		}
	}
	e.Actions.Finished = append(e.Actions.Finished, r)
}
