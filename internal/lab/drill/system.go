package drill

import (
	"fmt"
	"math"
	"strings"
	"text/template"
	"time"

	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/random"
)

// This file draws a healthy system, and writes it as a scenario. Nothing here knows the cause, so no
// setting that a student is told can give it away.

// dice gives a seed's draws in turn.
type dice struct{ random.Source }

func (d *dice) between(low, high float64) float64 {
	d.Source = d.For(0)
	return low + float64((high-low)*d.Uniform()) // the conversion keeps processors from fusing the two steps
}

func (d *dice) pick(n int) int { return int(d.between(0, float64(n))) }

// The places of the services, in the order in which a request asks them.
const (
	sharded = iota
	optional
	database
	bystander // nothing ever goes wrong in it
)

var serviceNames = [][4]string{
	{"search", "ads", "documents", "history"}, {"inventory", "suggestions", "catalog", "quota"}, {"timeline", "trends", "profiles", "counters"},
	{"routes", "traffic", "maps", "billing"}, {"mailboxes", "contacts", "attachments", "labels"},
}

const (
	replicas = 3
	// Times are in units, the median work of a call to the sharded service.
	deadlineUnits, optionalUnits, hedgeUnits, targetUnits = 30, 8, 2.2, 5.5
	// judgedFrom is the share of the run after which the target counts.
	judgedFrom = 0.6
	// spread is the sigma of all work, and meanOverMedian what follows from it.
	spread, meanOverMedian = 0.25, 1.032
)

// scenario is a system, and what happens to it. A cause and the remedies change its fields, and source writes it.
type scenario struct {
	Seed     uint64
	Services [4]service
	// Unit is in milliseconds, and the other times are in seconds. The target counts from Judged.
	Unit, Onset, Judged, Length float64
	// Rate holds before the Onset, and Later after it.
	Rate, Later    float64
	Shards, Fanout int
	// Wide is the fan-out at which the sharded service would just be full.
	Wide        int
	Misses      float64
	RetryBudget string
}

// service has pieces of YAML: keys of its Policy, Faults that are always there, and the Changes and
// further faults that come at the onset.
type service struct {
	Name                               string
	Shards, Workers                    int
	Optional                           bool
	Median                             float64
	Policy, Faults, Changes, NewFaults []string
	HedgeBudget                        string
}

// busy returns the share of its time that a service of one shard works, at so many calls a second.
func (s *service) busy(calls float64) float64 {
	return calls * s.Median / 1000 * meanOverMedian / float64(replicas*s.Workers)
}

// fit gives a service of one shard the work that keeps it so busy, near the median that it has.
func (s *service) fit(calls, busy float64) {
	s.Workers = 1
	s.Workers = max(1, int(math.Round(s.busy(calls)/busy)))
	s.Median *= busy / s.busy(calls)
}

func add(to *[]string, format string, values ...any) {
	*to = append(*to, fmt.Sprintf(format, values...))
}

// anyNode returns one of the nodes. Each has a replica of every shard.
func anyNode(d *dice) string { return chaos.NodeName(d.pick(replicas)) }

// paces stretch all the times of a simulated drill, so that no latency is usual.
var paces = []float64{0.2, 0.5, 1, 2, 5, 10}

// newScenario draws a system. A live one runs for so long, at a pace that any machine can keep.
func newScenario(seed uint64, d *dice, live time.Duration) scenario {
	pace := paces[d.pick(len(paces))]
	length := time.Duration(pace * float64(simulatedLength))
	if live > 0 {
		pace, length = 1, live
	}
	s := scenario{Seed: seed, Unit: pace * d.between(17, 29), Fanout: 2 + d.pick(2), Length: length.Seconds()}
	s.Shards, s.Wide = 3*s.Fanout+d.pick(3), 2*s.Fanout+1
	s.Onset, s.Judged = d.between(0.28, 0.4)*s.Length, judgedFrom*s.Length
	for i, name := range serviceNames[d.pick(len(serviceNames))] {
		s.Services[i].Name = name
	}
	main, extra, store := &s.Services[sharded], &s.Services[optional], &s.Services[database]
	main.Median, main.Workers = s.Unit, 2
	s.Later = d.between(0.99, 1.02) / main.busy(float64(s.Wide)/float64(s.Shards))
	s.Misses = d.between(0.05, 0.1)
	extra.Median, store.Median = s.Unit*d.between(0.4, 0.55), s.Unit*d.between(0.9, 1.1)
	extra.Optional = true
	extra.fit(s.Later, d.between(0.33, 0.38))
	store.Workers = 2
	s.addNoise(d)
	return s
}

