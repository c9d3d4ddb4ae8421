package worlds

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// This file plays a service on a heap of events, which is many times cheaper than goroutines:
// with the two rivals, and with the engine itself. adapters_test.go plays it through the library.

// events is a timeline that jumps from each event to the next.
type events struct {
	at     time.Duration
	timers clock.Timers[func()]
}

func (e *events) now() time.Duration { return e.at }

func (e *events) after(wait time.Duration, do func()) {
	e.timers.Set(&clock.Timer[func()]{Owner: do}, e.at+wait)
}

// play gives each call to its client, which newClient makes.
func (s *service) play(newClient func(c *cluster, random *rand.Rand) func(*caller)) score {
	line := new(events)
	c, clients := s.start(line), map[int]func(*caller){}
	runUntil := func(end time.Duration) {
		for line.timers.Next() < end {
			line.at = line.timers.Next()
			line.timers.Pop()()
		}
		line.at = end
	}
	for i := range c.callers {
		from := &c.callers[i]
		if runUntil(from.begins); clients[from.client] == nil {
			clients[from.client] = newClient(c, rand.New(rand.NewPCG(s.seed, s.luck<<32|uint64(from.client))))
		}
		clients[from.client](from)
	}
	runUntil(clock.Never)
	return c.score
}

// rival returns the better of round robin and least connections: the one that fails clearly
// fewer calls, or else the quicker.
func (s *service) rival() score {
	a, b := s.balanced(false), s.balanced(true)
	if gap := a.failed() - b.failed(); gap < -0.001 || gap <= 0.001 && a.mean() < b.mean() {
		return a
	}
	return b
}

// balanced plays round robin or least connections, which retry once on another replica. They
// share no code with the policy.
func (s *service) balanced(leastConnections bool) score {
	return s.play(func(c *cluster, random *rand.Rand) func(*caller) {
		n := len(s.machines)
		open, turn := make([]int, n), random.IntN(n)
		pick := func(tried int) int {
			best, listed := -1, c.listed()
			turn++
			for i := range listed {
				if r := listed[(turn+i)%len(listed)]; r != tried && (best < 0 || leastConnections && open[r] < open[best]) {
					best = r
				}
			}
			open[best]++
			return best
		}
		return func(from *caller) {
			var running *job
			var send func(tried int)
			send = func(tried int) {
				running = c.send(from, pick(tried), func(j *job) {
					switch open[j.replica]--; {
					case j.answer < broken:
						c.end(from, j)
					case tried < 0:
						send(j.replica)
					default:
						c.end(from, nil)
					}
				})
			}
			send(-1)
			c.after(from.patience, func() {
				if running.done != nil {
					open[running.replica]--
					c.cancel(running)
					c.end(from, nil)
				}
			})
		}
	})
}

// auto plays the library's defaults, less the rules that are off.
func (s *service) auto(off policy.Rule) score {
	return s.onEngine(func(r *policy.Remedies) { r.Off, r.Balancer = off, &policy.Auto{Off: off} })
}

// bestFixedDelay plays the defaults with one hedge after a fixed delay, and the same budget. It knows
// how long a stall is, and returns whichever of five delays rescues the most calls.
func (s *service) bestFixedDelay() (best score) {
	for _, ofStall := range []float64{0.1, 0.2, 0.3, 0.4, 0.6} {
		got := s.onEngine(func(r *policy.Remedies) {
			r.Auto, r.Percentile, r.Max, r.After = false, 0, 1, time.Duration(ofStall*s.stallBy*float64(s.median))
		})
		if got.rescues >= best.rescues {
			best = got
		}
	}
	return best
}

// onEngine plays the library's defaults, with a change.
func (s *service) onEngine(change func(*policy.Remedies)) score {
	return s.play(func(c *cluster, random *rand.Rand) func(*caller) {
		remedies := policy.LibraryRemedies()
		change(&remedies)
		d := &driver{cluster: c, engine: engine.New(remedies), armed: clock.Never, jobs: map[uint64]*job{}}
		var nodes []*engine.Node
		for i := range s.machines {
			nodes = append(nodes, engine.NewNode("", i, engine.Up))
		}
		shard, kind, known := engine.NewShard(random.IntN(len(nodes))), d.engine.NewKind(0), []int(nil)
		return func(from *caller) {
			if listed := c.listed(); !slices.Equal(listed, known) {
				known = slices.Clone(listed)
				shard.SetNodes(each(listed, func(replica int) *engine.Node { return nodes[replica] })...)
			}
			d.engine.Submit(c.now(), &engine.Request{
				Calls: []engine.Call{{Shard: shard, Due: c.now() + from.patience}},
				Kind:  kind, Timeout: c.timeout, Expires: true, Tally: &c.tally, Owner: &asked{caller: from},
			})
			d.act()
		}
	})
}

// driver carries out the actions of one client's engine.
type driver struct {
	*cluster
	engine *engine.Engine
	armed  time.Duration
	jobs   map[uint64]*job // by attempt
}

// asked is a call, with the jobs that have answered it.
type asked struct {
	*caller
	answers []*job
}

func (d *driver) act() {
	actions := &d.engine.Actions
	for _, a := range actions.Sends {
		call := a.Call.Request.Owner.(*asked)
		d.jobs[a.ID] = d.send(call.caller, a.Node().Number, func(j *job) {
			delete(d.jobs, a.ID)
			call.answers = append(call.answers, j)
			d.engine.Reply(d.now(), a, d.replyOf(j))
			d.act()
		})
	}
	for _, a := range actions.Cancels {
		d.cancel(d.jobs[a.ID])
		delete(d.jobs, a.ID)
		d.after(0, func() {
			d.engine.Reply(d.now(), a, &engine.Reply{Outcome: policy.Cancelled})
			d.act()
		})
	}
	for _, r := range actions.Finished {
		call, won := r.Owner.(*asked), (*job)(nil)
		for _, j := range call.answers {
			if winner := r.Calls[0].Winner; winner != nil && winner.Node().Number == j.replica {
				won = j
			}
		}
		d.end(call.caller, won)
	}
	actions.Reset()
	if at := d.engine.Wake(); at < d.armed {
		d.armed = at
		d.after(at-d.now(), func() {
			if d.armed == at {
				d.armed = clock.Never
				d.engine.Advance(d.now())
				d.act()
			}
		})
	}
}

// replyOf rules on a job as the adapters do.
func (d *driver) replyOf(j *job) *engine.Reply {
	switch j.answer {
	case broken:
		return &engine.Reply{Outcome: policy.Failed}
	case unreachable:
		return &engine.Reply{Outcome: policy.Failed, Unsent: true}
	case tooMany:
		return &engine.Reply{Outcome: policy.Overloaded, Pause: time.Second}
	case forbidden, notFound:
		return &engine.Reply{Outcome: policy.Answered, Doubt: int32(j.answer)}
	}
	return &engine.Reply{
		Outcome: policy.Answered, Verified: d.trusted, Queued: j.started - j.arrived, Worked: cmp.Or(j.work, 1), Waiting: j.waiting,
	}
}
