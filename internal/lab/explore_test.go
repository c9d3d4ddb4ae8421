package lab_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

const smallLesson = `
finding: A hedge helps.
cluster: {shards: 4}
chaos: {service: {median: 5ms, sigma: 0.25}, faults: [{kind: slow, probability: 5%, delay: 1s}]}
policy: {deadline: 3s}
load: {requests: 100}
variants: [{name: plain}, {name: hedged, policy: {preset: service, deadline: 3s, hedge: {after: 10ms}, breaker: false}}]
expect: [plain.slow_share < 19%]`

func parseSmall(t *testing.T, o script.Options) *script.Script {
	t.Helper()
	o.Mode = script.Sim
	s, err := script.Parse("small.yaml", strings.NewReader(smallLesson), o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustExplore(t *testing.T, s *script.Script, e lab.Exploration) *result.Run {
	t.Helper()
	run, err := lab.Explore(t.Context(), s, e, lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestTheValuesOfASweep(t *testing.T) {
	for text, want := range map[string]string{
		"cluster.shards=1..4":                     "1 2 3 4",
		"cluster.shards = 4 .. 1":                 "1 2 3 4",
		"cluster.shards=1..100":                   "1 5 10 15 20 25 30 35 40 45 50 55 60 65 70 75 80 85 90 95 100",
		"cluster.shards=1..200":                   "1 2 3 5 7 10 15 20 30 50 70 100 150 200",
		"cluster.shards=10,1,5":                   "1 5 10",
		"cluster.shards=1..10:4":                  "1 5 9 10",
		"chaos.service.sigma=0..1":                "0 0.05 0.1 0.15 0.2 0.25 0.3 0.35 0.4 0.45 0.5 0.55 0.6 0.65 0.7 0.75 0.8 0.85 0.9 0.95 1",
		"chaos.faults.0.probability=0..0.3%:0.1%": "0% 0.1% 0.2% 0.3%",
		"policy.hedge.after=500 ms..1S:250ms":     "500ms 750ms 1000ms",
		"policy.balance=random, c3":               "random c3",

		"cluster.shards":             "write PATH=FROM..TO",
		"cluster.shards=5":           "write PATH=FROM..TO",
		"cluster.shards=1..201:1":    "201 values",
		"cluster.shards=1..1e15:1":   "more than 200",
		"cluster.shards=1..5:0":      "more than 200",
		"cluster.shards=1..NaN":      "is not a number",
		"seed=1..3":                  "use --seeds",
		"cluster.shards=3..3":        "the same",
		"cluster.shard=1..3":         "shards",
		"policy.deadline=100..200ms": "give every time its unit",
	} {
		var values []string
		sweep, err := lab.ParseSweep(parseSmall(t, script.Options{}), text)
		if err == nil {
			for _, s := range sweep.Scripts() {
				_, value, _ := strings.Cut(s.Options.Set[0], "=")
				values = append(values, value)
			}
		}
		if got := strings.Join(values, " "); got != want && !strings.Contains(strings.TrimPrefix(fmt.Sprint(err), "--sweep "+text), want) {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestEachRunOfAnExplorationIsTheRunThatItsFlagsWouldGive(t *testing.T) {
	const change = "variants.hedged.policy.hedge.after=50ms"
	alone := func(seed uint64, set ...string) result.Repeat {
		return mustRun(t, parseSmall(t, script.Options{Seed: &seed, Set: set})).Brief()
	}
	s := parseSmall(t, script.Options{Set: []string{change}})
	run := mustExplore(t, s, lab.Exploration{Seeds: 6})
	var shares []float64
	for i, seed := range run.Seeds {
		if !reflect.DeepEqual(seed, alone(uint64(1+i), change)) || !reflect.DeepEqual(run.Unchanged.Seeds[i], alone(uint64(1+i))) {
			t.Errorf("the runs on seed %d differ from those by themselves", 1+i)
		}
		shares = append(shares, seed.Variants[0].SlowShare)
	}
	slices.Sort(shares)
	if r := run.Variants[0].Ranges["slow_share"]; *r.Min != shares[0] || *r.Median != shares[2] || *r.Max != shares[5] {
		t.Errorf("the range of %v is %v, %v, %v", shares, *r.Min, *r.Median, *r.Max)
	}
	if shares[0] >= 0.19 || shares[5] < 0.19 || run.Outcome != result.Fail {
		t.Errorf("with the slow shares %v, of which some should fail, the outcome is %s", shares, run.Outcome)
	}

	sweep, err := lab.ParseSweep(s, "variants.hedged.cluster.shards=2..3")
	if err != nil {
		t.Fatal(err)
	}
	for _, point := range mustExplore(t, s, lab.Exploration{Sweep: sweep}).Sweep.Points {
		if !reflect.DeepEqual(point.Repeat, alone(1, change, "variants.hedged.cluster.shards="+point.Value)) {
			t.Errorf("the run with %s shards differs from that by itself", point.Value)
		}
	}
}

func TestRecordedSettingsAreAScriptThatGivesTheSameFigures(t *testing.T) {
	for _, v := range mustRun(t, parseSmall(t, script.Options{Set: []string{"seed=7", "load.rate=50"}})).Variants {
		if again := simulated(t, string(v.Settings)).Variants[0]; !reflect.DeepEqual(again.Figures, v.Figures) {
			t.Errorf("%s gave other figures from %s", v.Name, v.Settings)
		}
	}
}

func TestRecordedSettingsHoldThePolicyScript(t *testing.T) {
	v := simulated(t, `{load: {requests: 100}, policy: {script: "def hedge_after():\n  return None\n"}}`).Variants[0]
	if again := simulated(t, string(v.Settings)).Variants[0]; !strings.Contains(string(v.Settings), "return None") || !reflect.DeepEqual(again, v) {
		t.Errorf("%s does not give the run again", v.Settings)
	}
}

func TestAChangeMayMendALessonThatCannotRun(t *testing.T) {
	const lesson = `{finding: None., load: {requests: 10}, policy: {script: "def hedge_after():\n  print(1)\n  return 1 // 0\n"}}`
	s, err := script.Parse("test.yaml", strings.NewReader(lesson), script.Options{Mode: script.Sim, Set: []string{"policy.script=null"}})
	if err != nil {
		t.Fatal(err)
	}
	run, err := lab.Explore(t.Context(), s, lab.Exploration{}, lab.Options{Print: func(line string) { t.Errorf("it printed %q", line) }})
	if err != nil || run.Outcome != result.Pass || run.Unchanged != nil {
		t.Errorf("got the error %v, or an unchanged run", err)
	}
}

func TestASweepNeverPassesAChallengeThatItMadeEasier(t *testing.T) {
	s := mustLoad(t, "stalls", script.Options{Mode: script.Sim})
	sweep, err := lab.ParseSweep(s, "chaos.faults.0.probability=0,0.001%")
	if err != nil {
		t.Fatal(err)
	}
	run := mustExplore(t, s, lab.Exploration{Sweep: sweep})
	if !run.Broken || slices.ContainsFunc(run.Sweep.Points, func(p result.SweepPoint) bool { return p.Outcome == result.Pass }) {
		t.Errorf("broken is %v, with the reasons %q", run.Broken, run.Reasons)
	}
}

var coverage = flag.Bool("coverage", false, "check the intervals of whole lessons, which takes about ten processor-minutes")

// The long-run value is that of one run a hundred times as long, on a seed of its own.
func TestIntervalsCoverTheLongRunValue(t *testing.T) {
	simulateInParallel(t)
	lessons := map[string]*script.Script{"a busy queue": inline(t, script.Sim, `
		cluster: {shards: 1, replicas: 1, workers: 1}
		chaos: {service: {median: 4.4ms, sigma: 0.5}}
		policy: {deadline: 30s}
		load: {rate: 140, requests: 2000}`)}
	if *coverage {
		for _, name := range []string{"hedge", "storm", "queues"} {
			lessons[name] = mustLoad(t, name, script.Options{Mode: script.Sim})
		}
	}
	for name, s := range lessons {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			long := s.WithSeed(1_000_000)
			for i := range long.Variants {
				long.Variants[i].Load.Requests *= 100
			}
			seeds := mustExplore(t, s, lab.Exploration{Seeds: 100}).Seeds
			for i, truth := range mustRun(t, long).Variants {
				for _, field := range []string{"p50_ms", "p95_ms", "p99_ms", "p999_ms"} {
					value, _ := truth.Field(field)
					covered := 0
					for _, seed := range seeds {
						if low, high, ok := seed.Variants[i].Bounds(field); ok && low <= value && value <= high {
							covered++
						}
					}
					if t.Logf("%s.%s = %v: %d of 100", truth.Name, field, value, covered); covered < 90 {
						t.Errorf("only %d of 100 intervals hold %s.%s = %v", covered, truth.Name, field, value)
					}
				}
			}
		})
	}
}

func TestASweepReadsAFileOfLatenciesOnce(t *testing.T) {
	file := filepath.Join(t.TempDir(), "times.txt")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	reads := 0
	s := mustLoad(t, "tour", script.Options{
		Mode: script.Sim, Set: []string{"chaos.service={file: '" + file + "', unit: ms}"},
		ReadLatencies: func(_, _, _ string) ([]clock.Duration, error) {
			reads++
			return []clock.Duration{clock.Duration(time.Millisecond)}, nil
		},
	})
	sweep, err := lab.ParseSweep(s, "cluster.workers=1..10")
	if err != nil {
		t.Fatal(err)
	}
	if times := sweep.Scripts()[9].Variants[0].Settings.Chaos.Service.Samples; reads != 1 || len(times) != 1 {
		t.Errorf("the file was read %d times, and gave %v", reads, times)
	}
}
