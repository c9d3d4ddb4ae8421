package scenarios_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/lab/grade"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/scenarios"
)

// A simulation holds little and allocates much, so collecting less often saves a sixth of the time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

// seeds returns how many of so many to run. The race detector would take minutes, and show no more.
func seeds(wanted uint64) uint64 {
	info, _ := debug.ReadBuildInfo()
	if testing.Short() || info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 1
	}
	return wanted
}

// wantOutcome also wants the answer to run, so that it cannot fail on a rule or a mistake.
func wantOutcome(t *testing.T, c scenarios.Challenge, name, answer string, count uint64, want result.Outcome) {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(answer), 0o600); err != nil {
		t.Fatal(err)
	}
	for seed := range seeds(count) {
		if trial := grade.Judge(t.Context(), c, file, seed+1); trial.Outcome != want || trial.Score == nil {
			t.Errorf("%s on seed %d: %s, not %s: %q", name, seed+1, trial.Outcome, want, trial.Reasons)
		}
	}
}

func TestLadder(t *testing.T) {
	all := scenarios.Challenges()
	for i, c := range all {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			wantOutcome(t, c, "answer.yaml", c.Answer, 20, result.Pass)
			wantOutcome(t, c, "unchanged.yaml", c.Source, 1, result.Fail)
			if c.Starter != "" {
				wantOutcome(t, c, "starter.star", c.Starter, 1, result.Fail)
			}
			if i > 0 && all[i-1].Starter != "" {
				wantOutcome(t, c, "before.yaml", all[i-1].Answer, 20, result.Fail)
			}
		})
	}
}

// Each of these skips its level's idea, and the level's text says that this cannot work.
func TestShortcutsFail(t *testing.T) {
	fixed := func(delays ...string) (scripts []string) {
		for _, delay := range delays {
			scripts = append(scripts, "def hedge_after():\n  return "+delay)
		}
		return scripts
	}
	for name, scripts := range map[string][]string{
		"stalls":        fixed("0", "6", "25"),
		"slow-node":     fixed("10", "18", "30"),
		"moving-median": fixed("10", "22", "40", "80"),
		"long-queues":   fixed("None", "12", "20"),
		"fast-failure": {"bad = {}\ndef learn(a):\n  if a.outcome == 'failed': bad[a.replica.node] = 1\n" +
			"def pick(call):\n  return min(call.replicas, key=lambda r: (bad.get(r.node, 0), r.node))\n" + fixed("10")[0]},
		"rush-hour": fixed("None", "12", "50", "100", "250"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := challenge(t, name)
			for _, star := range scripts {
				wantOutcome(t, c, "shortcut.star", star, 1, result.Fail)
			}
		})
	}
}

// Each of these learns nothing, and acts on the nodes and times that its level's scenario names.
func TestACopyOfTheFaultsFails(t *testing.T) {
	const clock = "state = {'t': 0}\ndef pick(call):\n  t = (call.now - state.setdefault('start', call.now)) / 1000\n  state['t'] = t\n"
	avoid := func(node string) string {
		return clock + "  return min(call.replicas, key=lambda r: (r.node == (" + node + "), r.outstanding))\n"
	}
	const inTurn, after = "  return call.replicas[0]\n", "def hedge_after():\n  return "
	for name, star := range map[string]string{
		"slow-node":     avoid("'b' if t < 10 else 'a' if t < 20 else 'c'") + after + "10",
		"moving-median": clock + inTurn + after + "80 if state['t'] > 11.9 and state['t'] < 18 else 10",
		"long-queues":   avoid("'b'") + after + "15",
		"fast-failure":  avoid("'cabcaa'[int((t - 1) / 6)]") + after + "10",
		"rush-hour":     clock + inTurn + after + "None if state['t'] > 9.9 and state['t'] < 20.2 else 10",
		"beat-auto": clock + "  return min(call.replicas, key=lambda r:\n" +
			"    (r.node == 'c' and t > 11.9 and t < 15, r.node != 'bcacb'[call.shard]))\n" + after + "9",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := challenge(t, name)
			wantOutcome(t, c, "copy.star", star, 2, result.Fail)
		})
	}
}

// Each of these counts requests, and changes its delay over a stretch that would cover the faults
// if the seed only made them a little later.
func TestCountingRequestsFails(t *testing.T) {
	const counter = "n = [0]\ndef hedge_after():\n  n[0] += 1\n  return "
	for name, star := range map[string]string{
		"moving-median": counter + "80 if 2750 < n[0] and n[0] < 5450 else 10",
		"rush-hour":     counter + "None if 2350 < n[0] and n[0] < 5850 else 10",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantOutcome(t, challenge(t, name), "counter.star", star, 5, result.Fail)
		})
	}
}

func TestScriptsThatWereOnceMisjudged(t *testing.T) {
	const folder = "../../shared/data/misread/"
	table, err := os.ReadFile(folder + "expected.tsv")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("the scripts in ../shared/data are not part of the repository")
	}
	rows := regexp.MustCompile(`(?m)^(policies/\S+)\t(\S+)\t(\S+)`).FindAllStringSubmatch(string(table), -1)
	if rows == nil {
		t.Fatal("the table has no policies:", err)
	}
	for _, row := range rows {
		star, err := os.ReadFile(folder + row[1])
		if err != nil {
			t.Fatal(err)
		}
		wantOutcome(t, challenge(t, row[2]), row[2]+".star", string(star), 5, result.Outcome(row[3]))
	}
}

func challenge(t *testing.T, name string) scenarios.Challenge {
	t.Helper()
	c, err := scenarios.ChallengeNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestChallengesHaveAllTheirParts(t *testing.T) {
	for _, c := range scenarios.Challenges() {
		if len(c.Hints) < 3 || c.Idea == "" || c.Starter == "" && len(c.Keys) == 1 {
			t.Errorf("%s lacks hints, an idea or a starter", c.Name)
		}
		if lesson, err := scenarios.LessonNamed(strings.ToUpper(c.Name)); err != nil || lesson != c.Lesson {
			t.Errorf("%s cannot be run by its name: %v", c.Name, err)
		}
	}
}

func TestEveryUnitHasTheTitleOfItsScenario(t *testing.T) {
	for _, u := range scenarios.BuiltIn().Units {
		s, err := script.Parse(u.Name, strings.NewReader(u.Source), script.Options{NoFiles: true})
		if err != nil {
			t.Fatal(err)
		}
		if s.Title != u.Title {
			t.Errorf("%s is listed as %q, and its title is %q", u.Name, u.Title, s.Title)
		}
	}
}
