// Package backends is the validator node, which runs the rules on its share of each block.
package backends

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/clock/alarm"
	"github.com/taillight/taillight/internal/link"
	"github.com/taillight/taillight/internal/link/wire"
)

// largePart is the size above which a scan gets a goroutine of its own. Smaller ones
// take less time than handing them over would.
const largePart = 128 << 10

// NodeOptions configures a Node.
type NodeOptions struct {
	// Lab lets an aggregator change the node's settings and chaos.
	Lab bool
	// Owner, unless zero, names one aggregator that may do so even without Lab.
	Owner uint64
	// Peers are the addresses that tie cancels may go to. Empty means any on loopback.
	Peers []string
	// Log defaults to silence.
	Log *slog.Logger
}

// Node is a live validator: a Scheduler driven by its connections and the real clock.
type Node struct {
	options NodeOptions
	server  *link.Server
	peers   *link.Peers

	mu        sync.Mutex
	scheduler *replica.Scheduler
	waker     *alarm.Waker
	spares    replica.Spares
	sessions  map[*session]struct{}
	holder    *session // whose settings are in force; nil for the defaults
	draining  bool
	metrics   nodeMetrics
}

// NewNode returns a node that is ready to Serve.
func NewNode(options NodeOptions) (*Node, error) {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	n := &Node{
		options:   options,
		peers:     link.NewPeers(options.Peers, options.Log),
		scheduler: replica.New(),
		sessions:  map[*session]struct{}{},
	}
	n.server = link.NewServer(n.serve, options.Log)
	var err error
	n.waker, err = alarm.StartWaker(&n.mu, func() { n.step(nil, n.scheduler.Advance) })
	return n, err
}

// Serve answers aggregators and other nodes until Close.
func (n *Node) Serve(listener net.Listener) error { return n.server.Serve(listener) }

// Pipe connects an aggregator in this process, without a socket.
func (n *Node) Pipe() net.Conn { return n.server.Pipe() }

// Drain asks the aggregators to send nothing new, and waits until the attempts in hand
// are answered or ctx ends.
func (n *Node) Drain(ctx context.Context) {
	n.mu.Lock()
	n.draining = true
	for s := range n.sessions {
		s.pending.Notify()
	}
	n.mu.Unlock()

	// Attempts may be on their way in, and replies on their way out: wait for two quiet looks.
	for quiet := 0; quiet < 2 && clock.Sleep(ctx, 50*time.Millisecond); {
		if quiet++; n.holdsAttempts() {
			quiet = 0
		}
	}
}

func (n *Node) holdsAttempts() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for s := range n.sessions {
		if !s.source.Idle() {
			return true
		}
	}
	return false
}

// Close stops the node at once. To its aggregators that looks like a crash.
func (n *Node) Close() {
	n.server.Close()
	n.waker.Stop()
	n.peers.Close()
}

// scan is one run of the rules, which happens outside the node's lock.
type scan struct {
	job      *replica.Job
	part     wire.Part
	shard    int
	findings []wire.Finding
	err      error
}

func (s *scan) run() { s.findings, s.err = s.part.Scan(s.shard, rules.Check) }

// step gives the scheduler an event, and carries out all that follows from it. The small
// scans that the event starts are over when it returns.
//
// A session that passes itself as own will write its replies next, which saves waking its sender.
func (n *Node) step(own *session, event func(now time.Duration)) {
	var scans []scan
	if own != nil {
		scans = own.scans
	}
	n.mu.Lock()
	event(clock.Now())
	scans = n.act(own, scans)
	n.mu.Unlock()

	for round := 0; len(scans) > 0; round++ {
		if round > 0 && own != nil {
			own.pending.Notify() // the replies so far should not wait for a long queue
		}
		for i := range scans {
			scans[i].run()
		}
		n.mu.Lock()
		now := clock.Now()
		for i := range scans {
			n.scheduler.Scanned(now, scans[i].job, scans[i].findings, scans[i].err)
		}
		clear(scans)
		scans = n.act(own, scans[:0])
		n.mu.Unlock()
	}
}

// act carries out the scheduler's actions, except for the small scans, which it
// appends to scans.
func (n *Node) act(own *session, scans []scan) []scan {
	actions := &n.scheduler.Actions
	for _, j := range actions.Started {
		if nodes := j.Source().Owner.(*session).nodes; int(j.Attempt.TwinNode) < len(nodes) {
			n.peers.Tell(nodes[j.Attempt.TwinNode], j.Source().Caller(), j.Attempt.Tie)
		}
	}
	for _, j := range actions.Scans {
		next := scan{job: j, part: j.Part, shard: int(j.Attempt.Shard)}
		switch j.Part = nil; {
		case !j.Working():
		case len(next.part) > largePart:
			go n.scanApart(next)
		default:
			scans = append(scans, next)
		}
	}
	for _, j := range actions.Replies {
		s := j.Source().Owner.(*session)
		if s.replies = wire.AppendReply(s.replies, &j.Reply); s != own {
			s.pending.Notify()
		}
		n.metrics.observe(&j.Reply)
		// Only an answered job is reused. A cancelled one may still be in the middle of its scan.
		if j.Reply.Outcome == policy.Answered {
			n.spares.Keep(j)
		}
	}
	actions.Reset()
	n.waker.By(n.scheduler.Wake())
	return scans
}

func (n *Node) scanApart(s scan) {
	s.run()
	n.step(nil, func(now time.Duration) { n.scheduler.Scanned(now, s.job, s.findings, s.err) })
}
