package policy

import "time"

// A broken server is often the quickest of all: it says 403, or returns an empty page, without
// doing the work. So Auto holds each replica against the majority, unless its answers are verified.
// A replica that is 2 or 10 times quicker must be caught in spite of noise, so these ratios are lower.
const farQuicker, tooQuick = 1.4, 7

// farQuicker reports whether a replica is held to what least connections would give it.
func (g *group) farQuicker(r *record) bool {
	return !r.verified && r.answers > 0 && farQuicker*r.best < g.usual
}

// tooQuick needs a larger ratio where there are few answers, since those can be quick by chance.
func (g *group) tooQuick(r *record) bool {
	return !r.verified && r.answers > 0 && tooQuick*r.best*(1+few/float64(r.answers)) < g.upper
}

// doubted reports whether a replica gives far fewer plain answers than most.
func (g *group) doubted(r *record) bool { return few*(1-r.doubts) < 1-g.doubts }

// hadItsShare reports whether a suspect has had its call of this round. For any later attempt, it has.
func (g *group) hadItsShare(r *record, c *Choice) bool {
	// To a new client, the only replica with no queue looks too quick. It may be needed if the others use much of the timeout.
	needed := r.answers < 2*memory && 2*few*g.upper > float64(c.Timeout)
	onlyFails := r.answers == 0 && r.failures > 1.0/memory // one error is seldom enough
	suspect := g.tooQuick(r) && !needed || g.doubted(r) || onlyFails
	if c.Role == Hedge && r.answers >= memory && g.farQuicker(r) {
		return true // hedges would take it over the share that least connections gives it
	}
	return suspect && (c.Role != First || g.calls+1-r.lastCall < g.replicas)
}

// canWait reports whether there is no hurry to move a replica's calls to cold ones. That is so if it is
// cold itself, or looks too quick, as any warm one does among cold ones. It takes a warm one to fall back on.
func (g *group) canWait(r *record) bool { return g.slowestWarm > 0 && (r.warmUp > 0 || g.tooQuick(r)) }

// couldCheat reports whether a hedge to this replica would beat a right answer that may still come.
func (g *group) couldCheat(r *record, age time.Duration) bool {
	return g.tooQuick(r) && float64(age) < tooQuick*g.upper
}
