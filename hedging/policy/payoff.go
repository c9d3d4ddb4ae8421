package policy

import (
	"math/bits"
	"time"
)

const (
	ages       = 32   // so many that a call which hangs always reaches one that is open
	trialEvery = 1500 // an age earns a point in so many calls, or more where they queue, so a closed age gets a trial
)

// Payoff lets a call be hedged at the first age at which hedges have been winning. The ages are the
// delay, twice that, four times that, and so on. A budget that counts calls is not enough: on a busy
// service 5% more calls can make the queues explode, and a hedge of a heavy call costs as much as many
// calls. Such hedges lose, which closes the early ages. A stall that outlasts them is hedged later.
// The zero Payoff has every age open.
type Payoff struct {
	points            [2][ages]float64 // for first hedges and for later ones; an age closes when it owes more than two
	calls, unanswered int              // unanswered counts the calls since the last answer
	keepUntil         int              // the debts are not forgiven before so many calls
	outage            bool             // there was an outage after the debts were last forgiven
}

func step(age, delay time.Duration) int { return min(bits.Len64(uint64(age/delay/2)), ages-1) }

func (p *Payoff) add(earlier, step int, points float64) {
	at := &p.points[min(earlier, 1)][step]
	*at = min(max(*at+points, -memory), longMemory)
}

// Allows reports whether a call of this age, which has had some earlier hedges, may have another.
func (p *Payoff) Allows(earlier int, age, delay time.Duration) bool {
	return p.points[min(earlier, 1)][step(age, delay)] >= -2
}

// Won records a hedge that answered first, and in less time than the call had already waited.
// That also speaks for the age before.
func (p *Payoff) Won(earlier int, age, delay time.Duration) {
	at := step(age, delay)
	if p.add(earlier, at, few); at > 0 {
		p.add(earlier, at-1, few/2)
	}
}

// Lost records a hedge that ran in vain. It would have lost at each age that it outlasted, too. A first hedge
// costs little while there are workers to spare. Where calls queue, its time was taken from others, and one that
// timed out may take as much again. Losses on a silent replica close an age, but one win opens it again.
func (p *Payoff) Lost(earlier int, age, ran, delay time.Duration, queueing, timedOut, silent bool) {
	cost := max(1, few*oneIf(earlier > 0))
	if queueing {
		cost = (few + float64(ran/delay)) * (1 + oneIf(timedOut))
	}
	for at := step(age, delay); at == step(age, delay) || at < step(age+ran, delay); at++ {
		if silent {
			cost = min(1, max(0, few+p.points[min(earlier, 1)][at]))
		}
		p.add(earlier, at, -cost)
	}
}

// Called records a call that has ended. Trials are earned more slowly where calls queue.
func (p *Payoff) Called(answered, queueing bool) {
	// The hedges that lost in an outage say nothing of the time after it. But an overload may bring one outage after another.
	if p.outage = p.outage || p.unanswered >= memory; p.outage && answered && p.calls >= p.keepUntil {
		p.outage, p.keepUntil = false, p.calls+trialEvery
		for at := range ages {
			p.points[0][at], p.points[1][at] = max(0, p.points[0][at]), max(0, p.points[1][at])
		}
	}
	if p.calls, p.unanswered = p.calls+1, p.unanswered+1; answered {
		p.unanswered = 0
	}
	for at := 0; p.calls%longMemory == 0 && at < ages; at++ {
		for earlier := range p.points {
			p.add(earlier, at, float64(longMemory)/trialEvery/max(1, few*oneIf(queueing)))
		}
	}
}
