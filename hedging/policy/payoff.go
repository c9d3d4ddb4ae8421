package policy

import (
	"math/bits"
	"time"
)

const (
	ages       = 32   // so many that a call which hangs always reaches one that is open
	mostPoints = 8    // an age holds, or owes, at most so many points
	trialEvery = 6000 // an age earns a point in so many calls, so that one which is closed gets a trial
)

// Payoff lets a call be hedged at the first age at which hedges have been winning. The ages are the
// delay, twice that, four times that, and so on. A budget that counts calls is not enough: on a busy
// service 5% more calls can make the queues explode, and a hedge of a heavy call costs as much as many
// calls. Such hedges lose, which closes the early ages. A stall that outlasts them is hedged later.
// The zero Payoff has every age open.
type Payoff struct {
	points            [2][ages]float64 // for first hedges and for later ones; an age closes when it owes a point
	calls, unanswered int              // unanswered counts the calls since the last answer
}

func step(age, delay time.Duration) int { return min(bits.Len64(uint64(age/delay/2)), ages-1) }

func (p *Payoff) add(earlier, step int, points float64) {
	at := &p.points[min(earlier, 1)][step]
	*at = min(max(*at+points, -mostPoints), mostPoints)
}

// Allows reports whether a call of this age, which has had some earlier hedges, may have another.
func (p *Payoff) Allows(earlier int, age, delay time.Duration) bool {
	return p.points[min(earlier, 1)][step(age, delay)] > -1
}

// Won records a hedge that answered first, and in less time than the call had already waited.
// That also speaks a little for the age before.
func (p *Payoff) Won(earlier int, age, delay time.Duration) {
	p.add(earlier, step(age, delay), 1)
	p.add(earlier, max(0, step(age, delay)-1), 1.0/few)
}

// Lost records a hedge that ran in vain. It would have lost at each age that it outlasted, too. A first
// hedge costs little while there are workers to spare. Where calls queue, its time was taken from others.
func (p *Payoff) Lost(earlier int, age, ran, delay time.Duration, queueing bool) {
	cost := 1.0/few + oneIf(earlier > 0)
	if queueing {
		cost = 1 + float64(ran/delay)
	}
	for at := step(age, delay); at == step(age, delay) || at < step(age+ran, delay); at++ {
		p.add(earlier, at, -cost)
	}
}

// Called records a call that has ended.
func (p *Payoff) Called(answered bool) {
	if answered && p.unanswered >= memory {
		*p = Payoff{} // the hedges that lost in an outage say nothing of the time after it
	}
	if p.calls, p.unanswered = p.calls+1, p.unanswered+1; answered {
		p.unanswered = 0
	}
	for at := 0; p.calls%longMemory == 0 && at < ages; at++ {
		p.add(0, at, float64(longMemory)/trialEvery)
		p.add(1, at, float64(longMemory)/trialEvery)
	}
}
