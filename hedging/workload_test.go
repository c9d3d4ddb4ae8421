package hedging

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

// service says how one attempt goes. Its draws depend only on the call and the attempt.
type service func(random *rand.Rand, replica int) (time.Duration, error)

func lognormal(random *rand.Rand, median time.Duration, sigma float64) time.Duration {
	return time.Duration(float64(median) * math.Exp(sigma*random.NormFloat64()))
}

func percentileOf(samples []time.Duration, p float64) time.Duration {
	return slices.Sorted(slices.Values(samples))[int(float64(len(samples))*p/100)]
}

func near(got, want time.Duration, tolerance float64) bool {
	return math.Abs(float64(got-want)) <= tolerance*float64(want)
}

func healthy(median time.Duration) service {
	return func(random *rand.Rand, _ int) (time.Duration, error) { return lognormal(random, median, 0.25), nil }
}

func stalling(random *rand.Rand, _ int) (time.Duration, error) {
	if random.Float64() < 0.02 {
		return 500 * ms, nil
	}
	return lognormal(random, 5*ms, 0.25), nil
}

var errDown = errors.New("down")

// measured is what the callers and the replicas saw, not what the hedger counted.
type measured struct {
	p99           time.Duration
	extra, failed float64 // shares of calls
}

// load makes calls at a steady rate, in virtual time.
func load(hedger *Hedger[int], calls, perSecond int, serve service) measured {
	var attempts, failures atomic.Int64
	var group sync.WaitGroup
	latencies := make([]time.Duration, calls)
	before := hedger.Stats().Calls
	for i := range calls {
		group.Go(func() {
			start := time.Now()
			_, err := Call[int, int]{Inline: true, Attempt: func(ctx context.Context, replica, number int) (int, error) {
				attempts.Add(1)
				took, err := serve(rand.New(rand.NewPCG(before+uint64(i), uint64(number))), replica)
				return 0, errors.Join(sleep(ctx, took), err)
			}}.Do(context.Background(), hedger)
			latencies[i] = time.Since(start)
			if err != nil {
				failures.Add(1)
			}
		})
		time.Sleep(time.Second / time.Duration(perSecond))
	}
	group.Wait()
	defer time.Sleep(4 * slices.Max(latencies)) // for the last probe
	n := float64(calls)
	return measured{percentileOf(latencies, 99), float64(attempts.Load())/n - 1, float64(failures.Load()) / n}
}

func delayOf(hedger *Hedger[int]) time.Duration { return hedger.Stats().Kinds[""].Delay }

func TestRareStallsAreCutTwentyfold(t *testing.T) {
	for _, replicas := range [][]int{nil, {0, 1, 2}} {
		synctest.Test(t, func(t *testing.T) {
			hedger := newHedger(t, Settings{}, replicas...)
			load(hedger, 500, 500, stalling)
			if got := load(hedger, 5000, 500, stalling); got.p99 > 25*ms || got.extra > 0.055 {
				t.Errorf("%d replicas: %+v", len(replicas), got)
			}
		})
	}
}

func TestBudgetHoldsAtAnyRateWhenEveryCallIsLate(t *testing.T) {
	for _, perSecond := range []int{1, 10_000} {
		synctest.Test(t, func(t *testing.T) {
			hedger := newHedger(t, Settings{Delay: ms}, 0, 1, 2)
			if got := load(hedger, 5000, perSecond, healthy(20*ms)); got.extra < 0.04 || got.extra > 0.055 || got.failed > 0 {
				t.Errorf("%d calls/s: %+v", perSecond, got)
			}
		})
	}
}

func TestDelayDoesNotDriftUnderSteadyLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// So wide a distribution, and so free a budget, that hedges win often and shorten much.
		wide := func(random *rand.Rand, _ int) (time.Duration, error) { return lognormal(random, 10*ms, 1), nil }
		const z80 = 0.8416
		p80 := time.Duration(float64(10*ms) * math.Exp(z80))
		hedger := newHedger[int](t, Settings{Percentile: 80, Budget: 1})
		for round := range 8 {
			load(hedger, 2000, 2000, wide)
			if delay := delayOf(hedger); !near(delay, p80, 0.12) {
				t.Fatalf("round %d: delay %v, but the service's p80 is %v", round, delay, p80)
			}
		}
		if won := hedger.Stats().Won; won < 1000 {
			t.Errorf("only %d hedges won, which proves little", won)
		}
	})
}

func TestHedgingStillWorksWithOneReplicaAlwaysSlow(t *testing.T) {
	for _, perSecond := range []int{20, 2000} {
		synctest.Test(t, func(t *testing.T) {
			oneSick := func(random *rand.Rand, replica int) (time.Duration, error) {
				if replica == 0 {
					return 200 * ms, nil
				}
				return stalling(random, replica)
			}
			hedger := newHedger(t, Settings{}, 0, 1, 2)
			load(hedger, 1000, perSecond, oneSick)
			if got := load(hedger, 3000, perSecond, oneSick); got.p99 > 25*ms || got.extra > 0.055 {
				t.Errorf("%d calls/s: %+v, delay %v", perSecond, got, delayOf(hedger))
			}
		})
	}
}

