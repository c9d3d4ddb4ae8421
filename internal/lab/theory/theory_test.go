package theory_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab/theory"
)

const ms = time.Millisecond

func lognormal(median time.Duration, sigma float64) chaos.Distribution {
	return chaos.Distribution{Median: clock.Duration(median), Sigma: sigma}
}

func sampled(times ...time.Duration) chaos.Distribution {
	var l chaos.Distribution
	for _, t := range times {
		l.Samples = append(l.Samples, clock.Duration(t))
	}
	return l
}

func slow(chance float64, delay chaos.Distribution) chaos.Fault {
	return chaos.Fault{Kind: chaos.Slow, Probability: &chance, Delay: delay}
}

func attempt(t testing.TB, service chaos.Distribution, faults ...chaos.Fault) theory.Survival {
	t.Helper()
	s, ok := theory.Attempt(chaos.Config{Service: service, Faults: faults})
	if !ok {
		t.Fatal("theory has nothing to say about independent slow faults")
	}
	return s
}

func near[T time.Duration | float64](t *testing.T, what string, got, want T, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got-want)) <= tolerance*float64(want)) {
		t.Errorf("%s is %v, want %v within %g%%", what, got, want, 100*tolerance)
	}
}

func TestFanOut(t *testing.T) {
	near(t, "1% at 100", theory.FanOut(0.01, 100), 0.6339676587, 0)
	near(t, "1 in 10,000 at 2,000", theory.FanOut(1e-4, 2000), 0.1813, 1e-3)
	near(t, "a chance too small to subtract from 1", theory.FanOut(1e-18, 100), 1e-16, 0)
	near(t, "one call", theory.FanOut(0.03, 1), 0.03, 0)
	near(t, "always slow", theory.FanOut(1, 5), 1, 0)
	near(t, "no calls", theory.FanOut(1, 0), 0, 0)
}

func TestAveragesLesson(t *testing.T) {
	s := attempt(t, lognormal(40*ms, 0.3), slow(0.03, lognormal(360*ms, 0.58)))
	var mean time.Duration
	for at := ms / 2; at < 5*time.Second; at += ms {
		mean += time.Duration(s(at) * float64(ms))
	}
	near(t, "the mean", mean, 55*ms, 0.02)
	near(t, "p50", s.Percentile(50), 40*ms, 0.02)
	near(t, "p99", s.Percentile(99), 500*ms, 0.02)
	near(t, "p99.9", s.Percentile(99.9), 1100*ms, 0.02)
	near(t, "visits that meet the p99", s.Slowest(50)(s.Percentile(99)), 0.395, 0.001)
}

func TestBigtableLesson(t *testing.T) {
	s := attempt(t, lognormal(3*ms, 0.3), slow(0.028, lognormal(11*ms, 1.5)))
	for hedges, want := range []time.Duration{1764 * ms, 76 * ms, 25 * ms} {
		if got := s.Hedged(10*ms, hedges).Slowest(100).Percentile(99.9); got.Round(ms) != want {
			t.Errorf("with %d hedges p99.9 is %v, want %v", hedges, got, want)
		}
	}
	near(t, "extra calls", s(10*ms), 0.02, 0.15)
}

func TestConstantsAreExact(t *testing.T) {
	s := attempt(t, lognormal(5*ms, 0), slow(0.01, lognormal(time.Second, 0)))
	near(t, "p0", s.Percentile(0), 5*ms, 0)
	near(t, "p99", s.Percentile(99), 5*ms, 0)
	near(t, "p99.1", s.Percentile(99.1), 1005*ms, 0)
	near(t, "p100", s.Percentile(100), 1005*ms, 0)
	near(t, "p99.1, hedged", s.Hedged(10*ms, 1).Percentile(99.1), 15*ms, 0)
	near(t, "slow after one hedge", s.Hedged(10*ms, 1)(500*ms), 1e-4, 1e-9)
	near(t, "slow after two", s.Hedged(10*ms, 2)(500*ms), 1e-6, 1e-9)
	near(t, "p50 of no chaos", attempt(t, chaos.Distribution{}).Percentile(50), 0, 0)
	near(t, "p50 of no answer", theory.Survival(func(time.Duration) float64 { return 1 }).Percentile(50), theory.Never, 0)
}

