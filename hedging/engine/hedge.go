package engine

import (
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// A hedge is one more attempt, sent to another replica because the call is late.

// tick sends whatever attempts are due.
func (e *Engine) tick(now time.Duration, c *Call) {
	r := c.Request
	for c.race.wake <= now {
		var next *replica
		switch {
		case c.twin != nil:
			next = e.takeTwin(now, c)
		case r.Kind.auto != nil && !c.isDue(now):
			return
		default:
			next = e.pick(now, c, policy.Hedge)
		}
		switch r.rules.tick(&c.race, now, next != nil) {
		case wait:
			if c.race.why == NoReplica && !c.Shard.Balanced && len(e.choice.Usable) > 0 {
				c.race.why = DoesNotPay // there was a replica, and the balancer declined it
			}
		case sendHedge:
			e.send(now, c, next, policy.Hedge)
		case sendTwin:
			e.send(now, c, next, policy.Twin).TiedTo = c.first.Node()
		case withhold:
			r.Tally.HedgesWithheld++
		}
	}
}

// tick decides whether a call gets another attempt.
func (f *rules) tick(r *race, now time.Duration, spare bool) move {
	// A call that asks again, or whose hedge is late too, is more likely to be stuck.
	urgent := r.refused || r.hedges > 0
	switch {
	case now < r.wake:
		return wait
	case now >= r.deadline:
		r.wake = clock.Never
		return wait
	case r.twinDue:
		return f.twin(r, now, spare)
	case !spare:
		r.why = NoReplica
		r.offerAgain(now)
		return wait
	case f.budget.Spend(urgent):
		f.hedges++
		r.hedges, r.hedgedAt = r.hedges+1, now-r.start
		r.refused, r.withheld = false, false
		return f.send(r, now, sendHedge)
	}
	r.why = NoBudget
	r.offerAgain(now)
	if r.withheld {
		return wait
	}
	r.refused, r.withheld = true, true
	return withhold
}

func (f *rules) planHedge(r *race, now time.Duration) {
	r.wake = clock.Never
	if int(r.hedges) < f.Max && !r.serial {
		r.wakeAfter(now, r.delay)
	}
}

// offerAgain gives a call that got no hedge another chance, as the budget refills
// and replicas return. The gaps grow with its age, so a long outage stays cheap.
func (r *race) offerAgain(now time.Duration) { r.wakeAfter(now, max(minOffer, (now-r.start)/2)) }

// beginExtra sends the one attempt of a call that is itself a hedge.
func (e *Engine) beginExtra(now time.Duration, c *Call, to *replica) {
	if r := c.Request; !r.rules.budget.Spend(true) {
		r.Tally.HedgesWithheld++
		e.endCall(now, c, Withheld)
		return
	}
	c.race = race{start: now, running: 1}
	c.race.end()
	e.send(now, c, to, policy.Hedge)
}
