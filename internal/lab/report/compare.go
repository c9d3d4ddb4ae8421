package report

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/theory"
)

// These pictures make one point of each variant.

func (r *reporter) amplification() []Figure {
	lines := chart.Lines{
		X: chart.Axis{Title: "shards that each request waits for", Scale: chart.Log, Cover: []float64{1}},
		Y: r.axis("slow_share", chart.Linear),
	}
	most := 2
	for _, v := range r.run.Variants {
		most = max(most, v.Shards)
	}
	var rates []float64 // of slow calls: one curve for each
	for _, v := range r.run.Variants {
		look, n := chart.Slate, float64(v.Shards)
		if q, _ := v.Field("predicted_slow_call_share"); q > 0 && q < 1 {
			nth := slices.IndexFunc(rates, func(known float64) bool { return math.Abs(known-q) < q/50 })
			if nth < 0 {
				nth, rates = len(rates), append(rates, q)
				lines.Series = append(lines.Series, chart.Series{
					Name: "theory: " + chart.Percent(q) + " of calls slow", Look: chart.Neutral(nth), Form: chart.Formula, Points: FanOut(q, most),
				})
			}
			look = chart.Neutral(nth)
		}
		lines.Series = append(lines.Series,
			interval(look, n, OrGap(v.PredictedSlowLow), OrGap(v.PredictedSlowHigh)), dot(v.Name+": "+v.Format("slow_share"), look, n, v.SlowShare))
	}
	return []Figure{r.figure("The share of slow requests against the fan-out", lines, "Markers are the run.", when(hasTheory(lines),
		"A dashed line is 1 − (1 − q)ᴺ, for N calls that are each slow with chance q, independently.",
		"If that holds, a marker falls within its pale bar in 999 runs of 1,000."))}
}

// FanOut returns the curve of theory.FanOut, from one shard to the most.
func FanOut(q float64, most int) (curve []chart.Point) {
	for n := 1; n < most; n += 1 + n/8 {
		curve = append(curve, chart.Point{X: float64(n), Y: theory.FanOut(q, n)})
	}
	return append(curve, chart.Point{X: float64(most), Y: theory.FanOut(q, most)})
}

// tail chooses the measure of the tail that a script is about: p99, unless it asks to show another.
func (r *reporter) tail() string {
	for _, field := range r.script.Show {
		if slices.Contains([]string{"p95_ms", "p99_ms", "p999_ms", "slow_share"}, field) {
			return field
		}
	}
	return "p99_ms"
}

// tradeoff compares remedies only within one situation: the same cluster, chaos and load.
func (r *reporter) tradeoff() (figures []Figure) {
	situations := r.families(func(v *script.Variant) { v.Settings.Policy = fanout.Policy{} })
	if len(situations) > 1 {
		figures = append(figures, r.tailBars(situations))
	}
	for _, situation := range situations {
		if len(situations) == 1 || len(situation) > 2 {
			figure := r.costAgainstBenefit(situation)
			if len(situations) > 1 {
				figure.Title += fmt.Sprintf(", from %s to %s", situation[0].Name, situation[len(situation)-1].Name)
			}
			figures = append(figures, figure)
		}
	}
	return figures
}

// unstarted reports whether many of a variant's extra attempts never reached a worker.
func unstarted(v result.Variant) bool { return v.ExtraCalls-v.ExtraWork > 0.01+v.ExtraCalls/10 }

// tailOf returns a variant's tail as a value, which may be a gap, and as text.
func (r *reporter) tailOf(v result.Variant) (float64, string) {
	v.Ranges = nil // a chart shows the first seed alone
	value, text := orGap(v.Field(r.tail())), withUnit(&v, r.tail())
	switch {
	case math.IsNaN(value):
		text = "no answer"
	case isCutOff(&v, r.tail()):
		text += ", cut off"
	case unsure(&v, r.tail()):
		text = "~" + text
	}
	return value, text
}

