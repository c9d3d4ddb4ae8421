package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// This file draws runs over several seeds, and sweeps.

// ofFirstSeed says so in the titles of pictures that show only one of several seeds.
func (r *reporter) ofFirstSeed(figures []Figure) []Figure {
	for i := range figures {
		if r.run.Seeds != nil {
			figures[i].Title += fmt.Sprintf(", on seed %d", r.run.Seed)
		}
	}
	return figures
}

func orGap(value float64, ok bool) float64 {
	if !ok {
		return math.NaN()
	}
	return value
}

// eachSeed ranks the seeds, so that a figure which jumps between two values shows as a step.
func (r *reporter) eachSeed() Figure {
	field := "p99_ms"
	if r.script.Picture == script.Amplification {
		field = "slow_share"
	}
	lines := chart.Lines{X: chart.Axis{Title: "share of the seeds, from the best to the worst", Unit: chart.Percent}, Y: r.axis(field, chart.Log)}
	for i, v := range r.run.Variants {
		var values []float64
		for _, seed := range r.run.Seeds {
			if value, ok := seed.Variants[i].Field(field); ok {
				values = append(values, value)
			}
		}
		slices.Sort(values)
		series := chart.Series{Name: v.Name, Look: r.look(i)}
		for rank, value := range values {
			series.Points = append(series.Points, chart.Point{X: float64(rank+1) / float64(len(r.run.Seeds)), Y: value})
		}
		lines.Series = append(lines.Series, series)
	}
	return r.figure(fmt.Sprintf("%s on each of %d seeds", inTitle(field), len(r.run.Seeds)), lines,
		"A flat line is a figure that one run tells well. A step is a figure that depends on the seed.")
}

// flat reports whether the setting made no difference to the variant.
func (t *track) flat() bool {
	return !anyRow(t.rows, func(v row) bool { return !sameFigures(v.Variant, t.rows[0].Variant) })
}

func (r *reporter) tracks() (tracks []track) {
	for i, v := range r.run.Variants {
		var rows []row
		for _, point := range r.run.Sweep.Points {
			rows = append(rows, row{name: point.Value, Variant: &point.Variants[i]})
		}
		same := slices.IndexFunc(tracks, func(t track) bool {
			return slices.EqualFunc(t.rows, rows, func(a, b row) bool { return sameFigures(a.Variant, b.Variant) })
		})
		if same < 0 {
			same, tracks = len(tracks), append(tracks, track{nth: i, rows: rows})
		}
		tracks[same].names = append(tracks[same].names, v.Name)
	}
	return tracks
}

// varying returns the tracks that the setting made a difference to, or all if there are none.
func (r *reporter) varying() []track {
	if tracks := slices.DeleteFunc(r.tracks(), func(t track) bool { return t.flat() }); len(tracks) > 0 {
		return tracks
	}
	return r.tracks()
}

func (r *reporter) sweepText() []string {
	sweep := r.run.Sweep
	if sweep == nil {
		return nil
	}
	text := fmt.Sprintf("`%s` took %d values, from %s to %s, each on the same seed.",
		sweep.Path, len(sweep.Points), sweep.Points[0].Value, sweep.Points[len(sweep.Points)-1].Value)
	var flat []string
	for _, t := range r.tracks() {
		if t.flat() {
			flat = append(flat, t.names...)
		}
	}
	if flat != nil {
		text += " It made no difference to " + list(flat) + "."
	}
	if passed := slices.DeleteFunc(slices.Clone(sweep.Points), func(p result.SweepPoint) bool { return p.Outcome != result.Pass }); len(r.run.Checks) > 0 {
		text += fmt.Sprintf(" The script's expectations all held for %d of the values.", len(passed))
	}
	return []string{text}
}

// sweepFigures draws each figure that has something to tell against the setting, the script's main one first.
func (r *reporter) sweepFigures() (figures []Figure) {
	main := r.tail()
	switch r.script.Picture {
	case script.Amplification:
		main = "slow_share"
	case script.Completeness:
		main = "complete_share"
	}
	tracks := r.tracks()
	if !slices.ContainsFunc(tracks, func(t track) bool { return anyRow(t.rows, func(v row) bool { return !isNull(v.Variant, main) }) }) {
		main = "slow_share" // too many requests got no answer at every value
	}
	for _, field := range distinct([]string{main, "p99_ms", "p50_ms", "slow_share", "complete_share", "extra_calls", "busy_ms"}, r.script.Show) {
		varies := slices.ContainsFunc(tracks, func(t track) bool {
			return anyRow(t.rows, func(v row) bool { return v.Format(field) != t.rows[0].Format(field) })
		})
		title := inTitle(field) + " against " + r.run.Sweep.Path
		switch {
		case !varies && field != main:
		case r.run.Sweep.Points[0].X == nil:
			figures = append(figures, r.figure(title, r.sweepBars(field), ""))
		default:
			figures = append(figures, r.sweepLines(title, tracks, field))
		}
	}
	return figures
}

func (r *reporter) sweepLines(title string, tracks []track, field string) Figure {
	sweep := r.run.Sweep
	lines := chart.Lines{X: chart.Axis{Title: sweep.Path}, Y: r.axis(field, chart.Log)}
	lines.X.Unit = map[string]func(float64) string{result.InMillis: chart.Time, result.InShares: chart.Percent}[sweep.Unit]
	if low, high := *sweep.Points[0].X, *sweep.Points[len(sweep.Points)-1].X; low > 0 && high > 100*low {
		lines.X.Scale = chart.Log
	}
	cut := false
	for _, t := range tracks {
		run := chart.Series{Name: t.name(), Look: chart.Neutral(t.nth)}
		formula := chart.Series{Look: run.Look, Form: chart.Formula}
		for k, v := range t.rows {
			x := *sweep.Points[k].X
			run.Points = append(run.Points, chart.Point{X: x, Y: orGap(v.Field(field))})
			if predicted, ok := v.Field("predicted_" + field); ok || formula.Points != nil {
				formula.Points = append(formula.Points, chart.Point{X: x, Y: orGap(predicted, ok)})
			}
		}
		if anyRow(t.rows, func(v row) bool { return isCutOff(v.Variant, field) }) {
			cut, run.Name = true, run.Name+" (cut off)"
		}
		lines.Series = append(lines.Series, run, formula)
	}
	return r.figure(title, lines, "Each value of the setting is a run of its own.",
		when(hasTheory(lines), "Dashed lines are theory."),
		when(cut, "Cut off means that at some values this is the time of a partial answer."))
}

// sweepBars is for values that are words, which have no order.
func (r *reporter) sweepBars(field string) chart.Bars {
	bars := chart.Bars{X: r.axis(field, chart.Linear)}
	tracks := r.varying()
	for _, t := range tracks {
		var group []chart.Bar
		for _, v := range t.rows {
			bar := chart.Bar{Name: v.name, Note: withUnit(v.Variant, field)}
			if len(tracks) > 1 {
				bar.Name = t.name() + ": " + v.name
			}
			bar.Parts = []chart.Part{{Kind: chart.Kind{Look: chart.Neutral(t.nth)}, Length: orGap(v.Field(field))}}
			group = append(group, bar)
		}
		bars.Group(group...)
	}
	return bars
}
