package advise

import (
	"math"
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/lab/theory"
	"github.com/taillight/taillight/internal/latency"
)

// choosePlan prefers the library's budget. It doubles that only where stalls are too common
// for it, so that the more expensive plan at least halves the p99.
func (m model) choosePlan() Plan {
	p99 := func(call band) time.Duration { return call.likely.Slowest(m.fanOut).Percentile(99) }
	plan := m.planAt(policy.AutoPercentile(policy.AutoBudget), policy.AutoBudget)
	for _, percentile := range []float64{92, 91} {
		if other := m.planAt(percentile, 2*policy.AutoBudget); p99(m.attempt.hedged(other)) < p99(m.attempt.hedged(plan))/2 {
			plan = other
		}
	}
	// A learned delay follows the service as it changes, but stops hedging where few hedges win.
	// So a gain of less than a third needs the delay to be fixed.
	if 3*p99(m.attempt.hedged(plan)) > 2*p99(m.attempt) {
		plan.Percentile = 0
	}
	return plan
}

// planAt hedges at a percentile, but not before twice the median, since an earlier hedge seldom wins.
// Of the times that a bucket leaves open it takes the latest, since only there is it known how many calls would be hedged.
func (m model) planAt(percentile, budget float64) Plan {
	_, median := m.data.Percentile(50)
	_, late := m.data.Percentile(percentile)
	plan := Plan{After: Unknown, delay: theory.Never, earliest: max(time.Millisecond, 2*median.Low, late.Low), Percentile: percentile, Max: policy.AutoHedges, Budget: budget}
	if late.High == latency.Unbounded {
		return plan
	}
	latest := max(time.Millisecond, 2*median.High, late.High)
	// It is rounded up, so that the delay which is printed is the one that was modelled.
	plan.delay = (latest + m.data.Rounding(latest)/2 + delayStep - 1).Truncate(delayStep)
	plan.After = millis(plan.delay)
	for hedges := range plan.Max {
		plan.ExtraCalls += m.attempt.likely.Hedged(plan.delay, hedges)(time.Duration(hedges+1) * plan.delay)
	}
	return plan
}

const delayStep = 100 * time.Microsecond

// harmfulLoad returns the utilisation from which the queueing that hedges add outweighs
// the time that they save. It takes the worst case: replicas of one worker, which run
// losers to the end, and a budget that is all spent.
func (m model) harmfulLoad(budget float64, saved Millis) float64 {
	const steps = 1000
	var mean, meanSquare float64
	for i := range steps {
		t, _ := m.data.Percentile(100 * (float64(i) + 0.5) / steps)
		mean += float64(millis(t)) / steps
		meanSquare += float64(millis(t)*millis(t)) / steps
	}
	// In a busy M/G/1 queue the wait is near exponential, with mean E[S²]/2E[S]/(1-load).
	waitAtP99 := func(load float64) float64 {
		return -math.Log(m.callShare(99)) * meanSquare / (2 * mean) / (1 - load)
	}
	for percent := 1; ; percent++ {
		load := float64(percent) / 100
		if more := load * (1 + budget); more >= 1 || !(waitAtP99(more)-waitAtP99(load) < float64(saved)) {
			return float64(percent-1) / 100
		}
	}
}
