package link

import (
	"context"
	"runtime"
	"time"
)

const (
	// Heartbeat is how often each end of a connection speaks, even with nothing to say.
	Heartbeat = 250 * time.Millisecond
	// An aggregator gives up on a silent node soon, and hedges meanwhile.
	nodeSilence = 2 * time.Second
	// AggregatorSilence is how long a node waits. That is longer, since a large frame can take a while to arrive.
	AggregatorSilence = 15 * time.Second
)

// Signal wakes one goroutine, such as a connection's sender. Notifying it twice is the same as once.
type Signal chan struct{}

// NewSignal returns a signal that has not been notified.
func NewSignal() Signal { return make(Signal, 1) }

// Notify never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns after a Notify, or false when ctx has ended.
//
// There is no batching timer: a sender takes whatever is queued. It first yields
// once, so that goroutines which are ready to run can add to the batch.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
		runtime.Gosched()
		return true
	case <-ctx.Done():
		return false
	}
}
