package engine

import (
	"slices"
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// Health is what a driver knows of its connection to a node.
type Health uint8

// The healths.
const (
	Down     Health = iota // whatever it had been sent is lost
	Up                     // it takes attempts
	Draining               // it finishes what it has, and wants nothing new
)

// Node is a server, which may hold replicas of many shards.
type Node struct {
	policy.Node
	Health Health
	// Number and Owner are for the driver to recognise it by.
	Number int
	Owner  any

	replyBy time.Duration // when it starts to seem frozen, if it owes a reply to a cancel
}

// NewNode returns a node.
func NewNode(name string, number int, health Health) *Node {
	return &Node{Node: policy.Node{Name: name}, Number: number, Health: health, replyBy: clock.Never}
}

// Shard is a set of replicas that can all serve the same call.
type Shard struct {
	policy.Shard
	// Balanced says that its one replica is a load balancer, which can take every attempt of a call.
	Balanced bool

	replicas       []*replica
	calls, answers uint64
}

type replica struct {
	policy.Replica
	node         *Node
	breaker      policy.Breaker
	pausedUntil  time.Duration // it asked for less load
	lastAnswer   uint64        // the shard's count of answers at its own latest one; zero before the first
	failingSince time.Duration
	failing      bool // it has failed since it last answered or was idle
	vouches      bool // it has answered since a cancelled failover to it was last given back
}

// NewShard returns a shard with a replica on each of these nodes, which differ.
func NewShard(number int, nodes ...*Node) *Shard {
	s := &Shard{Shard: policy.Shard{Number: number}}
	s.SetNodes(nodes...)
	return s
}

// SetNodes changes where the replicas are. Those that stay keep all that was learned of them.
func (s *Shard) SetNodes(nodes ...*Node) {
	old := make(map[*Node]*replica, len(s.replicas))
	for _, r := range s.replicas {
		old[r.node] = r
	}
	s.replicas, s.Replicas = make([]*replica, len(nodes)), make([]*policy.Replica, len(nodes))
	for i, node := range nodes {
		r := old[node]
		if r == nil {
			r = &replica{Replica: policy.Replica{Node: &node.Node}, node: node}
		}
		s.replicas[i], s.Replicas[i] = r, &r.Replica
	}
}

// WithNodes is SetNodes on a copy, so that calls in flight keep the list that they began with.
func (s *Shard) WithNodes(nodes ...*Node) *Shard {
	changed := *s
	changed.SetNodes(nodes...)
	return &changed
}

// usable returns the replica that a balancer picked, or nil if it was not on offer.
func (s *Shard) usable(choice *policy.Choice, picked *policy.Replica) *replica {
	if !slices.Contains(choice.Usable, picked) {
		return nil
	}
	return s.replicas[slices.Index(s.Replicas, picked)]
}

// Breaker returns the breaker of a replica.
func (s *Shard) Breaker(replica int) *policy.Breaker { return &s.replicas[replica].breaker }

// Ready reports whether some replica is on a node that is up.
func (s *Shard) Ready() bool {
	for _, r := range s.replicas {
		if r.node.Health == Up {
			return true
		}
	}
	return false
}
