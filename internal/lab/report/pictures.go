package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// picture returns the figures of the picture that the script names: at least one, the main one first.
func (r *reporter) picture() (figures []Figure) {
	draw := map[script.Picture]func() []Figure{
		script.Amplification: r.amplification, script.Tradeoff: r.tradeoff, script.Timeline: r.timeline,
		script.Histogram: r.histograms, script.Stages: r.stages, script.Completeness: r.completeness,
		script.Utilisation: r.utilisation, script.System: r.systems,
	}[r.script.Picture]
	if draw != nil {
		figures = draw()
	}
	if figures == nil {
		return r.percentiles()
	}
	return figures
}

// figure gives a chart its words, of which more may follow the caption. Its basis includes theory
// if it has the line of a formula.
func (r *reporter) figure(title string, c chart.Chart, caption string, more ...[]string) Figure {
	lines, _ := c.(chart.Lines)
	caption = strings.Join(append([]string{caption}, slices.Concat(more...)...), " ")
	return Figure{Basis: r.basis(hasTheory(lines)), Title: title, Caption: caption, Chart: c}
}

func hasTheory(lines chart.Lines) bool {
	return slices.ContainsFunc(lines.Series, func(s chart.Series) bool { return s.Form == chart.Formula && len(s.Points) > 0 })
}

func hasPoint(series []chart.Series, is func(chart.Point) bool) bool {
	return slices.ContainsFunc(series, func(s chart.Series) bool { return slices.ContainsFunc(s.Points, is) })
}

// OrGap turns a null into what a chart leaves out.
func OrGap[T ~float64](figure *T) float64 {
	if figure == nil {
		return math.NaN()
	}
	return float64(*figure)
}

// look returns how the ith variant is drawn. Only a bad one is red.
func (r *reporter) look(i int) chart.Look {
	if r.bad(&r.run.Variants[i]) {
		return chart.Bad(i)
	}
	return chart.Neutral(i)
}

// bad reports whether a variant left about the most requests slow or incomplete, and
// several times as many as the best. A closed loop would make the honest run look bad.
func (r *reporter) bad(v *result.Variant) bool {
	best, worst := 1.0, 0.0
	for _, other := range r.run.Variants {
		best, worst = min(best, other.MissedShare), max(worst, other.MissedShare)
	}
	return v.MissedShare >= max(0.02, 3*best, 0.8*worst) && !r.closedLoop()
}

// latency returns an axis of times, with the one that the script wants to stay below.
func (r *reporter) latency(title string, scale chart.Scale) chart.Axis {
	return chart.Axis{Title: title, Scale: scale, Unit: chart.Time, Target: float64(fanout.InMillis(r.script.Target.Std()))}
}

// axis returns that for a figure of the result. A latency is on this scale, and all else on a linear one.
func (r *reporter) axis(field string, scale chart.Scale) chart.Axis {
	title := strings.TrimPrefix(inProse(field), "the ")
	switch {
	case field == "slow_share" && r.run.Sweep == nil:
		own := slices.DeleteFunc(r.rows(), func(v row) bool { return v.unchanged })
		return chart.Axis{Title: "share of requests " + slowMeans(own), Unit: chart.Percent}
	case result.IsShare(field):
		return chart.Axis{Title: title, Unit: chart.Percent}
	case field == "busy_ms":
		return chart.Axis{Title: title, Unit: chart.Time}
	case isTime(field):
		return r.latency(title, scale)
	}
	return chart.Axis{Title: title}
}

// leftOut names the variants that a chart cannot show, for its caption.
func (r *reporter) leftOut(missing func(result.Variant) bool) []string {
	var names []string
	for _, v := range r.run.Variants {
		names = append(names, when(missing(v), v.Name)...)
	}
	return when(names != nil, "Not drawn, since too many requests got no answer: "+strings.Join(names, ", ")+".")
}

func curve(percentiles []result.Point) (points []chart.Point) {
	for _, p := range percentiles {
		points = append(points, chart.Point{X: p.Percentile, Y: float64(p.Latency)})
	}
	return points
}

// fewestBeyond requests lie beyond the end of a curve. Further out, it would show what happened to a single request.
const fewestBeyond = 10

