package api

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
	"testing"
	"testing/synctest"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/clock"
)

const emptyBlock = `{"number": 17, "gasUsed": 1, "gasLimit": 2, "extraData": "0x"}`

// testServer is a server over three local nodes, with a deadline that no machine misses.
func testServer(t *testing.T, options Options) (*Server, *Client) {
	t.Helper()
	a, err := aggregator.New(aggregator.Options{Deadline: fanout.MaxDeadline, Lab: options.Lab})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Close)
	if err := a.Await(t.Context()); err != nil {
		t.Fatal(err)
	}
	s := NewServer(a, options)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	t.Cleanup(s.lab.close)
	client, err := NewClient(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return s, client
}

// ask calls the handler directly. Headers come as pairs.
func ask(s *Server, method, target string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	if strings.HasPrefix(target, "/") {
		target = "http://127.0.0.1:8080" + target
	}
	r, w := httptest.NewRequest(method, target, body), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	s.ServeHTTP(w, r)
	return w
}

func stalled(s *Server) fanout.Settings {
	settings := s.aggregator.Defaults()
	settings.Chaos.Faults = []chaos.Fault{{Kind: chaos.Slow, Shard: chaos.Shards{7}, Delay: chaos.Distribution{Median: clock.Duration(time.Hour)}}}
	return settings
}

func TestAReplyHasTheDocumentedShapeAndNoSecret(t *testing.T) {
	s, _ := testServer(t, Options{})
	key := "AKIA" + strings.Repeat("Q7", 8)
	body := fmt.Sprintf(`{"number": 17, "hash": "0x11", "gasUsed": 1, "gasLimit": 2, "extraData": "0x",
		"transactions": ["0xaa", {"input": "0x"}, {"input": "0x00%x"}]}`, key)
	w := ask(s, "POST", "/v1/classify", strings.NewReader(body))
	const want = `{"number":17,"hash":"0x11","verdict":"QUARANTINE","partial":false,"transactions_checked":2,"transactions_unchecked":1,` +
		`"findings":[{"rule":"secret.aws_key","where":"transactions[2].input","offset":1,"excerpt":"AKIA…"}],` +
		`"shards":{"total":20,"answered":20,"missing":[]}}` + "\n"
	if w.Code != http.StatusOK || w.Body.String() != want {
		t.Errorf("got %d %s\nwant    %s", w.Code, w.Body, want)
	}
}

func TestAPartialAnswerIs200AndSaysWhatItIsWorth(t *testing.T) {
	s, client := testServer(t, Options{})
	if err := s.aggregator.Configure(stalled(s)); err != nil {
		t.Fatal(err)
	}
	result, err := client.Classify(t.Context(), []byte(emptyBlock), aggregator.Query{Deadline: time.Second, Timeline: true})
	if err != nil {
		t.Fatal(err)
	}
	if result.Verdict != fanout.Quarantine || !strings.HasPrefix(result.Note, "19 of 20 shards checked, nothing found") ||
		result.Recheck != "" || result.Shards.Missing[0] != (fanout.Missing{Shard: 7, Cause: fanout.CauseDeadline}) ||
		len(result.Timeline) < 20 || result.Timing.Elapsed < 980 {
		t.Errorf("got %+v", result)
	}
}

// endless is a body of unstated length that must not be read to its end.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	s, _ := testServer(t, Options{})
	const (
		counted  = `{"number":1,"gasUsed":1,"gasLimit":2,"extraData":"0x","transaction_count":3}`
		inBase64 = `{"number":1,"gasUsed":1,"gasLimit":2,"extraData":"Ym9iQGV4YW1wbGUuY29t"}`
	)
	padded := func(size int) io.Reader {
		return strings.NewReader(emptyBlock + strings.Repeat(" ", size-len(emptyBlock)))
	}
	for name, c := range map[string]struct {
		query string
		body  io.Reader
		code  int
		says  string
	}{
		"no gas limit":              {"", strings.NewReader(`{"number": 1, "gasUsed": 1, "extraData": "0x"}`), 400, "gas_limit"},
		"no block":                  {"", strings.NewReader(""), 400, "error"},
		"a deadline in no unit":     {"?deadline=150", padded(100), 400, "such as 150ms"},
		"a deadline in the past":    {"?deadline=-1s", padded(100), 400, "above zero"},
		"a misspelt parameter":      {"?dedline=1s", padded(100), 400, "choose from deadline"},
		"inputs that are not given": {"", strings.NewReader(counted), 400, "allow_unchecked=true"},
		"the same, as told":         {"?allow_unchecked=true", strings.NewReader(counted), 200, `"transactions_unchecked":3`},
		"a payload in base64":       {"", strings.NewReader(inBase64), 400, "payloads=base64"},
		"the same, as told too":     {"?payloads=base64", strings.NewReader(inBase64), 200, "pii.email"},
		"an unknown encoding":       {"?payloads=rot13", padded(100), 400, "hex, text or base64"},
		"too many transactions":     {"", strings.NewReader(strings.Replace(counted, ":3", ":2000000", 1)), 413, "100000 transactions"},
		"a made-up lease":           {"?lease=x", padded(100), 410, "has ended"},
		"the largest body":          {"", padded(block.MaxBytes), 200, "ALLOW"},
		"its length unstated":       {"", io.MultiReader(padded(ordinaryBody + 5)), 200, "ALLOW"},
		"a byte more":               {"", padded(block.MaxBytes + 1), 413, "32 MiB"},
		"a body without end":        {"", endless{}, 413, "32 MiB"},
	} {
		if w := ask(s, "POST", "/v1/classify"+c.query, c.body); w.Code != c.code || !strings.Contains(w.Body.String(), c.says) {
			t.Errorf("%s: got %d %s", name, w.Code, w.Body)
		}
	}
	if !s.bodies.huge.TryAcquire(hugeRoom) || !s.bodies.ordinary.TryAcquire(ordinaryRoom-ordinaryBody) {
		t.Error("some request kept its room")
	}
	if w := ask(s, "POST", "/v1/classify", padded(ordinaryBody+1)); w.Code != 503 || w.Header().Get("Retry-After") == "" {
		t.Errorf("a large body with no room got %d %v", w.Code, w.Header())
	}
	if w := ask(s, "POST", "/v1/classify", padded(ordinaryBody)); w.Code != 200 {
		t.Errorf("a small body was crowded out: %d", w.Code)
	}
}

