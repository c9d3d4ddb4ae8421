package grade_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/lab/course/runner"
	"github.com/taillight/taillight/internal/lab/grade"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/scenarios"
)

func challenge(t *testing.T, name string) scenarios.Challenge {
	t.Helper()
	c, err := scenarios.ChallengeNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func judge(t *testing.T, name, text string) grade.Trial {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return grade.Judge(t.Context(), challenge(t, "stalls"), file, 3)
}

// awkward has a blank line and an indented comment first, tabs beside spaces, and YAML's own signs.
const awkward = "\n   # mine: [a, b] 'é'\nd = {'a': 10}  \n\n\ndef hedge_after():\n\t# ---\n        x = d['a']\n\treturn x\n"

func TestEveryFormOfAnAnswerScoresTheSame(t *testing.T) {
	c := challenge(t, "stalls")
	view := runner.Run(t.Context(), runner.Job{Name: c.Name, Written: c.Source, Keys: c.Keys, Script: awkward, Seed: "3"}, func(string, float64) {}).View
	var run result.Run
	if view == nil || json.Unmarshal([]byte(view.Result), &run) != nil || run.Outcome != result.Pass {
		t.Fatalf("the editor's answer gave %+v", run)
	}
	download := grade.AnswerFile("", awkward)
	want := judge(t, "download.yaml", download)
	if p99, _ := run.Variants[0].Field("p99_ms"); want.Outcome != result.Pass || *want.P99 != p99 {
		t.Fatalf("the download gave %+v, and the editor a p99 of %v", want, p99)
	}
	for name, text := range map[string]string{
		"mine.star":     awkward,
		"mine.star.txt": "\ufeff" + strings.ReplaceAll(awkward, "\n", "\r\n"),
		"windows.yaml":  "\ufeff" + strings.ReplaceAll(download, "\n", "\r\n"),
		"whole.yml":     strings.Replace(challenge(t, "stalls").Source, "policy:\n", download, 1),
	} {
		if got := judge(t, name, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestAChallengeWithServicesTakesEveryFormOfAnAnswer(t *testing.T) {
	c := scenarios.Challenge{Keys: []string{"script", "hedge"}, Lesson: scenarios.Lesson{Name: "own", Source: `
services:
  store: {chaos: {service: {median: 4ms}, faults: [{kind: slow, probability: 10%, delay: 100ms}]}}
request: [store]
load: {rate: 200, requests: 400}
variants: [{name: plain}, {name: yours}]
expect: [yours.p95_ms < 40, plain.p95_ms > 40]
`}}
	for text, want := range map[string]string{
		awkward:                          "",
		grade.AnswerFile("", awkward):    "",
		"policy: {hedge: {after: 10ms}}": "",
		"policy: {failover: true}":       "services.store.policy.failover was changed",
	} {
		file := filepath.Join(t.TempDir(), "answer.txt")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got := grade.Judge(t.Context(), c, file, 3)
		if (got.Outcome == result.Pass) != (want == "") || !strings.Contains(strings.Join(got.Reasons, "\n"), want) {
			t.Errorf("%q gives %+v, want %q", text, got, want)
		}
	}
}

func TestAFileThatChangedMoreFailsAndSaysWhat(t *testing.T) {
	c := challenge(t, "stalls")
	whole := strings.Replace(c.Source, "policy:\n", c.Answer, 1)
	renamed := strings.NewReplacer("Level 1", "Mine").Replace(whole)
	for want, text := range map[string]string{
		"chaos.faults.0.delay was changed from 300ms to 3ms": strings.Replace(renamed, "delay: 300ms", "delay: 3ms", 1),
		"seed was changed from 1 to 9":                       whole + "seed: 9\n",
		"variants was changed":                               strings.Replace(whole, "- name: yours", "- name: yours\n  - name: more", 1),
		"may change only policy.script":                      "policy: {hedge: auto}",
		"a copy of the challenge slow-node":                  challenge(t, "slow-node").Source,
		"may not read files":                                 "chaos: {service: {file: times.txt}}",
	} {
		if got := judge(t, "mine.yaml", text); got.Outcome != result.Fail || got.Score != nil || !strings.Contains(strings.Join(got.Reasons, "\n"), want) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

// leaderboard ranks files whose p99 and cost are given. One with a p99 of over 50 fails on seed 2.
func leaderboard(t *testing.T, files []string, scores map[string][2]float64) *grade.Leaderboard {
	t.Helper()
	class := grade.Class{Challenge: challenge(t, "stalls"), Files: files, Seeds: []uint64{1, 2}}
	class.Judge = func(_ context.Context, file string, seed uint64) (grade.Trial, error) {
		score, ran := scores[file]
		trial := grade.Trial{Seed: seed, Outcome: result.Fail, Reasons: []string{file}}
		if ran {
			trial.Score = &grade.Score{P99: &score[0], Busy: score[1]}
		}
		if ran && (score[0] <= 50 || seed == 1) {
			trial.Outcome = result.Pass
		}
		return trial, nil
	}
	board, err := class.Grade(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return board
}

func TestRanks(t *testing.T) {
	board := leaderboard(t, strings.Fields("broken once beaten cheap quick twin"), map[string][2]float64{
		"once": {60, 1}, "beaten": {20, 9}, "cheap": {30, 5}, "quick": {10, 8}, "twin": {10, 8},
	})
	var got []string
	for _, e := range board.Entries {
		got = append(got, fmt.Sprintf("%s %s %d %v", e.File, e.Outcome, e.Rank, e.Frontier))
	}
	want := []string{"quick pass 1 true", "twin pass 1 true", "beaten pass 3 false", "cheap pass 4 true", "once fail 0 false", "broken fail 0 false"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStudentsTextStaysText(t *testing.T) {
	const passes, fails = "<img src=x>\x1b\u202e", "<script>`x`"
	var html strings.Builder
	if err := leaderboard(t, []string{passes, fails}, map[string][2]float64{passes: {10, 5}}).Page().Write(&html); err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"<img", "<script", "<code>x", "\x1b", "\u202e"} {
		if strings.Contains(html.String(), unwanted) {
			t.Errorf("the report holds %q", unwanted)
		}
	}
	if !strings.Contains(html.String(), "&lt;script&gt;") {
		t.Error("the report lacks the name")
	}
}
