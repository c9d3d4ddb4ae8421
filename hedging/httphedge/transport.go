// Package httphedge hedges the requests of an HTTP client.
//
// By default only GET and HEAD are hedged. The first good response wins, and its body can
// be read for as long as it takes. The losers are cancelled and closed.
package httphedge

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taillight/taillight/hedging"
)

// Settings configure a Transport. The zero value is safe.
type Settings struct {
	// Hedging says when to hedge and how much it may cost.
	Hedging hedging.Settings

	// Replicas are the URLs of servers that can all answer the same requests. A repeatable
	// request to any of them may go to any other. Requests to other hosts, such as a redirect
	// may cause, are sent once.
	//
	// A URL may have a base path, a query and a user. These go to that replica alone, and
	// so do the credentials of a request that is addressed to it.
	//
	// Nil means that a load balancer chooses: a hedge goes to the request's own URL. An
	// empty list that is not nil fails requests with hedging.ErrNoReplicas.
	Replicas []string
	// Endpoints are further replicas, which have headers of their own.
	Endpoints []Endpoint

	// Service is a name for all replicas together, such as "http://catalog". It is never
	// looked up. Every request to it goes to a replica, even one that is not repeatable.
	Service string

	// Repeatable reports whether a request may run twice at the same time. Nil means
	// Safe. WithRepeatable overrules it.
	Repeatable func(*http.Request) bool

	// RPCMethods are the exact names of JSON-RPC methods that only read, such as "eth_call". A POST
	// is repeatable if all its calls are listed. Any other that may be JSON-RPC is not, whatever
	// Repeatable says. WithRepeatable overrules both.
	RPCMethods []string

	// Kind names the requests whose latency this one shares. Nil means the method, the
	// host and the path with its ids masked, as in "GET shop.example/items/*".
	// So does an empty name. A JSON-RPC method is added to either.
	Kind func(*http.Request) string

	// Judge may change the usual ruling on a response to a repeatable request. It may read
	// the body: what it reads is kept in memory, and the caller still gets all of it.
	Judge func(resp *http.Response, usual hedging.Ruling) hedging.Ruling

	// RaceBody makes bodies up to so many bytes part of the race, so that a stall or a broken
	// connection after the headers is hedged too. Zero means those that state a length of at
	// most 64 KiB. A positive value also covers bodies of unknown length, except for
	// text/event-stream. A negative value ends the race at the headers, for streams too,
	// and keeps downloads from resuming.
	RaceBody int64

	// FirstEvent reports whether a repeatable request is raced to the first real event, if its
	// answer is text/event-stream or newline-delimited JSON. Nil means all but GET and HEAD,
	// since a GET may be a subscription that is silent by design.
	FirstEvent func(*http.Request) bool
	// HoldEvents is the longest wait for that event, after which the earliest live stream wins.
	// Zero means 20 s. The wait also ends before the request's deadline.
	HoldEvents time.Duration

	// Observe is told of every attempt that returns, on any goroutine. Unlike
	// Hedging.OnAttempt, it sees the status.
	Observe func(Attempt)
}

// Transport is an http.RoundTripper that hedges. It is safe for concurrent use.
type Transport struct {
	settings    Settings
	hedger      *hedging.Hedger[*replica]
	connections connections
	routes      routes
	pauses      pauses

	service   *endpoint
	directory atomic.Pointer[directory] // nil behind a load balancer
	changing  sync.Mutex                // held while the directory is replaced
}

