package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
	"github.com/taillight/taillight/internal/clock"
)

// The consumer's defaults.
const (
	DefaultKeepVerdicts = 1_000_000
	// DefaultTakeover is longer than a living consumer holds an entry: its retries, the
	// deadline of the last one, and some seconds to write the verdict.
	DefaultTakeover = retryFor + fanout.PatientDeadline + 2500*time.Millisecond
)

const (
	// New entries and stale ones have a room each, so that blocks which stay partial
	// cannot crowd out the rest.
	freshEntries, freshBytes = 1024, 48 << 20
	staleEntries, staleBytes = 256, 16 << 20

	// A partial answer or a refusal is retried on the spot for this long. Then the block is
	// left pending, for any consumer to take over.
	retryFor = 2500 * time.Millisecond

	// sweepPause is the rest between two searches for entries to take over.
	sweepPause = 500 * time.Millisecond

	// drainTimeout is how long a consumer that is told to stop keeps finishing what it has.
	drainTimeout = 8 * time.Second
)

// Classifier is what a Consumer needs of an aggregator.
type Classifier interface {
	Classify(ctx context.Context, b *block.Block, q aggregator.Query) (*fanout.Result, error)
	Status() fanout.Status
}

// ConsumerOptions configures a Consumer.
type ConsumerOptions struct {
	// KeepVerdicts is how many of the newest verdicts stay. None is trimmed before every
	// consumer group has acknowledged it: the consumer waits. Zero means DefaultKeepVerdicts.
	KeepVerdicts int
	// Reading says how to read the entries of other clients. Those of a Feeder or a Store
	// were accepted already.
	Reading blockfile.Options
	// Takeover is how long an entry may be pending before it is classified anew. Zero
	// means DefaultTakeover.
	Takeover time.Duration
}

// Consumer gives each entry of the input stream one outcome. Any number may share a stream.
//
// Entries flow from two readers, through a goroutine each, to one writer. Each stage passes
// on whatever is ready, so batches grow only under load.
type Consumer struct {
	member
	classifier Classifier
	metrics    consumerMetrics
	reading    blockfile.Options
	// How the last read of new entries ended, and the last write of outcomes.
	took, wrote atomic.Pointer[error]
	drain       time.Duration

	freshRoom, staleRoom *room
	workers              sync.WaitGroup
	judged               chan *entry
}

// NewConsumer returns a consumer that does nothing until Run.
func NewConsumer(r *Redis, classifier Classifier, options ConsumerOptions) *Consumer {
	return &Consumer{
		member: member{
			redis: r, name: memberName(), stale: cmp.Or(options.Takeover, DefaultTakeover),
			keepVerdicts: cmp.Or(options.KeepVerdicts, DefaultKeepVerdicts), maxBlock: block.MaxEncodedBytes,
		},
		classifier: classifier, reading: options.Reading, metrics: consumerMetrics{outcomes: map[string]float64{}}, drain: drainTimeout,
		freshRoom: newRoom(freshEntries, freshBytes), staleRoom: newRoom(staleEntries, staleBytes),
		judged: make(chan *entry, batchEntries),
	}
}

// Name returns the consumer's name in its group.
func (c *Consumer) Name() string { return c.name }

