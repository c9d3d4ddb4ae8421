package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
)

// headings are those of the columns whose figures' names do not give one.
var headings = map[string]string{
	"p999_ms": "p99.9", "predicted_slow_share": "slow in theory", "missed_share": "slow or incomplete",
	"extra_work": "extra starts", "busy_ms": "busy time", "shard_share": "shards answered", "visit_share": "visits over p99",
	"critical_share": "tail", "summed_p99_ms": "sum of p99s",
}

func heading(field string) string {
	if service, own, ok := strings.Cut(field, "."); ok {
		return service + " " + heading(own)
	}
	return cmp.Or(headings[field], strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(field, "_ms"), "_share"), "_", " "))
}

// phrases stand for the usual figures in a sentence. Any other keeps the name that scripts use.
var phrases = map[string]string{
	"slow_share": "the slow share", "complete_share": "the share of complete answers", "busy_ms": "the workers' time for each call",
	"p50_ms": "the p50", "p95_ms": "the p95", "p99_ms": "the p99", "p999_ms": "the p99.9", "mean_ms": "the mean",
	"partial_share": "the share of partial answers", "failed_share": "the share of failed requests",
	"missed_share": "the share of slow or incomplete answers",
	"extra_calls":  "extra calls", "extra_work": "extra starts",
}

func inProse(field string) string { return cmp.Or(phrases[field], field) }

// inTitle is inProse for the start of a title.
func inTitle(field string) string {
	if words := phrases[field]; words != "" {
		return strings.ToUpper(words[:1]) + words[1:]
	}
	return field
}

func isTime(field string) bool { return strings.HasSuffix(field, "_ms") }

// withUnit writes a variant's typical figure for a sentence.
func withUnit(v *result.Variant, field string) string {
	value, ok := v.Typical(field)
	switch {
	case !ok:
		return "no value"
	case isTime(field):
		return result.FormatAs(field, value) + " ms"
	}
	return result.FormatAs(field, value)
}

// slowMeans names the threshold of slowness, if all rows have the same.
func slowMeans(rows []row) string {
	if anyRow(rows, func(v row) bool { return v.Slow != rows[0].Slow }) {
		return "over its variant's limit"
	}
	return "over " + chart.Time(float64(rows[0].Slow))
}

// list joins words as a sentence does.
func list(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// when returns sentences, or the names of figures, only if they are wanted.
func when(wanted bool, words ...string) []string {
	if !wanted {
		return nil
	}
	return words
}

// distinct joins lists, and keeps the first of each word.
func distinct(lists ...[]string) (words []string) {
	for _, word := range slices.Concat(lists...) {
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}
