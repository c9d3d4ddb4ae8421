package httphedge

import (
	"context"
	"net/url"
	"sync"

	"github.com/taillight/taillight/hedging"
)

// ticket is the small part of a request's state that may outlive RoundTrip. A hedge can start
// just as RoundTrip returns, so it must ask here for the exchange. An exchange that only
// its first attempt has seen can then serve another request.
type ticket struct {
	mu     sync.Mutex
	x      *exchange // nil once the request is decided
	shared bool      // a later attempt has the exchange

	// These are here to save allocations.
	url  url.URL // of the first attempt
	body winningBody
}

var spareExchanges = sync.Pool{New: func() any { return new(exchange) }}

func (k *ticket) send(ctx context.Context, attempt hedging.Attempt[*replica]) (*result, error) {
	if attempt.Number == 0 { // it runs within RoundTrip
		k.x.first.url = &k.url
		return k.x.send(ctx, attempt, &k.x.first)
	}
	k.mu.Lock()
	x := k.x
	k.shared = true
	k.mu.Unlock()
	if x == nil {
		return &result{ruling: unsent(errDecided)}, errDecided
	}
	return x.send(ctx, attempt, &result{url: new(url.URL)})
}

// end hands the request back to its caller. Answered says that RoundTrip returns a response.
// Without one, the first result may still be on its way to discard.
func (k *ticket) end(answered bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	x := k.x
	k.x = nil
	if x.end(); answered && !k.shared {
		*x = exchange{}
		spareExchanges.Put(x)
	}
}
