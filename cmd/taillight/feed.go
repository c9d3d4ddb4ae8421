package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"time"

	"golang.org/x/time/rate"

	"github.com/taillight/taillight/aggregator/stream"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// flushTimeout is how long a command that is told to stop keeps writing to Redis.
const flushTimeout = 5 * time.Second

type feedCommand struct {
	blockFiles
	redisFlags
	Rate       float64 `placeholder:"R" help:"Blocks a second. Without it, as fast as Redis takes them."`
	MaxBacklog int64   `default:"512" placeholder:"MIB" help:"Wait for consumers while unfinished blocks take this much of Redis (default ${default})."`

	Generate             *uint64 `placeholder:"N" help:"Feed N generated blocks, numbered from 0, instead of files."`
	Seed                 uint64  `default:"1" help:"Decides the generated blocks."`
	TransactionsPerBlock int     `default:"20" help:"In each generated block; 0 makes headers only."`
	Planted              float64 `default:"0.01" help:"The share of generated blocks that hold a planted finding."`
}

func (c *feedCommand) check() error {
	const maxTransactions, maxBacklog = 10_000, 1 << 30
	switch {
	case c.Generate != nil && (len(c.Files) > 0 || c.Transactions != ""):
		return errors.New("give files or --generate, not both")
	case c.Rate != 0 && !(c.Rate >= 0.001 && c.Rate <= math.MaxFloat64):
		return fmt.Errorf("--rate (%v) must be at least 0.001", c.Rate)
	case !(c.Planted >= 0 && c.Planted <= 1):
		return fmt.Errorf("--planted (%v) must be a share from 0 to 1", c.Planted)
	case c.TransactionsPerBlock < 0 || c.TransactionsPerBlock > maxTransactions:
		return fmt.Errorf("--transactions-per-block (%d) must be from 0 to %d", c.TransactionsPerBlock, maxTransactions)
	case c.MaxBacklog < 1 || c.MaxBacklog > maxBacklog:
		return fmt.Errorf("--max-backlog (%d) must be from 1 to %d MiB", c.MaxBacklog, maxBacklog)
	}
	// A mistyped name is found before anything is fed, so the command can be run again.
	for _, name := range c.Files {
		if _, err := os.Stat(name); err != nil && name != standardInput {
			return err
		}
	}
	return c.settleFiles()
}

func (c *feedCommand) Run(ctx context.Context, std *streams) error {
	if err := c.check(); err != nil {
		return badInput(err)
	}
	r, err := c.open(ctx, false, std.log())
	if err != nil {
		return err
	}
	defer r.Close()
	feeder := stream.NewFeeder(r, stream.FeederOptions{MaxBacklog: c.MaxBacklog << 20})

	// Nothing interrupts a read from a terminal or a pipe, so it may be left behind.
	began, read := time.Now(), make(chan error, 1)
	go func() { read <- c.read(ctx, std, feeder) }()
	select {
	case err = <-read:
	case <-feeder.Stopped():
	case <-ctx.Done():
		err = ctx.Err()
	}

	closing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(flushTimeout, cancel) })()
	fed, unfinished := feeder.Close(closing)
	fmt.Fprintf(std.err, "fed %s to %s in %v\n", countOf(int(fed), "block"), stream.BlocksKey, time.Since(began).Round(time.Millisecond))
	return cmp.Or(unfinished, err)
}

// read feeds every block of the source when it is due. It reports a bad row, and goes on.
func (c *feedCommand) read(ctx context.Context, std *streams, feeder *stream.Feeder) error {
	// After a stall it makes up for a second at most, rather than flood the consumers.
	pace := rate.NewLimiter(rate.Limit(cmp.Or(c.Rate, float64(rate.Inf))), 1+int(min(c.Rate, math.MaxInt32-1)))
	pace.AllowN(time.Now(), pace.Burst()-1)
	bad := inputErrors{out: std.err}
	for row := range c.rows(std) {
		if parsed := row.Parse(); parsed.Err != nil {
			bad.print(row.File, parsed.Err)
		} else if err := pace.Wait(ctx); err != nil {
			return err
		} else if err := feeder.Add(ctx, parsed.Block); err != nil {
			return err
		}
	}
	return bad.sumUp("; all else was fed")
}

func (c *feedCommand) rows(std *streams) iter.Seq[blockfile.Row] {
	if c.Generate == nil {
		return func(yield func(blockfile.Row) bool) { c.readRows(std, yield) }
	}
	generator := block.Generator{Seed: c.Seed, Transactions: c.TransactionsPerBlock, PlantedShare: c.Planted}
	return func(yield func(blockfile.Row) bool) {
		for number := range *c.Generate {
			if b, _ := generator.Block(number); !yield(parsedRow(blockfile.Parsed{Block: b})) {
				return
			}
		}
	}
}
