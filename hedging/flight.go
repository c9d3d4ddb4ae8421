package hedging

import (
	"context"
	"errors"
	"sync"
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

	// wake tells the caller that there is news: in the inbox, or that all has ended.
	wake  chan struct{}
	awake bool // the caller holds the hedger's lock
	inbox inbox[R, T]
}

// newFlight returns a flight with room for so many calls.
func newFlight[R, T any](ctx context.Context, hedger *Hedger[R], call *Call[R, T], calls int) *flight[R, T] {
	f, _ := hedger.spare.Get().(*flight[R, T])
	if f == nil || cap(f.calls) < calls {
		f = &flight[R, T]{calls: make([]callState[R, T], calls), wake: make(chan struct{}, 1)}
		f.request.Calls = make([]engine.Call, calls)
	}
	f.hedger, f.call, f.ctx = hedger, *call, ctx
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
	hedger := f.hedger
	clear(f.calls)
	clear(f.request.Calls)
	*f = flight[R, T]{calls: f.calls, wake: f.wake, request: engine.Request{Calls: f.request.Calls}}
	hedger.spare.Put(f)
}

// inbox holds attempts that have returned, while their caller is waiting and has nothing else
// to do. It gives them to the engine in batches, so the shards of a fan-out do not queue for the
// hedger's lock, and their goroutines never need a larger stack. Without it a Gather of 100 shards
// costs a third more.
type inbox[R, T any] struct {
	mu         sync.Mutex
	open       bool
	head, tail *runningAttempt[R, T]
}

// put reports whether the inbox took the attempt. If it was empty, its owner is woken.
func (b *inbox[R, T]) put(a *runningAttempt[R, T], wake chan<- struct{}) bool {
	b.mu.Lock()
	taken, first := b.open, b.head == nil
	if taken {
		if first {
			b.head = a
		} else {
			b.tail.behind = a
		}
		b.tail = a
	}
	b.mu.Unlock()
	if taken && first {
		signal(wake)
	}
	return taken
}

// take empties the inbox, and leaves it open or closed.
func (b *inbox[R, T]) take(open bool) (head *runningAttempt[R, T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	head, b.head, b.open = b.head, nil, open
	return head
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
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
	calls, wake := f.calls, f.wake
	for i := range calls {
		if first := &calls[i].first; first.sent != nil {
			go f.run(first, wake)
		}
	}
}

// wait returns when the request has finished. Meanwhile it empties the inbox.
func (f *flight[R, T]) wait() {
	defer func() {
		if late := f.inbox.take(false); late != nil {
			go f.settle(news[R, T]{returned: late})
		}
	}()
	for finished := false; !finished; {
		left := f.sleep()
		finished = f.settle(news[R, T]{returned: f.inbox.take(true), left: left, byCaller: true})
	}
}

// sleep waits for news, and reports whether the caller's context has ended.
func (f *flight[R, T]) sleep() (left bool) {
	done := f.ctx.Done()
	if done == nil {
		<-f.wake // cheaper than a select
		return false
	}
	select {
	case <-f.wake:
		return false
	case <-done:
		return true
	}
}

// news is what a flight has to tell the engine.
type news[R, T any] struct {
	returned *runningAttempt[R, T] // heads a list
	left     bool                  // the caller's context has ended
	byCaller bool                  // the caller brings the news, and so needs no wake
}

// settle gives the engine the news, and reports whether the request has finished.
func (f *flight[R, T]) settle(n news[R, T]) (finished bool) {
	finished = f.reply(n)
	for a := n.returned; a != nil && f.hedger.onAttempt != nil; a = a.behind {
		f.hedger.onAttempt(Event{
			Kind: f.call.Kind, Replica: a.sent.Node().Name, Role: a.sent.Role, Outcome: a.outcome, Won: a.won,
			Began: f.hedger.origin.Add(a.sent.Sent), Took: a.returned - a.sent.Sent, Err: a.err,
		})
	}
	return finished
}

func (f *flight[R, T]) reply(n news[R, T]) (finished bool) {
	h := f.hedger
	h.mu.Lock()
	defer h.mu.Unlock()
	var now time.Duration
	for a := n.returned; a != nil; a = a.behind {
		f.keepOrDiscard(a)
		memberOf[R](a.sent.Node()).stats.returned(a.outcome)
		h.engine.Reply(a.returned, a.sent, &engine.Reply{
			Outcome: a.outcome, Doubt: a.doubt, Verified: a.verified, Pause: a.pause, Last: a.last,
			Confirm: a.confirm, Unsent: a.unsent,
		})
		a.won, now = a.sent.Won(), a.returned
	}
	if n.left {
		now = h.now()
		h.engine.Abandon(now, &f.request)
	}
	if n.returned != nil || n.left {
		f.awake = n.byCaller
		h.act(now)
		f.awake = false
	}
	return f.request.Finished()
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
