package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABadCommandLineIsRefusedBeforeTheBuild(t *testing.T) {
	folder := t.TempDir()
	for want, args := range map[string]string{
		"must end in .html": "main.go",
		"no folder":         filepath.Join(folder, "missing", "course.html"),
	} {
		if err := check(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", args, err, want)
		}
	}
	if err := check(filepath.Join(folder, "Course.HTML")); err != nil {
		t.Error(err)
	}
}

const example = "../../examples/course"

// changedExample returns a copy of the example, with a text in one of its files replaced.
func changedExample(t *testing.T, file, from, to string) string {
	t.Helper()
	folder := t.TempDir()
	err := os.CopyFS(folder, os.DirFS(example))
	text, unread := os.ReadFile(filepath.Join(folder, file))
	if !strings.Contains(string(text), from) {
		t.Fatalf("%s lacks %q", file, from)
	}
	if err := cmp.Or(err, unread, os.WriteFile(filepath.Join(folder, file), []byte(strings.ReplaceAll(string(text), from, to)), 0o600)); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestATeachersCourseKeepsItsOrderHoweverItWasSaved(t *testing.T) {
	for _, change := range [][2]string{{"\n", "\r\n"}, {"# go run", "\ufeff# go run"}, {"- search ", "- search.yaml "}, {"- hedge", "-\n  - Hedge"}} {
		plan, err := arguments{File: "mine.html", Course: changedExample(t, "course.yaml", change[0], change[1])}.plan(t.Context())
		var names []string
		for _, unit := range plan.Units {
			names = append(names, unit.Name)
		}
		if got := strings.Join(names, " "); err != nil || got != "tour search hedge stalls cold-cache" {
			t.Errorf("with %q, the course is %q: %v", change[1], got, err)
		}
	}
}

func TestAMistakeInATeachersCourseNamesItsPlace(t *testing.T) {
	const scenario, starter = "cold-cache/scenario.yaml", "cold-cache/starter.star"
	for _, c := range []struct{ file, from, to, want string }{
		{"course.yaml", "- hedge", "- hedgehog", "course.yaml:6: the folder has neither hedgehog.yaml"},
		{"course.yaml", "- hedge", "- tour", "course.yaml:6: tour is listed twice"},
		{"course.yaml", "- hedge", "- ../hedge", "course.yaml:6: "},
		{"course.yaml", "- hedge", "- name: hedge", "course.yaml:6: "},
		{"course.yaml", "- hedge", "- drill", "course.yaml:6: the course has a screen of its own named drill"},
		{"course.yaml", "title:", "titel:", "course.yaml:2: "},
		{"search.yaml", "rate:", "rat:", "search.yaml:17: "},
		{scenario, "yours", "mine", "scenario.yaml:20: a challenge needs a variant named yours"},
		{starter, "pass ", "= ", "starter.star:2: "},
		{starter, "replicas[0]", "replicas[9]", "starter.star:5: "},
		{scenario, "p95_ms < 15", "p95_ms < 1", "answer.star fails on seed 1: expected yours.p95_ms < 1"},
		{scenario, "p95_ms < 15", "p95_ms < 99", "starter.star already passes"},
	} {
		_, err := arguments{File: "mine.html", Course: changedExample(t, c.file, c.from, c.to)}.plan(t.Context())
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q gives %v, want %s", c.file, c.to, err, c.want)
		}
	}
}

func TestAnEmptyFileOfAChallengeIsNamed(t *testing.T) {
	for _, name := range []string{"hints.txt", "starter.star", "answer.star"} {
		folder := changedExample(t, "course.yaml", "", "")
		if err := os.WriteFile(filepath.Join(folder, "cold-cache", name), []byte(" \n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := (arguments{File: "mine.html", Course: folder}).plan(t.Context()); err == nil || !strings.Contains(err.Error(), name+" is empty") {
			t.Errorf("an empty %s gives %v", name, err)
		}
	}
}
