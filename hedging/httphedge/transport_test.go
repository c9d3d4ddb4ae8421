package httphedge

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/taillight/taillight/hedging"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

type trackedBody struct {
	io.Reader
	closed atomic.Bool
}

func (b *trackedBody) Close() error {
	b.closed.Store(true)
	return nil
}

// slowBase answers every attempt after a second, even a cancelled one.
type slowBase struct {
	mu       sync.Mutex
	requests []*http.Request
	bodies   []*trackedBody
}

func (b *slowBase) RoundTrip(req *http.Request) (*http.Response, error) {
	body := &trackedBody{Reader: strings.NewReader("fine")}
	b.mu.Lock()
	b.requests, b.bodies = append(b.requests, req), append(b.bodies, body)
	b.mu.Unlock()
	time.Sleep(time.Second)
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

const shop = "http://shop.example/items"

func TestWhatIsHedged(t *testing.T) {
	yes, no := true, false
	searches := func(req *http.Request) bool { return req.URL.Path == "/items" }
	for _, c := range []struct {
		situation, method string
		mark              *bool
		repeatable        func(*http.Request) bool
		change            func(*http.Request)
		attempts          int
	}{
		{situation: "GET", method: "GET", attempts: 2},
		{situation: "HEAD", method: "HEAD", attempts: 2},
		{situation: "POST", method: "POST", attempts: 1},
		{situation: "PUT", method: "PUT", attempts: 1},
		{situation: "DELETE", method: "DELETE", attempts: 1},
		{situation: "an idempotency key", method: "POST", change: func(r *http.Request) { r.Header.Set("Idempotency-Key", "7") }, attempts: 1},
		{situation: "a marked POST", method: "POST", mark: &yes, attempts: 2},
		{situation: "a POST that the settings allow", method: "POST", repeatable: searches, attempts: 2},
		{situation: "the mark overrules them", method: "GET", mark: &no, repeatable: searches, attempts: 1},
		{situation: "a body that cannot be replayed", method: "POST", mark: &yes, change: func(r *http.Request) { r.GetBody = nil }, attempts: 1},
		{situation: "a body whose replay fails", method: "GET", change: func(r *http.Request) {
			r.GetBody = func() (io.ReadCloser, error) { return nil, io.ErrClosedPipe }
		}, attempts: 1},
		{situation: "trailers", method: "POST", mark: &yes, change: func(r *http.Request) { r.Trailer = http.Header{"Sum": nil} }, attempts: 1},
		{situation: "CONNECT", method: "CONNECT", mark: &yes, attempts: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, base := t.Context(), new(slowBase)
			if c.mark != nil {
				ctx = WithRepeatable(ctx, *c.mark)
			}
			client, _ := newClient(t, base, Settings{Hedging: eager, Repeatable: c.repeatable})
			req := request(ctx, t, c.method, shop, strings.NewReader("query"))
			if c.change != nil {
				c.change(req)
			}
			got := send(t, client, req)
			time.Sleep(time.Minute)
			synctest.Wait()
			if got != "200 fine" || len(base.requests) != c.attempts {
				t.Errorf("%s: got %q from %d attempts, want %d", c.situation, got, len(base.requests), c.attempts)
			}
		})
	}
}

func TestTheLoserIsClosedAndTheWinnerLivesUntilItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		base := new(slowBase)
		_, transport := newClient(t, base, Settings{Hedging: eager})
		resp, err := transport.RoundTrip(request(t.Context(), t, http.MethodGet, shop, nil))
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		released := func(n int) []bool {
			return []bool{base.bodies[n].closed.Load(), base.requests[n].Context().Err() != nil}
		}
		if slices.Contains(released(0), true) || slices.Contains(released(1), false) {
			t.Errorf("closed and cancelled: the winner %v, the loser %v", released(0), released(1))
		}
		resp.Body.Close()
		if slices.Contains(released(0), false) {
			t.Errorf("after Close, the winner is closed and cancelled: %v", released(0))
		}
	})
}

// Under the race detector this also shows that the request is the caller's again at once.
func TestAttemptsShareNothingWithEachOtherOrTheCaller(t *testing.T) {
	signing := roundTripFunc(func(req *http.Request) (*http.Response, error) {
		req.Header.Add("Signature", "x")
		req.URL.RawQuery += "signed"
		time.Sleep(20 * time.Microsecond)
		if len(req.Header["Signature"]) != 1 || req.URL.RawQuery != "signed" {
			t.Errorf("an attempt saw another's changes: %v, %v", req.Header, req.URL)
		}
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})
	client, transport := newClient(t, signing, Settings{Hedging: hedging.Settings{Delay: 10 * time.Microsecond, Budget: 1}})
	client.Timeout = 0
	req := request(t.Context(), t, http.MethodGet, shop, nil)
	for transport.Stats().Sent < 200 {
		send(t, client, req)
		req.Header.Set("Reused", "yes")
	}
}

