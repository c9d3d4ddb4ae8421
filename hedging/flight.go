package hedging

import (
	"context"
	"errors"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
)

// flight runs one of the engine's requests with goroutines and contexts. It decides nothing,
// except which failure to return. It has no goroutine of its own: the timer, each attempt and
// the caller bring their events to the engine under the hedger's lock.
type flight[R, T any] struct {
	hedger *Hedger[R]
	call   Call[R, T]
	ctx    context.Context

	request  engine.Request
	calls    []callState[R, T] // as in request.Calls
	panicked *PanicError
	arrived  chan int // gets each call that ends, and has room for all; nil if nobody asked

	// inbox gets the first attempts as they return, if the caller has nothing else to do. It gives them
	// to the engine in batches, so the shards of a fan-out do not queue for the hedger's lock, and their
	// goroutines never need a larger stack. Without that a Gather of 100 shards costs a third more.
	// Nil in the inbox says that the request was finished elsewhere. There is room for all.
	inbox    chan *runningAttempt[R, T]
	awaited  int  // attempts that have yet to be taken from the inbox
	settling bool // reply holds the hedger's lock, and will report the end itself
}

// newFlight returns a flight with room for so many calls.
func newFlight[R, T any](ctx context.Context, hedger *Hedger[R], call *Call[R, T], calls int) *flight[R, T] {
	f, _ := hedger.spare.Get().(*flight[R, T])
	if f == nil || cap(f.calls) < calls {
		f = &flight[R, T]{hedger: hedger, calls: make([]callState[R, T], calls), inbox: make(chan *runningAttempt[R, T], calls+1)}
		f.request.Calls = make([]engine.Call, calls)
	}
	f.call, f.ctx = *call, ctx
	f.calls, f.request.Calls = f.calls[:calls], f.request.Calls[:calls]
	return f
}

// recycle keeps a finished flight for another request, if each call had one attempt, which
// answered. Only then does nothing refer to it any more.
func (f *flight[R, T]) recycle() {
	for i := range f.calls {
		if c := &f.calls[i]; c.chosen != &c.first || c.first.next != nil || c.first.outcome != policy.Answered {
			return
		}
	}
	clear(f.calls)
	clear(f.request.Calls)
	f.call, f.ctx, f.request = Call[R, T]{}, nil, engine.Request{Calls: f.request.Calls}
	f.hedger.spare.Put(f)
}

// callState is the attempts of one call.
type callState[R, T any] struct {
	ctx    context.Context       // what their contexts come from
	first  runningAttempt[R, T]  // heads the list
	chosen *runningAttempt[R, T] // the best failure so far; once the call has ended, the result
}

// prepare makes the first attempt's context, which is better done outside the lock.
func (c *callState[R, T]) prepare(ctx context.Context) {
	c.ctx = ctx
	c.first.ctx, c.first.cancel = context.WithCancelCause(ctx)
}

// submit starts the request. Under the lock, setUp may first complete its calls.
func (f *flight[R, T]) submit(now time.Duration, setUp func()) {
	h, r := f.hedger, &f.request
	r.Owner, r.ReportCalls, r.Caller, r.Serial = f, true, f.ctx, f.call.Serial
	if r.Extra = f.call.Extra; f.call.Avoid != nil {
		r.Avoid = func(node *engine.Node) bool { return f.call.Avoid(memberOf[R](node).value) }
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if setUp != nil {
		setUp()
	}
	kind := h.kinds.named(f.call.Kind, now)
	r.Kind, r.Tally = kind.Kind, &kind.tally
	h.engine.Submit(now, r)
	h.act(now)
}

// start runs the first attempts, each on a goroutine of its own.
func (f *flight[R, T]) start() {
	for i := range f.calls {
		if first := &f.calls[i].first; first.sent != nil {
			f.awaited++
			go f.run(first, f.arrived == nil)
		}
	}
}

// wait returns when the request has finished. Meanwhile it empties the inbox.
func (f *flight[R, T]) wait() {
	defer func() {
		if f.awaited > 0 {
			go f.receiveLosers()
		}
	}()
	for finished := false; !finished; {
		a := f.next()
		finished = a == nil || f.receive(a)
	}
}

// next waits for the inbox. If the caller leaves meanwhile, that finishes the request,
// but what has already returned comes first.
func (f *flight[R, T]) next() *runningAttempt[R, T] {
	if left := f.ctx.Done(); left != nil && len(f.inbox) == 0 {
		select {
		case a := <-f.inbox:
			return a
		case <-left:
			f.abandon()
		}
	}
	return <-f.inbox
}

func (f *flight[R, T]) receiveLosers() {
	for f.awaited > 0 {
		if a := <-f.inbox; a != nil {
			f.receive(a)
		}
	}
}

// receive settles an attempt from the inbox, with those that wait behind it. It reports whether the request has finished.
func (f *flight[R, T]) receive(first *runningAttempt[R, T]) (finished bool) {
	for a := first; a != nil; a = a.behind {
		if f.awaited--; len(f.inbox) > 0 {
			a.behind = <-f.inbox
			finished = a.behind == nil
		}
	}
	return f.settle(first) || finished
}

// abandon ends the calls that are open, because the caller has left.
func (f *flight[R, T]) abandon() {
	h := f.hedger
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	h.engine.Abandon(now, &f.request)
	h.act(now)
}

// settle gives the engine a list of attempts that have returned, and reports whether that finished the request.
func (f *flight[R, T]) settle(returned *runningAttempt[R, T]) (finished bool) {
	finished = f.reply(returned)
	for a := returned; a != nil && f.hedger.onAttempt != nil; a = a.behind {
		f.hedger.onAttempt(Event{
			Kind: f.call.Kind, Replica: a.sent.Node().Name, Role: a.sent.Role, Outcome: a.outcome, Won: a.won,
			Began: f.hedger.origin.Add(a.sent.Sent), Took: a.returned - a.sent.Sent, Err: a.err,
		})
	}
	return finished
}

func (f *flight[R, T]) reply(returned *runningAttempt[R, T]) (finished bool) {
	h := f.hedger
	h.mu.Lock()
	defer h.mu.Unlock()
	var now time.Duration
	open := !f.request.Finished()
	for a := returned; a != nil; a = a.behind {
		f.keepOrDiscard(a)
		memberOf[R](a.sent.Node()).stats.returned(a.outcome)
		h.engine.Reply(a.returned, a.sent, &engine.Reply{
			Outcome: a.outcome, Doubt: a.doubt, Verified: a.verified, Pause: a.pause, Last: a.last,
			Confirm: a.confirm, Unsent: a.unsent,
		})
		a.won, now = a.sent.Won(), a.returned
	}
	f.settling = true
	h.act(now)
	f.settling = false
	return open && f.request.Finished()
}

// keepOrDiscard holds on to a result that may yet be the one that the caller gets.
func (f *flight[R, T]) keepOrDiscard(a *runningAttempt[R, T]) {
	call, e := a.sent.Call, f.hedger.engine
	switch c := &f.calls[call.Index]; {
	case call.Ended():
		f.discardLater(a)
	case a.panicked:
		f.panicked, _ = errors.AsType[*PanicError](a.err)
		e.Abandon(a.returned, &f.request)
	case a.outcome == policy.Cancelled:
		f.discardLater(a)
		e.Expire(a.returned, call)
	case a.outcome == policy.Answered:
		a.held = true
	case c.chosen == nil:
		c.chosen, a.held = a, true
	case a.isBetterFailureThan(c.chosen):
		f.discardLater(c.chosen)
		c.chosen, a.held = a, true
	default:
		f.discardLater(a)
	}
}
