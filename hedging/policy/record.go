package policy

import "time"

const (
	few, memory, longMemory = 4, 16, 64 // attempts: for a first opinion, for a running average, and for a faint signal
	strong                  = 0.5       // the weight of news that counts as much as all that came before
	slopeDoubt              = 0.03      // while the load varies less than this, the line flattens, so a higher load is tried again
	warmUp                  = 1500      // a replica that joins or restarts may be slow until its attempts have taken so many usual latencies
)

// record is what Auto has learned of one replica, for one kind of call.
type record struct {
	// A straight line gives the latency for a number of open attempts. It is flat for a replica
	// with workers to spare, and steep for one that queues.
	latency, open        float64 // running averages, which the line passes through
	covariance, variance float64 // give its slope
	best, noise          float64 // the lowest that latency has been, and its mean relative error
	failures, doubts     float64 // running shares of the attempts, and of the answers
	report               float64 // see reports.go
	warmUp               float64 // what is left of it

	answers, downs                     int64 // downs is its node's count at its last attempt
	lastCall, lastHeard, lastAnswer    int64 // the group's count of calls at its last turn, news and answer; they time the probes
	firstSent, firstAnswer, stuckUntil time.Duration
	quickAt                            time.Duration // when it was last far quicker than most
	joined, starting                   bool          // whether it joined late, and has not answered since it joined or went down
	failed, verified                   bool          // whether its last attempt gave an error, and its last answer was verified
}

func recordOf(r *Replica, kind *Kind) *record { return Notes[record](&r.Memo, kind) }

// expected returns the latency of an attempt that joins so many open ones.
func (r *record) expected(open int) float64 {
	slope := min(max(0, r.covariance)/(r.variance+slopeDoubt), 1/(r.open+1)) // at most in proportion, as with one worker
	return r.latency * (1 + float64(slope*(float64(open)-r.open)))
}

func (r *record) learn(a *Attempt, g *group) {
	late, took := (a.Overdue || a.Overtaken) && a.Role != Probe, float64(a.Took)
	r.warmUp = max(0, r.warmUp-took/max(g.recent, 1))
	// One refusal among answers is no restart.
	restarted := a.Outcome == Unavailable && (r.failed || r.answers == 0) || r.answers > 0 && r.downs != a.Replica.Node.Downs
	if r.downs = a.Replica.Node.Downs; restarted {
		if r.warmUp, r.starting = warmUp, true; !g.farQuicker(r) { // a restart clears no suspicion
			r.answers = 0 // it may come back cold, or as another version
		}
	}
	if late = late && (r.warmUp == 0 || took > 2*r.latency); late { // one that warms up is allowed its own pace
		r.stuckUntil = a.Now + time.Duration(2*memory*g.recent)
	}
	// The older the record is, the more a new attempt counts.
	weight := max(1.0/memory, min(strong, float64(g.calls-r.lastHeard)/float64(ProbeRounds*g.replicas)))
	if shown := &a.Replica.Node.Expected; (a.Overdue || a.Overtaken) && r.answers > 0 && a.Took > *shown {
		*shown = time.Duration(blend(float64(*shown), took, weight)) // its answer would have taken longer still
	}
	switch {
	case a.Outcome == Dropped, a.Outcome == Cancelled && !late:
		return // it was stopped before it could show anything
	case a.Outcome == Overloaded, restarted, late && r.answers == 0:
		weight = strong
	}
	r.failed = a.Outcome != Answered && !late
	healthy, wasSick := a.Outcome == Answered && took < g.tolerated(g.recent), clearly*took < r.latency || r.failures > 1.0/few
	if healthy && wasSick && weight == strong && a.Replica.Outstanding == 0 {
		r.lastCall = g.calls - few*ProbeRounds*g.replicas // the next probe is due on any budget, and counts as much
	} else {
		r.lastHeard = g.calls
	}
	if r.failures = blend(r.failures, oneIf(a.Outcome != Answered), weight); a.Outcome != Answered {
		return
	}
	if r.answers, r.lastAnswer = r.answers+1, g.calls; r.starting {
		r.starting, r.failures = false, 0 // they were those of its start
	}
	weight = max(min(weight, 1.0/few), 1/float64(r.answers))
	r.doubts, r.verified = blend(r.doubts, oneIf(a.Doubtful), weight), a.Verified
	if r.fit(a, weight); farQuicker*r.latency < g.recent {
		r.quickAt = a.Now
	} else if g.farQuicker(r) && r.latency > max(g.recent, g.upper) && float64(a.Now-r.quickAt) > longMemory*r.latency {
		r.best = g.upper // it has not always been quicker; the wait is because the quickest shows a general slowdown first
	}
	a.Replica.Node.Expected = time.Duration(blend(float64(a.Replica.Node.Expected), r.latency, weight))
}

// fit moves the line toward one answer.
func (r *record) fit(a *Attempt, weight float64) {
	took, open := float64(max(a.Took, 1)), float64(a.Open)
	if r.answers == 1 {
		r.latency, r.open, r.variance, r.firstSent, r.firstAnswer = took, open, 1, a.Now-a.Took, a.Now
	}
	// The miss is the relative error where that is small. It never passes 2, so one stall counts for little.
	miss, more, slowly := 2*(took-r.latency)/(took+r.latency), open-r.open, 1/float64(min(r.answers+1, longMemory))
	r.covariance, r.variance = blend(r.covariance, float64(more*miss), slowly), blend(r.variance, float64(more*more), slowly)
	r.latency, r.open = r.latency*(1+float64(weight*miss)), blend(r.open, open, weight)
	r.noise = blend(r.noise, max(miss, -miss), 1/float64(min(max(1, r.answers-1), longMemory)))
	// The first answers of a burst are its quickest, so best follows the average until that burst has ended.
	if r.latency < r.best || r.answers <= few || a.Now-a.Took < r.firstAnswer {
		r.best = r.latency
	}
}
