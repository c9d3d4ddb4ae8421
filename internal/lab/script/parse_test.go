package script

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab/samples"
)

const ms = clock.Duration(time.Millisecond)

const example = `title: Hedging at fan-out 100
seed: 7
cluster: {shards: 100, replicas: 3, workers: 64}   # workers per replica
chaos:
  service: {median: 5ms, sigma: 0.25}              # lognormal; without sigma, constant
  faults:
    - {kind: slow, probability: 0.01, delay: {median: 1s}}
policy:
  deadline: 3s
load: {rate: 200, requests: 2000, arrivals: poisson}
slow: 500ms
variants:
  - name: plain
  - name: hedged
    policy: {hedge: {after: 10ms, max: 1, budget: 0.05}}
  - name: auto
    policy: {hedge: auto}
  - name: tied
    policy: {tie: {delay: 1ms}}
  - name: partial
    policy: {shard_deadline: 50ms}
expect:
  - plain.slow_share > 0.55
  - hedged.p95_ms < plain.p95_ms / 10
`

func mustParse(t *testing.T, text string, o Options) *Script {
	t.Helper()
	s, err := Parse("dir/s.yaml", strings.NewReader(text), o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\ngot  %+v\nwant %+v", what, got, want)
	}
}

func TestExample(t *testing.T) {
	variant := func(name string, remedy func(*fanout.Policy)) Variant {
		s := fanout.BaselineSettings()
		s.Seed, s.Cluster.Shards, s.Policy.Deadline = 7, 100, 3000*ms
		s.Chaos = chaos.Config{
			Service: chaos.Distribution{Median: 5 * ms, Sigma: 0.25},
			Faults:  []chaos.Fault{{Kind: chaos.Slow, Probability: new(0.01), Delay: chaos.Distribution{Median: 1000 * ms}}},
		}
		remedy(&s.Policy)
		return Variant{Name: name, Settings: s, Slow: 500 * ms, Load: Load{
			Rate: 200, Requests: 2000, Warmup: 200, Arrivals: Poisson, Burst: 10, Clients: 1,
			Blocks: Blocks{InputBytes: 100, Planted: 0.05},
		}}
	}
	equal(t, "script", mustParse(t, example, Options{}), &Script{
		Name: "s", File: "dir/s.yaml", Source: example, Mode: Live, Heading: Heading{Seed: 7, Title: "Hedging at fan-out 100", Picture: Percentiles},
		samples: map[latencySource][]clock.Duration{},
		Variants: []Variant{
			variant("plain", func(*fanout.Policy) {}),
			variant("hedged", func(p *fanout.Policy) {
				p.Hedge = &fanout.Hedge{After: fanout.After{Time: 10 * ms}, Max: 1, Budget: new(0.05)}
			}),
			variant("auto", func(p *fanout.Policy) { p.Hedge = fanout.AutoHedge() }),
			variant("tied", func(p *fanout.Policy) { p.Tie = &fanout.Tie{Delay: ms} }),
			variant("partial", func(p *fanout.Policy) { p.ShardDeadline = 50 * ms }),
		},
		Expect: []Expectation{{"plain.slow_share > 0.55"}, {"hedged.p95_ms < plain.p95_ms / 10"}},
	})
}

func TestDefaults(t *testing.T) {
	s := mustParse(t, "version: 1", Options{})
	equal(t, "title", s.Title, "s")
	equal(t, "name", s.Variants[0].Name, "base")
	equal(t, "settings", s.Variants[0].Settings, fanout.BaselineSettings())
	for text, want := range map[string]int{"{requests: 55}": 5, "{requests: 100000}": 2000, "{warmup: 0}": 0, "{warmup: 9}": 9} {
		equal(t, "warm-up of "+text, mustParse(t, "load: "+text, Options{}).Variants[0].Load.Warmup, want)
	}
	for text, want := range map[string]int{"{replicas: 3}": 0, "{replicas: 5}": 5, "{nodes: 9}": 9} {
		equal(t, "nodes of "+text, mustParse(t, "cluster: "+text, Options{}).Variants[0].Settings.Cluster.Nodes, want)
	}
}

