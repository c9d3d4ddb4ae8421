package httphedge

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taillight/taillight/hedging"
	"github.com/taillight/taillight/hedging/internal/gate"
	"github.com/taillight/taillight/hedging/policy"
)

// The headers between a Transport and a Server, and between servers. See docs/server.md.
const (
	timeoutHeader = "Taillight-Timeout-Ms"
	roleHeader    = "Taillight-Role"
	tieHeader     = "Taillight-Tie"
	serverHeader  = "Taillight-Server"
	refusedHeader = "Taillight-Refused"
	startedHeader = "Taillight-Started"
)

// maxKnownServers bounds a client's memory. Forgetting costs one request without headers.
const maxKnownServers = 4096

// protocol is the client's side. It adds headers only for servers whose last response said that
// they read them, or to tied copies. So a third party learns nothing of the caller's deadline or
// of its hedges, and gets a signed request as it was signed. The zero value is ready.
type protocol struct {
	anyKnown atomic.Bool
	mu       sync.RWMutex
	known    map[schemeAndHost]bool
}

type schemeAndHost struct{ scheme, host string }

// roundTrip sends one attempt, which is already addressed to its replica, and does not change req.
// Role and tie are those of hedging.Attempt. Twin is where the other copy goes, if tie is not zero.
func (p *protocol) roundTrip(base http.RoundTripper, req *http.Request, role policy.Role, tie uint64, twin *url.URL) (*http.Response, error) {
	if req.URL == nil {
		return base.RoundTrip(req)
	}
	server := schemeAndHost{req.URL.Scheme, req.URL.Host}
	known := p.knows(server)

	// A tie that a proxy's own client sent names a twin of the proxy, so it goes no further.
	if stamps := known || tie != 0; stamps || req.Header[tieHeader] != nil {
		req = req.WithContext(req.Context())
		if req.Header = req.Header.Clone(); req.Header == nil {
			req.Header = http.Header{}
		}
		delete(req.Header, tieHeader)
		if stamps {
			stampHeaders(req, role, tie, twin)
		}
	}
	resp, err := base.RoundTrip(req)
	if err != nil || resp == nil {
		return resp, err
	}
	if reads := resp.Header[serverHeader] != nil; reads != known {
		p.learn(server, reads)
	}
	if tie == 0 && resp.Header.Get(refusedHeader) == policy.Dropped.String() {
		resp.Header.Set(refusedHeader, policy.Overloaded.String()) // see gate.Ruling
	}
	return resp, nil
}

func (p *protocol) knows(server schemeAndHost) bool {
	if !p.anyKnown.Load() {
		return false
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.known[server]
}

func (p *protocol) learn(server schemeAndHost, reads bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil || len(p.known) >= maxKnownServers {
		p.known = map[schemeAndHost]bool{}
	}
	p.known[server] = reads
	p.anyKnown.Store(true)
}

// stampHeaders keeps a shorter timeout, or the role of a hedge, that came through a proxy.
func stampHeaders(req *http.Request, role policy.Role, tie uint64, twin *url.URL) {
	h := req.Header
	if !isHedge(h) {
		h.Set(roleHeader, role.String())
	}
	// The deadline of an upgrade is for the handshake, and must not end the connection.
	if deadline, ok := req.Context().Deadline(); ok && h["Upgrade"] == nil {
		remaining := max(0, time.Until(deadline))
		if earlier, ok := timeoutOf(h); !ok || remaining < earlier {
			h.Set(timeoutHeader, strconv.FormatInt((remaining-1).Milliseconds()+1, 10))
		}
	}
	if tie != 0 {
		h.Set(tieHeader, gate.TieHeader(tie, peerName(twin)))
	}
}

func isHedge(h http.Header) bool { return strings.EqualFold(h.Get(roleHeader), policy.Hedge.String()) }

// timeoutOf reads the time remaining. A value that is no number, or is over a year, counts as none.
func timeoutOf(h http.Header) (time.Duration, bool) {
	const year = 365 * 24 * 60 * 60 * 1000
	text := h.Get(timeoutHeader)
	if text == "" {
		return 0, false
	}
	ms, err := strconv.ParseFloat(text, 64)
	return time.Duration(max(0, ms) * float64(time.Millisecond)), err == nil && ms <= year
}

// peerName is how a tie names a server. It leaves out the path, which may hold a key.
func peerName(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// refusal returns the ruling on a response from roundTrip, if a Server did not start the request.
func refusal(resp *http.Response) (hedging.Ruling, bool) {
	if resp.StatusCode != http.StatusServiceUnavailable {
		return hedging.Ruling{}, false
	}
	return gate.Ruling(resp.Header.Get(refusedHeader), true)
}
