package httphedge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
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
	once      bool      // the request is not repeatable
	lent      *lentBody // its body, if so
	sent      bool      // the first attempt has taken the body

	// A hedge can start just as RoundTrip returns, and the request is then the
	// caller's again. So it is read only under mu, and is nil afterwards.
	mu       *sync.Mutex // its ticket's
	req      *http.Request
	latest   passage
	failures *result // heads a list of those whose body is kept

	first result
}

// result is what came of one attempt.
type result struct {
	url     *url.URL // the attempt's own copy
	to      *endpoint
	resp    *http.Response
	ruling  hedging.Ruling
	failed  *failedBody
	earlier *result
}

func rulingOf(r *result, _ error) hedging.Ruling { return r.ruling }

func discard(r *result) {
	if r.resp.Body != nil {
		r.resp.Body.Close()
	}
}

func (x *exchange) send(ctx context.Context, attempt hedging.Attempt[*replica], r *result) (*result, error) {
	t := x.transport
	var write *connecting
	if x.once {
		write = new(connecting)
		ctx = write.watch(ctx)
	}
	req, way, err := x.prepare(ctx, r, attempt)
	if err != nil {
		r.ruling = unsent(err)
		return r, err
	}
	var began time.Time
	observe := t.settings.Observe
	if observe != nil {
		began = time.Now()
	}
	var twin *url.URL
	if attempt.Tie != 0 {
		e := attempt.Twin.Load()
		twin = &url.URL{Scheme: e.scheme, Host: e.host}
	}
	r.resp, err = t.protocol.roundTrip(t.connections.transport(way), req, attempt.Role, attempt.Tie, twin) //nolint:bodyclose // the caller or discard closes it
	if t.connections.returned(way, r.resp, err); err == nil {
		err = x.receive(r, req.Method)
	}
	if err != nil {
		r.ruling = hedging.Ruling{Failed: true, Last: x.once && !write.failed(err)}
		if r.to != nil {
			err = r.to.redact(err)
		}
	}
	if observe != nil {
		seen := Attempt{Kind: x.kind, Host: way.host, Role: attempt.Role, Began: began, Took: time.Since(began), Err: err, Cancelled: r.ruling.Dropped || err != nil && ctx.Err() != nil}
		if err == nil {
			seen.Status = r.resp.StatusCode
		}
		observe(seen)
	}
	return r, err
}

var (
	errDecided = errors.New("httphedge: the request is already decided")
	errSpent   = errors.New("httphedge: the request body cannot be sent again")
)

// unsent is the ruling on an attempt that could not be sent. Its replica is not at fault.
func unsent(cause error) hedging.Ruling {
	return hedging.Ruling{Dropped: errors.Is(cause, errDecided), Busy: true, Last: true}
}

// prepare gives each attempt its own header, URL and body, because middleware
// below us often writes to them, whatever the contract says.
func (x *exchange) prepare(ctx context.Context, r *result, attempt hedging.Attempt[*replica]) (req *http.Request, way passage, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.req == nil {
		return nil, way, errDecided
	}
	if attempt.Replica != nil && x.addressed != nil { // the first list may have come after this request
		r.to = attempt.Replica.Load()
	}
	req, *r.url = x.req.WithContext(x.freeConnection(ctx, r.to)), *x.req.URL
	if req.URL, req.Header = r.url, req.Header.Clone(); req.Header == nil {
		req.Header = http.Header{}
	}
	switch {
	case x.lent != nil:
		if req.Body, x.sent = x.lent, true; !x.lent.lend() {
			return nil, way, errSpent
		}
	case attempt.Number == 0:
		x.sent = true
	case hasBody(req):
		if err = replay(req, attempt.Role); err != nil {
			return nil, way, fmt.Errorf("httphedge: replay the request body: %w", err)
		}
	}
	if r.to != nil {
		r.to.readdress(req, x.addressed)
	}
	var late passage
	if attempt.Role == policy.Hedge {
		late = x.latest
	}
	x.latest = x.transport.connections.choose(req, late)
	return req, x.latest, nil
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
func (x *exchange) freeConnection(ctx context.Context, to *endpoint) context.Context {
	for r := x.failures; r != nil; r = r.earlier {
		if to != nil && r.to != nil && to.origin != r.to.origin {
			continue
		}
		timer := time.AfterFunc(time.Hour, r.failed.cut)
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

// receive reads as much of a response as belongs to the race, and rules on it.
func (x *exchange) receive(r *result, method string) error {
	t, resp := x.transport, r.resp
	if resp == nil {
		return fmt.Errorf("httphedge: %T returned neither a response nor an error", t.connections.base)
	}
	var refused bool
	if r.ruling, refused = refusal(resp); !refused {
		r.ruling = usualRuling(resp, r.to != nil)
	}
	if x.once {
		r.ruling.Last = !refused || x.lent != nil
		return nil
	}
	limit, judge := t.racedBytes(resp), t.settings.Judge
	raced := limit > 0 && !r.ruling.Failed && hasContent(resp) && method != http.MethodHead
	if !refused && (raced || judge != nil) {
		if resp.Body == nil {
			resp.Body = http.NoBody
		}
		body := &replayBody{rest: resp.Body}
		if raced {
			body.fill(max(resp.ContentLength, 0), limit)
		}
		if resp.Body = body; judge != nil {
			r.ruling = judge(resp, r.ruling)
		}
		resp.Body = body
		if body.rewind(); body.err != nil && !errors.Is(body.err, io.EOF) {
			body.Close()
			return body.err
		}
	}
	if (refused || r.ruling.Failed || r.ruling.Busy) && hasContent(resp) {
		r.resp, r.failed = readAhead(resp) //nolint:bodyclose // the caller or discard closes it
		x.mu.Lock()
		defer x.mu.Unlock()
		r.earlier, x.failures = x.failures, r
	}
	return nil
}

// defaultRacedBytes is the size up to which a body of stated length is part of the race.
const defaultRacedBytes = 64 << 10

// racedBytes returns how much of a body must arrive before its response can win. A body of
// unknown length may be a stream, whose reader should not have to wait.
func (t *Transport) racedBytes(resp *http.Response) int64 {
	limit := t.settings.RaceBody
	if limit == 0 && resp.ContentLength > 0 {
		limit = defaultRacedBytes
	}
	if limit <= 0 || resp.ContentLength == 0 || resp.ContentLength > limit || strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return 0
	}
	return limit
}

// end hands the request back, and needs the lock. A RoundTripper closes the body even if nothing was sent.
func (x *exchange) end() {
	if !x.sent && hasBody(x.req) {
		x.req.Body.Close()
	} else if x.lent != nil {
		x.lent.spend()
	}
	x.req = nil
}

// deliver returns the chosen response to the caller, who made req.
func (x *exchange) deliver(r *result, req *http.Request, body *winningBody, release context.CancelFunc) *http.Response {
	resp := r.resp
	if r.to != nil {
		r.to.disguise(resp, r.url, req, x.addressed)
	}
	// The body of an upgraded connection must stay writable, and no longer uses the context.
	if !hasContent(resp) || resp.StatusCode == http.StatusSwitchingProtocols {
		release()
		return resp
	}
	*body = winningBody{resp.Body, release}
	resp.Body = body
	return resp
}
