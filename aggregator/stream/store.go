package stream

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends"
	"github.com/taillight/taillight/internal/block"
)

const (
	// RecheckRetention is how long a recheck's verdict can be fetched, once it is there.
	RecheckRetention = 24 * time.Hour
	// recheckWait is how long its id is known before that.
	recheckWait = 30 * 24 * time.Hour

	// outboxBytes bounds the quarantines that wait in memory for Redis: some 80,000.
	outboxBytes = 32 << 20
)

var (
	recheckScript = script("recheck")

	errOutboxFull = errors.New("too many quarantines already wait for Redis")
)

// Store is an api.Store in Redis.
type Store struct {
	redis    *Redis
	outbox   *writer
	overdue  atomic.Int64 // the last quarantine that its caller could not wait for
	backlog  backlog
	failures atomic.Int64
}

// NewStore starts a store, which must be closed.
func NewStore(r *Redis) *Store {
	// Without a limit to its patience, only Close ends the writer.
	return &Store{redis: r, outbox: startWriter(r, ReviewKey, "result", 0), backlog: backlog{redis: r, limit: DefaultMaxBacklog}}
}

// Register adds the store's metrics to a registry, with the review list's.
func (s *Store) Register(registry prometheus.Registerer) {
	registry.MustRegister(backends.Scraped(func(out backends.Scrape) {
		s.redis.scrape(out, false)
		p := s.outbox.progress()
		out.Gauge("store_unsent", "Quarantines that wait in memory for Redis.", float64(p.waiting))
		out.Counter("store_failures_total", "Quarantines and rechecks that did not reach Redis, or that it lost.", float64(s.failures.Load()+p.lost))
	}))
}

// Quarantine puts a result on the review list, unless its block is there or was released.
// If ctx ends first, it returns api.ErrUnconfirmed, and the result waits in memory to be sent
// later. So it does at once while Redis is known to be failing or slow.
func (s *Store) Quarantine(ctx context.Context, b *block.Block, result *fanout.Result) error {
	plain := *result
	plain.Timing, plain.Timeline, plain.Recorded = nil, nil, nil
	text, err := json.Marshal(&plain)
	if err != nil {
		return s.failed(err)
	}
	count, ok := s.outbox.add(record{text: text, digest: digestOf(b)}, outboxBytes)
	if !ok {
		return s.failed(errOutboxFull)
	}
	w := s.outbox
	if w.await(ctx, func() bool { return w.stored >= count || w.stored < s.overdue.Load() || w.failure != nil }) != nil {
		s.overdue.Store(count)
	}
	if w.progress().stored < count {
		return api.ErrUnconfirmed
	}
	return nil
}

// Recheck appends a block to the input stream. It tries once: an id is a promise, so it
// is returned only when Redis has confirmed the block in time.
func (s *Store) Recheck(ctx context.Context, b *block.Block) (string, error) {
	id, stored := rand.Text(), make(chan error, 1)
	go func() { stored <- s.recheck(ctx, id, b) }() // encoding a huge block takes longer than ctx has
	var err error
	select {
	case err = <-stored:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.redis.note(fmt.Errorf("a recheck was not stored: %w", err))
		return "", s.failed(err)
	}
	return id, nil
}

func (s *Store) recheck(ctx context.Context, id string, b *block.Block) error {
	text := b.AppendJSON(nil)
	if err := s.backlog.admit(ctx, len(text)); err != nil {
		return err
	}
	return recheckScript.Run(ctx, s.redis.client, []string{BlocksKey, recheckPrefix + id}, id, int(recheckWait.Seconds()), text).Err()
}

func (s *Store) failed(err error) error {
	s.failures.Add(1)
	return err
}

// Verdict returns a recheck's final result, api.ErrPending or api.ErrUnknown.
func (s *Store) Verdict(ctx context.Context, id string) (*fanout.Result, error) {
	fields, err := s.redis.client.HGetAll(ctx, recheckPrefix+id).Result()
	switch {
	case err != nil:
		return nil, s.redis.named(err)
	case len(fields) == 0:
		return nil, api.ErrUnknown
	case fields["result"] == "":
		return nil, api.ErrPending
	}
	return decodeResult(fields["v"], fields["result"])
}

func decodeResult(version, text string) (*fanout.Result, error) {
	if cmp.Or(version, "1") != "1" {
		return nil, errors.New("it was written in a newer format")
	}
	result := new(fanout.Result)
	if json.Unmarshal([]byte(text), result) != nil {
		return nil, errors.New("its result is not the JSON of one")
	}
	return result, nil
}

// Close sends the quarantines that still wait, until ctx ends. It logs any that are left,
// so that they are not lost without trace, and then fails.
func (s *Store) Close(ctx context.Context) error {
	w := s.outbox
	_ = w.await(ctx, func() bool { return w.unsent == 0 }) // what is left is counted below
	w.stop(nil)
	left := w.unconfirmed()
	if len(left) == 0 {
		return nil
	}
	for _, r := range left {
		s.redis.log.Error("a quarantine may be missing from the review list", "result", string(r.text))
	}
	return fmt.Errorf("redis at %s did not confirm %d of the quarantines; they are in the log", s.redis, len(left))
}
