package lab_test

import (
	"flag"
	"fmt"
	"math"
	"testing"

	"github.com/taillight/taillight/internal/lab/result"
)

var wholeGrid = flag.Bool("auto.grid", false, "compare auto with no hedging on every point of the grid, not only its corners")

// autoAgainstPlain runs both on the same random draws, over 100,000 requests to one shard.
func autoAgainstPlain(t *testing.T, workers int, sigma, stalls, utilisation float64, expect string) {
	t.Run(fmt.Sprintf("%d workers, sigma %v, load %v", workers, sigma, utilisation), func(t *testing.T) {
		t.Parallel()
		mean := 0.005*math.Exp(sigma*sigma/2) + stalls
		run := simulated(t, fmt.Sprintf(`
			cluster: {shards: 1, workers: %d}
			chaos: {service: {median: 5ms, sigma: %v}, faults: [{kind: slow, probability: %v, delay: {median: 1s}}]}
			policy: {deadline: 30s}
			load: {rate: %v, requests: 100000, blocks: {transactions: 0}}
			variants: [{name: plain}, {name: auto, policy: {hedge: auto}}]
			expect: [auto.p99_ms <= 1.05 * plain.p99_ms, auto.extra_calls <= 0.051, %s]`,
			workers, sigma, stalls, utilisation*float64(3*workers)/mean, expect))
		plain, auto := run.Variants[0], run.Variants[1]
		t.Logf("p99 %.2f times plain, p99.9 cut %.1f-fold, %.1f%% extra calls", *auto.P99 / *plain.P99, *plain.P999 / *auto.P999, 100*auto.ExtraCalls)
	})
}

func TestAutoIsHarmlessWithoutStalls(t *testing.T) {
	t.Parallel()
	workers, sigmas, loads := []int{1}, []float64{0.25}, []float64{0.1, 0.8, 0.95}
	if *wholeGrid {
		workers, sigmas, loads = []int{1, 4, 16}, []float64{0, 0.25, 0.5, 1}, []float64{0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95}
	}
	for _, w := range workers {
		for _, sigma := range sigmas {
			for _, load := range loads {
				autoAgainstPlain(t, w, sigma, 0, load, fmt.Sprintf("abs(plain.utilisation - %v) < 0.02", load))
			}
		}
	}
}

func TestAutoCutsStallsTenfold(t *testing.T) {
	t.Parallel()
	workers, loads := []int{4}, []float64{0.1, 0.8}
	if *wholeGrid {
		workers, loads = []int{4, 16, 64}, []float64{0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95}
	}
	for _, w := range workers {
		for _, load := range loads {
			autoAgainstPlain(t, w, 0.25, 0.01, load, "auto.p999_ms < plain.p999_ms / 10")
		}
	}
}

// The work goes from 5 ms to 55 and back. A delay that was tuned for 5 hedges every call
// in the slow stretch, and one that was tuned for 55 is late in the others.
func TestAutoFollowsAShiftingMedian(t *testing.T) {
	t.Parallel()
	run := simulated(t, `
		cluster: {shards: 5}
		chaos:
		  service: {median: 5ms, sigma: 0.25}
		  faults:
		  - {kind: slow, probability: 0.01, delay: {median: 1s}}
		  - {kind: slow, from: 20s, until: 40s, delay: {median: 50ms, sigma: 0.1}}
		policy: {deadline: 3s}
		load: {rate: 300, requests: 18000, warmup: 0}
		variants:
		- {name: auto, policy: {hedge: auto}}
		- {name: short, policy: {hedge: {after: 10ms}}}
		- {name: long, policy: {hedge: {after: 80ms}}}
		expect: [auto.extra_calls <= 0.05, auto.slow_share < 0.002, short.extra_calls > 0.3]`)
	auto, long := run.Variants[0].Timeline, run.Variants[2].Timeline
	for _, second := range []int{15, 45, 55} {
		if *auto[second].P99 > *long[second].P99/3 {
			t.Errorf("at %d s, auto's p99 is %v and the long delay's %v", second, *auto[second].P99, *long[second].P99)
		}
	}
	// A stalled call waits twice the median, and its hedge then takes about the median again.
	if p99 := *auto[35].P99; p99 > 3.5*55 {
		t.Errorf("in the slow stretch, auto's p99 is %v ms", p99)
	}
}

// A replica that only fails is never slow, which must not make the others look sick.
func TestAutoFollowsASlowdownWhileANodeFails(t *testing.T) {
	t.Parallel()
	simulated(t, `
		cluster: {shards: 5}
		chaos:
		  service: {median: 5ms, sigma: 0.25}
		  faults:
		  - {kind: error, node: c}
		  - {kind: slow, probability: 0.01, delay: {median: 1s}}
		  - {kind: slow, from: 5s, delay: {median: 50ms, sigma: 0.1}}
		policy: {deadline: 3s, hedge: auto, failover: true}
		load: {rate: 100, requests: 3000, warmup: 1500}
		expect: [base.slow_share < 0.005, base.hedges_withheld < 0.01]`)
}

