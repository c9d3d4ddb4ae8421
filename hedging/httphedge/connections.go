package httphedge

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// After maxUnanswered attempts were cancelled with no response in between, a connection is replaced.
	maxUnanswered = 3
	// maxPeers bounds the memory of a client that visits many servers.
	maxPeers = 4096
	// writeIdleLimit is below the shortest usual limit of servers that do not state theirs, gunicorn's 2 s.
	writeIdleLimit = 1500 * time.Millisecond
)

// connections is the base, and what is known of the servers that it reaches.
//
// It keeps a call's attempts from all waiting on one HTTP/2 connection that has gone silent, as
// happens when a NAT or a load balancer forgets it. HTTP/1.1 needs no such care, since each
// attempt has a connection to itself, which is closed if the attempt is cancelled.
type connections struct {
	base http.RoundTripper
	// spare is a copy of base with its own connections. It is made when first needed.
	spare     atomic.Pointer[http.Transport]
	handovers handovers

	mu    sync.Mutex
	peers map[origin]*peer
}

// peer is what a server's responses have shown.
type peer struct {
	http1, http2 atomic.Bool  // it has spoken that protocol
	idleLimit    atomic.Int64 // the time.Duration that it last stated, or zero
	readsHeaders atomic.Bool  // it runs a Server
	lanes        [2]lane      // through base, and through spare
}

// lane is what is known of one transport's HTTP/2 connection to one peer.
type lane struct {
	responses  atomic.Uint64
	unanswered atomic.Int32
}

func (c *connections) peerAt(at origin) *peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.peers[at]; p != nil {
		return p
	}
	if c.peers == nil || len(c.peers) >= maxPeers {
		c.peers = map[origin]*peer{}
	}
	c.peers[at] = new(peer)
	return c.peers[at]
}

// mayClose reports whether the server may close an HTTP/1 connection that has been idle for so
// long, just as a request is on its way. Where it states no limit, a repeatable request takes
// the chance, since it can fail over.
func (p *peer) mayClose(idle time.Duration, once bool) bool {
	if limit := time.Duration(p.idleLimit.Load()); limit > 0 {
		return idle > limit-min(time.Second, limit/2)
	}
	return once && idle > writeIdleLimit && p.http1.Load()
}

// idleLimitOf reads a header such as "Keep-Alive: timeout=5, max=100". Absent or bad is zero.
func idleLimitOf(h http.Header) time.Duration {
	for _, line := range h["Keep-Alive"] {
		for parameter := range strings.SplitSeq(line, ",") {
			name, value, _ := strings.Cut(parameter, "=")
			if seconds, err := strconv.ParseUint(strings.Trim(value, `" `), 10, 31); err == nil && strings.EqualFold(strings.TrimSpace(name), "timeout") {
				return max(time.Duration(seconds)*time.Second, time.Millisecond)
			}
		}
	}
	return 0
}

// passage is the way that one attempt takes.
type passage struct {
	peer      *peer
	lane      *lane  // nil unless the peer speaks HTTP/2
	responses uint64 // of the lane, when the attempt began
}

func (p passage) spare() bool { return p.lane == &p.peer.lanes[1] }

func (p passage) silent() bool { return p.lane != nil && p.lane.responses.Load() == p.responses }

// choose returns the way for a request. For a hedge, late is the way of the attempt before it.
// Setting Close on a request makes it the last on its connection, and harms no other request.
func (c *connections) choose(req *http.Request, to *peer, late passage) passage {
	p := passage{peer: to}
	if !p.peer.http2.Load() {
		return p
	}
	p.lane = &p.peer.lanes[0]
	if late.peer == p.peer && !late.spare() {
		if base, ok := c.base.(*http.Transport); ok {
			if c.spare.Load() == nil {
				c.spare.CompareAndSwap(nil, withOwnConnections(base))
			}
			p.lane = &p.peer.lanes[1]
		} else if late.silent() {
			req.Close = true // middleware hides the transport, so only the next hedge can leave
		}
	}
	if p.lane.unanswered.Load() >= maxUnanswered && p.lane.unanswered.Swap(0) >= maxUnanswered {
		req.Close = true
	}
	p.responses = p.lane.responses.Load()
	return p
}

// withOwnConnections copies a transport that speaks HTTP/2. After http2.ConfigureTransports,
// TLSNextProto leads into the pool of the original, so the copy uses net/http's own HTTP/2.
func withOwnConnections(base *http.Transport) *http.Transport {
	spare := base.Clone()
	spare.TLSNextProto, spare.ForceAttemptHTTP2 = nil, true
	return spare
}

func (c *connections) transport(p passage) http.RoundTripper {
	if p.spare() {
		return c.spare.Load()
	}
	return c.base
}

// returned takes note of how a round trip ended.
func (p passage) returned(resp *http.Response, err error) {
	switch {
	case err != nil:
		if p.silent() {
			p.lane.unanswered.Add(1)
		}
	case p.lane != nil:
		p.lane.responses.Add(1)
		p.lane.unanswered.Store(0)
	case resp.ProtoMajor >= 2:
		p.peer.http2.Store(true)
	case !resp.Close:
		p.peer.http1.Store(true)
		p.peer.idleLimit.Store(int64(idleLimitOf(resp.Header)))
	}
}

func (c *connections) closeIdle() {
	if base, ok := c.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
	if spare := c.spare.Load(); spare != nil {
		spare.CloseIdleConnections()
	}
}
