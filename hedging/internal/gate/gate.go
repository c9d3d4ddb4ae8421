// Package gate runs the engine's queue for a server whose requests each have a goroutine.
// It is all of the server's half that does not depend on HTTP or gRPC.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/taillight/taillight/hedging/engine/queue"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

const defaultRoom = 1000

// Stats says what a server has done with its requests. Each is counted once, as Started,
// Dropped, Late, Overloaded or Cancelled.
type Stats struct {
	Started    uint64 // a worker took it up
	Dropped    uint64 // its twin started first
	Late       uint64 // it could not have been answered in time
	Overloaded uint64 // the queue was full
	Cancelled  uint64 // its caller left while it waited

	UnlistedTwins uint64 // tied copies that named no listed peer, and so ran untied
	LostNews      uint64 // starts of which a peer could not be told

	Waiting, Busy int // requests in the queue and at work now
}

// Arrival is what a request's headers say of it. Its deadline is that of its context.
type Arrival struct {
	Hedge bool
	// Tie is the header that TieHeader made. One that cannot be read is ignored.
	Tie string
	// Silent says that the caller may have a deadline which it has no way to state.
	Silent bool
}

// Gate decides when each request may start. It is safe for concurrent use.
type Gate struct {
	origin time.Time

	mu       sync.Mutex
	queue    queue.Queue[*Visit]
	forecast forecast
	peers    map[string]*peer
	stats    Stats
	warned   time.Time
}

// Visit is one request's stay.
type Visit struct {
	job     queue.Job[*Visit]
	ctx     context.Context
	silent  bool
	id      string // of its tie
	twin    *peer
	decided chan struct{} // made only if it has to wait

	outcome          policy.Outcome
	arrived, started time.Duration
}

// New returns a gate for so many workers, and room for so many more requests to wait. Room is
// as in the settings: zero for the default, and -1 for none. The errors begin with owner.
func New(owner string, workers, room int) (*Gate, error) {
	const most = 1_000_000
	var problems []error
	if workers < 1 || workers > most {
		problems = append(problems, fmt.Errorf("%s: Workers (%d) must be from 1 to %d: how many requests may run at once", owner, workers, most))
	}
	if room < -1 || room > most {
		problems = append(problems, fmt.Errorf("%s: Queue (%d) must be at most %d, or -1 for no queue", owner, room, most))
	}
	g := &Gate{origin: time.Now()}
	g.queue.Workers, g.queue.Room = workers, max(0, cmp.Or(room, defaultRoom))
	return g, errors.Join(problems...)
}

func (g *Gate) now() time.Duration { return time.Since(g.origin) }

// Enter waits for a worker. It returns a visit, which must Leave, or else nil and the reason.
func (g *Gate) Enter(ctx context.Context, r Arrival) (*Visit, policy.Outcome) {
	v := &Visit{ctx: ctx, silent: r.Silent}
	v.job.Owner, v.job.Yields = v, r.Hedge
	if patience, waits := g.arrive(v, r.Tie); waits {
		g.wait(v, patience)
	}
	if v.outcome != policy.Pending {
		return nil, v.outcome
	}
	return v, policy.Pending
}

// arrive starts a visit, refuses it, or returns how long it may wait.
func (g *Gate) arrive(v *Visit, tie string) (patience time.Duration, waits bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, j := g.now(), &v.job
	v.arrived = now
	if deadline, ok := v.ctx.Deadline(); ok {
		j.Remaining = max(1, deadline.Sub(g.origin)-now)
	}
	if tie != "" {
		g.tie(v, tie)
	}

	ahead := g.queue.Ahead(j)
	_, busy := g.queue.Load(0)
	patience = j.Patience(g.forecast.quickest)
	limit := g.forecast.limit(now, v, ahead, patience)
	// An idle worker takes any request that has time left. Otherwise a forecast that is too
	// high would refuse them all, and never be corrected.
	hopeless := busy == g.queue.Workers && g.forecast.wait(ahead, busy) > limit && g.forecast.wait(ahead-g.unsure(), busy) > limit

	outcome := g.queue.Arrive(now, j)
	if outcome == policy.Overloaded && !hopeless {
		if hedge := g.queue.Displace(j); hedge != nil {
			g.refuse(hedge.Owner, policy.Overloaded)
			outcome = g.queue.Arrive(now, j)
		}
	}
	switch {
	case outcome != policy.Pending:
		g.refuse(v, outcome)
	case hopeless:
		g.refuse(v, policy.Late)
	default:
		g.dispatch(now, 0)
	}
	if j.Waiting() {
		v.decided = make(chan struct{})
	}
	return patience, j.Waiting()
}

