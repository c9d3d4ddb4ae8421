package drill

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// This file puts an incident into words, tables and charts.

// The headings of the sections that the course page has controls for.
const (
	CausesHeading   = "Name the cause"
	RemediesHeading = "Try a remedy"
)

// Command returns the one that makes the same drill.
func (i *Incident) Command() string {
	return "taillight drill --seed " + strconv.FormatUint(i.Seed, 10)
}

func (i *Incident) basis() []report.Basis {
	if i.Mode == string(script.Live) {
		return []report.Basis{report.Measurement}
	}
	return []report.Basis{report.Simulation}
}

// Headline says what is asked, or else the last thing that was found.
func (i *Incident) Headline() string {
	switch {
	case i.Try != nil && i.Try.Met:
		return "With " + strings.Join(i.Try.Remedies, " and ") + ", the system meets its target."
	case i.Try != nil:
		return "With " + strings.Join(i.Try.Remedies, " and ") + ", the system misses its target."
	case i.Debrief != nil:
		return "The cause was " + i.Cause + "."
	}
	return "The system was well, and now it misses its target. Why?"
}

// Scores sets the incident, and any try, against the target.
func (i *Incident) Scores() *report.Table {
	t := i.Target
	table := &report.Table{
		Basis: i.basis(), Columns: []string{"", "p99", "complete", "extra work", "price"},
		Notes: []string{"These figures count from " + chart.Time(float64(i.Judged)) + ". The price is that of the remedies."},
		Rows: [][]report.Cell{{
			{Text: "target"}, {Text: "≤ " + chart.Millis(t.P99)}, {Text: "≥ " + chart.Percent(t.Complete)},
			{Text: "≤ " + chart.Percent(t.ExtraWork)}, {Text: "≤ " + strconv.Itoa(t.Price)},
		}},
	}
	row := func(name string, o Outcome) {
		cells := []report.Cell{
			{Text: name}, {Text: "no answer"}, {Text: chart.Percent(o.Complete)}, {Text: report.Short(chart.Percent, o.ExtraWork)}, {Text: strconv.Itoa(o.Price)},
		}
		if o.P99 != nil {
			cells[1].Text = chart.Millis(float64(*o.P99))
		}
		for n, missed := range o.misses(t) {
			if cell := &cells[n+1]; missed {
				cell.Text, cell.Bad = "✗ "+cell.Text, true
			}
		}
		table.Rows = append(table.Rows, cells)
	}
	if row("as it is", i.Outcome); i.Try != nil {
		row(strings.Join(i.Try.Remedies, " + "), i.Try.Outcome)
	}
	return table
}

// evidence is that of the incident, and of any try beside it.
func (i *Incident) evidence() report.Evidence {
	e := report.Evidence{Basis: i.basis(), Recent: i.Judged, Runs: []report.Seen{{Name: "as it is", Look: chart.Red, Evidence: i.Evidence}}}
	if i.Try != nil {
		e.Runs = append(e.Runs, report.Seen{Name: "your try", Look: chart.Blue, Evidence: i.Try.Evidence})
	}
	return e
}

// Tables has the evidence for a terminal: of the try if there is one, and else of the incident.
func (i *Incident) Tables() []*report.Table {
	e := i.evidence()
	e.Runs = e.Runs[len(e.Runs)-1:]
	run := e.Runs[0]
	length := float64(len(run.Timeline)) * run.Slice.Seconds()
	trends := &report.Table{Columns: []string{"", "from 0 to " + report.Short(chart.Time, length*1000), "at first", "now"}}
	row := func(name string, r report.Reading) {
		trends.Rows = append(trends.Rows, []report.Cell{
			{Text: name},
			{Text: sparkline(r.Series(run).Points)},
			{Text: report.Short(r.Unit, usual.of(r, run.Evidence, 0, length/4))},
			{Text: report.Short(r.Unit, usual.of(r, run.Evidence, i.Judged.Seconds(), length))},
		})
	}
	row("p50", report.P50)
	row("p99", report.P99)
	row("requests a second", report.RequestRate)
	row("retries a second", report.RetryRate)
	row("incomplete answers", report.Incomplete)
	tables := []*report.Table{trends}
	for n, s := range run.Services {
		row(s.Name+": calls", report.CallsTo(s.Name))
		for _, m := range []report.Measure{report.QueueTime, report.WorkTime, report.Longest} {
			row(s.Name+": "+m.Name, m.In(s.Name))
		}
		tables = append(tables, e.Table(run, &run.Services[n]))
	}
	trends.Notes = []string{"The figures are medians over time. Calls are for each request or retry."}
	return tables
}

