package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/live"
	"github.com/taillight/taillight/internal/lab/referee"
	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/samples"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/sim"
	"github.com/taillight/taillight/internal/lab/starpolicy"
	"github.com/taillight/taillight/internal/lab/supply"
	"github.com/taillight/taillight/internal/validate"
	"github.com/taillight/taillight/scenarios"
)

type runCommand struct {
	Scenario string   `arg:"" optional:"" default:"tour" help:"A built-in scenario (see lessons), a script file, or the folder of a teacher's own challenge."`
	Sim      bool     `help:"Simulate on a virtual clock: quick, and the same on every machine."`
	URL      string   `env:"TAILLIGHT_URL" placeholder:"URL" help:"The lab to run against. Without it, one is started in this process."`
	Seed     *uint64  `placeholder:"N" help:"Replace the script's seed."`
	Seeds    *int     `placeholder:"N" help:"Run on N seeds, and show each figure's range."`
	Set      []string `sep:"none" placeholder:"PATH=VALUE" help:"Change a setting, as in cluster.shards=50. May be repeated."`
	Sweep    []string `sep:"none" placeholder:"PATH=FROM..TO" help:"Vary one setting, as in cluster.shards=1..100. Also FROM..TO:STEP, or A,B,C."`
	Details  bool     `help:"Print the full table, its notes and every expectation."`
	JSON     string   `placeholder:"FILE" help:"Write the result as JSON; - means standard output, in place of the table."`
	Report   string   `placeholder:"FILE" help:"Write a self-contained HTML report or, to a name that ends in .svg, its first chart."`
}

func (c *runCommand) Run(ctx context.Context, std *streams) error {
	s, challenge, err := c.load()
	if err != nil {
		return badInput(err)
	}
	exploration, err := c.prepare(std, s)
	if err != nil {
		return badInput(err)
	}
	out := &screen{Writer: std.out}
	if c.JSON == standardOutput || c.Report == standardOutput {
		out.Writer = std.err
	}

	printOpening(out, s, challenge != nil || c.Set == nil && c.Sweep == nil)
	options := lab.Options{Live: live.At(c.URL), Challenge: challenge, Print: func(line string) { fmt.Fprintln(std.err, line) }}
	stopProgress := showProgress(std.err, s, &options)
	run, err := lab.Explore(ctx, s, exploration, options)
	stopProgress()
	if errors.As(err, new(validate.Problems)) || errors.As(err, new(*supply.FileError)) ||
		errors.Is(err, sim.ErrTooLarge) || errors.As(err, new(*starpolicy.Mistake)) {
		return badInput(err)
	}
	if err != nil {
		return err
	}
	summary := report.Summarise(s, run)
	if c.Details {
		printDetails(out, s, summary)
	} else {
		printBrief(out, s, summary)
	}

	err = errors.Join(
		save(c.JSON, std, run.WriteJSON),
		save(c.Report, std, func(w io.Writer) error { return writeReport(w, c.Report, report.On(s, run, c.commandLine())) }),
	)
	switch {
	case err != nil || run.Outcome == result.Pass:
		return err
	case run.Outcome == result.Inconclusive:
		return exitError{errors.New("inconclusive: " + strings.Join(run.Reasons, "; ")), exitInconclusive}
	case !summary.Warning && c.builtIn():
		return nil // an experiment, whose outcome is "changed"
	case !summary.Warning:
		return errors.New("the script's expectations describe it as written, so the exit code is 1; --set expect=null drops them")
	}
	return errors.New("failed: " + strings.Join(run.Reasons, "; "))
}

func (c *runCommand) builtIn() bool {
	_, err := scenarios.LessonNamed(c.Scenario)
	return err == nil
}