// With only two replicas, the sick one also gets every hedge. Those lose too early to
// show that it is well again, so they must not stand in for a probe.
func TestAFrozenReplicaIsAvoidedAndTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served atomic.Int64
		hedger := newHedger(t, Settings{Delay: 6 * ms}, 0, 1)
		frozen := func(_ *rand.Rand, replica int) (time.Duration, error) {
			if replica == 0 {
				return time.Hour, nil
			}
			return 5 * ms, nil
		}
		well := func(random *rand.Rand, replica int) (time.Duration, error) {
			if replica == 0 {
				served.Add(1)
			}
			return lognormal(random, 5*ms, 0.1), nil
		}
		load(hedger, 500, 100, well)
		for _, calls := range []int{2000, 2100} { // a probe may happen to be due as one ends
			if got := load(hedger, calls, 100, frozen); got.p99 > 25*ms {
				t.Errorf("%+v", got)
			}
			served.Store(0)
			if load(hedger, 2000, 100, well); served.Load() < 700 {
				t.Errorf("once well, it got only %d of 2000 calls", served.Load())
			}
		}
	})
}

// In a slowdown every replica looks slow at once. The learner must still hear of it.
func TestAGeneralSlowdownKeepsToTheBudgetAndIsLearned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger(t, Settings{}, 0, 1, 2)
		load(hedger, 1000, 500, healthy(5*ms))
		if got := load(hedger, 5000, 500, healthy(100*ms)); got.extra > 0.055 {
			t.Errorf("%+v", got)
		}
		if delay := delayOf(hedger); !near(delay, 200*ms, 0.15) {
			t.Errorf("delay %v, but twice the median is now 200 ms", delay)
		}
	})
}

// A dead replica is never slow, but that does not make it the one that does well.
func TestASlowdownIsLearnedWhileAReplicaIsDead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger(t, Settings{}, 0, 1, 2)
		for _, median := range []time.Duration{5 * ms, 100 * ms} {
			load(hedger, 2000, 500, func(random *rand.Rand, replica int) (time.Duration, error) {
				if replica == 0 {
					return 0, errDown
				}
				return healthy(median)(random, replica)
			})
		}
		if delay := delayOf(hedger); !near(delay, 200*ms, 0.15) {
			t.Errorf("delay %v, but twice the median is now 200 ms", delay)
		}
	})
}

func TestAReplicaThatFailsAtOnceDoesNotSwallowTheCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served atomic.Int64
		oneDead := func(_ *rand.Rand, replica int) (time.Duration, error) {
			if replica == 0 {
				return 0, errDown
			}
			return 100 * ms, nil
		}
		recovered := func(_ *rand.Rand, replica int) (time.Duration, error) {
			if replica == 0 {
				served.Add(1)
			}
			return 100 * ms, nil
		}
		hedger := newHedger(t, Settings{}, 0, 1, 2)
		if got := load(hedger, 3000, 5000, oneDead); got.failed > 0 || got.extra > 0.02 {
			t.Errorf("%+v", got)
		}
		time.Sleep(time.Second) // the breaker's rest
		if load(hedger, 3000, 5000, recovered); served.Load() < 700 {
			t.Errorf("once well, it got only %d of 3000 calls", served.Load())
		}
	})
}

func TestAnOutageDoesNotMultiplyTheLoad(t *testing.T) {
	outage := func(*rand.Rand, int) (time.Duration, error) { return ms, errDown }
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger(t, Settings{}, 0, 1, 2)
		if got := load(hedger, 3000, 1000, outage); got.extra < 0.04 || got.extra > 0.1 || hedger.Stats().Failovers > 3000*0.055 {
			t.Errorf("%+v", got)
		}
		if got := load(newHedger(t, Settings{NoFailover: true}, 0, 1, 2), 100, 1000, outage); got.extra != 0 {
			t.Errorf("without failover: %+v", got)
		}
	})
}

func TestQuickErrorsDoNotShortenTheDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger[int](t, Settings{})
		load(hedger, 500, 500, healthy(20*ms))
		before := delayOf(hedger)
		load(hedger, 3000, 500, func(*rand.Rand, int) (time.Duration, error) { return ms, errDown })
		if after := delayOf(hedger); after != before {
			t.Errorf("delay went from %v to %v", before, after)
		}
	})
}

func callTaking(hedger *Hedger[int], kind string, took time.Duration) {
	_, _ = Do(context.Background(), hedger, kind, func(ctx context.Context, _ int) (int, error) { return 0, sleep(ctx, took) })
}

func TestEachKindLearnsItsOwnDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger(t, Settings{}, 0, 1)
		for range 100 {
			callTaking(hedger, "get", 2*ms)
			callTaking(hedger, "search", 300*ms)
		}
		stats := hedger.Stats()
		if !near(stats.Kinds["get"].Delay, 4*ms, 0.04) || !near(stats.Kinds["search"].Delay, 600*ms, 0.04) || stats.Sent > 0 {
			t.Errorf("%+v", stats)
		}
	})
}

