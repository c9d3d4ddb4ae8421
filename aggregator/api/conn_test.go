package api

import (
	"bufio"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// timeouts moves a connection's deadlines at random while a read and a write wait on it.
// It returns the times at which each of them timed out.
func timeouts(t *testing.T, seed uint64, wrap func(net.Conn) net.Conn) (reads, writes []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		conn, start, random := wrap(near), time.Now(), rand.New(rand.NewPCG(seed, 0))
		keepTrying := func(use func([]byte) (int, error), times *[]time.Duration) {
			for {
				if _, err := use(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
					return
				}
				*times = append(*times, time.Since(start))
				time.Sleep(3*time.Second + time.Nanosecond)
			}
		}
		go keepTrying(conn.Read, &reads)
		go keepTrying(conn.Write, &writes)
		for range 100 {
			time.Sleep(time.Duration(1+random.IntN(4)) * (time.Second + time.Millisecond))
			var deadline time.Time
			if random.IntN(4) > 0 {
				deadline = time.Now().Add(time.Duration(random.IntN(12)-2)*time.Second + time.Microsecond)
			}
			set := []func(time.Time) error{conn.SetReadDeadline, conn.SetWriteDeadline, conn.SetDeadline}[random.IntN(3)]
			if err := set(deadline); err != nil {
				t.Fatal(err)
			}
		}
		synctest.Wait()
		_ = conn.Close()
		time.Sleep(time.Minute)
	})
	return reads, writes
}

func TestLazyDeadlinesPassWhenOrdinaryOnesDo(t *testing.T) {
	for seed := range uint64(50) {
		wantReads, wantWrites := timeouts(t, seed, func(conn net.Conn) net.Conn { return conn })
		reads, writes := timeouts(t, seed, func(conn net.Conn) net.Conn { return newLazyConn(conn) })
		if len(wantReads) == 0 || !slices.Equal(reads, wantReads) || !slices.Equal(writes, wantWrites) {
			t.Fatalf("seed %d:\nreads  %v\nwant   %v\nwrites %v\nwant   %v", seed, reads, wantReads, writes, wantWrites)
		}
	}
}

// Each client first has a request answered, so that its connection's timers are already set.
func TestAUsedConnectionStillCutsOffSlowClients(t *testing.T) {
	const whole = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
	for name, c := range map[string]struct {
		sends, trickles string
		cutAfter        time.Duration
	}{
		"stays idle":        {"", "", idleTimeout},
		"trickles a header": {"GET / HTTP/1.1\r\nHost: ", "a", headerTimeout},
		"trickles a body":   {"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 999\r\n\r\n", "a", requestTimeout},
		"never reads":       {whole, "", replyTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			listener := make(pipes)
			go func() {
				_ = Serve(t.Context(), listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					if _, err := io.ReadAll(r.Body); err != nil {
						panic(http.ErrAbortHandler)
					}
				}))
			}()
			conn := listener.send(whole)
			defer conn.Close()
			if _, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil { //nolint:bodyclose // it has no body
				t.Fatal(err)
			}
			if c.sends != "" {
				time.Sleep(headerTimeout + time.Second)
				_, _ = io.WriteString(conn, c.sends)
			}
			start := time.Now()
			for range c.cutAfter/time.Second - 1 {
				if time.Sleep(time.Second); c.trickles != "" {
					_, _ = io.WriteString(conn, c.trickles)
				}
			}
			// A pipe takes no deadline once its other end has closed.
			if conn.SetDeadline(time.Time{}) != nil {
				t.Errorf("a client that %s was cut off within %v", name, time.Since(start))
			}
			if time.Sleep(2 * time.Second); conn.SetDeadline(time.Time{}) == nil {
				t.Errorf("a client that %s is still served after %v", name, time.Since(start))
			}
		})
	}
}
