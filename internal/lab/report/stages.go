package report

import (
	"slices"

	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
)

// truth is the kind of a bar that the one above it should have matched.
var truth = chart.Kind{Name: "the real p99", Look: chart.Green, Texture: chart.Ruled}

// stages leads with the percentiles if the script shows them, and else with the means.
func (r *reporter) stages() (figures []Figure) {
	if slices.Contains(r.script.Show, "queue_p99_ms") || slices.Contains(r.script.Show, "work_p99_ms") {
		figures = append(figures, r.stageTails())
	}
	if slices.Contains(r.script.Show, "nodes_averaged_p99_ms") {
		figures = append(figures, r.nodeTails())
	}
	return append(figures, r.stageMeans())
}

func (r *reporter) stageMeans() Figure {
	const caption = "The stages of each answered request's slowest call. Means add up."
	return r.timeBars("Where the time went", "mean time at the aggregator", caption, func(v *result.Variant) []chart.Bar {
		bar := timeBar(v.Name, part(holding, v.HoldMean), part(network, v.NetworkMean), part(queueing, v.QueueMean),
			part(working, v.WorkMean), part(waiting, v.MissingMean))
		if v.CompleteShare < 1 {
			bar.Note += ", " + v.Format("complete_share") + " complete"
		}
		return []chart.Bar{bar}
	})
}

func (r *reporter) stageTails() Figure {
	const caption = "A request that is slow in one stage need not be slow in another, so percentiles do not add up."
	return r.timeBars("The stages' p99s, end to end, against the real p99", "time at the aggregator", caption, func(v *result.Variant) []chart.Bar {
		return []chart.Bar{
			timeBar(v.Name+": added", part(holding, v.HoldP99), part(network, v.NetworkP99), part(queueing, v.QueueP99), part(working, v.WorkP99)),
			timeBar("real", part(truth, v.ServerP99)),
		}
	})
}

func (r *reporter) nodeTails() Figure {
	const caption = "Requests are grouped by the node that answered last. Histograms can be merged; percentiles cannot be averaged."
	average := chart.Kind{Name: "the average of the nodes' p99s", Look: chart.Blue}
	return r.timeBars("The nodes' p99s, averaged, against the real p99", "latency", caption, func(v *result.Variant) []chart.Bar {
		return []chart.Bar{timeBar(v.Name+": averaged", part(average, v.NodesAveragedP99)), timeBar("merged", part(truth, v.NodesMergedP99))}
	})
}

// timeBars draws a group of bars for each variant that had an answer.
func (r *reporter) timeBars(title, axis, caption string, group func(*result.Variant) []chart.Bar) Figure {
	unanswered := func(v result.Variant) bool { return v.ServerP99 == nil }
	bars := chart.Bars{X: r.latency(axis, chart.Linear)}
	for _, v := range slices.DeleteFunc(slices.Clone(r.run.Variants), unanswered) {
		bars.Group(group(&v)...)
	}
	return r.figure(title, bars, caption, r.leftOut(unanswered))
}

func part(kind chart.Kind, ms *result.Millis) chart.Part {
	return chart.Part{Kind: kind, Length: OrGap(ms)}
}

func timeBar(name string, parts ...chart.Part) chart.Bar {
	bar := chart.Bar{Name: name, Parts: parts}
	bar.Note = chart.Millis(bar.End())
	return bar
}
