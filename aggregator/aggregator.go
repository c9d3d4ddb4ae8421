// Package aggregator is the service: it splits a block over shards, sends each shard's call
// to its replicas, and merges the answers by a deadline.
package aggregator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends"
	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/clock/alarm"
	"github.com/taillight/taillight/internal/link"
	"github.com/taillight/taillight/internal/link/wire"
)

// Options configures an Aggregator.
type Options struct {
	// Nodes are the validators' addresses. With none, LocalNodes (or three) are started
	// in this process.
	Nodes      []string
	LocalNodes int
	// Lab puts local nodes on loopback ports, so that a lesson's calls cross real sockets, and tied
	// copies can cancel each other. Otherwise they open no port, and their frames stay in memory.
	Lab bool
	// Shards and Deadline replace the service's defaults, unless they are zero.
	Shards   int
	Deadline time.Duration
	// Log defaults to silence.
	Log *slog.Logger
}

// Aggregator drives the engine with links to the nodes and the real clock. A request costs
// its caller's goroutine and one timer, whatever the shard count.
type Aggregator struct {
	defaults  fanout.Settings
	local     *backends.Local
	metrics   metrics
	configure sync.Mutex // one change of settings at a time
	closing   sync.Once

	mu         sync.Mutex
	dispatcher *fanout.Dispatcher
	links      []*link.Link
	waker      *alarm.Waker
	requests   uint64
}

// New starts an aggregator. It does not wait for its nodes: see Await.
func New(options Options) (*Aggregator, error) {
	nodes, log, caller := options.Nodes, options.Log, rand.Uint64()|1
	a := &Aggregator{metrics: metrics{missing: map[fanout.Cause]float64{}}}
	var err error
	if a.defaults, err = options.settings(); err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		if a.local, err = backends.StartLocal(a.defaults.Cluster.Nodes, caller, options.Lab); err != nil {
			return nil, err
		}
		nodes, log = a.local.Addresses, nil
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	a.dispatcher = fanout.New(clock.Now(), a.defaults, len(nodes))
	if a.waker, err = alarm.StartWaker(&a.mu, func() { a.step(a.dispatcher.Advance) }); err != nil {
		return nil, err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	for node := range nodes {
		var pipe func() net.Conn
		if a.local != nil && !options.Lab {
			pipe = a.local.Nodes[node].Pipe
		}
		a.links = append(a.links, link.Dial(link.Options{
			Node: node, Nodes: nodes, Caller: caller, Log: log, Pipe: pipe,
			OnHealth: func(health engine.Health) {
				a.step(func(now time.Duration) { a.dispatcher.SetHealth(now, node, health) })
			},
			OnReplies: a.onReplies,
		}))
	}
	return a, nil
}

func (o *Options) settings() (fanout.Settings, error) {
	for i, address := range o.Nodes {
		if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
			return fanout.Settings{}, fmt.Errorf("node %q is not an address such as 127.0.0.1:9001", address)
		}
		if slices.Contains(o.Nodes[:i], address) {
			return fanout.Settings{}, fmt.Errorf("node %s is listed twice, so a hedge could go to the same node", address)
		}
	}
	s := fanout.DefaultSettings(cmp.Or(len(o.Nodes), o.LocalNodes, fanout.DefaultNodes))
	s.Cluster.Shards = cmp.Or(o.Shards, s.Cluster.Shards)
	s.Policy.Deadline = cmp.Or(clock.Duration(o.Deadline), s.Policy.Deadline)
	return s, s.Validate(fanout.Limits{Nodes: replica.MaxNodes, Shards: replica.MaxShards}).Err()
}

// Close ends the links, and any local nodes. Requests in flight get partial answers.
func (a *Aggregator) Close() {
	a.closing.Do(func() {
		a.mu.Lock()
		for node := range a.links {
			a.dispatcher.SetHealth(clock.Now(), node, engine.Draining) // no failing over to the others
		}
		a.mu.Unlock()
		for _, l := range a.links {
			l.Close()
		}
		a.waker.Stop()
		if a.local != nil {
			a.local.Close()
		}
	})
}

