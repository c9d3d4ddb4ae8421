package link

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/link/wire"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// answering returns the address of a server that answers a line with fixed text.
func answering(t *testing.T, text string) string {
	listener := listen(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = bufio.NewReader(conn).ReadString('\n')
			c := newConn(conn)
			c.lastWords([]byte(text))
			c.Close()
		}
	}()
	return listener.Addr().String()
}

func TestALinkSaysWhatItHasReachedInPlaceOfANode(t *testing.T) {
	for want, start := range map[string]func(t *testing.T) string{
		`it answers "HTTP/1.1 400 Bad", so it is not a Taillight node`: func(t *testing.T) string {
			server := httptest.NewServer(http.NotFoundHandler())
			t.Cleanup(server.Close)
			return server.Listener.Addr().String()
		},
		`it speaks version "3" of the link`: func(t *testing.T) string { return answering(t, greetingPrefix+"3\r\n") },
		`it answers "SSH-2.0-x"`:            func(t *testing.T) string { return answering(t, "SSH-2.0-x") },
		"without a greeting":                func(t *testing.T) string { return answering(t, "") },
		"over the limit":                    func(t *testing.T) string { return answering(t, greeting+"\xff\xff\xff\xff\x02") },
	} {
		t.Run(want, func(t *testing.T) {
			address := start(t)
			l := Dial(Options{
				Nodes: []string{address}, Log: slog.New(slog.DiscardHandler),
				OnHealth: func(engine.Health) { t.Error("the link came up") },
			})
			defer l.Close()
			for end := time.Now().Add(20 * time.Second); ; time.Sleep(2 * time.Millisecond) {
				if err := l.Err(); err != nil && strings.Contains(err.Error(), want) && strings.Contains(err.Error(), address) {
					return
				} else if time.Now().After(end) {
					t.Fatalf("got %v", err)
				}
			}
		})
	}
}

// startServer serves callers until one sends a frame, which is never expected.
// Its log may be read after Close.
func startServer(t *testing.T) (server *Server, address string, log *bytes.Buffer) {
	listener, log := listen(t), new(bytes.Buffer)
	server = NewServer(func(c *Conn, _ Hello) error {
		_ = c.Write(AppendMessage(nil, wire.Welcome, &Welcome{}))
		_, _, err := c.Read(wire.MaxFrame)
		return err
	}, slog.New(slog.NewTextHandler(log, nil)))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Close)
	return server, listener.Addr().String(), log
}

// say writes text to an address, and returns all of the answer.
func say(t *testing.T, address, text string) string {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, text)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func TestANodeTellsAStrangerWhatItIsAndLogsThatOnce(t *testing.T) {
	for logged, c := range map[string]struct {
		told string
		call func(t *testing.T, address string) string
	}{
		"serves HTTP only": {"this port is a Taillight node", func(_ *testing.T, address string) string {
			response, err := (&http.Client{Transport: &http.Transport{}}).Post("http://"+address+"/v1/classify", "", strings.NewReader("{}"))
			if err != nil {
				return err.Error()
			}
			defer response.Body.Close()
			text, _ := io.ReadAll(response.Body)
			return string(text)
		}},
		"it does not speak": {wrongPort, func(t *testing.T, address string) string { return say(t, address, "\x16\x03\x01") }},
		"it speaks version": {greeting, func(t *testing.T, address string) string { return say(t, address, greetingPrefix+"3\r\n") }},
		"over the limit":    {"over the limit", func(t *testing.T, address string) string { return say(t, address, greeting+"\x00\x10\x00\x00\x01") }},
		"at most 1000 nodes": {"at most 1000 nodes", func(t *testing.T, address string) string {
			_, _, err := dial(t.Context(), address, nil, &Hello{Nodes: make([]string, 1001)})
			return err.Error()
		}},
	} {
		t.Run(logged, func(t *testing.T) {
			server, address, log := startServer(t)
			for range 2 {
				if answer := c.call(t, address); !strings.Contains(answer, c.told) {
					t.Errorf("the caller got %q", answer)
				}
			}
			if server.Close(); strings.Count(log.String(), logged) != 1 {
				t.Errorf("the log has %q", log)
			}
		})
	}
}

func TestCloseEndsConnectionsThatHaveSaidNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	server, address, log := startServer(t)
	silent, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	greeted, _, err := dial(t.Context(), address, nil, &Hello{})
	if err != nil {
		t.Fatal(err)
	}
	server.Close()
	if _, _, err := greeted.Read(0); !errors.Is(err, io.EOF) || log.Len() > 0 {
		t.Errorf("the caller got %v, and the log has %q", err, log)
	}
}
