package sim

import (
	"slices"
	"time"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/link/wire"
)

// cluster is the service's own Dispatchers and Schedulers, joined by a virtual network
// on a virtual clock. It decides nothing itself.
type cluster struct {
	now         time.Duration
	aggregators []aggregator
	nodes       []node
	network     network

	aggregatorTimers clock.Timers[*aggregator]
	nodeTimers       clock.Timers[*node]

	finished func(*request)
	replied  func(*result.AttemptSample)
	sample   result.AttemptSample // is filled in for each use, to keep it off the heap

	// atOnce has the events that take no time, and the maps have the jobs that wait for their calls.
	atOnce  []func()
	walks   map[*replica.Job]*fanout.Walk
	callers map[*fanout.Walk]caller

	sized   bool // chaos depends on the size of a part
	scratch []byte
	spares  replica.Spares
	held    holdings
	idle    []*request // that nothing refers to any more
}

// aggregator knows only its own traffic. Its number is its name to the nodes, which keeps its
// ties apart from those of the others.
type aggregator struct {
	*fanout.Dispatcher
	number  int32
	sources []*replica.Source // by node
	timer   clock.Timer[*aggregator]
}

type node struct {
	*replica.Scheduler
	timer clock.Timer[*node]
}

func newCluster(settings *fanout.Settings) *cluster {
	c := &cluster{
		aggregators: make([]aggregator, max(1, settings.Cluster.Aggregators)),
		nodes:       make([]node, settings.Cluster.Nodes),
		walks:       map[*replica.Job]*fanout.Walk{}, callers: map[*fanout.Walk]caller{},
	}
	first := settings.ForNode(0)
	for _, service := range append(first.More, first) {
		c.sized = c.sized || service.Chaos.PerKiB > 0 || slices.ContainsFunc(service.Phases, func(p chaos.Phase) bool { return p.PerKiB > 0 })
	}
	for i := range c.nodes {
		n := &c.nodes[i]
		n.Scheduler, n.timer.Owner = replica.New(), n
		n.Configure(0, 0, settings.ForNode(i))
		c.nodeTimers.Set(&n.timer, n.Wake())
	}
	for i, own := range settings.ForAggregators() {
		a := &c.aggregators[i]
		a.Dispatcher, a.number, a.timer.Owner = fanout.New(0, own, len(c.nodes)), int32(i), a
		for node := range c.nodes {
			a.sources = append(a.sources, replica.NewSource(uint64(i)))
			a.SetHealth(0, node, engine.Up)
		}
	}
	return c
}

// submit starts a request now.
func (c *cluster) submit(aggregator int, r *request) error {
	a := &c.aggregators[aggregator]
	r.Began, r.Driver = c.now, r
	if err := a.Submit(c.now, &r.Classification); err != nil {
		return err
	}
	c.held.add(r, 1) // until it finishes
	c.actForAggregator(a)
	return nil
}

// next returns when the next event is, or clock.Never.
func (c *cluster) next() time.Duration {
	return min(c.network.due(), c.aggregatorTimers.Next(), c.nodeTimers.Next())
}

// step runs the next event, unless it is after the limit. Then it moves the clock to
// the limit instead, and returns false.
func (c *cluster) step(limit time.Duration) bool {
	if len(c.atOnce) > 0 {
		event := c.atOnce[0]
		c.atOnce = c.atOnce[1:]
		event()
		return true
	}
	next := c.next()
	if next > limit || next == clock.Never {
		c.now = max(c.now, limit)
		return false
	}
	switch c.now = next; next {
	case c.network.due():
		c.deliver(c.network.receive())
	case c.aggregatorTimers.Next():
		a := c.aggregatorTimers.Pop()
		a.Advance(c.now)
		c.actForAggregator(a)
	default:
		n := c.nodeTimers.Pop()
		n.Advance(c.now)
		c.actForNode(n)
	}
	return true
}

// measured returns what the measured requests have cost so far.
func (c *cluster) measured() (sum fanout.Cost) {
	for i := range c.aggregators {
		c.aggregators[i].AddMeasured(&sum)
	}
	return sum
}

