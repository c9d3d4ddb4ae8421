package policy

import "time"

// A broken server is often the quickest of all: it says 403, or returns an empty page, without
// doing the work. So Auto holds each replica against the majority, unless its answers are verified.
// These ratios lie well below 2 and 10, which must be caught in spite of noise.
const farQuicker, tooQuick = 1.4, 7

// farQuicker reports whether a replica is held to what least connections would give it.
func (g *group) farQuicker(r *record) bool {
	return !r.verified && r.answers > 0 && farQuicker*r.best < g.usual
}

func (g *group) tooQuick(r *record) bool {
	return !r.verified && r.answers >= few && tooQuick*r.best < g.upper
}

// hadItsShare reports whether a replica is held to an equal share, and has had it.
func (g *group) hadItsShare(r *record, c *Choice) bool {
	suspect := g.tooQuick(r) || few*(1-r.doubts) < 1-g.doubts || r.failed && r.answers < memory
	return suspect && (c.Role != First || g.calls+1-r.lastCall < g.replicas)
}

// couldCheat reports whether a hedge to this replica would beat a right answer that may still come.
func (g *group) couldCheat(r *record, age time.Duration) bool {
	return g.tooQuick(r) && float64(age) < tooQuick*g.upper
}
