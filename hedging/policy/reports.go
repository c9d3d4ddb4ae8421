package policy

import "time"

// A client that is one of many knows little from its own counts. So once the replicas report queues
// that hold the work of others, Auto is plain least connections, and those reports break its ties.

func (g *group) shared() bool { return g.calls < g.sharedUntil }

func (g *group) readReport(a *Attempt) {
	others := max(0, a.Waiting-a.Replica.Outstanding)
	if others > 0 {
		g.sharedUntil = g.calls + ProbeRounds*g.replicas
	}
	own, report := recordOf(a.Replica, a.Kind), float64(a.Took+a.Queued)*float64(1+others)
	if a.Outcome == Answered || report > own.report {
		own.report = report
	}
}

func (g *group) byReports(c *Choice) *Replica {
	return c.Cheapest(func(r *Replica) float64 {
		own := recordOf(r, c.Kind)
		report := own.report + float64(g.calls-own.lastCall)*g.recent/float64(g.replicas) // worse with each round of age
		return float64(r.Outstanding) + report/(report+float64(time.Second))
	})
}