func (c *cluster) deliver(m message) {
	n, a := &c.nodes[m.node], &c.aggregators[m.aggregator]
	switch m.kind {
	case replyMessage:
		attempt := a.Outstanding(m.job.Reply.ID)
		c.release(requestOf(attempt))
		c.held.attempts--
		a.Reply(c.now, &m.job.Reply)
		c.report(attempt, fanout.ServiceOf(m.job.Reply.ID))
		c.spares.Keep(m.job)
		c.actForAggregator(a)
		return
	case attemptMessage:
		n.Arrive(c.now, a.sources[m.node], m.job)
	case cancelMessage:
		n.Cancel(c.now, a.sources[m.node], m.id)
	case untieMessage:
		n.Untie(c.now, uint64(a.number), m.id)
	}
	c.actForNode(n)
}

// report is for an attempt that has had its reply.
func (c *cluster) report(a *engine.Attempt, service int) {
	if c.replied == nil {
		return
	}
	s := &c.sample
	s.Service, s.Shard, s.Node, s.Role, s.Outcome, s.Won = service, a.Call.Shard.Number, a.Node().Number, a.Role, a.Outcome, a.Won()
	s.Returned, s.Took, s.Queued, s.Worked = a.Returned, a.Returned-a.Sent, a.Queued, a.Worked
	c.replied(s)
}

func (c *cluster) actForAggregator(from *aggregator) {
	actions := &from.Actions
	for _, a := range actions.Sends {
		c.network.send(c.now, message{kind: attemptMessage, aggregator: from.number, node: int32(a.Node().Number), job: c.newJob(a)})
	}
	for _, a := range actions.Cancels {
		c.network.send(c.now, message{kind: cancelMessage, aggregator: from.number, node: int32(a.Node().Number), id: fanout.ID(a)})
	}
	for _, walk := range actions.Returned {
		c.endCalls(walk)
	}
	for _, finished := range actions.Finished {
		r := finished.Driver.(*request)
		c.finished(r)
		c.release(r)
	}
	actions.Reset()
	c.aggregatorTimers.Set(&from.timer, from.Wake())
}

func (c *cluster) newJob(a *engine.Attempt) *replica.Job {
	job, r := c.spares.Take(), requestOf(a)
	c.held.add(r, 1)
	c.held.attempts++
	job.Attempt.Stamp(c.now, r.Describe(a, &job.Attempt))
	for _, f := range r.found {
		if f.Unit%r.Parts() == int(job.Attempt.Shard) {
			job.Reply.Findings = append(job.Reply.Findings, f)
		}
	}
	if job.Calls, job.Copy = fanout.Calls(a); c.sized {
		c.scratch = wire.AppendPart(c.scratch[:0], r.Block, int(job.Attempt.Shard), r.Parts())
		job.Bytes = len(c.scratch)
	}
	return job
}

func (c *cluster) actForNode(n *node) {
	actions := &n.Actions
	// The rules take no virtual time. A scan that ends a job can start another, so the list grows.
	for i := 0; i < len(actions.Scans); i++ { //nolint:intrange // a range would not see it grow
		n.Scanned(c.now, actions.Scans[i], actions.Scans[i].Reply.Findings, nil)
	}
	for _, job := range actions.Started {
		c.network.send(c.now, message{kind: untieMessage, aggregator: senderOf(job), node: job.Attempt.TwinNode, id: job.Attempt.Tie})
	}
	for _, job := range actions.Calls {
		c.beginCalls(n, job)
	}
	for _, job := range actions.Replies {
		if job.Calls {
			c.stopCalls(job)
		}
		c.network.send(c.now, message{kind: replyMessage, aggregator: senderOf(job), job: job})
	}
	actions.Reset()
	c.nodeTimers.Set(&n.timer, n.Wake())
}

func requestOf(a *engine.Attempt) *request { return fanout.ClassificationOf(a).Driver.(*request) }

func senderOf(job *replica.Job) int32 { return int32(job.Source().Caller()) }
