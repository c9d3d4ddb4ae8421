package drill

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/result"
)

var (
	seeds = flag.Int("seeds", 1, "seeds for each cause; the figures in docs/drills.md come from 25")
	first = flag.Uint64("first", 1, "the first seed to try")
)

// drillsOf returns the first drills that have a cause.
func drillsOf(c *cause) (drills []Drill) {
	for seed := *first; len(drills) < *seeds; seed++ {
		if d := New(seed); d.cause == c {
			drills = append(drills, d)
		}
	}
	return drills
}

func try(t *testing.T, d Drill, names ...string) *Try {
	t.Helper()
	tried, err := d.try(t.Context(), names)
	if err != nil {
		t.Fatalf("seed %d: %v", d.seed, err)
	}
	return tried
}

func (o Outcome) p99() float64 {
	if o.P99 == nil {
		return math.Inf(1)
	}
	return float64(*o.P99)
}

func (o Outcome) String() string {
	return fmt.Sprintf("p99 %.0f ms, %.1f%% complete, %.1f%% extra work", o.p99(), 100*o.Complete, 100*o.ExtraWork)
}

func TestOnlyTheRightRemedyMeetsTheTarget(t *testing.T) {
	beyondHedging := 0
	for i := range causes {
		c, hedged, worst, best := &causes[i], 0, 0.0, math.Inf(1)
		for _, d := range drillsOf(c) {
			target, cured, untreated := d.Brief().Target, try(t, d, c.remedy), try(t, d)
			if !cured.Met || untreated.Met {
				t.Errorf("seed %d, %s, target %v ms: %s gives %v, and nothing gives %v", d.seed, c.name, target.P99, c.remedy, cured.Outcome, untreated.Outcome)
			}
			if c.remedy == "hedge" || try(t, d, "hedge").Met {
				hedged++
			}
			worst, best = max(worst, cured.Outcome.p99()/target.P99), min(best, untreated.Outcome.p99()/target.P99)
		}
		t.Logf("%-16s p99 over target: at most %.2f with %s, at least %.2f without; hedging meets it %d times", c.name, worst, c.remedy, best, hedged)
		if hedged == 0 {
			beyondHedging++
		}
	}
	if beyondHedging < 4 {
		t.Errorf("hedging fails for only %d causes", beyondHedging)
	}
}

// published is a drill's JSON as a student gets it.
func published(t *testing.T, d Drill) (text []byte) {
	t.Helper()
	incident, err := d.Run(t.Context(), lab.Options{})
	var file bytes.Buffer
	if err != nil || json.NewEncoder(&file).Encode(incident) != nil {
		t.Fatalf("seed %d: %v", d.seed, err)
	}
	return file.Bytes()
}

// diagnose is the reference diagnostician. It compares the start of the evidence with its end, and
// asks what an operator would ask, in that order.
func diagnose(text []byte) string {
	var file struct{ Evidence result.Evidence }
	if err := json.Unmarshal(text, &file); err != nil {
		return err.Error()
	}
	e := &file.Evidence
	n := len(e.Timeline)
	early, late := n/4, n*6/10
	traffic := func(from, to int) (requests, retries float64) {
		for _, slice := range e.Timeline[from:to] {
			requests, retries = requests+float64(slice.Requests)/float64(to-from), retries+float64(slice.Retries)/float64(to-from)
		}
		return requests, retries
	}
	usersBefore, _ := traffic(0, early)
	users, retries := traffic(late, n)
	before := func(p *result.Part) result.Activity { return p.Between(0, early) }
	after := func(p *result.Part) result.Activity { return p.Between(late, n) }
	callsGrew := func(p *result.Part) float64 {
		return float64(after(p).Calls) / float64(n-late) / (users + retries) / (float64(before(p).Calls) / float64(early) / usersBefore)
	}
	main, extra, store := &e.Services[0], &e.Services[1].Part, &e.Services[2].Part
	now, quiet := after(&main.Part), 0
	for _, slice := range main.Timeline[late:] {
		if slice.Max < 4*before(&main.Part).Mean {
			quiet++
		}
	}
	some := func(parts []result.Part, is func(p *result.Part) bool) bool {
		return slices.ContainsFunc(parts, func(p result.Part) bool { return is(&p) })
	}
	switch {
	case users > 1.6*usersBefore:
		return "overload"
	case callsGrew(&main.Part) > 1.6:
		return "wide-fanout"
	case some(main.Shards, func(p *result.Part) bool { return after(p).Errors > after(p).Attempts/10 }):
		return "fast-failures"
	case some(main.Shards, func(p *result.Part) bool { return after(p).Calls*len(main.Shards) > now.Calls*17/10 }):
		return "hot-shard"
	case some(main.Nodes, func(p *result.Part) bool { return after(p).Work > 2.5*before(p).Work }):
		return "slow-node"
	case callsGrew(store) > 2:
		return "cold-cache"
	case after(store).Work > 2.5*before(store).Work:
		return "slow-dependency"
	case retries > users:
		return "retry-storm"
	case after(extra).Hedges > after(extra).Calls*7/10:
		return "hedge-queue"
	case quiet > (n-late)/4:
		return "shared-pauses"
	case now.Work-before(&main.Part).Work > (now.Queue-before(&main.Part).Queue)/2:
		return "stalls"
	}
	return "background-jobs"
}

