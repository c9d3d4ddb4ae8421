package api

import (
	"errors"
	"math/rand/v2"
	"net"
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
