package hedging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/clock"
)

// Shard is one part of a fan-out, and the replicas that can serve it.
type Shard[R comparable] struct {
	// Name tells the shard from the others, in errors and from one Gather to the next.
	// Without it, Fanout.Kind and its place in the list do.
	Name string
	// Replicas may differ from one Gather to the next. What was learned of each is kept.
	Replicas []R
	// Required says that no result is usable without this shard. The others are optional.
	Required bool
	// Timeout replaces Fanout.Timeout for this shard.
	Timeout time.Duration
}

// Fanout describes one call to each of some shards. It needs Shards, and Attempt or Send.
type Fanout[R comparable, T any] struct {
	Shards []Shard[R]
	// Attempt sends one copy of the call for Shards[shard].
	Attempt func(ctx context.Context, shard int, replica R) (T, error)

	// Timeout gives up on a shard sooner than the caller's deadline does.
	Timeout time.Duration

	// Enough is a number of shards, and EnoughShare a share of them such as 0.95. Gather returns
	// as soon as so many have answered, the required ones among them. With neither, it waits for
	// all, and any one answer is enough for a partial result.
	Enough      int
	EnoughShare float64

	// OnAnswer takes each shard's Answer as it comes, missing ones too, on the caller's goroutine.
	OnAnswer func(Answer[T])

	// These are as in Call.
	Kind    string
	Send    func(ctx context.Context, attempt Attempt[R]) (T, error)
	Judge   func(T, error) Ruling
	Discard func(T)
}

// Answer is one shard's part of a result.
type Answer[T any] struct {
	Shard int // its place in Fanout.Shards
	Value T
	// Missing says that the shard gave no answer. Err then says why, and Value is the zero T.
	// Without Missing, Err is nil unless a Judge has ruled that an error is the answer.
	Missing bool
	Err     error
}

var (
	// ErrPartial matches Gather's error when some shards are missing but the result is usable:
	// enough shards have answered, and every required one.
	ErrPartial = errors.New("partial result")
	// ErrTooFew matches Gather's error when the result is not usable.
	ErrTooFew = errors.New("too few shards answered")

	// ErrNotNeeded is why a shard is missing if the others decided the result first: enough of them
	// answered, or so many failed that no usable result was possible.
	ErrNotNeeded = errors.New("hedging: not needed, since the other shards had decided the result")
	// ErrRuledFailed is why a shard is missing if its attempts gave only values that the Judge failed.
	ErrRuledFailed = errors.New("hedging: the Judge ruled that the shard's reply is a failure")
)

// Gather makes a hedged call to every shard at once, all under the hedger's one budget.
//
// It returns an Answer for every shard, in the order of the list, answered or missing. The
// error is nil only if none is missing. Otherwise it matches ErrPartial or ErrTooFew, and the
// cause of the first missing shard that matters. ErrTooFew comes as soon as it is certain.
//
// Gather returns by the caller's deadline, even if attempts ignore their contexts. The shards'
// time ends 20 ms before that, or a quarter of the time if that is less, so that there is time
// to use a partial result. The attempts' contexts end as in Do, so a value must be complete.
func Gather[R comparable, T any](ctx context.Context, hedger *Hedger[R], fanout Fanout[R, T]) ([]Answer[T], error) {
	if err := fanout.validate(); err != nil {
		return nil, err
	}
	shards := fanout.Shards
	call := Call[R, T]{Kind: fanout.Kind, Send: fanout.Send, Judge: fanout.Judge, Discard: fanout.Discard}
	if call.Send == nil {
		call.Send = func(ctx context.Context, a Attempt[R]) (T, error) { return fanout.Attempt(ctx, a.Shard, a.Replica) }
	}
	f := newFlight(ctx, hedger, &call, len(shards))
	if fanout.OnAnswer != nil {
		f.arrived = make(chan int, len(shards))
	}
	need := engine.Need(fanout.Enough, fanout.EnoughShare, len(shards))
	f.request.Need, f.request.Expires, f.request.FailFast = need, true, true

	now := hedger.now()
	release := fanout.setDeadlines(f, now)
	defer release()
	f.submit(now, func() {
		hedger.replicas.sweep(now)
		for i := range shards {
			key := shardKey{name: shards[i].Name}
			if key.name == "" {
				key = shardKey{name: fanout.Kind, index: i + 1}
			}
			f.request.Calls[i].Shard = shardOf(&hedger.replicas, now, key, shards[i].Replicas)
		}
	})
	f.start()

	answers := make([]Answer[T], len(shards))
	if fanout.OnAnswer != nil {
		f.report(answers, fanout.OnAnswer)
	} else {
		f.wait()
		release() // ending the contexts together is cheaper than one by one
		f.collect(answers)
	}
	return answers, fanout.verdict(answers, need)
}

