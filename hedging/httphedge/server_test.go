package httphedge

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/taillight/taillight/hedging"
)

// These tests use real servers and real time. A stalled handler never answers, so no
// result depends on how fast the machine is.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	// eager hedges once, almost at once; patient only ever fails over.
	eager   = hedging.Settings{Delay: 2 * time.Millisecond, Max: 1, Budget: 1}
	patient = hedging.Settings{Delay: time.Hour}
)

type server struct {
	*httptest.Server
	base *http.Transport
	open atomic.Int64 // connections
}

func newServer(t *testing.T, major int, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != major {
			t.Errorf("the request came by %s", r.Proto)
		}
		handler(w, r)
	}))
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.open.Add(1)
		case http.StateClosed, http.StateHijacked:
			s.open.Add(-1)
		}
	}
	if s.EnableHTTP2 = major == 2; s.EnableHTTP2 {
		s.StartTLS()
	} else {
		s.Start()
	}
	s.base = s.Client().Transport.(*http.Transport)
	t.Cleanup(s.Close)
	return s
}

func bothProtocols(t *testing.T, test func(t *testing.T, major int)) {
	t.Run("HTTP1.1", func(t *testing.T) { test(t, 1) })
	t.Run("HTTP2", func(t *testing.T) { test(t, 2) })
}

func newClient(t *testing.T, base http.RoundTripper, settings Settings) (*http.Client, *Transport) {
	t.Helper()
	settings.Hedging.InOrder = true
	transport, err := New(base, settings)
	if err != nil {
		t.Fatal(err)
	}
	return &http.Client{Transport: transport, Timeout: time.Minute}, transport
}

// inTurn gives each arriving attempt the next handler, round and round.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var arrived atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) { handlers[int(arrived.Add(1)-1)%len(handlers)](w, r) }
}

// stall ends only if the attempt is cancelled. Otherwise closing the server hangs.
func stall(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func request(ctx context.Context, t *testing.T, method, url string, body io.Reader) *http.Request {
	t.Helper()
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		t.Fatal(err)
	}
	return req
}

// send returns the status and the whole body, as "200 text".
func send(t *testing.T, client *http.Client, req *http.Request) string {
	t.Helper()
	resp, err := client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%d %s", resp.StatusCode, body)
}

func expectGet(t *testing.T, client *http.Client, url, want string) {
	t.Helper()
	if got := send(t, client, request(t.Context(), t, http.MethodGet, url, nil)); got != want {
		t.Fatalf("got %d bytes, %.40q; want %d, %.40q", len(got), got, len(want), want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("never happened: " + what)
		}
	}
}

func TestLosersAreCancelledAndNothingPilesUp(t *testing.T) {
	bothProtocols(t, func(t *testing.T, major int) {
		var stalled atomic.Int64
		s := newServer(t, major, inTurn(func(w http.ResponseWriter, r *http.Request) {
			stalled.Add(1)
			defer stalled.Add(-1)
			stall(w, r)
		}, reply(200, "quick")))
		client, transport := newClient(t, s.base, Settings{Hedging: eager})
		for range 30 {
			expectGet(t, client, s.URL, "200 quick")
		}
		eventually(t, "every loser is cancelled", func() bool { return stalled.Load() == 0 })
		eventually(t, "every connection is closed", func() bool {
			client.CloseIdleConnections()
			return s.open.Load() == 0
		})
		if stats := transport.Stats(); stats.Calls != 30 || stats.Sent != 30 {
			t.Errorf("%+v", stats)
		}
	})
}

func TestALargeSlowWinningBodyArrivesWhole(t *testing.T) {
	chunk := strings.Repeat("0123456789abcdef", 1<<14)
	bothProtocols(t, func(t *testing.T, major int) {
		s := newServer(t, major, inTurn(stall, func(w http.ResponseWriter, _ *http.Request) {
			for range 10 {
				_, _ = io.WriteString(w, chunk)
				time.Sleep(5 * time.Millisecond)
			}
		}))
		client, _ := newClient(t, s.base, Settings{Hedging: eager})
		expectGet(t, client, s.URL, "200 "+strings.Repeat(chunk, 10))
	})
}

