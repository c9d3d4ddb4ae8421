package clock

import (
	"context"
	"sync/atomic"
	"time"
)

// Silence notices that another process has stopped speaking. It counts beats instead of reading
// the clock, so a process that was itself frozen or overloaded does not blame the other.
type Silence struct{ broken atomic.Bool }

// Break says that the other process has been heard.
func (s *Silence) Break() { s.broken.Store(true) }

// Await calls onBeat at every beat. It returns when ctx ends, or when the silence has lasted for limit.
func (s *Silence) Await(ctx context.Context, limit, beat time.Duration, onBeat func()) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for quiet := time.Duration(0); quiet < limit; quiet += beat {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		onBeat()
		if s.broken.Swap(false) {
			quiet = 0
		}
	}
}
