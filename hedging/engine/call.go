package engine

import (
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// This file starts and ends a call, and sends and cancels its attempts.

// begin sends a call's first attempt. No budget ever holds that one back.
func (e *Engine) begin(now time.Duration, c *Call) {
	r := c.Request
	if now >= c.Due {
		e.endCall(now, c, Deadline)
		return
	}
	first := e.pick(now, c, policy.First)
	if first == nil {
		e.endCall(now, c, e.whyNoReplica(now, c))
		return
	}
	if r.Extra {
		e.beginExtra(now, c, first)
		return
	}
	probed, runFor := e.probe(c)
	if probed != nil && r.Serial {
		first = probed // a call that has no copies must be its own probe
	}
	e.send(now, c, first, policy.First)
	e.chooseTwin(now, c)
	c.race = r.rules.start(now, c.Due, r.delay, c.twin != nil)
	if r.Serial {
		c.race.serial, c.race.wake, c.race.why = true, clock.Never, NotRepeatable
	} else if r.learning && c.twin == nil && r.rules.Max > 0 {
		c.race.wake = now
	}
	if probed != nil && !c.tried(probed) && r.rules.budget.Spend(true) {
		// Until the probe has its reply, Returned holds the time at which it may be cancelled.
		e.send(now, c, probed, policy.Probe).Returned = now + min(runFor, c.Due-now, policy.MaxProbe)
	}
	e.tick(now, c)
	c.Shard.calls++
}

// probe returns the replica that the balancer wants to test, or nil. The choice is still that of the first attempt.
// A probe is urgent, and stays due until it is paid for. Otherwise no replica would come back while hedges use the whole budget.
func (e *Engine) probe(c *Call) (*replica, time.Duration) {
	r := c.Request
	if r.rules.prober == nil || c.Shard.Balanced || !r.Serial && r.rules.budget.Empty() {
		return nil, 0
	}
	e.choice.LowBudget = !r.Serial && r.rules.budget.Low()
	picked, runFor := r.rules.prober.Probe(&e.choice)
	if picked == nil {
		return nil, 0
	}
	return c.Shard.usable(&e.choice, picked), runFor
}

func (e *Engine) send(now time.Duration, c *Call, to *replica, role policy.Role) *Attempt {
	a := &c.first
	if a.ID != 0 {
		for a.next != nil {
			a = a.next
		}
		a.next = &Attempt{Number: a.Number + 1}
		a = a.next
	}
	a.Call, a.Sent, a.Role, a.replica, a.open = c, now, role, to, int32(to.Outstanding)
	e.attempts.add(a)
	to.Outstanding++
	to.breaker.Sent(a.ID)
	if role != policy.Probe {
		c.Request.Awaited++
	}
	c.Request.Tally.sent(role)
	e.Actions.Sends = append(e.Actions.Sends, a)
	return a
}

// endCall settles a call, with its Winner or a cause, and lets go of its other attempts.
func (e *Engine) endCall(now time.Duration, c *Call, cause Cause) {
	if cause == Deadline && c.confirming {
		e.giveUp(now, c) // its first answer stands
		return
	}
	c.ended, c.Cause = true, cause
	c.race.end()
	if r := c.Request; c.race.hedges == 0 && c.race.why != NoReason && (now-c.first.Sent > r.delay || c.race.why == NothingLearned) && r.rules.Max > 0 {
		r.Tally.Unhedged[c.race.why]++
	}
	if c.Request.Kind.payoff != nil {
		c.judgeHedges(now)
	}
	for a := &c.first; a != nil && a.ID != 0; a = a.next {
		switch {
		case a.Outcome != policy.Pending:
		case a.Role == policy.Probe && cause == NoCause && now < a.Returned:
			e.probes.Set(&clock.Timer[*Attempt]{Owner: a}, a.Returned)
		default:
			e.cancel(now, a)
		}
	}
	e.count(now, c)
}

// cancel gives up on an attempt. It stays outstanding until its reply comes, which is what
// steers traffic away from a frozen node.
func (e *Engine) cancel(now time.Duration, a *Attempt) {
	r, winner := a.Call.Request, a.Call.Winner
	a.cancelled = true
	e.lesson = policy.Attempt{
		Outcome: policy.Cancelled, Overdue: now-a.Sent >= r.delay,
		Overtaken: winner != nil && winner.Role == policy.Hedge && winner.ID > a.ID,
	}
	e.teach(now, a)
	// A failover whose caller left early shows no outage. But one answer vouches for only one such failover.
	if race := &a.Call.race; a.Role == policy.Failover && race.failovers > 0 && winner == nil && !e.lesson.Overdue && a.replica.vouches {
		r.rules.allowance.GiveBack()
		race.failovers, a.replica.vouches = race.failovers-1, false
	}
	if r.rules.Cancel {
		node := a.Node()
		node.replyBy = min(node.replyBy, now+cancelPatience)
		e.Actions.Cancels = append(e.Actions.Cancels, a)
	}
}

// teach completes e.lesson and gives it to the policies. That happens once for each attempt.
func (e *Engine) teach(now time.Duration, a *Attempt) {
	c, r, lesson := a.Call, a.Call.Request, &e.lesson
	lesson.Now, lesson.Took, lesson.Role, lesson.Open = now, now-a.Sent, a.Role, int(a.open)
	lesson.Kind, lesson.Shard, lesson.Replica = &r.Kind.Kind, &c.Shard.Shard, &a.replica.Replica
	r.Kind.delay.Learn(lesson)
	if !c.Shard.Balanced {
		r.rules.Balancer.Learn(lesson)
	}
}
