package hedging

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// Do calls attempt on the best replica and, if that is late or fails, on others. It
// returns the first result without an error or, when no attempt is left, the first
// error. Latency is learned apart for each kind, so give one name to calls that take
// about the same time.
//
// Attempts run at the same time, each on its own goroutine, and must be safe to
// repeat. Do never waits for a loser: it returns a hedge's answer, or ctx.Err(), even
// if another attempt ignores its context. Every attempt's context has ended by then,
// except that a probe of a slow replica may run for several times the usual latency.
//
// Use a Call where an error can be the answer, or a result must be closed.
func Do[R, T any](ctx context.Context, hedger *Hedger[R], kind string, attempt func(context.Context, R) (T, error)) (T, error) {
	return Call[R, T]{Kind: kind, plain: attempt}.Do(ctx, hedger)
}

// Call describes a call in full. It needs Attempt or Send. The functions may run
// concurrently and, for a loser, after the call has returned.
type Call[R, T any] struct {
	// Kind names the calls whose latency this one shares.
	Kind string

	// Attempt sends one copy of the call. The first has number 0.
	Attempt func(ctx context.Context, replica R, number int) (T, error)

	// Send replaces Attempt, for a transport that tells the server more.
	Send func(ctx context.Context, attempt Attempt[R]) (T, error)

	// Judge says what a result means. Nil takes every error for a failure, and
	// everything else for the answer.
	Judge func(T, error) Ruling

	// Discard releases a value that came without an error and is not returned.
	// Nil leaves it to the garbage collector.
	Discard func(T)

	// Serial never lets two attempts run at once: the call gets no hedge, probe or tied copy. Use it
	// for a write, which then still avoids slow and failing replicas. It does fail over, unless
	// the Judge says Last.
	Serial bool

	// Extra says that the call is itself a hedge, of work that began elsewhere, such as a download that
	// has stalled. It has one attempt, which the budget pays for. If it cannot, the error is ErrNoBudget.
	Extra bool
	// Avoid, if set, names replicas that get an attempt only if no other can. It runs under the hedger's lock.
	Avoid func(R) bool

	// Inline runs attempt 0 on the caller's goroutine, which is cheaper. The call
	// then cannot return before that attempt does, so it must honour its context.
	Inline bool

	plain func(context.Context, R) (T, error) // from Do, in place of Attempt
}

// Attempt is one copy of a call.
type Attempt[R any] struct {
	Replica R
	// Shard is the place of its shard in Fanout.Shards, or 0 outside Gather.
	Shard int
	// Number is 0 for the first copy.
	Number int
	Role   policy.Role
	// Tie, unless it is zero, is the same in two tied copies. Twin is where the other one goes.
	Tie  uint64
	Twin R
	// Abort ends the attempt's context, for a transport that gives the attempt up by itself. Its ruling
	// must then say Aborted. It spares the transport a context of its own for each attempt.
	Abort context.CancelCauseFunc
}

// Ruling is what a result means for its call. The zero Ruling makes it the answer,
// even if it is an error such as "not found".
type Ruling struct {
	// Failed says that another attempt may do better. If none does, the call returns
	// its first failure, preferring one that came without an error.
	Failed bool
	// Busy is Failed for a replica that is well but has no room. It opens no breaker.
	Busy bool
	// Unsent, with Failed, says that the attempt reached no server, so its failover costs nothing.
	// An error in dialling means that too, whatever the Judge says.
	Unsent bool
	// Aborted, with Failed, says that Attempt.Abort ended the context, so that the failure counts.
	Aborted bool
	// Dropped says that a tied copy gave way, because its twin started first. For an
	// attempt that is not tied, it means Busy, unless Last is set too.
	Dropped bool

	// Doubt, unless it is zero, marks an answer that a broken replica would give too, such as
	// "not found". It does not beat an earlier attempt that is still running, unless a second
	// attempt gets the same Doubt. Any number will do, such as the HTTP status.
	Doubt int
	// Confirm, with Doubt, asks one more replica, and pays as a failover does. The answer stands
	// unless that one has an answer without Doubt.
	Confirm bool
	// Verified marks an answer that you have checked and know to be real. Without it, a replica
	// that has always been far quicker than most is not favoured.
	Verified bool

	// Pause says that the replica asked for less load. It gets no extra attempt for so long, at most
	// MaxPause, or until it answers a call. Behind a load balancer, calls of this kind get none.
	Pause time.Duration
	// Last says that this call must get no further attempt.
	Last bool
}

// ErrNoBudget fails a call that is Extra, when the budget has no hedge left.
var ErrNoBudget = errors.New("hedging: the budget has no hedge left")

// MaxPause keeps one stray reply from turning hedging off for good.
const MaxPause = time.Minute

// Do runs the call as the function Do does.
func (c Call[R, T]) Do(ctx context.Context, hedger *Hedger[R]) (T, error) {
	value, release, err := c.open(ctx, hedger)
	release(nil)
	return value, err
}

// Open is Do for a value that goes on using its context, such as a response body or
// database rows. That context lives until release is called. Release is never nil.
func (c Call[R, T]) Open(ctx context.Context, hedger *Hedger[R]) (value T, release context.CancelFunc, err error) {
	value, cancel, err := c.open(ctx, hedger)
	return value, func() { cancel(nil) }, err
}

func (c *Call[R, T]) open(ctx context.Context, hedger *Hedger[R]) (value T, release context.CancelCauseFunc, err error) {
	if err := ctx.Err(); err != nil {
		return value, func(error) {}, err
	}
	f := newFlight(ctx, hedger, c, 1)
	now, call, state := hedger.now(), &f.request.Calls[0], &f.calls[0]
	call.Shard, call.Due, f.request.Timeout = hedger.replicas.list, clock.Never, clock.Never
	if deadline, ok := ctx.Deadline(); ok {
		call.Due = deadline.Sub(hedger.origin)
		f.request.Timeout = call.Due - now
	}
	state.prepare(ctx)
	f.submit(now, nil)
	switch {
	case state.first.sent == nil:
	case !c.Inline:
		f.start()
		f.wait()
	case !f.run(&state.first, false):
		f.wait()
	}

	a := state.chosen
	switch {
	case f.panicked != nil:
		panic(f.panicked)
	case a == nil:
		return value, func(error) {}, missing(ctx, call.Cause)
	}
	value, release, err = a.value, a.release(ctx), a.err
	f.recycle()
	return value, release, err
}

// missing explains a call that has no result of any attempt.
func missing(ctx context.Context, cause engine.Cause) error {
	switch {
	case cause == engine.NotNeeded:
		return ErrNotNeeded
	case cause == engine.Withheld:
		return ErrNoBudget
	case ctx.Err() != nil:
		return ctx.Err()
	case cause == engine.Deadline:
		return context.DeadlineExceeded
	}
	return ErrNoReplicas
}

// PanicError is what a call panics with, on the caller's goroutine, when one of its
// attempts has panicked. If the call is already decided, it is logged with log/slog.
type PanicError struct {
	Value any    // what the attempt panicked with; nil if it called runtime.Goexit
	Stack []byte // of the attempt's goroutine
}

func (p *PanicError) Error() string {
	return fmt.Sprintf("hedging: attempt panicked: %v\n\n%s", p.Value, p.Stack)
}

// Unwrap returns Value if that is an error.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}
