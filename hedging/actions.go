package hedging

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
)

// This file carries out the engine's actions for a flight, and releases what the caller never sees.

// send implements driven. A first attempt is left for the caller to start.
func (f *flight[R, T]) send(sent *engine.Attempt) {
	c, to := &f.calls[sent.Call.Index], memberOf[R](sent.Node())
	to.stats.Attempts++
	to.stats.Outstanding++
	if sent.Number == 0 {
		c.first.sent = sent
		f.hedger.replicas.countCall(to)
		return
	}
	a := &runningAttempt[R, T]{sent: sent, next: c.first.next}
	c.first.next = a
	ctx := context.WithValue(c.ctx, roleKey{}, sent.Role)
	if sent.Role == policy.Probe {
		// A probe may outlive the call, and callers cancel their context as soon as that returns.
		ctx = context.WithoutCancel(ctx)
	}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	if deadline, ok := c.ctx.Deadline(); ok && sent.Role == policy.Probe {
		var stop context.CancelFunc
		a.ctx, stop = context.WithDeadline(a.ctx, deadline)
		context.AfterFunc(a.ctx, stop)
	}
	go f.run(a, false)
}

// cancel implements driven.
func (f *flight[R, T]) cancel(sent *engine.Attempt) {
	for a := &f.calls[sent.Call.Index].first; a != nil; a = a.next {
		if a.sent == sent {
			a.giveUp()
		}
	}
}

// giveUp ends the context of an attempt whose result is not wanted. It needs the lock.
func (a *runningAttempt[R, T]) giveUp() {
	if call := a.sent.Call; call.Winner != nil || call.Cause == engine.NotNeeded {
		a.cancel(ErrLost)
	} else {
		a.cancel(nil)
	}
}

// ended implements driven. It chooses the call's result, and lets go of the others.
func (f *flight[R, T]) ended(call *engine.Call) {
	c := &f.calls[call.Index]
	// When time is up, a failure that came as a value says more than "deadline exceeded".
	if kept := c.chosen; kept != nil && (f.panicked != nil || call.Cause == engine.NotNeeded || call.Cause == engine.Deadline &&
		(kept.err != nil || kept.outcome == policy.Dropped || errors.Is(c.ctx.Err(), context.Canceled))) {
		c.chosen = nil
	}
	if c.first.sent == nil {
		c.first.cancel(nil)
	}
	for a := &c.first; call.Winner != nil && a != nil; a = a.next {
		if a.sent == call.Winner {
			c.chosen = a
		}
	}
	for a := &c.first; a != nil; a = a.next {
		if a.held && a != c.chosen {
			f.discardLater(a)
		}
	}

	if f.arrived != nil {
		f.arrived <- int(call.Index)
	}
}

// finished implements driven.
func (f *flight[R, T]) finished() {
	if !f.settling {
		f.inbox <- nil
	}
}

// release returns what ends the context of an attempt whose result is returned.
func (a *runningAttempt[R, T]) release(caller context.Context) context.CancelCauseFunc {
	if a.sent.Role != policy.Probe {
		return a.cancel
	}
	stop := context.AfterFunc(caller, func() { a.cancel(nil) })
	return func(cause error) {
		stop()
		a.cancel(cause)
	}
}

// discardLater is discard for use under the lock.
func (f *flight[R, T]) discardLater(a *runningAttempt[R, T]) {
	a.giveUp()
	if a.held = false; a.panicked || a.err == nil && f.call.Discard != nil {
		go f.discard(a)
	}
}

// discard releases a result that the caller will never see.
func (f *flight[R, T]) discard(a *runningAttempt[R, T]) {
	if a == nil {
		return
	}
	a.cancel(nil)
	if p, ok := errors.AsType[*PanicError](a.err); ok && a.panicked {
		f.logPanic(p)
	}
	if a.err != nil || f.call.Discard == nil {
		return
	}
	defer func() {
		if p := recover(); p != nil {
			f.logPanic(&PanicError{Value: p, Stack: debug.Stack()})
		}
	}()
	f.call.Discard(a.value)
}

func (f *flight[R, T]) logPanic(p *PanicError) {
	slog.Error("hedging: a losing attempt panicked", "kind", f.call.Kind, "panic", p.Value, "stack", string(p.Stack))
}
