// Package drill makes incidents with a hidden cause. A drill is a scenario that is drawn from a
// seed, and it runs like any other.
package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/random"
)

// simulatedLength is how long a simulated incident lasts on its own clock, at the usual pace.
const simulatedLength = 30 * time.Second

// The branches of a seed's draws, apart from those of the run.
const (
	causeDraws = 4000 + iota
	systemDraws
	faultDraws
)

// Drill is one incident, with its secret.
type Drill struct {
	seed   uint64
	cause  *cause
	length time.Duration // zero unless it is live
	mode   script.Mode
}

// New returns the simulated drill of a seed.
func New(seed uint64) Drill {
	d := dice{random.Seed(seed).For(causeDraws)}
	return Drill{seed: seed, cause: &causes[d.pick(len(causes))], mode: script.Sim}
}

// Choice is a cause or a remedy, in a list to choose from.
type Choice struct {
	Name  string `json:"name"`
	Means string `json:"means"`
	Price int    `json:"price,omitzero"`
}

// Causes lists all that a drill can have.
func Causes() (all []Choice) {
	for _, c := range causes {
		all = append(all, Choice{Name: c.name, Means: c.means})
	}
	return all
}

// Target is what a remedy must reach in the last part of the incident, and what it may cost.
type Target struct {
	P99       float64 `json:"p99_ms"`
	Complete  float64 `json:"complete_share"`
	ExtraWork float64 `json:"extra_work"`
	Price     int     `json:"price"`
}

// Outcome is how the last part of an incident went. P99 is nil if over 1% of requests got no answer.
type Outcome struct {
	P99       *result.Millis `json:"p99_ms"`
	Complete  float64        `json:"complete_share"`
	ExtraWork float64        `json:"extra_work"`
	Price     int            `json:"price"`
}

// misses says, for each field in turn, whether the outcome falls short of a target.
func (o Outcome) misses(t Target) []bool {
	return []bool{o.P99 == nil || float64(*o.P99) > t.P99, o.Complete < t.Complete, o.ExtraWork > t.ExtraWork, o.Price > t.Price}
}

// Observed is what an operator sees of one run.
type Observed struct {
	Outcome  Outcome          `json:"outcome"`
	Evidence *result.Evidence `json:"evidence"`
	Slowest  []result.Trace   `json:"slowest"`
}

// Incident is all that a student is shown. Without the Debrief, nothing in it names the cause.
type Incident struct {
	Version  int      `json:"version"`
	Seed     uint64   `json:"seed"`
	Mode     string   `json:"mode"`
	System   []string `json:"system"`
	Target   Target   `json:"target"`
	Remedies []Choice `json:"remedies"`
	// Judged is the time from which the Target and an Outcome count.
	Judged result.Millis `json:"judged_from_ms"`
	Observed
	Try *Try `json:"try,omitempty"`
	*Debrief
}

// Try is the same incident with some remedies.
type Try struct {
	Remedies []string `json:"remedies"`
	Met      bool     `json:"met"`
	Observed
}

// Debrief gives the cause away.
type Debrief struct {
	Cause string        `json:"cause"`
	Onset result.Millis `json:"onset_ms"`
	// Neighbour is the cause that looks most like it, and Remedy one that meets the target.
	Neighbour string   `json:"neighbour"`
	Remedy    string   `json:"remedy,omitempty"`
	Text      []string `json:"debrief"`
	// Scenario is the incident as a script for `taillight run`.
	Scenario string `json:"scenario"`

	// The sign has these values here, and under the neighbour.
	sign        string
	here, there float64
	chart       chart.Lines
}

// scenario returns the drill's system, with its cause unless one of the remedies repairs that.
func (d Drill) scenario(chosen []*remedy) *scenario {
	s := newScenario(d.seed, &dice{random.Seed(d.seed).For(systemDraws)}, d.length)
	if !slices.ContainsFunc(chosen, func(r *remedy) bool { return slices.Contains(r.repairs, d.cause.name) }) {
		d.cause.begin(&s, &dice{random.Seed(d.seed).For(faultDraws)})
	}
	for _, r := range chosen {
		if r.apply != nil {
			r.apply(&s)
		}
	}
	return &s
}

func (d Drill) observe(ctx context.Context, chosen []*remedy, options lab.Options) (Observed, error) {
	source, err := d.scenario(chosen).source()
	if err != nil {
		return Observed{}, err
	}
	s, err := script.Parse("drill.yaml", strings.NewReader(source), script.Options{Mode: d.mode, NoFiles: true})
	if err != nil {
		return Observed{}, err
	}
	run, err := lab.Run(ctx, s, options)
	if err != nil {
		return Observed{}, err
	}
	v := &run.Variants[0]
	seen := Observed{Outcome{P99: v.P99, Complete: v.CompleteShare, ExtraWork: v.ExtraWork}, v.Evidence, v.Slowest}
	for _, r := range chosen {
		seen.Outcome.Price += r.price
	}
	return seen, nil
}

// Brief returns what is known of the incident before it has run.
func (d Drill) Brief() *Incident {
	s := d.scenario(nil)
	incident := &Incident{
		Version: result.Version, Seed: d.seed, Mode: string(d.mode), System: s.describe(), Target: s.target(), Judged: result.Millis(1000 * s.Judged),
	}
	for _, r := range remedies {
		incident.Remedies = append(incident.Remedies, Choice{r.name, s.inWords(r.does), r.price})
	}
	return incident
}

