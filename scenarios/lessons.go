// Package scenarios embeds the lessons, which are the YAML files beside it, and the
// challenges, whose files are in the folder ladder. It also reads a teacher's own.
package scenarios

import (
	"cmp"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"
)

//go:embed *.yaml ladder
var files embed.FS

// parts is the one order of the course. The plans of docs/workshop.md follow it, and each
// level of the ladder comes just after the lesson that it needs.
var parts = []struct {
	title string
	names []string
}{
	{"The first two hours", []string{"tour", "averages", "fanout", "hedge", "storm", "tied", "partial", "challenge"}},
	{"The rest of half a day", []string{
		"good-enough", "stalls", "slow-replica", "slow-node", "moving-median", "balancing", "long-queues",
		"retries", "fast-failure", "rush-hour", "beat-auto",
	}},
	{"To take home", []string{
		"percentiles", "correlated", "sources", "queues", "omission", "bigtable", "budget", "overload",
		"breaker", "scale-out", "microbatch", "throughput",
	}},
	{"Whole systems", []string{"seat-map", "checkout", "model", "cache", "quorum", "hot-shard", "tree"}},
}

// Lesson is a scenario with a name.
type Lesson struct{ Name, Title, Source string }

// Plan is a course: lessons and challenges, in the order in which they are taught.
type Plan struct {
	Title string
	Units []Unit
	// DrillAfter is the name of the unit that the drill follows.
	DrillAfter string
}

// Unit is one step of a Plan.
type Unit struct {
	Lesson
	// Part is the heading that it stands under.
	Part string
	// Challenge is nil for a lesson.
	Challenge *Challenge
}

// BuiltIn returns the course that Taillight comes with.
func BuiltIn() Plan {
	return Plan{Title: "A course on tail latency", Units: slices.Clone(builtIn()), DrillAfter: "challenge"}
}

// titleLine finds the title of a built-in scenario, so that no command has to parse them all.
var titleLine = regexp.MustCompile(`(?m)^title: .*`)

var builtIn = sync.OnceValue(func() (units []Unit) {
	for _, part := range parts {
		for _, name := range part.names {
			inLadder := func(file string) string { return embedded("ladder/" + name + "/" + file) }
			source := cmp.Or(embedded(name+".yaml"), inLadder(scenarioFile))
			u := Unit{Lesson: Lesson{Name: name, Source: source}, Part: part.title}
			if err := yaml.Unmarshal([]byte(titleLine.FindString(source)), &u.Lesson); err != nil {
				panic(err) // the program was built with a broken lesson
			}
			if idea, ok := ideas[name]; ok {
				u.Challenge = new(newChallenge(u.Lesson, inLadder))
				u.Challenge.Idea = idea
			}
			units = append(units, u)
		}
	}
	return units
})

// embedded returns a file with plain line ends, or nothing if there is none.
func embedded(path string) string {
	text, _ := files.ReadFile(path)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// Course returns the names of the lessons, in order. Of the challenges, only the first is among them.
func Course() []string {
	return names(func(u Unit) bool { return embedded(u.Name+".yaml") != "" })
}

func names(wanted func(Unit) bool) (all []string) {
	for _, u := range builtIn() {
		if wanted(u) {
			all = append(all, u.Name)
		}
	}
	return all
}

// LessonNamed returns one lesson or challenge, or an error that lists them all.
func LessonNamed(name string) (Lesson, error) {
	u, err := unitNamed(name)
	return u.Lesson, err
}

func unitNamed(name string) (Unit, error) {
	for _, u := range builtIn() {
		if strings.EqualFold(u.Name, strings.ReplaceAll(name, "_", "-")) {
			return u, nil
		}
	}
	return Unit{}, fmt.Errorf("there is no lesson %.80q; choose from %s, or from the challenges %s",
		name, strings.Join(Course(), ", "), strings.Join(names(isChallenge), ", "))
}
