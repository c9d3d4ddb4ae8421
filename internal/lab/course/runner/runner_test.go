package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/scenarios"
)

// quickest is the lesson that takes the least time to simulate.
const quickest = "omission"

func lessonJob(t *testing.T) Job {
	t.Helper()
	lesson, err := scenarios.LessonNamed(quickest)
	if err != nil {
		t.Fatal(err)
	}
	return Job{Name: quickest, Written: lesson.Source, Scenario: lesson.Source}
}

func answer(t *testing.T, name string, job Job) Job {
	t.Helper()
	c, err := scenarios.ChallengeNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	job.Name, job.Written, job.Keys = name, c.Source, c.Keys
	return job
}

func view(t *testing.T, job Job) *View {
	t.Helper()
	reply := Run(t.Context(), job, func(string, float64) {})
	if reply.View == nil {
		t.Fatalf("%+v", reply.Mistakes)
	}
	return reply.View
}

func TestALessonReportsItsProgressAndGivesItsFinding(t *testing.T) {
	s, err := lab.Load(quickest, script.Options{Mode: script.Sim})
	if err != nil {
		t.Fatal(err)
	}
	var shares []float64
	v := Run(t.Context(), lessonJob(t), func(_ string, share float64) { shares = append(shares, share) }).View
	if !v.Passed || v.Headline != strings.TrimSpace(s.Finding) || len(v.Slowest) == 0 {
		t.Errorf("passed: %v, with the headline %q and %d requests to play", v.Passed, v.Headline, len(v.Slowest))
	}
	if !strings.Contains(v.Report, "<svg") || !strings.Contains(v.Report, "<h2>Why") || strings.Contains(v.Report, "taillight run") {
		t.Error("the report lacks its chart or its explanation, or sends the student to a terminal")
	}
	if shares = shares[:len(shares)-1]; !slices.IsSorted(shares) || slices.Max(shares) != 1 || len(shares) > 2*progressSteps {
		t.Errorf("the progress was %v", shares)
	}
}

func TestAChangedLessonDoesNotClaimItsFinding(t *testing.T) {
	finding := view(t, lessonJob(t)).Headline
	changed, edited, commented := lessonJob(t), lessonJob(t), lessonJob(t)
	changed.Changes = "\n# a note\n --set cluster.replicas=1 \r\n"
	edited.Scenario += "\nvisit: 7\n"
	commented.Scenario += "\n# a note\n"
	for name, job := range map[string]Job{"changed": changed, "edited": edited, "commented": commented} {
		if v := view(t, job); v.Warning || (v.Headline == finding) != (name == "commented") {
			t.Errorf("%s has the headline %q", name, v.Headline)
		}
	}
}

func TestAChallengeGivesTheSameBytesAsItsAnswerFile(t *testing.T) {
	for _, name := range []string{"stalls", "beat-auto"} {
		c, err := scenarios.ChallengeNamed(name)
		if err != nil {
			t.Fatal(err)
		}
		job := answer(t, name, Job{Script: "\ndef hedge_after(): \n    \n\treturn None\n\n  "})
		whole := strings.Replace(c.Source, "\npolicy:\n", "\n"+job.AnswerFile(), 1)
		s, err := script.Parse(name+".yaml", strings.NewReader(whole), script.Options{Mode: script.Sim})
		if err != nil {
			t.Fatal(err)
		}
		run, err := lab.Run(t.Context(), s, lab.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var want strings.Builder
		if err := run.WriteJSON(&want); err != nil {
			t.Fatal(err)
		}
		if got := view(t, job).Result; got != want.String() || !strings.Contains(got, "def hedge_after") {
			t.Errorf("%s: the result has %d bytes, and that of the file %d", name, len(got), want.Len())
		}
	}
}

func TestAStudentsTextStaysText(t *testing.T) {
	v := view(t, Job{Name: "mine", Changes: "title=<img src=x>", Scenario: "explain: <img src=x>\nnote: <img src=x>\nload: {requests: 20}"})
	if html := v.Report + string(v.Text); strings.Contains(html, "<img") || !strings.Contains(string(v.Text), "&lt;img") {
		t.Errorf("the text is %s", v.Text)
	}
}

func TestAMistakeNamesItsEditorAndLine(t *testing.T) {
	const script = "def hedge_after():\n    return 10\n"
	for name, c := range map[string]struct {
		job    Job
		editor string
		line   int
		word   string
	}{
		"a key":           {Job{Name: quickest, Scenario: "title: x\nclustre: {}"}, "scenario", 2, "clustre"},
		"a change":        {Job{Name: quickest, Scenario: "title: x", Changes: "visit=2\n\nload.rat=1"}, "changes", 3, "rat"},
		"a policy's key":  {answer(t, "challenge", Job{Policy: "tie: on\nhedg: auto"}), "policy", 2, "hedg"},
		"syntax":          {answer(t, "stalls", Job{Script: script + "x = = 1"}), "script", 3, "="},
		"a lone line":     {answer(t, "stalls", Job{Script: "return 10"}), "script", 1, "return"},
		"below a policy":  {answer(t, "challenge", Job{Policy: "tie: on\n\ncancel: on\n", Script: "\n \n  # mine\ndef hedge_after():\n\treturn soon"}), "script", 5, "soon"},
		"an endless loop": {answer(t, "stalls", Job{Script: "def hedge_after():\n    while True: pass"}), "script", 2, "too long"},
		"a seed":          {answer(t, "stalls", Job{Script: script, Seed: "-1"}), "", 0, "seed"},
	} {
		got := Run(t.Context(), c.job, func(string, float64) {}).Mistakes
		if len(got) != 1 || got[0].Editor != c.editor || got[0].Line != c.line || !strings.Contains(got[0].Message, c.word) {
			t.Errorf("%s gives %+v", name, got)
		}
	}
}

func TestWhatAPolicyPrintedSurvivesItsMistake(t *testing.T) {
	reply := Run(t.Context(), answer(t, "stalls", Job{Script: "def pick(call):\n    print('here')\n    return 1 // 0"}), func(string, float64) {})
	if len(reply.Mistakes) != 1 || len(reply.Printed) == 0 || !strings.Contains(reply.Printed[0], "here") {
		t.Errorf("%+v", reply)
	}
}

func TestSharesAreShownAsTheirGoalsAre(t *testing.T) {
	got := inPercent("yours.extra_calls = 0.01437, yours.p99_ms = 16.4, auto.slow_share = 5e-05, auto.visit_share = null")
	if want := "yours.extra_calls = 1.437%, yours.p99_ms = 16.4, auto.slow_share = 0.005%, auto.visit_share = null"; got != want {
		t.Errorf("got %s", got)
	}
}