// Run runs the incident.
func (d Drill) Run(ctx context.Context, options lab.Options) (incident *Incident, err error) {
	incident = d.Brief()
	incident.Observed, err = d.observe(ctx, nil, options)
	return incident, err
}

// Is reports whether a name is that of the cause. Its error says that no cause has the name.
func (d Drill) Is(name string) (bool, error) {
	c, err := named("cause", name, causes, func(c *cause) string { return c.name })
	return c == d.cause, err
}

// CheckRemedies returns an error unless each name is that of a remedy.
func CheckRemedies(names []string) error {
	_, err := remediesNamed(names)
	return err
}

func remediesNamed(names []string) (chosen []*remedy, err error) {
	for _, name := range names {
		r, err := named("remedy", name, remedies, func(r *remedy) string { return r.name })
		if err != nil {
			return nil, err
		}
		if !slices.Contains(chosen, r) {
			chosen = append(chosen, r)
		}
	}
	return chosen, nil
}

var wordBreaks = strings.NewReplacer("-", "", "_", "", " ", "")

// named takes a name in any letter case, with any break between its words.
func named[T any](what, name string, all []T, nameOf func(*T) string) (*T, error) {
	var names []string
	for i := range all {
		if names = append(names, nameOf(&all[i])); strings.EqualFold(wordBreaks.Replace(name), wordBreaks.Replace(names[i])) {
			return &all[i], nil
		}
	}
	return nil, fmt.Errorf("there is no %s %.40q; choose from %s", what, name, strings.Join(names, ", "))
}

// Answer adds to an incident what a student has asked for: a try of some remedies, and the debrief
// if the cause was named or is to be revealed. One who named it is told a remedy only after finding one.
func (d Drill) Answer(ctx context.Context, i *Incident, remedies []string, named, reveal bool) (err error) {
	if len(remedies) > 0 {
		i.Try, err = d.try(ctx, remedies)
	}
	if err == nil && (named || reveal) {
		i.Debrief, err = d.debrief(ctx, i.Evidence, reveal || i.Try != nil && i.Try.Met)
	}
	return err
}

// try runs the incident again, with the remedies of these names in place from the start.
func (d Drill) try(ctx context.Context, names []string) (*Try, error) {
	chosen, err := remediesNamed(names)
	if err != nil {
		return nil, err
	}
	try := &Try{}
	for _, r := range chosen {
		try.Remedies = append(try.Remedies, r.name)
	}
	try.Observed, err = d.observe(ctx, chosen, lab.Options{})
	try.Met = !slices.Contains(try.Outcome.misses(d.scenario(nil).target()), true)
	return try, err
}

// debrief explains the evidence of the incident. It simulates the same system under the nearest
// neighbour of the cause, to show where the two differ.
func (d Drill) debrief(ctx context.Context, here *result.Evidence, withRemedy bool) (*Debrief, error) {
	c, s, other := d.cause, d.scenario(nil), d
	other.mode = script.Sim
	other.cause = &causes[slices.IndexFunc(causes, func(n cause) bool { return n.name == c.neighbour })]
	there, err := other.observe(ctx, nil, lab.Options{})
	if err != nil {
		return nil, err
	}
	b := &Debrief{
		Cause: c.name, Onset: result.Millis(int(1000 * s.Onset)), Neighbour: c.neighbour,
		sign: strings.ReplaceAll(s.inWords(c.sign.Name), "`", ""),
	}
	sum := cmp.Or(c.summary, usual)
	before := sum.of(c.sign, here, 0, s.Onset)
	b.here, b.there = sum.of(c.sign, here, s.Judged, s.Length), sum.of(c.sign, there.Evidence, s.Judged, s.Length)
	short := func(value float64) string { return report.Short(c.sign.Unit, value) }
	b.Text = []string{
		fmt.Sprintf("The cause was `%s`, from %s. %s", c.name, chart.Time(float64(b.Onset)), c.means),
		fmt.Sprintf("It looks most like `%s`. %s", c.neighbour, s.inWords(c.reason)),
		fmt.Sprintf("%s was %s %s before, and %s in the incident. Under `%s` it would be %s.",
			s.inWords(c.sign.Name), sum.words, short(before), short(b.here), c.neighbour, short(b.there)),
	}
	if withRemedy {
		b.Remedy, b.Text = c.remedy, append(b.Text, fmt.Sprintf("The remedy `%s` meets the target. %s", c.remedy, c.cure))
	}
	b.chart = chart.Lines{
		X: chart.Axis{Title: "time in the run", Unit: chart.Time}, Y: chart.Axis{Unit: c.sign.Unit},
		Series: []chart.Series{
			c.sign.Series(report.Seen{Name: c.name, Look: chart.Red, Evidence: here}),
			c.sign.Series(report.Seen{Name: c.neighbour, Look: chart.Blue, Evidence: there.Evidence}),
		},
		Rules: []chart.Rule{{Name: "it began", X: float64(b.Onset), Look: chart.Slate}},
	}
	b.Scenario, err = s.source()
	return b, err
}
