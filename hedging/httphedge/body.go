package httphedge

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

func hasContent(resp *http.Response) bool { return resp.Body != nil && resp.Body != http.NoBody }

// winningBody keeps its attempt's context alive until it is closed.
type winningBody struct {
	io.ReadCloser
	release context.CancelFunc
	atEnd   func() // if set, it prepares the trailers, which come when the body ends
}

func (b *winningBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF && b.atEnd != nil {
		b.atEnd()
		b.atEnd = nil
	}
	return n, err
}

func (b *winningBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// readAheadLimit is more than an error page or the opening of a stream needs.
const readAheadLimit = 1 << 20

var (
	errCut        = errors.New("httphedge: the rest of this error page was dropped, because a failover needed its connection")
	errTooLong    = errors.New("httphedge: the body is too long to be held back")
	errUnreadable = errors.New("httphedge: the body has an unknown encoding")
)

// keptBody is a body whose start can be looked at. What was seen is kept, so the body's owner still reads all of it.
type keptBody struct {
	source io.ReadCloser
	at     int  // the owner's place in kept
	whole  bool // fill has reached the end

	mu      sync.Mutex
	arrived *sync.Cond // made by the first look, since the owner alone never waits
	kept    []byte
	err     error // what came after kept
	looks   int   // that have not ended
	reading bool  // someone waits for source
}

// fill reads until the body ends, or has shown more than limit bytes.
// It makes room for expected bytes, and must come before any other reading.
func (b *keptBody) fill(expected, limit int64) {
	b.kept = make([]byte, 0, expected+1)
	for b.err == nil && int64(len(b.kept)) <= limit {
		var n int
		b.kept = slices.Grow(b.kept, 1)
		n, b.err = b.source.Read(b.kept[len(b.kept):cap(b.kept)])
		b.kept = b.kept[:len(b.kept)+n]
	}
	b.whole = errors.Is(b.err, io.EOF)
}

// isWhole reports whether fill has reached the end. A nil body has not been filled.
func (b *keptBody) isWhole() bool { return b != nil && b.whole }

// look returns a reader from the body's start. It must be made before the owner reads, and can then be used on any goroutine.
func (b *keptBody) look() (from io.Reader, end func()) {
	count := func(change int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.looks += change
	}
	if b.arrived == nil {
		b.arrived = sync.NewCond(&b.mu)
	}
	count(+1)
	at := 0
	return readerFunc(func(p []byte) (int, error) { return b.read(p, &at) }), func() { count(-1) }
}

func (b *keptBody) Read(p []byte) (int, error) { return b.read(p, &b.at) }

// read gives what is kept at a reader's place. Beyond that, one reader at a time asks the source.
func (b *keptBody) read(p []byte, at *int) (n int, err error) {
	b.mu.Lock()
	for b.reading && *at == len(b.kept) {
		b.arrived.Wait()
	}
	switch {
	case *at < len(b.kept):
		n = copy(p, b.kept[*at:])
		*at += n
	case b.err != nil:
		err = b.err
	default:
		b.reading = true
		b.mu.Unlock()
		n, err = b.source.Read(p)
		b.mu.Lock()
		if b.looks > 0 {
			b.kept = append(b.kept, p[:n]...)
		}
		err = cmp.Or(b.err, err) // it may have been cut meanwhile
		*at, b.err, b.reading = len(b.kept), err, false
		if b.arrived != nil {
			b.arrived.Broadcast()
		}
	}
	b.mu.Unlock()
	return n, err
}

// broken returns the error of a body that has ended too soon.
func (b *keptBody) broken() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if errors.Is(b.err, io.EOF) {
		return nil
	}
	return b.err
}

func (b *keptBody) Close() error { return b.source.Close() }

// cut frees the connection of a body that has not ended. What is kept stays.
func (b *keptBody) cut() {
	b.mu.Lock()
	open := b.err == nil
	b.err = cmp.Or(b.err, errCut)
	b.mu.Unlock()
	if open {
		b.Close()
	}
}

// decoded returns the text of a body, for a look at its start. A proxy, and a caller who
// sets Accept-Encoding, get bodies that net/http has not decompressed.
func decoded(body io.Reader, encoding string) (io.Reader, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		text, err := gzip.NewReader(body)
		return bounded(text), err
	}
	return nil, errUnreadable
}

// bounded fails with errTooLong once it has given more than readAheadLimit bytes.
func bounded(r io.Reader) io.Reader {
	given := 0
	return readerFunc(func(p []byte) (int, error) {
		if given > readAheadLimit {
			return 0, errTooLong
		}
		n, err := r.Read(p)
		given += n
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
