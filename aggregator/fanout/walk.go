package fanout

import (
	"cmp"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/random"
)

// Walk goes through a list of steps: those of a request, or the calls of one attempt. A step
// begins when every service of the one before has answered, or has been done without.
type Walk struct {
	request *Classification
	caller  *engine.Attempt // nil for the request's own steps
	steps   []step          // that have yet to begin
	draws   random.Source
	copy    int // tells the walks of one call's attempts apart
	// due is when its time is up. A fallback has until lastDue.
	due, lastDue time.Duration

	asks []*ask
	open int  // entries of the step
	last *ask // the one that ended last

	finished, failed, partial, degraded bool
}

// ask is one service's turn in a walk. To the engine it is a request.
type ask struct {
	engine.Request
	service *service
	walk    *Walk
	draws   random.Source
	began   time.Duration
	// after is the ask whose end began this one.
	after *ask
	// whole answers make a whole one, and with enough of them no fallback is asked.
	whole, enough int
	nested        []*Walk

	optional bool
	repeated bool // another copy of its caller has asked the same
	refused  bool // by admission control, so the engine never had it
	outcome  Outcome
	critical time.Duration // as in Ask
}

// The branches of an ask's random draws. Those of its shards' calls come after them.
const (
	chanceDraws uint64 = iota
	shardDraws
	fallbackDraws
	callDraws
)

func askOf(a *engine.Attempt) *ask { return a.Call.Request.Owner.(*ask) }

// part returns which part of the block one of its calls carries.
func (a *ask) part(c *engine.Call) int { return a.service.firstPart + c.Shard.Number }

// proceed begins a walk's next step, or ends the walk if it has none.
func (d *Dispatcher) proceed(now time.Duration, w *Walk, began time.Duration) {
	for ; w.open == 0 && len(w.steps) > 0; w.steps = w.steps[1:] {
		for _, e := range w.steps[0] {
			draws := w.draws.For(e.draws)
			if chance := *cmp.Or(e.service.phases[w.request.phase].Probability, &e.probability); draws.For(chanceDraws).Uniform() < chance {
				a := w.newAsk(e.service, draws, began)
				a.optional = e.service.Optional
				w.open++
				d.begin(now, a, w.due)
			}
		}
	}
	if w.open == 0 {
		d.end(now, w)
	}
}

func (w *Walk) newAsk(s *service, draws random.Source, began time.Duration) *ask {
	r := w.request
	a := &r.first
	if a.service != nil {
		a = new(ask)
	}
	a.service, a.walk, a.draws, a.began, a.after = s, w, draws, began, w.last
	if w.caller != nil {
		a.repeated, r.asked[draws] = r.asked[draws], true
	}
	w.asks = append(w.asks, a)
	return a
}

// begin hands an ask to its service's engine.
func (d *Dispatcher) begin(now time.Duration, a *ask, due time.Duration) {
	r, s, change := a.walk.request, a.service, &a.service.phases[a.walk.request.phase]
	asked, need := s.Shards, 0
	if !r.Patient {
		asked = *change.Fanout
		need = cmp.Or(s.Quorum, min(asked, s.Policy.MinShards.Of(asked)))
		if limit := s.Policy.ShardDeadline.Std(); limit > 0 {
			due = min(due, a.began+limit)
		}
	}
	a.whole, a.enough = min(asked, cmp.Or(s.Quorum, asked)), cmp.Or(need, asked)
	a.Calls, a.Kind, a.Timeout = append(a.Calls, make([]engine.Call, asked)...), s.kinds[r.class], s.timeout(r.deadline)
	a.Need, a.Expires, a.Serial, a.Tally, a.Owner = need, true, s.once, &s.ordinary, a
	if !r.Patient && (s.Quorum > 0 || s.fallback != nil) {
		a.Need, a.FailFast = a.enough, true // fewer answers would be of no use
	}
	if r.Measured {
		a.Tally = &s.measured
	}
	s.choose(a.Calls, *change.Skew, a.draws.For(shardDraws))
	for i := range a.Calls {
		a.Calls[i].Due = due
	}
	r.calls += asked

	if a.refused = s.name != "" && !s.engine.Admits(now); a.refused {
		a.Ended, d.ended = now, append(d.ended, a)
		return
	}
	r.unrepeatable = r.unrepeatable || s.once
	s.engine.Submit(now, &a.Request)
	if a.repeated { // its calls are extra ones, like those of a failover
		a.Tally.Calls, a.Tally.Failovers = a.Tally.Calls-int64(asked), a.Tally.Failovers+int64(asked)
	}
	d.collect(s.engine)
}

// answered takes an ask that has ended, with or without answers, and decides how its walk goes on.
func (d *Dispatcher) answered(now time.Duration, a *ask) {
	w, s := a.walk, a.service
	a.noteMissing()
	if a.outcome = cmp.Or(a.outcome, a.judge()); w.finished {
		return
	}
	w.last = a
	switch {
	case a.Answered < a.enough && s.fallback != nil && !w.request.Patient:
		fallback := w.newAsk(s.fallback, a.draws.For(fallbackDraws), now)
		fallback.optional, w.degraded = a.optional || s.fallback.Optional, true
		d.begin(now, fallback, w.lastDue)
		return
	case a.outcome == Whole:
	case a.outcome == Degraded || a.optional:
		w.degraded = true
	case a.outcome == Partial:
		w.partial = true
	default:
		w.failed = true
		d.end(now, w)
		return
	}
	w.open--
	d.proceed(now, w, now)
}

// judge returns what an ask's answers come to, with whatever they lacked themselves.
func (a *ask) judge() Outcome {
	partial, degraded := a.Answered < a.whole, false
	for _, nested := range a.nested {
		if nested.caller.Won() {
			partial, degraded = partial || nested.partial, degraded || nested.degraded
		}
	}
	return outcomeOf(a.Answered < max(1, a.service.Quorum), partial, degraded)
}

// noteMissing records why the parts that the ask got no answer for are missing.
func (a *ask) noteMissing() {
	for i := 0; i < len(a.Calls) && !a.Complete(); i++ {
		c := &a.Calls[i]
		if part := &a.walk.request.parts[a.part(c)]; *part != engine.NoCause {
			*part = cmp.Or(c.Cause, engine.Overloaded) // a refused call has no cause of its own
		}
	}
}

// end finishes a walk, and cancels whatever it still waits for.
func (d *Dispatcher) end(now time.Duration, w *Walk) {
	w.finished = true
	for _, a := range w.asks {
		if !a.refused && !a.Finished() {
			a.outcome = Abandoned
			a.service.engine.Abandon(now, &a.Request)
			d.collect(a.service.engine)
		}
	}
	if w.caller != nil {
		d.Actions.Returned = append(d.Actions.Returned, w)
		return
	}
	d.inFlight--
	w.request.Ended, d.Actions.Finished = now, append(d.Actions.Finished, w.request)
}

// Stop ends a walk whose caller has left. So a cancel travels down.
func (d *Dispatcher) Stop(now time.Duration, w *Walk) {
	if !w.finished {
		w.failed, w.last = true, nil
		d.end(now, w)
		d.settle(now)
	}
}
