package httphedge

import (
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/taillight/taillight/hedging"
)

// receive reads as much of a response as belongs to the race, and rules on it.
func (x *exchange) receive(ctx context.Context, r *result, attempt hedging.Attempt[*replica]) (err error) {
	var refused bool
	if r.ruling, refused = refusal(r.resp, attempt.Tie != 0); !refused {
		r.ruling = usualRuling(r.resp, r.to != nil)
	}
	if x.once {
		r.ruling.Last = !refused || hasBody(&r.req)
		return nil
	}
	if x.rpc && r.to != nil && r.to.own != "" && r.resp.StatusCode >= http.StatusUnauthorized && r.resp.StatusCode <= http.StatusForbidden {
		r.ruling = hedging.Ruling{Failed: true} // the provider has refused its own key
	}
	if x.holding != nil && streamIn(r.resp) != noStream {
		err = x.holding.await(ctx, attempt.Number, r)
	}
	if err == nil && !refused {
		err = x.judge(r)
	}
	if err != nil {
		r.resp.Body.Close()
		return err
	}
	if r.failed() && hasContent(r.resp) {
		// That frees its connection, for which the failover may be waiting,
		// and the body can then still be read after the caller's deadline.
		r.readAhead(func(body io.Reader) { _, _ = io.Copy(io.Discard, body) })
		x.mu.Lock()
		defer x.mu.Unlock()
		x.failures = append(x.failures, r)
	}
	return nil
}

func (r *result) failed() bool { return r.ruling.Failed || r.ruling.Busy }

// keep returns r's body in a form that can be looked at.
func (r *result) keep() *keptBody {
	if r.kept == nil {
		r.kept = &keptBody{source: cmp.Or[io.ReadCloser](r.resp.Body, http.NoBody)}
		r.resp.Body = r.kept
	}
	return r.kept
}

// readAhead lets scan read the start of r's body in the background. The base writes the trailers
// when the body ends, so from now on the caller has a copy of the response.
func (r *result) readAhead(scan func(io.Reader)) {
	body, end := r.keep().look()
	if r.source == nil {
		r.source, r.resp = r.resp, new(*r.resp)
		r.resp.Trailer = r.source.Trailer.Clone()
	}
	go func() {
		defer end()
		scan(bounded(body))
	}()
}

// streamIn returns the framing of a successful response.
func streamIn(resp *http.Response) framing {
	if resp.StatusCode/100 != 2 || !hasContent(resp) {
		return noStream
	}
	return framingOf(resp.Header)
}

// judge waits for a body that is part of the race, and lets the Judge rule.
func (x *exchange) judge(r *result) error {
	resp, limit := r.resp, x.racedBytes(r.resp)
	rpc := x.rpc && mayAnswerRPC(resp)
	if rpc && resp.ContentLength <= maxRPCBytes {
		limit = max(limit, maxRPCBytes)
	}
	if limit > 0 && r.kept == nil && (rpc || !r.failed() && hasContent(resp)) && r.req.Method != http.MethodHead {
		r.keep().fill(max(resp.ContentLength, 0), limit)
	}
	if rpc && r.kept.isWhole() {
		r.ruling = rpcRuling(resp, r.kept.kept, r.ruling)
	}
	if judge := x.transport.settings.Judge; judge != nil {
		body, end := r.keep().look()
		resp.Body = io.NopCloser(body)
		r.ruling = judge(resp, r.ruling)
		resp.Body = r.kept
		end()
	}
	if r.kept == nil || r.kept.isWhole() {
		return nil
	}
	return r.kept.broken()
}

// defaultRacedBytes is the size up to which a body of stated length is part of the race.
const defaultRacedBytes = 64 << 10

// racedBytes returns how much of a body must arrive before its response can win. A body of
// unknown length may be a stream, whose reader should not have to wait.
func (x *exchange) racedBytes(resp *http.Response) int64 {
	limit := x.transport.settings.RaceBody
	if limit == 0 && resp.ContentLength > 0 {
		limit = defaultRacedBytes
	}
	if limit <= 0 || resp.ContentLength == 0 || resp.ContentLength > limit || framingOf(resp.Header) == serverSentEvents {
		return 0
	}
	return limit
}
