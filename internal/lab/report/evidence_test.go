package report_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
)

func evidenceOf(run *result.Run) (e report.Evidence) {
	for _, v := range run.Variants {
		e.Runs = append(e.Runs, report.Seen{Name: v.Name, Evidence: v.Evidence})
	}
	return e
}

func TestANodeThatNeverRepliesDoesNotLookQuick(t *testing.T) {
	_, run := simulate(t, "{load: {requests: 100}, chaos: {service: 5ms, faults: [{kind: blackhole, node: b}]}}")
	e := evidenceOf(run)
	table := e.Table(e.Runs[0], &e.Runs[0].Services[0])
	mean := slices.Index(table.Columns, "mean")
	if a, b := table.Rows[1], table.Rows[2]; a[mean].Text != "5.2 ms" || b[mean].Text != "-" {
		t.Errorf("the rows are %v and %v", a, b)
	}
}

func TestAServiceThatTheLastVariantLacksIsShownInFull(t *testing.T) {
	_, run := simulate(t, `
services: {old: {chaos: {service: 5ms}}, new: {chaos: {service: 5ms}}}
request: [old]
load: {requests: 100}
variants: [{name: before}, {name: after, request: [new]}]`)
	old := evidenceOf(run).Sections()[1]
	if last := old.Tiles[len(old.Tiles)-1].Title; old.Parts[0].Folded || last != "Mean time of an attempt, by node: before" {
		t.Errorf("the table of %s is folded, or its last chart is %q", old.Heading, last)
	}
}

func TestTheEvidenceSaysWhatItRestsOn(t *testing.T) {
	s, run := explore(t, stalls, lab.Exploration{Seeds: 2}, "")
	run.Variants[0].Evidence.OneIn = 7 // and the last variant has every request
	page := write(t, s, run, "").source
	for _, want := range []string{"one request in 7", "This is the run on seed 1."} {
		if !strings.Contains(page, want) {
			t.Errorf("the report does not say %q", want)
		}
	}
}

func TestShortRoundsNothingToZero(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 0.00042: "0.04%", 0.0042: "0.4%", 0.0426: "4.3%", 0.426: "43%"} {
		if got := report.Short(chart.Percent, share); got != want {
			t.Errorf("%v reads %s, want %s", share, got, want)
		}
	}
}
