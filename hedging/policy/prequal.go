package policy

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Prequal's parameters, with their names in the paper.
const (
	poolSize      = 16          // m
	probesPerCall = 3           // r_probe
	probeLifetime = time.Second // the pool's timeout
	hotQuantile   = 0.84        // Q_RIF
	poolDrift     = 1           // δ

	recentReadings = 100 // show how many calls in flight are usual
	recentAnswers  = 64  // give a replica's latency
)

// Prequal is the balancer of Wydrowski, Kleinberg, Rumble and Archer (NSDI 2024). With each call
// it asks a few random replicas for their calls in flight and their latency, and keeps those
// readings in a small pool. A replica with unusually many calls in flight is hot. A call goes to
// the cold replica with the lowest latency or, if all are hot, to the one with the fewest calls.
//
// In the paper the servers answer the probes. Here the Fleet does, at once and at no cost.
type Prequal struct {
	// Fleet must not be nil.
	Fleet *Fleet
}

// reading is the answer to one probe.
type reading struct {
	replica  *Replica
	at       time.Duration
	inFlight int
	latency  time.Duration
	uses     int // that it has left
}

// pool is what one client knows of a shard.
type pool struct {
	readings []reading // the oldest first
	recent   []int     // the calls in flight in the last readings, used or not
	hotAbove int
}

// Pick implements Balancer. As in the paper, it uses the readings that earlier calls asked for.
func (b Prequal) Pick(c *Choice) *Replica {
	p := Notes[pool](&c.Shard.Memo, c.Kind)
	p.readings = slices.DeleteFunc(p.readings, func(r reading) bool { return r.uses == 0 || c.Now-r.at > probeLifetime })

	var best *reading
	for i := range p.readings {
		if r := &p.readings[i]; (best == nil || p.compare(*r, *best) <= 0) && slices.Contains(c.Usable, r.replica) {
			best = r
		}
	}
	picked := c.Usable[c.Random.IntN(len(c.Usable))]
	if best != nil && len(p.readings) > 1 {
		picked, best.uses = best.replica, best.uses-1
	}
	if c.Role == Hedge {
		return picked // it may not be sent after all, so it changes no count
	}
	for i := range p.readings {
		if p.readings[i].replica == picked {
			p.readings[i].inFlight++
		}
	}
	b.Fleet.server(c.Shard, picked).arrive(picked, c.Now)
	p.removeOne(c.Turn%2 == 0)
	b.probe(c, p)
	return picked
}

// compare is the paper's hot-cold lexicographic rule.
func (p *pool) compare(a, b reading) int {
	if a.inFlight > p.hotAbove || b.inFlight > p.hotAbove {
		return cmp.Compare(a.inFlight, b.inFlight)
	}
	return cmp.Compare(a.latency, b.latency)
}

// removeOne drops the oldest or the worst reading. Calls use up the best ones, so the pool would
// otherwise fill with replicas that nobody wants.
func (p *pool) removeOne(oldest bool) {
	if len(p.readings) == 0 {
		return
	}
	i := 0
	if !oldest {
		i = slices.Index(p.readings, slices.MaxFunc(p.readings, p.compare))
	}
	p.readings = slices.Delete(p.readings, i, i+1)
}

// probe adds readings of some random replicas. Each replaces the one that its replica gave before.
func (b Prequal) probe(c *Choice, p *pool) {
	n := len(c.Usable)
	// A reading is used as often as keeps the pool from running dry. With few replicas there is no limit.
	uses := math.MaxInt32
	if growth := float64(probesPerCall*(n-poolSize)-n) / float64(n); growth > 0 {
		uses = max(1, int((1+poolDrift)/growth+float64(c.Random.Float64())))
	}
	for _, i := range c.Random.Perm(n)[:min(n, probesPerCall)] {
		replica := c.Usable[i]
		inFlight, latency := b.Fleet.server(c.Shard, replica).load()
		p.readings = slices.DeleteFunc(p.readings, func(r reading) bool { return r.replica == replica })
		p.readings = appendRecent(p.readings, reading{replica, c.Now, inFlight, latency, uses}, poolSize)
		p.recent = appendRecent(p.recent, inFlight, recentReadings)
	}
	p.hotAbove = slices.Sorted(slices.Values(p.recent))[int(hotQuantile*float64(len(p.recent)))]
}

// Learn implements Balancer.
func (b Prequal) Learn(a *Attempt) { b.Fleet.server(a.Shard, a.Replica).leave(a) }

func appendRecent[T any](list []T, newest T, most int) []T {
	return append(list[max(0, len(list)+1-most):], newest)
}
