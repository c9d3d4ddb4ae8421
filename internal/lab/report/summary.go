package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// Summary is all that is said of a run in words and figures. A terminal prints it, and a
// report adds the charts.
type Summary struct {
	// Origin says how the figures came about, as in "Simulation (virtual clock, seed 1)".
	Origin string
	// Headline is the script's finding if the run bears it out, and else what happened.
	Headline string
	// Warning says that the Headline is bad news.
	Warning bool
	// Text follows the Headline: what failed besides the Checks, what changed, or what the run cannot tell.
	Text []string
	// Tables have every figure, and Brief only those that the script is about.
	Tables, Brief []Table
	Checks        []Check
	// Verdicts is the check that every run gets: that no verdict was wrong.
	Verdicts Check
	// Lesson has the script's own words, under headings that say which run they describe.
	Lesson []Section
	// Outcome is the result's, or "changed" if only changed settings keep a lesson from passing.
	Outcome string
}

// Check is one expectation, and how it fared.
type Check struct {
	Status Status `json:"status"`
	Expect string `json:"expect"`
	Saw    string `json:"saw"`
}

// Status is how an expectation fared.
type Status string

// The statuses.
const (
	Held    Status = "held"
	Changed Status = "changed" // it describes the lesson as written, and no longer holds
	Failed  Status = "failed"
)

// Headings of a Summary's Lesson.
const (
	QuestionHeading = "The question" // which a terminal prints before the run
	WhyHeading      = "Why"
	IdeaHeading     = "The idea of this challenge" // which an answer may pass without
	TryHeading      = "Try"
)

// Summarise returns what is to be said of a run of a script.
func Summarise(s *script.Script, run *result.Run) Summary {
	return (&reporter{script: s, run: run}).summary()
}

func (r *reporter) summary() Summary {
	s := Summary{
		Origin: fmt.Sprintf("Measurement (live, %s)", r.seeds()),
		Tables: r.tables(r.full), Brief: r.tables(r.brief), Checks: r.checks(), Verdicts: r.verdicts(), Outcome: string(r.run.Outcome),
	}
	if r.run.Mode == string(script.Sim) {
		s.Origin = fmt.Sprintf("Simulation (virtual clock, %s)", r.seeds())
	}
	failed := count(s.Checks, Failed)
	if r.run.Outcome == result.Fail && failed == 0 && s.Verdicts.Status == Held && count(s.Checks, Changed) > 0 {
		s.Outcome = string(Changed)
	}

	switch {
	case r.run.Outcome != result.Pass && s.Outcome != string(Changed):
		s.Headline, s.Warning = r.failure(failed, s.Verdicts), true
		for _, reason := range r.run.Reasons {
			if !slices.ContainsFunc(s.Checks, func(c Check) bool { return strings.HasSuffix(reason, "expected "+c.Expect) }) {
				s.Text = append(s.Text, "• "+reason)
			}
		}
	case r.run.Sweep != nil:
		s.Headline = fmt.Sprintf("%s, as %s varies", r.title(), r.run.Sweep.Path)
	case r.changed():
		s.Headline = r.changeHeadline()
	default:
		s.Headline = strings.TrimSpace(cmp.Or(r.script.Finding, r.title()))
	}
	s.Text = append(s.Text, r.changeText(count(s.Checks, Changed))...)
	s.Text = append(s.Text, r.sweepText()...)
	if r.run.Seeds != nil && r.run.Outcome == result.Pass && len(s.Checks) > 0 {
		s.Text = append(s.Text, fmt.Sprintf("Every expectation held on all %d seeds.", len(r.run.Seeds)))
	}
	// A challenge's note is about live runs.
	if r.script.Note != "" && !r.changed() && r.run.Sweep == nil && (!r.run.Challenge || r.script.Mode == script.Live) {
		s.Text = append(s.Text, r.script.Note)
	}
	s.Lesson = r.lesson(s.Warning)
	return s
}

func count(checks []Check, status Status) (n int) {
	for _, check := range checks {
		if check.Status == status {
			n++
		}
	}
	return n
}

