package policy

import "time"

// What `auto` uses unless told otherwise.
const (
	AutoHedges = 2
	AutoBudget = 0.05
)

const (
	budgetUsed = 80  // percent; the rest is for second hedges, probes and bad moments
	skew       = 1.3 // without queues, p80/p50 is about p50/p20; queues make it so many times larger
	spread     = 1.5 // p80/p50 must also be above this, because two kinds of work may differ a little
)

// AutoPercentile returns the percentile at which a budget can pay for the hedges: 96 for 5%.
func AutoPercentile(budget float64) float64 { return max(50, 100-float64(budgetUsed*budget)) }

// AutoDelay is a Percentile with limits. It waits at most twice the p90, so that frequent stalls cannot drag
// it up to their own length. It waits at least twice the median, because an earlier hedge seldom wins.
type AutoDelay struct {
	Percentile
	Off                     Rule
	latest                  [2]time.Duration // the quicker counts, since one may be a heavy call
	latestSent              time.Duration    // of calls that were sent together, the first to end counts
	readings, queueingUntil int              // of the percentiles: one for each answer at first, and then fewer
}

// NewAutoDelay returns a delay for percentile p, above 0 and below 100.
func NewAutoDelay(p float64) *AutoDelay { return &AutoDelay{Percentile: *NewPercentile(p)} }

// Settled reports whether enough has been learned to rely on.
func (d *AutoDelay) Settled() bool { return d.readings >= 2*memory }

// Queueing reports whether, not long ago, over a fifth of the calls seemed to wait for a worker.
func (d *AutoDelay) Queueing() bool { return d.readings < d.queueingUntil || d.Off&SpareWorkers != 0 }

// Earliest returns twice the latency of the latest calls, or more if they were late themselves.
// When all calls become late at once, earlier hedges would feed the overload.
func (d *AutoDelay) Earliest(now time.Duration) time.Duration {
	switch latest := min(d.latest[0], d.latest[1]); {
	case now-d.latestSent > memory*latest, d.Off&AllLate != 0:
		return 0
	case latest > d.floor:
		return few * latest
	default:
		return 2 * latest
	}
}

// Wait implements Delay. The first answers are the quickest, so a delay that rests on few is made longer.
func (d *AutoDelay) Wait(timeout time.Duration) time.Duration {
	wait := d.Percentile.Wait(timeout)
	if d.readings == 0 || d.Settled() {
		return wait
	}
	doubt := 2 * memory / float64(d.readings)
	return max(wait, min(FirstGuess(timeout), time.Duration(float64(wait)*doubt*doubt)))
}

// Learn implements Delay.
func (d *AutoDelay) Learn(a *Attempt) {
	if !showsLatency(a) || d.readings == 0 && a.Outcome != Answered {
		return
	}
	if sent := a.Now - a.Took; a.Outcome == Answered && sent > d.latestSent {
		d.latest, d.latestSent = [2]time.Duration{a.Took, d.latest[0]}, sent
	}
	if ready := d.latencies.add(a.Now, a.Took); ready || !d.Settled() {
		at := d.latencies.percentile
		p20, p50, p80 := float64(at(20)), at(50), float64(at(80))
		d.floor, d.delay, d.readings = 2*p50, min(at(d.p), 2*at(90)), d.readings+1
		if p80/float64(p50) > max(spread, skew*float64(p50)/p20) {
			d.queueingUntil = d.readings + 1 + longMemory*int(oneIf(d.readings > 2*memory)) // queues come and go, and the danger stays
		}
	}
}
