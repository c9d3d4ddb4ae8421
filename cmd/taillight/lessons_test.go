package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/taillight/taillight/scenarios"
)

func runLessons(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, err strings.Builder
	code = execute(t.Context(), append([]string{"lessons"}, args...), &streams{strings.NewReader(""), &out, &err})
	return code, out.String(), err.String()
}

func TestLessonsListsOneALineWithTheNameFirst(t *testing.T) {
	code, out, _ := runLessons(t)
	lines, units := regexp.MustCompile(`(?m)^\w.*`).FindAllString(out, -1), scenarios.BuiltIn().Units
	if code != exitDone || len(lines) != len(units) {
		t.Fatalf("exit %d with\n%s", code, out)
	}
	for i, unit := range units {
		if !strings.HasPrefix(lines[i], unit.Name+" ") || !strings.HasSuffix(lines[i], unit.Title) {
			t.Errorf("the line for %s is %q", unit.Name, lines[i])
		}
	}
}

func TestLessonsEndsTheFirstTwoHoursWithADrill(t *testing.T) {
	if _, out, _ := runLessons(t); !strings.Contains(out, "taillight drill\n\n# The rest of half a day\n") {
		t.Error(out)
	}
}

func TestLessonsPrintsATeachersChallenge(t *testing.T) {
	if code, out, err := runLessons(t, "../../examples/course/cold-cache"); code != exitDone || !strings.Contains(out, "yours.p95_ms < 15") {
		t.Errorf("exit %d with %q and %q", code, out, err)
	}
}

func TestLessonsPrintsAScriptAsItIs(t *testing.T) {
	want, err := os.ReadFile("../../scenarios/hedge.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if code, out, _ := runLessons(t, "Hedge"); code != exitDone || out != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("exit %d with\n%s", code, out)
	}
}

func TestLessonsPrintsTheSchema(t *testing.T) {
	code, out, _ := runLessons(t, "--schema")
	var schema struct{ Properties map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(out), &schema); code != exitDone || err != nil || schema.Properties["variants"] == nil {
		t.Errorf("exit %d, %v, with\n%.200s", code, err, out)
	}
}

func TestLessonsRefusesAnUnknownName(t *testing.T) {
	if code, out, err := runLessons(t, "hedgehog"); code != exitBadInput || out != "" || !strings.Contains(err, "choose from tour, ") {
		t.Errorf("exit %d with %q and %q", code, out, err)
	}
}

func TestLessonsHandsOutAChallengePartByPart(t *testing.T) {
	_, list, _ := runLessons(t)
	for _, c := range scenarios.Challenges() {
		if !strings.Contains(list, c.Idea) {
			t.Errorf("the list lacks the idea of %s:\n%s", c.Name, list)
		}
		for flag, want := range map[string]string{"--starter": c.Starter, "--answer": c.Answer, "--hint=2": strings.TrimSpace(c.Hints[1])} {
			if code, out, _ := runLessons(t, c.Name, flag); (code == exitDone) != (want != "") || !strings.Contains(out, want) {
				t.Errorf("%s %s: exit %d with %q", c.Name, flag, code, out)
			}
		}
	}
	for _, args := range [][]string{{"--answer"}, {"hedge", "--answer"}, {"challenge", "--hint=0"}, {"challenge", "--hint=99"}, {"stalls", "--answer", "--starter"}} {
		if code, out, _ := runLessons(t, args...); code != exitBadInput || out != "" {
			t.Errorf("%q: exit %d with %q", args, code, out)
		}
	}
}

func TestLessonsNamesTheFileThatAChallengeLacks(t *testing.T) {
	challenge, err := scenarios.ChallengeNamed("stalls")
	folder := t.TempDir()
	if err = errors.Join(err, os.WriteFile(filepath.Join(folder, "scenario.yaml"), []byte(challenge.Source), 0o600)); err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]string{"--hint=1": "hints.txt", "--answer": "answer.yaml"} {
		if code, _, complaint := runLessons(t, folder, flag); code != exitBadInput || !strings.Contains(complaint, want) {
			t.Errorf("%s: exit %d with %q", flag, code, complaint)
		}
	}
}
