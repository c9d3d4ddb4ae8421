package worlds

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/random"
)

// This file runs a service's replicas, as events on any clock, and measures what its callers see.

// timeline is a clock on which things can be planned. It runs one of them at a time.
type timeline interface {
	now() time.Duration
	after(wait time.Duration, do func())
}

// caller is one call, with all that is the same for each of its attempts.
type caller struct {
	number, client, name int
	begins, patience     time.Duration
	right                reply
	draws                random.Source

	attempts int
	stalled  time.Duration // for so long, in its first attempt that reached a server
}

// The names of a caller's draws. Its attempts' draws follow.
const (
	drawGap uint64 = iota
	drawClient
	drawName
	drawPatience
	drawMissing
	drawHeavy
	drawAttempts
	drawRefusal = math.MaxUint64
)

// callers returns the calls of a service, which are the same for every policy.
func (s *service) callers() []caller {
	callers, made, at := make([]caller, s.calls), make([]int, s.clients), time.Duration(0)
	for i := range callers {
		draws := random.Seed(s.seed).For(uint64(i))
		if together := max(1, s.burst); i%together == 0 {
			at += time.Duration(draws.For(drawGap).Exponential() * float64(together) / s.rate * float64(time.Second))
		}
		c := caller{number: i, begins: at, patience: s.timeout, draws: draws}
		c.client, c.name = int(draws.For(drawClient).Uniform()*float64(s.clients)), int(draws.For(drawName).Uniform()*float64(s.names))
		if made[c.client]++; s.lifetime > 0 {
			c.client += (made[c.client] - 1) / s.lifetime * s.clients
		}
		if draws.For(drawPatience).Uniform() < s.impatient {
			c.patience = s.median / 20
		}
		if draws.For(drawMissing).Uniform() < s.missing {
			c.right = notFound
		}
		callers[i] = c
	}
	return callers
}

// job is one attempt at a replica.
type job struct {
	replica       int
	work, transit time.Duration
	answer        reply
	done          func(*job) // nil once its client has left

	arrived, started time.Duration
	working, dropped bool
	waiting          int // in the queue when it was done
}

type replicaState struct {
	busy, served int // served counts only for a machine that warms up
	queue        []*job
	allowedAt    time.Duration // by its rate limit, less the burst
}

// cluster is a service while it runs.
type cluster struct {
	*service
	timeline
	callers  []caller
	replicas []replicaState
	list     []int // room for listed
	score
}

func (s *service) start(on timeline) *cluster {
	n := len(s.machines)
	return &cluster{
		service: s, timeline: on, callers: s.callers(), replicas: make([]replicaState, n),
		score: score{answers: make([]int, n), visits: make([]int, n)},
	}
}

// machine returns what a replica is now.
func (c *cluster) machine(replica int) machine {
	changed := c.now() - c.callers[c.calls/2].begins - time.Duration(replica)*c.rollout
	if c.later == nil || changed < 0 {
		return c.machines[replica]
	}
	m := c.later[replica]
	m.dead = m.dead || changed < c.restart
	return m
}

// listed returns the replicas that the clients know of now.
func (c *cluster) listed() []int {
	c.list = c.list[:0]
	for replica := range c.machines {
		if !c.machine(replica).unlisted {
			c.list = append(c.list, replica)
		}
	}
	return c.list
}

// send brings an attempt to a replica. It calls done later, unless the job is cancelled first.
func (c *cluster) send(from *caller, replica int, done func(*job)) *job {
	m, r, now := c.machine(replica), &c.replicas[replica], c.now()
	j := &job{replica: replica, done: done, arrived: now, started: now, answer: unreachable}
	refused := from.draws.For(drawRefusal).For(uint64(replica)).Uniform() < c.refusals
	if m.dead || refused || now >= m.down[0] && now < m.down[1] {
		c.refused++
		c.after(ms/5, j.reply)
		return j
	}
	c.visits[replica]++
	if m.limit > 0 {
		gap := time.Duration(float64(time.Second) / m.limit)
		if j.answer = tooMany; r.allowedAt > now+5*gap {
			c.after(c.median/50, j.reply)
			return j
		}
		r.allowedAt = max(r.allowedAt, now) + gap
	}
	if j.answer = broken; c.longestQueue > 0 && len(r.queue) >= c.longestQueue {
		c.after(c.median/50, j.reply)
		return j
	}
	if c.plan(j, from, m, r.served); !m.hung && (now < c.silence[0] || now >= c.silence[1]) {
		r.queue = append(r.queue, j)
		c.work(replica)
	}
	return j
}

