package engine

import (
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// Reply records how an outstanding attempt ended, and acts on it.
func (e *Engine) Reply(now time.Duration, a *Attempt, reply *Reply) {
	c, r := a.Call, a.Call.Request
	a.Returned, a.Outcome, a.Queued, a.Worked, a.doubt = now, reply.Outcome, reply.Queued, reply.Worked, reply.Doubt
	e.account(now, a, reply)
	if reply.Pause > 0 && c.Shard.Balanced {
		r.Kind.pausedUntil = max(r.Kind.pausedUntil, now+reply.Pause)
	}
	if a.pause = reply.Pause; a.Outcome == policy.Answered {
		a.replica.pausedUntil = now + a.pause // any earlier limit is over, or was another caller's
	}
	if c.ended {
		return
	}
	if reply.Last {
		c.race.end()
		c.race.why = NotRepeatable
	}
	if a.Outcome == policy.Answered && c.believes(a) && !c.wantsConfirming(reply) {
		e.win(now, a)
	} else if a.Role != policy.Probe { // nobody waits for a probe
		e.lose(now, a, reply)
	}
}

// believes reports whether an answer may end its call.
func (c *Call) believes(answer *Attempt) bool {
	if answer.doubt == 0 {
		return true
	}
	earlierRuns := false
	for a := range c.Attempts() {
		if a != answer && a.doubt == answer.doubt {
			return true
		}
		earlierRuns = earlierRuns || a.Outcome == policy.Pending && a.ID < answer.ID && a.Role != policy.Probe
	}
	return !earlierRuns
}

// wantsConfirming reports whether another replica should be asked before this answer stands.
func (c *Call) wantsConfirming(reply *Reply) bool {
	if !reply.Confirm || reply.Doubt == 0 || c.confirming || c.race.running > 1 {
		return false
	}
	answers := 0
	for a := range c.Attempts() {
		if a.Outcome == policy.Answered {
			answers++
		}
	}
	return answers == 1
}

func (e *Engine) win(now time.Duration, a *Attempt) {
	c, tally := a.Call, a.Call.Request.Tally
	c.Winner = a
	tally.Wasted -= a.Worked
	if a.Role == policy.Hedge {
		tally.HedgesWon++
	}
	if a.Role == policy.Failover && c.race.failovers > 0 && (!c.confirming || a.doubt == 0) {
		c.Request.rules.allowance.GiveBack()
	}
	for refused := &c.first; refused != nil; refused = refused.next {
		if refused.pause > 0 {
			refused.replica.pausedUntil = refused.Returned + refused.pause
		}
	}
	e.endCall(now, c, NoCause)
}

// account tells everything that counts or learns that an attempt has returned.
func (e *Engine) account(now time.Duration, a *Attempt, reply *Reply) {
	c, r, to := a.Call, a.Call.Request, a.replica
	e.attempts.remove(a)
	to.Outstanding--
	to.node.replyBy = clock.Never
	if a.Role != policy.Probe {
		r.Awaited--
	}
	r.Tally.returned(reply, c.worked)
	c.worked = c.worked || reply.Started

	// An error after the call has ended may only echo the cancel.
	outcome := a.Outcome
	if c.ended && outcome != policy.Answered {
		outcome = policy.Cancelled
	}
	if outcome == policy.Answered {
		c.Shard.answers++
		to.lastAnswer, to.vouches = c.Shard.answers, true
	} else if outcome == policy.Failed && to.mayBeInBurst(now, a) {
		outcome = policy.Cancelled
	}
	to.failing = to.failing && outcome != policy.Answered && to.Outstanding > 0
	if reply.Unsent && a.Role == policy.Probe && to.breaker.Closed() && c.Shard.silentFor(to) < restartRounds {
		outcome = policy.Cancelled // the replica gets no calls already, so a rest would only delay its return
	}
	if r.rules.Breaker && !c.Shard.Balanced {
		to.breaker.Ended(now, a.ID, outcome)
	}
	if admission := r.rules.Admission; admission != nil && a.Role == policy.First && (reply.Started || a.Queued > 0) {
		admission.Waited(c.Shard.Number, a.Sent, a.Queued, max(0, now-a.Sent-a.Queued-a.Worked))
	}
	if !a.cancelled {
		e.lesson = policy.Attempt{Outcome: a.Outcome, Doubtful: reply.Doubt != 0, Verified: reply.Verified}
		if reply.Unsent {
			e.lesson.Outcome = policy.Unavailable
		}
		if reply.Verified {
			e.lesson.Queued, e.lesson.Worked, e.lesson.Waiting = reply.Queued, reply.Worked, reply.Waiting
		}
		e.teach(now, a)
	}
}

// restartRounds is how long a replica that refuses its probes is taken to be restarting.
const restartRounds = 4 * policy.ProbeRounds

// burstLatencies is how long the answers to a burst may take to begin, in expected latencies.
const burstLatencies = 8

// mayBeInBurst notes an error, and reports whether the breaker should pass over it. In a burst the quick
// errors, as from a full queue, come back before the answers, and only seem to be in a row.
func (r *replica) mayBeInBurst(now time.Duration, a *Attempt) bool {
	if !r.failing {
		r.failing, r.failingSince = true, now
	}
	answerIsDue := r.Outstanding > 0 && now-r.failingSince < burstLatencies*r.node.Expected // only Auto sets Expected
	return r.breaker.Closed() && a.open > 0 && (answerIsDue || r.lastAnswer == 0 && r.Outstanding >= int(a.open))
}
