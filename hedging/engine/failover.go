package engine

import (
	"slices"
	"time"

	"github.com/taillight/taillight/hedging/policy"
)

// A failover is one more attempt, sent to another replica because an attempt has failed.

// loss is why an attempt ended without an answer.
type loss uint8

const (
	failed  loss = iota // another replica may do better
	refused             // the same, but the replica asked for less load, and the others may do so too
	unsent              // it reached no server, so the next one adds no load
	final               // it is no reason for another attempt, as when time has run out
	dropped             // a tied copy gave way to its twin
)

// lose handles an attempt that has ended while its call still needs an answer.
func (e *Engine) lose(now time.Duration, a *Attempt, reply *Reply) {
	c, r := a.Call, a.Call.Request
	loss, cause := failed, Unavailable
	switch a.Outcome {
	case policy.Answered: // but not believed
		if loss = final; c.wantsConfirming(reply) {
			loss, c.confirming = refused, true
		}
	case policy.Dropped:
		loss = dropped
	case policy.Late:
		loss, cause = final, Deadline
	case policy.Overloaded:
		cause = Overloaded
	case policy.Failed:
		cause = Error
	}
	if loss != dropped || c.Cause == NoCause {
		c.Cause = cause
	}

	if loss == failed && c.confirming {
		loss = final
	} else if loss == failed && reply.Pause > 0 {
		loss = refused
	}

	c.twin = nil
	var next *replica
	if loss != final {
		next = e.pick(now, c, policy.Failover)
	}
	// Behind a load balancer, or with every breaker open, free attempts would have no end.
	if loss == failed && reply.Unsent && next != nil && !c.Shard.Balanced && next.breaker.Closed() && a.Number < maxAttempts {
		loss = unsent
	}
	if loss == failed && next == nil && r.rules.FailoverBudget && e.mayGoBack(now, a) {
		next = c.first.replica
	}
	switch r.rules.lost(&c.race, now, loss, next != nil) {
	case giveUp:
		e.giveUp(now, c)
	case sendFailover:
		e.send(now, c, next, policy.Failover)
	}
	e.wakeAt(r, c.wake())
}

// mayGoBack reports whether a call whose last replica has failed it may try its first once more. That was
// the balancer's best, so its error is the most likely to have been a scattered one.
func (e *Engine) mayGoBack(now time.Duration, last *Attempt) bool {
	c, first := last.Call, last.Call.first.replica
	return c.first.Outcome == policy.Failed && c.race.running == 1 && last.replica != first && first.lastAnswer > 0 &&
		now >= first.pausedUntil && e.obstacle(now, c, first) == NoCause && slices.Contains(c.Shard.replicas, first)
}

// lost takes the news that an attempt ended without an answer.
func (f *rules) lost(r *race, now time.Duration, why loss, spare bool) move {
	r.running--
	f.untie(r, now, why)
	if spare && why != final && now < r.deadline {
		if r.owed && r.running == 0 {
			r.owed = false
			return f.send(r, now, sendFailover)
		}
		if why != dropped && f.Failover && (!f.FailoverBudget || why == unsent || f.pay(r, why)) {
			return f.send(r, now, sendFailover)
		}
	}
	if r.running > 0 {
		return wait
	}
	r.end()
	return giveUp
}

// pay takes a failover from the allowance. A caller who is refused everywhere must not use it up for the others.
func (f *rules) pay(r *race, why loss) bool {
	if r.failovers == paidFailovers || !f.allowance.Spend(why != refused, f.openCalls) {
		return false
	}
	if r.failovers++; r.failovers > 1 || r.running > 0 {
		f.budget.Spend(true) // a plain retry would not send it, so it takes the place of a hedge if there is one
	}
	return true
}

// giveUp ends a call that has no attempt left. A doubtful answer is then the best there is.
func (e *Engine) giveUp(now time.Duration, c *Call) {
	for a := range c.Attempts() {
		if a.Outcome == policy.Answered {
			e.win(now, a)
			return
		}
	}
	e.endCall(now, c, c.Cause)
}