// New returns a transport that sends its attempts through base, or through
// http.DefaultTransport if base is nil. Base must give up a request whose context has
// ended, as those of net/http do: the first attempt runs on the caller's goroutine.
func New(base http.RoundTripper, settings Settings) (*Transport, error) {
	if base == nil {
		base = http.DefaultTransport
	}
	if settings.Repeatable == nil {
		settings.Repeatable = Safe
	}
	if settings.FirstEvent == nil {
		settings.FirstEvent = isUnsafe
	}
	service, badService := parseService(settings.Service)
	hedger, badHedging := hedging.New[*replica](settings.Hedging)
	t := &Transport{settings: settings, hedger: hedger, connections: connections{base: base}, service: service}
	_, badReplicas := t.parseList(settings.Replicas, settings.Endpoints, "")
	if err := errors.Join(badService, badReplicas, checkMethods(settings.RPCMethods), badHedging); err != nil {
		return nil, err
	}
	if settings.Replicas == nil && settings.Endpoints == nil && service == nil {
		if settings.Hedging.Tie {
			return nil, errors.New("httphedge: Hedging.Tie needs Replicas, since tied copies name each other's server")
		}
		return t, nil
	}
	return t, t.setReplicas(settings.Replicas, settings.Endpoints)
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL == nil {
		return t.connections.base.RoundTrip(req)
	}
	var rpc rpcRequest
	if len(t.settings.RPCMethods) > 0 {
		rpc = readRPC(req, t.settings.RPCMethods)
	}
	x := &exchange{transport: t, req: req, once: !t.repeatable(req, rpc), rpc: rpc.listed}
	defer x.end()
	d := t.directory.Load()
	// Until a name or a replica is known, any request may be meant for the service.
	if d != nil && len(d.byOrigin) > 0 {
		x.addressed = d.find(*req.URL)
		x.once = x.once || x.addressed == nil || d.confines(req.URL, x.addressed)
	}
	if x.once && (x.addressed == nil || !x.addressed.service) {
		return x.sendAsAddressed()
	}

	x.kind = t.kindOf(req, x.addressed, rpc)
	if t.settings.Observe != nil {
		x.observer = t.observerFor(req, x.kind)
	}
	if !x.once {
		x.holding = t.settings.holdingFor(req)
	}
	r, release, err := x.race()
	// A lone replica has no other to fail over to, when it closes a connection as a request arrives.
	if errors.Is(err, errNoAnswer) && !x.once && d != nil && len(d.list) == 1 && !t.settings.Hedging.NoFailover {
		r, release, err = x.race()
	}
	if err != nil {
		return nil, err
	}
	return x.deliver(r, release), nil
}

// Stats returns what has been hedged so far. A request that is not repeatable is counted
// only if it was addressed to Settings.Service.
func (t *Transport) Stats() hedging.Stats { return t.hedger.Stats() }

// CloseIdleConnections passes the call of http.Client on to the base.
func (t *Transport) CloseIdleConnections() { t.connections.closeIdle() }

func (t *Transport) kindOf(req *http.Request, addressed *endpoint, rpc rpcRequest) (kind string) {
	if t.settings.Kind != nil {
		kind = t.settings.Kind(req)
	}
	if kind == "" {
		kind = t.routes.of(req, addressed) + rangeClass(req.Header)
	}
	return kind + rpc.suffix
}

func (t *Transport) repeatable(req *http.Request, rpc rpcRequest) bool {
	repeatable, marked := req.Context().Value(repeatableKey{}).(bool)
	if !marked {
		repeatable = rpc.listed || !rpc.possible && t.settings.Repeatable(req)
	}
	return repeatable && replayable(req)
}

// replayable rules out what cannot be copied: a body that can be read only once,
// trailers that are filled in on the way, and a connection that is to be taken over.
func replayable(req *http.Request) bool {
	return (!hasBody(req) || req.GetBody != nil) && len(req.Trailer) == 0 &&
		req.Method != http.MethodConnect && len(req.Header["Upgrade"]) == 0
}

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

// Safe reports whether a request is a GET or a HEAD.
//
// PUT, DELETE and an Idempotency-Key make a request safe to retry, but not to race: a
// late loser can undo a newer write, and a quick "409, in progress" would win.
func Safe(req *http.Request) bool {
	return req.Method == http.MethodGet || req.Method == http.MethodHead || req.Method == ""
}

type repeatableKey struct{}

// WithRepeatable marks every request made with the returned context: true for one
// such as a search sent by POST, false for a long poll or a GET with side effects.
// A request with a body is hedged only if it has GetBody, which http.NewRequest sets
// for bytes and strings.
func WithRepeatable(ctx context.Context, repeatable bool) context.Context {
	return context.WithValue(ctx, repeatableKey{}, repeatable)
}