// Healthy says why the consumer can give no verdicts now, if it cannot.
func (c *Consumer) Healthy(ctx context.Context) error {
	if !c.classifier.Status().Ready {
		return errors.New("some shard has no node that can be reached")
	}
	if err := c.wrote.Load(); err != nil && *err != nil {
		return fmt.Errorf("verdicts cannot be written: %w", c.redis.named(*err))
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := c.redis.makeRoom(ctx)
	if took := c.took.Load(); err == nil && took != nil {
		err = *took
	}
	if err != nil {
		return fmt.Errorf("no block can be taken: %w", c.redis.named(err))
	}
	return nil
}

// Run consumes until ctx ends, through any failure of Redis or the nodes, and then
// finishes the entries in hand. What it cannot finish stays pending. Call it once.
func (c *Consumer) Run(ctx context.Context) {
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var readers, writer sync.WaitGroup
	readers.Go(func() { c.readFresh(ctx, working) })
	readers.Go(func() { c.readStale(ctx, working) })
	writer.Go(func() { c.write(working) })

	<-ctx.Done()
	defer time.AfterFunc(c.drain, abandon).Stop()
	go func() { // apart, because a command to a frozen Redis outlasts its context
		defer abandon()
		readers.Wait()
		c.workers.Wait()
		close(c.judged)
		writer.Wait()
		_ = c.forget(working, true) // or another consumer will
	}()
	<-working.Done()
}

// awaitRoom returns how much may be taken. A consumer without nodes takes nothing, and
// leaves the entries to those that have some.
func (c *Consumer) awaitRoom(ctx context.Context, r *room) (entries, bytes int, err error) {
	for !c.classifier.Status().Ready && ctx.Err() == nil {
		clock.Sleep(ctx, retryPause)
	}
	return r.await(ctx)
}

// readFresh takes new entries until ctx ends. A read runs under working instead, so that
// stopping strands nothing that Redis has handed over.
func (c *Consumer) readFresh(ctx, working context.Context) {
	r := c.freshRoom
	for {
		count, bytes, err := c.awaitRoom(ctx, r)
		if err != nil {
			return
		}
		entries, last, err := c.take(working, newEntries, count, bytes)
		c.hand(working, r, entries)
		if last != "" {
			err = c.await(working, last)
		}
		c.took.Store(&err)
		if c.redis.note(err); err != nil {
			clock.Sleep(ctx, retryPause)
		}
	}
}

// readStale sweeps the pending entries for those that have waited too long, whether their
// consumer died, a reply was lost, or the answer was partial. A sweep goes on from where
// it was, so that every one gets its turn.
func (c *Consumer) readStale(ctx, working context.Context) {
	r := c.staleRoom
	for from := firstEntry; ; {
		count, bytes, err := c.awaitRoom(ctx, r)
		if err != nil {
			return
		}
		entries, _, err := c.take(working, from, count, bytes)
		if len(entries) > 0 {
			from = "(" + entries[len(entries)-1].id
			c.hand(working, r, entries)
			continue
		}
		if err == nil {
			err = cmp.Or(c.forget(working, false), c.redis.makeRoom(working))
		}
		c.redis.note(err)
		from = firstEntry
		clock.Sleep(ctx, min(c.stale/10, sweepPause))
	}
}

// hand starts to classify entries, which stay in the room until their outcome is on its way.
func (c *Consumer) hand(ctx context.Context, r *room, entries []entry) {
	for i := range entries {
		e := &entries[i]
		switch e.owner {
		case "":
		case c.name:
			c.metrics.retries.Add(1)
		default:
			c.metrics.takeovers.Add(1)
		}
		size := len(e.text)
		r.hold(size)
		c.workers.Go(func() {
			defer r.release(size)
			if c.judge(ctx, e) {
				c.judged <- e
			}
		})
	}
}

// judge gives an entry its outcome, and reports whether it could.
func (c *Consumer) judge(ctx context.Context, e *entry) bool {
	b, err := c.parse(e)
	if err != nil {
		e.kind, e.outcome = setAside, []byte(err.Error())
		return true
	}
	result, err := c.classify(ctx, b)
	if err != nil {
		return false
	}
	if e.kind = string(result.Verdict); result.Verdict == fanout.Quarantine {
		e.digest = digestOf(b)
	}
	e.outcome, err = json.Marshal(result)
	return err == nil
}

func (c *Consumer) parse(e *entry) (*block.Block, error) {
	if e.defect != "" {
		return nil, errors.New(e.defect)
	}
	text := []byte(e.text)
	e.text = ""
	if e.accepted {
		return blockfile.ParseEncoded(text)
	}
	return c.reading.Parse(text)
}

var errPartial = errors.New("the answer is partial")

// classify returns a complete result, or fails if there is none for now.
func (c *Consumer) classify(ctx context.Context, b *block.Block) (*fanout.Result, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, MaxInterval: retryFor / 10, RandomizationFactor: 0.5}
	return backoff.Retry(ctx, func() (*fanout.Result, error) {
		result, err := c.classifier.Classify(ctx, b, aggregator.Query{Patient: true})
		if err == nil && result.Partial {
			err = errPartial
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(min(retryFor, c.stale/5)),
		backoff.WithNotify(func(error, time.Duration) { c.metrics.retries.Add(1) }))
}

// write records outcomes, as many at a time as are ready.
func (c *Consumer) write(ctx context.Context) {
	for first := range c.judged {
		c.record(ctx, c.fill([]*entry{first}))
	}
}

// fill adds the outcomes that are ready to a batch of one. An entry that is set aside is
// copied within Redis, whatever its size, so it ends a batch.
func (c *Consumer) fill(batch []*entry) []*entry {
	for size := 0; len(batch) < batchEntries && len(c.judged) > 0; batch = append(batch, <-c.judged) {
		last := batch[len(batch)-1]
		if size += len(last.outcome); size >= batchBytes || last.kind == setAside {
			break
		}
	}
	return batch
}

// record repeats a write until Redis confirms it, or ctx ends.
func (c *Consumer) record(ctx context.Context, batch []*entry) {
	_ = persist(ctx, func() error { // what is not recorded stays pending
		recorded, at, err := c.settle(ctx, batch)
		c.wrote.Store(&err)
		c.redis.note(err)
		for _, e := range recorded {
			c.metrics.count(e, at)
			if e.kind == setAside {
				c.redis.log.Warn("an entry was set aside", "entry", e.id, "reason", string(e.outcome), "in", SetAsideKey)
			}
		}
		return err
	})
}
