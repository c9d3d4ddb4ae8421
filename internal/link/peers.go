package link

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link/wire"
)

// maxUntold bounds the bytes of news that wait for one peer. Lost news costs only duplicate work.
const maxUntold = 256 << 10

// MaxStarted is the longest body of a Started frame.
const MaxStarted = 2 * maxUntold

// Peers tells other nodes, directly, which tied copies have started here.
//
// The addresses come from the aggregator, so they are checked against the node's own
// list: a node must not be a way to open connections to anywhere.
type Peers struct {
	allowed []string
	log     *slog.Logger
	ctx     context.Context
	stop    context.CancelFunc
	senders sync.WaitGroup

	mu    sync.Mutex
	known map[string]*peer // nil for an address that is not allowed
}

type peer struct {
	pending Signal
	untold  []byte // packed
}

// NewPeers allows these addresses or, with none, any on loopback.
func NewPeers(allowed []string, log *slog.Logger) *Peers {
	ctx, stop := context.WithCancel(context.Background())
	return &Peers{allowed: allowed, log: log, ctx: ctx, stop: stop, known: map[string]*peer{}}
}

// Close ends the connections.
func (ps *Peers) Close() {
	ps.mu.Lock()
	ps.stop()
	ps.mu.Unlock()
	ps.senders.Wait()
}

func (ps *Peers) allows(address string) bool {
	if len(ps.allowed) > 0 {
		return slices.Contains(ps.allowed, address)
	}
	host, _, _ := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

// Tell never blocks.
func (ps *Peers) Tell(address string, caller, tie uint64) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p, known := ps.known[address]
	if !known && len(ps.known) < replica.MaxNodes && ps.ctx.Err() == nil {
		p = ps.meet(address)
		ps.known[address] = p
	}
	if p != nil && len(p.untold) < maxUntold {
		p.untold = wire.AppendStarted(p.untold, caller, tie)
		p.pending.Notify()
	}
}

func (ps *Peers) meet(address string) *peer {
	if !ps.allows(address) {
		ps.log.Warn("tied copies will not be cancelled on a node that is not in --peers", "node", address)
		return nil
	}
	p := &peer{pending: NewSignal()}
	ps.senders.Go(func() {
		for p.pending.Wait(ps.ctx) {
			p.pending.Notify()
			ps.log.Debug("lost a peer", "node", address, "cause", ps.send(address, p))
			clock.Sleep(ps.ctx, 100*time.Millisecond)
		}
	})
	return p
}

// send connects to a peer, and writes its news until that fails. The news of a peer that
// cannot be reached is dropped.
func (ps *Peers) send(address string, p *peer) error {
	ctx, end := context.WithCancel(ps.ctx)
	defer end()
	conn, _, err := dial(ctx, address, nil, &Hello{Peer: true})
	var frame []byte
	for p.pending.Wait(ctx) {
		ps.mu.Lock()
		frame, p.untold = wire.AppendFrame(frame[:0], wire.Started, p.untold), p.untold[:0]
		ps.mu.Unlock()
		if err == nil {
			err = conn.Write(frame)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
