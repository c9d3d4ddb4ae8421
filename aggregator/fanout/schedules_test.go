package fanout

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link/wire"
)

var schedules = flag.Uint64("schedules", 300, "how many random schedules to run through the state machines")

const ms = time.Millisecond

// TestRandomSchedules runs a Dispatcher and its nodes' Schedulers under random settings,
// delays, losses of nodes, reordering between streams and cancellations. Each schedule
// follows from its seed alone.
func TestRandomSchedules(t *testing.T) {
	var seen engine.Tally
	complete, partial := 0, 0
	for seed := range *schedules {
		w := newWorld(t, seed)
		w.run()
		seen, complete, partial = seen.Plus(w.dispatcher.Status(w.now).Total), complete+w.complete, partial+w.partial
	}
	t.Logf("%d schedules: %d complete and %d partial answers, %+v", *schedules, complete, partial, seen)
	if min(int64(complete), int64(partial), seen.HedgesWon, seen.HedgesWithheld, seen.TiesCancelled, seen.Failovers, seen.Probes) == 0 {
		t.Error("the schedules left some path untried")
	}
}

type world struct {
	t          *testing.T
	seed       uint64
	random     *rand.Rand
	settings   Settings
	now        time.Duration
	events     clock.Timers[func()]
	dispatcher *Dispatcher
	nodes      []*testNode

	open              map[*Classification]*block.Block
	answered          map[[2]uint64]bool // request and shard, as the nodes replied
	complete, partial int
}

type testNode struct {
	scheduler *replica.Scheduler
	source    *replica.Source // nil while its stream is broken
	// Each direction of a stream keeps its order. Different streams do not.
	lastDown time.Duration
	lastUp   [2]time.Duration
}

func (w *world) failf(format string, args ...any) {
	w.t.Fatalf("schedule %d at %v: %s", w.seed, w.now, fmt.Sprintf(format, args...))
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }
func (w *world) oneIn(n int) bool                   { return w.random.IntN(n) == 0 }

func (w *world) at(t time.Duration, event func()) {
	w.events.Set(&clock.Timer[func()]{Owner: event}, t)
}

func (w *world) networkDelay() time.Duration {
	if w.oneIn(30) {
		return w.upTo(80 * ms)
	}
	return w.upTo(ms)
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), open: map[*Classification]*block.Block{}, answered: map[[2]uint64]bool{}}
	w.settings = w.randomSettings()
	if err := w.settings.Validate(Limits{Nodes: 5, Shards: 8}).Err(); err != nil {
		w.failf("%v", err)
	}
	w.dispatcher = New(0, w.settings, w.settings.Cluster.Nodes)
	for i := range w.settings.Cluster.Nodes {
		w.nodes = append(w.nodes, &testNode{scheduler: replica.New()})
		w.nodes[i].scheduler.Configure(0, 0, w.settings.ForNode(i))
		w.connect(i)
	}
	requests, span := uint64(40), 300*ms
	if w.settings.Policy.Preset != "" {
		requests, span = 300, 1500*ms // enough for a replica to be avoided, and then probed
	}
	for number := range requests {
		w.at(w.upTo(span), func() { w.submit(number) })
	}
	for range w.random.IntN(4) {
		w.at(w.upTo(400*ms), func() { w.lose(w.random.IntN(len(w.nodes))) })
	}
	return w
}

