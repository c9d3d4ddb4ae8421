// Package report puts the result of a run into words, tables and charts, and writes
// them, or any other findings, as one HTML file.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// Write writes the report on a run of a script. The command is the one that repeats it.
// A simulation's report is the same bytes every time.
func Write(w io.Writer, s *script.Script, run *result.Run, command string) error {
	return On(s, run, command).Write(w)
}

// On returns the report on a run of a script.
func On(s *script.Script, run *result.Run, command string) *Page {
	r := &reporter{script: s, run: run}
	summary := r.summary()
	page := &Page{
		Topic: fmt.Sprintf("%s · %s · %s", r.title(), r.basis(false)[0], r.seeds()),
		Title: summary.Headline, Warning: summary.Warning, Text: summary.Text, Source: command,
	}
	for _, check := range summary.Checks {
		if check.Status == Failed {
			page.Text = append(page.Text, "• expected "+check.Expect)
		}
	}
	leading, more := r.figures()
	page.Sections = []Section{{Figures: leading}}
	for _, table := range summary.Tables {
		page.Sections = append(page.Sections, Section{Table: &table})
	}
	page.Sections = append(page.Sections, summary.Lesson...)
	if len(more) > 0 {
		page.Sections = append(page.Sections, Section{Heading: "A closer look", Figures: more})
	}
	page.Sections = append(page.Sections, r.evidence()...)
	if len(summary.Checks) > 0 {
		page.Sections = append(page.Sections, Section{Heading: "Expectations", Table: r.checkTable(summary.Checks)})
	}
	if slowest := r.ofFirstSeed(r.slowest()); len(slowest) > 0 && run.Sweep == nil {
		page.Sections = append(page.Sections, Section{Heading: "The slowest requests", Figures: slowest, Text: []string{
			"A request takes as long as its slowest call. Each row is one attempt, on the replica of that shard on node a, b, c…",
		}})
	}
	page.Sections = append(page.Sections, Section{Heading: "Repeat it", Code: command}, Section{Heading: "The script", Code: s.Source})
	return page
}

type reporter struct {
	script *script.Script
	run    *result.Run
}

func (r *reporter) title() string { return cmp.Or(r.script.Title, r.script.Name) }

// figures returns the pictures that go above the tables, and the others.
func (r *reporter) figures() (leading, more []Figure) {
	if r.run.Sweep != nil {
		all := r.sweepFigures()
		return all[:1], all[1:]
	}
	all, n := r.picture(), 1
	if r.script.Picture == script.Histogram {
		n = len(all) // they are there to be compared
	}
	for _, usual := range slices.Concat(r.systems(), r.percentiles()) {
		if !slices.ContainsFunc(all, func(f Figure) bool { return f.Title == usual.Title }) {
			all = append(all, usual)
		}
	}
	all = r.ofFirstSeed(all)
	leading, more = r.besideUnchanged(all[:n]), all[n:]
	if r.run.Seeds != nil {
		return []Figure{r.eachSeed()}, slices.Concat(leading, more)
	}
	return leading, more
}

// basis is that of the run's own figures, with or without theory beside them.
func (r *reporter) basis(theory bool) []Basis {
	basis := []Basis{Measurement}
	if r.run.Mode == string(script.Sim) {
		basis[0] = Simulation
	}
	if theory {
		basis = append(basis, Theory)
	}
	return basis
}

func (r *reporter) checkTable(checks []Check) *Table {
	table := &Table{Basis: r.basis(false), Columns: []string{"outcome", "expectation", "what the run gave"}, Prose: true}
	for _, check := range checks {
		outcome := map[Status]Cell{Held: {Text: "✓ held"}, Changed: {Text: "≠ changed"}, Failed: {Text: "✗ failed", Bad: true}}[check.Status]
		table.Rows = append(table.Rows, []Cell{outcome, {Text: check.Expect}, {Text: check.Saw}})
	}
	return table
}
