package httphedge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"sync"

	"github.com/taillight/taillight/hedging"
)

// This file makes one attempt reach a handler at most once.
//
// When a connection that was used before breaks, net/http sends a GET, or any request with an
// Idempotency-Key, again on the next one, until it has tried them all. It has no setting against
// that. So a trip follows its request with httptrace, and ends it when a second connection is
// sought. Going on is then the hedger's decision, which is counted and has a budget.

var errNoAnswer = fmt.Errorf("httphedge: the server ended the connection or stream without an answer: %w", io.EOF)

// maxRefusals bounds how often a request is offered to an HTTP/2 server that will not start it.
const maxRefusals = 3

// send sends an attempt until a server may have seen it. After an error, unsent says that none has.
// The result is nil if no request could be made.
func (x *exchange) send(ctx context.Context, to *endpoint, attempt hedging.Attempt[*replica]) (r *result, unsent bool, err error) {
	next, err := x.prepare(ctx, to, attempt)
	for refusals := 0; next != nil; next, _ = x.prepare(ctx, to, attempt) { // if that fails, the last error says more
		r = next
		base := x.transport.connections.transport(r.way)
		_, plain := base.(*http.Transport)
		if plain && x.once && r.way.peer.http2.Load() {
			r.req.GetBody = nil // see isRefusal
		}
		r.resp, err = base.RoundTrip(&r.req) //nolint:bodyclose // the caller or discard closes it
		if r.resp == nil && err == nil {
			err = fmt.Errorf("httphedge: %T returned neither a response nor an error", base)
		}
		retired, unsent := r.trip.end(err)
		if r.way.returned(r.resp, err); err == nil {
			r.way.peer.readsHeaders.Store(r.resp.Header[serverHeader] != nil)
			return r, false, nil
		}
		if errors.Is(context.Cause(ctx), errNoAnswer) {
			err = errNoAnswer
		}
		refused := plain && isRefusal(err)
		if refused {
			refusals++
		}
		if again := retired && unsent || refused && refusals < maxRefusals; !again || ctx.Err() != nil {
			return r, unsent || refused, err
		}
	}
	return r, true, err
}

// isRefusal reports whether an HTTP/2 server said that it did not start a request (RFC 9113, 8.7).
// Given GetBody, net/http sends such a request again, but it does the same after a PROTOCOL_ERROR,
// which promises nothing. Without GetBody it names the cause, though only in words.
func isRefusal(err error) bool {
	text := err.Error()
	return strings.Contains(text, "cannot retry err") && (strings.Contains(text, "graceful shutdown GOAWAY") || strings.Contains(text, "REFUSED_STREAM"))
}

// trip is one call of the base's RoundTrip.
type trip struct {
	x     *exchange
	peer  *peer
	stop  context.CancelCauseFunc // ends the attempt's context
	trace httptrace.ClientTrace

	mu       sync.Mutex
	conn     net.Conn // the latest, if it can be compared
	arriving bool     // the head of a response is arriving on conn
	sought   bool     // the base traces, and has asked for a connection
	got      bool     // it has had one that it could write to
	retired  bool     // the latest was closed before anything was written to it
	written  bool     // a request has been written
	answered bool     // and its final response has begun
	ended    bool
}

// begin returns the context of the request.
func (t *trip) begin(ctx context.Context) context.Context {
	t.trace = httptrace.ClientTrace{GetConn: t.getConn, GotConn: t.gotConn, WroteHeaders: t.wroteHeaders, GotFirstResponseByte: t.gotFirstByte}
	if !t.peer.http1.Load() { // HTTP/1 never sends a request again after a 1xx
		t.trace.Got1xxResponse = t.gotHint
	}
	return httptrace.WithClientTrace(ctx, &t.trace)
}

// getConn lets middleware make further requests, as for a token, once the last one was answered.
func (t *trip) getConn(string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	t.sought = true
	t.leaveConn(false)
	if t.answered {
		t.written, t.answered = false, false
	}
	if t.written && !t.peer.http2.Load() {
		t.stop(errNoAnswer)
	}
}

func (t *trip) gotConn(info httptrace.GotConnInfo) {
	if p := t.peer; !p.http1.Load() && !p.http2.Load() && speaksHTTP2(info.Conn) {
		p.http2.Store(true)
	}
	conn, http2 := comparableConn(info.Conn), t.peer.http2.Load()
	unfit := !http2 && info.Reused && (t.x.transport.connections.handovers.await(conn) || t.peer.mayClose(info.IdleTime, t.x.once))

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	// HTTP/2 comes back to the same connection only after REFUSED_STREAM.
	if t.written && !t.answered && (!http2 || conn == nil || conn != t.conn) {
		t.stop(errNoAnswer)
		unfit = !http2 // HTTP/1 writes before it looks at the context
	}
	t.conn, t.retired = conn, unfit && info.Conn != nil && !speaksHTTP2(info.Conn)
	if !t.retired {
		t.got = true
		return
	}
	info.Conn.Close()
	if t.x.lent != nil {
		t.x.lent.takeBack()
	}
}

func (t *trip) wroteHeaders() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = t.written || !t.retired
}

func (t *trip) gotFirstByte() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answered = true
	if !t.ended && !t.arriving && t.conn != nil && !t.peer.http2.Load() {
		t.arriving = true
		t.x.transport.connections.handovers.begin(t.conn)
	}
}

func (t *trip) gotHint(int, textproto.MIMEHeader) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answered = false
	return nil
}

// leaveConn lets the next request have the connection. It needs the lock.
func (t *trip) leaveConn(spoiled bool) {
	if t.arriving {
		t.arriving = false
		t.x.transport.connections.handovers.end(t.conn, spoiled)
	}
}

// end reports whether the latest connection was retired, and whether no server can have seen the
// request. From a base that does not trace, only an error in dialling proves the latter.
func (t *trip) end(err error) (retired, unsent bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	if t.leaveConn(err != nil); err == nil {
		return false, false
	}
	op, ok := errors.AsType[*net.OpError](err)
	return t.retired, !t.got && (t.sought || ok && op.Op == "dial")
}
