package grade

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/referee"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/starpolicy"
	"github.com/taillight/taillight/scenarios"
)

// Trial is how one answer did on one seed.
type Trial struct {
	Seed    uint64         `json:"seed"`
	Outcome result.Outcome `json:"outcome"`
	Reasons []string       `json:"reasons,omitempty"`
	// Script is the file that the answer names as its script, if any.
	Script string `json:"script,omitzero"`
	// Score is nil if the answer broke a rule, had a mistake or was stopped.
	*Score
}

// Score is an answer's latency and cost.
type Score struct {
	// P99 is nil if over 1% of the requests got no answer.
	P99           *float64 `json:"p99_ms"`
	Busy          float64  `json:"busy_ms"`
	ExtraCalls    float64  `json:"extra_calls"`
	CompleteShare float64  `json:"complete_share"`
}

func failed(seed uint64, reasons ...string) Trial {
	return Trial{Seed: seed, Outcome: result.Fail, Reasons: reasons}
}

// Judge simulates the answer in a file, in this process.
func Judge(ctx context.Context, c scenarios.Challenge, file string, seed uint64) Trial {
	s, err := read(c, file, seed)
	var run *result.Run
	if err == nil {
		run, err = lab.Run(ctx, s, lab.Options{Challenge: &c})
	}
	if err != nil {
		trial := failed(seed)
		for _, m := range script.MistakesIn(err) {
			trial.Reasons = append(trial.Reasons, m.Error())
		}
		return trial
	}
	trial := Trial{Seed: seed, Outcome: run.Outcome}
	if len(s.Files) > 0 {
		trial.Script = s.Files[0]
	}
	for _, check := range run.Checks {
		if !check.Passed {
			trial.Reasons = append(trial.Reasons, fmt.Sprintf("expected %s, and saw %s", check.Expect, check.Saw))
		}
	}
	if trial.Reasons == nil {
		trial.Reasons = run.Reasons
	}
	for i := range run.Variants {
		if v := &run.Variants[i]; strings.EqualFold(v.Name, scenarios.Entrant) {
			trial.Score = &Score{ExtraCalls: v.ExtraCalls, CompleteShare: v.CompleteShare}
			trial.Busy, _ = v.Field("busy_ms")
			if p99, ok := v.Field("p99_ms"); ok {
				trial.P99 = &p99
			}
		}
	}
	return trial
}

// Rehearse checks a teacher's own challenge on a few seeds: its answer must pass, and its starter must not.
func Rehearse(ctx context.Context, c scenarios.Challenge) error {
	const seeds = 3
	for seed := range uint64(seeds) {
		for _, name := range []string{"starter.star", "answer.yaml", "answer.star"} {
			file := filepath.Join(c.Folder, name)
			if _, err := os.Stat(file); err != nil {
				continue // a challenge may go without
			}
			switch trial, starter := Judge(ctx, c, file, 1+seed), name == "starter.star"; {
			case trial.Score == nil || !starter && trial.Outcome != result.Pass:
				return fmt.Errorf("%s fails on seed %d: %s", file, trial.Seed, strings.Join(trial.Reasons, "; "))
			case starter && trial.Outcome == result.Pass:
				return fmt.Errorf("%s already passes on seed %d, so it leaves a student nothing to do", file, trial.Seed)
			}
		}
	}
	return nil
}

// In YAML a script is always indented, and Starlark has no "policy:".
var topLevelDef, topLevelPolicy = regexp.MustCompile(`(?m)^def\s`), regexp.MustCompile(`(?mi)^policy *:`)

// isStarlark goes by the text where that can tell, since students' files come under any name.
func isStarlark(file, text string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return !topLevelPolicy.MatchString(text) && (topLevelDef.MatchString(text) || extension == ".star" || extension == ".py")
}

// read returns the challenge under the file's policy. Each rule that the file breaks is a mistake.
func read(c scenarios.Challenge, file string, seed uint64) (*script.Script, error) {
	text, err := script.ReadPolicy(file)
	if err != nil {
		return nil, err
	}
	options := script.Options{Mode: script.Sim, Dir: filepath.Dir(file), NoFiles: true, Base: c.Source}
	written, err := script.Parse(c.Name+".yaml", strings.NewReader(c.Source), options)
	if err != nil {
		return nil, err
	}
	s := written.WithSeed(seed)
	if isStarlark(file, text) {
		return s, addProgram(s, starpolicy.Source{File: file, Text: text})
	}

	handedIn, err := script.Parse(file, strings.NewReader(text), options)
	if err != nil {
		return nil, err
	}
	if other := referee.Of(handedIn); other != nil && !referee.IsCopy(handedIn, c) {
		return nil, fmt.Errorf("this is a copy of the challenge %s, not of %s", other.Name, c.Name)
	}
	var mistakes script.Mistakes
	if handedIn.Seed != written.Seed {
		mistakes = script.Mistakes{{Message: fmt.Sprintf("seed was changed from %d to %d", written.Seed, handedIn.Seed)}}
	}
	_, broken := referee.CheckAs(c, handedIn)
	for _, rule := range broken {
		mistakes = append(mistakes, &script.Mistake{Message: rule})
	}
	if mistakes != nil {
		return nil, mistakes
	}
	// The referee has seen that it differs in nothing but its policy.
	*referee.Entrant(s), s.Files = *referee.Entrant(handedIn.WithSeed(seed)), handedIn.Files
	return s, nil
}
