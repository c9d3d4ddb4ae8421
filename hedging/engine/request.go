package engine

import (
	"iter"
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// Request is one call to each of some shards. The driver fills in the first group of fields,
// and reads the second once the request is in Actions.Finished.
type Request struct {
	Calls []Call
	Kind  *Kind
	// Timeout is what the hedge delay is measured against, or clock.Never.
	Timeout time.Duration
	// Need, unless it is zero, ends the request once so many calls have answers and no
	// Required call is open.
	Need int
	// FailFast ends the request as soon as a Required call has failed, or Need is out of reach.
	FailFast bool
	// Expires ends each call when it is Due. Otherwise the driver abandons the request then.
	Expires bool
	// Serial calls never have two attempts at once. They only fail over.
	Serial bool
	// Extra says that the one attempt of each call is itself a hedge, of work that the engine does not see.
	Extra bool
	// Avoid, if set, names nodes that get an attempt only if no other can.
	Avoid func(*Node) bool
	// ReportCalls lists each call in Actions.Ended as it ends.
	ReportCalls bool
	// Caller, if set, returns an error once the caller has left. Nothing starts after that.
	Caller interface{ Err() error }
	// Tally is where its costs are counted.
	Tally *Tally
	// Owner is for the driver to recognise it by.
	Owner any

	Ended    time.Duration
	Answered int      // calls
	Last     *Attempt // the answer that came last
	// Awaited counts the attempts, other than probes, that have had no reply yet.
	Awaited int

	rules    *rules
	delay    time.Duration // before each hedge
	timer    clock.Timer[*Request]
	racing   []int32 // the calls that may need a tick; nil before the first
	needed   int     // Need, as it was submitted
	open     int     // calls that have not ended
	required int     // of those
	learning bool    // it began before its delay had settled
	finished bool
}

// failed reports whether the request lacks an answer that it needs.
func (r *Request) failed() bool {
	for i := range r.Calls {
		if r.Calls[i].Required && r.Calls[i].Winner == nil {
			return true
		}
	}
	return r.Answered < max(r.needed, 1)
}

// Complete reports whether every call has an answer.
func (r *Request) Complete() bool { return r.Answered == len(r.Calls) }

// Finished reports whether every call has ended.
func (r *Request) Finished() bool { return r.finished }

// Cause is why a call has no answer.
type Cause uint8

// The causes.
const (
	NoCause     Cause = iota
	Deadline          // its time was up, or its caller left
	Unavailable       // no replica could be reached
	Overloaded        // the queues were full
	BreakerOpen       // on every replica
	Error             // the last replica to try reported one
	NotNeeded         // the other calls had decided the request
	Withheld          // it was Extra, and the budget refused it
)

func (c Cause) String() string {
	return [...]string{"", "deadline", "unavailable", "overloaded", "breaker", "error", "not_needed", "withheld"}[c]
}

// Call is one shard's part of a request. The driver fills in Shard, Due and Required.
type Call struct {
	Shard *Shard
	// Due is when its time is up, or clock.Never. Nothing starts after that.
	Due time.Duration

	Request *Request
	// Winner gave the answer. Without one, Cause says why there is none.
	Winner *Attempt

	race  race
	first Attempt  // later ones hang from it
	twin  *replica // is kept for a tied copy that has yet to be sent

	Index      int32 // in Request.Calls
	Required   bool
	Cause      Cause
	worked     bool // a worker has started one of its attempts
	confirming bool // a second replica was to be asked about a doubtful answer
	ended      bool
}

// Ended reports whether the call has its Winner or its Cause.
func (c *Call) Ended() bool { return c.ended }

// Attempts yields the call's attempts, in the order in which they were sent.
func (c *Call) Attempts() iter.Seq[*Attempt] {
	return func(yield func(*Attempt) bool) {
		for a := &c.first; a != nil && a.ID != 0 && yield(a); {
			a = a.next
		}
	}
}

// wake returns when the call next needs a tick.
func (c *Call) wake() time.Duration {
	switch {
	case c.ended:
		return clock.Never
	case c.Request.Expires:
		return min(c.race.wake, c.Due)
	}
	return c.race.wake
}

// Attempt is one copy of a call. It is outstanding until the driver brings its Reply.
type Attempt struct {
	Call *Call
	// ID is never zero, and an engine never uses one twice.
	ID uint64
	// TiedTo is the node of the other tied copy, or nil.
	TiedTo *Node

	Sent, Returned, Queued, Worked time.Duration

	next    *Attempt
	replica *replica
	pause   time.Duration // that its replica asked for
	doubt   int32
	open    int32 // attempts at its replica when it was sent

	Number    uint8 // 0 for the first
	Role      policy.Role
	Outcome   policy.Outcome
	cancelled bool
}

// Node returns where the attempt goes.
func (a *Attempt) Node() *Node { return a.replica.node }

// Won reports whether the attempt gave its call's answer.
func (a *Attempt) Won() bool { return a.Call.Winner == a }

// Reply is how an attempt ended.
type Reply struct {
	Outcome policy.Outcome
	// Started says that a worker took the attempt up. Queued, Worked and Waiting are as in policy.Attempt.
	Started        bool
	Queued, Worked time.Duration
	Waiting        int

	// Doubt, unless it is zero, marks an answer that a broken replica would give too. It does not
	// beat an earlier attempt that is still running, unless another answer has the same Doubt.
	Doubt int32
	// Confirm asks one more replica whether a doubtful answer is right.
	Confirm bool
	// Unsent marks a failure that reached no server.
	Unsent bool
	// Verified marks a reply that can be trusted: its answer however quickly it came, and its times.
	Verified bool
	// Pause asks for no hedge or failover, for so long or until the replica answers again. It holds only
	// if another replica answers the call: a caller who is refused everywhere says nothing of this one.
	// Behind a load balancer it holds for the whole kind. Last stops them for this call.
	Pause time.Duration
	Last  bool
}
