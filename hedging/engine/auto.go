package engine

import (
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// Under `auto` a late call asks again and again whether its hedge is due, so that it uses what the
// other calls have shown meanwhile. When it ends, its hedges are judged.

// A replica is silent if it has answered nothing while its shard gave silentRounds answers for each replica.
// It counts as hung if it has silentOpen attempts open, or the call has waited twice its delay and two first guesses.
const silentRounds, silentOpen = 4, 16

// isDue reports whether a call should have a hedge now. If not, it notes why, and plans when to ask again.
func (c *Call) isDue(now time.Duration) bool {
	r, race, auto, age := c.Request, &c.race, c.Request.Kind.auto, now-c.race.start
	r.delay = auto.Wait(r.Timeout)
	race.delay = r.delay
	wait, again := max(r.delay, 2*race.hedgedAt, auto.Earliest(now)), max(minOffer, age/8)
	// A short-lived client would never pay back its budget's head start, so only a stuck call may use that.
	earned := r.rules.hedges == 0 || float64(r.rules.hedges+1) <= float64(r.rules.calls)*r.rules.Budget
	// With no deadline nothing else would end the call, so it cannot wait for the delay to settle.
	tooLong := r.Timeout == clock.Never && (age >= policy.MaxProbe || c.Shard.answers > 0 && age/2 >= policy.FirstGuess(r.Timeout))
	stuck := age/2 >= min(r.delay, r.Timeout/3) && (auto.Settled() || tooLong)
	switch {
	case race.hedges == 0 && c.waitsForSilentReplica(age, wait):
		return true
	case age < auto.Percentile.Wait(r.Timeout): // it is not late
	case age < r.delay:
		race.why = NothingLearned
	case age < wait:
		race.why = DoesNotPay
	case r.Kind.payoff != nil && !r.Kind.payoff.Allows(int(race.hedges), age, r.delay):
		race.why, race.refused = DoesNotPay, true
	case earned || stuck || r.rules.Off&policy.EarnFirst != 0:
		return true
	case auto.Settled():
		race.why, race.refused = NoBudget, true
	default:
		race.why, race.refused = NothingLearned, true
	}
	if age < wait {
		again = min(again, wait-age)
	}
	race.wakeAfter(now, again)
	return false
}

// silentFor returns how many answers for each replica the shard has given since this replica gave one.
// A copy of a shard shares its replicas, so the replica may be ahead. An attempt may outlive the last replica.
func (s *Shard) silentFor(r *replica) uint64 {
	return (s.answers - min(s.answers, r.lastAnswer)) / uint64(max(1, len(s.replicas)))
}

func (c *Call) waitsForSilentReplica(age, wait time.Duration) bool {
	r, to := c.Request, c.first.replica
	silent := r.learning && to.lastAnswer == 0 && c.Shard.silentFor(to) >= silentRounds
	return silent && r.rules.Off&policy.SilentReplica == 0 && age > 0 && (to.Outstanding >= silentOpen || age/2 >= max(wait, policy.FirstGuess(r.Timeout)))
}

// judgeHedges tells the Payoff of a call that has ended. A hedge that failed, or whose caller cancelled early, shows
// nothing. Nor does an early loser where the replicas take ties, since they drop it from their queue.
func (c *Call) judgeHedges(now time.Duration) {
	r, earlier, queueing := c.Request, 0, c.Request.Kind.auto.Queueing()
	r.Kind.payoff.Called(c.Winner != nil, queueing)
	for a := c.first.next; a != nil; a = a.next {
		if a.Role != policy.Hedge {
			continue
		}
		switch age, ran := a.Sent-c.first.Sent, now-a.Sent; {
		case a.Won() && ran < age:
			r.Kind.payoff.Won(earlier, age, r.delay)
		case a.Won(), a.Outcome == policy.Pending && (c.Winner != nil && !r.rules.Tie || ran >= age || now >= c.Due):
			r.Kind.payoff.Lost(earlier, age, ran, r.delay, queueing, now >= c.Due, c.Shard.silentFor(a.replica) > policy.ProbeRounds)
		}
		earlier++
	}
}
