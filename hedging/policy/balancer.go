package policy

import (
	"math/rand/v2"
	"time"
)

// Balancer decides which replica gets an attempt.
type Balancer interface {
	// Pick returns one of choice.Usable. For a hedge it may return nil, to send none now.
	Pick(choice *Choice) *Replica
	// Learn is told how each attempt ended.
	Learn(attempt *Attempt)
}

// Prober is a Balancer that tests the replicas which it avoids.
type Prober interface {
	// Probe is asked after each call's first Pick. It returns a replica that
	// should get an extra copy of the call, or nil. Nobody waits for that copy, but it may
	// run for the given time even if the call has its answer sooner.
	Probe(choice *Choice) (replica *Replica, runFor time.Duration)
}

// MaxProbe ends a probe that nothing else would end.
const MaxProbe = 10 * time.Second

// Choice is what a Balancer knows when it picks. It must not keep the pointer.
type Choice struct {
	Now   time.Duration
	Kind  *Kind
	Shard *Shard
	Role  Role
	// Age is the time since the call's first attempt was sent.
	Age time.Duration
	// Timeout is how long the call may take in all, or the longest Duration.
	Timeout time.Duration
	// Usable are the replicas that are up and that this call has not tried, beginning with
	// the one whose turn it is. There is at least one.
	Usable []*Replica
	// Turn goes up by one with each call to the shard.
	Turn uint64
	// LowBudget is set for a Prober when a probe would take what is kept for stuck calls.
	LowBudget bool
	// Random is seeded, so that a simulation can be repeated.
	Random *rand.Rand
}

// Cheapest returns the usable replica with the lowest cost. Equals take turns.
func (c *Choice) Cheapest(cost func(*Replica) float64) *Replica {
	best, lowest := c.Usable[0], cost(c.Usable[0])
	for _, r := range c.Usable[1:] {
		if cost := cost(r); cost < lowest {
			best, lowest = r, cost
		}
	}
	return best
}

// LeastOutstanding picks the replica that has the fewest of this client's attempts.
type LeastOutstanding struct{}

// Pick implements Balancer.
func (LeastOutstanding) Pick(c *Choice) *Replica {
	return c.Cheapest(func(r *Replica) float64 { return float64(r.Outstanding) })
}

// Learn implements Balancer. There is nothing to learn.
func (LeastOutstanding) Learn(*Attempt) {}
