package script

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/lab/result"
)

// wantMistakes checks that there are just these mistakes, each given by a part of its text.
func wantMistakes(t *testing.T, text string, o Options, want ...string) {
	t.Helper()
	_, err := Parse("s.yaml", strings.NewReader(text), o)
	got, _ := errors.AsType[Mistakes](err)
	if len(got) != len(want) {
		t.Errorf("%.80q: got %v\nwant %q", text, err, want)
		return
	}
	for i, m := range got {
		if line := m.Error(); !strings.Contains(line, want[i]) {
			t.Errorf("%.80q:\ngot  %s\nwant %s", text, line, want[i])
		}
	}
}

func TestEveryMistakeAtOnce(t *testing.T) {
	wantMistakes(t, `title: Mistakes
cluster:
  shardz: 10
  workers: 0
chaos:
  service: {median: 5, sigma: 0.2}
  faults:
    - kind: slwo
    - kind: slow
      probability: 5
      delay: 1s
load: {arrivals: random}
variants:
  - name: plain
  - name: hedged
    policy:
      hedge: {after: 250ms}
expect:
  - plane.p99_ms < 5
  - plain.p98_ms < 5
`, Options{},
		`s.yaml:3: cluster has no key "shardz"; choose from nodes, shards, replicas, workers, queue`,
		`s.yaml:4: cluster.workers (0) must be from 1 to 4096`,
		`s.yaml:6: chaos.service.median cannot be read: "5" is not a time`,
		`s.yaml:8: chaos.faults.0.kind ("slwo") is unknown; choose from slow, error, blackhole`,
		`s.yaml:10: chaos.faults.1.probability (5) must be from 0 to 1`,
		`s.yaml:12: load.arrivals ("random") is unknown; choose from poisson, steady, bursts, closed`,
		`s.yaml:17: policy.hedge.after (250ms) must be below policy.deadline (200ms) (in hedged)`,
		`s.yaml:19: this run has no variant "plane"; choose from plain, hedged`,
		`s.yaml:20: a result has no field "p98_ms"; choose from shards, requests`,
	)
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "s.yaml: the script is empty",
		"# nothing\n":                  "s.yaml: the script is empty",
		"just words":                   "must be a mapping; its keys are version, title",
		"title: \xff":                  "save it as UTF-8",
		"t\x00i\x00":                   "save it as UTF-8",
		"version: 2\nnovelty: 1":       "s.yaml:1: the script is of version 2",
		"seed: 1\ncluster: {shards: 1": "s.yaml:2: this is not valid YAML",
		"seed: 1\ntitle: a: b":         "s.yaml:2: this is not valid YAML",
		"seed: 1\nSeed: 2":             `s.yaml:2: "seed" is given twice`,
		"seed: 1\n---\nseed: 2":        "s.yaml:2: a second document",
		"load:\n  retry:\n\tmax: 1\n    budget: 1": "a tab counts as two spaces",
		"seed: *x":                                  "has no anchor",
		"seed: -1":                                  "must be a whole number, 0 or more",
		"title: [a]":                                "must be text",
		"picture: pie":                              "choose from percentiles",
		"show: [p50_ms, speed]":                     `show.1 ("speed") is unknown; choose from shards`,
		"cluster: 5":                                "must be a mapping; its keys are nodes",
		"cluster: {shards=5}":                       "with a colon and a space",
		"cluster.shards: 5":                         "dotted paths are for --set",
		"shards: 5":                                 "it belongs under cluster",
		"cluster: {shards: 1.5}":                    "must be a whole number",
		"cluster: {shards: 1e30}":                   "far too large",
		"cluster: {shards: 1001}":                   "must be from 1 to 1000",
		"cluster: {nodes: 27}":                      "must be from 1 to 26",
		"cluster: {nodes: 2}":                       "cluster.replicas (3) must be at most the number of nodes (2)",
		"load: {requests: 2,000}":                   "a comma ends the value",
		"load:\n  rate: 0,050":                      "must be a number",
		"load:\n  requests: 2.000":                  "could be 2 or 2000",
		"load: {rate: .nan}":                        "must be a number",
		"cluster: {aggregators: 2}":                 "needs --sim",
		"chaos: {service: {pareto: 2ms}}":           "needs alpha",
		"chaos: {service: {pareto: 2ms, alpha: 1}}": "must be from 1.1 to 100",
		"chaos: {service: {exponential: 2ms, median: 1ms}}":     "takes only one of",
		"chaos: {faults: [{kind: slow, factor: 3}]}":            "no planned work to multiply",
		"chaos: {faults: [{kind: slow, delay: 1s, every: 1s}]}": "needs a probability",
		"chaos: {faults: [{kind: error, shard: []}]}":           "lists no shard",
		"chaos: {faults: [{kind: error, shard: [1, 20]}]}":      "(20) must be from 0 to 19",
		"load: {phases: [{rate: 5}]}":                           "needs a length",
		"load: {phases: [{for: 2h, rate: 0}]}":                  "would take 7211 s",
		"load: {retry: {max: 11}}":                              "must be from 0 to 10",
		"load: {rate: 0}":                                       "must be from 0.01 to 1000000",
		"load: {rate: 1, requests: 4000}":                       "would take 4400 s; the most is 3600 s",
		"load: {blocks: {input_bytes: 1e6}}":                    "the most is 32 MiB",
		"load: {blocks: {huge_share: 1%}}":                      "needs huge_bytes",
		"policy: {cancel: maybe}":                               "must be true or false",
		"policy: {hedge: 10ms}":                                 "must be auto, off, or a mapping",
		"policy: {hedge: {after: p101}}":                        "not a percentile from p1 to p99.9",
		"chaos: {faults: extreme}":                              "choose from off, low, medium, high",
		"chaos: {service: {unit: ms}}":                          "but no file",
		"chaos: {faults: [{delay: 1s}]}":                        "kind",
		"chaos: {faults: [{kind: slow}]}":                       "delay is needed",
		"sim: {load: {ratee: 1}}":                               `sim.load has no key "ratee"`,
		"variants: [{policy: {}}]":                              "needs a name",
		"variants: [{name: a, seed: 2}]":                        `has no key "seed"`,
		"variants: [{name: a-b}]":                               "cannot name a variant",
		"variants: [{name: not}]":                               "cannot name a variant",
		"variants: [{name: a}, {name: A}]":                      "already a variant",
		"variants: [{name: a, only: sim}]":                      "no variant is for a live run",
		"expect: [p99_ms < 5]":                                  "p99_ms is not a number, VARIANT.FIELD",
		"expect: [base.p99_ms]":                                 "expected bool",
		"expect: [base.p99_ms < 5ms]":                           "is not an expectation",
		"expect: [1 < 2]":                                       "reads no figure",
		"expect: ['base.shards in 1..9999999']":                 "is not a number",
		"expect: ['len(repeat(\"a\", 9)) > base.shards']":       "is not a number",
		"cluster: {shards: 1000}\npolicy: {deadline: 1m}\nload: {rate: 1e5, requests: 1e6}": "calls open at once",
	} {
		wantMistakes(t, text, Options{}, want)
	}
}