func TestAStreamFlowsUntilItsBodyIsClosed(t *testing.T) {
	bothProtocols(t, func(t *testing.T, major int) {
		events, closed := make(chan string), make(chan struct{})
		s := newServer(t, major, inTurn(stall, func(w http.ResponseWriter, r *http.Request) {
			defer close(closed)
			for {
				w.(http.Flusher).Flush()
				select {
				case event := <-events:
					_, _ = io.WriteString(w, event)
				case <-r.Context().Done():
					return
				}
			}
		}))
		client, _ := newClient(t, s.base, Settings{Hedging: eager})
		resp, err := client.Get(s.URL)
		if err != nil {
			t.Fatal(err)
		}
		lines := bufio.NewReader(resp.Body)
		for _, event := range []string{"data: 1\n", "data: 2\n"} {
			events <- event
			if got, err := lines.ReadString('\n'); got != event {
				t.Fatalf("got %q, %v", got, err)
			}
		}
		resp.Body.Close()
		<-closed
	})
}

func TestAnUpgradedConnectionIsLeftAlone(t *testing.T) {
	s := newServer(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(20 * time.Millisecond)
		conn, _, err := w.(http.Hijacker).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.CopyN(conn, conn, 4)
	})
	_, transport := newClient(t, s.base, Settings{Hedging: eager})
	req := request(t.Context(), t, http.MethodGet, s.URL, nil)
	req.Header.Set("Connection", "Upgrade")
	req.Header.Set("Upgrade", "echo")
	resp, err := transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_, _ = io.WriteString(resp.Body.(io.Writer), "ping")
	if echo, _ := io.ReadAll(resp.Body); string(echo) != "ping" || transport.Stats().Calls != 0 {
		t.Errorf("echo %q, %+v", echo, transport.Stats())
	}
}

func TestEachAttemptSendsTheWholeBody(t *testing.T) {
	body := bytes.Repeat([]byte("query "), 100_000)
	bothProtocols(t, func(t *testing.T, major int) {
		var whole sync.WaitGroup
		whole.Add(2)
		s := newServer(t, major, func(w http.ResponseWriter, r *http.Request) {
			if got, err := io.ReadAll(r.Body); !bytes.Equal(got, body) {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
			whole.Done()
			whole.Wait()
			reply(200, "found")(w, r)
		})
		client, _ := newClient(t, s.base, Settings{Hedging: eager})
		req := request(WithRepeatable(t.Context(), true), t, http.MethodPost, s.URL, bytes.NewReader(body))
		if got := send(t, client, req); got != "200 found" {
			t.Errorf("got %q", got)
		}
	})
}

func TestFailures(t *testing.T) {
	long := strings.Repeat("trace ", readAheadLimit/4)
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for _, c := range []struct {
		situation string
		handlers  []http.HandlerFunc
		want      string
		failovers uint64
	}{
		{"a quick 5xx does not win", []http.HandlerFunc{reply(503, "busy"), reply(200, "fine")}, "200 fine", 1},
		{"nor does a broken connection", []http.HandlerFunc{hangUp, reply(200, "fine")}, "200 fine", 1},
		{"a 404 is an answer", []http.HandlerFunc{reply(404, "no such item")}, "404 no such item", 0},
		{"nothing better comes", []http.HandlerFunc{reply(500, "first"), reply(502, "b"), reply(503, "c")}, "500 first", 2},
		{"a long 5xx is returned whole", []http.HandlerFunc{hangUp, reply(500, long), reply(500, "")}, "500 " + long, 2},
		{"a 429 is not tried again", []http.HandlerFunc{reply(429, "slow down")}, "429 slow down", 0},
	} {
		t.Run(c.situation, func(t *testing.T) {
			bothProtocols(t, func(t *testing.T, major int) {
				s := newServer(t, major, inTurn(c.handlers...))
				client, transport := newClient(t, s.base, Settings{Hedging: patient})
				expectGet(t, client, s.URL, c.want)
				if got := transport.Stats().Failovers; got != c.failovers {
					t.Errorf("%d failovers, want %d", got, c.failovers)
				}
			})
		})
	}
}

func TestAKept5xxDoesNotHoldTheOnlyConnection(t *testing.T) {
	for _, page := range []http.HandlerFunc{
		reply(503, "busy"), reply(503, strings.Repeat("x", 100<<10)), reply(503, strings.Repeat("x", 3*readAheadLimit)), stallAfter(503, "", "b"),
	} {
		s := newServer(t, 1, inTurn(page, reply(200, "fine")))
		s.base.MaxConnsPerHost = 1
		client, _ := newClient(t, s.base, Settings{Hedging: patient})
		expectGet(t, client, s.URL, "200 fine")
	}
}

func TestA5xxWhoseBodyStallsDelaysNothing(t *testing.T) {
	bothProtocols(t, func(t *testing.T, major int) {
		s := newServer(t, major, inTurn(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusBadGateway)
			w.(http.Flusher).Flush()
			stall(w, r)
		}, reply(200, "fine")))
		client, _ := newClient(t, s.base, Settings{Hedging: patient})
		expectGet(t, client, s.URL, "200 fine")
	})
}

