package starpolicy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// A script may print so many lines in a run, of so many characters each.
const maxPrints, maxPrintLength = 100, 200

// instance is one client's copy of a script. Its global lists and dicts last from call to call.
type instance struct {
	*Program
	hooks  Hooks
	thread starlark.Thread
	random *rand.Rand

	pick, hedgeAfter, learn *starlark.Function // nil if not defined
	replicas                map[*policy.Replica]*replica
	prints                  int
	stopped                 bool
}

// start runs the script's top level.
func (p *Program) start(seed, client uint64, hooks Hooks) *instance {
	in := &instance{Program: p, hooks: hooks, random: rand.New(rand.NewPCG(seed, client)), replicas: map[*policy.Replica]*replica{}}
	in.thread.Print = func(_ *starlark.Thread, text string) { hooks.Print(fmt.Sprintf("%.*s", maxPrintLength, text)) }
	limitSteps(&in.thread)
	globals, err := p.code.Init(&in.thread, in.predeclared())
	if err != nil {
		in.stop(p.explain(err))
		return in
	}
	for i, into := range []**starlark.Function{&in.pick, &in.hedgeAfter, &in.learn} {
		want := signatures[i]
		if !globals.Has(want.name) {
			continue
		}
		form := fmt.Sprintf("write def %s(%s):", want.name, want.parameter)
		f, ok := globals[want.name].(*starlark.Function)
		switch {
		case !ok:
			in.stop(p.mistake(p.lineThatBegins(want.name), want.name+" must be a function; "+form))
		case f.NumParams() != min(len(want.parameter), 1):
			in.stop(p.mistake(f.Position().Line, want.name+" has the wrong parameters; "+form))
		default:
			*into = f
		}
	}
	return in
}

func (in *instance) stop(mistake *Mistake) {
	if !in.stopped {
		in.stopped = true
		in.hooks.Fail(mistake)
	}
}

// print writes out only what is shown, so printing a long list in every call does not slow a run.
func (in *instance) print(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	switch in.prints++; {
	case in.hooks.Print == nil || in.prints > maxPrints+1:
	case in.prints > maxPrints:
		in.hooks.Print(fmt.Sprintf("(only the first %d prints are shown)", maxPrints))
	default:
		return starlark.Universe[printName].(*starlark.Builtin).CallInternal(thread, args, named)
	}
	return starlark.None, nil
}

// call returns nil once the script has stopped.
func (in *instance) call(f *starlark.Function, args ...starlark.Value) starlark.Value {
	if in.stopped || f == nil {
		return nil
	}
	earnSteps(&in.thread)
	result, err := starlark.Call(&in.thread, f, args, nil)
	if err != nil {
		in.stop(in.explain(err))
		return nil
	}
	return result
}

func (in *instance) refuse(f *starlark.Function, result starlark.Value, want string) {
	in.stop(in.mistake(f.Position().Line, fmt.Sprintf("%s returned %s; it must return %s", f.Name(), describe(result), want)))
}

// describe does not write out a list, which may be far longer as text than in memory.
func describe(v starlark.Value) string {
	switch v.(type) {
	case starlark.NoneType, starlark.Bool, starlark.Int, starlark.Float, starlark.String, *replica:
		return fmt.Sprintf("%.40s", v.String()) // an Int formats itself, and would take 40 for its digits
	}
	return "a " + v.Type()
}

func (in *instance) tell(a *policy.Attempt) {
	if in.learn != nil {
		in.call(in.learn, in.attemptValue(a))
	}
}

// balancer is the script's pick.
type balancer struct {
	*instance
	// failsOver is false if the engine would not use a replica that was picked for a failover.
	failsOver bool
}

func (b balancer) Pick(choice *policy.Choice) *policy.Replica {
	if choice.Role == policy.Failover && !b.failsOver {
		return nil
	}
	result := b.call(b.pick, b.callValue(choice))
	picked, ok := result.(*replica)
	switch {
	case ok && slices.Contains(choice.Usable, picked.of):
		return picked.of
	case result == nil, result == starlark.None && choice.Role == policy.Hedge:
	case result == starlark.None:
		b.refuse(b.pick, result, fmt.Sprintf(`one of call.replicas when call.role is %q; None holds back only a "hedge"`, choice.Role))
	default:
		b.refuse(b.pick, result, "one of call.replicas")
	}
	return nil
}

func (b balancer) Learn(a *policy.Attempt) { b.tell(a) }

// delay is the script's hedge_after.
type delay struct{ *instance }

func (d delay) Wait(timeout time.Duration) time.Duration {
	result := d.call(d.hedgeAfter)
	if result == nil || result == starlark.None {
		return clock.Never
	}
	ms, ok := starlark.AsFloat(result)
	if !ok || ms < 0 || math.IsNaN(ms) {
		d.refuse(d.hedgeAfter, result, "milliseconds, 0 or more, or None for no hedge")
		return clock.Never
	}
	if wait := ms * float64(time.Millisecond); wait < float64(timeout) {
		return time.Duration(wait)
	}
	return clock.Never
}

// Learn leaves the news to the balancer if there is one, so that the script hears it once.
func (d delay) Learn(a *policy.Attempt) {
	if !d.picks {
		d.tell(a)
	}
}
