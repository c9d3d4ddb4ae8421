package stream

import (
	"context"
	"sync/atomic"

	"github.com/taillight/taillight/internal/link"
)

// room bounds the entries that a consumer is classifying, by count and by bytes. One goroutine
// fills it. Sizes are known only after reading, so the last entry may stick out.
type room struct {
	entries, bytes atomic.Int64 // that are free
	freed          link.Signal
}

func newRoom(entries, bytes int64) *room {
	r := &room{freed: link.NewSignal()}
	r.entries.Store(entries)
	r.bytes.Store(bytes)
	return r
}

// await returns how much is free. It fails when ctx has ended.
func (r *room) await(ctx context.Context) (entries, bytes int, err error) {
	for ctx.Err() == nil {
		if entries, bytes := r.entries.Load(), r.bytes.Load(); entries > 0 && bytes > 0 {
			return int(entries), int(bytes), nil
		}
		r.freed.Wait(ctx)
	}
	return 0, 0, ctx.Err()
}

func (r *room) hold(size int) {
	r.entries.Add(-1)
	r.bytes.Add(-int64(size))
}

func (r *room) release(size int) {
	r.entries.Add(1)
	r.bytes.Add(int64(size))
	r.freed.Notify()
}