func TestSimulationHasItsOwnLimits(t *testing.T) {
	sim := Options{Mode: Sim}
	mustParse(t, "cluster: {shards: 10000}\nload: {requests: 100000000}", sim)
	wantMistakes(t, "cluster: {shards: 10001}", sim, "must be from 1 to 10000")
	wantMistakes(t, "load: {requests: 100000001}", sim, "must be from 1 to 100000000")
}

func TestMistakesInSet(t *testing.T) {
	for set, want := range map[string]string{
		"cluster.shards":               "write PATH=VALUE",
		"cluster.shards=":              "write PATH=VALUE",
		"cluster..shards=1":            "write PATH=VALUE",
		"shards=5":                     `a path cannot begin with "shards" (it belongs under cluster); choose from title`,
		"cluster.shardz=5":             `cluster has no key "shardz"; choose from nodes`,
		"cluster.shards=many":          `cluster.shards ("many") must be a whole number`,
		"cluster.shards=0":             "cluster.shards (0) must be from 1 to 1000",
		"cluster.shards.x=1":           "cluster.shards (a mapping) must be a whole number",
		"cluster={":                    "this is not valid YAML",
		"chaos.faults.1.probability=1": "chaos.faults has no item 1",
		"chaos.faults.probability=1":   "chaos.faults has no item probability",
		"variants.nobody.slow=1s":      "write variants.NAME.PATH=VALUE; for the name, choose from plain, hedged",
		"variants.plain.seed=1":        `a path cannot begin with "seed"`,
		"expect=plain.speed > 1":       `a result has no field "speed"`,
	} {
		wantMistakes(t, example, Options{Set: []string{set}}, "--set "+set+": "+want)
	}
}

