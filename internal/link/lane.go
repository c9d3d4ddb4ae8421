package link

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link/wire"
)

const (
	// frameTarget is the size at which a batch is sent and the next begun.
	frameTarget = 256 << 10
	// bulkPause between the frames of a large block leaves the processors to small calls.
	// Go looks at the network only when it has a thread idle, or else every 10 ms.
	bulkPause = time.Millisecond
)

// Payload is the block that a request's attempts carry. Each part is packed only when its
// turn comes, so the block must not change.
type Payload struct {
	block atomic.Pointer[block.Block]
}

// Set gives the payload its block.
func (p *Payload) Set(b *block.Block) { p.block.Store(b) }

// Withdraw lets go of the block. Attempts that still wait for a slow link are never sent,
// and come back as cancelled.
func (p *Payload) Withdraw() { p.block.Store(nil) }

// Outgoing is an attempt on its way to a node or, without Payload, the cancel of one.
type Outgoing struct {
	wire.AttemptHeader
	Payload *Payload
	Shards  int
	// Deadline, if set, becomes Remaining at the moment of sending.
	Deadline time.Duration
	// Bulk attempts travel on a connection of their own, so that a huge block does not
	// hold up the small calls and cancels behind it.
	Bulk bool
}

// lane is one connection to a node, and what waits to go out on it.
type lane struct {
	pending Signal
	silence clock.Silence

	mu    sync.Mutex
	queue []Outgoing
}

func (l *lane) push(a *Outgoing) {
	l.mu.Lock()
	l.queue = append(l.queue, *a)
	first := len(l.queue) == 1
	l.mu.Unlock()
	if first {
		l.pending.Notify()
	}
}

func (l *lane) discard() {
	l.mu.Lock()
	l.queue = nil
	l.mu.Unlock()
}

// send writes frames until the connection breaks. With nothing queued, a frame is a heartbeat.
func (l *lane) send(ctx context.Context, conn *Conn, onReplies func([]wire.Reply)) {
	var batch []Outgoing
	var frame []byte
	for l.pending.Wait(ctx) {
		l.mu.Lock()
		batch, l.queue = l.queue, batch[:0]
		l.mu.Unlock()

		for rest, more := batch, true; more; more = len(rest) > 0 {
			var withdrawn []wire.Reply
			if frame, rest, withdrawn = pack(frame, rest); withdrawn != nil {
				onReplies(withdrawn)
			}
			if conn.Write(frame) != nil {
				return
			}
			if frame = wire.Emptied(frame); len(rest) > 0 && rest[0].Bulk {
				time.Sleep(bulkPause)
			}
		}
	}
}

// pack makes a frame of the first attempts, in an empty buffer, and returns the others.
// It answers for those whose payload has been withdrawn.
func pack(buffer []byte, queue []Outgoing) (frame []byte, rest []Outgoing, withdrawn []wire.Reply) {
	frame = wire.BeginFrame(buffer, wire.Work)
	now := clock.Now()
	for ; len(queue) > 0 && len(frame) < frameTarget; queue = queue[1:] {
		a := &queue[0]
		if a.Payload == nil {
			frame = wire.AppendCancel(frame, a.ID)
		} else if b := a.Payload.block.Load(); b == nil {
			withdrawn = append(withdrawn, wire.Reply{ID: a.ID, Outcome: policy.Cancelled})
		} else {
			if a.Bulk { // growing by steps would copy a huge part many times
				frame = slices.Grow(frame, wire.AttemptRoom(b, int(a.Shard), a.Shards))
			}
			a.Stamp(now, a.Deadline)
			frame = wire.AppendAttempt(frame, &a.AttemptHeader, b, a.Shards)
		}
		a.Payload = nil
	}
	wire.EndFrame(frame)
	return frame, queue, withdrawn
}
