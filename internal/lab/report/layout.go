package report

import (
	"fmt"
	"slices"

	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// layout is what the tables of a run show, by the names of the figures.
type layout struct {
	// The main table has its headings in plain words. More follow, with so many columns each.
	main, more []string
	columns    int
	ofServices []string
	cell       func(*result.Variant, string) Cell
	// notes explain the headings and marks, and only those that occur.
	notes []string
}

// full puts the latencies beside their cost, and then the figures that the script asks for.
func (r *reporter) full(rows []row) layout {
	l := layout{
		main: r.mainFields(rows), columns: 6, cell: cell,
		ofServices: []string{"asked", "p50_ms", "p99_ms", "failed_share", "extra_calls", "utilisation", "critical_share"},
	}
	more := slices.Concat(
		when(r.run.Sweep == nil, "requests", "mean_ms"), r.script.Show, r.script.Figures,
		when(anyRow(rows, func(v row) bool { return len(v.Services) > 1 }), "summed_p99_ms"),
		when(r.run.Mode == string(script.Live), "offered_rate", "achieved_rate"),
		when(anyRow(rows, func(v row) bool { return v.WrongVerdicts > 0 }), "wrong_verdicts"),
	)
	l.more = distinct(l.main, more)[len(l.main):]

	ranges := anyCell(rows, l.main, func(v *result.Variant, field string) bool { return v.FormatInterval(field) != "" })
	costs := slices.Contains(l.main, "extra_work")
	l.notes = slices.Concat(
		[]string{"Times are in ms at the client, from the intended send. Slow is " + slowMeans(rows) + ", or no answer."},
		when(r.closedLoop(), "A closed loop counts its times from the actual send."),
		r.seedsNote(),
		when(ranges && r.run.Seeds == nil, result.IntervalNote),
		when(slices.Contains(l.main, "predicted_slow_share"), "Theory is 1 − (1 − q)^N, with the range in which 999 runs of 1,000 would fall."),
		when(anyCell(rows, l.main, isCutOff), "Cut off means that a deadline or a timeout ended the wait, so this is the time of a partial answer."),
		when(costs, "Extra starts (extra_work) counts each extra attempt that a worker began, even if it was soon cancelled.",
			"Busy time (busy_ms) is the workers' time for each call."),
		when(costs && anyRow(rows, func(v row) bool { return v.Unreturned > 0 }), "Both lack some attempts, which never returned."),
		when(anyCell(rows, l.main, unsure), fmt.Sprintf("A figure with ~ is uncertain: fewer than %d requests lie beyond it.", result.MinBeyond)),
		when(anyCell(rows, l.main, isNull), dashNote),
	)
	return l
}

// brief has only the figures that the script is about. It fits 80 columns, and its notes a line or two.
// It never hides that some answers were incomplete, since those look quick.
func (r *reporter) brief(rows []row) layout {
	l := layout{main: r.script.Figures, columns: 5, cell: briefCell}
	if len(l.main) == 0 {
		details := []string{"shards", "predicted_slow_share", "missed_share", "failed_share", "extra_work", "busy_ms"}
		l.main = slices.DeleteFunc(r.mainFields(rows), func(field string) bool { return slices.Contains(details, field) })
		l.more = distinct(l.main, r.script.Show)[len(l.main):]
		l.ofServices = []string{"p50_ms", "p99_ms", "extra_calls", "utilisation", "critical_share"}
	}
	told := slices.Contains(l.main, "partial_share") || slices.Contains(l.main, "missed_share")
	l.main = distinct(l.main, when(!told && anyRow(rows, func(v row) bool { return v.CompleteShare < 1 }), "complete_share"))

	fields := slices.Concat(l.main, l.more)
	rough := func(v *result.Variant, field string) bool { return briefCell(v, field).Uncertain }
	l.notes = slices.Concat(
		when(slices.ContainsFunc(fields, isTime), "Times are in ms."),
		when(slices.Contains(fields, "slow_share") || slices.Contains(fields, "missed_share"), "Slow is "+slowMeans(rows)+"."),
		when(anyCell(rows, fields, rough), "A ~ marks a rough figure."),
		when(anyCell(rows, fields, isNull), dashNote),
		r.seedsNote(),
	)
	return l
}

// mainFields puts latency beside cost and completeness, less the columns that say nothing.
func (r *reporter) mainFields(rows []row) []string {
	return slices.Concat(
		when(r.run.Sweep == nil && anyRow(rows, func(v row) bool { return v.Shards != rows[0].Shards }), "shards"),
		[]string{"p50_ms", "p95_ms", "p99_ms", "p999_ms", "slow_share"},
		when(anyRow(rows, func(v row) bool { return OrGap(v.PredictedSlowShare) > 0 }), "predicted_slow_share"),
		when(anyRow(rows, func(v row) bool { return v.MissedShare > v.SlowShare }), "missed_share"),
		when(anyRow(rows, func(v row) bool { return v.CompleteShare < 1 }), "complete_share"),
		when(anyRow(rows, func(v row) bool { return OrGap(v.DegradedShare) > 0 }), "degraded_share"),
		when(anyRow(rows, func(v row) bool { return v.FailedShare > 0 }), "failed_share"),
		when(anyRow(rows, func(v row) bool { return v.ExtraCalls > 0 }), "extra_calls", "extra_work", "busy_ms"),
	)
}

func anyCell(rows []row, fields []string, is func(*result.Variant, string) bool) bool {
	return anyRow(rows, func(v row) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return is(v.Variant, field) })
	})
}

const dashNote = "A dash does not apply, or falls among requests that got no answer."

func (r *reporter) seedsNote() []string {
	return when(r.run.Seeds != nil, fmt.Sprintf("Each figure is the median of %d seeds, with the lowest and the highest below it.", len(r.run.Seeds)))
}