func (r *reporter) percentiles() []Figure {
	lines := chart.Lines{X: chart.PercentileAxis(), Y: r.latency("latency", chart.Log)}
	var faint, cut, stops bool
	for i, v := range r.run.Variants {
		beyond := func(p chart.Point) float64 { return math.Round((100 - p.X) / 100 * float64(v.Requests)) }
		points := slices.DeleteFunc(curve(v.Curve), func(p chart.Point) bool { return p.X > 90 && beyond(p) < fewestBeyond })
		look := r.look(i)
		if len(points) == 0 {
			continue
		}
		sure := slices.IndexFunc(points, func(p chart.Point) bool { return beyond(p) < result.MinBeyond })
		if sure < 0 {
			sure = len(points)
		}
		formula := slices.DeleteFunc(curve(v.Theory), func(p chart.Point) bool { return p.X > points[len(points)-1].X })
		run := chart.Series{Name: v.Name, Points: points, Look: look, Unsure: len(points) - sure}
		if from := slices.IndexFunc(points, func(p chart.Point) bool { return p.Y >= OrGap(v.CutOff) }); from >= 0 {
			run.Name, run.Cut = v.Name+" (cut off)", len(points)-from
		}
		lines.Series = append(lines.Series, run, chart.Series{Points: formula, Look: look, Form: chart.Formula})
		faint, cut, stops = faint || run.Unsure > run.Cut, cut || run.Cut > 0, stops || v.FailedShare > 0
	}
	return []Figure{r.figure("Latency at each percentile", lines,
		"Each step to the right is ten times rarer: 1 request in 10 is slower than the p90, 1 in 100 than the p99.",
		when(hasTheory(lines), "Dashed lines are theory."),
		when(faint, fmt.Sprintf("A line is pale where fewer than %d requests lie beyond it.", result.MinBeyond)),
		when(cut, "A line is dotted where a deadline or a timeout cut the wait off: those answers are partial, not fast."),
		when(stops, "A line stops where the requests with no answer begin."),
		r.leftOut(func(v result.Variant) bool { return len(v.Curve) == 0 && v.FailedShare > 0 }),
	)}
}

func (r *reporter) timeline() []Figure {
	p99 := r.overTime(r.latency("p99 latency", chart.Log), func(s result.Slice) float64 { return OrGap(s.P99) })
	var cutOffs []string
	for i, v := range r.run.Variants {
		if hasPoint(p99.Series[i:i+1], func(p chart.Point) bool { return p.Y >= OrGap(v.CutOff) }) {
			p99.Series[i].Name += " (cut off)"
			cutOffs = append(cutOffs, fmt.Sprintf("At a latency of %s or more, %s is cut off, so its answers there are partial.", chart.Time(OrGap(v.CutOff)), v.Name))
		}
	}
	gaps := hasPoint(p99.Series, func(p chart.Point) bool { return math.IsNaN(p.Y) })
	figures := []Figure{r.figure("The p99 as the run went on", p99, "Each point has the requests that were due in a sixtieth of the run.",
		cutOffs, when(gaps, "A line has a gap where there were none, or over 1% got no answer."))}

	if slices.ContainsFunc(r.run.Variants, func(v result.Variant) bool { return v.CompleteShare < 1 }) {
		axis := chart.Axis{Title: "complete answers", Unit: chart.Percent, Cover: []float64{1}}
		complete := r.overTime(axis, func(s result.Slice) float64 { return per(s.Complete, s.Requests) })
		figures = append(figures, r.figure("Complete answers as the run went on", complete, ""))
		if !r.run.Challenge && slices.ContainsFunc(r.run.Variants, func(v result.Variant) bool { return v.P99 == nil }) {
			slices.Reverse(figures) // an outage has no latency to draw
		}
	}
	if r.closedLoop() {
		sent := r.overTime(chart.Axis{Title: "requests in each sixtieth"}, func(s result.Slice) float64 { return float64(s.Requests) })
		figures = slices.Insert(figures, 0, r.figure("Requests sent as the run went on", sent,
			"A closed loop stops sending while it waits, so it takes the fewest samples when things are worst."))
	}
	return figures
}

func (r *reporter) closedLoop() bool {
	return slices.ContainsFunc(r.script.Variants, func(v script.Variant) bool { return v.Load.Arrivals == script.Closed })
}

func (r *reporter) overTime(axis chart.Axis, value func(result.Slice) float64) chart.Lines {
	lines := chart.Lines{X: chart.Axis{Title: "time in the run", Unit: chart.Time}, Y: axis}
	for i, v := range r.run.Variants {
		series := chart.Series{Name: v.Name, Look: r.look(i)}
		timeline := withEmptySlices(v.Timeline)
		if n := len(timeline); n > 2 && 2*timeline[n-1].Requests < timeline[n-2].Requests {
			timeline = timeline[:n-1] // the load has ended there, so any overload would seem to pass
		}
		for _, slice := range timeline {
			series.Points = append(series.Points, chart.Point{X: float64(slice.At), Y: value(slice)})
		}
		lines.Series = append(lines.Series, series)
	}
	return lines
}

