package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/hedging"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/clock"
)

// sentAttempt is an attempt as both sides can see it. Its time counts from its request's start.
type sentAttempt struct {
	request, number int
	role, node      string
	at              fanout.Millis
}

// The policy that people take home must be the one that they simulated.
func TestTheLibraryAndItsPresetSendTheSameAttempts(t *testing.T) {
	roles := map[string]int{}
	for seed := range uint64(30) {
		settings, arrivals := randomWorld(seed)
		simulated := attemptsSimulated(t, settings, arrivals)
		var library []sentAttempt
		synctest.Test(t, func(t *testing.T) { library = attemptsOfDo(t, settings, arrivals) })

		for _, attempts := range [][]sentAttempt{simulated, library} {
			slices.SortFunc(attempts, func(a, b sentAttempt) int { return cmp.Or(a.request-b.request, a.number-b.number) })
		}
		for i := range min(len(simulated), len(library)) {
			if simulated[i] != library[i] {
				t.Fatalf("seed %d: the simulator sent %+v, where Do sent %+v", seed, simulated[i], library[i])
			}
			roles[library[i].role]++
		}
		if len(simulated) != len(library) {
			t.Fatalf("seed %d: the simulator sent %d attempts, and Do sent %d", seed, len(simulated), len(library))
		}
	}
	if t.Log(roles); min(roles["hedge"], roles["failover"], roles["probe"]) < 50 {
		t.Error("the worlds left some kind of attempt almost untried")
	}
}

// randomWorld returns replicas with delays, errors and stalls, and when the calls begin. No two
// events fall on the same nanosecond, where goroutines could run in either order.
func randomWorld(seed uint64) (fanout.Settings, []time.Duration) {
	random := rand.New(rand.NewPCG(seed, 1))
	upTo := func(d time.Duration) clock.Duration {
		return clock.Duration(d/4) + clock.Duration(random.Int64N(int64(d)))
	}
	times := func(d time.Duration) chaos.Distribution {
		return chaos.Distribution{Median: upTo(d), Sigma: 0.1 + random.Float64()/2}
	}
	const ms = time.Millisecond

	s := fanout.LibraryPreset.Settings()
	s.Seed, s.Policy.Deadline, s.Chaos.Service = seed, upTo(800*ms), times(10*ms)
	s.Cluster.Nodes, s.Cluster.Shards, s.Cluster.Workers = 1+random.IntN(5), 1, 4096
	s.Cluster.Replicas = s.Cluster.Nodes
	for _, fault := range []chaos.Fault{
		{Kind: chaos.Slow, Probability: new(0.08 * random.Float64()), Delay: times(time.Second)},
		{Kind: chaos.Error, Probability: new(0.1 * random.Float64())},
		{Kind: chaos.Slow, Node: "a", Delay: times(40 * ms), From: upTo(500 * ms), Until: upTo(4*time.Second) + clock.Duration(time.Second)},
		{Kind: chaos.Error, Node: chaos.NodeName(s.Cluster.Nodes - 1), From: upTo(500 * ms), Until: clock.Duration(2 * time.Second)},
	} {
		if random.IntN(3) > 0 {
			s.Chaos.Faults = append(s.Chaos.Faults, fault)
		}
	}
	arrivals, gap := make([]time.Duration, 1200), upTo(8*ms).Std()
	for i := 1; i < len(arrivals); i++ {
		arrivals[i] = arrivals[i-1] + 1 + time.Duration(float64(gap)*random.ExpFloat64())
	}
	return s, arrivals
}

func attemptsSimulated(t *testing.T, settings fanout.Settings, arrivals []time.Duration) (sent []sentAttempt) {
	c := newCluster(&settings)
	c.finished = func(r *request) {
		for number, a := range r.Timeline() {
			sent = append(sent, sentAttempt{int(r.Number), number, a.Role, a.Node, a.Sent})
		}
	}
	for i, at := range append(arrivals, time.Hour) {
		for more := true; more; {
			more = c.step(at)
		}
		if i < len(arrivals) {
			if err := c.submit(0, &request{Classification: fanout.Classification{Block: new(block.Block), Number: uint64(i)}}); err != nil {
				t.Fatal(err)
			}
		}
	}
	return sent
}

func attemptsOfDo(t *testing.T, settings fanout.Settings, arrivals []time.Duration) (sent []sentAttempt) {
	var names []string
	nodes := map[string]*chaos.Node{}
	for i := range settings.Cluster.Nodes {
		names = append(names, chaos.NodeName(i))
		nodes[names[i]] = settings.Chaos.On(i, settings.Seed)
	}
	hedger, err := hedging.New(hedging.Settings{InOrder: true}, names...)
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	origin := time.Now()
	for request, at := range arrivals {
		time.Sleep(at - time.Since(origin))
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), settings.Policy.Deadline.Std())
			defer cancel()
			_, _ = hedging.Call[string, int]{Send: func(ctx context.Context, a hedging.Attempt[string]) (int, error) {
				now := time.Since(origin)
				mu.Lock()
				sent = append(sent, sentAttempt{request, a.Number, fmt.Sprint(a.Role), a.Replica, fanout.InMillis(now - at)})
				mu.Unlock()
				return 0, serve(ctx, nodes[a.Replica].Fate(chaos.AttemptKey{Request: uint64(request), Number: a.Number}, now+NetworkDelay))
			}}.Do(ctx, hedger)
		}()
	}
	time.Sleep(time.Hour)
	mu.Lock()
	defer mu.Unlock()
	return sent
}

// serve takes as long as a simulated replica: an answer, or a cancel's acknowledgement, crosses the network twice.
func serve(ctx context.Context, fate chaos.Fate) error {
	if fate.Fails {
		time.Sleep(2 * NetworkDelay)
		return errors.New("failed")
	}
	defer time.Sleep(2 * NetworkDelay)
	select {
	case <-time.After(fate.Planned + fate.Stall):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
