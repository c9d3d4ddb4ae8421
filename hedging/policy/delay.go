package policy

import (
	"time"

	"github.com/taillight/taillight/internal/clock"
)

// Delay decides when to hedge. Each kind of call has its own.
type Delay interface {
	// Wait returns how long a call that starts now waits before each hedge. The call may take
	// timeout in all, which is the longest Duration if it has no deadline. Return the
	// timeout, or more, to send no hedge.
	Wait(timeout time.Duration) time.Duration
	// Learn is told how each attempt ended.
	Learn(attempt *Attempt)
}

// MinDelay is the shortest learned delay. Below it, a late answer is mostly the operating
// system's noise, which a second copy shares.
const MinDelay = time.Millisecond

// Fixed always waits the same time. Zero sends all copies at once.
type Fixed time.Duration

// Wait implements Delay.
func (f Fixed) Wait(time.Duration) time.Duration { return time.Duration(f) }

// Learn implements Delay. There is nothing to learn.
func (Fixed) Learn(*Attempt) {}

// Percentile waits for a percentile of the recent latencies.
type Percentile struct {
	p         float64
	latencies latencies

	floor, delay time.Duration // zero until learned
}

// NewPercentile returns a delay that waits for percentile p, above 0 and below 100.
func NewPercentile(p float64) *Percentile {
	return &Percentile{p: p, latencies: newLatencies(p)}
}

// Wait implements Delay. A percentile is cut to half the timeout, since the hedge needs time too.
func (d *Percentile) Wait(timeout time.Duration) time.Duration {
	if d.delay == 0 {
		return FirstGuess(timeout)
	}
	return max(MinDelay, d.floor, min(d.delay, timeout/2))
}

// FirstGuess is the delay of a client that has learned nothing: a quarter of the timeout, or a second.
func FirstGuess(timeout time.Duration) time.Duration {
	if timeout == clock.Never {
		return time.Second
	}
	return max(MinDelay, timeout/4)
}

// Learn implements Delay. An attempt that was cancelled when overdue counts with the time
// that it had run. That lies beyond the delay, so the percentile comes out as if nothing had
// been hedged. Counting only the winners would shorten the delay, round after round.
func (d *Percentile) Learn(a *Attempt) {
	if showsLatency(a) && d.latencies.add(a.Now, a.Took) {
		d.delay = d.latencies.percentile(d.p)
	}
}

func showsLatency(a *Attempt) bool {
	return (a.Role == First || a.Role == Failover) && (a.Outcome == Answered || a.Overdue)
}
