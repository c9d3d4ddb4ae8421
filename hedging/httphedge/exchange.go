package httphedge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"

	"github.com/taillight/taillight/hedging"
	"github.com/taillight/taillight/hedging/policy"
)

// exchange makes the attempts of one request.
type exchange struct {
	transport *Transport
	addressed *endpoint // nil behind a load balancer
	kind      string
	observer  *observer // nil without Settings.Observe
	rescue    *gap      // nil unless it is for the rest of a download
	holding   *holding  // nil unless streams are raced to their first real event
	once      bool      // the request is not repeatable
	rpc       bool      // it is JSON-RPC of listed methods

	// A hedge can start just as RoundTrip returns, and the request is then the
	// caller's again. So it is read only under mu, and is nil afterwards.
	sent     bool // an attempt has taken first, and the request's own body
	mu       sync.Mutex
	req      *http.Request
	lent     *loan // the latest of the request's body, if that has no GetBody
	latest   *result
	failures []*result // whose bodies are kept

	// These are here to save allocations, as are the values in a result.
	first result
	body  winningBody
}

// result is one send of an attempt, and what came of it.
type result struct {
	req     http.Request // its own copy
	url     url.URL      // of req
	replica *replica
	to      *endpoint
	way     passage
	trip    trip

	resp   *http.Response
	source *http.Response // the base's own, if its body is read in the background
	kept   *keptBody      // the body of resp, if anything has looked at it
	ruling hedging.Ruling
}

func rulingOf(r *result, _ error) hedging.Ruling { return r.ruling }

func discard(r *result) {
	if r.resp.Body != nil {
		r.resp.Body.Close()
	}
}

// race returns the result that the hedger chooses, and what ends its context.
func (x *exchange) race() (*result, context.CancelFunc, error) {
	ctx := x.req.Context()
	call := hedging.Call[*replica, *result]{
		Kind: x.kind, Send: x.attempt, Judge: rulingOf, Discard: discard, Inline: true, Serial: x.once,
	}
	if x.rescue != nil {
		call.Extra, call.Avoid = true, x.rescue.hasAsked
	}
	chosen, release, err := call.Open(ctx, x.transport.hedger)
	if err != nil {
		release()
		return nil, nil, cmp.Or(context.Cause(ctx), err)
	}
	return chosen, release, nil
}

// sendAsAddressed sends a request once, without the hedger. If that is to a replica, it adds what is the replica's own.
func (x *exchange) sendAsAddressed() (*http.Response, error) {
	var to *endpoint
	if x.addressed != nil && x.addressed.own != "" {
		to = x.addressed
	}
	ctx, release := context.WithCancelCause(x.req.Context())
	r, _, err := x.send(ctx, to, hedging.Attempt[*replica]{Role: policy.First, Abort: release})
	if err != nil {
		release(nil)
		return nil, to.redact(err)
	}
	r.resp.Request = x.req
	return x.deliver(r, func() { release(nil) }), nil
}

func (x *exchange) attempt(ctx context.Context, attempt hedging.Attempt[*replica]) (*result, error) {
	if x.rescue != nil {
		x.rescue.asked.Store(attempt.Replica, true)
	}
	var to *endpoint
	if attempt.Replica != nil && x.addressed != nil { // the first list may have come after this request
		to = attempt.Replica.Load()
	}
	var began time.Time
	if x.observer != nil {
		began = time.Now()
	}
	r, unsent, err := x.send(ctx, to, attempt)
	if r == nil {
		// Its replica is not at fault.
		return &result{ruling: hedging.Ruling{Dropped: errors.Is(err, errDecided), Busy: true, Last: true}}, err
	}
	if err == nil {
		err = x.receive(ctx, r, attempt)
	}
	if err != nil {
		r.ruling = hedging.Ruling{Failed: true, Unsent: unsent, Aborted: errors.Is(err, errNoAnswer), Last: x.once && !unsent}
		err = to.redact(err)
	}
	if x.observer != nil {
		x.observer.returned(ctx, Attempt{Host: r.url.Host, Role: attempt.Role, Began: began}, r, err)
	}
	return r, err
}

var errDecided = errors.New("httphedge: the request is already decided")