func (w *world) randomSettings() Settings {
	some := func(d time.Duration) clock.Duration { return clock.Duration(w.upTo(d) + 1) }
	times := func(d time.Duration) chaos.Distribution {
		return chaos.Distribution{Median: some(d), Sigma: w.random.Float64()}
	}
	const window = clock.Duration(time.Second)
	s := Settings{Seed: w.seed}
	s.Cluster = Cluster{Nodes: 1 + w.random.IntN(5), Shards: 1 + w.random.IntN(8), Workers: 1 + w.random.IntN(3), Queue: w.random.IntN(20)}
	s.Cluster.Replicas = 1 + w.random.IntN(s.Cluster.Nodes)
	s.Chaos.Service = times(5 * ms)
	for _, fault := range []chaos.Fault{
		{Kind: chaos.Slow, Probability: new(0.1), Delay: times(200 * ms)},
		{Kind: chaos.Error, Probability: new(0.1)},
		{Kind: chaos.Error, Node: "a", From: some(100 * ms), Until: window / 5},
		{Kind: chaos.Slow, Node: "a", Delay: times(30 * ms)},
		{Kind: chaos.BlackHole, Node: "a", From: some(300 * ms), Until: window},
		{Kind: chaos.Pause, Every: window / 10, Delay: times(40 * ms), Until: window},
		{Kind: chaos.Background, Share: 0.3, Delay: chaos.Distribution{Median: window / 50}, Until: window},
	} {
		if w.oneIn(3) {
			s.Chaos.Faults = append(s.Chaos.Faults, fault)
		}
	}
	s.Policy = Policy{
		Deadline: clock.Duration(DefaultDeadline), Reserve: clock.Duration(DefaultReserve),
		Cancel: !w.oneIn(5), Failover: w.oneIn(2), Admission: w.oneIn(2), CheckBeforeStart: w.oneIn(2),
	}
	s.Policy.Hedge = []*Hedge{nil, AutoHedge(), {After: After{Time: some(10 * ms)}, Max: 2, Budget: new(0.05)}, {Max: 1}}[w.random.IntN(4)]
	if w.oneIn(2) {
		s.Policy.Tie = &Tie{Delay: some(2 * ms)}
	}
	if w.oneIn(4) {
		s.Policy.ShardDeadline, s.Policy.StageTimeout = some(100*ms), some(100*ms)
	}
	if w.oneIn(6) {
		s.Policy.MinShards = Quota{Share: w.random.Float64()}
	}
	if w.oneIn(2) {
		s.Policy = []Preset{ServicePreset, ServicePreset, LibraryPreset}[w.random.IntN(3)].Settings().Policy
	}
	return s
}

func (w *world) run() {
	for {
		next := min(w.events.Next(), w.dispatcher.Wake())
		for _, n := range w.nodes {
			next = min(next, n.scheduler.Wake())
		}
		if next == clock.Never {
			break
		}
		if w.now = next; w.events.Next() == next {
			w.events.Pop()()
			w.act()
		}
		w.dispatcher.Advance(w.now)
		for _, n := range w.nodes {
			n.scheduler.Advance(w.now)
		}
		w.act()
	}

	status := w.dispatcher.Status(w.now)
	if len(w.open) > 0 || status.InFlight != 0 || status.Total.Outstanding != 0 {
		w.failf("%d requests never ended, and %d attempts never returned", len(w.open), status.Total.Outstanding)
	}
	for i, n := range w.nodes {
		if waiting, busy := n.scheduler.Load(); waiting != 0 || busy != 0 {
			w.failf("node %d is left with %d jobs waiting and %d workers busy", i, waiting, busy)
		}
	}
	if h := w.settings.Policy.Hedge; h != nil && h.Budget != nil && status.Total.Hedges+status.Total.Probes > 50+status.Total.Calls/20 {
		w.failf("%d hedges for %d calls", status.Total.Hedges, status.Total.Calls)
	}
}

func (w *world) submit(number uint64) {
	b, _ := block.Generator{Seed: w.seed, Transactions: 6, InputBytes: 40, PlantedShare: 0.3}.Block(number)
	r := &Classification{Block: b, Number: number, Began: w.now}
	if w.oneIn(5) {
		r.Deadline = w.upTo(100*ms) + 1
	}
	if w.dispatcher.Submit(w.now, r) != nil {
		return
	}
	w.open[r] = b
	if w.oneIn(8) {
		w.at(w.now+w.upTo(20*ms), func() { w.dispatcher.Abandon(w.now, r) })
	}
}

func (w *world) connect(node int) {
	w.nodes[node].source = replica.NewSource(1)
	w.dispatcher.SetHealth(w.now, node, engine.Up)
}

// lose breaks a node's stream. Each end notices in its own time.
func (w *world) lose(node int) {
	n := w.nodes[node]
	source := n.source
	if source == nil {
		return
	}
	n.source = nil
	abandoned, noticed := w.now+w.upTo(50*ms), w.now+w.upTo(250*ms)
	w.at(abandoned, func() { n.scheduler.Abandon(w.now, source) })
	w.at(noticed, func() { w.dispatcher.SetHealth(w.now, node, engine.Down) })
	w.at(max(abandoned, noticed)+w.upTo(100*ms)+1, func() { w.connect(node) })
}

