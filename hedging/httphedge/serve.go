package httphedge

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/taillight/taillight/hedging/internal/gate"
)

// ServerSettings configure a Server. Only Workers is required.
type ServerSettings struct {
	// Workers is how many requests may be in the handlers at once.
	Workers int

	// Queue is how many more may wait. Zero means 1,000, and -1 means none.
	Queue int

	// Peers are the servers that may hold the other copy of a tied request, as URLs with the
	// hosts and ports that clients list. This server may be among them. It calls no other
	// address, whatever a request says. Nil turns ties off.
	Peers []string

	// PeerTransport carries the messages to peers, for TLS settings or credentials. Nil
	// connects directly, with no proxy.
	PeerTransport http.RoundTripper
}

// ServerStats counts requests as Started, Dropped (the twin started first), Late, Overloaded or
// Cancelled, and has those Waiting and Busy now. UnlistedTwins and LostNews count the ties that
// did not work, because the twin's server was not listed or could not be told.
type ServerStats = gate.Stats

// Server is middleware that gives handlers a bounded number of workers and a bounded queue. It
// refuses a request as soon as it cannot be answered in time, lets hedges wait behind other
// requests, and drops a tied copy whose twin has started. A refusal is a 503, and means that the
// handler was not called. A Server is safe for concurrent use.
type Server struct {
	gate      *gate.Gate
	transport http.RoundTripper
}

// startedPath follows a peer's URL in the message that says which tied copies have started.
const startedPath = "/.taillight/started"

// NewServer returns a server's queue. Put it in front of handlers with Wrap.
func NewServer(settings ServerSettings) (*Server, error) {
	g, err := gate.New("httphedge", settings.Workers, settings.Queue)
	s := &Server{gate: g, transport: settings.PeerTransport}
	if s.transport == nil {
		s.transport = &http.Transport{
			MaxIdleConnsPerHost: gate.MaxSenders, MaxConnsPerHost: gate.MaxSenders,
			IdleConnTimeout: time.Minute, TLSHandshakeTimeout: 10 * time.Second,
			DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		}
	}
	if err := errors.Join(err, s.SetPeers(settings.Peers...)); err != nil {
		return nil, err
	}
	return s, nil
}

// SetPeers replaces ServerSettings.Peers. After an error the old list stays.
func (s *Server) SetPeers(peers ...string) error {
	var problems []error
	sends := map[string]gate.Send{}
	for n, peer := range peers {
		u, err := url.Parse(peer)
		switch {
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "":
			// The text is not repeated, since it may hold a password.
			problems = append(problems, fmt.Errorf("httphedge: Peers[%d] must be a URL such as http://10.0.0.2:8080, with no user or query", n))
		case sends[peerName(u)] != nil:
			problems = append(problems, fmt.Errorf("httphedge: Peers[%d] (%s) has the host and port of an earlier peer", n, peerName(u)))
		default:
			sends[peerName(u)] = s.sendTo(u.JoinPath(startedPath).String())
		}
	}
	if len(problems) == 0 {
		s.gate.SetPeers(sends)
	}
	return errors.Join(problems...)
}

// sendTo uses the transport and not a client, so that no redirect leads to an unlisted address.
func (s *Server) sendTo(address string) gate.Send {
	return func(ctx context.Context, ids string) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
		if err != nil {
			return err
		}
		req.Header.Set(startedHeader, ids)
		req.Header["Idempotency-Key"] = nil // net/http may then send it again if an idle connection was closed
		resp, err := s.transport.RoundTrip(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusNoContent {
			return fmt.Errorf("POST %s gave status %d: that path must reach the peer's middleware", startedPath, resp.StatusCode)
		}
		return nil
	}
}

// Stats returns what has happened to requests so far.
func (s *Server) Stats() ServerStats { return s.gate.Stats() }

// Wrap returns next behind the queue. All the handlers that one Server wraps share its workers.
// A request holds its worker until next returns or takes over the connection, so leave health
// checks and endless streams outside. The request's context ends at the caller's deadline.
// If next returns after that, its response becomes a 504 or is broken off, unless it is an error.
// No cache may store a response that begins after the deadline, since one caller chose that.
//
// For ties, a POST to each peer's URL followed by /.taillight/started must reach a wrapped handler.
func (s *Server) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(serverHeader, "1")
		if strings.HasSuffix(r.URL.Path, startedPath) && r.Method == http.MethodPost {
			s.hear(w, r)
			return
		}
		ctx := r.Context()
		timeout, timed := timeoutOf(r.Header)
		if timed {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		if prefetch := hasSmallBody(r); timed || prefetch {
			if r = r.WithContext(ctx); prefetch {
				r.Body = prefetchBody(r.Body)
			}
		}

		visit, why := s.gate.Enter(ctx, gate.Arrival{
			Hedge: isHedge(r.Header), Tie: r.Header.Get(tieHeader), Silent: !timed && r.Header[roleHeader] == nil,
		})
		if visit == nil {
			w.Header().Set(refusedHeader, why.String())
			forbidStoring(w.Header())
			http.Error(w, gate.Explain(why), http.StatusServiceUnavailable)
			return
		}
		defer s.gate.Leave(visit)
		if !timed && r.Header["Upgrade"] == nil {
			next.ServeHTTP(w, r)
			return
		}
		watched := &watchedWriter{ResponseWriter: w, ctx: ctx, outer: w.Header().Clone(), gate: s.gate, visit: visit}
		next.ServeHTTP(watched, r)
		if timed && watched.late() {
			watched.endLate(r)
		}
	})
}

func (s *Server) hear(w http.ResponseWriter, r *http.Request) {
	if err := s.gate.Heard(strings.Join(r.Header[startedHeader], ",")); err != nil {
		http.Error(w, startedHeader+" "+err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