// prepare gives each attempt its own header, URL and body, because middleware below us often writes
// to them, whatever the contract says.
func (x *exchange) prepare(ctx context.Context, to *endpoint, attempt hedging.Attempt[*replica]) (r *result, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.req == nil {
		return nil, errDecided
	}
	r, first := &x.first, attempt.Number == 0 && !x.sent
	if !first {
		r = new(result)
	}
	r.url, r.replica, r.to = *x.req.URL, attempt.Replica, to
	keepEscapes(&r.url)
	at := origin{r.url.Scheme, r.url.Host}
	if to != nil {
		if at = (origin{to.scheme, to.host}); to.own != x.addressed.own {
			ctx = x.disguise(r).watchHints(ctx)
		}
	}
	t := &r.trip
	t.x, t.peer, t.stop = x, x.transport.connections.peerAt(at), attempt.Abort
	r.req = *x.req.WithContext(t.begin(x.freeConnection(ctx, t.peer)))
	req := &r.req
	if req.URL, req.Header = &r.url, req.Header.Clone(); req.Header == nil {
		req.Header = http.Header{}
	}
	switch x.sent = x.sent || first; {
	case !hasBody(req):
	case x.lent != nil && !x.lent.takeBack():
		err = errSpent
	case req.GetBody == nil:
		x.lent = &loan{body: req.Body}
		req.Body = x.lent
	case !first:
		err = replay(req, attempt.Role)
	}
	if err != nil {
		return nil, fmt.Errorf("httphedge: replay the request body: %w", err)
	}
	if to != nil {
		to.readdress(req, x.addressed)
	}
	if x.rpc && !x.once {
		acceptOnlyGzip(req)
	}
	var late passage
	if attempt.Role == policy.Hedge && x.latest != nil {
		late = x.latest.way
	}
	r.way, x.latest = x.transport.connections.choose(req, t.peer, late), r
	announce(req, t.peer, attempt)
	return r, nil
}

// maxCopiedBody is more than the buffers that programs keep in a pool.
const maxCopiedBody = 16 << 20

// replay gives an extra attempt its body. A probe gets a copy, because it outlives the
// call, and the caller may then put another request in the bytes that GetBody reads.
func replay(req *http.Request, role policy.Role) (err error) {
	if req.Body, err = req.GetBody(); err != nil || role != policy.Probe || req.ContentLength <= 0 || req.ContentLength > maxCopiedBody {
		return err
	}
	defer req.Body.Close()
	copied := make([]byte, req.ContentLength)
	_, err = io.ReadFull(req.Body, copied)
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(copied)), nil }
	req.Body = io.NopCloser(bytes.NewReader(copied))
	return err
}

// connectionPatience is how long an attempt waits for a connection while its call holds one.
const connectionPatience = 250 * time.Millisecond

// freeConnection keeps a call from waiting on itself. Under MaxConnsPerHost, an error page that
// is too long or too slow to be read ahead can hold the connection that the next attempt needs.
func (x *exchange) freeConnection(ctx context.Context, to *peer) context.Context {
	for _, r := range x.failures {
		if r.way.peer != to {
			continue
		}
		timer := time.AfterFunc(time.Hour, r.kept.cut)
		timer.Stop()
		context.AfterFunc(ctx, func() { timer.Stop() })
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn:      func(string) { timer.Reset(connectionPatience) },
			ConnectStart: func(string, string) { timer.Stop() },
			GotConn:      func(httptrace.GotConnInfo) { timer.Stop() },
		})
	}
	return ctx
}

// end hands the request back. A RoundTripper closes the body even if nothing was sent.
func (x *exchange) end() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if hasBody(x.req) && (!x.sent || x.lent != nil && !x.lent.keep()) {
		x.req.Body.Close()
	}
	x.req = nil
}

// deliver returns the chosen response to the caller.
func (x *exchange) deliver(r *result, release context.CancelFunc) *http.Response {
	resp := r.resp
	// The body of an upgraded connection must stay writable, and no longer uses the context.
	if !hasContent(resp) || resp.StatusCode == http.StatusSwitchingProtocols {
		release()
	} else {
		x.body = winningBody{ReadCloser: x.resumable(r, release), release: release}
		resp.Body = &x.body
	}
	d := x.disguise(r)
	d.cover(resp, x.req)
	if r.source != nil || d.differs() {
		x.body.atEnd = func() { r.showTrailers(d) }
	}
	return resp
}

// showTrailers gives the caller's response its trailers, when the body has ended.
func (r *result) showTrailers(d disguise) {
	if r.source != nil {
		r.resp.Trailer = r.source.Trailer
	}
	if d.differs() {
		d.coverHeader(r.resp.Trailer)
	}
}