// Await returns when every node is up or, after a moment for the others, when every
// shard has a replica.
func (a *Aggregator) Await(ctx context.Context) error {
	const moment = 300 * time.Millisecond
	for start := clock.Now(); ; {
		status := a.Status()
		if !slices.Contains(status.NodesUp, false) || (status.Ready && clock.Now()-start > moment) {
			return nil
		}
		if !clock.Sleep(ctx, 2*time.Millisecond) {
			return a.unreachable()
		}
	}
}

// unreachable says that the cluster is not ready, and why each of the first few nodes is down.
func (a *Aggregator) unreachable() error {
	const most = 3
	err, named := errors.New("some shard has no node that can be reached"), 0
	for _, l := range a.links {
		if cause := l.Err(); cause != nil && named < most {
			err, named = fmt.Errorf("%w; %w", err, cause), named+1
		}
	}
	return err
}

// Status takes a look inside.
func (a *Aggregator) Status() fanout.Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.dispatcher.Status(clock.Now())
}

// Defaults returns the settings that hold when no experiment does.
func (a *Aggregator) Defaults() fanout.Settings { return a.defaults }

// Configure changes the settings here and on the nodes. Bad settings are refused, as
// validate.Problems, and the old ones stay. If a node refuses, the defaults return.
func (a *Aggregator) Configure(settings fanout.Settings) error {
	settings.Cluster.Nodes = cmp.Or(settings.Cluster.Nodes, len(a.links))
	if err := settings.Validate(fanout.Limits{Nodes: len(a.links), Shards: replica.MaxShards}).Err(); err != nil {
		return err
	}
	err := a.apply(settings, true)
	if err != nil {
		a.Reset()
	}
	return err
}

// Reset restores the defaults.
func (a *Aggregator) Reset() {
	_ = a.apply(a.defaults, false) // no node refuses its own defaults
}

func (a *Aggregator) apply(settings fanout.Settings, onNodes bool) error {
	a.configure.Lock()
	defer a.configure.Unlock()
	origin := clock.Now()
	errs := make([]error, len(a.links))
	var all sync.WaitGroup
	for node, l := range a.links {
		var part *replica.Settings
		if onNodes && node < settings.Cluster.Nodes {
			part = new(settings.ForNode(node))
		}
		all.Go(func() { errs[node] = l.Configure(part, origin) })
	}
	all.Wait()
	a.step(func(now time.Duration) { a.dispatcher.Configure(now, settings) })
	return errors.Join(errs...)
}

func (a *Aggregator) onReplies(replies []wire.Reply) {
	a.step(func(now time.Duration) {
		for i := range replies {
			a.dispatcher.Reply(now, &replies[i])
		}
	})
}

// step gives the dispatcher an event, and carries out its actions. None of them blocks.
func (a *Aggregator) step(event func(now time.Duration)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	event(clock.Now())
	actions := &a.dispatcher.Actions
	var out link.Outgoing
	for _, attempt := range actions.Sends {
		r := fanout.ClassificationOf(attempt)
		out.Payload, out.Shards, out.Bulk = r.Driver.(*awaitedRequest).payload, r.Parts(), r.Bulk
		out.Deadline = r.Describe(attempt, &out.AttemptHeader)
		a.links[attempt.Node().Number].Send(&out)
	}
	for _, attempt := range actions.Cancels {
		// On the other lane, a cancel would overtake its attempt.
		out = link.Outgoing{AttemptHeader: wire.AttemptHeader{ID: fanout.ID(attempt)}, Bulk: fanout.ClassificationOf(attempt).Bulk}
		a.links[attempt.Node().Number].Send(&out)
	}
	for _, finished := range actions.Finished {
		finished.Driver.(*awaitedRequest).finish()
	}
	actions.Reset()
	a.waker.By(a.dispatcher.Wake())
}