func TestACallerWhoHasLeftGetsItsCauseAndItsBodyClosed(t *testing.T) {
	base, body, cause := new(slowBase), new(trackedBody), errors.New("shutting down")
	_, transport := newClient(t, base, Settings{})
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	req := request(ctx, t, http.MethodGet, shop, strings.NewReader("query"))
	req.Body = body
	resp, err := transport.RoundTrip(req)
	if err == nil {
		resp.Body.Close()
	}
	if !errors.Is(err, cause) || !body.closed.Load() || len(base.requests) > 0 {
		t.Errorf("got %v; body closed: %v; %d attempts", err, body.closed.Load(), len(base.requests))
	}
}

func TestPushbackPausesHedging(t *testing.T) {
	two := []string{"http://shop.example", "http://shop2.example"}
	for _, c := range []struct {
		situation  string
		status     int
		retryAfter string
		replicas   []string
		pause      time.Duration
	}{
		{"a bare 429", 429, "", nil, time.Second},
		{"seconds", 429, "30", nil, 30 * time.Second},
		{"429 from one of three", 429, "30", append(two[:2:2], "http://c.example"), 0},
		{"a date", 429, "Sat, 01 Jan 2000 00:00:20 GMT", nil, 20 * time.Second}, // virtual time starts that midnight
		{"nonsense", 429, "-5", nil, time.Second},
		{"a year", 429, "31536000", nil, hedging.MaxPause},
		{"503 from the one address", 503, "30", nil, 30 * time.Second},
		{"503 from one of several", 503, "30", two, 0},
		{"a bare 503", 503, "", nil, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var attempts atomic.Int64
			base := roundTripFunc(func(*http.Request) (*http.Response, error) {
				if attempts.Add(1) == 1 {
					return &http.Response{StatusCode: c.status, Header: http.Header{"Retry-After": {c.retryAfter}}}, nil
				}
				time.Sleep(10 * time.Millisecond)
				return &http.Response{StatusCode: http.StatusOK}, nil
			})
			client, transport := newClient(t, base, Settings{Hedging: eager, Replicas: c.replicas})
			start := time.Now()
			for transport.Stats().Sent == 0 && time.Since(start) < time.Hour {
				send(t, client, request(t.Context(), t, http.MethodGet, shop, nil))
			}
			if took := time.Since(start); took < c.pause || took > c.pause+50*time.Millisecond {
				t.Errorf("%s: hedged again after %v, want %v", c.situation, took, c.pause)
			}
			time.Sleep(time.Second)
		})
	}
}

func TestKinds(t *testing.T) {
	instant := roundTripFunc(func(*http.Request) (*http.Response, error) { return &http.Response{StatusCode: http.StatusOK}, nil })
	for _, c := range []struct {
		settings  Settings
		url, want string
	}{
		{Settings{}, "http://a.example", "GET a.example/"},
		{Settings{}, "http://a.example/api/v2/items/42?q=1", "GET a.example/api/v2/items/*"},
		{Settings{}, "http://a.example/users/ann@b.example/", "GET a.example/users/*"},
		{Settings{}, "http://a.example/" + strings.Repeat("k", 32) + "/my-list.json", "GET a.example/*/my-list.json"},
		{Settings{}, "http://a.example/v%1B/v%FF/v%0A", "GET a.example/*/*/*"},
		{Settings{}, "http://a.example/a/b/c/d/e/f", "GET a.example/a/b/c/d"},
		{Settings{Replicas: []string{"http://A.example:80", "http://b.example"}}, "http://a.example/items", "GET /items"},
		{Settings{Kind: func(r *http.Request) string { return r.URL.Query().Get("op") }}, "http://a.example/?op=sum", "sum"},
	} {
		client, transport := newClient(t, instant, c.settings)
		send(t, client, request(t.Context(), t, http.MethodGet, c.url, nil))
		if got := slices.Collect(maps.Keys(transport.Stats().Kinds)); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s is of kind %q, want %q", c.url, got, c.want)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	password := strings.Repeat("pw", 6)
	for want, settings := range map[string]Settings{
		"Replicas[0] must be a URL":               {Replicas: []string{"10.0.0.7:8080"}},
		"Replicas[1] must be a URL":               {Replicas: []string{"http://a", "ann:" + password + "@b:80"}},
		"Replicas[1] (b) is listed twice":         {Replicas: []string{"http://b/" + password, "http://ann:" + password + "@b/" + password}},
		"Endpoints[0] has a header with":          {Endpoints: []Endpoint{{URL: "http://a", Header: http.Header{"Key": {password + "\n"}}}}},
		"Service must be only":                    {Service: "http://shop/" + password},
		"must use https like Service":             {Service: "https://shop", Replicas: []string{"http://a"}},
		"Replicas[1] (A:80) is listed twice":      {Replicas: []string{"http://a", "http://A:80"}},
		"Replicas[1] (b) must use https like the": {Replicas: []string{"https://a", "http://b"}},
		"Budget (5)": {Hedging: hedging.Settings{Budget: 5}},
	} {
		if _, err := New(nil, settings); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
