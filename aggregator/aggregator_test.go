package aggregator

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends"
	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link"
	"github.com/taillight/taillight/internal/link/wire"
)

// These tests run real nodes, over TCP and in memory. Their deadlines and stalls are long, so that
// nothing depends on the speed of the machine.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var tenTransactions = &block.Block{Inputs: make([][]byte, 10)}

func start(t *testing.T, options Options) *Aggregator {
	t.Helper()
	options.Deadline = fanout.MaxDeadline
	a, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Close)
	eventually(t, "every node is up", func() bool { return !slices.Contains(a.Status().NodesUp, false) })
	return a
}

// overBoth runs a test with local nodes that are reached in memory, and with some on sockets.
func overBoth(t *testing.T, test func(*testing.T, *Aggregator)) {
	t.Run("in memory", func(t *testing.T) { test(t, start(t, Options{})) })
	t.Run("over TCP", func(t *testing.T) { test(t, start(t, Options{Lab: true})) })
}

// startNode serves a node at an address; port 0 picks a free one.
func startNode(t *testing.T, address string, options backends.NodeOptions) (node *backends.Node, at string) {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	if node, err = backends.NewNode(options); err != nil {
		t.Fatal(err)
	}
	go func() { _ = node.Serve(listener) }()
	t.Cleanup(node.Close)
	return node, listener.Addr().String()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// changed returns the baseline, with a long deadline, changed by some JSON.
func changed(t *testing.T, changes string) fanout.Settings {
	t.Helper()
	settings := fanout.BaselineSettings()
	settings.Policy.Deadline = clock.Duration(fanout.MaxDeadline)
	if err := json.Unmarshal([]byte(changes), &settings); err != nil {
		t.Fatal(err)
	}
	return settings
}

func configure(t *testing.T, a *Aggregator, changes string) {
	t.Helper()
	if err := a.Configure(changed(t, changes)); err != nil {
		t.Fatal(err)
	}
}

// classify sends request number 0, whose shard 0 goes first to node a, and then to b.
func classify(t *testing.T, a *Aggregator, b *block.Block) *fanout.Result {
	t.Helper()
	result, err := a.Classify(t.Context(), b, Query{Timeline: true, Lab: &LabMark{Measured: true}})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// classifyApart starts a classification, and returns once its attempts are out.
func classifyApart(ctx context.Context, t *testing.T, a *Aggregator) <-chan *fanout.Result {
	t.Helper()
	before, done := a.Status().Total.Calls, make(chan *fanout.Result, 1)
	go func() {
		result, _ := a.Classify(ctx, tenTransactions, Query{Lab: &LabMark{Measured: true}})
		done <- result
	}()
	eventually(t, "the request is in flight", func() bool { return a.Status().Total.Calls > before })
	return done
}

func settled(t *testing.T, a *Aggregator) engine.Tally {
	t.Helper()
	eventually(t, "every attempt has returned", func() bool { return a.Status().Total.Outstanding == 0 })
	return a.Status().Measured.Tally
}

const stallOnA = `{"faults": [{"kind": "slow", "node": "a", "delay": {"median": "1h"}}]}`

func TestCompleteVerdictsAreTheSameUnderEveryPolicyAndShardCount(t *testing.T) {
	overBoth(t, checkVerdictsAgree)
}

func checkVerdictsAgree(t *testing.T, a *Aggregator) {
	var blocks []*block.Block
	for number := range uint64(10) {
		b, _ := block.Generator{Transactions: 40, InputBytes: 80, PlantedShare: 0.7}.Block(number)
		blocks = append(blocks, b)
	}
	crowded := &block.Block{Inputs: slices.Repeat([][]byte{[]byte(strings.Repeat("-", 5) + "BEGIN")}, 3*wire.MaxFindings)}
	blocks = append(blocks, crowded)

	var want []*fanout.Result
	for _, changes := range []string{
		`{"cluster": {"shards": 1}}`,
		`{"cluster": {"shards": 1000}}`,
		`{"cluster": {"shards": 7}, "policy": {"hedge": {"after": "0s", "max": 2}}}`,
		`{"cluster": {"shards": 20, "workers": 1}, "policy": {"tie": {"delay": "0s"}, "hedge": "auto"}}`,
		`{"policy": {"failover": true, "breaker": true}, "chaos": {"faults": [{"kind": "error", "node": "b"}]}}`,
	} {
		configure(t, a, changes)
		for i, b := range blocks {
			got := classify(t, a, b)
			got.Shards, got.Timing, got.Timeline = fanout.Shards{}, nil, nil
			if len(want) == i {
				want = append(want, got)
			}
			if got.Partial || !reflect.DeepEqual(got, want[i]) {
				t.Errorf("%s: block %d gave %+v, want %+v", changes, i, got, want[i])
			}
		}
	}
	if last := want[len(want)-1]; len(last.Findings) != wire.MaxFindings || last.Findings[99].Where != "transactions[99].input" {
		t.Errorf("a crowded block has %d findings", len(last.Findings))
	}
}

func TestTheLargestBlockIsScannedToItsEnd(t *testing.T) {
	input := append(make([]byte, block.MaxBytes-10), strings.Repeat("-", 5)+"BEGIN"...)
	overBoth(t, func(t *testing.T, a *Aggregator) {
		result := classify(t, a, &block.Block{Inputs: [][]byte{input}})
		if result.Partial || len(result.Findings) != 1 || result.Findings[0].Offset != block.MaxBytes-10 {
			t.Errorf("got %+v", result)
		}
	})
}

func TestLocalNodesOpenPortsOnlyInALab(t *testing.T) {
	for _, lab := range []bool{false, true} {
		address := start(t, Options{Lab: lab}).local.Addresses[0]
		if _, _, err := net.SplitHostPort(address); (err == nil) != lab {
			t.Errorf("with Lab %v, a node has the address %q", lab, address)
		}
	}
}

func TestAHedgeWinsAndTheLoserFreesItsWorker(t *testing.T) {
	a := start(t, Options{})
	configure(t, a, `{"cluster": {"shards": 1}, "policy": {"hedge": {"after": "250ms"}}, "chaos": `+stallOnA+`}`)
	result := classify(t, a, tenTransactions)
	spans := result.Timeline
	if result.Verdict != fanout.Allow || len(spans) != 2 || spans[1].Node != "b" || spans[1].Role != "hedge" || spans[1].Fate != "won" || spans[1].Sent < 250 {
		t.Fatalf("got %+v", result)
	}
	if cost := settled(t, a); cost.Hedges != 1 || cost.HedgesWon != 1 || cost.ExtraStarts != 1 {
		t.Errorf("it cost %+v", cost)
	}
}

// With cancel off and both copies stalled, only the other node can have dropped the twin.
func TestTheReplicaThatStartsDropsItsTwinDirectly(t *testing.T) {
	for name, c := range map[string]struct {
		peers   []string
		dropped int64
	}{"on loopback, by default": {nil, 1}, "but only among its peers": {[]string{"127.0.0.1:1"}, 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, first := startNode(t, "127.0.0.1:0", backends.NodeOptions{Lab: true, Peers: c.peers})
			_, second := startNode(t, "127.0.0.1:0", backends.NodeOptions{Lab: true})
			a := start(t, Options{Nodes: []string{first, second}})
			configure(t, a, `{"cluster": {"shards": 1, "replicas": 2}, "policy": {"tie": {"delay": "1s"}, "cancel": false}, "chaos": `+stallOnA+`}`)
			classifyApart(t.Context(), t, a)
			eventually(t, "the twin has returned", func() bool {
				cost := a.Status().Measured
				return cost.Twins == 1 && cost.Outstanding == 1
			})
			if got := a.Status().Measured.TiesCancelled; got != c.dropped {
				t.Errorf("%d twins were dropped, want %d", got, c.dropped)
			}
		})
	}
}

func TestACallerThatLeavesCancelsItsAttempts(t *testing.T) {
	a := start(t, Options{})
	configure(t, a, `{"chaos": `+stallOnA+`}`)
	ctx, leave := context.WithCancel(t.Context())
	done := classifyApart(ctx, t, a)
	if leave(); <-done != nil {
		t.Error("a caller that left got a result")
	}
	settled(t, a)
	if got := gather(t, a.Register); got["taillight_request_seconds"] != 1 || got["taillight_requests_total"] != 1 {
		t.Errorf("the request is missing from the metrics: %v", got)
	}
}

func TestALostNodeIsFailedOverAndGetsItsSettingsBack(t *testing.T) {
	node, first := startNode(t, "127.0.0.1:0", backends.NodeOptions{Lab: true})
	other, second := startNode(t, "127.0.0.1:0", backends.NodeOptions{Lab: true})
	a := start(t, Options{Nodes: []string{first, second}})
	configure(t, a, `{"cluster": {"shards": 1, "replicas": 2}, "policy": {"failover": true}, "chaos": `+stallOnA+`}`)
	done := classifyApart(t.Context(), t, a)
	if node.Close(); (<-done).Verdict != fanout.Allow {
		t.Error("the call did not move to the other node")
	}

	other.Close()
	eventually(t, "no node is up", func() bool { return !a.Status().Ready })
	result := classify(t, a, tenTransactions)
	if want := []fanout.Missing{{Shard: 0, Cause: "unavailable"}}; result.Verdict != fanout.Quarantine || !slices.Equal(result.Shards.Missing, want) {
		t.Errorf("with no node: %+v", result)
	}

	startNode(t, second, backends.NodeOptions{}) // it would answer, without the lab's chaos
	startNode(t, first, backends.NodeOptions{Lab: true})
	time.Sleep(time.Second) // both links have retried by now
	eventually(t, "the node is back", func() bool { return a.Status().Ready })
	result, _ = a.Classify(t.Context(), tenTransactions, Query{Deadline: 100 * time.Millisecond})
	if want := []fanout.Missing{{Shard: 0, Cause: fanout.CauseDeadline}}; !slices.Equal(result.Shards.Missing, want) || a.Status().NodesUp[1] {
		t.Errorf("a node came back without the settings: %+v", result)
	}
}

func TestADrainingNodeFinishesItsWorkAndGetsNoMore(t *testing.T) {
	node, address := startNode(t, "127.0.0.1:0", backends.NodeOptions{Lab: true})
	a := start(t, Options{Nodes: []string{address}})
	configure(t, a, `{"cluster": {"replicas": 1}, "chaos": {"service": {"median": "300ms"}}}`)
	done := classifyApart(t.Context(), t, a)
	eventually(t, "the node has the attempts", func() bool { return gather(t, node.Register)["taillight_node_busy_workers"] == fanout.DefaultShards })
	node.Drain(t.Context())
	if result := <-done; result.Partial || a.Status().Ready {
		t.Errorf("ready %v, and the request in flight got %+v", a.Status().Ready, result)
	}
}

func TestBadSettingsAreRefusedAndTheOldOnesStay(t *testing.T) {
	a := start(t, Options{})
	configure(t, a, `{"cluster": {"shards": 5}}`)
	bad := changed(t, `{"cluster": {"shards": 1001}, "policy": {"deadline": "200ms", "hedge": {"after": "250ms"}}}`)
	bad.Policy.Hedge.After.Percentile = 101
	const want = "cluster.shards (1001) must be from 1 to 1000; policy.hedge.after (250ms) must be below policy.deadline (200ms); " +
		"policy.hedge.after (101) must be from 1 to 99.9"
	if err := a.Configure(bad); err == nil || err.Error() != want {
		t.Errorf("got  %v\nwant %s", err, want)
	}
	if got := classify(t, a, tenTransactions).Shards.Total; got != 5 {
		t.Errorf("%d shards are in force", got)
	}
	for _, after := range []string{"p101", "pNaN", "p0", "soon"} {
		if err := new(fanout.After).UnmarshalText([]byte(after)); err == nil {
			t.Errorf("%s was accepted", after)
		}
	}
}

func TestOnlyALabTakesSettingsAndFromOneAggregatorAtATime(t *testing.T) {
	_, strict := startNode(t, "127.0.0.1:0", backends.NodeOptions{})
	one := changed(t, `{"cluster": {"replicas": 1}, "chaos": `+stallOnA+`}`)
	if err := start(t, Options{Nodes: []string{strict}}).Configure(one); !errors.Is(err, link.ErrNotLab) {
		t.Errorf("a node that is no lab gave %v", err)
	}

	stranger := start(t, Options{Nodes: start(t, Options{Lab: true}).local.Addresses})
	if err := stranger.Configure(one); !errors.Is(err, link.ErrNotLab) {
		t.Errorf("another aggregator's own nodes gave %v", err)
	}

	_, lab := startNode(t, "127.0.0.1:0", backends.NodeOptions{Lab: true})
	holder, other := start(t, Options{Nodes: []string{lab}}), start(t, Options{Nodes: []string{lab}})
	if err := holder.Configure(one); err != nil {
		t.Fatal(err)
	}
	if err := other.Configure(one); err == nil || !strings.Contains(err.Error(), "another aggregator") {
		t.Errorf("a second aggregator got %v", err)
	}
	// The holder dies with its stall in force, and the node must shake that off by itself.
	done := classifyApart(t.Context(), t, other)
	if holder.Close(); (<-done).Verdict != fanout.Allow {
		t.Error("the stall outlived its aggregator")
	}
}

func TestARequestCostsOneGoroutineWhateverTheShardCount(t *testing.T) {
	a := start(t, Options{})
	configure(t, a, `{"cluster": {"shards": 1000}, "chaos": {"service": {"median": "1h"}}}`)
	before := runtime.NumGoroutine()
	for range 10 {
		classifyApart(t.Context(), t, a)
	}
	if grown := runtime.NumGoroutine() - before; grown > 30 {
		t.Errorf("10 requests of 1,000 calls took %d goroutines", grown)
	}
}

func TestBadNodeListsAreRefused(t *testing.T) {
	for want, nodes := range map[string][]string{"listed twice": {"127.0.0.1:1", "127.0.0.1:1"}, "not an address": {"localhost"}} {
		if _, err := New(Options{Nodes: nodes}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", nodes, err)
		}
	}
}

func TestRetryUntilCompleteRetriesWithinBounds(t *testing.T) {
	partial := &fanout.Result{Partial: true, Shards: fanout.Shards{Total: 2, Missing: []fanout.Missing{{Shard: 1, Cause: "error"}}}}
	for name, c := range map[string]struct {
		partials, refusals, wantCalls int
		wantErr                       error
	}{
		"a partial answer is tried again": {partials: 2, wantCalls: 3},
		"a refusal costs no try":          {refusals: 20, wantCalls: 21},
		"it gives up in the end":          {partials: 100, wantCalls: patientTries, wantErr: ErrIncomplete},
		"also when always refused":        {refusals: 1 << 30, wantCalls: int(maxPatience/refusalPause) + 1, wantErr: ErrIncomplete},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			result, err := RetryUntilComplete(t.Context(), func() (*fanout.Result, error) {
				if calls++; calls <= c.refusals {
					return nil, ErrRefused
				} else if calls <= c.partials {
					return partial, nil
				}
				return &fanout.Result{}, nil
			})
			if calls != c.wantCalls || !errors.Is(err, c.wantErr) || result == partial {
				t.Errorf("%s: %d calls gave %+v, %v", name, calls, result, err)
			}
		})
	}
}

// gather returns each metric's value, summed over its series.
func gather(t *testing.T, register func(prometheus.Registerer)) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	register(registry)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			values[family.GetName()] += m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return values
}

func TestMetricsCountAcrossChangesOfSettings(t *testing.T) {
	a := start(t, Options{})
	for range 2 {
		configure(t, a, `{"cluster": {"shards": 1}, "policy": {"hedge": {"after": "250ms"}}, "chaos": `+stallOnA+`}`)
		classify(t, a, tenTransactions)
		settled(t, a)
	}
	got := gather(t, a.Register)
	for name, want := range map[string]float64{
		"taillight_request_seconds": 2, "taillight_request_stage_seconds": 8, "taillight_hedges_sent_total": 2,
		"taillight_hedges_won_total": 2, "taillight_hedge_delay_seconds": 0.25, "taillight_node_attempts_total": 4,
		"taillight_node_busy_workers": 0, "taillight_nodes": 3,
	} {
		if value, ok := got[name]; !ok || value != want {
			t.Errorf("%s is %v, want %v", name, value, want)
		}
	}
}