// addNoise adds what every real system has, and what harms nobody.
func (s *scenario) addNoise(d *dice) {
	other := &s.Services[bystander]
	other.Median, other.Workers, other.Shards = s.Unit*d.between(0.05, 0.15), 1<<d.pick(5), 1+d.pick(4)
	add(&other.Policy, "failover: true, hedge: {after: %.2fms, budget: %.3f}", other.Median, 0.002*float64(int(1)<<d.pick(7)))
	add(&other.Faults, "{kind: error, probability: %.4f}", d.between(0, 0.02))
	s.Rate = s.Later * d.between(0.85, 1.1)
	add(&s.Services[database].Faults, "{kind: slow, node: %s, factor: %.2f}", anyNode(d), d.between(1, 1.25))
	add(&s.Services[optional].Faults, "{kind: error, probability: %.4f}", d.between(0, 0.005))
	add(&s.Services[sharded].Faults, "{kind: pause, node: %s, from: %.2fs, delay: %.0fms}", anyNode(d), s.Onset*d.between(0.2, 0.8), s.Unit*d.between(1, 7))
	add(&s.Services[sharded].NewFaults, "{kind: slow, shard: %d, factor: %.2f}", 1+d.pick(s.Shards-1), d.between(0.8, 1))
}

// Units returns a time in milliseconds.
func (s *scenario) Units(n float64) float64 { return math.Round(n * s.Unit) }

// Requests returns how many are due up to a time after the onset.
func (s *scenario) Requests(until float64) int {
	return int(s.Rate*s.Onset) + int(s.Later*(until-s.Onset))
}

// hedgeAfter is when a call to the optional service is hedged.
func (s *scenario) hedgeAfter() float64 {
	return math.Round(10*hedgeUnits*s.Services[optional].Median) / 10
}

func (s *scenario) target() Target {
	return Target{P99: s.Units(targetUnits), Complete: 0.99, ExtraWork: 0.12, Price: 5}
}

var scenarioTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"list": func(items []string) string { return strings.Join(items, ", ") }, "minus": func(a, b int) int { return a - b },
}).Parse(`title: Drill {{.Seed}}
seed: {{.Seed}}
cluster: {nodes: 3, replicas: 3}
policy: {deadline: {{.Deadline}}ms}
services:
{{- range $i, $s := .Services}}
  {{.Name}}:
    workers: {{.Workers}}
    optional: {{.Optional}}
    chaos: {service: {median: {{printf "%.2f" .Median}}ms, sigma: {{$.Spread}}}, faults: [{{list .Faults}}]}
  {{- if eq $i 0}}
    shards: {{$.Shards}}
    fanout: {{$.Fanout}}
    policy: { {{- list .Policy}}}
  {{- else if eq $i 1}}
    queue: 60
    policy: {shard_deadline: {{$.Patience}}ms, cancel: false, hedge: {after: {{$.HedgeAfter}}ms{{.HedgeBudget}}}}
  {{- else if eq $i 3}}
    shards: {{.Shards}}
    policy: { {{- list .Policy}}}
  {{- end}}
{{- end}}
request: [{{(index .Services 0).Name}}, {{(index .Services 1).Name}}, {service: {{(index .Services 2).Name}}, probability: {{printf "%.3f" .Misses}}}, {{(index .Services 3).Name}}]
load:
  rate: {{printf "%.1f" .Later}}
  warmup: {{.Requests .Judged}}
  requests: {{minus (.Requests .Length) (.Requests .Judged)}}
  retry: {max: 4, backoff: {{.Units 4}}ms{{.RetryBudget}}}
  phases:
    - {for: {{printf "%.2f" .Onset}}s, rate: {{printf "%.1f" .Rate}}}
    - for: {{.Length}}s
      services:
{{- range .Services}}
        {{.Name}}: { {{- range .Changes}}{{.}}, {{end}}chaos: {faults: [{{list .NewFaults}}]}}
{{- end}}
`))

// source returns the scenario's script.
func (s *scenario) source() (string, error) {
	var text strings.Builder
	err := scenarioTemplate.Execute(&text, struct {
		*scenario
		Deadline, Patience, HedgeAfter, Spread float64
	}{s, s.Units(deadlineUnits), s.Units(optionalUnits), s.hedgeAfter(), spread})
	return text.String(), err
}

// describe says what the system's operators know of it.
func (s *scenario) describe() []string {
	main, extra, store := &s.Services[sharded], &s.Services[optional], &s.Services[database]
	return []string{
		fmt.Sprintf("A request asks `%s`, then `%s`, then perhaps `%s`, and last `%s`. Its deadline is %.0f ms. A client that lacks something "+
			"that it needs retries after a short wait, up to 4 times. Each shard has a replica on each of %d nodes, and a call goes to the one with the fewest open calls.",
			main.Name, extra.Name, store.Name, s.Services[bystander].Name, s.Units(deadlineUnits), replicas),
		fmt.Sprintf("`%s` has %d shards, and a request asks a few of them. Its calls are not hedged.", main.Name, s.Shards),
		fmt.Sprintf("`%s` is optional: after %.0f ms the request goes on without it, for a partial answer. Its calls are hedged after %v ms, and it ignores cancels.",
			extra.Name, s.Units(optionalUnits), s.hedgeAfter()),
		fmt.Sprintf("`%s` is a database behind a cache, so it is asked only on a miss.", store.Name),
		fmt.Sprintf("`%s` does little work. It fails over, and hedges within a budget.", s.Services[bystander].Name),
	}
}

// inWords puts the services' names into a text.
func (s *scenario) inWords(text string) string {
	return strings.NewReplacer("SHARDED", "`"+s.Services[sharded].Name+"`", "OPTIONAL", "`"+s.Services[optional].Name+"`",
		"DATABASE", "`"+s.Services[database].Name+"`").Replace(text)
}
