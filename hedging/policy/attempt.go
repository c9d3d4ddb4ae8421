package policy

import "time"

// Role is why an attempt was sent.
type Role uint8

// The roles.
const (
	First    Role = iota // every call has one
	Hedge                // the earlier attempts are late
	Twin                 // the second of two tied copies
	Failover             // an earlier attempt failed
	Probe                // it tests whether a slow replica has recovered
)

func (r Role) String() string { return [...]string{"first", "hedge", "twin", "failover", "probe"}[r] }

// Outcome is how an attempt ended.
type Outcome uint8

// The outcomes.
const (
	Pending     Outcome = iota // it has not ended
	Answered                   // the replica did the work
	Cancelled                  // its call no longer needed it
	Dropped                    // its twin started first
	Late                       // it could not have finished in time
	Overloaded                 // the replica's queue was full
	Failed                     // the replica reported an error
	Unavailable                // the connection to its node was lost; a Balancer is also told this of an attempt that was never sent
)

func (o Outcome) String() string {
	return [...]string{"pending", "answered", "cancelled", "dropped", "late", "overloaded", "failed", "unavailable"}[o]
}

// Attempt is all that a client knows of an attempt when it ends. A policy learns from each
// attempt once, and must not keep the pointer.
type Attempt struct {
	Now     time.Duration
	Kind    *Kind
	Shard   *Shard
	Replica *Replica
	Role    Role
	Outcome Outcome

	// Took is the time since it was sent. For a Cancelled attempt that is a lower bound:
	// its answer would have taken longer.
	Took time.Duration
	// Open is how many other attempts of this client the replica had when this one was sent.
	Open int
	// Overdue says that it was Cancelled after its hedge was due, and Overtaken that a
	// later hedge then answered the call.
	Overdue, Overtaken bool
	// Doubtful marks an answer that a broken replica would give too, such as a 404.
	// Verified marks one that is known to be real, however quickly it came.
	Doubtful, Verified bool

	// Queued, Worked and Waiting are what the replica reported if that is Verified, or zero: this attempt's time
	// in the queue and at work, and how many attempts were in the queue when it replied.
	Queued, Worked time.Duration
	Waiting        int
}
