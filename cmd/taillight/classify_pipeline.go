package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"golang.org/x/sync/semaphore"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// maxBytesInFlight bounds the memory of the rows that are being classified. A larger row goes alone.
const maxBytesInFlight = 8 << 20

// classifyJob is a row on its way to a worker, and to the printer.
type classifyJob struct {
	row  blockfile.Row
	done chan *classifiedRow
}

// classifiedRow is a row with its result, or with the reason why it got no whole answer.
type classifiedRow struct {
	blockfile.Parsed
	file   string
	line   int
	result *fanout.Result
	failed error
}

// classifyInOrder parses and classifies many rows at once, and prints each result or error in
// input order. It stops at the first block that gets no whole answer, so the output
// never has a gap that an error does not explain.
//
// It does not wait for rows to return, which may be blocked on a pipe.
func classifyInOrder(ctx context.Context, target *classifier, std *streams, rows iter.Seq[blockfile.Row]) (*verdictCounts, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	room := semaphore.NewWeighted(maxBytesInFlight)
	inOrder, toWorkers := make(chan *classifyJob, target.inFlight), make(chan *classifyJob, target.inFlight)
	for range target.inFlight {
		go func() {
			for job := range toWorkers {
				job.done <- target.classify(ctx, job.row)
			}
		}()
	}
	go func() {
		defer close(inOrder)
		defer close(toWorkers)
		rows(func(row blockfile.Row) bool {
			row.Bytes = min(row.Bytes, maxBytesInFlight)
			if room.Acquire(ctx, int64(row.Bytes)) != nil {
				return false
			}
			job := &classifyJob{row, make(chan *classifiedRow, 1)}
			select {
			case inOrder <- job:
				toWorkers <- job
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()

	printer := &verdictPrinter{out: bufio.NewWriterSize(std.out, 64<<10), counts: verdictCounts{bad: inputErrors{out: std.err}}}
	for {
		job, err := flushAndWait(ctx, printer.out, inOrder)
		if job == nil {
			return &printer.counts, cmp.Or(err, printer.out.Flush(), ctx.Err())
		}
		row, err := flushAndWait(ctx, printer.out, job.done)
		if err == nil {
			err = printer.print(row)
		}
		if err != nil {
			return nil, err
		}
		room.Release(int64(job.row.Bytes))
	}
}

// flushAndWait flushes only if it has to wait. So a file is written in large pieces, and a pipe gets each result at once.
func flushAndWait[T any](ctx context.Context, out *bufio.Writer, from <-chan T) (received T, err error) {
	if len(from) == 0 {
		if err := out.Flush(); err != nil {
			return received, err
		}
	}
	select {
	case received = <-from:
		return received, nil
	case <-ctx.Done():
		return received, ctx.Err()
	}
}

func (c *classifier) classify(ctx context.Context, row blockfile.Row) *classifiedRow {
	p := &classifiedRow{Parsed: row.Parse(), file: row.File, line: row.Line}
	if p.Err == nil {
		p.result, p.failed = c.complete(ctx, p.Block)
	}
	if errors.Is(p.failed, block.ErrTooLarge) {
		p.Err, p.failed = &blockfile.RowError{File: p.file, Line: p.line, Cause: p.failed}, nil
	}
	return p
}

// verdictPrinter prints results and errors in the input, and counts them.
type verdictPrinter struct {
	out    *bufio.Writer
	counts verdictCounts
}

func (v *verdictPrinter) print(p *classifiedRow) error {
	if p.result != nil {
		v.counts.add(p)
		encoder := json.NewEncoder(v.out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(p.result)
	}
	if err := v.out.Flush(); err != nil { // the two streams may share a terminal
		return err
	}
	if p.failed != nil {
		return fmt.Errorf("%s:%d: stopped at block %d, after %s: %w",
			p.file, p.line, p.Block.Number, countOf(v.counts.blocks, "result"), p.failed)
	}
	v.counts.bad.print(p.file, p.Err)
	return nil
}

// verdictCounts sums up what classify has printed.
type verdictCounts struct {
	blocks, allowed    int
	withBlobs          int
	checked, unchecked int // transactions
	bad                inputErrors
}

func (c *verdictCounts) add(row *classifiedRow) {
	result := row.result
	c.blocks++
	if row.HasBlobs {
		c.withBlobs++
	}
	if result.Verdict == fanout.Allow {
		c.allowed++
	}
	c.checked += result.TransactionsChecked
	c.unchecked += result.TransactionsUnchecked
}

// summary says how much the verdicts cover and, if not everything, how to get the rest.
func (c *verdictCounts) summary(joined bool) string {
	if c.blocks == 0 {
		return "The input holds no blocks."
	}
	text := fmt.Sprintf("%s: %d ALLOW, %d QUARANTINE. %s checked, %d not checked",
		countOf(c.blocks, "block"), c.allowed, c.blocks-c.allowed, countOf(c.checked, "transaction"), c.unchecked)
	switch {
	case c.unchecked == 0:
		return text + "."
	case joined:
		return text + ": the --transactions file gives no readable input for them."
	default:
		return text + ": their inputs are missing or unreadable. Add --transactions, or fetch blocks with full transactions."
	}
}

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