// bestRule returns how many causes the best rule on one figure names. The rule cuts the figure's range
// into as many intervals as there are causes, and is chosen with the answers in hand.
func bestRule(figures []float64, answers []string) int {
	order := make([]int, len(figures))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(figures[a], figures[b]) })
	right := make([]int, len(order)+1) // among the first so many, with the intervals so far
	for range causes {
		for end := len(order); end > 0; end-- {
			counts, commonest := map[string]int{}, 0
			for start := end - 1; start >= 0; start-- {
				counts[answers[order[start]]]++
				commonest = max(commonest, counts[answers[order[start]]])
				if start == 0 || figures[order[start-1]] != figures[order[start]] {
					right[end] = max(right[end], right[start]+commonest)
				}
			}
		}
	}
	return right[len(order)]
}

// namedByNeighbours returns how many causes a rule on one figure names when it has learned from all
// the other drills. It gives the commonest cause among those whose figures rank nearest.
func namedByNeighbours(figures []float64, answers []string) (right int) {
	const reach = 10
	sorted := slices.Sorted(slices.Values(figures))
	for i, figure := range figures {
		rank, _ := slices.BinarySearch(sorted, figure)
		low, high := sorted[max(0, rank-reach)], sorted[min(len(sorted)-1, rank+reach)]
		votes, best := map[string]int{}, ""
		for j, other := range figures {
			if j != i && other >= low && other <= high {
				if votes[answers[j]]++; votes[answers[j]] > votes[best] {
					best = answers[j]
				}
			}
		}
		if best == answers[i] {
			right++
		}
	}
	return right
}

// overall returns figures that each describe a whole incident.
func overall(t *testing.T, text []byte) map[string]float64 {
	t.Helper()
	var i Incident
	if err := json.Unmarshal(text, &i); err != nil {
		t.Fatal(err)
	}
	figures := map[string]float64{"p99": i.Outcome.p99(), "complete": i.Outcome.Complete, "extra work": i.Outcome.ExtraWork}
	for _, slice := range i.Evidence.Timeline {
		figures["requests"] += float64(slice.Requests)
		figures["retries"] += float64(slice.Retries)
		if slice.P50 != nil {
			figures["p50"] += float64(*slice.P50)
		}
	}
	workers := 0.0
	for _, s := range i.Evidence.Services {
		workers += float64(s.Workers)
		figures["busy"] += s.Total.Busy * float64(s.Workers)
		figures["calls for each request"] += float64(s.Total.Attempts) / figures["requests"]
		figures["errors"] += float64(s.Total.Errors) / figures["requests"]
		figures["hedges"] += float64(s.Total.Hedges) / figures["requests"]
		figures["queue"] += float64(s.Total.Queue) * float64(s.Total.Attempts) / figures["requests"]
	}
	figures["busy"] /= workers
	return figures
}

func TestTheEvidenceNamesTheCauseAndNoOneFigureDoes(t *testing.T) {
	var answers []string
	figures, right := map[string][]float64{}, 0
	for i := range causes {
		for _, d := range drillsOf(&causes[i]) {
			text := published(t, d)
			if said := diagnose(text); said == d.cause.name {
				right++
			} else {
				t.Logf("seed %d: the diagnostician says %s, and it is %s", d.seed, said, d.cause.name)
			}
			for _, secret := range []string{d.cause.name + `"`, `"cause"`, `"faults"`, "kind:", "onset"} {
				if bytes.Contains(text, []byte(secret)) {
					t.Errorf("seed %d: the JSON holds %s", d.seed, secret)
				}
			}
			answers = append(answers, d.cause.name)
			for name, value := range overall(t, text) {
				figures[name] = append(figures[name], value)
			}
		}
	}
	if t.Logf("the diagnostician names %d of %d", right, len(answers)); right*100 < 95*len(answers) {
		t.Error("that is under 95%")
	}
	if *seeds < 20 {
		return // with an interval for each cause, any figure can tell a few drills apart
	}
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		named := namedByNeighbours(figures[name], answers)
		if t.Logf("a rule on %s names %d that it has not seen, and %d with the answers in hand", name, named, bestRule(figures[name], answers)); named*100 >= 40*len(answers) {
			t.Error("that is 40% or more")
		}
	}
}

func TestWhatAStudentIsToldDoesNotDependOnTheCause(t *testing.T) {
	d := New(7)
	want, _ := json.Marshal(d.Brief())
	for i := range causes {
		d.cause = &causes[i]
		if got, _ := json.Marshal(d.Brief()); !bytes.Equal(got, want) {
			t.Errorf("under %s the brief is\n%s\nand not\n%s", d.cause.name, got, want)
		}
	}
}

func TestEachSignTellsACauseFromItsNeighbour(t *testing.T) {
	for i := range causes {
		d := drillsOf(&causes[i])[0]
		debrief, err := d.debrief(t.Context(), try(t, d).Evidence, true)
		if err != nil {
			t.Fatal(err)
		}
		if !(max(debrief.here, debrief.there) > 1.5*min(debrief.here, debrief.there)) || strings.Contains(strings.Join(debrief.Text, ""), "SHARDED") {
			t.Errorf("seed %d: %q", d.seed, debrief.Text)
		}
	}
}