// unsure returns how many waiting requests may never need a worker, since their like hang up.
func (g *Gate) unsure() (n int) {
	if g.forecast.standing.patience == 0 {
		return 0
	}
	for j := range g.queue.Jobs(0) {
		if j.Owner.silent {
			n++
		}
	}
	return n
}

// tie ties a copy only to a listed peer. The header's name is a key, and never an address to call.
func (g *Gate) tie(v *Visit, header string) {
	id, name, _ := strings.Cut(header, " ")
	tie, ok := parseID(id)
	if twin := g.peers[strings.ToLower(name)]; ok && twin != nil {
		v.job.Tie, v.id, v.twin = tie, id, twin
		return
	}
	g.stats.UnlistedTwins++
	g.warn("hedging: a tied request names no listed peer, so both copies may run", "twin", fmt.Sprintf("%.100s", name))
}

func (g *Gate) wait(v *Visit, patience time.Duration) {
	var tooLate <-chan time.Time
	if patience != clock.Never {
		timer := time.NewTimer(patience + 1)
		defer timer.Stop()
		tooLate = timer.C
	}
	select {
	case <-v.decided:
		return
	case <-tooLate:
	case <-v.ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if v.job.Waiting() {
		g.giveUp(g.now(), v)
	}
}

// dispatch gives waiting requests to idle workers.
func (g *Gate) dispatch(now, expected time.Duration) {
	for j := g.next(now); j != nil; j = g.next(now) {
		v := j.Owner
		if v.ctx.Err() != nil || !g.queue.Start(now, j, expected) {
			g.giveUp(now, v)
			continue
		}
		v.started = now
		g.stats.Started++
		if v.twin != nil {
			g.tell(v.twin, v.id)
		}
		v.wake()
	}
}

// next returns the request that an idle worker should take, or nil. That is the oldest whose
// caller is not about to leave, or else the newest.
func (g *Gate) next(now time.Duration) *queue.Job[*Visit] {
	next := g.queue.Turn(0)
	for j := range g.queue.Jobs(0) {
		if next == nil || j.Yields || !g.forecast.aboutToLeave(now, next.Owner) {
			break
		}
		next = j
	}
	return next
}

// giveUp ends the wait of a request whose caller has left, or whose time has run out.
func (g *Gate) giveUp(now time.Duration, v *Visit) {
	if errors.Is(v.ctx.Err(), context.Canceled) {
		g.forecast.abandoned(now, v)
		g.refuse(v, policy.Cancelled)
	} else {
		g.refuse(v, policy.Late)
	}
}

func (g *Gate) refuse(v *Visit, why policy.Outcome) {
	g.queue.Remove(&v.job)
	switch v.outcome = why; why {
	case policy.Dropped:
		g.stats.Dropped++
	case policy.Overloaded:
		g.stats.Overloaded++
	case policy.Cancelled:
		g.stats.Cancelled++
	default:
		g.stats.Late++
	}
	v.wake()
}

func (v *Visit) wake() {
	if v.decided != nil {
		close(v.decided)
	}
}

// Leave frees a visit's worker. A second call does nothing.
func (g *Gate) Leave(v *Visit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !v.job.Working() {
		return
	}
	now, cut := g.now(), v.ctx.Err() != nil
	g.forecast.worked(now-v.started, cut)
	if cut {
		g.forecast.abandoned(now, v)
	}
	g.queue.Remove(&v.job)
	g.dispatch(now, g.forecast.quickest)
}

// Stats returns the counts so far.
func (g *Gate) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	stats := g.stats
	stats.Waiting, stats.Busy = g.queue.Load(0)
	return stats
}
