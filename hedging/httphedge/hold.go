package httphedge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// defaultHold is below the usual limits of gateways and clients on the wait for headers.
	defaultHold = 20 * time.Second
	// When the hold is over, a stream waits so long for each attempt before it. So the earliest live one wins.
	giveWay = time.Millisecond
)

// holding keeps the streams of one request back until one has a real event. When it
// runs out of time or room, the earliest of them goes on without one.
type holding struct {
	until time.Time
	room  context.Context // ends when a stream has sent more than can be kept
	full  context.CancelFunc
}

// holdingFor returns nil if the race for a repeatable request ends at the headers of a stream.
func (s *Settings) holdingFor(req *http.Request) *holding {
	if s.RaceBody < 0 || !s.FirstEvent(req) {
		return nil
	}
	hold := cmp.Or(s.HoldEvents, defaultHold)
	if deadline, ok := req.Context().Deadline(); ok {
		hold = min(hold, time.Until(deadline)/10*9)
	}
	room, full := context.WithCancel(context.Background())
	return &holding{time.Now().Add(hold), room, full}
}

func isUnsafe(req *http.Request) bool { return !Safe(req) }

// finding is the first real event of a stream, or what kept it from being found.
type finding struct {
	event event
	err   error
}

// findFirstEvent reads r's stream in the background, and reports once.
func (r *result) findFirstEvent(report func(finding)) {
	f, encoding := streamIn(r.resp), r.resp.Header.Get("Content-Encoding")
	r.readAhead(func(body io.Reader) {
		plain, err := decoded(body, encoding)
		first := content
		if errors.Is(err, errUnreadable) { // so its first byte is all that we can wait for
			_, err = io.CopyN(io.Discard, body, 1)
		} else if err == nil {
			first, err = f.firstEvent(plain)
		}
		report(finding{first, err})
	})
}

// await reads r's stream ahead, and returns when it may win or has failed.
func (h *holding) await(ctx context.Context, attempt int, r *result) error {
	found := make(chan finding, 1)
	r.findFirstEvent(func(first finding) { found <- first })
	hold, stop := context.WithDeadline(h.room, h.until)
	defer stop()
	var turn <-chan time.Time
	for over := hold.Done(); ; {
		select {
		case <-over:
			over, turn = nil, time.After(time.Duration(attempt)*giveWay)
		case <-turn:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case first := <-found:
			if errors.Is(first.err, errTooLong) {
				h.full()
				continue
			}
			r.ruling.Failed = first.event == failure
			return r.kept.broken()
		}
	}
}