// A delay that is tuned by hand is no better for rare stalls. It wins where its owner will pay more than 5%.
func TestAFixedDelayCanBeatAuto(t *testing.T) {
	t.Parallel()
	run := simulated(t, `
		cluster: {shards: 1}
		chaos: {service: {median: 5ms, sigma: 0.25}}
		policy: {deadline: 3s}
		load: {requests: 30000}
		variants:
		- {name: rare_auto, policy: {hedge: auto}, chaos: {faults: &rare [{kind: slow, probability: 0.002, delay: {median: 1s}}]}}
		- {name: rare_fixed, policy: {hedge: {after: 12ms}}, chaos: {faults: *rare}}
		- {name: common_auto, policy: {hedge: auto}, chaos: {faults: &common [{kind: slow, probability: 0.1, delay: {median: 1s}}]}}
		- {name: common_fixed, policy: {hedge: {after: 10ms, max: 2}}, chaos: {faults: *common}}
		expect:
		- rare_auto.extra_calls < rare_fixed.extra_calls + 0.005
		- rare_auto.p999_ms < 1.5 * rare_fixed.p999_ms
		- common_fixed.p99_ms < common_auto.p99_ms / 10`)
	for _, v := range run.Variants {
		t.Logf("%s: p99 %v ms, p99.9 %v ms, %.1f%% extra calls", v.Name, *v.P99, *v.P999, 100*v.ExtraCalls)
	}
}

func TestHedgingWorksWithOneNodeAlwaysSlow(t *testing.T) {
	t.Parallel()
	simulated(t, `
		chaos:
		  service: {median: 5ms, sigma: 0.25}
		  faults:
		  - {kind: slow, probability: 0.01, delay: {median: 1s}}
		  - {kind: slow, node: a, delay: {median: 300ms}}
		policy: {deadline: 3s, hedge: auto}
		cluster: {shards: 10}
		load: {requests: 4000, warmup: 2000}
		slow: 200ms
		variants: [{name: quiet, load: {rate: 20}}, {name: busy, load: {rate: 1000}}]
		expect:
		- quiet.slow_share < 0.01 && quiet.p95_ms < 30 && quiet.extra_calls <= 0.052
		- busy.slow_share < 0.01 && busy.p95_ms < 30 && busy.extra_calls <= 0.052`)
}

func TestTheBudgetHoldsWhenEverythingSlowsDown(t *testing.T) {
	t.Parallel()
	simulated(t, `
		chaos: {service: {median: 5ms, sigma: 0.25}, faults: [{kind: slow, from: 1s, delay: {median: 100ms, sigma: 0.5}}]}
		policy: {deadline: 3s}
		cluster: {shards: 10}
		variants:
		- {name: fixed, policy: {hedge: {after: 10ms, budget: 0.05}}}
		- {name: auto, policy: {hedge: auto}}
		- {name: none, policy: {hedge: {after: 10ms, budget: 0}}}
		expect:
		- fixed.extra_calls > 0.04 && fixed.extra_calls <= 0.055 && fixed.hedges_withheld > 0.5
		- auto.extra_calls <= 0.055
		- none.extra_calls == 0 && none.complete_share == 1`)
}

// slowNode has 50 shards, and node b three times slower until it recovers. The work is long beside a machine's own noise.
func slowNode(recovers, rest string) string {
	return `
		cluster: {shards: 50}
		chaos: {service: {median: 20ms, sigma: 0.25}}
		policy: {preset: service}
		variants:
		- {name: healthy}
		- {name: sick, chaos: {faults: [{kind: slow, node: b, delay: {median: 40ms, sigma: 0.25}, until: ` + recovers + `}]}}
		` + rest
}

const slowNodeIsTamed = `load: {rate: 100, requests: 1500, warmup: 100, blocks: {transactions: 0}}
		expect: [sick.p50_ms < 1.15 * healthy.p50_ms, sick.p99_ms < 1.15 * healthy.p99_ms, sick.extra_calls <= 2%, healthy.extra_calls <= 0.5%]`

func TestTheServiceAvoidsASlowNode(t *testing.T) {
	t.Parallel()
	simulated(t, slowNode("1h", slowNodeIsTamed))
}

// recoveredLoad lasts 7.5 s, so each slice of its evidence has a quarter of a second.
const recoveredLoad = `load: {rate: 100, arrivals: steady, warmup: 0, requests: 750, blocks: {transactions: 0}}`

// wantNodeBack checks that node b, which recovers at 2 s, gets few calls until then, and about its third from 4 s on.
func wantNodeBack(t *testing.T, run *result.Run) {
	t.Helper()
	all := run.Variants[1].Evidence.Services[0]
	share := func(from, to int) float64 {
		return float64(all.Nodes[1].Between(from, to).Calls) / float64(all.Between(from, to).Calls)
	}
	before, after := share(2, 8), share(16, len(all.Timeline))
	if t.Logf("node b got %.2f of the first attempts while it was slow, and then %.2f", before, after); !(before < 0.1 && after > 0.27) {
		t.Fail()
	}
}

func TestANodeIsBackInUseSoonAfterItRecovers(t *testing.T) {
	t.Parallel()
	wantNodeBack(t, simulated(t, slowNode("2s", recoveredLoad)))
}