// plan draws what a job will cost and say.
func (c *cluster) plan(j *job, from *caller, m machine, served int) {
	draws := from.draws.For(drawAttempts + uint64(from.attempts))
	from.attempts++
	work := float64(c.median) * m.slower * math.Exp(c.sigma*draws.For(0).Normal())
	if served < m.warmsUp {
		work *= 4 - 3*float64(served)/float64(m.warmsUp)
	}
	heavy := from.draws.For(drawHeavy).Uniform() < c.heavy
	if heavy {
		work *= c.heavyBy
	}
	if j.answer = from.right; m.answer != good {
		j.answer = m.answer
	}
	switch stall := time.Duration(c.stallBy * m.slower * float64(c.median)); {
	case draws.For(1).Uniform() < c.errors+m.errors || m.badRoute && from.name == 0:
		j.answer, work = broken, work*c.errorTime
	case draws.For(2).Uniform() < c.stalls:
		if from.attempts == 1 && !heavy {
			from.stalled = stall
		}
		if c.stallsHoldWorkers {
			work += float64(stall)
		} else {
			j.transit = stall
		}
	}
	j.work = time.Duration(work)
}

// work gives a replica's idle workers the jobs that have waited longest.
func (c *cluster) work(replica int) {
	r := &c.replicas[replica]
	for r.busy < c.machines[replica].workers && len(r.queue) > 0 {
		j := r.queue[0]
		if r.queue = r.queue[1:]; j.dropped {
			continue
		}
		if r.busy, j.working, j.started = r.busy+1, true, c.now(); c.machine(replica).warmsUp > 0 {
			r.served++
		}
		c.after(j.work, func() {
			if c.release(j); j.transit > 0 {
				c.after(j.transit, j.reply)
			} else {
				j.reply()
			}
		})
	}
}

func (c *cluster) release(j *job) {
	if r := &c.replicas[j.replica]; j.working {
		r.busy, j.working = r.busy-1, false
		c.work(j.replica)
		j.waiting = len(r.queue)
	}
}

func (j *job) reply() {
	if done := j.done; done != nil {
		j.done = nil
		done(j)
	}
}

func (c *cluster) cancel(j *job) {
	if j.done = nil; !c.ignoreCancel {
		j.dropped = true
		c.release(j)
	}
}

// end records how a call went. The job is the one whose answer the caller got, or nil.
func (c *cluster) end(from *caller, j *job) {
	c.all++
	if from.patience < c.timeout {
		return // nobody waited for it
	}
	took := c.now() - from.begins
	if j != nil {
		c.answers[j.replica]++
	}
	if j == nil || j.answer != from.right {
		c.failures++
	} else {
		c.latencies = append(c.latencies, took)
	}
	// A call that ends in an error is left out of the mean, or failing at once would look quick.
	if c.waited++; j != nil && j.answer < broken || took >= from.patience {
		c.timed, c.sum = c.timed+1, c.sum+took
	}
	if from.stalled > 0 && from.begins >= c.silence[1] { // stalls count from the end of any silence
		if c.stalledCalls++; j != nil && took < from.stalled/2 {
			c.rescues++
		}
	}
}

// score is what the callers and the servers saw. No figure comes from the policy's own counts.
type score struct {
	all, waited, failures int
	stalledCalls, rescues int
	refused               int // attempts that reached no server
	timed                 int // calls in the sum
	sum                   time.Duration
	latencies             []time.Duration // of the right answers
	answers, visits       []int           // by replica

	tally engine.Tally // the engine's own, only to explain a failure
}

func (s score) failed() float64       { return float64(s.failures) / float64(s.waited) }
func (s score) mean() time.Duration   { return s.sum / time.Duration(max(1, s.timed)) }
func (s score) rescued() float64      { return float64(s.rescues) / float64(s.stalledCalls) }
func (s score) shareOfFirst() float64 { return float64(s.answers[0]) / float64(s.waited) }

// extra returns the attempts beyond one for each call.
func (s score) extra() float64 {
	attempts := s.refused
	for _, n := range s.visits {
		attempts += n
	}
	return float64(attempts-s.all) / float64(s.all)
}

// p99 counts a failed call as slower than any answer.
func (s score) p99() time.Duration {
	if rank := s.waited * 99 / 100; rank < len(s.latencies) {
		return slices.Sorted(slices.Values(s.latencies))[rank]
	}
	return time.Hour
}

func (s score) String() string {
	return fmt.Sprintf("%.2f%% failed, mean %v, %.1f%% extra attempts, %d of %d stalls rescued",
		100*s.failed(), s.mean().Round(ms/10), 100*s.extra(), s.rescues, s.stalledCalls)
}
