package httphedge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

// This file notices that a download has stalled or broken. The rest is asked for in rescue.go.

const (
	// A download has stalled when a read waits stallFactor times the usual longest wait of its kind.
	stallFactor = 8
	// minStall is above the pauses that a busy machine makes by itself.
	minStall = 50 * time.Millisecond
	// firstStall holds until a kind has had minDownloads.
	firstStall   = time.Second
	minDownloads = 5
	// The latest keptDownloads of a kind say what is usual.
	keptDownloads = 31
	// maxDownloadKinds bounds the memory.
	maxDownloadKinds = 1024
)

// pauses knows, for each kind, the longest wait for bytes in each of its latest downloads.
type pauses struct {
	mu     sync.Mutex
	byKind map[string][]time.Duration
}

func (p *pauses) add(kind string, longest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.byKind[kind]
	if p.byKind == nil || known == nil && len(p.byKind) >= maxDownloadKinds {
		p.byKind = map[string][]time.Duration{}
	}
	p.byKind[kind] = append(known[max(0, len(known)+1-keptDownloads):], longest)
}

// stall returns the wait that is far longer than usual. The median ignores the stalls themselves.
func (p *pauses) stall(kind string, unlearned time.Duration) time.Duration {
	p.mu.Lock()
	known := slices.Clone(p.byKind[kind])
	p.mu.Unlock()
	if len(known) < minDownloads {
		return max(minStall, unlearned)
	}
	slices.Sort(known)
	return max(minStall, stallFactor*known[len(known)/2])
}

// source is a response from which a download can be read.
type source struct {
	io.Reader
	cancel  context.CancelFunc // ends a Read that waits
	replica *replica
}

// download is the body of a GET that can be resumed. The caller reads straight from its source,
// so nothing is buffered, and only the time within Read can be a stall. A timer then seeks
// another source in the background, which takes the place of the stalled one.
type download struct {
	origin *exchange     // which has ended
	first  *result       // whose connection a rescue leaves, as a hedge does
	body   io.Closer     // of first
	req    *http.Request // a copy of the caller's, whose context ends at Close
	cancel context.CancelFunc

	source source
	rest   part  // what the caller has not had
	err    error // once it has ended

	timer             *time.Timer
	patience, longest time.Duration // for a wait, and of the waits so far
	// Once the timer has fired, it hears if the read returns, and ends its work with a source or nil.
	broke  chan bool
	relief chan *source
}

// resumable returns the body of r as a download, or else as it is. Release ends r's attempt.
func (x *exchange) resumable(r *result, release context.CancelFunc) io.ReadCloser {
	t, body := x.transport, r.resp.Body
	if x.once || r.kept.isWhole() || r.source != nil || t.settings.RaceBody < 0 || cmp.Or(x.req.Method, http.MethodGet) != http.MethodGet || hasBody(x.req) {
		return body
	}
	rest, ok := partOf(r.resp)
	if !ok {
		return body
	}
	ctx, cancel := context.WithCancel(x.req.Context())
	d := &download{
		origin: x, first: r, body: body, req: x.req.Clone(ctx), cancel: cancel,
		source: source{body, release, r.replica}, rest: rest,
		patience: t.pauses.stall(x.kind, cmp.Or(t.settings.Hedging.Delay, firstStall)),
		broke:    make(chan bool), relief: make(chan *source),
	}
	d.timer = time.AfterFunc(time.Hour, d.stalled)
	d.timer.Stop()
	return d
}

func (d *download) Read(p []byte) (int, error) {
	if d.err != nil {
		return 0, d.err
	}
	if d.rest.start >= d.rest.end {
		return d.source.Read(p)
	}
	n, relief, err := d.readInTime(p)
	if relief != nil {
		d.source.cancel()
		d.source = *relief
		return d.Read(p) // it has any bytes that came just now, too
	}
	switch d.rest.start += int64(n); {
	case d.rest.start >= d.rest.end:
		d.origin.transport.pauses.add(d.origin.kind, d.longest)
	case n > 0:
		err = nil // the next Read finds it again
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	}
	d.err = err
	return n, err
}

// readInTime reads from the source. If that stalls or breaks, it may return a better one.
func (d *download) readInTime(p []byte) (n int, relief *source, err error) {
	began := time.Now()
	d.timer.Reset(d.patience)
	n, err = d.source.Read(p)
	broken := n == 0 && err != nil && !d.origin.transport.settings.Hedging.NoFailover
	if !d.timer.Stop() {
		select {
		case d.broke <- broken:
			relief = <-d.relief
		case relief = <-d.relief:
		}
	} else if broken {
		relief = d.seek(true)
	}
	d.longest = max(d.longest, time.Since(began))
	return n, relief, err
}

// stalled runs on the timer, while Read waits.
func (d *download) stalled() {
	relief := d.seek(false)
	if relief != nil {
		d.source.cancel()
	}
	d.relief <- relief
}

func (d *download) Close() error {
	d.cancel()
	return d.body.Close()
}
