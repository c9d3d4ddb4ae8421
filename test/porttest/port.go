// Package porttest finds a port for a program that cannot choose its own.
package porttest

import (
	"net"
	"testing"
)

// Reserve returns a loopback address that nothing listens on. Until the test ends, Linux gives
// its port to nobody who asks for any free one. A server that names it can listen there, if
// it sets SO_REUSEADDR as most do.
func Reserve(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	// A connection that was accepted keeps the port in use after its listener has closed.
	hold := func(conn net.Conn, err error) {
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { _ = conn.Close() })
	}
	address := listener.Addr().String()
	hold(net.Dial("tcp", address))
	hold(listener.Accept())
	return address
}
