package policy

import "time"

// What `auto` uses unless told otherwise.
const (
	AutoHedges = 2
	AutoBudget = 0.05
)

const (
	budgetUsed = 80  // percent; the rest is for second hedges, probes and bad moments
	skew       = 1.3 // without queues, p90/p50 is about p50/p10; queues make it so many times larger
	widest     = 32  // where most calls queue, p90/p10 is larger than this
)

// AutoPercentile returns the percentile at which a budget can pay for the hedges: 96 for 5%.
func AutoPercentile(budget float64) float64 { return max(50, 100-float64(budgetUsed*budget)) }

// AutoDelay is a Percentile with two limits. It waits at least twice the median, because an earlier
// hedge seldom wins. It waits at most twice the p90, so that frequent stalls cannot drag the
// delay up to their own length. It learns from the first answer on.
type AutoDelay struct {
	Percentile
	Queueing bool // over a tenth of the calls seem to wait for a worker
	samples  int
}

// NewAutoDelay returns a delay for percentile p, above 0 and below 100.
func NewAutoDelay(p float64) *AutoDelay { return &AutoDelay{Percentile: *NewPercentile(p)} }

// Settled reports whether enough has been learned to rely on.
func (d *AutoDelay) Settled() bool { return d.samples >= 2*memory }

// Wait implements Delay. The first answers are the quickest, so a delay that rests on few is made longer.
func (d *AutoDelay) Wait(timeout time.Duration) time.Duration {
	wait := d.Percentile.Wait(timeout)
	if d.samples == 0 || d.Settled() {
		return wait
	}
	doubt := 2 * memory / float64(d.samples)
	return max(wait, min(FirstGuess(timeout), time.Duration(float64(wait)*doubt*doubt)))
}

// Learn implements Delay.
func (d *AutoDelay) Learn(a *Attempt) {
	if !showsLatency(a) || d.samples == 0 && a.Outcome != Answered {
		return
	}
	if ready := d.latencies.add(a.Now, a.Took); ready || !d.Settled() {
		p10, p50, p90 := d.latencies.percentile(10), d.latencies.percentile(50), d.latencies.percentile(90)
		d.floor, d.delay = 2*p50, min(d.latencies.percentile(d.p), 2*p90)
		d.Queueing = p90 > widest*p10 || p90 > d.floor && float64(p90)/float64(p50) > skew*float64(p50)/float64(p10)
		d.samples++
	}
}
