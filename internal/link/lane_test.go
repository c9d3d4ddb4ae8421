package link

import (
	"bytes"
	"testing"
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link/wire"
)

func TestPeersAreOnlyTheListedOnesOrLoopback(t *testing.T) {
	open, listed := &Peers{}, &Peers{allowed: []string{"node-b:9000"}}
	for address, want := range map[string][2]bool{
		"127.0.0.1:9000": {true, false}, "[::1]:9000": {true, false}, "localhost:9000": {true, false},
		"node-b:9000": {false, true}, "node-b:9001": {}, "localhost.example:9000": {}, "192.0.2.1:9000": {}, "": {},
	} {
		if got := [2]bool{open.allows(address), listed.allows(address)}; got != want {
			t.Errorf("%q: allowed by default and when listed: %v, want %v", address, got, want)
		}
	}
}

func bodyOf(t *testing.T, frame []byte) wire.Reader {
	t.Helper()
	kind, body, err := wire.NewFrameReader(bytes.NewReader(frame)).Next(wire.MaxFrame)
	if kind != wire.Work || err != nil {
		t.Fatalf("a frame of kind %d: %v", kind, err)
	}
	return wire.NewReader(body)
}

func TestFramesAreBoundedKeepOrderAndCarryTheTimeLeft(t *testing.T) {
	large := new(Payload)
	large.Set(&block.Block{ExtraData: make([]byte, frameTarget)})
	frame, rest, _ := pack(nil, []Outgoing{
		{AttemptHeader: wire.AttemptHeader{ID: 1}, Payload: large, Shards: 1, Deadline: clock.Now() + time.Hour},
		{AttemptHeader: wire.AttemptHeader{ID: 2}, Payload: large, Shards: 1},
		{AttemptHeader: wire.AttemptHeader{ID: 2}},
	})
	var first wire.AttemptHeader
	r := bodyOf(t, frame)
	r.Attempt(&first)
	if len(rest) != 2 || r.More() || first.Remaining > time.Hour || first.Remaining < 59*time.Minute {
		t.Errorf("the first frame has %+v, and leaves %d attempts", first, len(rest))
	}

	large.Withdraw()
	frame, _, withdrawn := pack(frame[:0], rest)
	r = bodyOf(t, frame)
	if id, _ := r.Cancel(); id != 2 || r.More() || len(withdrawn) != 1 || withdrawn[0].ID != 2 || withdrawn[0].Outcome != policy.Cancelled {
		t.Errorf("a withdrawn block sent %d bytes, and gave %+v", len(frame), withdrawn)
	}
}

func TestBulkAttemptsDoNotQueueBeforeSmallOnes(t *testing.T) {
	l := &Link{small: lane{pending: NewSignal()}, bulk: lane{pending: NewSignal()}}
	l.Send(&Outgoing{Bulk: true})
	l.Send(&Outgoing{})
	if len(l.small.queue) != 1 || len(l.bulk.queue) != 1 {
		t.Errorf("%d attempts wait on the small lane and %d on the bulk lane", len(l.small.queue), len(l.bulk.queue))
	}
}
