package advise

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/samples"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/sim"
)

// The simulator draws each attempt's time from the same file and runs the real hedging
// code, budget and all. It shares no formula with the prediction.
const comparison = `
title: Advice against a run
cluster: {shards: 20, replicas: 3, workers: 64}
chaos:
  service: {file: latencies.csv}
policy: {deadline: 3s}
load: {rate: 200, requests: 5000}
variants:
  - name: plain
  - name: fixed
    policy: {hedge: {after: %v, max: %d, budget: %g}}
  - name: learned
    policy: {hedge: {auto: true, after: p%g, budget: %[3]g}}
`

func TestPredictionsHoldInTheSimulator(t *testing.T) {
	t.Run("hey_example.csv", func(t *testing.T) { compareWithSimulator(t, sharedFile(t, "hey_example.csv"), false) })
	t.Run("rare stalls", func(t *testing.T) { compareWithSimulator(t, column(stalling(0.015), 10_000, 1), true) })
	t.Run("common stalls", func(t *testing.T) { compareWithSimulator(t, column(stalling(0.055), 10_000, 1), true) })
	t.Run("a long smooth tail", func(t *testing.T) { compareWithSimulator(t, column(steady(1.6), 20_000, 1), true) })
	t.Run("a shorter one", func(t *testing.T) { compareWithSimulator(t, column(steady(0.8), 20_000, 1), true) })
	t.Run("a short one", func(t *testing.T) { compareWithSimulator(t, column(steady(0.5), 20_000, 1), false) })
}

func compareWithSimulator(t *testing.T, latencies string, wantLearned bool) {
	r, folder := adviseOn(t, latencies, 20), t.TempDir()
	// The simulator adds a round trip to each attempt's time, which a fixed delay must allow for.
	after := r.Plan.delay + 2*sim.NetworkDelay
	for name, text := range map[string]string{
		"latencies.csv": latencies,
		"compare.yaml":  fmt.Sprintf(comparison, after, r.Plan.Max, r.Plan.Budget, cmp.Or(r.Plan.Percentile, policy.AutoPercentile(r.Plan.Budget))),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := lab.Load(filepath.Join(folder, "compare.yaml"), script.Options{Mode: script.Sim, ReadLatencies: samples.Read})
	if err != nil {
		t.Fatal(err)
	}
	run, err := lab.Run(t.Context(), s, lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// The plan leaves the delay to be learned exactly where that does as well as predicted.
	learned := float64(*run.Variants[2].P99) / float64(r.Hedged.P99.Likely)
	if t.Logf("the learned p99 is %.2f times the prediction", learned); (r.Plan.Percentile > 0) != wantLearned || (learned < 1.15) != wantLearned {
		t.Errorf("the plan is %+v", r.Plan)
	}
	for i, want := range []Prediction{r.Plain, r.Hedged} {
		v := run.Variants[i]
		check := func(name string, got *result.Millis, want Estimate) {
			t.Logf("%s %s: simulated %.1f ms, predicted %v", v.Name, name, *got, want)
			if math.Abs(float64(want.Likely)/float64(*got)-1) > 0.10 {
				t.Errorf("%s %s is more than 10%% from the prediction", v.Name, name)
			}
		}
		check("p50", v.P50, want.P50)
		check("p95", v.P95, want.P95)
		check("p99", v.P99, want.P99)
	}
	planned := run.Variants[1]
	if r.Plan.Percentile > 0 {
		planned = run.Variants[2]
	}
	if got := float64(planned.ExtraCalls); math.Abs(r.Plan.ExtraCalls/got-1) > 0.15 {
		t.Errorf("the extra calls were %v, and %v were predicted", got, r.Plan.ExtraCalls)
	}
}
