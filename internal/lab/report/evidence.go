package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
)

// tile is the size of a chart that shares its row with another.
var tile = chart.Size{Width: 440, Height: 230, Font: 14}

// smallShares is an axis on which a share that is too small to matter also looks small.
var smallShares = chart.Axis{Cover: []float64{0.05}}

// Seen is the evidence of one run, under a name.
type Seen struct {
	Name string
	Look chart.Look
	*result.Evidence
}

// Evidence draws what an operator could see. Several runs of one system share each chart.
type Evidence struct {
	Basis []Basis
	Runs  []Seen
	// Recent, unless it is zero, limits the tables to the time from then on, beside the first quarter of the run.
	Recent result.Millis
}

// Reading is one figure that can be read from each slice of the evidence. NaN says that a slice has none.
type Reading struct {
	Name string
	Unit func(float64) string
	Read func(e *result.Evidence, slice int) float64
}

// Series returns the reading over the time of a run.
func (r Reading) Series(run Seen) chart.Series {
	series := chart.Series{Name: run.Name, Look: run.Look}
	for i, slice := range run.Timeline {
		series.Points = append(series.Points, chart.Point{X: float64(slice.At + run.Slice/2), Y: r.Read(run.Evidence, i)})
	}
	return series
}

func ofRequests(name string, unit func(float64) string, read func(t *result.Traffic, seconds float64) float64) Reading {
	return Reading{name, unit, func(e *result.Evidence, i int) float64 { return read(&e.Timeline[i], e.Slice.Seconds()) }}
}

// The readings of requests.
var (
	P50         = ofRequests("p50", chart.Time, func(t *result.Traffic, _ float64) float64 { return OrGap(t.P50) })
	P99         = ofRequests("p99", chart.Time, func(t *result.Traffic, _ float64) float64 { return OrGap(t.P99) })
	RequestRate = ofRequests("requests", chart.Number, func(t *result.Traffic, seconds float64) float64 { return float64(t.Requests) / seconds })
	RetryRate   = ofRequests("retries", chart.Number, func(t *result.Traffic, seconds float64) float64 { return float64(t.Retries) / seconds })
	Incomplete  = ofRequests("incomplete", chart.Percent, func(t *result.Traffic, _ float64) float64 { return per(t.Partial+t.Failed, t.Ended) })
)

func per(part, whole int) float64 { return float64(part) / float64(whole) }

// Measure is one figure of some attempts.
type Measure struct {
	Name string
	Unit func(float64) string
	Of   func(a *result.Activity) float64
}

// The measures.
var (
	meanTime  = Measure{"mean", chart.Time, func(a *result.Activity) float64 { return float64(a.Mean) }}
	Longest   = Measure{"longest", chart.Time, func(a *result.Activity) float64 { return float64(a.Max) }}
	QueueTime = Measure{"queue", chart.Time, func(a *result.Activity) float64 { return float64(a.Queue) }}
	WorkTime  = Measure{"work", chart.Time, func(a *result.Activity) float64 { return float64(a.Work) }}
	Busy      = Measure{"busy", chart.Percent, func(a *result.Activity) float64 { return a.Busy }}
	Errors    = Measure{"errors", chart.Percent, func(a *result.Activity) float64 { return per(a.Errors, a.Attempts) }}
	Hedged    = Measure{"hedged", chart.Percent, func(a *result.Activity) float64 { return per(a.Hedges, a.Calls) }}
	hedgesWon = Measure{"won", chart.Percent, func(a *result.Activity) float64 { return per(a.HedgesWon, a.Calls) }}
)

// of finds no figure without attempts, where a time of zero would look quick.
func (m Measure) of(a *result.Activity) float64 {
	if a.Attempts == 0 {
		return math.NaN()
	}
	return m.Of(a)
}

// In reads the measure at a service. It finds none in a run that lacks the service.
func (m Measure) In(service string) Reading {
	return Reading{m.Name, m.Unit, func(e *result.Evidence, i int) float64 {
		if s := serviceIn(e, service); s != nil {
			return m.of(&s.Timeline[i])
		}
		return math.NaN()
	}}
}

