package worlds

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

// reply is what a server says. The right one is good, or notFound for a thing that is missing.
type reply int

const (
	good reply = iota
	forbidden
	notFound
	empty
	// The rest are failures.
	broken
	tooMany
	unreachable
)

func (r reply) String() string {
	return [...]string{"200", "403", "404", "an empty 200", "503", "429", "no connection"}[r]
}

// visit is one attempt as its server sees it.
type visit struct {
	replica int
	at      time.Duration // since the start
	// call gives every copy of a call the same draws, and attempt gives each its own.
	call, attempt *rand.Rand
}

// world is some replicas and their load. Everything in it is measured outside the library.
type world struct {
	replicas     int
	unlisted     bool // the client sees only a load balancer, which goes round robin
	workers      int  // of each replica; zero means no limit
	ignoreCancel bool

	median time.Duration
	// serve changes the work of an attempt, which is lognormal around the median, and gives its reply.
	serve func(v visit, work time.Duration) (time.Duration, reply)

	rate          float64 // calls a second; infinite for one burst
	warmup, calls int
	timeout       time.Duration
	seed          uint64
}

// outcome covers the calls after the warm-up.
type outcome struct {
	p50, p99      time.Duration
	failed, extra float64 // shares of calls
	work          time.Duration
	served        []float64 // each replica's share of the attempts
}

func (o outcome) String() string {
	return fmt.Sprintf("p50 %v, p99 %v, %.2f%% failed, %.2f%% extra calls, %v of work, shares %.2f",
		o.p50.Round(ms/10), o.p99.Round(ms/10), 100*o.failed, 100*o.extra, o.work.Round(ms), o.served)
}

// servers are a world's replicas while it runs.
type servers struct {
	world
	origin  time.Time
	slots   []chan struct{}
	copies  []atomic.Uint64 // attempts so far, by call
	visits  []atomic.Int64
	work    atomic.Int64
	turn    atomic.Int64
	running sync.WaitGroup
}

// handle serves one attempt. A replica of -1 lets the load balancer choose.
func (s *servers) handle(ctx context.Context, replica, call int) (reply, error) {
	if replica < 0 {
		replica = int(s.turn.Add(1)) % s.replicas
	}
	number, measured := s.copies[call].Add(1), call >= s.warmup
	if measured {
		s.visits[replica].Add(1)
	}
	draws := func(n uint64) *rand.Rand { return rand.New(rand.NewPCG(s.seed<<32|uint64(call), n)) }
	v := visit{replica: replica, at: time.Since(s.origin), call: draws(0), attempt: draws(number)}
	work, answer := time.Duration(float64(s.median)*math.Exp(0.25*v.attempt.NormFloat64())), good
	if s.serve != nil {
		work, answer = s.serve(v, work)
	}
	if !s.ignoreCancel {
		return answer, s.labour(ctx, replica, work, measured)
	}
	done := make(chan error, 1)
	s.running.Go(func() { done <- s.labour(context.Background(), replica, work, measured) })
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return answer, ctx.Err()
	}
}

func (s *servers) labour(ctx context.Context, replica int, work time.Duration, measured bool) error {
	if s.workers > 0 {
		select {
		case s.slots[replica] <- struct{}{}:
			defer func() { <-s.slots[replica] }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if start := time.Now(); measured {
		defer func() { s.work.Add(int64(time.Since(start))) }()
	}
	select {
	case <-time.After(work):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// client makes one call, and reports whether it got the right answer.
type client func(ctx context.Context, call int) bool

// simulate runs the world on a virtual clock.
func (w world) simulate(t *testing.T, connect func(*testing.T, *servers) client) (o outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { o = w.run(t, connect) })
	return o
}

func (w world) run(t *testing.T, connect func(*testing.T, *servers) client) outcome {
	s := &servers{world: w, copies: make([]atomic.Uint64, w.warmup+w.calls), visits: make([]atomic.Int64, w.replicas)}
	for range w.replicas {
		s.slots = append(s.slots, make(chan struct{}, w.workers))
	}
	s.origin = time.Now()
	call := connect(t, s)

	var failures atomic.Int64
	var callers sync.WaitGroup
	latencies, arrivals := make([]time.Duration, w.warmup+w.calls), rand.New(rand.NewPCG(w.seed, math.MaxUint64))
	due := time.Now()
	for i := range latencies {
		due = due.Add(time.Duration(arrivals.ExpFloat64() / w.rate * float64(time.Second)))
		time.Sleep(time.Until(due))
		callers.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), w.timeout)
			defer cancel()
			start := time.Now()
			if !call(ctx, i) && i >= w.warmup {
				failures.Add(1)
			}
			latencies[i] = time.Since(start)
		})
	}
	callers.Wait()
	time.Sleep(min(w.timeout, 10*w.median)) // for the last probe
	s.running.Wait()

	measured, calls := slices.Sorted(slices.Values(latencies[w.warmup:])), float64(w.calls)
	o := outcome{
		p50: measured[w.calls/2], p99: measured[w.calls*99/100],
		failed: float64(failures.Load()) / calls, extra: -1, work: time.Duration(s.work.Load()),
	}
	for i := range s.visits {
		o.served = append(o.served, float64(s.visits[i].Load())/calls)
		o.extra += o.served[i]
	}
	return o
}
