package httphedge

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/taillight/taillight/hedging/policy"
)

// Attempt describes an attempt that has returned, for Settings.Observe.
type Attempt struct {
	// Kind ends in the method of a JSON-RPC call, as in "POST / rpc:eth_call", even without RPCMethods.
	Kind  string
	Host  string // to which it was sent
	Role  policy.Role
	Began time.Time
	// Took ends when the attempt could win. For a stream that is its first real event, even if the request is not repeatable.
	Took time.Duration

	// Status is zero if Err is not nil.
	Status int
	Err    error
	// Failed says that it was no answer, whatever its status: so for an error event, or a provider's own JSON-RPC error.
	Failed bool
	// Cancelled says that the attempt gave way to another one, or that the caller had left.
	Cancelled bool
}

// observer reports the attempts of one request. People record their traffic before they know
// what to hedge, so it shows a request that is sent once as a hedger would have seen it.
type observer struct {
	observe func(Attempt)
	kind    string
	events  bool // a stream's time is that to its first real event
}

func (t *Transport) observerFor(req *http.Request, kind string) *observer {
	if len(t.settings.RPCMethods) == 0 {
		if rpc := readRPC(req, nil); rpc.declared {
			kind += rpc.suffix
		}
	}
	return &observer{t.settings.Observe, kind, t.settings.RaceBody >= 0 && t.settings.FirstEvent(req)}
}

// returned completes and reports what was seen. Of a stream that was not held back, it does so
// when the first real event passes.
func (o *observer) returned(ctx context.Context, seen Attempt, r *result, err error) {
	seen.Kind, seen.Failed, seen.Cancelled = o.kind, r.failed(), r.ruling.Dropped
	if err == nil {
		seen.Status = r.resp.StatusCode
	}
	aborted := r.ruling.Aborted
	report := func(first finding) {
		if seen.Took = time.Since(seen.Began); first.err != nil {
			seen.Status, seen.Err, seen.Cancelled = 0, first.err, seen.Cancelled || ctx.Err() != nil && !aborted
		}
		seen.Failed = !seen.Cancelled && (seen.Failed || first.err != nil || first.event == failure)
		o.observe(seen)
	}
	if err != nil || !o.events || r.source != nil || streamIn(r.resp) == noStream {
		report(finding{err: err})
		return
	}
	r.findFirstEvent(func(first finding) {
		if errors.Is(first.err, errTooLong) || errors.Is(first.err, io.EOF) {
			first.err = nil
		}
		report(first)
	})
}