func (r *reporter) tailBars(situations [][]result.Variant) Figure {
	bars := chart.Bars{X: r.axis(r.tail(), chart.Linear)}
	for _, situation := range situations {
		var group []chart.Bar
		for _, v := range situation {
			value, note := r.tailOf(v)
			kind := chart.Kind{Name: "no extra attempts", Look: chart.Slate, Texture: chart.Hollow}
			if v.ExtraCalls > 0 {
				kind, note = chart.Kind{Name: "with extra attempts", Look: chart.Blue}, note+", +"+v.Format("extra_calls")+" calls"
			}
			if unstarted(v) {
				note += ", +" + v.Format("extra_work") + " starts"
			}
			group = append(group, chart.Bar{Name: v.Name, Note: note, Parts: []chart.Part{{Kind: kind, Length: value}}})
		}
		bars.Group(group...)
	}
	return r.figure(inTitle(r.tail())+", and what it cost", bars, "Variants that are grouped together meet the same cluster, faults and load.")
}

// costAgainstBenefit counts the cost in attempts sent, unless many of those never started.
func (r *reporter) costAgainstBenefit(variants []result.Variant) Figure {
	cost, costName := "extra_calls", "extra attempts sent"
	if slices.ContainsFunc(variants, unstarted) {
		cost, costName = "extra_work", "extra attempts that a worker started"
	}
	lines := chart.Lines{
		X: chart.Axis{Title: costName + ", as a share of calls", Scale: chart.Root, Unit: chart.Percent, Cover: []float64{0.01}},
		Y: r.axis(r.tail(), chart.Log),
	}
	for _, v := range variants {
		x, _ := v.Field(cost)
		y, text := r.tailOf(v)
		look := r.look(slices.IndexFunc(r.run.Variants, func(other result.Variant) bool { return other.Name == v.Name }))
		if own := v.Intervals[r.tail()]; OrGap(own.High) > 1.1*float64(own.Low) {
			lines.Series = append(lines.Series, interval(look, x, float64(own.Low), OrGap(own.High)))
		}
		lines.Series = append(lines.Series, dot(v.Name+": "+text, look, x, y))
	}
	return r.figure(inTitle(r.tail())+" against "+costName, lines, "The best place is the bottom left: fast, and cheap.",
		when(len(lines.Series) > len(variants), "A pale bar is where the value of a far longer run lies."),
		r.leftOut(func(v result.Variant) bool { _, ok := v.Field(r.tail()); return !ok }))
}

func (r *reporter) utilisation() []Figure {
	lines := chart.Lines{
		X: chart.Axis{Title: "utilisation of the workers", Unit: chart.Percent, Cover: []float64{1}},
		Y: r.latency("latency", chart.Linear),
	}
	for i, family := range r.families(func(v *script.Variant) { v.Load.Rate = 0 }) {
		slices.SortStableFunc(family, func(a, b result.Variant) int { return cmp.Compare(a.Utilisation, b.Utilisation) })
		name := family[0].Name
		if len(family) > 1 {
			name = cmp.Or(stem(name, family[len(family)-1].Name), name+"…")
		}
		tail := chart.Series{Name: name + ": p99", Look: chart.Neutral(2 * i)}
		mean := chart.Series{Name: name + ": mean", Look: chart.Neutral(2*i + 1)}
		for _, v := range family {
			tail.Points = append(tail.Points, chart.Point{X: v.Utilisation, Y: OrGap(v.P99)})
			mean.Points = append(mean.Points, chart.Point{X: v.Utilisation, Y: OrGap(v.Mean)})
		}
		lines.Series = append(lines.Series, tail, mean)
	}
	return []Figure{r.figure("The mean and the p99 against utilisation", lines, "A line joins variants that differ only in their rate.",
		r.leftOut(func(v result.Variant) bool { return v.P99 == nil }))}
}

// stem returns what two names are without their numbers, as in busy_50 and busy_95, if that is the same.
func stem(a, b string) string {
	const numbering = "0123456789_"
	if a = strings.TrimRight(a, numbering); a != strings.TrimRight(b, numbering) {
		return ""
	}
	return a
}

// families groups the variants that differ only in their length, and in what ignore erases.
func (r *reporter) families(ignore func(*script.Variant)) [][]result.Variant {
	var kinds []script.Variant
	var families [][]result.Variant
	for i, v := range r.run.Variants {
		kind := r.script.Variants[i]
		kind.Name, kind.Load.Requests, kind.Load.Warmup = "", 0, 0
		ignore(&kind)
		nth := slices.IndexFunc(kinds, func(known script.Variant) bool { return reflect.DeepEqual(known, kind) })
		if nth < 0 {
			nth, kinds, families = len(kinds), append(kinds, kind), append(families, nil)
		}
		families[nth] = append(families[nth], v)
	}
	return families
}
