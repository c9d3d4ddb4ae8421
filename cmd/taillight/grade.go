package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/taillight/taillight/internal/lab/grade"
	"github.com/taillight/taillight/scenarios"
)

type gradeCommand struct {
	Challenge string        `arg:"" help:"A challenge's name (see lessons), or the folder of your own."`
	Files     []string      `arg:"" name:"file" sep:"none" help:"An answer: a .star script, YAML with only a policy, or the whole challenge with its policy changed. A folder is searched."`
	Seeds     int           `default:"5" placeholder:"N" help:"Run each answer on N seeds (${default}). It must pass on all."`
	Seed      uint64        `default:"1" placeholder:"N" help:"The first seed (${default}). Pick one that the class has not seen."`
	Timeout   time.Duration `default:"30s" placeholder:"TIME" help:"Stop an answer that takes longer on one seed (${default})."`
	JSON      string        `placeholder:"FILE" help:"Write the leaderboard as JSON; - means standard output, in place of the table."`
	Report    string        `placeholder:"FILE" help:"Write a self-contained HTML report or, to a name that ends in .svg, its first chart."`
	// Trial makes this process the child that judges one file on one seed.
	Trial bool `hidden:""`
}

func (c *gradeCommand) Run(ctx context.Context, std *streams) error {
	challenge, err := scenarios.FindChallenge(c.Challenge)
	if err != nil {
		return badInput(err)
	}
	if c.Trial {
		return grade.Serve(ctx, challenge, c.Files[0], c.Seed, std.out)
	}
	if c.Files, err = grade.Collect(c.Files, func(why string) { fmt.Fprintln(std.err, printable(why)) }); err != nil {
		return badInput(err)
	}
	seeds, err := seedsFrom(c.Seed, c.Seeds)
	if err := cmp.Or(err, c.check(std, challenge)); err != nil {
		return badInput(err)
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	var done atomic.Int64
	class := grade.Class{
		Challenge: challenge, Files: c.Files, Seeds: seeds,
		Judge: grade.InProcesses(func(ctx context.Context, file string, seed uint64) *exec.Cmd {
			child := exec.CommandContext(ctx, program, "grade", "--trial", "--seed", strconv.FormatUint(seed, 10), "--", c.Challenge, file)
			child.Args[0] = os.Args[0]
			return child
		}, c.Timeout),
		Graded: func(e grade.Entry) {
			fmt.Fprintf(std.err, "[%d/%d] %s: %s\n", done.Add(1), len(c.Files), printable(e.File), e.Outcome)
		},
	}
	board, err := class.Grade(ctx)
	if err != nil {
		return err
	}
	out := std.out
	if c.JSON == standardOutput || c.Report == standardOutput {
		out = std.err
	}
	printLeaderboard(out, board)
	return errors.Join(
		save(c.JSON, std, indented(board)),
		save(c.Report, std, func(w io.Writer) error { return writeReport(w, c.Report, board.Page()) }),
	)
}

// indented returns what save needs to write a value as JSON that people can read.
func indented[T any](value T) func(io.Writer) error {
	return func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", " ")
		return encoder.Encode(value)
	}
}

// seedsFrom returns the seeds that --seed and --seeds name.
func seedsFrom(first uint64, count int) (seeds []uint64, err error) {
	const most = 100
	switch {
	case count < 1 || count > most:
		return nil, fmt.Errorf("--seeds (%d) is how many seeds to run, from 1 to %d; --seed picks the first", count, most)
	case first > math.MaxUint64-most:
		return nil, fmt.Errorf("--seed (%d) is too large", first)
	}
	for i := range uint64(count) {
		seeds = append(seeds, first+i)
	}
	return seeds, nil
}

// check finds the teacher's mistakes. What is inside a file is its student's, and fails only that row.
func (c *gradeCommand) check(std *streams, challenge scenarios.Challenge) error {
	if c.Timeout <= 0 {
		return fmt.Errorf("--timeout (%v) must be above zero", c.Timeout)
	}
	if err := checkReportName(c.Report); err != nil {
		return err
	}
	for _, o := range []string{c.JSON, c.Report} {
		if strings.HasSuffix(strings.ToLower(o), ".star") {
			return fmt.Errorf("will not write to %s, which an answer may name as its script", o)
		}
	}
	return checkOutputs(std, append(challenge.Files(), c.Files...), output{"--json", c.JSON}, output{"--report", c.Report})
}

func printLeaderboard(out io.Writer, board *grade.Leaderboard) {
	fmt.Fprintf(out, "%s\n%s, simulated.\n\n", board.Title, board.Headline())
	table := *board.Table()
	table.Notes = []string{table.Caption}
	printTable(out, table)
	for _, e := range board.Entries {
		if e.Reasons != nil {
			fmt.Fprintf(out, "%s failed:\n", printable(board.Name(e)))
		}
		for _, reason := range e.Reasons {
			fmt.Fprintf(out, "  %s\n", printable(reason))
		}
	}
}
