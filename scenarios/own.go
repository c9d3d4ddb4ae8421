package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/starpolicy"
)

// This file reads a teacher's own course. Every mistake names its file and, if it has one, its line.

const planFile, scenarioFile = "course.yaml", "scenario.yaml"

// plainName is a name that can stand in an address and in the name of a file.
var plainName = regexp.MustCompile(`^[\w-]{1,60}$`)

// pageNames are what the course page calls its other screens, in its addresses and its storage.
var pageNames = []string{"contents", "a-drill", "drill", "your-predictions"}

// ReadPlan reads the course in a folder. Its course.yaml has a title, and lists the lessons in order.
// A name there stands for the folder's own NAME.yaml, its own challenge NAME/, or else a built-in unit.
func ReadPlan(folder string) (Plan, error) {
	path := filepath.Join(folder, planFile)
	text, err := readFile(path)
	if err != nil {
		return Plan{}, err
	}
	var written struct {
		Title   string     `yaml:"title"`
		Lessons []ast.Node `yaml:"lessons"`
	}
	const example = "write title: and lessons:, as in lessons: [tour, hedge]"
	// Text that is copied from a slide has no-break spaces.
	err = yaml.UnmarshalWithOptions([]byte(strings.ReplaceAll(text, "\u00a0", " ")), &written, yaml.Strict())
	if wrong, ok := errors.AsType[yaml.Error](err); ok {
		return Plan{}, fmt.Errorf("%s:%d: %.200s; %s", path, wrong.GetToken().Position.Line, wrong.GetMessage(), example)
	}
	if written.Lessons = slices.DeleteFunc(written.Lessons, func(n ast.Node) bool { return n == nil }); err != nil || len(written.Lessons) == 0 {
		return Plan{}, errors.Join(fmt.Errorf("%s:1: it lists no lessons; %s", path, example), err)
	}

	plan := Plan{Title: cmp.Or(written.Title, "A course on tail latency")}
	var mistakes []error
	for _, entry := range written.Lessons {
		unit, err := readUnit(folder, entry.GetToken().Value)
		if err == nil && slices.ContainsFunc(plan.Units, func(other Unit) bool { return other.Name == unit.Name }) {
			err = fmt.Errorf("%s is listed twice", unit.Name)
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s:%d: %w", path, entry.GetToken().Position.Line, err))
		}
		unit.Part = plan.Title
		plan.Units, plan.DrillAfter = append(plan.Units, unit), unit.Name
	}
	return plan, errors.Join(mistakes...)
}

func readUnit(folder, entry string) (Unit, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(entry, "/"), ".yaml"), ".yml")
	if !plainName.MatchString(name) {
		return Unit{}, fmt.Errorf("%.80q is not the name of a lesson; use letters, digits and -", entry)
	}
	if slices.Contains(pageNames, name) {
		return Unit{}, fmt.Errorf("the course has a screen of its own named %s; give the lesson another name", name)
	}
	own := filepath.Join(folder, name)
	for _, file := range []string{own + ".yaml", own + ".yml"} {
		if exists(file) {
			s, err := readScenario(file)
			if err != nil {
				return Unit{}, err
			}
			return Unit{Lesson: Lesson{Name: name, Title: s.Title, Source: s.Source}}, nil
		}
	}
	if exists(own) {
		c, err := readChallenge(own)
		return Unit{Lesson: c.Lesson, Challenge: &c}, err
	}
	unit, err := unitNamed(name)
	if err != nil {
		err = fmt.Errorf("the folder has neither %s.yaml nor %[1]s/, and %w", name, err)
	}
	return unit, err
}

// FindChallenge returns the built-in challenge with this name, or else the one in this folder.
// That may also be the folder of a course, if it has just one challenge of its own.
func FindChallenge(nameOrFolder string) (Challenge, error) {
	c, err := ChallengeNamed(nameOrFolder)
	if info, missing := os.Stat(nameOrFolder); err == nil || missing != nil || !info.IsDir() {
		return c, err
	}
	if !exists(filepath.Join(nameOrFolder, planFile)) {
		return readChallenge(nameOrFolder)
	}
	plan, err := ReadPlan(nameOrFolder)
	if err != nil {
		return c, err
	}
	var folders []string
	for _, unit := range plan.Units {
		if unit.Challenge != nil && unit.Challenge.Folder != "" {
			c, folders = *unit.Challenge, append(folders, unit.Challenge.Folder)
		}
	}
	if len(folders) != 1 {
		return c, fmt.Errorf("the course in %s has %d challenges of its own %q; name one", nameOrFolder, len(folders), folders)
	}
	return c, nil
}

// readChallenge reads a folder like those of the ladder.
func readChallenge(folder string) (Challenge, error) {
	path := filepath.Join(folder, scenarioFile)
	s, err := readScenario(path)
	switch {
	case err != nil:
		return Challenge{}, err
	case !slices.ContainsFunc(s.Variants, func(v script.Variant) bool { return strings.EqualFold(v.Name, Entrant) }):
		return Challenge{}, fmt.Errorf("%s:%d: a challenge needs a variant named %s, which gets the student's policy", path, lineOf(s, "variants:"), Entrant)
	case len(s.Expect) == 0:
		return Challenge{}, fmt.Errorf("%s:%d: a challenge needs goals under expect, such as %s.p99_ms < 50", path, lineOf(s, "expect:"), Entrant)
	}
	whole, err := filepath.Abs(folder)
	optional := func(name string) string {
		text, unread := readFile(filepath.Join(folder, name))
		if unread == nil && strings.TrimSpace(text) == "" {
			unread = fmt.Errorf("%s is empty; write something in it, or remove it", filepath.Join(folder, name))
		}
		if !errors.Is(unread, fs.ErrNotExist) {
			err = errors.Join(err, unread)
		}
		return text
	}
	c := newChallenge(Lesson{Name: filepath.Base(whole), Title: s.Title, Source: s.Source}, optional)
	if c.Folder = folder; c.Starter != "" {
		_, mistake := starpolicy.Compile(starpolicy.Source{File: filepath.Join(folder, "starter.star"), Text: c.Starter})
		err = errors.Join(err, mistake)
	}
	return c, err
}

// Files returns the paths that a teacher's own challenge is read from, so that no output replaces one.
func (c Challenge) Files() (paths []string) {
	if c.Folder != "" {
		for _, name := range []string{scenarioFile, "starter.star", "hints.txt", "answer.yaml", "answer.star", "../" + planFile} {
			paths = append(paths, filepath.Join(c.Folder, name))
		}
	}
	return paths
}

// readScenario refuses one that names other files, since it must also run in a browser.
func readScenario(path string) (*script.Script, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return script.Parse(path, strings.NewReader(text), script.Options{Mode: script.Sim, NoFiles: true})
}

// lineOf returns the line on which a key stands, or else the last, after which it belongs.
func lineOf(s *script.Script, key string) int {
	before, _, _ := strings.Cut(strings.TrimRight(s.Source, "\n"), key)
	return 1 + strings.Count(before, "\n")
}

func readFile(path string) (string, error) {
	text, err := script.ReadPolicy(path)
	if err != nil && !errors.As(err, new(*fs.PathError)) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