func serviceIn(e *result.Evidence, name string) *result.ServiceEvidence {
	if i := slices.IndexFunc(e.Services, func(s result.ServiceEvidence) bool { return s.Name == name }); i >= 0 {
		return &e.Services[i]
	}
	return nil
}

// CallsTo reads how many calls a service gets each time that a request is sent.
func CallsTo(service string) Reading {
	calls := Measure{Of: func(a *result.Activity) float64 { return float64(a.Calls) }}.In(service)
	return Reading{cmp.Or(service, "calls"), chart.Number, func(e *result.Evidence, i int) float64 {
		return calls.Read(e, i) / float64(e.Timeline[i].Requests+e.Timeline[i].Retries)
	}}
}

// evidence returns the section for the variants of a run. It is open for a challenge that failed.
func (r *reporter) evidence() []Section {
	e := Evidence{Basis: r.basis(false)}
	if r.run.Previous != nil {
		e.Runs = append(e.Runs, Seen{"previous try", chart.Slate, r.run.Previous})
	}
	for i, v := range r.run.Variants {
		if v.Evidence != nil {
			e.Runs = append(e.Runs, Seen{v.Name, r.look(i), v.Evidence})
		}
	}
	if len(e.Runs) == 0 || r.run.Sweep != nil {
		return nil
	}
	return []Section{{
		Heading: "The evidence: what an operator would see", Folded: !r.run.Challenge || r.run.Outcome == result.Pass,
		Text: when(r.run.Seeds != nil, fmt.Sprintf("This is the run on seed %d.", r.run.Seed)), Parts: e.Sections(),
	}}
}

// Sections returns one for the requests, and one for each service.
func (e Evidence) Sections() []Section {
	var names []string
	var calls []Reading
	oneIn := 1
	for _, run := range e.Runs {
		oneIn = max(oneIn, run.OneIn)
		for _, s := range run.Services {
			if !slices.Contains(names, s.Name) {
				names, calls = append(names, s.Name), append(calls, CallsTo(s.Name))
			}
		}
	}
	latency := []Reading{P99}
	if len(e.Runs) == 1 {
		latency = append(latency, P50)
	}
	sections := []Section{{Heading: "Requests", Tiles: slices.Concat(
		e.charts("Latency of the answered requests", chart.Axis{Scale: chart.Log}, latency...),
		e.charts("Sent each second", chart.Axis{}, RequestRate, RetryRate),
		e.charts("Partial and failed requests", smallShares, Incomplete),
		e.charts("Calls for each request or retry", chart.Axis{}, calls...),
	)}}
	sections[0].Text = when(oneIn > 1, fmt.Sprintf("The figures on calls and attempts come from as few as one request in %d.", oneIn))
	for _, name := range names {
		sections = append(sections, e.service(name))
	}
	return sections
}

func (e Evidence) service(name string) Section {
	times := []Reading{QueueTime.In(name), WorkTime.In(name)}
	if len(e.Runs) == 1 {
		times = append(times, Longest.In(name))
	}
	section := Section{Heading: cmp.Or(name, "Attempts"), Tiles: slices.Concat(
		e.charts("Time of an attempt", chart.Axis{Scale: chart.Root}, times...),
		e.charts("The workers' time", chart.Axis{Cover: []float64{1}}, Busy.In(name)),
		e.charts("Calls with a hedge", smallShares, Hedged.In(name), hedgesWon.In(name)),
		e.charts("Attempts that failed", smallShares, Errors.In(name)),
	)}
	runs := slices.DeleteFunc(slices.Clone(e.Runs), func(run Seen) bool { return serviceIn(run.Evidence, name) == nil })
	for i, run := range runs {
		s := serviceIn(run.Evidence, name)
		table := Section{Table: e.Table(run, s)}
		if i == len(runs)-1 {
			section.Tiles = slices.Concat(section.Tiles, e.byPart(run, "node", s.Nodes), e.byPart(run, "shard", s.Shards))
		} else {
			table.Heading, table.Folded = "The table for "+run.Name, true
		}
		section.Parts = append(section.Parts, table)
	}
	return section
}

