package lab_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/live"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/theory"
)

// inline parses a script that a test has indented with tabs.
func inline(tb testing.TB, mode script.Mode, text string) *script.Script {
	tb.Helper()
	s, err := script.Parse("test.yaml", strings.NewReader(strings.ReplaceAll(text, "\t", "")), script.Options{Mode: mode})
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

// simulated runs a script, and fails the test unless its expectations hold.
func simulated(tb testing.TB, text string) *result.Run {
	tb.Helper()
	run, err := lab.Run(tb.Context(), inline(tb, script.Sim, text), lab.Options{Live: live.At("")})
	if err != nil {
		tb.Fatal(err)
	}
	if run.Outcome != result.Pass {
		tb.Errorf("%s: %v\n%+v", run.Outcome, run.Reasons, run.Checks)
	}
	return run
}

func TestSimulatorAgreesWithFanOutAndHedgingFormulas(t *testing.T) {
	t.Parallel()
	run := simulated(t, `
		chaos: {service: {median: 5ms, sigma: 0.25}, faults: [{kind: slow, probability: 0.05, delay: {median: 1s}}]}
		policy: {deadline: 3s}
		load: {rate: 100, requests: 8000}
		variants:
		- {name: one, cluster: {shards: 1}}
		- {name: twenty}
		- {name: hedged, policy: {hedge: {after: 15ms}}}
		- {name: twice, policy: {hedge: {after: 15ms, max: 2}}}`)
	const q = 0.05
	for i, want := range []struct{ slow, extra float64 }{
		{q, 0}, {1 - math.Pow(1-q, 20), 0}, {1 - math.Pow(1-q*q, 20), q}, {1 - math.Pow(1-q*q*q, 20), q + q*q},
	} {
		v := run.Variants[i]
		if low, high := theory.Interval(want.slow, v.Requests, 0.999); v.SlowShare < low || v.SlowShare > high {
			t.Errorf("%s: slow share %.4f is outside %.4f to %.4f", v.Name, v.SlowShare, low, high)
		}
		if math.Abs(*v.PredictedSlowShare-want.slow) > 1e-4 || math.Abs(v.ExtraCalls-want.extra) > 0.002 {
			t.Errorf("%s: predicted %v, extra calls %v; want %+v", v.Name, *v.PredictedSlowShare, v.ExtraCalls, want)
		}
	}
}

func TestSimulatorAgreesWithMG1(t *testing.T) {
	t.Parallel()
	const ms = clock.Duration(time.Millisecond)
	for text, c := range map[string]struct {
		service chaos.Distribution
		spread  float64 // the variance, over the square of the mean
	}{
		"5ms":                       {chaos.Distribution{Median: 5 * ms}, 0},
		"{median: 5ms, sigma: 0.7}": {chaos.Distribution{Median: 5 * ms, Sigma: 0.7}, math.Expm1(0.7 * 0.7)},
		"{exponential: 5ms}":        {chaos.Distribution{Exponential: 5 * ms}, 1},
		"{pareto: 5ms, alpha: 4}":   {chaos.Distribution{Pareto: 5 * ms, Alpha: 4}, 1.0 / (4 * (4 - 2))},
	} {
		mean := c.service.Mean().Seconds()
		rate := 0.6 / mean
		v := simulated(t, fmt.Sprintf(`
			cluster: {shards: 1, replicas: 1, workers: 1}
			chaos: {service: %s}
			policy: {deadline: 10s}
			load: {rate: %v, requests: 100000}`, text, rate)).Variants[0]
		// The Pollaczek-Khinchine formula.
		if got, want := v.QueueMean.Seconds(), mean*0.6/(1-0.6)*(1+c.spread)/2; math.Abs(got/want-1) > 0.05 {
			t.Errorf("%s: the mean wait is %v s, theory says %v", text, got, want)
		}
		if math.Abs(v.Utilisation-0.6) > 0.01 || v.PredictedSlowShare != nil {
			t.Errorf("%s: utilisation %v, want 0.6; prediction %v, want none for a queue", text, v.Utilisation, v.PredictedSlowShare)
		}
	}
}

func TestARequestThatNoShardAnsweredIsAFailure(t *testing.T) {
	t.Parallel()
	simulated(t, `
		cluster: {shards: 2}
		load: {rate: 100, requests: 50}
		variants:
		- {name: outage, chaos: {faults: [{kind: error}]}}
		- {name: half, chaos: {faults: [{kind: error, shard: 0}]}}
		expect:
		- outage.failed_share == 1 and outage.partial_share == 0 and outage.slow_share == 1
		- half.failed_share == 0 and half.partial_share == 1`)
}

// Every kind of draw and every remedy feeds this result, so it is what to run on another
// processor. A change to a policy changes it, on all of them alike. Then review the difference of
//
//	go test ./internal/lab -run SameBytes -rewrite
func TestSimulationGivesTheSameBytesEverywhere(t *testing.T) {
	t.Parallel()
	const text = `
		seed: 7
		cluster: {shards: 8, workers: 2}
		chaos:
		  service: {median: 2ms, sigma: 0.8}
		  per_kib: 1ms
		  faults:
		  - {kind: slow, probability: 0.02, delay: {median: 80ms, sigma: 1}}
		  - {kind: error, probability: 0.01}
		  - {kind: pause, every: 1s, delay: {median: 20ms, sigma: 0.3}}
		  - {kind: background, share: 0.1, delay: {median: 10ms, sigma: 0.5}}
		  - {kind: cold, node: b, until: 1s, delay: {median: 30ms}}
		  - {kind: blackhole, node: c, shard: 1, from: 1s, until: 2s}
		load: {rate: 300, requests: 1500}
		visit: 10
		variants:
		- {name: plain, load: {arrivals: bursts, burst: 4}}
		- {name: service, policy: {preset: service}}
		- {name: library, policy: {preset: library, min_shards: 7}}
		- {name: tied, policy: {tie: {delay: 1ms}}}
		- {name: c3, cluster: {aggregators: 4}, policy: {balance: c3}, chaos: {service: {pareto: 1ms, alpha: 1.5}}}
		- name: peak_ewma
		  policy: {balance: peak_ewma}
		  chaos: {service: {exponential: 2ms}, faults: [{kind: slow, factor: 30, probability: 0.2, every: 100ms, shard: [1, 2]}]}
		  load: {retry: {backoff: 20ms, budget: 0.1}, phases: [{for: 1s, rate: 100}, {for: 1s, rate: 700}]}
		- {name: predicted, cluster: {workers: 64}, slow: 50ms, policy: {hedge: {after: 9ms}}, chaos: {per_kib: 0s, faults: [{kind: slow, probability: 0.1, delay: {median: 80ms, sigma: 1}}]}}
		expect:
		- service.p99_ms < 50`
	pinned(t, "testdata/pinned_result.txt", simulated(t, text))
}

// The times are long beside the network's, which theory leaves out.
func TestTheoryCoversExponentialAndParetoWork(t *testing.T) {
	t.Parallel()
	simulated(t, `
		cluster: {shards: 3}
		chaos: {faults: [{kind: slow, probability: 0.1, delay: {exponential: 1s}}]}
		policy: {deadline: 1m, hedge: {after: 1.5s}}
		load: {rate: 1, requests: 10000}
		slow: 2s
		variants:
		- {name: e, chaos: {service: {exponential: 800ms}}}
		- {name: p, chaos: {service: {pareto: 400ms, alpha: 1.5}}}
		expect:
		- 0.05 < e.predicted_slow_low < e.slow_share < e.predicted_slow_high
		- 0.05 < p.predicted_slow_low < p.slow_share < p.predicted_slow_high`)
}

func TestAggregatorsKnowOnlyTheirOwnTraffic(t *testing.T) {
	t.Parallel()
	simulated(t, `
		cluster: {shards: 1, replicas: 10, workers: 1, aggregators: 500}
		chaos: {service: {exponential: 5ms}}
		policy: {deadline: 10s}
		load: {rate: 1200, requests: 10000}
		variants:
		- {name: one, cluster: {aggregators: 1}}
		- {name: many}
		- {name: random, policy: {balance: random}}
		- {name: tied_one, cluster: {aggregators: 1}, policy: {balance: random, tie: on}}
		- {name: tied, policy: {balance: random, tie: on}}
		expect:
		# Random choices make an M/M/1 queue at 60% load, which waits 7.5 ms, unless clients act in step.
		- 6 < random.queue_mean_ms < 9 and 5 < many.queue_mean_ms < 9 and one.queue_mean_ms < 1
		# Ties that shared a name would drop each other's copies, which would then be sent again.
		- tied.complete_share == 1 and abs(tied.extra_calls - tied_one.extra_calls) < 0.02`)
}

func TestRetries(t *testing.T) {
	t.Parallel()
	const text = `
		cluster: {shards: 1}
		chaos: {faults: [{kind: error, probability: 0.3}]}
		policy: {deadline: 10s}
		load: {rate: 1000, requests: 400, warmup: 0}
		variants:
		- {name: twice, load: {retry: {max: 2, backoff: 10ms}}}
		- {name: none, load: {retry: {max: 2, budget: 0}}}
		expect:
		- 0.01 < twice.failed_share < 0.05 and 0.3 < twice.extra_calls < 0.5 and twice.answered_p99_ms > 10
		- 0.24 < none.failed_share < 0.36 and none.extra_calls == 0`
	measured, err := lab.Run(t.Context(), inline(t, script.Live, text), lab.Options{Live: live.At("")})
	if err != nil {
		t.Fatal(err)
	}
	for i, sim := range simulated(t, text).Variants {
		if v := measured.Variants[i]; v.FailedShare != sim.FailedShare || v.ExtraCalls != sim.ExtraCalls || v.Requests != 400 {
			t.Errorf("%s: live, %d requests with %v failed and %v extra calls; simulated, %v and %v",
				v.Name, v.Requests, v.FailedShare, v.ExtraCalls, sim.FailedShare, sim.ExtraCalls)
		}
	}
}

func TestWorkThatOutlivesTheLoadIsCounted(t *testing.T) {
	t.Parallel()
	simulated(t, `
		cluster: {shards: 5}
		chaos: {service: {median: 5ms}, faults: [{kind: slow, probability: 0.05, delay: {median: 10s}}]}
		policy: {hedge: {after: 10ms}}
		load: {requests: 500}
		variants:
		- {name: cancelled}
		- {name: left, policy: {cancel: false}}
		- {name: hung, chaos: {faults: [{kind: blackhole, shard: 0}]}, load: {requests: 5000}}
		expect:
		- left.extra_work == cancelled.extra_work && left.wasted_work > 0.9 && left.unreturned == 0
		- hung.unreturned > 0 && hung.unreturned < 3500`)
}

func TestTheoryIsSilentWhereTheCheckBeforeStartingCutsTheTail(t *testing.T) {
	t.Parallel()
	run := simulated(t, `
		chaos: {service: {median: 50ms, sigma: 0.8}}
		load: {requests: 100}
		slow: 150ms
		variants: [{name: plain}, {name: checked, policy: {check_before_start: true}}]`)
	if plain, checked := run.Variants[0].PredictedSlowShare, run.Variants[1].PredictedSlowShare; plain == nil || checked != nil {
		t.Errorf("predicted %v without the check and %v with it", plain, checked)
	}
}

func TestTheoryIsSilentWhereBurstsQueue(t *testing.T) {
	t.Parallel()
	run := simulated(t, `
		cluster: {shards: 1, workers: 8}
		chaos: {service: 5ms}
		load: {rate: 5, requests: 100, arrivals: bursts, burst: 100}
		variants: [{name: plain}, {name: random, policy: {balance: random}}]`)
	for _, v := range run.Variants {
		if v.PredictedSlowShare != nil || *v.QueueMean == 0 {
			t.Errorf("%s has a prediction, or no queue (%v ms)", v.Name, *v.QueueMean)
		}
	}
}

func TestTenThousandShards(t *testing.T) {
	t.Parallel()
	simulated(t, `
		cluster: {shards: 10000}
		chaos: {service: {median: 5ms}, faults: [{kind: slow, probability: 0.001, delay: {median: 1s}}]}
		policy: {deadline: 3s}
		load: {rate: 10, requests: 10, warmup: 0, blocks: {planted: 0.5, input_bytes: 40}}
		variants: [{name: plain}, {name: auto, policy: {hedge: auto}}]
		expect: [plain.slow_share == 1, auto.p50_ms < 20, auto.planted > 0]`)
}

func TestAdmissionKeepsAnswersUsefulAtTenTimesCapacity(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		workers int
		work    time.Duration
	}{"one quick worker": {1, 5 * time.Millisecond}, "many slow workers": {16, 60 * time.Millisecond}, "one slow worker": {1, 40 * time.Millisecond}} {
		capacity := float64(3*c.workers) / c.work.Seconds()
		t.Run(name, func(t *testing.T) {
			run := simulated(t, fmt.Sprintf(`
				cluster: {shards: 4, workers: %d}
				chaos: {service: {median: %v, sigma: 0.2}}
				policy: {hedge: auto, failover: true, check_before_start: true, admission: true}
				load: {rate: %.0f, requests: %.0f}
				variants:
				- {name: guarded}
				- {name: open, policy: {admission: false}}
				- {name: calm, load: {rate: %.0f, requests: 3000}}
				expect:
				- guarded.goodput > 0.8 * %.0f
				- guarded.partial_share < 0.01
				- open.goodput < guarded.goodput / 2
				- calm.failed_share < 0.001`,
				c.workers, c.work, 10*capacity, 50*capacity, capacity/2, capacity))
			t.Logf("useful answers: %.0f%% of capacity", 100*run.Variants[0].Goodput/capacity)
		})
	}
}

