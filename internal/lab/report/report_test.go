package report_test

import (
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

const stalls = `
title: Stalls
finding: A hedge hides a stall
cluster: {shards: 10, workers: 64}
chaos:
  service: {median: 5ms, sigma: 0.25}
  faults: [{kind: slow, probability: 0.02, delay: {median: 1s}}]
policy: {deadline: 3s}
load: {rate: 100, requests: 200}
variants:
  - name: plain
  - name: hedged
    policy: {hedge: {after: 20ms, max: 2}}
expect:
  - hedged.p95_ms < plain.p95_ms / 10
`

func simulate(t *testing.T, source string) (*script.Script, *result.Run) {
	t.Helper()
	s, err := script.Parse("test.yaml", strings.NewReader(source), script.Options{Mode: script.Sim})
	if err != nil {
		t.Fatal(err)
	}
	run, err := lab.Run(t.Context(), s, lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s, run
}

// lead returns the picture that a report begins with.
func lead(s *script.Script, run *result.Run) report.Figure {
	return report.On(s, run, "").Sections[0].Figures[0]
}

// document is a report as a browser reads it.
type document struct {
	source string
	root   *html.Node
}

func write(t *testing.T, s *script.Script, run *result.Run, command string) document {
	t.Helper()
	var page strings.Builder
	if err := report.Write(&page, s, run, command); err != nil {
		t.Fatal(err)
	}
	root, err := html.Parse(strings.NewReader(page.String()))
	if err != nil {
		t.Fatal(err)
	}
	return document{page.String(), root}
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for n := range node.Descendants() {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}

// texts returns the text of each element with this tag.
func (d document) texts(tag string) (texts []string) {
	for n := range d.root.Descendants() {
		if n.Type == html.ElementNode && n.Data == tag {
			texts = append(texts, textOf(n))
		}
	}
	return texts
}

func explore(t *testing.T, source string, e lab.Exploration, sweep string, set ...string) (*script.Script, *result.Run) {
	t.Helper()
	s, err := script.Parse("test.yaml", strings.NewReader(source), script.Options{Mode: script.Sim, Set: set})
	if err == nil && sweep != "" {
		e.Sweep, err = lab.ParseSweep(s, sweep)
	}
	if err != nil {
		t.Fatal(err)
	}
	run, err := lab.Explore(t.Context(), s, e, lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s, run
}

func TestTheFindingIsClaimedOnlyByARunThatBearsItOut(t *testing.T) {
	const impossible = "  - plain.p95_ms < 1\n"
	for _, c := range []struct {
		more, set, sweep string
		seeds            int
		title            string
	}{
		{title: "A hedge hides a stall"},
		{seeds: 3, title: "A hedge hides a stall"},
		{more: impossible, title: "Failed: 1 of 2 expectations did not hold"},
		{more: impossible, seeds: 3, title: "Failed on 3 of 3 seeds"},
		{more: impossible, set: "cluster.replicas=1", title: "Failed: 1 of 2 expectations did not hold"},
		{set: "cluster.workers=65", title: "The changed settings made no clear difference."},
		{set: "variants.hedged.policy.hedge.after=2s", title: "With the changed settings, in hedged the p95 went from "},
		{sweep: "cluster.shards=1,2", title: "Stalls, as cluster.shards varies"},
	} {
		s, run := explore(t, stalls+c.more, lab.Exploration{Seeds: c.seeds}, c.sweep, strings.Fields(c.set)...)
		// The command says nothing of the run: a file may well be called --set.
		const command = "taillight run -- --set"
		d := write(t, s, run, command)
		if h1, title := d.texts("h1")[0], d.texts("title")[0]; !strings.HasPrefix(h1, c.title) || title != h1 {
			t.Errorf("%+v: the titles are %q and %q", c, h1, title)
		}
		if code := d.texts("pre"); code[0] != command || strings.TrimSpace(code[1]) != strings.TrimSpace(stalls+c.more) {
			t.Errorf("the command and the script read %q", code)
		}
	}
	s, late := simulate(t, stalls)
	late.Outcome = result.Inconclusive
	if got := report.Summarise(s, late).Headline; got != "Inconclusive: this run could not keep its schedule" {
		t.Errorf("a late run has the headline %q", got)
	}
}

// cellOf returns a cell of a summary's first table.
func cellOf(t *testing.T, summary report.Summary, row int, heading string) report.Cell {
	t.Helper()
	table := summary.Tables[0]
	column := slices.Index(table.Columns, heading)
	if column < 0 {
		t.Fatalf("no column %q among %q", heading, table.Columns)
	}
	return table.Rows[row][column]
}

func TestAPercentileOnAStepShowsBothSides(t *testing.T) {
	// One request in 100 stalls, so the p99 is 5 ms or 1 s.
	s, run := simulate(t, "{cluster: {shards: 1}, policy: {deadline: 3s}, chaos: {service: 5ms, faults: [{kind: slow, probability: 1%, delay: 1s}]}}")
	summary := report.Summarise(s, run)
	if p99, p50 := cellOf(t, summary, 0, "p99"), cellOf(t, summary, 0, "p50"); p99.Below != "5.4–1005" || p50.Below != "" {
		t.Errorf("the p99 is %+v and the p50 is %+v", p99, p50)
	}
	if cells := write(t, s, run, "").texts("small"); !slices.Contains(cells, "5.4–1005") {
		t.Errorf("the report has the ranges %q", cells)
	}
}

func TestPartialAnswersDoNotLookLikeAWin(t *testing.T) {
	s, run := simulate(t, strings.Replace(stalls, "expect:", "  - {name: partial, policy: {shard_deadline: 50ms}}\ntarget: 200ms\nexpect:", 1))
	summary := report.Summarise(s, run)
	if p95, missed := cellOf(t, summary, 2, "p95"), cellOf(t, summary, 2, "slow or incomplete"); p95.Below != "cut off" || !missed.Bad {
		t.Errorf("the p95 is %+v and the share that missed is %+v", p95, missed)
	}
	lines, _ := lead(s, run).Chart.(chart.Lines)
	var drawn []string
	for _, series := range lines.Series {
		if series.Name != "" {
			drawn = append(drawn, fmt.Sprintf("%s, red %v, dotted %v", series.Name, series.Look%7 == chart.Red, series.Cut > 0))
		}
	}
	want := []string{"plain, red true, dotted false", "hedged, red false, dotted false", "partial (cut off), red true, dotted true"}
	if !slices.Equal(drawn, want) || !strings.Contains(string(lines.SVG("")), "target 200 ms") {
		t.Errorf("the chart has %q, and the target %v", drawn, lines.Y.Target)
	}
}

func TestACutOffIsMarkedOverSeveralSeeds(t *testing.T) {
	s, run := explore(t, stalls, lab.Exploration{Seeds: 3}, "", "policy.shard_deadline=50ms")
	summary := report.Summarise(s, run)
	if p95, p50 := cellOf(t, summary, 0, "p95"), cellOf(t, summary, 0, "p50"); !strings.HasSuffix(p95.Below, "cut off") || strings.Contains(p50.Below, "cut") {
		t.Errorf("the p95 is %+v and the p50 is %+v", p95, p50)
	}
}

func TestAStageTimeoutCutsOff(t *testing.T) {
	s, run := explore(t, stalls, lab.Exploration{}, "", "policy.stage_timeout=50ms")
	summary := report.Summarise(s, run)
	if p95, p50 := cellOf(t, summary, 0, "p95"), cellOf(t, summary, 0, "p50"); p95.Below != "cut off" || p50.Below == "cut off" {
		t.Errorf("the p95 is %+v and the p50 is %+v", p95, p50)
	}

	// Behind a queue, most answers that take longer than one stage's timeout are complete.
	s, run = simulate(t, `
cluster: {shards: 4, workers: 2}
chaos: {service: {median: 60ms, sigma: 0.4}}
policy: {deadline: 10s, stage_timeout: 120ms}
load: {rate: 90, requests: 5000}`)
	summary = report.Summarise(s, run)
	if p99, p50 := cellOf(t, summary, 0, "p99"), cellOf(t, summary, 0, "p50"); p99.Below != "cut off" || p50.Below == "cut off" {
		t.Errorf("with a queue, the p99 is %+v and the p50 is %+v", p99, p50)
	}
}

func TestANullMedianKeepsItsRange(t *testing.T) {
	s, run := explore(t, stalls, lab.Exploration{Seeds: 3}, "")
	run.Seeds[0].Variants[0].P99, run.Seeds[1].Variants[0].P99, run.Seeds[2].Variants[0].P99 = nil, nil, new(result.Millis(12))
	run.SetSeeds(run.Seeds)
	if p99 := cellOf(t, report.Summarise(s, run), 0, "p99"); p99.Text != "–" || p99.Below != "≥ 12.0" {
		t.Errorf("the p99 is %+v", p99)
	}
}

// At 1,650 shards the predicted share rounds to nearly 1, and tells nothing of the calls.
func TestOneKindOfCallHasOneTheoryCurve(t *testing.T) {
	s, run := simulate(t, `
picture: amplification
chaos: {service: 5ms, faults: [{kind: slow, probability: 1%, delay: 1s}]}
policy: {deadline: 3s}
load: {rate: 10, requests: 5, warmup: 0}
variants: [{name: some, cluster: {shards: 100}}, {name: many, cluster: {shards: 1650}}, {name: all, cluster: {shards: 4000}}]`)
	lines, _ := lead(s, run).Chart.(chart.Lines)
	var curves []string
	for _, series := range lines.Series {
		if series.Form == chart.Formula {
			curves = append(curves, series.Name)
		}
	}
	if !slices.Equal(curves, []string{"theory: 1% of calls slow"}) {
		t.Errorf("the curves are %q", curves)
	}
}

func TestASweepDrawsItsSettingOnTheHorizontalAxis(t *testing.T) {
	s, run := explore(t, stalls, lab.Exploration{}, "variants.hedged.policy.hedge.after=10ms..0.03s:10ms")
	lines, _ := lead(s, run).Chart.(chart.Lines)
	i := slices.IndexFunc(lines.Series, func(s chart.Series) bool { return s.Name == "hedged" })
	for k, point := range lines.Series[i].Points {
		if want := (chart.Point{X: 10 * float64(k+1), Y: float64(*run.Sweep.Points[k].Variants[1].P99)}); point != want || point.Y < point.X {
			t.Errorf("point %d is %v, want %v", k, point, want)
		}
	}
	if summary := report.Summarise(s, run); len(summary.Tables) != 1 || len(summary.Tables[0].Rows) != 3 || !strings.Contains(summary.Text[0], "no difference to plain") {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestEveryChartCanBeSavedWithItsTitleAndBadge(t *testing.T) {
	s, run := simulate(t, stalls)
	const command = "taillight run 'a<b\x1b' --sim"
	d := write(t, s, run, command)
	files := regexp.MustCompile(`href="data:image/svg[^,]*,([^"]*)"`).FindAllStringSubmatch(d.source, -1)
	if len(files) == 0 || len(files)+strings.Count(d.source, `class="small"`) != len(d.texts("svg")) { // a wide one is drawn again for phones
		t.Fatalf("%d files for %d drawings", len(files), len(d.texts("svg")))
	}
	for i, file := range files {
		source, err := base64.StdEncoding.DecodeString(html.UnescapeString(file[1]))
		var svg struct {
			Title  string   `xml:"title"`
			Words  []string `xml:"text"`
			Labels []string `xml:"g>text"`
		}
		if err = errors.Join(err, xml.Unmarshal(source, &svg)); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(strings.Join(svg.Words, " "), svg.Title) || !slices.Contains(svg.Words, "SIMULATION") || len(svg.Labels) == 0 {
			t.Errorf("file %d has the words %q and the labels %q", i, svg.Words, svg.Labels)
		}
	}
}

func TestEveryPictureOfAwkwardRuns(t *testing.T) {
	twelve := "load: {rate: 100, requests: 20}\nchaos: {service: {median: 1ms}}\nvariants:\n"
	for i := range 12 {
		twelve += fmt.Sprintf("  - name: the_same_again_%d\n", i)
	}
	for name, source := range map[string]string{
		"stalls": stalls, "twelve variants": twelve,
		"one request and no work": "load: {rate: 1, requests: 1}",
		"no shard answers":        "load: {rate: 100, requests: 20}\nchaos: {faults: [{kind: blackhole}]}",
		"nothing but nulls":       "load: {rate: 100, requests: 1}",
	} {
		s, run := simulate(t, source)
		if name == "nothing but nulls" {
			recorder := result.NewRecorder(result.Plan{Name: "refused", Rate: 1, Settings: fanout.Settings{Cluster: fanout.Cluster{Shards: 1}}})
			recorder.Add(&result.Sample{})
			run.Variants[0] = recorder.Finish(fanout.Cost{})
		}
		leads := map[string]bool{}
		for _, s.Picture = range []script.Picture{
			script.Percentiles, script.Amplification, script.Tradeoff, script.Timeline,
			script.Histogram, script.Stages, script.Completeness, script.Utilisation,
		} {
			d := write(t, s, run, "taillight run")
			leads[d.texts("h3")[0]] = true
			for i := range run.Variants {
				run.Variants[i].Slowest, run.Variants[i].Evidence = nil, nil // these are the same beside every picture
			}
			if bad := regexp.MustCompile(`NaN|\bInf\b|%!|ZgotmplZ`).FindString(d.source); bad != "" {
				t.Errorf("%s, %s: the report holds %s", name, s.Picture, bad)
			}
			if figures, bases := len(d.texts("figure")), strings.Count(d.source, `class="basis simulation"`); figures != bases {
				t.Errorf("%s, %s: %d of %d tables and pictures say that they are simulated", name, s.Picture, bases, figures)
			}
		}
		if len(leads) != 8 {
			t.Errorf("%s: the eight pictures lead with only %v", name, leads)
		}
	}
}

func TestAWideTableIsSplitAndLosesNoFigure(t *testing.T) {
	s, run := simulate(t, stalls)
	s.Show = result.Fields()
	for i := range run.Variants {
		run.Variants[i].Evidence = nil // it has tables of its own
	}
	d := write(t, s, run, "")
	if got, want := len(d.texts("td")), len(run.Variants)*len(s.Show)+2*len(run.Checks); got != want {
		t.Errorf("%d cells, want %d", got, want)
	}
	for _, head := range regexp.MustCompile(`<thead>.*</thead>`).FindAllString(d.source, -1) {
		if n := strings.Count(head, "<th "); n > 13 {
			t.Errorf("a table has %d columns", n)
		}
	}
}

func TestRemediesAreComparedWithinOneSituation(t *testing.T) {
	s, run := simulate(t, strings.Replace(stalls, "expect:", "  - name: narrow\n    cluster: {shards: 1}\nexpect:", 1))
	s.Picture = script.Tradeoff
	if _, bars := lead(s, run).Chart.(chart.Bars); !bars {
		t.Error("variants on different clusters share a chart of cost against benefit")
	}
	s.Variants, run.Variants = s.Variants[:2], run.Variants[:2]
	lines, _ := lead(s, run).Chart.(chart.Lines)
	hedged := run.Variants[1]
	if want := (chart.Point{X: hedged.ExtraCalls, Y: float64(*hedged.P99)}); len(lines.Series) != 2 || lines.Series[1].Points[0] != want {
		t.Errorf("the chart has %v, want the second at %v", lines.Series, want)
	}
}

func TestParagraphs(t *testing.T) {
	const want = "<p>Try <code>a &lt; b</code>,\nlike so.</p><pre>run --set x=1\nrun --sim</pre>"
	if got := report.Paragraphs("Try `a < b`,\nlike so.\n\n  run --set x=1\n  run --sim\n"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALiveRunIsCalledAMeasurement(t *testing.T) {
	s, run := simulate(t, stalls)
	run.Mode = string(script.Live)
	d := write(t, s, run, "")
	if !strings.Contains(d.source, `class="basis measurement"`) || strings.Contains(d.source, "simulation") {
		t.Error("a live run is not labelled as measured")
	}
	if lead := d.texts("h3")[0]; !strings.Contains(lead, "theory") {
		t.Errorf("the curves with theory beside them are labelled %q", lead)
	}
}

func TestASimulationGivesTheSameBytes(t *testing.T) {
	s, first := simulate(t, stalls)
	_, second := simulate(t, stalls)
	if write(t, s, first, "").source != write(t, s, second, "").source {
		t.Error("two reports differ")
	}
}

func TestUsersTextStaysTextAndNothingIsFetched(t *testing.T) {
	const text = "</title></svg></pre><script>x</script><img src=x> `<b onclick=x>`"
	s, run := simulate(t, stalls)
	s.Title, s.Finding, s.Predict, s.Explain, s.Try, s.Note, s.Source = text, text, text, text, text, text, text
	run.Variants[0].Name, run.Checks[0].Expect = "</svg><script>x</script>", text
	d := write(t, s, run, text)
	if got := d.texts("h1")[0]; got != text {
		t.Errorf("the title reads %q", got)
	}
	for n := range d.root.Descendants() {
		if n.Type == html.ElementNode && (n.Data == "script" || n.Data == "img") {
			t.Errorf("the report has a %s element", n.Data)
		}
		for _, a := range n.Attr {
			if a.Key == "src" || a.Key == "onclick" || (a.Key == "href" && !strings.HasPrefix(a.Val, "data:")) {
				t.Errorf("the report has %s=%q", a.Key, a.Val)
			}
		}
	}
}

func TestAReportKeepsNoControlCharacters(t *testing.T) {
	const controls = "\x1b\a\r\u009b\u202e"
	const text = "a" + controls + "b"
	s, run := simulate(t, stalls)
	s.Title, s.Finding, s.Explain, s.Source, run.Variants[0].Name = text, text, text, text, text
	var svg strings.Builder
	if err := report.On(s, run, text).WriteSVG(&svg); err != nil {
		t.Fatal(err)
	}
	for kind, file := range map[string]string{"HTML": write(t, s, run, text).source, "SVG": svg.String()} {
		if at := strings.IndexAny(file, controls); at >= 0 {
			t.Errorf("the %s holds %.20q", kind, file[at:])
		}
	}
}

func TestAWaterfallLeadsWithTheCallThatHeldTheRequestUp(t *testing.T) {
	trace := result.Trace{Request: 7, Latency: 26, Timing: fanout.Timing{Elapsed: 26}}
	for shard := range 20 {
		trace.Spans = append(trace.Spans, fanout.Span{Shard: shard, Node: "a", Role: "first", Work: 5, Returned: 5, Fate: "won"})
	}
	trace.Spans[19].Fate, trace.Spans[19].Returned = "pending", 26
	trace.Spans = append(trace.Spans, fanout.Span{Shard: 19, Node: "b", Role: "hedge", Sent: 20, Queue: 1, Work: 4, Returned: 26, Fate: "won"})

	figure := report.Waterfall(trace, 100, chart.Size{})
	bars, _ := figure.Chart.(chart.Bars)
	var rows []string
	for _, bar := range bars.Bars[:3] {
		rows = append(rows, fmt.Sprintf("%s, %v to %v, %s", bar.Name, bar.Start, bar.End(), bar.Note))
	}
	const want = "shard 19 on a, 0 to 26, still out; hedge on b, 20 to 26, answered at 26 ms; shard 0 on a, 0 to 5, answered at 5 ms"
	if got := strings.Join(rows, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if !strings.HasPrefix(figure.Caption, "Of its 100 calls, the 9 that ended last.") {
		t.Errorf("the caption is %q", figure.Caption)
	}
}

func TestNoPictureIsDrawnTwice(t *testing.T) {
	s, run := simulate(t, "picture: system\n"+stalls) // which has no services
	if page := write(t, s, run, "").source; strings.Count(page, "<h3>Latency at each percentile") != 1 {
		t.Error("the percentiles are not drawn once")
	}
}

func TestASweepDoesNotLeadWithAnEmptyChart(t *testing.T) {
	s, run := explore(t, "{load: {requests: 20}, chaos: {faults: [{kind: blackhole}]}}", lab.Exploration{}, "cluster.shards=1,2")
	if got := lead(s, run).Title; got != "The slow share against cluster.shards" {
		t.Errorf("with no p99 at any value, the first chart is %q", got)
	}
}
