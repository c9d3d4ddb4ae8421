// Package link connects an aggregator to its nodes, and nodes to each other, with
// length-prefixed frames on TCP.
package link

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link/wire"
)

// The wait before a new connection grows from the first of these to the last.
const (
	firstRetry = 20 * time.Millisecond
	lastRetry  = 500 * time.Millisecond
)

// ErrNotLab says that a node, or an aggregator, accepts no change of settings.
var ErrNotLab error = refusal("not a lab: it was started without --lab")

// Options configures a Link.
type Options struct {
	Node   int      // which of the Nodes to link to
	Nodes  []string // the addresses of all, so that the node can find an attempt's twin
	Caller uint64   // names this aggregator instance
	Log    *slog.Logger
	// Pipe, if set, connects to a node in this process, in place of its address.
	Pipe func() net.Conn
	// OnHealth and OnReplies run on the link's goroutines. Attempts may be sent from Up
	// until Down, and no reply to them comes after Down. The slice is reused.
	OnHealth  func(engine.Health)
	OnReplies func([]wire.Reply)
}

// Link is an aggregator's connection to one node. It reconnects by itself.
type Link struct {
	options     Options
	small, bulk lane
	stop        context.CancelFunc
	done        chan struct{}
	cause       atomic.Pointer[error] // of being down

	mu       sync.Mutex // is held until the node has answered a Setup
	up       *contact   // nil while the link is down
	settings []byte     // nil for the node's defaults
	origin   time.Duration
}

// contact is one life of a link, from its connections' greetings until either fails.
type contact struct {
	conn    *Conn // of the small lane
	lab     bool  // the node takes settings
	answers chan SetupDone
	ended   <-chan struct{}
}

// Dial starts linking to a node, and keeps at it until Close.
func Dial(options Options) *Link {
	ctx, stop := context.WithCancel(context.Background())
	l := &Link{options: options, stop: stop, done: make(chan struct{})}
	l.small.pending, l.bulk.pending = NewSignal(), NewSignal()
	go l.run(ctx)
	return l
}

// Close ends the link and waits for its goroutines.
func (l *Link) Close() {
	l.stop()
	<-l.done
}

// Err says why the link is down. It is nil while the link is up, and until a first try has failed.
func (l *Link) Err() error {
	if cause := l.cause.Load(); cause != nil {
		return fmt.Errorf("node %s: %w", l.address(), *cause)
	}
	return nil
}

// Send queues an attempt or a cancel. It never blocks, even when the node is frozen.
func (l *Link) Send(a *Outgoing) {
	if a.Bulk {
		l.bulk.push(a)
	} else {
		l.small.push(a)
	}
}

// Configure gives the node settings that took effect at origin or, for nil, its
// defaults, and waits for its answer. A node that is down gets them when it returns.
func (l *Link) Configure(settings *replica.Settings, origin time.Duration) error {
	var encoded []byte
	if settings != nil {
		var err error
		if encoded, err = json.Marshal(settings); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.settings, l.origin = encoded, origin; l.up == nil {
		return nil
	}
	if err := l.setUp(l.up); err != nil {
		return fmt.Errorf("node %s: %w", l.address(), err)
	}
	return nil
}

// setUp sends the settings, and returns any refusal of them. If the contact ends first, the next
// one sends them again.
func (l *Link) setUp(c *contact) error {
	if l.settings != nil && !c.lab {
		return ErrNotLab
	}
	_ = c.conn.Write(AppendMessage(nil, wire.Setup, &Setup{Settings: l.settings, Elapsed: clock.Now() - l.origin})) // if it fails, the contact ends
	select {
	case done := <-c.answers:
		if done.Refusal != "" {
			return refusal("it refuses the lab's settings: " + done.Refusal)
		}
	case <-c.ended:
	}
	return nil
}

func (l *Link) address() string { return l.options.Nodes[l.options.Node] }

func (l *Link) run(ctx context.Context) {
	defer close(l.done)
	var logged error
	retries := backoff.ExponentialBackOff{InitialInterval: firstRetry, Multiplier: 2, MaxInterval: lastRetry}
	for {
		wasUp, err := l.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		l.cause.Store(&err)
		if wasUp {
			retries.Reset()
		}
		// Of the failed tries, the log gets the first, and each new refusal.
		if wasUp || logged == nil || errors.As(err, new(refusal)) && !errors.Is(err, logged) {
			l.options.Log.Warn("node is down", "node", l.address(), "cause", err)
			logged = err
		}
		clock.Sleep(ctx, retries.NextBackOff())
	}
}

// connect opens both lanes and serves them until either fails.
func (l *Link) connect(parent context.Context) (wasUp bool, err error) {
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	var running sync.WaitGroup
	c := &contact{answers: make(chan SetupDone, 1), ended: ctx.Done()}
	for _, ln := range []*lane{&l.bulk, &l.small} {
		running.Go(func() {
			ln.silence.Await(ctx, nodeSilence, Heartbeat, ln.pending.Notify)
			end(fmt.Errorf("silent for %v", nodeSilence))
		})
		conn, welcome, err := dial(ctx, l.address(), l.options.Pipe, &Hello{Caller: l.options.Caller, Nodes: l.options.Nodes})
		if err != nil {
			end(err)
			break
		}
		c.conn, c.lab = conn, welcome.Lab
		// When a write fails, the read fails too, and says better why.
		running.Go(func() { ln.send(ctx, conn, l.options.OnReplies) })
		running.Go(func() { end(l.receive(ln, conn, c.answers)) })
	}

	if err := l.join(ctx, c); err != nil {
		end(err)
		running.Wait()
		return false, context.Cause(ctx)
	}
	l.cause.Store(nil)
	l.options.OnHealth(engine.Up)
	l.options.Log.Info("node is up", "node", l.address())
	running.Wait()
	l.options.OnHealth(engine.Down)
	l.leave()
	return true, context.Cause(ctx)
}

// join marks the link up, once the node has taken any settings that are in force. A node
// that refuses them stays out, or an experiment would measure it without its chaos.
func (l *Link) join(ctx context.Context, c *contact) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.settings != nil && ctx.Err() == nil {
		err = l.setUp(c)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		l.up = c
	}
	return err
}

func (l *Link) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up = nil
	l.small.discard()
	l.bulk.discard()
}

// receive reads a lane's frames until one is bad or the connection ends.
func (l *Link) receive(ln *lane, conn *Conn, answers chan<- SetupDone) error {
	var replies []wire.Reply
	for {
		kind, body, err := conn.Read(wire.MaxFrame)
		if errors.Is(err, io.EOF) {
			return errors.New("it closed the connection")
		} else if err != nil {
			return err
		}
		ln.silence.Break()
		switch {
		case kind == wire.Replies:
			r := wire.NewReader(body)
			for replies = replies[:0]; r.More(); {
				replies = append(replies, r.Reply())
			}
			if err = r.Err(); err == nil && len(replies) > 0 {
				l.options.OnReplies(replies)
			}
		case kind == wire.Draining:
			l.options.OnHealth(engine.Draining)
		case kind == wire.SetupDone && ln == &l.small && len(answers) == 0:
			var done SetupDone
			if done, err = ParseMessage[SetupDone](body); err == nil {
				answers <- done
			}
		default:
			err = Unexpected(kind)
		}
		if err != nil {
			return err
		}
	}
}