func TestAdmissionRefusesNobodyForStallsPausesOrAHungNode(t *testing.T) {
	t.Parallel()
	simulated(t, `
		cluster: {shards: 10}
		policy: {hedge: auto, failover: true, check_before_start: true, admission: true}
		load: {rate: 500, requests: 3000}
		variants:
		- {name: stalls, chaos: {faults: [{kind: slow, probability: 0.2, delay: {median: 1s}}]}}
		- {name: pauses, chaos: &pauses {faults: [{kind: pause, every: 2s, shared: true, delay: {median: 300ms}}]}}
		- {name: unguarded, chaos: *pauses, policy: {admission: false}}
		- {name: hung, chaos: {faults: [{kind: blackhole, node: b, from: 2s}]}}
		- {name: frozen, chaos: {faults: [{kind: pause, node: b, from: 2s, delay: {median: 3s}}]}}
		expect:
		- stalls.failed_share == 0 and pauses.failed_share == unguarded.failed_share
		- hung.complete_share == 1
		- frozen.complete_share == 1`)
}

// BenchmarkSimulator reports calls a second at 100 shards, and the heap that is left at
// the end, which must not grow with -benchtime.
func BenchmarkSimulator(b *testing.B) {
	for name, policy := range map[string]string{"plain": "", "auto": "hedge: auto", "tied": "tie: {delay: 1ms}"} {
		b.Run(name, func(b *testing.B) {
			s := inline(b, script.Sim, fmt.Sprintf(`
				cluster: {shards: 100}
				chaos: {service: {median: 5ms, sigma: 0.25}, faults: [{kind: slow, probability: 0.01, delay: {median: 1s}}]}
				policy: {deadline: 3s, %s}
				load: {requests: %d, warmup: 0}`, policy, b.N))
			var memory runtime.MemStats
			_, err := lab.Run(context.Background(), s, lab.Options{Progress: func(_, ended int) {
				if ended == b.N {
					runtime.GC()
					runtime.ReadMemStats(&memory)
				}
			}})
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(100*float64(b.N)/b.Elapsed().Seconds(), "calls/s")
			b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
		})
	}
}