// charts draws the readings of one run together, and those of several runs each by itself. It
// leaves out a reading that is never above zero.
func (e Evidence) charts(title string, y chart.Axis, readings ...Reading) (figures []Figure) {
	var together []chart.Series
	y.Unit = readings[0].Unit
	for i, reading := range readings {
		var all []chart.Series
		for _, run := range e.Runs {
			all = append(all, reading.Series(run))
		}
		switch {
		case !hasPoint(all, func(p chart.Point) bool { return p.Y > 0 }):
		case len(all) == 1:
			all[0].Name, all[0].Look = reading.Name, chart.Neutral(i)
			together = append(together, all[0])
		default:
			figures = append(figures, e.figure(title+": "+reading.Name, y, all))
		}
	}
	if together != nil {
		figures = append(figures, e.figure(title, y, together))
	}
	return figures
}

func (e Evidence) byPart(run Seen, kind string, parts []result.Part) []Figure {
	var all []chart.Series
	for i, part := range parts {
		mean := Reading{Read: func(_ *result.Evidence, slice int) float64 { return meanTime.of(&part.Timeline[slice]) }}
		all = append(all, mean.Series(Seen{part.Name, chart.Neutral(i), run.Evidence}))
	}
	if len(all) < 2 || len(all) > result.MaxShownShards {
		return nil
	}
	return []Figure{e.figure(e.of(run, "Mean time of an attempt, by "+kind), chart.Axis{Unit: chart.Time}, all)}
}

func (e Evidence) of(run Seen, title string) string {
	if len(e.Runs) == 1 {
		return title
	}
	return title + ": " + run.Name
}

func (e Evidence) figure(title string, y chart.Axis, series []chart.Series) Figure {
	return Figure{Basis: e.Basis, Title: title, Chart: chart.Lines{X: chart.Axis{Unit: chart.Time}, Y: y, Series: series, Size: tile}}
}

// Table has a row for a service, and one for each of its nodes and shards.
func (e Evidence) Table(run Seen, s *result.ServiceEvidence) *Table {
	n := len(run.Timeline)
	from := min(n-1, int(e.Recent/run.Slice))
	table := &Table{
		Basis: e.Basis, Title: e.of(run, cmp.Or(s.Name, "All attempts")), Columns: []string{"", "calls"},
		Caption: "Times are those of one attempt, and queue and work are means. Calls, hedged and won are shares of the calls.",
	}
	measures := []Measure{meanTime, Longest, QueueTime, WorkTime, Busy, Errors}
	if s.Total.Hedges > 0 {
		measures = append(measures, Hedged, hedgesWon)
	}
	for _, m := range measures {
		table.Columns = append(table.Columns, m.Name)
	}
	row := func(name Cell, calls string, a result.Activity) {
		cells := []Cell{name, {Text: calls}}
		for _, m := range measures {
			cells = append(cells, Cell{Text: Short(m.Unit, m.of(&a))})
		}
		table.Rows = append(table.Rows, cells)
	}
	whole := func(name string, from, to int) {
		a := s.Between(from, to)
		row(Cell{Text: name}, chart.Number(float64(a.Calls)/(float64(to-from)*run.Slice.Seconds()))+"/s", a)
	}
	if e.Recent > 0 {
		whole("at first", 0, max(1, n/4))
		whole("from "+chart.Time(float64(e.Recent)), from, n)
	} else {
		whole("all", 0, n)
	}
	all := s.Between(from, n)
	for i, part := range slices.Concat(s.Nodes, s.Shards) {
		a, kind := part.Between(from, n), "node "
		if i >= len(s.Nodes) {
			kind = "shard "
		}
		row(Cell{Text: kind + part.Name, Muted: true}, Short(chart.Percent, per(a.Calls, all.Calls)), a)
	}
	if len(s.Shards) == result.MaxShownShards {
		table.Notes = []string{"The shards are those whose attempts took the most time."}
	}
	return table
}

// Short writes a figure with no more digits than a glance can use, but never rounds it to zero.
func Short(unit func(float64) string, value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "-"
	}
	if value != 0 {
		first := math.Pow10(int(math.Floor(math.Log10(value)))) // the place of its first digit
		step := min(1, first, max(0.001, first/10))
		value = math.Round(value/step) * step
	}
	return unit(value)
}
