package policy

import (
	"testing"
	"time"

	"github.com/sony/gobreaker/v2"
)

func TestBreaker(t *testing.T) {
	var b Breaker
	var id uint64
	var now time.Duration
	attempts := func(n int, status Outcome) {
		for range n {
			id++
			b.Sent(id)
			b.Ended(now, id, status)
		}
	}
	expect := func(when string, state gobreaker.State, admits bool) {
		t.Helper()
		if b.State(now) != state || b.Admits(now) != admits {
			t.Fatalf("%s: %v and admits %v, want %v and %v", when, b.State(now), b.Admits(now), state, admits)
		}
	}

	attempts(breakerFailures-1, Failed)
	attempts(1, Answered)
	attempts(breakerFailures-1, Failed)
	for _, status := range []Outcome{Cancelled, Dropped, Late, Overloaded, Unavailable} {
		attempts(20, status)
	}
	expect("after failures that are not in a row", gobreaker.StateClosed, true)
	attempts(1, Failed)
	expect("after one more", gobreaker.StateOpen, false)
	b.Ended(now, 1000, Answered)
	expect("after an old attempt answers", gobreaker.StateOpen, false)

	now += breakerRest
	b.Sent(2000)
	expect("while a trial is out", gobreaker.StateHalfOpen, false)
	b.Ended(now, 2000, Cancelled)
	expect("after the trial loses a race", gobreaker.StateHalfOpen, true)
	attempts(1, Failed)
	expect("after a trial fails", gobreaker.StateOpen, false)

	now += breakerRest
	attempts(1, Answered)
	expect("after a trial answers", gobreaker.StateClosed, true)
}