// changed reports whether the run is no longer the one that the script's words describe.
// A challenge is there to be changed.
func (r *reporter) changed() bool { return len(r.run.Changes) > 0 && !r.run.Challenge }

func (r *reporter) seeds() string {
	if n := len(r.run.Seeds); n > 1 {
		return fmt.Sprintf("seeds %d to %d", r.run.Seed, r.run.Seeds[n-1].Seed)
	}
	return fmt.Sprintf("seed %d", r.run.Seed)
}

// repeats returns every run that a result holds of its own script, less the unchanged one.
func repeats(run *result.Run) []result.Repeat {
	if run.Seeds != nil {
		return run.Seeds
	}
	return []result.Repeat{run.Brief()}
}

func (r *reporter) failure(failed int, verdicts Check) string {
	switch {
	case r.run.Outcome == result.Inconclusive:
		return "Inconclusive: this run could not keep its schedule"
	case verdicts.Status == Failed:
		return "Failed: some verdicts were wrong"
	case r.run.Broken:
		return "Failed: more than the policy was changed"
	case r.run.Seeds != nil:
		failures := slices.DeleteFunc(slices.Clone(r.run.Seeds), func(s result.Repeat) bool { return s.Outcome != result.Fail })
		return fmt.Sprintf("Failed on %d of %d seeds", len(failures), len(r.run.Seeds))
	}
	return fmt.Sprintf("Failed: %d of %d expectations did not hold", failed, len(r.run.Checks))
}

// checks judges each expectation over all seeds. A sweep shows them only if they are why it failed.
func (r *reporter) checks() (checks []Check) {
	if r.run.Sweep != nil && r.run.Outcome == result.Pass {
		return nil
	}
	runs := repeats(r.run)
	for i, first := range r.run.Checks {
		check := Check{Status: Held, Expect: first.Expect, Saw: first.Saw}
		misses := slices.DeleteFunc(slices.Clone(runs), func(s result.Repeat) bool { return s.Checks[i].Passed })
		if len(misses) > 0 {
			check.Status = Failed
			if r.heldUnchanged(first.Expect) {
				check.Status = Changed
			}
		}
		if len(runs) > 1 {
			example := append(misses, runs[0])[0]
			check.Saw = fmt.Sprintf("%s on seed %d; it held on %d of %d seeds", example.Checks[i].Saw, example.Seed, len(runs)-len(misses), len(runs))
		}
		checks = append(checks, check)
	}
	return checks
}

func (r *reporter) verdicts() Check {
	runs := slices.Clone(repeats(r.run))
	if r.run.Sweep != nil {
		for _, point := range r.run.Sweep.Points {
			runs = append(runs, point.Repeat)
		}
	}
	requests, planted, wrong := 0, 0, 0
	for _, run := range runs {
		for _, v := range run.Variants {
			requests, planted, wrong = requests+v.Requests, planted+v.Planted, wrong+v.WrongVerdicts
		}
	}
	check := Check{Status: Held, Expect: fmt.Sprintf("%d wrong verdicts in %s requests, %s of them with a planted finding",
		wrong, chart.Number(float64(requests)), chart.Number(float64(planted)))}
	if wrong > 0 {
		check.Status = Failed
	}
	return check
}

func (r *reporter) lesson(failed bool) (sections []Section) {
	add := func(heading string, texts ...string) {
		if texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" }); len(texts) > 0 {
			sections = append(sections, Section{Heading: heading, Text: texts})
		}
	}
	s := r.script
	switch {
	case r.run.Sweep != nil:
		return nil
	case r.changed():
		add("About the lesson as written, without your changes", s.Finding, s.Explain)
	case r.run.Challenge:
		add(QuestionHeading, s.Predict)
		add(IdeaHeading, s.Explain)
	case failed:
		add(QuestionHeading, s.Predict)
		add("What the script says", s.Explain)
	default:
		add(QuestionHeading, s.Predict)
		add(WhyHeading, s.Explain)
	}
	if s.Code != "" {
		add("The code", "Read `"+s.Code+"` in Taillight's source.")
	}
	if done := r.changed() || r.run.Challenge && !failed; !done {
		add(TryHeading, s.Try)
	}
	return sections
}