// carry delivers a message on one direction of a node's stream, unless that breaks first.
func (w *world) carry(n *testNode, last *time.Duration, deliver func()) {
	source := n.source
	*last = max(*last+1, w.now+w.networkDelay())
	w.at(*last, func() {
		if source != nil && n.source == source {
			deliver()
		}
	})
}

func (w *world) act() {
	for _, s := range w.dispatcher.Actions.Sends {
		w.send(s)
	}
	for _, a := range w.dispatcher.Actions.Cancels {
		n := w.nodes[a.Node().Number]
		w.carry(n, &n.lastDown, func() { n.scheduler.Cancel(w.now, n.source, a.ID) })
	}
	for _, r := range w.dispatcher.Actions.Finished {
		w.check(r)
	}
	w.dispatcher.Actions.Reset()

	for _, n := range w.nodes {
		actions := &n.scheduler.Actions
		for _, j := range actions.Scans {
			findings, err := j.Part.Scan(int(j.Attempt.Shard), rules.Check)
			w.at(w.now+w.upTo(ms), func() { n.scheduler.Scanned(w.now, j, findings, err) })
		}
		for _, j := range actions.Started {
			if !w.oneIn(10) { // news between nodes can be lost
				w.at(w.now+w.networkDelay(), func() { w.nodes[j.Attempt.TwinNode].scheduler.Untie(w.now, 1, j.Attempt.Tie) })
			}
		}
		for _, j := range actions.Replies {
			w.carry(n, &n.lastUp[j.Attempt.Request%2], func() {
				if j.Reply.Outcome == policy.Answered {
					w.answered[[2]uint64{j.Attempt.Request, uint64(j.Attempt.Shard)}] = true
				}
				w.dispatcher.Reply(w.now, &j.Reply)
			})
		}
		actions.Reset()
	}
}

func (w *world) send(a *engine.Attempt) {
	n, r := w.nodes[a.Node().Number], ClassificationOf(a)
	if w.now >= a.Call.Due || r.walk.finished && r.Ended < w.now {
		w.failf("attempt %d starts after its request is over", a.ID)
	}
	j := &replica.Job{Part: wire.AppendPart(nil, r.Block, int(a.Call.Index), r.Parts())}
	j.Attempt.Stamp(w.now, r.Describe(a, &j.Attempt))
	w.carry(n, &n.lastDown, func() { n.scheduler.Arrive(w.now, n.source, j) })
}

func (w *world) check(r *Classification) {
	b := w.open[r]
	if b == nil {
		w.failf("request %d ended twice", r.Number)
	}
	delete(w.open, r)
	if took := w.now - r.Began; took > DefaultDeadline-w.settings.Policy.Reserve.Std() || (r.Deadline > 0 && took > r.Deadline) {
		w.failf("request %d took %v", r.Number, took)
	}

	result := r.Result(b)
	for shard := range w.settings.Cluster.Shards {
		missing := slices.ContainsFunc(result.Shards.Missing, func(m Missing) bool { return m.Shard == shard && m.Cause != "" })
		if !missing && !w.answered[[2]uint64{r.Number, uint64(shard)}] {
			w.failf("request %d counts shard %d, which never answered", r.Number, shard)
		}
	}
	whole, _ := wire.AppendPart(nil, b, 0, 1).Scan(0, rules.Check)
	switch {
	case result.Partial != (len(result.Shards.Missing) > 0):
		w.failf("request %d is flagged wrongly: %+v", r.Number, result)
	case (result.Verdict == Allow) != (!result.Partial && len(whole) == 0):
		w.failf("request %d has the wrong verdict: %+v", r.Number, result)
	case result.Partial:
		w.partial++
	case !slices.Equal(result.Findings, Merge(b, 1, whole, nil).Findings):
		w.failf("request %d found %v, want %v", r.Number, result.Findings, whole)
	default:
		w.complete++
	}
}
