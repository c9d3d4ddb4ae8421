package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link"
)

const (
	// Redis, syncing each second, can lose two seconds of writes that it has confirmed.
	// A writer keeps its records for longer than that, within a bound, to send them again.
	keepFor   = 5 * time.Second
	keepBytes = 64 << 20
	// An idle writer asks this often whether Redis still has its records.
	checkEvery = time.Second
	// A writer's count outlives it by this much, in case it is only suspended.
	counterLifetime = 7 * 24 * time.Hour
	// fullPatience is how long a writer waits for a full Redis in which nothing makes room.
	fullPatience = 3 * time.Second
)

var appendScript = script("append")

// writer appends records to a stream in order, each exactly once. It numbers them, and
// Redis counts them: after any failure, the count says where to go on.
type writer struct {
	redis         *Redis
	stream, field string
	counter       string
	wake          link.Signal
	// The cause of running is why the writer has stopped.
	running context.Context
	stop    context.CancelCauseFunc

	mu        sync.Mutex
	keepFor   time.Duration
	records   []record // from number oldest
	oldest    int64
	stored    int64 // how many Redis has
	lost      int64 // how many it lost after the writer had let go of them
	gap       bool  // Redis lacks records before the oldest
	unsent    int   // bytes of the records from stored on
	kept      int   // bytes of those before
	batchSize int   // in records; it halves while Redis lacks the memory to receive a batch
	answers   int   // rounds that succeeded
	failure   error // of the last round
	roundOver chan struct{}
}

type record struct {
	text   []byte
	digest string // of a result's block; see digestOf
	stored time.Time
}

// startWriter returns a writer that runs until it is stopped, or loses its patience.
func startWriter(r *Redis, stream, field string, patience time.Duration) *writer {
	w := &writer{
		redis: r, stream: stream, field: field, counter: writerPrefix + rand.Text(),
		keepFor: keepFor, batchSize: batchEntries, wake: link.NewSignal(), roundOver: make(chan struct{}),
	}
	w.running, w.stop = context.WithCancelCause(context.Background())
	go func() { w.stop(w.run(w.running, patience)) }()
	return w
}

// add queues a record, unless more than limit bytes are unsent. It returns how many
// records there have been, this one included.
func (w *writer) add(r record, limit int) (count int64, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsent > limit {
		return 0, false
	}
	w.records = append(w.records, r)
	w.unsent += len(r.text)
	w.wake.Notify()
	return w.oldest + int64(len(w.records)), true
}

// await returns once a condition holds, which is read under the lock after each round.
func (w *writer) await(ctx context.Context, holds func() bool) error {
	for {
		w.mu.Lock()
		done, roundOver := holds(), w.roundOver
		w.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-roundOver:
		case <-w.running.Done():
			return context.Cause(w.running)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// progress is how far a writer has come.
type progress struct {
	stored, waiting, lost int64 // records: that Redis has confirmed, that it has not, and that it lost for good
	waitingBytes          int
	answers               int
}

func (w *writer) progress() progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	return progress{w.stored, w.oldest + int64(len(w.records)) - w.stored, w.lost, w.unsent, w.answers}
}

// unconfirmed returns the records that Redis may lack.
func (w *writer) unconfirmed() []record {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.records[w.stored-w.oldest:])
}

// run sends whatever is queued, with no batch window, until ctx ends. With any patience,
// it also gives up when Redis refuses it, stays full, or has failed for that long.
//
// Nobody waits for it to return: go-redis heeds a context's deadline but not its cancel,
// so a command to a frozen Redis lasts until it times out or the pool is closed.
func (w *writer) run(ctx context.Context, patience time.Duration) error {
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	for answered := time.Now(); ; {
		select {
		case <-w.wake:
		case <-check.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		err := w.round(ctx)
		if redis.IsOOMError(err) {
			err = w.redis.free(ctx)
			w.wake.Notify()
		}
		full, isFull := errors.AsType[fullError](err)
		switch {
		case err == nil || full.draining:
			answered = time.Now()
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case patience > 0 && (Refused(err) || isFull && !full.unread && time.Since(answered) > fullPatience):
			return w.redis.named(err)
		case patience > 0 && time.Since(answered) > patience:
			return fmt.Errorf("gave up after %v: %w", patience, w.redis.named(err))
		}
		if w.redis.note(err); err != nil {
			clock.Sleep(ctx, retryPause) // the next turn notices the end of ctx
			w.wake.Notify()
		}
	}
}

// round sends one batch, which may be empty, and learns how many records Redis has.
func (w *writer) round(ctx context.Context) error {
	have, err := appendScript.Run(ctx, w.redis.client, []string{w.stream, w.counter, ReleasesKey, indexKey}, w.batch()...).Int64()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure = err; err == nil {
		w.answers++
		w.batchSize = min(w.batchSize+1, batchEntries)
		w.confirm(have, time.Now())
	} else if redis.IsOOMError(err) {
		w.batchSize = max(w.batchSize/2, 1)
	}
	close(w.roundOver)
	w.roundOver = make(chan struct{})
	return err
}

func (w *writer) batch() []any {
	w.mu.Lock()
	defer w.mu.Unlock()
	unsent := w.records[w.stored-w.oldest:]
	unsent = unsent[:min(len(unsent), w.batchSize)]
	args := append(make([]any, 0, 4+2*len(unsent)), w.field, w.stored, w.gap, int(counterLifetime.Seconds()))
	for i, size := 0, 0; i < len(unsent) && size < batchBytes; i++ {
		args = append(args, unsent[i].text, unsent[i].digest)
		size += len(unsent[i].text)
	}
	return args
}

// confirm moves to where Redis says that it is, forwards or back.
func (w *writer) confirm(have int64, now time.Time) {
	if w.gap = have < w.oldest; w.gap {
		w.lost += w.oldest - have
		w.redis.log.Error("Redis has lost entries that are too old to send again", "stream", w.stream, "entries", w.oldest-have)
		have = w.oldest
	}
	for ; w.stored > have; w.stored-- {
		size := len(w.records[w.stored-1-w.oldest].text)
		w.unsent, w.kept = w.unsent+size, w.kept-size
	}
	for ; w.stored < have; w.stored++ {
		r := &w.records[w.stored-w.oldest]
		r.stored, w.unsent, w.kept = now, w.unsent-len(r.text), w.kept+len(r.text)
	}
	for w.oldest < w.stored && (w.kept > keepBytes || now.Sub(w.records[0].stored) > w.keepFor) {
		w.kept -= len(w.records[0].text)
		w.records[0] = record{}
		w.records, w.oldest = w.records[1:], w.oldest+1
	}
	if w.unsent > 0 {
		w.wake.Notify()
	}
}