func TestAFloodOfKindsIsBoundedAndEvictsNothingInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger(t, Settings{MaxKinds: 8}, 0, 1)
		for i := range 2000 {
			callTaking(hedger, "get", 2*ms)
			callTaking(hedger, fmt.Sprint(i, strings.Repeat("x", 1000)), 100*ms)
		}
		time.Sleep(idleAfter)
		if delay := hedger.Stats().Kinds["get"].Delay; !near(delay, 4*ms, 0.04) {
			t.Errorf("the flood left a delay of %v", delay)
		}
		if n := len(hedger.Stats().Kinds); n != 9 {
			t.Errorf("%d kinds, want 8 and the rest", n)
		}

		callTaking(hedger, "new", ms)
		stats := hedger.Stats()
		if _, ok := stats.Kinds["new"]; !ok || stats.Calls != 4001 {
			t.Errorf("after the flood: %+v", stats)
		}
	})
}

// TestUnderRealConcurrency is for the race detector: timers, answers, errors and
// cancels all land within microseconds of each other.
func TestUnderRealConcurrency(t *testing.T) {
	hedger := newHedger(t, Settings{Delay: 20 * time.Microsecond, Budget: 1}, 0, 1, 2)
	var held atomic.Int64
	var callers sync.WaitGroup
	jitter := func() time.Duration { return rand.N(300 * time.Microsecond) }
	for caller := range 16 {
		callers.Go(func() {
			call := Call[int, int]{
				Inline:  caller%2 == 0,
				Discard: func(int) { held.Add(-1) },
				Judge:   func(n int, err error) Ruling { return Ruling{Failed: err != nil || n == 1} },
				Attempt: func(context.Context, int, int) (int, error) {
					time.Sleep(jitter())
					if rand.IntN(4) == 0 {
						return 0, errDown
					}
					held.Add(1)
					return rand.IntN(3), nil
				},
			}
			for range 150 {
				ctx, cancel := context.WithTimeout(t.Context(), 10*jitter())
				if _, err := call.Do(ctx, hedger); err == nil {
					held.Add(-1)
				}
				cancel()
			}
		})
	}
	callers.Wait()
	if err := goleak.Find(); err != nil {
		t.Fatal(err)
	}
	if n := held.Load(); n != 0 {
		t.Errorf("%d values were neither returned nor discarded", n)
	}
}

func TestAReplicaThatLosesEveryRaceIsExpectedToBeSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger, first := newHedger(t, Settings{}, 0, 1, 2), 10*ms
		service := func(random *rand.Rand, replica int) (time.Duration, error) {
			return lognormal(random, [...]time.Duration{first, 10 * ms, 10 * ms}[replica], 0.1), nil
		}
		load(hedger, 1000, 200, service)
		first = 300 * ms
		load(hedger, 1000, 200, service)
		if got := hedger.Stats().Replicas; got["0"].Expected < 2*got["1"].Expected {
			t.Errorf("the slow replica is expected to take %v, and a healthy one %v", got["0"].Expected, got["1"].Expected)
		}
	})
}

func TestAReplicaThatIsAddedGetsTheCallsThatWarmItUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served atomic.Int64
		service := func(random *rand.Rand, replica int) (time.Duration, error) {
			if replica == 3 && served.Add(1) < 300 {
				return lognormal(random, 40*ms, 0.1), nil
			}
			return lognormal(random, 10*ms, 0.1), nil
		}
		hedger := newHedger(t, Settings{}, 0, 1, 2)
		load(hedger, 1000, 200, service)
		hedger.SetReplicas(0, 1, 2, 3)
		if load(hedger, 6000, 200, service); served.Load() < 1000 {
			t.Errorf("the new replica got %d of 6,000 calls", served.Load())
		}
	})
}

func TestAWarmUpExcusesNeitherAHangNorEndlessSlowness(t *testing.T) {
	for _, c := range []struct {
		name      string
		healthy   int64 // attempts, after which each takes so long
		takes     time.Duration
		mostCalls int64
	}{{"it hangs", 50, time.Minute, 150}, {"it stays ten times slower", 0, 100 * ms, 400}} {
		synctest.Test(t, func(t *testing.T) {
			var served atomic.Int64
			service := func(random *rand.Rand, replica int) (time.Duration, error) {
				if replica == 3 && served.Add(1) > c.healthy {
					return lognormal(random, c.takes, 0.1), nil
				}
				return lognormal(random, 10*ms, 0.1), nil
			}
			hedger := newHedger(t, Settings{}, 0, 1, 2)
			load(hedger, 1000, 50, service)
			hedger.SetReplicas(0, 1, 2, 3)
			if load(hedger, 6000, 50, service); served.Load() > c.mostCalls {
				t.Errorf("%s, and got %d of 6,000 calls", c.name, served.Load())
			}
			time.Sleep(time.Minute) // for the last probe
		})
	}
}
