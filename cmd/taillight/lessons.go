package main

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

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
		return lesson.Source, err
	}
	var list strings.Builder
	table := tabwriter.NewWriter(&list, 0, 0, 2, ' ', 0)
	for _, lesson := range scenarios.Lessons() {
		fmt.Fprintf(table, "%s\t%s\n", lesson.Name, lesson.Title)
	}
	fmt.Fprintln(table, "\nChallenges, in which you write the policy:")
	for _, challenge := range scenarios.Challenges() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", challenge.Name, challenge.Title, challenge.Idea)
	}
	err := table.Flush()
	return list.String(), err
}

func (c *lessonsCommand) partOfChallenge() (string, error) {
	if c.Name == "" {
		return "", errors.New("name a challenge, as in: taillight lessons stalls --starter")
	}
	challenge, err := scenarios.ChallengeNamed(c.Name)
	switch {
	case err != nil:
		return "", err
	case c.Answer:
		return challenge.Answer, nil
	case c.Starter && challenge.Starter == "":
		return "", fmt.Errorf("%s needs no script, so it has no starter; see: taillight lessons %[1]s", challenge.Name)
	case c.Starter:
		return challenge.Starter, nil
	case *c.Hint < 1 || *c.Hint > len(challenge.Hints):
		return "", fmt.Errorf("--hint (%d) must be from 1 to %d", *c.Hint, len(challenge.Hints))
	}
	return fmt.Sprintf("Hint %d of %d: %s\n", *c.Hint, len(challenge.Hints), strings.TrimSpace(challenge.Hints[*c.Hint-1])), nil
}
