package fanout

import (
	"slices"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/link/wire"
	"github.com/taillight/taillight/internal/random"
)

// walkDraws is the branch of a seed that decides which services and shards a request asks.
const walkDraws = 3000

// Classification is one block on its way through a Dispatcher. The driver fills in the first group
// of fields, and reads the outcome once the request is in Actions.Finished.
type Classification struct {
	// Block should be set to nil when the request finishes, or an attempt that a frozen node
	// never returns would keep it in memory.
	Block *block.Block
	// Number decides the request's random draws.
	Number uint64
	// Began is when its deadline started to run, which may be before it is submitted.
	Began time.Duration
	// Deadline, if set, shortens the policy's. A Patient request has PatientDeadline instead,
	// and waits for every shard of every service.
	Deadline time.Duration
	Patient  bool
	// Measured requests are counted in Status.Measured, for an experiment.
	Measured bool
	// Driver is for the driver's own state.
	Driver any

	// Bulk says that the block is large.
	Bulk  bool
	Ended time.Duration

	plan     *plan
	phase    int // in which it began; a patient request is in none
	class    int
	deadline time.Duration
	walk     Walk
	first    ask
	calls    int
	// asked has the asks of its attempts, by their draws, which all copies of a call share.
	asked        map[random.Source]bool
	unrepeatable bool // it has asked a service that is

	parts    []engine.Cause // why each part of the block has had no answer
	findings []wire.Finding
}

func (r *Classification) start(p *plan) {
	deadline, patience := p.limits(r.Deadline, r.Patient)
	r.plan, r.phase, r.class, r.deadline = p, len(p.Phases), sizeClass(r.Block), deadline
	r.Bulk = r.class >= bulkBlock
	r.walk = Walk{
		request: r, steps: p.everything, draws: random.Seed(p.Seed).For(walkDraws).For(r.Number), asks: r.walk.asks,
		// With half of the reserve, a fallback can still answer after its service has used up the time.
		due: r.Began + patience, lastDue: r.Began + (patience+deadline)/2,
	}
	if !r.Patient {
		r.walk.steps, r.phase = p.steps, p.phaseAt(r.Began-p.origin)
	}
	r.parts = slices.Grow(r.parts, p.parts)[:p.parts]
	for i := range r.parts {
		r.parts[i] = engine.NotNeeded
	}
}

// ClassificationOf returns the request behind an attempt.
func ClassificationOf(a *engine.Attempt) *Classification { return askOf(a).walk.request }

// Parts returns how many parts the block is split into: one for each shard of each service.
func (r *Classification) Parts() int { return len(r.parts) }

// Calls returns how many calls the request has made so far.
func (r *Classification) Calls() int { return r.calls }

// Describe fills in what a replica is told of one of the request's attempts. It returns the time
// by which the replica must be able to finish, or zero if it is not to check.
func (r *Classification) Describe(attempt *engine.Attempt, into *wire.AttemptHeader) (due time.Duration) {
	a := askOf(attempt)
	p := &a.service.Policy
	*into = wire.AttemptHeader{
		ID: ID(attempt), Request: r.Number, Shard: int32(a.part(attempt.Call)), Number: attempt.Number,
		StageTimeout: p.StageTimeout.Std(), Yields: attempt.Role == policy.Hedge && p.Hedge.Yield,
	}
	if a.service.name != "" {
		into.Request = uint64(a.draws) // a service that is asked twice draws twice
	}
	if attempt.TiedTo != nil {
		into.Tie, into.TwinNode = attempt.Tie()|uint64(a.service.number)<<engineShift, int32(attempt.TiedTo.Number)
	}
	if p.CheckBeforeStart {
		return attempt.Call.Due
	}
	return 0
}

// CancelsLosers reports whether all attempts that are no longer wanted get a cancel.
func (r *Classification) CancelsLosers() bool {
	return !slices.ContainsFunc(r.walk.asks, func(a *ask) bool { return !a.service.Policy.Cancel })
}

// Awaits reports whether an attempt, other than a probe, has had no reply yet.
func (r *Classification) Awaits() bool {
	return slices.ContainsFunc(r.walk.asks, func(a *ask) bool { return a.Awaited > 0 })
}

// Settled reports whether every attempt of a finished request has had its reply. The
// dispatcher never looks at such a request again, so its driver may Reset it.
func (r *Classification) Settled() bool {
	for _, a := range r.walk.asks {
		for i := range a.Calls {
			for attempt := range a.Calls[i].Attempts() {
				if attempt.Outcome == policy.Pending {
					return false
				}
			}
		}
	}
	return true
}

// Reset empties a request that is Settled, and keeps its memory for the next Submit.
func (r *Classification) Reset() {
	calls, asks, parts := r.first.Calls[:0], slices.Delete(r.walk.asks, 0, len(r.walk.asks)), r.parts[:0]
	*r = Classification{parts: parts}
	r.first.Calls, r.walk.asks = calls, asks
}

// Result merges the answers of a finished request for this block. A part that nobody checked is
// missing, even if its service was optional or not asked, so such a block is never allowed.
func (r *Classification) Result(b *block.Block) *Result {
	var missing []Missing
	for part, cause := range r.parts {
		if cause != engine.NoCause {
			missing = append(missing, Missing{Shard: part, Cause: Cause(cause.String())})
		}
	}
	result := Merge(b, len(r.parts), r.findings, missing)
	if len(r.plan.Services) > 0 {
		result.Route = r.route()
	}
	return result
}
