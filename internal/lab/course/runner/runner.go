// Package runner is the part of the course that runs in a browser's worker. It takes what a
// student has typed, simulates it, and returns what the page shows. It knows nothing of
// JavaScript, so it is tested like any other package.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/grade"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/scenarios"
)

// Job names a lesson or a challenge, and holds the text of each editor.
type Job struct {
	Name string `json:"name"`
	// Written is its scenario as the course has it. Keys are those of policy that an answer may
	// change, and only a challenge has any.
	Written string   `json:"written"`
	Keys    []string `json:"keys"`
	// Seed is blank for the scenario's own.
	Seed string `json:"seed"`

	// Scenario and Changes are for a lesson: its YAML, and one PATH=VALUE on each line.
	Scenario string `json:"scenario"`
	Changes  string `json:"changes"`

	// Policy and Script are for a challenge: the keys below policy, and a Starlark program.
	Policy string `json:"policy"`
	Script string `json:"script"`
	// Previous is the Result of the View that was shown for the try before.
	Previous string `json:"previous"`

	// Drill, if set, makes it a job for a drill, which needs only the Seed besides.
	Drill *Answer `json:"drill"`
}

// Reply has a View or a Drill or, if the job could not be run, Mistakes.
type Reply struct {
	View     *View      `json:"view,omitempty"`
	Drill    *DrillView `json:"drill,omitempty"`
	Mistakes []Mistake  `json:"mistakes,omitempty"`
	// Printed has the lines that the policy printed.
	Printed []string `json:"printed,omitempty"`
}

// Mistake is one thing that is wrong with a Job.
type Mistake struct {
	// Editor is the JSON name of a field of the Job, and Line counts from 1. Both are zero
	// for a mistake that has no single place.
	Editor  string `json:"editor,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// Progress hears what is being done, and how much of it is done, from 0 to 1. A negative
// share means that this is not known.
type Progress func(doing string, share float64)

// Run simulates a job exactly as `taillight run --sim` would.
func Run(ctx context.Context, job Job, progress Progress) (reply Reply) {
	seed, err := job.seed()
	switch {
	case err != nil:
	case job.Drill != nil:
		reply.Drill, err = job.Drill.view(ctx, *cmp.Or(seed, new(uint64(1))))
	default:
		w := &watcher{progress: progress}
		reply.View, err = job.simulate(ctx, seed, w)
		reply.Printed = w.printed
	}
	if err != nil {
		for _, m := range script.MistakesIn(err) {
			reply.Mistakes = append(reply.Mistakes, job.placed(m))
		}
	}
	return reply
}

func (j Job) simulate(ctx context.Context, seed *uint64, w *watcher) (*View, error) {
	s, err := j.parse(seed)
	if err != nil {
		return nil, err
	}
	w.script, w.meter = s, lab.NewMeter(s)
	run, err := lab.Explore(ctx, s, lab.Exploration{}, lab.Options{Progress: w.ended, Repeats: w.repeats, Print: w.print, Challenge: j.challenge()})
	if err != nil {
		return nil, err
	}
	w.progress("Drawing the charts", -1)
	return j.view(s, run)
}

// AnswerFile returns the file that `taillight grade` takes for a challenge's job.
func (j Job) AnswerFile() string { return grade.AnswerFile(j.Policy, j.Script) }

// challenge returns nil for a lesson.
func (j Job) challenge() *scenarios.Challenge {
	if len(j.Keys) == 0 {
		return nil
	}
	return &scenarios.Challenge{Lesson: scenarios.Lesson{Name: j.Name, Source: j.Written}, Keys: j.Keys}
}

// seed returns nil for a blank one.
func (j Job) seed() (seed *uint64, err error) {
	if text := strings.TrimSpace(j.Seed); text != "" {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the seed (%.30q) must be a whole number, such as 2", text)
		}
		seed = &n
	}
	return seed, nil
}

// parse reads a lesson with its changes or, for a challenge, the very file that a student hands in.
func (j Job) parse(seed *uint64) (*script.Script, error) {
	text, options := j.Scenario, script.Options{Mode: script.Sim, Seed: seed, NoFiles: true}
	if j.challenge() != nil {
		text, options.Base = j.AnswerFile(), j.Written
	}
	for line := range strings.Lines(j.Changes) {
		if set := setOn(line); set != "" {
			options.Set = append(options.Set, set)
		}
	}
	return script.Parse(j.file(), strings.NewReader(text), options)
}

func (j Job) file() string { return j.Name + ".yaml" }

// setOn returns the PATH=VALUE on a line of Changes. People also copy the flag before it.
func setOn(line string) string {
	set := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "--set "))
	if strings.HasPrefix(set, "#") {
		return ""
	}
	return set
}

// asShown returns the run as the page describes it. To the binary an edited file is a
// script of its own, whose finding is its author's business. Here the finding is still
// that of the lesson, and must not be claimed for other settings.
func (j Job) asShown(s *script.Script, run *result.Run) *result.Run {
	if run.Challenge {
		return run
	}
	lesson, err := script.Parse(j.file(), strings.NewReader(j.Written), s.Options)
	if err == nil && reflect.DeepEqual(lesson.Variants, s.Variants) {
		return run
	}
	shown := *run
	if len(shown.Changes) == 0 {
		shown.Changes = []string{"your edits"}
	}
	return &shown
}

// placed finds the editor and the line of a mistake.
func (j Job) placed(m *script.Mistake) Mistake {
	if m.File == j.file() && m.Line > 0 {
		editor, line := "scenario", m.Line
		if j.challenge() != nil {
			editor, line = grade.PartAt(j.Policy, m.Line)
		}
		return Mistake{Editor: editor, Line: line, Message: m.Message}
	}
	for i, line := range strings.Split(j.Changes, "\n") {
		if set := setOn(line); set != "" && strings.HasSuffix(m.File, set) {
			return Mistake{Editor: "changes", Line: i + 1, Message: m.Message}
		}
	}
	return Mistake{Message: m.Error()}
}
