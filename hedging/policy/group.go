package policy

import (
	"cmp"
	"slices"
)

// clearly is the ratio, beyond the noise, at which one latency is clearly worse than another.
const clearly = 1.2

// group is what Auto has learned of a shard's replicas together, for one kind of call.
type group struct {
	usual, upper                              float64 // the median of the best latencies; of an even number, the lower and the upper one
	slowestWarm                               float64 // the highest best latency of a replica that is not warming up, or zero
	floor                                     float64 // no replica is believed to be quicker
	recent, unloaded, noise, failures, doubts float64 // medians of the records as they are now

	replicas, answered         int64
	calls, unread, sharedUntil int64 // unread counts the attempts since the last comparison
	known                      bool  // enough replicas have been heard of to tell which is right
}

func groupOf(shard *Shard, kind *Kind) *group {
	g := Notes[group](&shard.Memo, kind)
	g.replicas = int64(max(1, len(shard.Replicas))) // an attempt may outlive the last replica
	return g
}

// tolerated returns the highest cost that is not clearly worse than this one. The more erratic
// the latencies are, the higher that is.
func (g *group) tolerated(cost float64) float64 {
	return max(clearly*cost/max(1.0/memory, 1-g.noise), cost+float64(MinDelay))
}

// sendTo returns the record of a replica that is about to get an attempt. One that joins late starts its warm-up, once.
func (g *group) sendTo(r *Replica, kind *Kind) *record {
	own := recordOf(r, kind)
	if !own.joined && own.answers < few && own.failures == 0 && r.Outstanding == 0 && g.calls > ProbeRounds*g.replicas {
		own.joined, own.warmUp, own.starting = true, warmUp, own.starting || own.answers == 0
	}
	return own
}

// count notes where an attempt goes, and returns that replica.
func (g *group) count(c *Choice, r *Replica) *Replica {
	if own := g.sendTo(r, c.Kind); c.Role == First {
		g.calls++
		own.lastCall = g.calls
	} else if g.tooQuick(own) {
		own.lastCall = min(own.lastCall, g.calls) + g.replicas // a suspect pays for a later attempt with its next turn
	}
	return r
}

// compare works out what is usual in a group.
func (a *Auto) compare(g *group, attempt *Attempt) {
	a.answered, g.slowestWarm = a.answered[:0], 0
	var heard, warm int64
	for _, r := range attempt.Shard.Replicas {
		own := recordOf(r, attempt.Kind)
		if heard += int64(oneIf(own.answers > 0 || own.failures > 0)); own.answers > 0 {
			if a.answered = append(a.answered, own); own.warmUp == 0 {
				warm, g.slowestWarm = warm+1, max(g.slowestWarm, own.best)
			}
		}
	}
	g.answered, g.unread = int64(len(a.answered)), 0
	// Replicas that could be held against each other still can when others join.
	if g.known = g.known && warm > 1 || heard >= min(g.replicas, few)-1; g.answered == 0 {
		return
	}
	median := func(of func(*record) float64) float64 {
		slices.SortFunc(a.answered, func(x, y *record) int { return cmp.Compare(of(x), of(y)) })
		return of(a.answered[(g.answered-1)/2])
	}
	g.failures = median(func(r *record) float64 { return r.failures })
	g.doubts = median(func(r *record) float64 { return r.doubts })
	g.noise = median(func(r *record) float64 { return r.noise })
	g.unloaded = median(func(r *record) float64 { return r.expected(0) })
	g.usual = median(func(r *record) float64 { return r.best })
	g.upper, g.floor = a.answered[g.answered/2].best, g.usual
	if g.answered == 2 {
		g.usual = max(g.usual, farQuicker*g.upper/few) // two make no majority, so it takes a larger ratio
	} else if g.slowestWarm > 0 {
		g.usual = min(g.usual, g.slowestWarm) // cold ones must not make every warm one far quicker
	}
	if !g.known {
		// The guess for the silent ones is a plain answer, in twice the time that they have had.
		g.upper, g.doubts = 2*float64(attempt.Now-a.answered[0].firstSent), 0
	}
	if g.recent = median(func(r *record) float64 { return r.latency }); a.answered[0].verified {
		g.floor = a.answered[0].latency
	}
}