func TestVariantsMerge(t *testing.T) {
	s := mustParse(t, `
chaos:
  service: {median: 5ms, sigma: 0.25}
  faults: [{kind: error}, {kind: blackhole}]
policy: {deadline: 1s, tie: on, hedge: {after: 10ms, budget: 0.1}}
variants:
  - {name: deep, chaos: {service: {median: 9ms}}, policy: {hedge: {max: 2}}}
  - {name: list, chaos: {faults: [{kind: error, node: B}]}}
  - {name: removed, chaos: {faults: null}, policy: {deadline: ~, tie: null, hedge: {budget: null}}}
  - {name: switched, chaos: {service: 2ms, faults: low}, policy: {hedge: off, tie: false}}
  - {name: untouched}
`, Options{})
	deep, list, removed, switched, untouched :=
		s.Variants[0].Settings, s.Variants[1].Settings, s.Variants[2].Settings, s.Variants[3].Settings, s.Variants[4].Settings
	after := fanout.After{Time: 10 * ms}
	equal(t, "deep distribution", deep.Chaos.Service, chaos.Distribution{Median: 9 * ms, Sigma: 0.25})
	equal(t, "deep hedge", deep.Policy.Hedge, &fanout.Hedge{After: after, Max: 2, Budget: new(0.1)})
	equal(t, "list", list.Chaos.Faults, []chaos.Fault{{Kind: chaos.Error, Node: "b"}})
	want := fanout.BaselineSettings().Policy
	want.Hedge = &fanout.Hedge{After: after, Max: 1}
	equal(t, "removed", removed.Policy, want)
	equal(t, "removed faults", removed.Chaos.Faults, nil)
	equal(t, "switched", switched.Chaos, chaos.Config{Service: chaos.Distribution{Median: 2 * ms}, Faults: chaos.Presets()[1].Config.Faults})
	equal(t, "switched off", switched.Policy.Hedge == nil && switched.Policy.Tie == nil, true)
	equal(t, "untouched hedge", untouched.Policy.Hedge, &fanout.Hedge{After: after, Max: 1, Budget: new(0.1)})
	equal(t, "untouched tie", untouched.Policy.Tie, &fanout.Tie{Delay: ms})
}

func TestModes(t *testing.T) {
	const text = `
load: {rate: 50, requests: 100}
live: {note: Short., expect: [both.p50_ms < 2]}
sim: {load: {requests: 9000}, expect: [twin.p50_ms < 3]}
variants:
  - {name: both}
  - {name: own, load: {requests: 7}}
  - {name: twin, only: sim, cluster: {shards: 10000}}
  - {name: twin, only: live, policy: {breaker: true}}
expect: [both.p50_ms < 1]
`
	live, sim := mustParse(t, text, Options{Mode: Live}), mustParse(t, text, Options{Mode: Sim})
	equal(t, "notes", []string{live.Note, sim.Note}, []string{"Short.", ""})
	equal(t, "live expectations", live.Expect, []Expectation{{"both.p50_ms < 1"}, {"both.p50_ms < 2"}})
	equal(t, "sim expectations", sim.Expect, []Expectation{{"both.p50_ms < 1"}, {"twin.p50_ms < 3"}})
	equal(t, "requests", []int{live.Variants[0].Load.Requests, sim.Variants[0].Load.Requests, sim.Variants[1].Load.Requests}, []int{100, 9000, 7})
	equal(t, "rate", sim.Variants[0].Load.Rate, 50)
	equal(t, "shards", []int{live.Variants[2].Settings.Cluster.Shards, sim.Variants[2].Settings.Cluster.Shards}, []int{20, 10000})
}

