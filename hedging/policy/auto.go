package policy

import "math"

// Auto is least connections with a memory. It overrules that choice if another replica is expected
// to be clearly quicker (record.go), or if the replica may be answering wrongly (trust.go).
type Auto struct {
	Off      Rule      // turns rules off, to show what each is for
	answered []*record // room for sorting
}

// Pick implements Balancer.
func (a *Auto) Pick(c *Choice) *Replica {
	g := groupOf(c.Shard, c.Kind)
	if g.shared() {
		return g.count(c, g.byReports(c))
	}
	picked := LeastOutstanding{}.Pick(c)
	if a.stuck(c, picked) || a.cost(c, g, picked, picked) > g.tolerated(g.floor) {
		picked = a.overrule(c, g, picked)
	}
	if c.Role == Hedge && a.Off&EqualShare == 0 && g.couldCheat(recordOf(picked, c.Kind), c.Age) {
		return nil
	}
	return g.count(c, picked)
}

// overrule returns the least busy of the quickest replicas, unless the usual choice is about as quick.
func (a *Auto) overrule(c *Choice, g *group, usual *Replica) *Replica {
	// Least connections would pass a failing replica's calls on too.
	own := recordOf(usual, c.Kind)
	free := own.failed || own.failures > strong || a.Off&NoFavour != 0
	suspect := func(r *Replica) bool { return r != usual && !free && g.farQuicker(recordOf(r, c.Kind)) }
	lowest, open := math.Inf(1), 0
	for _, r := range c.Usable {
		if open += r.Outstanding; !suspect(r) {
			lowest = min(lowest, a.cost(c, g, r, usual))
		}
	}
	limit := g.tolerated(lowest)
	if a.cost(c, g, usual, usual) <= limit && !a.stuck(c, usual) {
		return usual
	}
	return c.Cheapest(func(r *Replica) float64 {
		favoured := suspect(r) && (r.Outstanding+1)*len(c.Usable) > open // least connections keeps it no busier than the mean
		if favoured || a.cost(c, g, r, usual) > limit {
			return math.Inf(1)
		}
		// Of equals, the one that has waited longest for a call comes first.
		return float64(r.Outstanding) + oneIf(a.stuck(c, r)) + float64(recordOf(r, c.Kind).lastCall)/float64(g.calls+1)
	})
}

// stuck reports whether a replica may still be working on a late attempt, in spite of the cancel.
func (a *Auto) stuck(c *Choice, r *Replica) bool {
	return a.Off&StuckWorkers == 0 && c.Now < recordOf(r, c.Kind).stuckUntil
}

// cost is the latency that is expected of a replica, made longer if it fails more than most.
func (a *Auto) cost(c *Choice, g *group, r, usual *Replica) float64 {
	own, latency := recordOf(r, c.Kind), g.recent
	switch {
	case a.Off&EqualShare == 0 && g.hadItsShare(own, c):
		others := g.tolerated(max(g.upper, g.unloaded)) // it is used anyway if they are overloaded, and sooner near the timeout
		if latency = min(max(2*others, float64(c.Timeout)/(2*few)), few*others); own.answers >= memory && g.doubted(own) {
			latency *= max(1, few*(1-g.doubts)) // a plain answer is worth a longer wait
		}
		latency = max(latency, own.expected(r.Outstanding)) // it can be overloaded too
	case a.Off&AvoidSlow != 0, own.warmUp > 0 && r == usual && a.Off&WarmUp == 0: // it keeps its own calls
	case own.warmUp > 0 && a.Off&WarmUp == 0 && g.canWait(recordOf(usual, c.Kind)):
		// Beyond the load that it has carried, it is expected to queue. So it takes over other calls step by step.
		if latency = max(latency, own.latency) * max(1, float64(r.Outstanding)/(own.open+1)); few*latency > float64(c.Timeout) {
			return math.Inf(1)
		}
	case own.answers < few, g.calls < 2*memory && r.Outstanding > 0: // it is too soon to judge it, or the effect of its load
	case a.Off&WeighLoad != 0:
		latency = own.latency
	default:
		latency = own.expected(r.Outstanding)
	}
	if latency = max(latency, g.floor, float64(MinDelay)); a.Off&AvoidFailing != 0 || own.failures <= g.failures {
		return latency
	}
	return latency * (1 - g.failures) / (1 - own.failures)
}

// Learn implements Balancer.
func (a *Auto) Learn(attempt *Attempt) {
	g := groupOf(attempt.Shard, attempt.Kind)
	recordOf(attempt.Replica, attempt.Kind).learn(attempt, g)
	if a.Off&QueueReports == 0 {
		g.readReport(attempt)
	}
	if g.unread++; g.unread >= min(few*g.replicas, g.calls/few) || !g.known {
		a.compare(g, attempt)
	}
}
