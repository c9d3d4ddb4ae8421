package fanout

import (
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/random"
)

// In a simulation, a service can call others. The calls of each attempt are a walk of their own.

// Calls reports whether an attempt makes calls after its own work, and which copy it is of that
// work, as replica.Job needs to know.
func Calls(a *engine.Attempt) (calls bool, number int) {
	return len(askOf(a).service.calls) > 0, askOf(a).walk.copy
}

// Call begins the calls of an attempt that has done its own work, and must end them by due.
// The walk is in Actions.Returned when it ends.
func (d *Dispatcher) Call(now time.Duration, caller *engine.Attempt, due time.Duration) *Walk {
	a := askOf(caller)
	r := a.walk.request
	w := &Walk{
		request: r, caller: caller, steps: a.service.calls, due: due, lastDue: due,
		draws: a.draws.For(callDraws + uint64(caller.Call.Shard.Number)), copy: a.walk.copy<<8 | int(caller.Number),
	}
	if a.nested = append(a.nested, w); r.asked == nil {
		r.asked = map[random.Source]bool{}
	}
	d.proceed(now, w, now)
	d.settle(now)
	return w
}

// Outcome returns what the attempt that made these calls replies, at the time when they ended.
func (w *Walk) Outcome(now time.Duration) policy.Outcome {
	switch {
	case !w.failed:
		return policy.Answered
	case now >= w.due:
		return policy.Late
	}
	return policy.Failed
}