// load returns the script, and the challenge that it answers if there is one.
func (c *runCommand) load() (*script.Script, *scenarios.Challenge, error) {
	if err := c.checkFlags(); err != nil {
		return nil, nil, err
	}
	options := script.Options{Mode: script.Live, Seed: c.Seed, Set: c.Set, ReadLatencies: samples.Read}
	if c.Sim {
		options.Mode = script.Sim
	}
	if info, err := os.Stat(c.Scenario); err != nil || !info.IsDir() || c.builtIn() {
		s, err := lab.Load(c.Scenario, options)
		if err != nil {
			return nil, nil, err
		}
		return s, referee.Of(s), nil
	}
	challenge, err := scenarios.FindChallenge(c.Scenario)
	if err == nil && !c.Sim {
		err = errors.New("a teacher's own challenge is only simulated; add --sim")
	}
	if err != nil {
		return nil, nil, err
	}
	s, err := script.Parse(challenge.Name+".yaml", strings.NewReader(challenge.Source), options)
	if err == nil {
		s.Files = append(s.Files, challenge.Files()...)
	}
	return s, &challenge, err
}

// prepare finds every other mistake that can be found before the run takes its time.
func (c *runCommand) prepare(std *streams, s *script.Script) (e lab.Exploration, err error) {
	scripts := []*script.Script{s}
	if written, err := s.Unchanged(); err == nil {
		scripts = append(scripts, written)
	}
	if c.Seeds != nil {
		e.Seeds = *c.Seeds
	}
	if c.Sweep != nil {
		if e.Sweep, err = lab.ParseSweep(s, c.Sweep[0]); err != nil {
			return e, err
		}
		scripts = append(scripts, e.Sweep.Scripts()...)
	}
	inputs := []string{c.Scenario}
	for _, one := range scripts {
		inputs = append(inputs, one.Files...)
	}
	return e, errors.Join(e.Validate(), checkOutputs(std, inputs, output{"--json", c.JSON}, output{"--report", c.Report}))
}

func (c *runCommand) checkFlags() error {
	switch {
	case c.Sim && c.URL != os.Getenv("TAILLIGHT_URL"):
		return errors.New("--sim needs no cluster: leave out --url, or leave out --sim")
	case c.Seeds != nil && *c.Seeds < 1:
		return fmt.Errorf("--seeds (%d) must be from 1 to %d", *c.Seeds, lab.MaxSeeds)
	case len(c.Sweep) > 1:
		return errors.New("--sweep varies one setting, so give it once")
	case !c.Sim && c.URL != "":
		if _, err := api.NewClient(c.URL); err != nil {
			return err
		}
	}
	return checkReportName(c.Report)
}

// checkReportName refuses a name that promises a format which no report is written in.
func checkReportName(path string) error {
	others := []string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".svgz", ".eps"}
	if extension := strings.ToLower(filepath.Ext(path)); slices.Contains(others, extension) {
		return fmt.Errorf("--report cannot write %s: name the file .html for the whole report, or .svg for its first chart", extension)
	}
	return nil
}

// writeReport writes a page in the format that the file's name promises.
func writeReport(w io.Writer, path string, page *report.Page) error {
	if strings.EqualFold(filepath.Ext(path), ".svg") {
		return page.WriteSVG(w)
	}
	return page.Write(w)
}

var plainWord = regexp.MustCompile(`^[\w./:=,@%+-]+$`)

// commandLine returns the command that repeats the run, quoted for a POSIX shell. It
// leaves out the URL, which is the reader's own and may hold a password.
func (c *runCommand) commandLine() string {
	words := []string{"taillight", "run", c.Scenario}
	if c.Sim {
		words = append(words, "--sim")
	}
	if c.Seed != nil {
		words = append(words, "--seed", strconv.FormatUint(*c.Seed, 10))
	}
	if c.Seeds != nil {
		words = append(words, "--seeds", strconv.Itoa(*c.Seeds))
	}
	for _, setting := range c.Set {
		words = append(words, "--set", setting)
	}
	for _, sweep := range c.Sweep {
		words = append(words, "--sweep", sweep)
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = fmt.Sprintf("'%s'", strings.ReplaceAll(word, "'", `'\''`))
		}
	}
	return strings.Join(words, " ")
}
