package httphedge

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/taillight/taillight/hedging"
)

// A rescue is a hedge that asks for the rest of a download.

// maxRescues are sent for one stall.
const maxRescues = 3

// gap is one stall or break in a download.
type gap struct {
	rest   part
	asked  sync.Map        // has the replicas that it has tried as keys
	putOff func()          // gives the rescues that run more time before the next one
	offers chan offer      // from each rescue
	over   context.Context // ends when no offer is wanted any more
}

// offer is what came of a rescue.
type offer struct {
	source  *source // nil unless it has the next byte
	refused bool    // by the budget
}

func (s *gap) hasAsked(r *replica) bool {
	_, asked := s.asked.Load(r)
	return asked
}

// seek sends rescues until one has the next byte. It returns nil if the present source
// comes back first or, where that is broken, if no hope is left.
func (d *download) seek(broken bool) *source {
	over, end := context.WithCancel(context.Background())
	defer end()
	began, next := time.Now(), time.NewTimer(0)
	s := &gap{rest: d.rest, offers: make(chan offer), over: over}
	s.putOff = func() { next.Reset(max(2*d.patience, time.Since(began)/2)) }
	s.asked.Store(d.source.replica, true)
	for sent, running := 0, 0; ; {
		var o offer
		select {
		case broken = <-d.broke:
			if !broken {
				return nil
			}
		case <-next.C:
			if sent < maxRescues {
				sent, running = sent+1, running+1
				s.putOff()
				go d.rescue(s)
			}
		case o = <-s.offers:
			if running--; o.refused {
				sent--
			}
		}
		switch {
		case o.source != nil:
			return o.source
		case !broken || running > 0:
		case o.refused || sent == maxRescues:
			return nil
		default:
			next.Reset(0)
		}
	}
}

// rescue asks for the rest, and offers it once its first byte is here.
func (d *download) rescue(s *gap) {
	ctx, cancel := context.WithCancel(d.req.Context())
	detach := context.AfterFunc(s.over, cancel)
	req, from := d.req.Clone(ctx), d.origin
	s.rest.askFor(req)
	x := &exchange{
		transport: from.transport, addressed: from.addressed, kind: from.kind, observer: from.observer,
		req: req, latest: d.first, rescue: s,
	}
	r, release, err := x.race()
	x.end()
	o := offer{refused: errors.Is(err, hedging.ErrNoBudget)}
	if err == nil {
		context.AfterFunc(ctx, func() {
			release()
			discard(r)
		})
		if body := s.rest.in(r.resp, s.putOff); body != nil && detach() {
			o.source = &source{body, cancel, r.replica}
		}
	}
	if o.source == nil {
		cancel()
	}
	select {
	case s.offers <- o:
	case <-s.over.Done():
		cancel()
	}
}