func TestSet(t *testing.T) {
	s := mustParse(t, example+"sim: {cluster: {shards: 3}}\n", Options{Mode: Sim, Set: []string{
		"cluster.shards=5", "Variants.Auto.cluster.shards = 6", "policy.shard-deadline=70 ms", "seed=9", "expect=[]",
		"variants.tied.chaos.faults=[]", "chaos.faults[0].probability=2%", "load={requests: 500}",
		"variants.hedged.policy.hedge.after=P99", "variants.auto.policy.hedge.max=2", "variants.tied.policy.tie=null",
	}})
	plain, hedged, auto, tied, partial := s.Variants[0], s.Variants[1].Settings, s.Variants[2].Settings, s.Variants[3].Settings, s.Variants[4].Settings
	equal(t, "shards", []int{hedged.Cluster.Shards, auto.Cluster.Shards}, []int{5, 6})
	equal(t, "over a variant's own", partial.Policy.ShardDeadline, 70*ms)
	equal(t, "seeds", []uint64{s.Seed, tied.Seed}, []uint64{9, 9})
	equal(t, "expectations", s.Expect, nil)
	equal(t, "item", *partial.Chaos.Faults[0].Probability, 0.02)
	equal(t, "list without that item", len(tied.Chaos.Faults), 0)
	equal(t, "mapping", []float64{plain.Load.Rate, float64(plain.Load.Requests), float64(plain.Load.Warmup)}, []float64{200, 500, 50})
	equal(t, "one key", hedged.Policy.Hedge, &fanout.Hedge{After: fanout.After{Percentile: 99}, Max: 1, Budget: new(0.05)})
	equal(t, "below auto", auto.Policy.Hedge, fanout.AutoHedge())
	equal(t, "null", tied.Policy.Tie, nil)

	s = mustParse(t, example, Options{Seed: new(uint64(0)), Set: []string{"seed=9"}})
	equal(t, "--seed", []uint64{s.Seed, s.Variants[4].Settings.Seed}, []uint64{0, 0})
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(example, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if _, err := zipper.Write([]byte(example)); err != nil || zipper.Close() != nil {
		t.Fatal("cannot zip", err)
	}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(example) }
	want := mustParse(t, example, Options{})
	for name, text := range map[string]string{
		"byte order mark": "\ufeff" + example,
		"UTF-16 LE":       utf16(unicode.LittleEndian),
		"UTF-16 BE":       utf16(unicode.BigEndian),
		"gzip":            zipped.String(),
		"CRLF":            edit("\n", "\r\n"),
		"CR":              edit("\n", "\r"),
		"blank lines":     edit("\n", " \t\n\t\n"),
		"no last newline": strings.TrimSpace(example),
		"document marks":  "# mine\n---\n" + example + "...\n",
		"directive":       "%YAML 1.2\n---\n" + example,
		"tab indents":     edit("\n    ", "\n\t\t", "\n  ", "\n\t"),
		"tab and spaces":  edit("\n    ", "\n\t  ", "\n  ", "\n\t"),
		"tab after colon": edit(": ", ":\t"),
		"tight braces":    edit("shards: 100", "shards:100"),
		"tab after dash":  edit("- ", "-\t"),
		"no-break spaces": edit("  ", "\u00a0\u00a0", "5ms", "5\u00a0ms", "seed: ", "seed:\u00a0"),
		"letter case":     edit("cluster", "Cluster", "shards", "SHARDS", "kind: slow", "Kind: Slow", "poisson", "Poisson", "hedge: auto", "hedge: AUTO", "10ms", "10MS"),
		"key separators":  edit("shard_deadline", "shard-deadline"),
		"percentages":     edit("0.01", "1%", "0.05", "5 %"),
		"spaced times":    edit("5ms", "5 ms", "1s", "1 s", "50ms", "0.05 s"),
		"quotes":          edit("5ms", `"5ms"`, "shards: 100", `"shards": '100'`, "2000", `"2,000"`),
		"other numbers":   edit("2000", "2_000", "200,", "2e2,", "64", "064"),
		"anchors":         edit("service: {", "service: &s {", "delay: {median: 1s}", "delay: {<<: *s, median: 1s, sigma: 0}"),
	} {
		t.Run(name, func(t *testing.T) {
			got := mustParse(t, text, Options{})
			got.Source = example
			equal(t, "script", got, want)
		})
	}
}

func TestPercentageIsTheSameNumber(t *testing.T) {
	for text, want := range map[string]float64{"2.8%": 0.028, "0.07%": 0.0007, "100%": 1} {
		got, _ := readNumber(text)
		equal(t, text, got, want)
	}
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"times.txt": "1\n2\n3\n", "blocks.json": "{}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const text = "chaos: {service: {file: times.txt, unit: ms}}\nload: {blocks: {file: blocks.json}}\n"
	options := Options{Dir: dir, ReadLatencies: samples.Read}
	s := mustParse(t, text, options)
	v := s.Variants[0]
	equal(t, "files", s.Files, []string{filepath.Join(dir, "times.txt"), filepath.Join(dir, "blocks.json")})
	wantMistakes(t, text, Options{Dir: dir}, "chaos.service.file is not allowed")
	equal(t, "samples", slices.Sorted(slices.Values(v.Settings.Chaos.Service.Samples)), []clock.Duration{ms, 2 * ms, 3 * ms})
	equal(t, "blocks", v.Load.Blocks.File, filepath.Join(dir, "blocks.json"))

	wantMistakes(t, text, Options{Dir: dir, NoFiles: true}, "s.yaml:1: chaos.service.file is not allowed", "s.yaml:2: load.blocks.file is not allowed")
	wantMistakes(t, "slow: 1s", Options{NoFiles: true, Set: []string{"load.blocks.file=" + dir}}, "load.blocks.file is not allowed")
	wantMistakes(t, "chaos: {service: {file: times.txt}}", options, "does not state its unit; beside it, put unit:")
	wantMistakes(t, "chaos: {service: {file: times.txt, median: 1ms}}", options, "either a file or its own times")
	wantMistakes(t, "chaos: {service: {file: blocks.json}}", options, "s.yaml:1: chaos.service.file cannot be read")
	wantMistakes(t, "\nload: {blocks: {file: gone}}", options, "s.yaml:2: load.blocks.file ("+filepath.Join(dir, "gone")+") cannot be opened")

	t.Chdir(dir)
	v = mustParse(t, example, Options{Dir: "elsewhere", ReadLatencies: samples.Read, Set: []string{"chaos.service={file: times.txt, unit: s}"}}).Variants[0]
	equal(t, "a flag's file, over a lognormal distribution", v.Settings.Chaos.Service.Mean(), 2*time.Second)
}
