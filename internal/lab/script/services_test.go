package script

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// chain returns so many services, each of which calls the next.
func chain(n int, keys string) string {
	text := "request: [s1]\nservices:\n"
	for i := 1; i < n; i++ {
		text += fmt.Sprintf("  s%d: {calls: [s%d], %s}\n", i, i+1, keys)
	}
	return text + fmt.Sprintf("  s%d: {%s}\n", n, keys)
}

func TestMistakesInServices(t *testing.T) {
	const two = "request: [a, b]\nservices:\n  a: {}\n"
	for text, want := range map[string]string{
		"services: {a: {}}\nrequest:\n- a\n- [a,\n  c]": `:5: request.1.1 ("c") is no service; choose from a`,
		"request: [a]":                                                            `:1: request.0 ("a") is no service; describe it under services`,
		"services: {a: {}}":                                                       ":1: services needs request beside it",
		"services: [a]\nrequest: a":                                               ":1: services (a list) must be a mapping from names",
		"services: {a: {}}\nrequest: [[a, [a]]]":                                  ":2: request.0.1 is a list inside a step",
		"services: {a.b: {}}\nrequest: a.b":                                       "cannot name a service",
		"services: {a: {}}\nrequest: [{service: a, optional: true}]":              "it belongs to a service",
		two + "  b: {fallback: z}":                                                `:4: services.b.fallback ("z") is no service`,
		two + "  b: {}\n  c: {}":                                                  ":5: no variant uses the service c",
		two + "  b: {calls: [c]}\n  c: {fallback: b}":                             ":4: services.b.calls makes a cycle: b → c → b",
		two + "  b: {fallback: b}":                                                ":4: services.b.fallback makes a cycle: b → b",
		two + "  b:\n    shards: 3\n    quorum: 4":                                ":6: services.b.quorum (4) must be from 1 to the shards that are asked (3)",
		two + "  b: {shards: 3, fanout: 4}":                                       ":4: services.b.fanout (4) must be from 1 to its shards (3)",
		two + "  b: {shards: 3, skew: 1}":                                         ":4: services.b.skew needs fanout",
		two + "  b: {workers: 0}":                                                 ":4: services.b.workers (0) must be from 1",
		two + "  b: {policy: {deadline: 50ms}}":                                   ":4: services.b.policy.deadline is for the whole request",
		two + "  b: {repeatable: false,\n    policy: {hedge: auto}}":              ":5: services.b.policy.hedge could start b twice, and it is not repeatable",
		two + "  b: {calls: c, policy: {tie: on}}\n  c: {repeatable: no}":         ":4: services.b.policy.tie could start b twice, and it calls c",
		two + "  b: {shards: 2, calls: c}\n  c: {repeatable: no}":                 ":5: services.c.repeatable is false, but one request can ask it 2 times",
		two + "  b: {shards: 2}\nchaos:\n  faults: [{kind: error, shard: 1}]":     ":6: services.a.chaos.faults.0.shard (1) must be from 0 to 0",
		two + "  b: {}\nload:\n  phases: [{for: 1s, services: {c: {}}}]":          `:6: load.phases.0.services.c ("c") is no service`,
		two + "  b: {}\nload:\n  phases: [{for: 1s, services: {b: {fanout: 2}}}]": ":6: load.phases.0.services.b.fanout (2) must be",
		two + "  b: {fallback: c}\n  c: {}\nload:\n  phases: [{for: 1s, services: {c: {probability: 5%}}}]": ":7: load.phases.0.services.c.probability changes nothing",
		two + "  b: {}\nexpect: [base.c.p99_ms < 1]":                                                        `:5: the variant base uses no service "c"; choose from a, b`,
		two + "  b: {}\nexpect: [base.b.p98_ms < 1]":                                                        `:5: a service has no field "p98_ms"`,
		two + "  b: {}\nshow: [c.p99_ms]":                                                                   `:5: "c.p99_ms" names no service`,
		two + "  b: {}\nshow: [b.p98_ms]":                                                                   `:5: show.0 ("b.p98_ms") is unknown; choose from b.asked, `,
		chain(7, "shards: 1"):                                                                               ":8: services.s6.calls makes a chain of more than 6 services",
		chain(33, "shards: 1"):                                                                              ":2: services has 33 services; the most is 32",
		chain(3, "shards: 30"):                                                                              ":1: request can make 27930 calls; the most is 10000",
		chain(6, "shards: 2, replicas: 8, policy: {failover: on}"):                                          "attempts, since hedges and failovers multiply",
		"load: {blocks: {transactions: 100001}}":                                                            ":1: load.blocks.transactions (100001) must be from 0 to 100000",
	} {
		if _, err := Parse("s.yaml", strings.NewReader(text), Options{Mode: Sim}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
	if _, err := Parse("s.yaml", strings.NewReader(chain(2, "shards: 1")), Options{Mode: Live}); err == nil || !strings.Contains(err.Error(), ":3: services.s1.calls needs --sim") {
		t.Errorf("live calls gave %v", err)
	}
}

func TestExpectationsSpellAServiceAsItsScriptDoes(t *testing.T) {
	mustParse(t, `
services: {seat-map-v2: {}}
request: [seat-map-v2]
expect:
  - base.seat-map-v2.p99_ms-base.seat-map-v2.p50_ms < base.p99_ms-base.p50_ms
`, Options{})
}

func TestLayersReachEveryService(t *testing.T) {
	const text = `
cluster: {workers: 7}
chaos: {service: {median: 5ms, sigma: 0.25}}
policy: {hedge: {after: 10ms}}
services:
  Seat-Map: {replicas: 5, chaos: {service: {median: 9ms}}, policy: {hedge: {max: 2}}}
  extra:
  simulated: {}
request: [[seat-map, extra]]
variants:
  - name: both
  - {name: alone, request: [seat_map], services: {seat_map: {policy: {hedge: null}}}}
  - {name: other, only: sim, request: [simulated]}
`
	s := mustParse(t, text, Options{Set: []string{"services.extra.workers=3", "variants.both.request.0.1.probability=5%"}})
	both, alone := s.Variants[0].Settings, s.Variants[1].Settings
	seats := both.Services["seat_map"]
	got := fmt.Sprint(both.Cluster.Nodes, seats.Workers, seats.Chaos.Service.Median, seats.Chaos.Service.Sigma, seats.Policy.Hedge.After, seats.Policy.Hedge.Max,
		both.Services["extra"].Workers, both.Request[0][1].Service, *both.Request[0][1].Probability, alone.Services["seat_map"].Policy.Hedge.Max)
	equal(t, "settings", got, "5 7 9ms 0.25 10ms 2 3extra0.05 1")
	if len(alone.Services) != 1 || !slices.Equal(both.Names(), []string{"seat_map", "extra"}) {
		t.Errorf("the variants use %v and %v", both.Names(), alone.Names())
	}

	mustParse(t, text, Options{Set: []string{"request=[extra]"}})
	for set, want := range map[string]string{"services.extr.shards=2": "no variant uses the service extr", "cluster.shards=9": "set services.NAME.shards"} {
		if _, err := Parse("s.yaml", strings.NewReader(text), Options{Set: []string{set}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--set %s gave %v", set, err)
		}
	}
}

func TestWhatServicesWouldIgnoreIsRefused(t *testing.T) {
	const plain, sharded = "request: a\nservices: {a: {}}\n", "request: a\nservices: {a: {shards: 3}}\n"
	phase := func(chaos string) string {
		return plain + "load: {phases: [{for: 1s, services: {a: {chaos: " + chaos + "}}}]}"
	}
	for text, want := range map[string]string{
		plain + "cluster: {shards: 20}":  "s.yaml:3: cluster.shards does not apply to services",
		sharded + "cluster: {shards: 7}": "s.yaml:3: cluster.shards does not apply to services",
		"cluster: {shards: 7}\nvariants: [{name: flat}, {name: system, request: a, services: {a: {}}}]": "set it to null (in system)",
		phase("{service: 0ms}"):            "s.yaml:3: load.phases.0.services.a.chaos.service cannot be 0",
		phase("{service: {median: 0}}"):    "s.yaml:3: load.phases.0.services.a.chaos.service cannot be 0",
		phase("{per_kib: 0}"):              "s.yaml:3: load.phases.0.services.a.chaos.per_kib cannot be 0",
		phase("{service: soon}"):           "cannot be read",
		phase("{service: {median: soon}}"): "cannot be read",
	} {
		wantMistakes(t, text, Options{}, want)
	}
	mustParse(t, sharded+"cluster: {shards: 20}", Options{}) // as in the settings of a result file
	mustParse(t, phase("{service: 1ns, per_kib: null}"), Options{})
}

func TestAServiceTakesKeysFromSeveralAnchors(t *testing.T) {
	const anchors = "request: [a, b, c]\nservices:\n  a: &a {shards: 2, workers: 5}\n  b: &b {shards: 3, queue: 7}\n  c:\n"
	for _, keys := range []string{"    <<: [*b, *a]", "    <<: *a\n    <<: *b"} {
		c := mustParse(t, anchors+keys, Options{}).Variants[0].Settings.Services["c"]
		equal(t, keys, []int{c.Shards, c.Workers, c.Queue}, []int{3, 5, 7})
	}
}
