package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/taillight/taillight/internal/block"
)

// FeederOptions configures a Feeder.
type FeederOptions struct {
	// MaxBacklog, in bytes, makes Add wait for consumers. Zero means DefaultMaxBacklog.
	MaxBacklog int64
	// Patience is how long Redis may be away. Zero means a minute.
	Patience time.Duration
}

// Feeder appends blocks to the input stream, in order and each exactly once, through
// broken connections and restarts of Redis.
type Feeder struct {
	writer  *writer
	backlog backlog
}

// NewFeeder starts a feeder, which must be closed.
func NewFeeder(r *Redis, options FeederOptions) *Feeder {
	w := startWriter(r, BlocksKey, "block", cmp.Or(options.Patience, time.Minute))
	queued := func() int { return w.progress().waitingBytes }
	return &Feeder{w, backlog{redis: r, limit: cmp.Or(options.MaxBacklog, DefaultMaxBacklog), queued: queued}}
}

// Add queues a block, and waits while Redis or the consumers are behind. The entry is
// marked as accepted, so a consumer reads it whatever its own flags are.
func (f *Feeder) Add(ctx context.Context, b *block.Block) error {
	text := b.AppendJSON(nil)
	if err := f.awaitBacklog(ctx, len(text)); err != nil {
		return err
	}
	for ctx.Err() == nil && f.writer.running.Err() == nil {
		if _, ok := f.writer.add(record{text: text}, batchBytes); ok {
			return nil
		}
		_ = f.writer.await(ctx, func() bool { return f.writer.unsent <= batchBytes/2 }) // the loop checks both causes
	}
	return cmp.Or(context.Cause(f.writer.running), ctx.Err())
}

func (f *Feeder) awaitBacklog(ctx context.Context, size int) error {
	r, began := f.writer.redis, time.Now()
	return persist(ctx, func() error {
		err := f.backlog.admit(ctx, size)
		switch {
		case Refused(err):
			return backoff.Permanent(r.named(err))
		case f.writer.running.Err() != nil:
			return backoff.Permanent(context.Cause(f.writer.running))
		case errors.Is(err, errFull) && time.Since(began) > time.Second:
			r.behind.Do(func() { r.log.Warn("waiting for consumers", "cause", err) })
		}
		return err
	})
}

// Stopped is closed when the feeder has given up on Redis. Close then says why.
func (f *Feeder) Stopped() <-chan struct{} { return f.writer.running.Done() }

// Close sends what is queued, and returns how many blocks Redis has taken. It fails
// unless that is all of them.
func (f *Feeder) Close(ctx context.Context) (fed int64, err error) {
	err = f.finish(ctx)
	f.writer.stop(nil)
	p := f.writer.progress()
	if err != nil && p.waiting > 0 {
		err = fmt.Errorf("%d blocks were read but not confirmed: %w", p.waiting, err)
	}
	if p.lost > 0 {
		err = errors.Join(err, fmt.Errorf("redis lost %d blocks that it had taken: was it flushed, or restarted without its append-only file?", p.lost))
	}
	return p.stored, err
}

// finish returns when Redis has every block and would keep them if it were killed.
func (f *Feeder) finish(ctx context.Context) error {
	w := f.writer
	if err := w.await(ctx, func() bool { return w.unsent == 0 }); err != nil {
		return err
	}
	w.redis.awaitFile(ctx)
	// A round that starts from now on shows whether Redis has restarted meanwhile. The
	// next to end may have started earlier.
	enough := w.progress().answers + 2
	return w.await(ctx, func() bool {
		w.wake.Notify()
		return w.answers >= enough && w.unsent == 0
	})
}

// awaitFile waits until Redis has handed its writes to the operating system. It puts
// that off, for up to two seconds, while the disk is busy with the last sync.
func (r *Redis) awaitFile(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = persist(ctx, func() error { // after that time, or with no answer, there is nothing to wait for
		if buffered := r.client.InfoMap(ctx, "persistence").Item("Persistence", "aof_buffer_length"); buffered != "" && buffered != "0" {
			return errors.New("some writes are not in the file")
		}
		return nil
	})
}
