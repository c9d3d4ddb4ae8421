package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/scenarios"
)

type lessonsCommand struct {
	Name   string `arg:"" optional:"" help:"Print this lesson's script, to read or to start your own from."`
	Schema bool   `help:"Print the JSON Schema of scripts, for your editor."`

	Starter bool `xor:"part" help:"Print this challenge's starter policy."`
	Hint    *int `xor:"part" placeholder:"N" help:"Print this challenge's Nth hint."`
	Answer  bool `xor:"part" help:"Print an answer that passes this challenge."`
}

func (c *lessonsCommand) Run(std *streams) error {
	text, err := c.text()
	fmt.Fprint(std.out, text)
	return badInput(err)
}

func (c *lessonsCommand) text() (string, error) {
	switch {
	case c.Schema && c.Name != "":
		return "", errors.New("give a lesson's name or --schema, not both")
	case c.Starter || c.Hint != nil || c.Answer:
		return c.partOfChallenge()
	case c.Schema:
		return script.Schema, nil
	case c.Name != "":
		lesson, err := scenarios.LessonNamed(c.Name)
		if info, missing := os.Stat(c.Name); err != nil && missing == nil && info.IsDir() {
			own, err := scenarios.FindChallenge(c.Name)
			return own.Source, err
		}
		return lesson.Source, err
	}
	return listUnits(scenarios.BuiltIn()), nil
}

// listUnits has a line for each unit, in the order of the course, under the headings of its parts.
func listUnits(plan scenarios.Plan) string {
	var text strings.Builder
	for i, unit := range plan.Units {
		if i == 0 || unit.Part != plan.Units[i-1].Part {
			fmt.Fprintf(&text, "\n# %s\n", unit.Part)
		}
		fmt.Fprintf(&text, "%-14s %s\n", unit.Name, unit.Title)
		if unit.Challenge != nil {
			fmt.Fprintf(&text, "%-14s   You write the policy. %s\n", "", unit.Challenge.Idea)
		}
		if unit.Name == plan.DrillAfter {
			fmt.Fprintf(&text, "%-14s Then find a hidden cause: taillight drill\n", "")
		}
	}
	return text.String()[1:]
}

func (c *lessonsCommand) partOfChallenge() (string, error) {
	if c.Name == "" {
		return "", errors.New("name a challenge, as in: taillight lessons stalls --starter")
	}
	challenge, err := scenarios.FindChallenge(c.Name)
	switch {
	case err != nil:
		return "", err
	case c.Answer && challenge.Answer == "":
		return "", fmt.Errorf("%s has no answer to print: its folder has neither answer.yaml nor answer.star", challenge.Name)
	case c.Answer:
		return challenge.Answer, nil
	case c.Starter && challenge.Starter == "":
		return "", fmt.Errorf("%s needs no script, so it has no starter; see: taillight lessons %s", challenge.Name, c.Name)
	case c.Starter:
		return challenge.Starter, nil
	case len(challenge.Hints) == 0:
		return "", fmt.Errorf("%s has no hints: its folder has no hints.txt", challenge.Name)
	case *c.Hint < 1 || *c.Hint > len(challenge.Hints):
		return "", fmt.Errorf("--hint (%d) must be from 1 to %d", *c.Hint, len(challenge.Hints))
	}
	return fmt.Sprintf("Hint %d of %d: %s\n", *c.Hint, len(challenge.Hints), strings.TrimSpace(challenge.Hints[*c.Hint-1])), nil
}