func TestScriptsBeyondTheLimitsAreRefused(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 20))
	}
	var variants, keys strings.Builder
	for i := range 100 {
		fmt.Fprintf(&variants, "- name: v%d\n", i)
		fmt.Fprintf(&keys, "k%d: 1\n", i)
	}
	for text, want := range map[string]string{
		strings.Repeat("# padding\n", maxBytes/9): "larger than the limit of 256 KiB",
		"a: " + strings.Repeat("[", 20_000):       "nested more than 16 deep",
		strings.Repeat("- ", 20_000):              "nested more than 16 deep",
		"a: &a [*a]":                              "nested more than 16 deep",
		strings.Repeat("-\n", 60_000):             "more than 50000 values and signs",
		strings.Repeat("a: 1\n", 10_000):          "more than 2000 keys",
		laughs:                                    "more than 100000 values",
		keys.String():                             "more than 64 keys",
		"variants:\n" + variants.String():         "there are 100 variants; the most is 32",
		"expect:\n" + strings.Repeat("- base.shards > 0\n", 201):      "the most is 200",
		"expect: base.shards > " + strings.Repeat("1 + ", 1000) + "1": "longer than 1000 characters",
	} {
		wantMistakes(t, text, Options{}, want)
	}
}

// FuzzParse checks that any text gives either mistakes or a script that is safe to run.
func FuzzParse(f *testing.F) {
	f.Add(example, "chaos.faults.0.probability=2%", false)
	f.Add("a: &a {b: [1, *a]}\n<<: *a\n? x\n: !!str y\nexplain: |\n  text\n", "variants.base.load={rate: 1}", true)
	f.Add("live: {expect: [abs(base.p50_ms) > 1%]}\nchaos: {faults: low, service: {samples: [1ms]}}", "policy.tie=on", false)
	f.Fuzz(func(t *testing.T, text, set string, sim bool) {
		o := Options{Mode: map[bool]Mode{false: Live, true: Sim}[sim], NoFiles: true}
		if set != "" {
			o.Set = []string{set}
		}
		s, err := Parse("s.yaml", strings.NewReader(text), o)
		if err != nil {
			if ms, _ := errors.AsType[Mistakes](err); len(ms) == 0 {
				t.Fatalf("an error without mistakes: %v", err)
			}
			return
		}
		if len(s.Variants) == 0 {
			t.Fatal("a script without variants")
		}
		var results []result.Variant
		for _, v := range s.Variants {
			if problems := v.validate(o.Mode); problems != nil {
				t.Fatal(problems)
			}
			results = append(results, result.Variant{Name: v.Name})
		}
		for _, e := range s.Expect {
			if check := e.Check(results); !strings.Contains(check.Saw, " = ") {
				t.Fatalf("%q read no figure: %s", e.Text, check.Saw)
			}
		}
	})
}

func TestASimulationThatIsSureToFillTheMemoryIsRefused(t *testing.T) {
	const overloaded = "cluster: {shards: 100, workers: 1}\nchaos: {service: 1s}\npolicy: {cancel: false}\nload: {rate: 1000, requests: 50000}"
	wantMistakes(t, overloaded, Options{Mode: Sim}, "s.yaml:4: load.rate (1000) is more than the workers can do")
	for _, remedy := range []string{"policy.cancel=true", "cluster.queue=1000", "load.requests=2000", "load.rate=2"} {
		mustParse(t, overloaded, Options{Mode: Sim, Set: []string{remedy}})
	}
	wantMistakes(t, "cluster: {shards: 10000, aggregators: 1000}", Options{Mode: Sim}, "aggregators × shards × replicas")
}
