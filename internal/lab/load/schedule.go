// Package load makes a scenario's traffic: when each request is due, which block it
// carries, and what the right answer is. The simulator uses those as they are; Drive
// sends them on the real clock.
package load

import (
	"time"

	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/random"
)

// The load's branches of a seed's draws, apart from those of chaos.
const (
	arrivalDraws uint64 = 1000 + iota
	hugeDraws
	backoffDraws
)

// Arrival is one request of a schedule. Its times count from the start of the run.
type Arrival struct {
	Number   uint64
	Measured bool // it is no warm-up
	// Intended is when its user asked. Due is when it should leave, which is later only
	// if it waits for a batch.
	Intended, Due time.Duration
	// Retries is how many times it has been sent before.
	Retries int
}

// requestBits of a DrawNumber hold the request's number.
const requestBits = 32

// DrawNumber returns the number that decides the request's random draws under chaos. Each retry
// has its own, or it would meet the same stalls and errors again.
func (a Arrival) DrawNumber() uint64 { return a.Number | uint64(a.Retries)<<requestBits }

// Schedule yields a load's arrivals in order. They are fixed in advance and never wait
// for an answer, or a slow server would get to choose when it is measured.
type Schedule struct {
	load  script.Load
	draws random.Source
	next  uint64
	at    time.Duration // of the last arrival, had there been no phases

	*Retrier
}

// NewSchedule returns the schedule of a valid load.
func NewSchedule(load script.Load, seed uint64) *Schedule {
	return &Schedule{load: load, draws: random.Seed(seed).For(arrivalDraws), Retrier: newRetrier(load.Retry, seed)}
}

// Duration returns about how long a load lasts.
func Duration(load script.Load) time.Duration {
	return load.Phased(intervals(float64(load.Warmup+load.Requests), load.Rate))
}

// MeanRate returns the rate at which a load's counted requests are planned, over all its phases.
func MeanRate(load script.Load) float64 {
	if len(load.Phases) == 0 {
		return load.Rate
	}
	return float64(load.Requests) / (Duration(load) - load.Phased(intervals(float64(load.Warmup), load.Rate))).Seconds()
}

func intervals(n, rate float64) time.Duration { return time.Duration(n * float64(time.Second) / rate) }

// Next returns the next arrival, or false after the last.
func (s *Schedule) Next() (Arrival, bool) {
	l, n := &s.load, s.next
	if n == uint64(l.Warmup+l.Requests) {
		return Arrival{}, false
	}
	s.next++
	switch l.Arrivals {
	case script.Steady, script.Closed:
		s.at = intervals(float64(n), l.Rate)
	case script.Poisson:
		s.at += intervals(s.draws.For(n).Exponential(), l.Rate)
	case script.Bursts:
		if n%uint64(l.Burst) == 0 {
			s.at += intervals(float64(l.Burst)*s.draws.For(n).Exponential(), l.Rate)
		}
	}
	at := l.Phased(s.at)
	arrival := Arrival{Number: n, Measured: n >= uint64(l.Warmup), Intended: at, Due: at}
	if window := l.Batch.Std(); window > 0 {
		arrival.Due = (at/window + 1) * window
	}
	return arrival, true
}

// Clients returns how many requests may be in flight, or false if there is no limit.
func (s *Schedule) Clients() (int, bool) { return s.load.Clients, s.load.Arrivals == script.Closed }

// Depart opens the sample of a request that leaves now. A closed loop forgets when it
// should have left: that is the omission which flatters its figures.
func (s *Schedule) Depart(a Arrival, now time.Duration, carried *Block) result.Sample {
	if s.load.Arrivals == script.Closed {
		a.Intended, a.Due = now, now
	}
	return result.Sample{
		Number: a.Number, Warmup: !a.Measured, Intended: a.Intended, Due: a.Due, Sent: now, Planted: len(carried.Planted) > 0,
	}
}
