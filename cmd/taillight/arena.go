package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/taillight/taillight/internal/lab/arena"
)

// maxArenaBytes is many times the size of a whole arena's result.
const maxArenaBytes = 4 << 20

type arenaCommand struct {
	Workloads []string `arg:"" optional:"" help:"The workloads to run; by default, all. That takes a minute or two."`
	Seed      uint64   `default:"1" placeholder:"N" help:"The first seed (${default})."`
	Seeds     int      `default:"1" placeholder:"N" help:"How many seeds to run (${default}). Their requests are pooled."`
	Presets   bool     `xor:"rivals" help:"Run only the presets and no remedy, which takes seconds."`
	Rivals    string   `xor:"rivals" placeholder:"FILE" help:"Run only the presets, and take the rivals' figures from an earlier --json."`
	Markdown  bool     `help:"Print the tables as Markdown."`
	JSON      string   `placeholder:"FILE" help:"Write every figure as JSON; - means standard output, in place of the tables."`
	Script    bool     `help:"Print one workload's script, to change it and give it to run --sim."`
}

func (c *arenaCommand) Run(ctx context.Context, std *streams) error {
	for i, name := range c.Workloads {
		c.Workloads[i] = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	}
	if c.Script {
		return c.printScript(std)
	}
	options, err := c.options(std)
	if err != nil {
		return badInput(err)
	}
	if err := checkOutputs(std, []string{c.Rivals}, output{"--json", c.JSON}); err != nil {
		return err
	}
	result, err := arena.Run(ctx, options)
	if err != nil {
		return err
	}
	if c.JSON != standardOutput {
		err = result.Write(std.out, c.Markdown)
	}
	return errors.Join(err, save(c.JSON, std, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", " ")
		return encoder.Encode(result)
	}))
}

func (c *arenaCommand) printScript(std *streams) error {
	if len(c.Workloads) != 1 {
		return badInput(fmt.Errorf("--script needs one workload; choose from %s", strings.Join(arena.Workloads(), ", ")))
	}
	text, err := arena.Source(c.Workloads[0])
	if err != nil {
		return badInput(err)
	}
	_, err = io.WriteString(std.out, text)
	return err
}

func (c *arenaCommand) options(std *streams) (arena.Options, error) {
	seeds, err := seedsFrom(c.Seed, c.Seeds)
	if err != nil {
		return arena.Options{}, err
	}
	o := arena.Options{Workloads: c.Workloads, Seeds: seeds, PresetsOnly: c.Presets}
	if !c.Presets && c.Rivals == "" {
		o.Progress = func(workload string) { fmt.Fprintln(std.err, "finished", workload) }
	}
	if c.Rivals != "" {
		file, err := os.Open(c.Rivals)
		if err != nil {
			return o, fmt.Errorf("--rivals: %w", err)
		}
		defer file.Close()
		o.Earlier = new(arena.Result)
		if err := json.NewDecoder(io.LimitReader(file, maxArenaBytes)).Decode(o.Earlier); err != nil || len(o.Earlier.Rows) == 0 {
			return o, errors.Join(fmt.Errorf("--rivals: %s is not a file that arena --json wrote", c.Rivals), err)
		}
	}
	return o, o.Check()
}
