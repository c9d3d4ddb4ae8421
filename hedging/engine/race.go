package engine

import (
	"time"

	"github.com/taillight/taillight/internal/clock"
)

// This file decides when a call gets another attempt. Where a method takes spare, that says
// whether a replica which the call has not tried could take one now.

// move is what must happen next for a call.
type move uint8

const (
	wait         move = iota // nothing, until race.wake or the next reply
	sendHedge                // the earlier attempts are late
	sendTwin                 // the second of two tied copies
	sendFailover             // an attempt was lost
	withhold                 // a hedge was due and the budget refused it; said once for each hedge
	giveUp                   // no attempt is left
)

const (
	// minOffer keeps a refused call from asking the budget again in a tight loop.
	minOffer = time.Millisecond
	// paidFailovers is the most that one call gets under Remedies.FailoverBudget.
	paidFailovers = 2
	// maxAttempts ends the free failovers of a call.
	maxAttempts = 100
)

// race is the state of one call's attempts.
type race struct {
	start, deadline time.Duration
	delay           time.Duration // between one attempt and its hedge
	wake            time.Duration // when tick is next needed, or clock.Never
	hedgedAt        time.Duration // its age at its last hedge

	running, hedges, failovers int8

	why Reason // it has had no hedge

	serial   bool // it gets no hedge
	twinDue  bool // the next attempt is the twin
	owed     bool // a tied copy gave way, or was never sent, and may be needed after all
	refused  bool // the hedge that is due has been refused before
	withheld bool // by the budget
}

// end makes sure that nothing more starts.
func (r *race) end() { r.wake, r.deadline = clock.Never, r.start }

// start opens the race of a call whose first attempt is sent now.
func (f *rules) start(now, deadline, delay time.Duration, tied bool) race {
	f.calls++
	f.budget.Earn()
	f.allowance.Earn()
	r := race{start: now, deadline: deadline, delay: delay, running: 1, twinDue: tied}
	if tied {
		r.wakeAfter(now, f.TieDelay)
	} else {
		f.planHedge(&r, now)
	}
	return r
}

func (f *rules) send(r *race, now time.Duration, m move) move {
	r.running++
	f.planHedge(r, now)
	return m
}

func (r *race) wakeAfter(now, wait time.Duration) {
	r.wake = clock.Never
	if wait < r.deadline-now {
		r.wake = now + wait
	}
}