// sparkline draws each value as a bar from zero. The tallest is full, but small changes stay small.
func sparkline(points []chart.Point) string {
	bars, highest := []rune("▁▂▃▄▅▆▇█"), math.SmallestNonzeroFloat64
	for _, p := range points {
		if p.Y > highest && !math.IsInf(p.Y, 0) {
			highest = p.Y
		}
	}
	line := []rune(strings.Repeat("·", len(points)))
	for n, p := range points {
		if p.Y <= highest {
			line[n] = bars[int(math.Round(p.Y/highest*float64(len(bars)-1)))]
		}
	}
	return string(line)
}

func choices(all []Choice, columns ...string) *report.Table {
	table := &report.Table{Columns: columns, Prose: true}
	for _, c := range all {
		cells := []report.Cell{{Text: c.Name}, {Text: strings.ReplaceAll(c.Means, "`", "")}, {Text: strconv.Itoa(c.Price)}}
		table.Rows = append(table.Rows, cells[:len(columns)])
	}
	return table
}

func causeTable() *report.Table { return choices(Causes(), "cause", "what it means") }

// Page returns the report.
func (i *Incident) Page() *report.Page {
	page := &report.Page{
		Topic: fmt.Sprintf("Drill %d · %s", i.Seed, i.basis()[0]), Title: i.Headline(), Source: i.Command(),
		Warning: i.Try != nil && !i.Try.Met, Sections: []report.Section{{Table: i.Scores()}},
	}
	if i.Debrief != nil {
		page.Sections = append(page.Sections, report.Section{
			Heading: "The debrief", Text: i.Text, Figures: []report.Figure{{Basis: i.basis(), Title: i.sign, Chart: i.chart}},
		})
	}
	page.Sections = slices.Concat(page.Sections, []report.Section{{Heading: "The system", Text: i.System}}, i.observations(), []report.Section{
		{Heading: CausesHeading, Table: causeTable(), Code: i.Command() + " --cause NAME"},
		{Heading: RemediesHeading, Table: choices(i.Remedies, "remedy", "what it does", "price"), Code: i.Command() + " --try NAME"},
	})
	if i.Debrief != nil {
		page.Sections = append(page.Sections, report.Section{Heading: "The incident as a scenario", Code: i.Scenario, Folded: true})
	}
	return page
}

// observations are the sections with the evidence and the slowest requests.
func (i *Incident) observations() []report.Section {
	var figures []report.Figure
	slowest := i.Slowest
	if i.Try != nil {
		slowest = i.Try.Slowest
	}
	for n, trace := range slowest {
		figure := report.Waterfall(trace, 0, chart.Size{})
		figure.Basis, figure.Folded = i.basis(), n > 0
		figures = append(figures, figure)
	}
	if figures == nil {
		return i.evidence().Sections()
	}
	return append(i.evidence().Sections(), report.Section{Heading: "The slowest requests", Figures: figures})
}

// summary takes one value from a sorted list.
type summary struct {
	words string
	rank  float64
}

var usual, least = summary{"usually", 0.5}, summary{"at its lowest", 0}

// of sums up a reading over the slices between two times, in seconds.
func (s summary) of(r report.Reading, e *result.Evidence, from, to float64) float64 {
	var values []float64
	for n, slice := range e.Timeline {
		if at, value := slice.At.Seconds(), r.Read(e, n); at >= from && at < to && !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return values[int(s.rank*float64(len(values)-1))]
}
