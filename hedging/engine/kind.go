package engine

import (
	"time"

	"github.com/taillight/taillight/hedging/policy"
)

// Kind is what calls of similar latency share.
type Kind struct {
	policy.Kind
	delay       policy.Delay
	auto        *policy.AutoDelay // the same delay, or nil if it is another
	payoff      *policy.Payoff    // nil if hedges need not pay
	pausedUntil time.Duration     // a load balancer asked for less load
}

// NewKind returns a kind that has learned nothing. No other kind in use may have its number.
func (e *Engine) NewKind(number int) *Kind {
	k := &Kind{Kind: policy.Kind{Number: number}}
	switch h := e.rules.Hedging; {
	case h.Delay != nil:
		k.delay = h.Delay()
	case h.Percentile == 0 || h.Max == 0:
		k.delay = policy.Fixed(h.After)
	case h.Auto:
		k.auto = policy.NewAutoDelay(h.Percentile)
		if k.delay, k.auto.Off = k.auto, h.Off; h.Off&policy.PayingAges == 0 {
			k.payoff = new(policy.Payoff)
		}
	default:
		k.delay = policy.NewPercentile(h.Percentile)
	}
	return k
}

// Wait returns how long a call with this timeout, or clock.Never, would wait for its hedge.
func (k *Kind) Wait(timeout time.Duration) time.Duration { return max(0, k.delay.Wait(timeout)) }
