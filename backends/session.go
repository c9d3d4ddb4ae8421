package backends

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link"
	"github.com/taillight/taillight/internal/link/wire"
)

const (
	// maxFrameAttempts is more than an aggregator ever puts in one frame.
	maxFrameAttempts = 1 << 15
	// A frame's attempts are taken this many at a time. The same few jobs then serve the
	// whole frame, and stay in the processor's cache.
	attemptsPerStep = replica.DefaultWorkers
)

// session is a node's end of one connection from an aggregator.
type session struct {
	node    *Node
	conn    *link.Conn
	lab     bool // it may change the settings
	nodes   []string
	silence clock.Silence
	pending link.Signal

	// These are of the step in hand, and for the receiver alone.
	arrived []*replica.Job
	scans   []scan // empty, with room for a step's

	writing sync.Mutex // guards out, and is taken before the node's lock
	out     []byte

	// The node's lock guards these.
	source    *replica.Source
	replies   []byte // packed
	setupDone *link.SetupDone
}

// serve answers one connection until it ends or falls silent. Then its attempts are
// cancelled, and any settings that it made are undone.
func (n *Node) serve(conn *link.Conn, hello link.Hello) error {
	lab := n.options.Lab || (n.options.Owner != 0 && n.options.Owner == hello.Caller)
	if err := conn.Write(link.AppendMessage(nil, wire.Welcome, &link.Welcome{Lab: lab})); err != nil {
		return err
	}
	if hello.Peer {
		return n.servePeer(conn)
	}
	s := &session{node: n, conn: conn, lab: lab, nodes: hello.Nodes, pending: link.NewSignal(), source: replica.NewSource(hello.Caller)}
	s.source.Owner, s.scans = s, make([]scan, 0, attemptsPerStep)
	n.step(nil, func(time.Duration) { n.sessions[s] = struct{}{} })

	ctx, stop := context.WithCancel(context.Background())
	var helpers sync.WaitGroup
	helpers.Go(func() {
		for s.pending.Wait(ctx) {
			_ = s.write(true) // if it fails, so does the receiver's read
		}
	})
	helpers.Go(func() {
		s.silence.Await(ctx, link.AggregatorSilence, link.Heartbeat, s.pending.Notify)
		conn.Close()
	})
	err := s.receive()
	n.step(s, s.close)
	conn.End(err)
	stop()
	helpers.Wait()
	return err
}

func (s *session) close(now time.Duration) {
	n := s.node
	delete(n.sessions, s)
	n.scheduler.Abandon(now, s.source)
	if n.holder == s {
		n.holder = nil
		n.scheduler.Configure(now, now, replica.DefaultSettings())
	}
}

// receive reads frames, and writes the replies that are ready after each. So an aggregator
// that reads no replies gets no more work done, and they cannot pile up.
func (s *session) receive() error {
	for {
		kind, body, err := s.conn.Read(wire.MaxFrame)
		if err != nil {
			return err
		}
		s.silence.Break()
		switch kind {
		case wire.Work:
			err = s.takeWork(body)
		case wire.Setup:
			err = s.setUp(body)
		default:
			err = link.Unexpected(kind)
		}
		if err == nil {
			err = s.write(false)
		}
		if err != nil {
			return err
		}
	}
}

// takeWork gives the scheduler a frame's attempts and cancels.
func (s *session) takeWork(frame []byte) (err error) {
	r := wire.NewReader(frame)
	for taken := 0; r.More() && err == nil; taken += attemptsPerStep {
		if taken >= maxFrameAttempts {
			return fmt.Errorf("%w: it has more than %d attempts", wire.ErrMalformed, maxFrameAttempts)
		}
		s.node.step(s, func(now time.Duration) {
			err = s.unpack(now, &r)
			s.keepParts()
		})
	}
	return err
}

// keepParts gives memory of its own to each new part that needs it.
//
// The next read overwrites the frame. A small part that gets a worker now is scanned by this
// goroutine before that read, so it can stay where it is. Any other part may be scanned later,
// or by another goroutine, as soon as the lock is released.
func (s *session) keepParts() {
	for _, j := range s.arrived {
		switch {
		case len(j.Part) > largePart:
			s.conn.Keep()
		case !j.Working():
			j.Part = bytes.Clone(j.Part) // nil if the job has ended
		}
	}
	clear(s.arrived)
	s.arrived = s.arrived[:0]
}

func (s *session) unpack(now time.Duration, r *wire.Reader) error {
	n := s.node
	for r.More() && len(s.arrived) < attemptsPerStep {
		if id, ok := r.Cancel(); ok {
			n.scheduler.Cancel(now, s.source, id)
			continue
		}
		j := n.spares.Take()
		j.Part = r.Attempt(&j.Attempt)
		j.Bytes = len(j.Part)
		switch {
		case r.Err() != nil:
		case j.Attempt.Shard >= replica.MaxShards:
			return fmt.Errorf("%w: shard %d is beyond the %d that a node serves", wire.ErrMalformed, j.Attempt.Shard, replica.MaxShards)
		default:
			s.arrived = append(s.arrived, j)
			n.scheduler.Arrive(now, s.source, j)
		}
	}
	return r.Err()
}

// write sends all that waits for the aggregator. With evenNothing it sends at least a heartbeat.
func (s *session) write(evenNothing bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.node.mu.Lock()
	out := s.out
	if s.node.draining {
		out = wire.AppendFrame(out, wire.Draining, nil)
	}
	if s.setupDone != nil {
		out, s.setupDone = link.AppendMessage(out, wire.SetupDone, s.setupDone), nil
	}
	if len(s.replies) > 0 || evenNothing {
		out, s.replies = wire.AppendFrame(out, wire.Replies, s.replies), wire.Emptied(s.replies)
	}
	s.node.mu.Unlock()
	if s.out = wire.Emptied(out); len(out) == 0 {
		return nil
	}
	return s.conn.Write(out)
}

// setUp applies a lab's settings. Bad ones are refused, and the old ones stay.
func (s *session) setUp(body []byte) error {
	setup, err := link.ParseMessage[link.Setup](body)
	if err != nil {
		return err
	}
	n := s.node
	settings, holder, invalid := replica.DefaultSettings(), (*session)(nil), error(nil)
	if len(setup.Settings) > 0 {
		holder = s
		if invalid = json.Unmarshal(setup.Settings, &settings); invalid == nil {
			invalid = settings.Validate()
		}
	}
	n.step(s, func(now time.Duration) {
		s.setupDone = &link.SetupDone{Version: setup.Version}
		switch {
		case holder == nil && n.holder != s: // nothing of this session's to undo
		case !s.lab:
			s.setupDone.Refusal = "it was started without --lab"
		case n.holder != nil && n.holder.source.Caller() != s.source.Caller():
			s.setupDone.Refusal = "another aggregator's experiment holds it"
		case invalid != nil:
			s.setupDone.Refusal = invalid.Error()
		default:
			n.holder = holder
			n.scheduler.Configure(now, now-setup.Elapsed, settings)
		}
	})
	return nil
}

// servePeer takes another node's news of started twins.
func (n *Node) servePeer(conn *link.Conn) error {
	for {
		kind, body, err := conn.Read(link.MaxStarted)
		if err != nil {
			return err
		}
		if kind != wire.Started {
			return link.Unexpected(kind)
		}
		r := wire.NewReader(body)
		n.step(nil, func(now time.Duration) {
			for r.More() {
				if caller, tie := r.Started(); r.Err() == nil {
					n.scheduler.Untie(now, caller, tie)
				}
			}
		})
		if err := r.Err(); err != nil {
			return err
		}
	}
}
