package httphedge

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/taillight/taillight/hedging/internal/gate"
)

// This file has what a Server puts around a request's body and its response.

const smallBody = 64 << 10

// hasSmallBody reports whether to read a body before the request waits. Over HTTP/1, net/http
// notices that a caller has left only once the body is read. A slow sender then holds no worker, either.
func hasSmallBody(r *http.Request) bool {
	return r.Body != nil && r.ContentLength > 0 && r.ContentLength <= smallBody && r.Header["Expect"] == nil
}

// prefetchBody gives the handler what it would have read, and any error after that.
func prefetchBody(body io.ReadCloser) io.ReadCloser {
	kept := &keptBody{source: body}
	kept.fill(bytes.MinRead, smallBody) // an outer handler may have replaced the body with a longer one
	return kept
}

// watchedWriter notes how far a response has come. It frees the worker when a handler takes
// over the connection, as for a WebSocket.
type watchedWriter struct {
	http.ResponseWriter
	ctx      context.Context
	outer    http.Header // as it was before the handler ran
	gate     *gate.Gate
	visit    *gate.Visit
	status   int // zero until the response has begun
	hijacked bool
}

func (w *watchedWriter) late() bool { return errors.Is(w.ctx.Err(), context.DeadlineExceeded) }

// endLate ends a response whose handler returned after the deadline. A handler whose context ends
// often just returns, as if nobody were listening. The caller must not take that for an answer.
func (w *watchedWriter) endLate(r *http.Request) {
	switch {
	case w.hijacked || w.status >= http.StatusBadRequest:
	case w.status == 0:
		clear(w.Header())
		maps.Copy(w.Header(), w.outer)
		http.Error(w, "the request's time ran out", http.StatusGatewayTimeout)
	default:
		// A deadline in the past breaks the response off, without a panic for outer handlers to log.
		err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Unix(1, 0))
		if err != nil && r.Context().Value(http.ServerContextKey) != nil {
			panic(http.ErrAbortHandler)
		}
	}
}

func (w *watchedWriter) begin(status int) {
	if w.status != 0 {
		return
	}
	if w.status = status; w.late() {
		forbidStoring(w.Header())
	}
}

// forbidStoring also removes the headers that some caches obey before Cache-Control, such as
// X-Accel-Expires, Surrogate-Control and CDN-Cache-Control.
func forbidStoring(h http.Header) {
	maps.DeleteFunc(h, func(name string, _ []string) bool {
		return strings.HasSuffix(name, "Expires") || strings.HasSuffix(name, "Cache-Control") || name == "Surrogate-Control"
	})
	h.Set("Cache-Control", "no-store")
}

func (w *watchedWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.begin(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.begin(http.StatusOK)
	return w.ResponseWriter.Write(p)
}

// ReadFrom keeps sendfile working.
func (w *watchedWriter) ReadFrom(r io.Reader) (int64, error) {
	w.begin(http.StatusOK)
	return io.Copy(w.ResponseWriter, r)
}

func (w *watchedWriter) FlushError() error {
	w.begin(http.StatusOK)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *watchedWriter) Flush() { _ = w.FlushError() }

func (w *watchedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if w.hijacked = err == nil; w.hijacked {
		w.gate.Leave(w.visit)
	}
	return conn, buffered, err
}

func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
