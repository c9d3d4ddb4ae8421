package policy

import (
	"time"

	"github.com/taillight/taillight/internal/random"
)

const (
	// peakDecay is the time in which a latency loses all but 1/e of its weight.
	peakDecay = 10 * time.Second
	// untested is the cost of a replica that has an attempt but has never ended one.
	untested = 1e18
)

// PeakEWMA is the balancer of that name in Twitter's Finagle. Of two random replicas it picks
// the one with the lower latency × (outstanding attempts + 1).
//
// The latency is a moving average that jumps up to any slower attempt at once, and comes down
// only with time. It also comes down while the replica is unused, so each is tried again.
type PeakEWMA struct{}

type peak struct {
	latency float64
	updated time.Duration
}

// Pick implements Balancer.
func (PeakEWMA) Pick(c *Choice) *Replica {
	return cheaperOfTwo(c, func(r *Replica) float64 {
		p := Notes[peak](&r.Memo, c.Kind)
		if p.observe(c.Now, 0); p.latency == 0 {
			return untested * float64(r.Outstanding)
		}
		return p.latency * float64(r.Outstanding+1)
	})
}

// Learn implements Balancer. Every attempt counts, however it ended.
func (PeakEWMA) Learn(a *Attempt) {
	Notes[peak](&a.Replica.Memo, a.Kind).observe(a.Now, float64(a.Took))
}

func (p *peak) observe(now time.Duration, took float64) {
	kept := random.Exp(-float64(now-p.updated) / float64(peakDecay))
	p.latency, p.updated = max(took, blend(p.latency, took, 1-kept)), now
}

// blend moves an average toward a sample, which gets this weight. The conversion makes every
// processor round alike, so that a simulation gives the same result on all of them.
func blend(average, sample, weight float64) float64 {
	return average + float64(weight*(sample-average))
}

// oneIf turns a fact into a sample for blend.
func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
