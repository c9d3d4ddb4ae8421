package policy

import (
	"errors"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/taillight/taillight/internal/clock"
)

const (
	// breakerFailures in a row open a breaker for breakerRest. Then one attempt may try.
	breakerFailures = 5
	breakerRest     = time.Second
)

var errFailed = errors.New("the replica failed")

// Breaker stops traffic to one replica while it keeps failing. Only Answered and Failed
// count. A lost race, a short deadline or a full queue says nothing of the replica's health.
//
// gobreaker counts the failures and trips. The rest that follows is timed on the caller's
// clock, because gobreaker would read the wall clock, which a simulation cannot move.
//
// The zero Breaker is closed, and costs nothing until its replica fails.
type Breaker struct {
	circuit *gobreaker.TwoStepCircuitBreaker[struct{}] // nil until a failure
	open    bool
	until   time.Duration // the end of the rest
	trial   uint64        // the attempt that is testing an open breaker, or zero
}

// State returns whether the breaker is closed, half-open or open.
func (b *Breaker) State(now time.Duration) gobreaker.State {
	switch {
	case !b.open:
		return gobreaker.StateClosed
	case now < b.until:
		return gobreaker.StateOpen
	}
	return gobreaker.StateHalfOpen
}

// Closed reports whether the replica counts as healthy.
func (b *Breaker) Closed() bool { return !b.open }

// Admits reports whether an attempt may go to the replica now.
func (b *Breaker) Admits(now time.Duration) bool { return !b.open || now >= b.until && b.trial == 0 }

// Sent records an attempt, whose id is not zero. Ended must follow, however it ends.
func (b *Breaker) Sent(id uint64) {
	if b.open && b.trial == 0 {
		b.trial = id
	}
}

// Ended records how an attempt ended.
func (b *Breaker) Ended(now time.Duration, id uint64, outcome Outcome) {
	if b.open && id != b.trial {
		return // it was sent before the breaker opened
	}
	b.trial = 0
	switch {
	case outcome == Answered:
		*b = Breaker{}
	case outcome == Failed && (b.open || b.trips()):
		*b = Breaker{open: true, until: now + breakerRest}
	}
}

// trips counts one more failure in a row.
func (b *Breaker) trips() bool {
	if b.circuit == nil {
		b.circuit = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:     clock.Never / 2,
			ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= breakerFailures },
		})
	}
	if done, err := b.circuit.Allow(); err == nil {
		done(errFailed)
	}
	return b.circuit.State() == gobreaker.StateOpen
}
