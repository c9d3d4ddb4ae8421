package httphedge

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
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

// announce adds our headers to an attempt. They go only to servers whose last response said that
// they read them, or on tied copies. So a third party learns nothing of the caller's deadline or
// of its hedges, and gets a signed request as it was signed.
func announce(req *http.Request, to *peer, attempt hedging.Attempt[*replica]) {
	// A tie that a proxy's own client sent names a twin of the proxy, so it goes no further.
	delete(req.Header, tieHeader)
	if attempt.Tie != 0 {
		twin := attempt.Twin.Load()
		req.Header.Set(tieHeader, gate.TieHeader(attempt.Tie, peerName(&url.URL{Scheme: twin.scheme, Host: twin.host})))
	}
	if attempt.Tie != 0 || to.readsHeaders.Load() {
		stampHeaders(req, attempt.Role)
	}
}

// stampHeaders keeps a shorter timeout, or the role of a hedge, that came through a proxy.
func stampHeaders(req *http.Request, role policy.Role) {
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

// refusal returns the ruling on a response, if a Server did not start the request.
func refusal(resp *http.Response, tied bool) (hedging.Ruling, bool) {
	if resp.StatusCode != http.StatusServiceUnavailable {
		return hedging.Ruling{}, false
	}
	return gate.Ruling(resp.Header.Get(refusedHeader), tied)
}
