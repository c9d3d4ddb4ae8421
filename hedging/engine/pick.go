package engine

import (
	"time"

	"github.com/taillight/taillight/hedging/policy"
)

// This file finds the replicas that can take an attempt, and lets the balancer choose.

const (
	// maxUnacknowledged cancels show that a replica is hung. Each keeps its request in memory.
	maxUnacknowledged = 1024
	// A node that says nothing for cancelPatience after a cancel seems frozen.
	cancelPatience = 10 * time.Millisecond
	// By the end of suspicion its connection has been given up. If not, only one replica is hung.
	suspicion = 2500 * time.Millisecond
)

// pick returns the replica for a call's next attempt, or nil if there is none.
func (e *Engine) pick(now time.Duration, c *Call, role policy.Role) *replica {
	r, shard := c.Request, c.Shard
	if shard.Balanced {
		if role != policy.First && now < r.Kind.pausedUntil {
			return nil
		}
		return shard.replicas[0]
	}
	choice := e.choose(now, c, role)
	if len(choice.Usable) == 0 && r.rules.LastResort && (role == policy.First || role == policy.Failover) {
		for _, candidate := range shard.replicas {
			if candidate.node.Health == Up && !c.spares(now, candidate, role) {
				choice.Usable = append(choice.Usable, &candidate.Replica)
			}
		}
	}
	if len(choice.Usable) == 0 {
		return nil
	}
	picked := shard.usable(choice, r.rules.Balancer.Pick(choice))
	if picked == nil && role != policy.Hedge {
		return shard.usable(choice, choice.Usable[0])
	}
	return picked
}

// choose lists the usable replicas. One on a node that is to be avoided, or seems frozen, is left out if
// there are others. A frozen one has few outstanding attempts, and would look better than one that is busy.
func (e *Engine) choose(now time.Duration, c *Call, role policy.Role) *policy.Choice {
	rules, shard, choice := c.Request.rules, c.Shard, &e.choice
	choice.Now, choice.Role, choice.Turn = now, role, shard.calls+uint64(shard.Number)
	choice.Kind, choice.Shard, choice.Random = &c.Request.Kind.Kind, &shard.Shard, rules.random
	if choice.Age, choice.Timeout = 0, c.Request.Timeout; role != policy.First {
		choice.Age = now - c.first.Sent
	}
	usable, allAvoided := choice.Usable[:0], true
	n := uint32(len(shard.replicas))
	for left, i := n, uint32(choice.Turn)%max(n, 1); left > 0; left, i = left-1, i+1 {
		if i == n {
			i = 0
		}
		r := shard.replicas[i]
		if c.spares(now, r, role) || e.obstacle(now, c, r) != NoCause {
			continue
		}
		overdue := now - r.node.replyBy
		avoided := rules.Breaker && overdue > 0 && overdue < suspicion || c.Request.Avoid != nil && c.Request.Avoid(r.node)
		if !avoided && allAvoided {
			usable, allAvoided = usable[:0], false
		}
		if avoided == allAvoided {
			usable = append(usable, &r.Replica)
		}
	}
	choice.Usable = usable
	return choice
}

// spares reports whether a replica must not get an extra attempt of this call.
func (c *Call) spares(now time.Duration, r *replica, role policy.Role) bool {
	return role != policy.First && (now < r.pausedUntil || c.tried(r))
}

// tried reports whether a replica has had this call, or is about to. A tied copy that gave way
// does not count, since its replica is needed if the twin dies.
func (c *Call) tried(r *replica) bool {
	for a := &c.first; a != nil; a = a.next {
		if a.replica == r && a.Outcome != policy.Dropped {
			return true
		}
	}
	return c.twin == r
}

// obstacle returns why a replica can take no attempt now, or NoCause if it can.
func (e *Engine) obstacle(now time.Duration, c *Call, r *replica) Cause {
	switch rules := c.Request.rules; {
	case r.node.Health != Up:
		return Unavailable
	case !r.breaker.Admits(now):
		return BreakerOpen
	case rules.Capacity > 0 && r.Outstanding >= rules.Capacity:
		return Overloaded
	case rules.Cancel && r.Outstanding >= e.inFlight+maxUnacknowledged:
		return Unavailable
	}
	return NoCause
}

// whyNoReplica prefers the obstacle of a replica whose node is up, as that says more.
func (e *Engine) whyNoReplica(now time.Duration, c *Call) Cause {
	for _, r := range c.Shard.replicas {
		if cause := e.obstacle(now, c, r); cause != Unavailable && cause != NoCause {
			return cause
		}
	}
	return Unavailable
}