func (o *Fanout[R, T]) validate() error {
	switch inRange := o.EnoughShare >= 0 && o.EnoughShare <= 1; {
	case len(o.Shards) == 0:
		return errors.New("hedging: Shards is empty")
	case o.Attempt == nil && o.Send == nil:
		return errors.New("hedging: Attempt is nil")
	case o.Enough < 0 || o.Enough > len(o.Shards):
		return fmt.Errorf("hedging: Enough (%d) must be at most the number of shards (%d)", o.Enough, len(o.Shards))
	case !inRange:
		return fmt.Errorf("hedging: EnoughShare (%v) must be a share up to 1, such as 0.95 for 95%%", o.EnoughShare)
	}
	return nil
}

// setDeadlines gives each call its time and its context, and returns what ends those. Shards
// that have the same time share one timer.
func (o *Fanout[R, T]) setDeadlines(f *flight[R, T], now time.Duration) (release func()) {
	patience := clock.Never
	if deadline, ok := f.ctx.Deadline(); ok {
		patience = engine.Patience(deadline.Sub(f.hedger.origin)-now, engine.DefaultReserve)
	}
	if f.ctx.Err() != nil {
		patience = 0
	}
	var cancels []context.CancelFunc
	ctx, last := f.ctx, clock.Never
	for i := range o.Shards {
		shard, call, timeout := &o.Shards[i], &f.request.Calls[i], patience
		if own := cmp.Or(shard.Timeout, o.Timeout); own != 0 {
			timeout = min(timeout, own)
		}
		call.Required, call.Due = shard.Required, now+min(timeout, clock.Never-now)
		if timeout != last {
			var cancel context.CancelFunc
			if ctx, last = f.ctx, timeout; call.Due != clock.Never {
				ctx, cancel = context.WithDeadline(f.ctx, f.hedger.origin.Add(call.Due))
				cancels = append(cancels, cancel)
			}
		}
		f.request.Timeout = max(f.request.Timeout, timeout)
		f.calls[i].prepare(ctx)
	}
	return func() {
		for _, cancel := range cancels {
			cancel()
		}
	}
}

// collect fills in the answers of a finished request.
func (f *flight[R, T]) collect(answers []Answer[T]) {
	if f.panicked != nil {
		for i := range f.calls {
			f.discard(f.calls[i].chosen)
		}
		panic(f.panicked)
	}
	for i := range answers {
		answers[i] = f.answer(i)
	}
	f.recycle()
}

// report fills in each answer as its call ends, and gives it to onAnswer. If that panics, the open
// calls are abandoned, and the values that it has not been given are discarded.
func (f *flight[R, T]) report(answers []Answer[T], onAnswer func(Answer[T])) {
	defer context.AfterFunc(f.ctx, f.abandon)()
	defer func() {
		for f.abandon(); len(f.arrived) > 0; {
			f.discard(f.calls[<-f.arrived].chosen)
		}
	}()
	for range answers {
		i := <-f.arrived
		answers[i] = f.answer(i)
		onAnswer(answers[i])
	}
	if f.panicked != nil {
		panic(f.panicked)
	}
}

// answer returns the result of a call that has ended.
func (f *flight[R, T]) answer(i int) Answer[T] {
	call, a := &f.request.Calls[i], f.calls[i].chosen
	if call.Winner != nil {
		a.cancel(nil)
		return Answer[T]{Shard: i, Value: a.value, Err: a.err}
	}
	f.discard(a)
	answer := Answer[T]{Shard: i, Missing: true}
	switch {
	case a == nil || call.Cause == engine.Deadline:
		answer.Err = missing(f.ctx, call.Cause)
	case a.err != nil:
		answer.Err = a.err
	default:
		answer.Err = ErrRuledFailed
	}
	return answer
}

// verdict returns Gather's error.
func (o *Fanout[R, T]) verdict(answers []Answer[T], need int) error {
	var blamed *Answer[T]
	weight := func(a *Answer[T]) int {
		switch {
		case a == nil || !a.Missing:
			return 0
		case a.Err == ErrNotNeeded: //nolint:errorlint // one that is wrapped comes from a Gather inside the attempt
			return 1
		case o.Shards[a.Shard].Required:
			return 3
		}
		return 2
	}
	answered := 0
	for i := range answers {
		if a := &answers[i]; !a.Missing {
			answered++
		} else if weight(a) > weight(blamed) {
			blamed = a
		}
	}
	if blamed == nil {
		return nil
	}
	outcome, shard := ErrPartial, o.Shards[blamed.Shard]
	name := "shard " + cmp.Or(shard.Name, fmt.Sprint(blamed.Shard))
	if shard.Required {
		name = "required " + name
	}
	if shard.Required || answered < max(need, 1) {
		outcome = ErrTooFew
	}
	// Only the text of the cause is kept if it is itself Gather's, or a failure could match ErrPartial.
	cause := blamed.Err
	if errors.Is(cause, ErrPartial) || errors.Is(cause, ErrTooFew) {
		cause = errors.New(cause.Error())
	}
	return fmt.Errorf("hedging: %w (%d of %d): %s: %w", outcome, answered, len(answers), name, cause)
}
