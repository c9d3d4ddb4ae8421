package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link/wire"
)

// Handler serves a connection that has said Hello, until a Read fails. It begins with a Welcome.
type Handler func(*Conn, Hello) error

// Server is a node's end of the link. It accepts connections, and turns strangers away.
type Server struct {
	handle  Handler
	log     *slog.Logger
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex // also keeps goroutines from starting during Close
	quietUntil time.Duration
}

// NewServer returns a server that is ready to Serve.
func NewServer(handle Handler, log *slog.Logger) *Server {
	ctx, stop := context.WithCancel(context.Background())
	return &Server{handle: handle, log: log, ctx: ctx, stop: stop}
}

// Serve accepts connections until Close, and then returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	if !s.start(listener, func() { <-s.ctx.Done() }) {
		return nil
	}
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.start(socket, func() { s.serve(newConn(socket)) })
		case s.ctx.Err() != nil:
			return nil //nolint:nilerr // Close has closed the listener
		case errors.Is(err, net.ErrClosed):
			return err
		default: // such as too many open files, which passes
			s.warn("cannot accept a connection", listener.Addr(), err)
			clock.Sleep(s.ctx, lastRetry)
		}
	}
}

// Pipe returns a connection to the server that stays in memory, for a caller in this process.
func (s *Server) Pipe() net.Conn {
	near, far := net.Pipe()
	s.start(far, func() { s.serve(newConn(far)) })
	return near
}

// start runs work on a goroutine that Close waits for, and closes its socket afterwards.
// After Close it only closes the socket, and returns false.
func (s *Server) start(socket io.Closer, work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		_ = socket.Close()
		return false
	}
	s.running.Go(func() {
		defer socket.Close()
		work()
	})
	return true
}

// Close ends every connection, and waits for the handlers.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}

func (s *Server) serve(c *Conn) {
	defer context.AfterFunc(s.ctx, c.Close)()
	hello, err := c.accept()
	if err == nil {
		err = s.handle(c, hello)
	}
	if errors.Is(err, wire.ErrMalformed) || errors.As(err, new(refusal)) {
		s.warn("refused a connection", c.socket.RemoteAddr(), err)
	}
	c.End(err)
}

// accept takes a caller's greeting and its Hello.
func (c *Conn) accept() (Hello, error) {
	_ = c.socket.SetDeadline(time.Now().Add(AggregatorSilence)) // if this fails, so does the read
	if err := c.greetCaller(); err != nil {
		return Hello{}, err
	}
	hello, err := expect[Hello](c, wire.Hello)
	if err != nil {
		return hello, err
	}
	if len(hello.Nodes) > replica.MaxNodes {
		return hello, fmt.Errorf("%w: a hello names at most %d nodes", wire.ErrMalformed, replica.MaxNodes)
	}
	return hello, c.socket.SetDeadline(time.Time{})
}

// warn logs only now and then, since a caller that is refused tries again and again.
func (s *Server) warn(what string, address net.Addr, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := clock.Now(); now >= s.quietUntil {
		s.quietUntil = now + 10*time.Second
		s.log.Warn(what, "address", address.String(), "cause", cause)
	}
}