func TestHealthFollowsTheNodes(t *testing.T) {
	s, _ := testServer(t, Options{})
	up := ask(s, "GET", "/healthz", nil).Code
	s.aggregator.Close()
	if down := ask(s, "GET", "/healthz", nil).Code; up != 200 || down != 503 {
		t.Errorf("with nodes %d, without %d", up, down)
	}
	if w := ask(s, "POST", "/v1/classify", strings.NewReader(emptyBlock)); w.Code != 200 || !strings.Contains(w.Body.String(), `"answered":0`) {
		t.Errorf("with no node, got %d %s", w.Code, w.Body)
	}
}

func TestOtherOriginsAndUnknownNamesCannotChangeALab(t *testing.T) {
	s, _ := testServer(t, Options{Lab: true, Hosts: []string{"aggregator"}})
	for name, c := range map[string]struct {
		host    string
		headers []string
		code    int
	}{
		"its own page":       {"localhost:8080", []string{"Sec-Fetch-Site", "same-origin"}, 200},
		"a listed name":      {"Aggregator:8080", nil, 200},
		"an IPv6 address":    {"[::1]:8080", nil, 200},
		"another site":       {"localhost:8080", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		"another port":       {"localhost:8080", []string{"Origin", "http://localhost:3000"}, 403},
		"a name that is not": {"other.example:8080", []string{"Sec-Fetch-Site", "same-origin"}, 403},
	} {
		w := ask(s, "POST", "http://"+c.host+"/v1/lab/leases", strings.NewReader(`{"for": "1m"}`), c.headers...)
		if w.Code != c.code || (s.lab.current.Load().holder != "") != (c.code == 200) {
			t.Errorf("%s: got %d %s", name, w.Code, w.Body)
		}
		s.lab.close()
	}
}

// pipes is a listener of in-memory connections, which a virtual clock can wait on.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) send(text string) net.Conn {
	client, server := net.Pipe()
	p <- server
	_, _ = client.Write([]byte(text))
	return client
}

func TestSlowClientsAreCutOffAndShutdownFinishesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, served := make(pipes), make(chan error)
		ctx, stop := context.WithCancel(t.Context())
		go func() {
			served <- Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, err := newBodies().read(r); err != nil {
					failClassify(w, err)
					return
				}
				time.Sleep(time.Second)
			}))
		}()

		start := time.Now()
		if said, _ := io.ReadAll(listener.send("POST / HTTP/1.1\r\nHost: a\r\n")); time.Since(start) > headerTimeout+time.Second {
			t.Errorf("half a header was waited on for %v, then %q", time.Since(start), said)
		}
		start = time.Now()
		said, _ := io.ReadAll(listener.send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{"))
		if time.Since(start) > requestTimeout+time.Second || !bytes.Contains(said, []byte(" 408 ")) {
			t.Errorf("half a body was waited on for %v, then %q", time.Since(start), said)
		}

		conn := listener.send("GET / HTTP/1.1\r\nHost: a\r\n\r\n")
		synctest.Wait()
		stop()
		line, err := bufio.NewReader(conn).ReadString('\n')
		if err = errors.Join(err, <-served); err != nil || !strings.Contains(line, "200") {
			t.Errorf("the request in flight got %q, %v", line, err)
		}
	})
}
