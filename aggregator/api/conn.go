package api

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/taillight/taillight/internal/link"
)

// quickListener makes a small request cheaper: its reads and writes take the same short way as
// the link's frames, and its deadlines cost no timer.
type quickListener struct{ net.Listener }

func (l quickListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newLazyConn(link.Direct(socket)), nil
}

// lazyConn is a connection whose deadlines are cheap to move.
type lazyConn struct {
	net.Conn
	reads, writes lazyDeadline
}

func newLazyConn(conn net.Conn) *lazyConn {
	c := &lazyConn{Conn: conn}
	c.reads.apply, c.writes.apply = conn.SetReadDeadline, conn.SetWriteDeadline
	return c
}

func (c *lazyConn) SetReadDeadline(t time.Time) error  { return c.reads.set(t) }
func (c *lazyConn) SetWriteDeadline(t time.Time) error { return c.writes.set(t) }
func (c *lazyConn) SetDeadline(t time.Time) error {
	return errors.Join(c.reads.set(t), c.writes.set(t))
}

func (c *lazyConn) Close() error {
	c.reads.stop()
	c.writes.stop()
	return c.Conn.Close()
}

// lazyDeadline tells the socket of a deadline only once it has passed. net/http moves its deadlines
// several times for each request, and each move would start or stop a timer. This one timer is
// only ever brought forward. When it fires, it looks at the deadline that holds by then.
type lazyDeadline struct {
	apply func(time.Time) error

	mu            sync.Mutex
	wanted, armed time.Time // zero for none
	timer         *time.Timer
	passed        bool // as far as the socket knows
	stopped       bool
}

func (d *lazyDeadline) set(t time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wanted = t
	return d.update()
}

func (d *lazyDeadline) fire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.armed = time.Time{}
	_ = d.update() // it fails only on a closed socket, where nobody waits
}

func (d *lazyDeadline) update() error {
	if d.stopped {
		return net.ErrClosed
	}
	if !d.wanted.IsZero() && (d.armed.IsZero() || d.wanted.Before(d.armed)) {
		left := time.Until(d.wanted)
		if left <= 0 {
			d.passed = true
			return d.apply(d.wanted)
		}
		if d.armed = d.wanted; d.timer == nil {
			d.timer = time.AfterFunc(left, d.fire)
		} else {
			d.timer.Reset(left)
		}
	}
	if !d.passed {
		return nil
	}
	d.passed = false
	return d.apply(time.Time{})
}

func (d *lazyDeadline) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped = true; d.timer != nil {
		d.timer.Stop()
	}
}
