package scenarios

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Challenge is a scenario that fails until a student gives it a good policy. That policy is
// for the variant named Entrant. Any other variant is a rival, and never changes.
type Challenge struct {
	Lesson
	// Idea is the one new thing that it takes, in a few words.
	Idea string
	// Keys are those of policy that an answer may change.
	Keys []string
	// Starter is a Starlark policy that runs, and fails. It is empty if the challenge needs no script.
	Starter string
	// Hints go from a nudge to most of the answer.
	Hints []string
	// Answer is an answer file that passes: YAML with a policy and nothing else.
	Answer string
	// Folder holds a teacher's own challenge. It is empty for a built-in one.
	Folder string
}

// Entrant names the variant of a challenge that is judged.
const Entrant = "yours"

// remedies leaves out the keys that change what counts as an answer in time.
var remedies = []string{
	"script", "preset", "balance", "trust_answers", "hedge", "tie", "cancel", "failover", "failover_budget",
	"breaker", "last_resort", "admission", "check_before_start",
}

// ideas has every built-in challenge. Each has a folder of its name in ladder.
var ideas = map[string]string{
	"challenge":     "Match each fault with a built-in remedy",
	"stalls":        "Hedge a call that is late",
	"slow-node":     "Learn which node is slow, and avoid it",
	"moving-median": "Learn the hedge delay",
	"long-queues":   "Count the outstanding attempts",
	"fast-failure":  "Tell a quick error from a quick answer",
	"rush-hour":     "Give hedges a budget",
	"beat-auto":     "Learn each replica, not each node",
}

// newChallenge adds the files of its folder to a scenario. With a starter, an answer may change
// only the script. Without one, it may also use the built-in remedies.
func newChallenge(scenario Lesson, file func(name string) string) Challenge {
	c := Challenge{
		Lesson: scenario, Keys: remedies, Starter: file("starter.star"),
		Hints: paragraphs(file("hints.txt")), Answer: cmp.Or(file("answer.yaml"), file("answer.star")),
	}
	if c.Starter != "" {
		c.Keys = []string{"script"}
	}
	return c
}

var blankLine = regexp.MustCompile(`\n\s*\n`)

// paragraphs returns each paragraph of a text as one line.
func paragraphs(text string) (all []string) {
	for _, paragraph := range blankLine.Split(text, -1) {
		if words := strings.Fields(paragraph); len(words) > 0 {
			all = append(all, strings.Join(words, " "))
		}
	}
	return all
}

// Challenges lists the challenges, from the first to the hardest.
func Challenges() (all []Challenge) {
	for _, u := range builtIn() {
		if u.Challenge != nil {
			all = append(all, *u.Challenge)
		}
	}
	return all
}

// ChallengeNamed returns one challenge, or an error that lists them all.
func ChallengeNamed(name string) (Challenge, error) {
	if u, _ := unitNamed(name); u.Challenge != nil {
		return *u.Challenge, nil
	}
	return Challenge{}, fmt.Errorf("there is no challenge %.80q; choose from %s", name, strings.Join(names(isChallenge), ", "))
}

func isChallenge(u Unit) bool { return u.Challenge != nil }