// withEmptySlices puts back the slices that a result leaves out, so that no line is drawn across them.
func withEmptySlices(timeline []result.Slice) (all []result.Slice) {
	width := result.Millis(math.Inf(1))
	for i := 1; i < len(timeline); i++ {
		width = min(width, timeline[i].At-timeline[i-1].At)
	}
	for _, slice := range timeline {
		for len(all) > 0 && slice.At-all[len(all)-1].At > 1.5*width {
			all = append(all, result.Slice{At: all[len(all)-1].At + width})
		}
		all = append(all, slice)
	}
	return all
}

// histograms draws one for each variant, all on the same horizontal axis.
func (r *reporter) histograms() []Figure {
	latency := r.latency("latency", chart.Log)
	for _, v := range r.run.Variants {
		if n := len(v.Histogram); n > 0 {
			latency.Cover = append(latency.Cover, float64(v.Histogram[0].From), float64(v.Histogram[n-1].To))
		}
	}
	var figures []Figure
	for i, v := range r.run.Variants {
		area := chart.Series{Look: chart.Blue, Form: chart.Area}
		for _, bin := range v.Histogram {
			share := float64(bin.Count) / float64(v.Requests)
			area.Points = append(area.Points, chart.Point{X: float64(bin.From), Y: share}, chart.Point{X: float64(bin.To), Y: share})
		}
		rule := func(name string, ms *result.Millis, look chart.Look) chart.Rule {
			return chart.Rule{Name: name + " " + chart.Millis(OrGap(ms)), X: OrGap(ms), Look: look}
		}
		lines := chart.Lines{
			X: latency, Y: chart.Axis{Title: "share of requests", Scale: chart.Root, Unit: chart.Percent},
			Series: []chart.Series{area}, Size: chart.Size{Height: 340},
			Rules: []chart.Rule{
				rule("p50", v.P50, chart.Slate), rule("mean", v.Mean, chart.Violet), rule("p99", v.P99, chart.Slate), rule("p99.9", v.P999, chart.Slate),
			},
		}
		figures = append(figures, r.figure(v.Name+": how many requests took how long", lines, "Heights go by the square root, so that the thin tail can be seen."))
		figures[i].Folded = i >= 3
	}
	return figures
}

func (r *reporter) completeness() []Figure {
	bars := chart.Bars{X: chart.Axis{Title: "share of requests", Unit: chart.Percent}}
	dots := chart.Lines{
		X: chart.Axis{Title: "requests without a complete answer", Scale: chart.Root, Unit: chart.Percent, Cover: []float64{0.01}},
		Y: r.latency("p99 of answered requests", chart.Log),
	}
	for i, v := range r.run.Variants {
		note := v.Format("complete_share") + " complete"
		if v.AnsweredP99 != nil {
			note += ", p99 " + chart.Millis(OrGap(v.AnsweredP99))
		}
		bars.Bars = append(bars.Bars, chart.Bar{Name: v.Name, Note: note, Parts: []chart.Part{
			{Kind: chart.Kind{Name: "complete", Look: chart.Blue}, Length: v.CompleteShare},
			{Kind: chart.Kind{Name: "partial", Look: chart.Amber, Texture: chart.Striped}, Length: v.PartialShare},
			{Kind: chart.Kind{Name: "failed or refused", Look: chart.Red, Texture: chart.Hollow}, Length: v.FailedShare},
		}})
		dots.Series = append(dots.Series, dot(v.Name, r.look(i), 1-v.CompleteShare, OrGap(v.AnsweredP99)))
	}
	return []Figure{
		r.figure("What became of the requests", bars, "The p99 is that of the answered requests, complete or partial."),
		r.figure("Latency against completeness", dots, "The best place is the bottom left.",
			r.leftOut(func(v result.Variant) bool { return v.AnsweredP99 == nil })),
	}
}

func dot(name string, look chart.Look, x, y float64) chart.Series {
	return chart.Series{Name: name, Look: look, Form: chart.Dots, Points: []chart.Point{{X: x, Y: y}}}
}

// interval is a pale bar behind a dot.
func interval(look chart.Look, x, low, high float64) chart.Series {
	return chart.Series{Look: look, Form: chart.Range, Points: []chart.Point{{X: x, Y: low}, {X: x, Y: high}}}
}
