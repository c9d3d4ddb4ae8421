package lab_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/live"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/samples"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/scenarios"
)

func mustLoad(t *testing.T, name string, o script.Options) *script.Script {
	t.Helper()
	s, err := lab.Load(name, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustRun(t *testing.T, s *script.Script) *result.Run {
	t.Helper()
	run, err := lab.Run(t.Context(), s, lab.Options{Live: live.At("")})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func wantOutcome(t *testing.T, run *result.Run, want result.Outcome) {
	t.Helper()
	if run.Outcome == want {
		return
	}
	t.Errorf("the outcome is %s, not %s: %q", run.Outcome, want, run.Reasons)
	for _, check := range run.Checks {
		t.Logf("%v: %s, with %s", check.Passed, check.Expect, check.Saw)
	}
}

// shippedOutcome returns how a lesson should end if nothing is changed.
func shippedOutcome(lesson string) result.Outcome {
	if lesson == "challenge" {
		return result.Fail
	}
	return result.Pass
}

// simulateInParallel skips a long simulation where it would take minutes, and show no more.
func simulateInParallel(t *testing.T) {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	if testing.Short() || info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the course is simulated only without -short and -race")
	}
	t.Parallel()
}

func TestCourseHasEveryScriptOnce(t *testing.T) {
	files, err := fs.Glob(os.DirFS("../../scenarios"), "*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, name := range scenarios.Course() {
		want = append(want, name+".yaml")
	}
	if slices.Sort(want); !slices.Equal(files, want) {
		t.Errorf("the scripts are %q, and the course is %q", files, want)
	}
}

func TestLessonsHaveAllTheirParts(t *testing.T) {
	for mode, names := range map[script.Mode][]string{script.Live: scenarios.Course(), script.Sim: scenarios.Course()} {
		for _, name := range names {
			s := mustLoad(t, name, script.Options{Mode: mode, NoFiles: true})
			if s.Title == name || !strings.Contains(s.Predict, "?") || s.Explain == "" || s.Try == "" || len(s.Expect) == 0 {
				t.Errorf("%s, %s, lacks a title, question, explanation, knob or expectation", name, mode)
			}
			if !strings.HasSuffix(s.Finding, ".") || strings.Contains(s.Finding, ". ") {
				t.Errorf("the finding of %s, %s, is not one sentence: %q", name, mode, s.Finding)
			}
			if mode == script.Live && s.Note == "" {
				t.Errorf("%s does not say what its live run cannot tell", name)
			}
		}
	}
}

func TestEveryUnitNamesItsFiguresAndTheFileOfItsIdea(t *testing.T) {
	for _, unit := range scenarios.BuiltIn().Units {
		s := mustLoad(t, unit.Name, script.Options{Mode: script.Sim})
		if info, err := os.Stat("../../" + s.Code); err != nil || info.IsDir() || len(s.Figures) == 0 {
			t.Errorf("%s has the figures %q, and its code is %q: %v", unit.Name, s.Figures, s.Code, err)
		}
	}
}

func TestLessonsSimulated(t *testing.T) {
	for _, name := range scenarios.Course() {
		t.Run(name, func(t *testing.T) {
			simulateInParallel(t)
			s := mustLoad(t, name, script.Options{Mode: script.Sim})
			shipped := mustRun(t, s)
			wantOutcome(t, shipped, shippedOutcome(name))

			ofRun, ofTry := readClaims(t, s)
			variants := withTheory(shipped.Variants)
			wantClaims(t, ofRun, variants)
			try := loadTry(t, name, ofTry)
			if try == nil || try.Mode != script.Sim {
				return
			}
			for _, v := range shipped.Variants {
				v.Name = "was_" + v.Name
				variants = append(variants, v)
			}
			// An expectation reads the first variant of a name.
			wantClaims(t, ofTry, append(mustRun(t, try).Variants, variants...))
			if !slices.ContainsFunc(ofTry, func(c claim) bool { return !c.Check(variants).Passed }) {
				t.Error("all that the suggestion promises holds without its --set too")
			}
		})
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	mine := filepath.Join(dir, "mine.yml")
	for path, text := range map[string]string{
		mine: "chaos: {service: {file: times.txt, unit: ms}}", filepath.Join(dir, "times.txt"): "4\n5\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if s := mustLoad(t, mine, script.Options{ReadLatencies: samples.Read}); s.Name != "mine" || len(s.Variants[0].Settings.Chaos.Service.Samples) != 2 {
		t.Errorf("a script beside its file gave %+v", s)
	}
	if s := mustLoad(t, "Scale_Out", script.Options{}); s.Name != "scale-out" {
		t.Errorf("got the lesson %s", s.Name)
	}
	for _, tc := range []struct {
		name    string
		noFiles bool
		want    string
	}{
		{"hedgehog", false, "neither a file nor a lesson; the lessons are tour, "},
		{mine, true, "there is no lesson"},
		{dir, false, dir},
	} {
		if _, err := lab.Load(tc.name, script.Options{NoFiles: tc.noFiles}); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %s", tc.name, err, tc.want)
		}
	}
}
