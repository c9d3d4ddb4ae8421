package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/taillight/taillight/internal/link/wire"
)

const (
	// maxGreeting bounds a Hello, which lists up to a thousand addresses, and a Welcome.
	maxGreeting = 512 << 10
	// farewell is how long a connection that is refused may take to read the reason.
	farewell = time.Second
)

// Hello is the first frame to a node.
type Hello struct {
	// Peer marks another node, which sends only Started frames.
	Peer bool `json:"peer,omitempty"`
	// Caller names the aggregator instance.
	Caller uint64 `json:"caller,omitempty"`
	// Nodes are the addresses that an attempt's TwinNode points into.
	Nodes []string `json:"nodes,omitempty"`
}

// Welcome is the node's answer to a Hello.
type Welcome struct {
	// Lab says that this caller may change the settings.
	Lab bool `json:"lab"`
}

// Setup changes a lab node's settings until the next Setup or the end of the connection.
type Setup struct {
	// Version comes back in the answer. An aggregator that sends one Setup at a time needs none.
	Version uint64 `json:"version"`
	// Settings are a scheduler's. Without them, the defaults return.
	Settings json.RawMessage `json:"settings,omitempty"`
	// Elapsed is the time since the settings took effect, for a node that joins late.
	Elapsed time.Duration `json:"elapsed"`
}

// SetupDone is the node's answer to a Setup.
type SetupDone struct {
	Version uint64 `json:"version"`
	Refusal string `json:"refusal,omitempty"`
}

// Message is the body of a frame that is rare enough to travel as JSON.
type Message interface {
	Hello | Welcome | Setup | SetupDone
}

// AppendMessage appends a message as a frame.
func AppendMessage[M Message](dst []byte, kind wire.Kind, message *M) []byte {
	body, _ := json.Marshal(message) // no field of a Message can fail
	return wire.AppendFrame(dst, kind, body)
}

// ParseMessage reads a frame's body. The message does not alias it.
func ParseMessage[M Message](body []byte) (message M, err error) {
	if err := json.Unmarshal(body, &message); err != nil {
		return message, fmt.Errorf("%w: %w", wire.ErrMalformed, err)
	}
	return message, nil
}

// Unexpected is the error for a frame that has no place where it came.
func Unexpected(kind wire.Kind) error {
	return fmt.Errorf("%w: kind %d is not expected here", wire.ErrMalformed, kind)
}

// refusal is a reason for having no link that another try will not change.
type refusal string

func (r refusal) Error() string { return string(r) }

// Conn is a TCP connection that carries frames. One goroutine at a time may read it, and any may write.
type Conn struct {
	socket net.Conn
	writer io.Writer
	frames *wire.FrameReader
}

func newConn(socket net.Conn) *Conn {
	quick := Direct(socket)
	return &Conn{socket, quick, wire.NewFrameReader(quick)}
}

// dial connects to a node, through the pipe if there is one, and greets it. The connection closes
// when ctx ends, which it must, also after an error. The address is resolved afresh, since a
// container that restarts can come back with another.
func dial(ctx context.Context, address string, pipe func() net.Conn, hello *Hello) (_ *Conn, _ Welcome, err error) {
	var socket net.Conn
	if pipe != nil {
		socket = pipe()
	} else if socket, err = (&net.Dialer{Timeout: nodeSilence}).DialContext(ctx, "tcp", address); err != nil {
		return nil, Welcome{}, err
	}
	c := newConn(socket)
	context.AfterFunc(ctx, c.Close)
	if err := c.greetNode(); err != nil {
		return nil, Welcome{}, err
	}
	if err := c.Write(AppendMessage(nil, wire.Hello, hello)); err != nil {
		return nil, Welcome{}, err
	}
	welcome, err := expect[Welcome](c, wire.Welcome)
	return c, welcome, err
}

// expect reads the first frame of a connection.
func expect[M Message](c *Conn, want wire.Kind) (message M, err error) {
	kind, body, err := c.Read(maxGreeting)
	if err != nil {
		return message, err
	}
	if kind != want {
		return message, Unexpected(kind)
	}
	return ParseMessage[M](body)
}

// Read returns the next frame, whose body may have up to limit bytes. The next Read
// overwrites the body, unless Keep is called first. A Goodbye comes back as an error.
func (c *Conn) Read(limit int) (wire.Kind, []byte, error) {
	kind, body, err := c.frames.Next(limit)
	if kind == wire.Goodbye {
		return 0, nil, refusal(fmt.Sprintf("it ended the connection: %.300q", body))
	}
	return kind, body, err
}

// Keep gives the body of the last frame to the caller.
func (c *Conn) Keep() { c.frames.Keep() }

// Write sends whole frames. It blocks while the other end does not read.
func (c *Conn) Write(frames []byte) error {
	_, err := c.writer.Write(frames)
	return err
}

// Close ends the connection, and any Read or Write that waits.
func (c *Conn) Close() { _ = c.socket.Close() }

// End closes the connection after a Read. If the cause is a bad frame, it first tells the other end.
func (c *Conn) End(cause error) {
	if errors.Is(cause, wire.ErrMalformed) {
		c.lastWords(wire.AppendFrame(nil, wire.Goodbye, []byte(cause.Error())))
	}
	c.Close()
}

// lastWords writes a reason, and gives the other end a moment to read it. Closing a socket
// with unread bytes would reset the connection, and the reason could be lost.
func (c *Conn) lastWords(reason []byte) {
	_ = c.socket.SetDeadline(time.Now().Add(farewell))
	if tcp, ok := c.socket.(*net.TCPConn); c.Write(reason) == nil && ok {
		_ = tcp.CloseWrite()
		_, _ = io.Copy(io.Discard, tcp)
	}
}
