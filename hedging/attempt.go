package hedging

import (
	"context"
	"errors"
	"net"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
)

// runningAttempt is one of the engine's attempts, with its context and its result.
type runningAttempt[R, T any] struct {
	sent   *engine.Attempt
	next   *runningAttempt[R, T] // of its call
	behind *runningAttempt[R, T] // in a batch from the inbox
	ctx    context.Context
	cancel context.CancelCauseFunc

	// The attempt's goroutine owns these until it has returned.
	value                    T
	err                      error
	returned, pause          time.Duration
	doubt                    int32
	outcome                  policy.Outcome
	verified, last, panicked bool
	confirm, unsent          bool

	held bool // its result is kept until the call ends
	won  bool
}

// run makes an attempt, and hands its result on, after which the flight may be in use again.
// It reports whether it finished the request.
func (f *flight[R, T]) run(a *runningAttempt[R, T], toInbox bool) (finished bool) {
	a.panicked = true
	defer func() {
		if a.panicked {
			a.err, a.outcome = &PanicError{Value: recover(), Stack: debug.Stack()}, policy.Failed
		}
		a.returned = f.hedger.now()
		if toInbox {
			f.inbox <- a
		} else if finished = f.settle(a); finished && a.sent.Number > 0 {
			f.inbox <- nil
		}
	}()
	switch replica := memberOf[R](a.sent.Node()).value; {
	case f.call.plain != nil:
		a.value, a.err = f.call.plain(a.ctx, replica)
	case f.call.Send != nil:
		a.value, a.err = f.call.Send(a.ctx, f.describe(a.sent, replica, a.cancel))
	default:
		a.value, a.err = f.call.Attempt(a.ctx, replica, int(a.sent.Number))
	}
	ruling := Ruling{Failed: a.err != nil}
	if f.call.Judge != nil {
		ruling = f.call.Judge(a.value, a.err)
	}
	a.apply(&ruling)
	a.panicked = false
	return false
}

func memberOf[R any](node *engine.Node) *member[R] { return node.Owner.(*member[R]) }

func (f *flight[R, T]) describe(a *engine.Attempt, replica R, abort context.CancelCauseFunc) Attempt[R] {
	described := Attempt[R]{Replica: replica, Shard: int(a.Call.Index), Number: int(a.Number), Role: a.Role, Abort: abort}
	if a.TiedTo != nil {
		described.Tie, described.Twin = f.hedger.tieBase+a.Tie(), memberOf[R](a.TiedTo).value
	}
	return described
}

// apply puts a ruling in the engine's terms. An error after the context has ended is no fault of the replica.
func (a *runningAttempt[R, T]) apply(ruling *Ruling) {
	a.pause, a.last = min(ruling.Pause, MaxPause), ruling.Last
	switch {
	case (a.err != nil || ruling.Failed) && a.ctx.Err() != nil && !ruling.Aborted:
		a.outcome = policy.Cancelled
	case ruling.Dropped && (a.sent.TiedTo != nil || ruling.Last): // any other would be sent again for ever
		a.outcome = policy.Dropped
	case ruling.Busy || ruling.Dropped || ruling.Failed && ruling.Pause > 0:
		a.outcome = policy.Overloaded
	case ruling.Failed:
		a.outcome, a.unsent = policy.Failed, ruling.Unsent || couldNotDial(a.err)
	default:
		a.confirm = ruling.Confirm
		a.outcome, a.doubt, a.verified = policy.Answered, int32(ruling.Doubt), ruling.Verified
	}
}

func couldNotDial(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial" || errors.Is(err, syscall.ECONNREFUSED)
}

// isBetterFailureThan prefers a value, such as an error page, to an error, and anything to a dropped copy.
func (a *runningAttempt[R, T]) isBetterFailureThan(kept *runningAttempt[R, T]) bool {
	return a.outcome != policy.Dropped && (kept.outcome == policy.Dropped || kept.err != nil && a.err == nil)
}
