package policy

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/taillight/taillight/internal/clock"
)

const ms = time.Millisecond

func lognormal(random *rand.Rand, median time.Duration, sigma float64) time.Duration {
	return time.Duration(float64(median) * math.Exp(sigma*random.NormFloat64()))
}

func percentileOf(samples []time.Duration, p float64) time.Duration {
	return slices.Sorted(slices.Values(samples))[int(float64(len(samples))*p/100)]
}

func near(got, want time.Duration, tolerance float64) bool {
	return math.Abs(float64(got-want)) <= tolerance*float64(want)
}

func TestPercentileAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		median := time.Duration(50_000 << random.IntN(14))
		sigma, p := 1.2*random.Float64(), 1+98.9*random.Float64()
		learner := NewAutoDelay(96)
		samples := make([]time.Duration, 1+random.IntN(2000))
		for i := range samples {
			samples[i] = max(2*time.Microsecond, lognormal(random, median, sigma))
			learner.Learn(&Attempt{Now: 0, Took: samples[i], Outcome: Answered})
		}
		got, want := learner.latencies.percentile(p), percentileOf(samples, p)
		if got <= want || !near(got, want, 1.0/32) {
			t.Fatalf("p%.1f of %d samples is %v, learned %v", p, len(samples), want, got)
		}
	}
}

func TestPercentileTakesAnyDuration(t *testing.T) {
	for _, took := range []time.Duration{math.MinInt64, -1, 0, 1, time.Hour, clock.Never} {
		learner := NewAutoDelay(96)
		for range 100 {
			learner.Learn(&Attempt{Now: 0, Took: took, Outcome: Answered})
		}
		if delay := learner.Wait(clock.Never); delay < MinDelay || delay > 10*time.Minute {
			t.Errorf("samples of %v give a delay of %v", took, delay)
		}
	}
}

func TestDelay(t *testing.T) {
	for _, c := range []struct {
		situation string
		delay     Delay
		samples   int
		took      time.Duration
		timeout   time.Duration
		want      time.Duration
	}{
		{"nothing seen: a quarter of the timeout", NewPercentile(96), 0, 0, 200 * ms, 50 * ms},
		{"nothing seen and no timeout", NewPercentile(96), 0, 0, clock.Never, time.Second},
		{"too few samples to trust", NewPercentile(96), 40, 5 * ms, 200 * ms, 50 * ms},
		{"learned", NewPercentile(96), 100, 5 * ms, 200 * ms, 5 * ms},
		{"a very quick service", NewPercentile(96), 100, 20 * time.Microsecond, 200 * ms, MinDelay},
		{"the hedge needs time too", NewPercentile(96), 100, 150 * ms, 200 * ms, 100 * ms},
		{"auto waits twice the median", NewAutoDelay(96), 100, 5 * ms, 200 * ms, 10 * ms},
		{"even past half the timeout", NewAutoDelay(96), 100, 80 * ms, 200 * ms, 160 * ms},
		{"fixed", Fixed(7 * ms), 100, 5 * ms, 200 * ms, 7 * ms},
	} {
		learner := c.delay
		for range c.samples {
			learner.Learn(&Attempt{Now: 0, Took: c.took, Outcome: Answered})
		}
		if got := learner.Wait(c.timeout); got < c.want || !near(got, c.want, 0.04) {
			t.Errorf("%s: delay %v, want %v", c.situation, got, c.want)
		}
	}
}

func TestCommonStallsDoNotDragTheDelayUp(t *testing.T) {
	learner := NewAutoDelay(96)
	for i := range 1000 {
		took := 5 * ms
		if i%15 == 0 {
			took = time.Second
		}
		learner.Learn(&Attempt{Now: 0, Took: took, Outcome: Answered})
	}
	if delay := learner.Wait(clock.Never); delay > 20*ms {
		t.Errorf("delay %v with 7%% stalls of 1 s on 5 ms of work", delay)
	}
}

func TestTwoCloseKindsOfWorkAreNoQueue(t *testing.T) {
	for slower, queueing := range map[time.Duration]bool{28 * ms: false, 60 * ms: true} {
		learner := NewAutoDelay(96)
		for i := range 1000 {
			learner.Learn(&Attempt{Took: []time.Duration{20 * ms, 20 * ms, slower}[i%3], Outcome: Answered})
		}
		if learner.Queueing() != queueing {
			t.Errorf("a third of the calls take %v in place of 20 ms, and Queueing is %v", slower, !queueing)
		}
	}
}

func TestPercentileForgets(t *testing.T) {
	learner := NewAutoDelay(96)
	now := time.Duration(0)
	for _, took := range []time.Duration{5 * ms, 50 * ms, 2 * ms} {
		for range 3000 {
			now += ms
			learner.Learn(&Attempt{Now: now, Took: took, Outcome: Answered})
		}
		if delay := learner.Wait(clock.Never); !near(delay, 2*took, 0.04) {
			t.Errorf("delay %v after 3 s of %v", delay, took)
		}
	}
}

func TestAHighPercentileIsLearnedAtAnyRate(t *testing.T) {
	for _, gap := range []time.Duration{time.Second, 5 * ms, ms / 10} {
		learner := NewPercentile(99.9)
		for i := range time.Duration(3000) {
			learner.Learn(&Attempt{Now: i * gap, Took: 5 * ms, Outcome: Answered})
		}
		if delay := learner.Wait(3 * time.Second); !near(delay, 5*ms, 0.04) {
			t.Errorf("with a call every %v, the delay is %v", gap, delay)
		}
	}
}