func TestAHedgeGoesToAnotherReplica(t *testing.T) {
	bothProtocols(t, func(t *testing.T, major int) {
		frozen := newServer(t, major, stall)
		t.Cleanup(frozen.CloseClientConnections) // a probe outlives its call, and Close would wait for it
		well := newServer(t, major, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.URL) })
		client, _ := newClient(t, well.base, Settings{Hedging: eager, Replicas: []string{frozen.URL, well.URL + "/"}})
		for range 6 {
			expectGet(t, client, frozen.URL+"/a%2Fb?q=1", "200 "+well.Listener.Addr().String()+"/a%2Fb?q=1")
		}

		req := request(t.Context(), t, http.MethodGet, frozen.URL, nil)
		req.Host = "shop.example"
		if got := send(t, client, req); got != "200 shop.example/" {
			t.Errorf("with a Host of the caller's: %q", got)
		}
	})
}

func TestAReplicaThatIsGoneCostsNoRequest(t *testing.T) {
	gone, well := newServer(t, 1, stall), newServer(t, 1, reply(200, "fine"))
	base := well.base.Clone()
	defer base.CloseIdleConnections()
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == gone.Listener.Addr().String() {
			return nil, errors.New("connection refused")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	client, _ := newClient(t, base, Settings{Hedging: patient, Replicas: []string{gone.URL, well.URL}})
	for range 300 {
		expectGet(t, client, gone.URL, "200 fine")
	}
}

func TestARedirectToAnotherHostIsNotSentToTheReplicas(t *testing.T) {
	elsewhere := newServer(t, 1, reply(200, "elsewhere"))
	redirect := http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP
	a, b := newServer(t, 1, redirect), newServer(t, 1, redirect)
	client, _ := newClient(t, a.base, Settings{Hedging: patient, Replicas: []string{a.URL, b.URL}})
	expectGet(t, client, a.URL, "200 elsewhere")
}

func TestTheClientsTimeoutEndsEveryAttempt(t *testing.T) {
	bothProtocols(t, func(t *testing.T, major int) {
		s := newServer(t, major, stall)
		client, _ := newClient(t, s.base, Settings{Hedging: eager})
		client.Timeout = 100 * time.Millisecond
		resp, err := client.Get(s.URL)
		if err == nil {
			resp.Body.Close()
		}
		if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() {
			t.Errorf("got %v", err)
		}
	})
}
