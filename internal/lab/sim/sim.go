// Package sim runs a scenario on a virtual clock, through the same decision code and
// replica queues as the service. The same seed gives the same result on any machine.
//
// It leaves out what a processor costs: the rules, and every decision, take no time.
package sim

import (
	"cmp"
	"context"
	"time"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab/load"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/link/wire"
	"github.com/taillight/taillight/internal/random"
)

const (
	// aggregatorDraws is the branch of a seed that sends each request to an aggregator.
	aggregatorDraws = 2000
	// The context and the memory are checked after this many events, or new calls.
	checkEvery = 4096
)

// run is the client's side of a simulation.
type run struct {
	*cluster
	ctx      context.Context
	schedule *load.Schedule
	blocks   *load.Blocks
	record   func(*result.Sample)
	draws    random.Source

	inFlight  int // requests that have left and have no sample yet
	retries   clock.Timers[*request]
	unchecked int
	maxBytes  int64
	err       error // stops the run
}

// request is one sending of a request.
type request struct {
	fanout.Classification
	arrival      load.Arrival
	sample       result.Sample
	found        []wire.Finding        // in its block, which is scanned once; each attempt is handed its share
	holds, calls int                   // see holdings
	timer        clock.Timer[*request] // of a retry, until it is sent
}

// Run simulates a schedule under valid settings. It gives record each request's sample, and replied, unless
// it is nil, each attempt's. It returns what the measured requests cost, once their attempts have had settle to return.
// Its error is the context's, or ErrTooLarge.
func Run(ctx context.Context, settings fanout.Settings, schedule *load.Schedule, blocks *load.Blocks,
	settle time.Duration, record func(*result.Sample), replied func(*result.AttemptSample),
) (fanout.Cost, error) {
	r := newRun(ctx, &settings, schedule, blocks, record)
	r.replied = replied
	r.sendAll(settle)
	return schedule.Charge(r.measured()), cmp.Or(r.err, ctx.Err())
}

func newRun(ctx context.Context, settings *fanout.Settings, schedule *load.Schedule, blocks *load.Blocks, record func(*result.Sample)) *run {
	r := &run{
		cluster: newCluster(settings), ctx: ctx, schedule: schedule, blocks: blocks, record: record,
		draws: random.Seed(settings.Seed).For(aggregatorDraws), maxBytes: maxHeldBytes,
	}
	r.finished = r.answer
	return r
}

func (r *run) sendAll(settle time.Duration) {
	schedule := r.schedule
	clients, closed := schedule.Clients()
	for arrival, more := schedule.Next(); more && r.err == nil; arrival, more = schedule.Next() {
		if closed {
			r.waitUntilFewer(clients)
		}
		r.runUntil(arrival.Due + NetworkDelay)
		r.inFlight++
		q := r.newRequest()
		q.arrival, q.sample = arrival, schedule.Depart(arrival, r.now-NetworkDelay, r.blocks.For(arrival.Number))
		r.send(q)
	}
	r.waitUntilFewer(1)
	for end := r.now + settle; r.err == nil && r.now < end && r.measured().Outstanding > 0; {
		r.runUntil(r.now + settle/100)
	}
}

// advance is step, with the client's own events and checks.
func (r *run) advance(limit time.Duration) bool {
	if r.unchecked++; r.unchecked >= checkEvery && r.err == nil {
		if r.unchecked, r.err = 0, r.ctx.Err(); r.err == nil {
			r.err = r.checkMemory()
		}
	}
	retry := r.retries.Next()
	switch {
	case r.err != nil:
		return false
	case r.step(min(limit, retry)):
		return true
	case retry > limit || retry == clock.Never:
		return false
	}
	r.send(r.retries.Pop())
	return true
}

func (r *run) runUntil(t time.Duration) {
	for more := true; more; {
		more = r.advance(t)
	}
}

// waitUntilFewer runs until fewer than n requests are in flight, and the client has heard so.
func (r *run) waitUntilFewer(n int) {
	if r.inFlight < n {
		return
	}
	for more := true; more && r.inFlight >= n; {
		more = r.advance(clock.Never)
	}
	r.runUntil(r.now + 2*NetworkDelay)
}

// send hands a random aggregator a request that the client sent one network delay ago.
func (r *run) send(q *request) {
	carried := r.blocks.For(q.arrival.Number)
	q.Block, q.found, q.Number, q.Measured = carried.Block, carried.Findings(), q.arrival.DrawNumber(), q.arrival.Measured
	if r.submit(int(uint64(r.draws.For(q.Number))%uint64(len(r.aggregators))), q) != nil {
		r.end(q, nil)
	}
	r.unchecked += q.Calls()
}

func (r *run) answer(q *request) { r.end(q, q.Result(q.Block)) }

// end takes the answer to one sending, or nil if it was refused.
func (r *run) end(q *request, answer *fanout.Result) {
	if wait, again := r.schedule.Ended(q.arrival, answer); again {
		retry := &request{arrival: q.arrival, sample: q.sample}
		retry.arrival.Retries++
		retry.sample.Resent = append(retry.sample.Resent, r.now+NetworkDelay+wait)
		retry.timer.Owner = retry
		r.retries.Set(&retry.timer, r.now+2*NetworkDelay+wait)
		return
	}
	r.inFlight--
	q.sample.Ended = r.now + NetworkDelay
	if answer != nil {
		r.blocks.For(q.Number).Settle(&q.sample, answer)
		q.sample.Timing, q.sample.Timeline = q.Timing(), q.Timeline
	}
	r.record(&q.sample)
}
