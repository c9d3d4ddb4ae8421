package policy

import (
	"slices"
	"time"
)

// ProbeRounds is how long a replica may go without a call. A round has as many calls as there are replicas.
const ProbeRounds = 40

// Probe implements Prober, so that a replica which Auto avoids is used again once it has recovered.
func (a *Auto) Probe(c *Choice) (*Replica, time.Duration) {
	g := groupOf(c.Shard, c.Kind)
	r := c.Shard.Replicas[g.calls%g.replicas] // each call looks at one
	own, rounds := recordOf(r, c.Kind), int64(ProbeRounds)
	if c.LowBudget {
		rounds *= few // the hedges must not starve
	} else if own.starting && own.failed {
		rounds = min(rounds, max(rounds, (g.calls-own.lastAnswer)/g.replicas)/few) // a restart is soon over
	}
	if g.calls < own.lastCall+rounds*g.replicas || a.Off&Probing != 0 || !slices.Contains(c.Usable, r) {
		return nil, 0
	}
	if own.lastCall = g.calls; g.sendTo(r, c.Kind).warmUp > 0 || g.answered < 2 {
		return r, MaxProbe // nothing shows how long its answer should take
	}
	return r, MinDelay + time.Duration(few*g.recent)
}