// The reference is a plain sum over the density, in steps of 10 µs.
func TestFarTailMatchesDirectIntegration(t *testing.T) {
	s := attempt(t, lognormal(10*ms, 0.5), slow(1, lognormal(20*ms, 0.4)))
	above := func(at, median, sigma float64) float64 { return math.Erfc(math.Log(at/median)/sigma/math.Sqrt2) / 2 }
	for _, at := range []float64{30, 100, 150, 300} {
		want := above(at, 10, 0.5)
		for x := 0.0; x < at-0.005; x += 0.01 {
			want += (above(x, 10, 0.5) - above(x+0.01, 10, 0.5)) * above(at-x-0.005, 20, 0.4)
		}
		near(t, "the tail", s(time.Duration(at)*ms), want, 0.005)
	}
	if s(300*ms) > 1e-9 {
		t.Error("the test does not reach far into the tail")
	}
}

func TestAttemptMatchesDraws(t *testing.T) {
	configs := map[string]chaos.Config{
		"a constant stall": {Service: lognormal(5*ms, 0.25), Faults: []chaos.Fault{slow(0.02, lognormal(time.Second, 0))}},
		"samples":          {Service: sampled(ms, 2*ms, 2*ms, 9*ms), Faults: []chaos.Fault{slow(0.2, sampled(ms, 50*ms))}},
		"three faults": {Service: lognormal(5*ms, 0.5), Faults: []chaos.Fault{
			slow(0.3, lognormal(4*ms, 1)), slow(0.05, lognormal(100*ms, 0)), slow(0.01, lognormal(300*ms, 0.7)),
		}},
	}
	for name, config := range configs {
		t.Run(name, func(t *testing.T) {
			const n = 100_000
			node, times := config.On(0, 1), make([]time.Duration, n)
			for i := range times {
				fate := node.Fate(chaos.AttemptKey{Request: uint64(i)}, 0)
				times[i] = fate.Planned + fate.Stall
			}
			slices.Sort(times)
			s := attempt(t, config.Service, config.Faults...)
			for _, rank := range []int{10_000, 50_000, 90_000, 99_000, 99_900} {
				within, _ := slices.BinarySearch(times, times[rank]+1)
				low, high := theory.Interval(s(times[rank]), n, 0.9999)
				if share := float64(n-within) / n; share < low || share > high {
					t.Errorf("%v of draws exceed %v, want %v to %v", share, times[rank], low, high)
				}
			}
		})
	}
}

func TestAttemptRefusesWhatItCannotModel(t *testing.T) {
	for name, fault := range map[string]chaos.Fault{
		"pause":  {Kind: chaos.Pause},
		"error":  {Kind: chaos.Error},
		"shared": {Kind: chaos.Slow, Shared: true},
		"node":   {Kind: chaos.Slow, Node: "a"},
		"shard":  {Kind: chaos.Slow, Shard: chaos.Shards{0}},
		"from":   {Kind: chaos.Slow, From: 1},
		"until":  {Kind: chaos.Slow, Until: 1},
	} {
		if _, ok := theory.Attempt(chaos.Config{Faults: []chaos.Fault{fault}}); ok {
			t.Errorf("a fault with %s was modelled", name)
		}
	}
	if _, ok := theory.Attempt(chaos.Config{PerKiB: 1}); ok {
		t.Error("per_kib was modelled")
	}
}

func TestInterval(t *testing.T) {
	for _, c := range []struct {
		share     float64
		n         int
		low, high float64
	}{
		{0.5, 100, 0.40, 0.60},
		{0.001, 1000, 0, 0.003},
		{0.999, 1000, 0.997, 1},
		{0.5, 100_000_000, 0.499902, 0.500098},
		{0, 10, 0, 0},
		{1, 10, 1, 1},
		{0.3, 0, 0, 1},
	} {
		low, high := theory.Interval(c.share, c.n, 0.95)
		near(t, "the low end", low, c.low, 1e-7)
		near(t, "the high end", high, c.high, 1e-7)
	}
}

func BenchmarkHedgedPercentile(b *testing.B) {
	for b.Loop() {
		s := attempt(b, lognormal(3*ms, 0.3), slow(0.028, lognormal(11*ms, 1.5)), slow(0.001, lognormal(time.Second, 0.5)))
		s.Hedged(10*ms, 2).Slowest(100).Percentile(99.9)
	}
}
