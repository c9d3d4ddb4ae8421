package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/test/redistest"
)

func TestConsumersShareTheStream(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	ids := addHeaders(server, 0, 300) // before there is a group
	a, b := startConsumer(t, server.URL, &fakeNodes{}, never), startConsumer(t, server.URL, &fakeNodes{}, never)
	awaitEmpty(t, server)
	ids = append(ids, addHeaders(server, 300, 600)...)
	awaitEmpty(t, server)
	a.stop()
	b.stop()

	wantHeaders(t, server, 0, 600)
	slices.Sort(ids)
	equal(t, "each verdict names its entry", slices.Equal(ids, slices.Sorted(slices.Values(server.Field(VerdictsKey, "entry")))), true)
	for _, name := range []string{"stream_verdicts_total", "stream_latency_seconds"} {
		equal(t, name, metric(t, a.registry, name)+metric(t, b.registry, name), 600)
	}
	equal(t, "waiting", metric(t, a.registry, "quarantine_waiting"), 60)
	equal(t, "the oldest has an age", metric(t, a.registry, "quarantine_oldest_age_seconds") > 0, true)
	equal(t, "names left behind", len(consumerNames(t, server)), 0)
}

func TestBlockFedTwiceGetsTwoVerdicts(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addHeaders(server, 0, 1)
	addHeaders(server, 0, 1)
	startConsumer(t, server.URL, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	equal(t, "verdicts", server.Len(VerdictsKey), 2)
}

func TestDeadConsumersAreTakenOverAndForgotten(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addHeaders(server, 0, 500)
	for range 4 {
		takeAndDie(t, server, 100)
	}
	c := startConsumer(t, server.URL, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, 500)
	equal(t, "takeovers", metric(t, c.registry, "stream_takeovers_total"), 400)
	eventually(t, "only the living are named", func() bool {
		return !slices.ContainsFunc(consumerNames(t, server), func(name string) bool { return name != c.Name() })
	})
}

func TestSlowConsumerThatWasTakenOverAddsNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addHeaders(server, 0, 20)
	nodes, letGo := heldNodes(t)
	slow := startConsumer(t, server.URL, nodes, never)
	eventually(t, "the slow consumer has them all", func() bool { return nodes.calls.Load() == 20 })
	equal(t, "pending", metric(t, slow.registry, "stream_pending"), 20)
	equal(t, "backlog", metric(t, slow.registry, "stream_backlog"), 20)

	startConsumer(t, server.URL, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	letGo()
	slow.stop()
	wantHeaders(t, server, 0, 20)
	equal(t, "the slow consumer's verdicts", metric(t, slow.registry, "stream_verdicts_total"), 0)
}

func TestLostRepliesDoubleAndLoseNothing(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{"of writes": VerdictsKey, "of reads": takeScript.Hash()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			addHeaders(server, 0, 50)
			takeAndDie(t, server, 1) // loads the script
			proxy := server.Proxy()
			proxy.LoseReplies(command, 4)
			c := startConsumer(t, proxy.URL, &fakeNodes{}, quick)
			awaitEmpty(t, server)
			c.stop()
			wantHeaders(t, server, 0, 50)
			equal(t, "replies lost", proxy.Lost.Load(), 4)
		})
	}
}

func TestRestartWithBlocksInHand(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--appendfsync", "always")
	addHeaders(server, 0, 20)
	nodes, letGo := heldNodes(t)
	c := startConsumer(t, server.URL, nodes, never)
	eventually(t, "the consumer has them all", func() bool { return nodes.calls.Load() == 20 })

	server.Kill()
	letGo()
	eventually(t, "the log tells", func() bool { return c.log.has("Redis fails") })
	equal(t, "healthy without Redis", c.Healthy(t.Context()) == nil, false)
	equal(t, "redis_up", metric(t, c.registry, "redis_up"), 0)
	equal(t, "an unknown backlog is absent", metric(t, c.registry, "stream_backlog"), -1)

	server.Restart() // and has forgotten the scripts
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, 20)
	equal(t, "classifications", nodes.calls.Load(), 20)
	eventually(t, "it is healthy", func() bool { return c.Healthy(t.Context()) == nil })
}

func TestVerdictsThatRedisLostAreGivenAgain(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--appendfsync", "always")
	addHeaders(server, 0, 40)
	takeAndDie(t, server, 10)
	rollBack := server.Mark()
	startConsumer(t, server.URL, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	rollBack()
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, 40)
}

func TestVerdictFromBeforeAnEmptyRestartNeverSettlesAnotherBlock(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	old := member{redis: open(t, server.URL), name: "old", keepVerdicts: 10}
	take := func(number int) *entry {
		server.Add(BlocksKey, "1-1", "block", string(header(number).AppendJSON(nil)))
		var entries []entry
		eventually(t, "the entry is taken", func() bool {
			entries, _, _ = old.take(t.Context(), newEntries, 1, batchBytes)
			return len(entries) == 1
		})
		return &entries[0]
	}
	clean := take(8)
	clean.kind, clean.outcome = string(fanout.Allow), []byte(`{"number":8,"verdict":"ALLOW"}`)
	server.RestartEmpty()
	take(9)

	recorded, _, err := old.settle(t.Context(), []*entry{clean})
	must(t, err)
	equal(t, "recorded", len(recorded), 0)
	startConsumer(t, server.URL, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	wantHeaders(t, server, 9, 10)
}

func TestConsumerGoesOnAfterAnEmptyRestart(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addHeaders(server, 0, 10)
	startConsumer(t, server.URL, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	server.RestartEmpty()
	addHeaders(server, 10, 30)
	awaitEmpty(t, server)
	wantHeaders(t, server, 10, 30)
}

func TestBlocksThatStayPartialWaitWithoutBlockingOthers(t *testing.T) {
	t.Parallel()
	const stuck = freshEntries + staleEntries + 100 // more than a consumer can hold
	server := redistest.Start(t)
	var healed atomic.Bool
	var tries [stuck]atomic.Int64
	nodes := &fakeNodes{hook: func(_ context.Context, b *block.Block) (bool, error) {
		if b.Number >= stuck {
			return false, nil
		}
		tries[b.Number].Add(1)
		return !healed.Load(), nil
	}}
	addHeaders(server, 0, stuck+20)
	c := startConsumer(t, server.URL, nodes, quick)
	eventually(t, "the others have verdicts", func() bool { return server.Len(VerdictsKey) >= 20 })
	for i := range tries {
		eventually(t, "every block is tried again and again", func() bool { return tries[i].Load() >= 4 })
	}
	wantHeaders(t, server, stuck, stuck+20)
	equal(t, "set aside", server.Len(SetAsideKey), 0)
	equal(t, "retries are counted", metric(t, c.registry, "stream_retries_total") >= 3*stuck, true)

	healed.Store(true)
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, stuck+20)
}

func TestAConsumerThatIsMostlyFullOfSlowBlocksTakesNewOnes(t *testing.T) {
	t.Parallel()
	const slow, fast = freshEntries - 10, 50
	server := redistest.Start(t)
	addHeaders(server, 0, slow)
	gate, letGo := context.WithCancel(t.Context())
	nodes := &fakeNodes{hook: func(_ context.Context, b *block.Block) (bool, error) {
		if b.Number < slow {
			<-gate.Done()
		}
		return false, nil
	}}
	startConsumer(t, server.URL, nodes, never)
	eventually(t, "the slow blocks are in hand", func() bool { return nodes.calls.Load() == slow })
	addHeaders(server, slow, slow+fast)
	eventually(t, "the others have verdicts", func() bool { return server.Len(VerdictsKey) == fast })
	letGo()
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, slow+fast)
}

// A verdict with many findings is some 10 KB, and a script holds up all of Redis.
func TestLongVerdictsAreWrittenInSmallerBatches(t *testing.T) {
	const size = 10 << 10
	c := &Consumer{judged: make(chan *entry, batchEntries)}
	long := &entry{outcome: make([]byte, size)}
	for range batchEntries {
		c.judged <- long
	}
	equal(t, "verdicts in a batch", len(c.fill([]*entry{long})), batchBytes/size+1)
}

func TestPartialAnswersAndRefusalsAreRetriedOnTheSpot(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	nodes := &fakeNodes{}
	nodes.hook = func(context.Context, *block.Block) (bool, error) {
		if nodes.calls.Load() == 1 {
			return false, aggregator.ErrRefused
		}
		return nodes.calls.Load() == 2, nil
	}
	addHeaders(server, 0, 1)
	c := startConsumer(t, server.URL, nodes, never)
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, 1)
	equal(t, "retries", metric(t, c.registry, "stream_retries_total"), 2)
}

func TestConsumerWithoutNodesLeavesEntriesToOthers(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	nodes := &fakeNodes{}
	nodes.down.Store(true)
	c := startConsumer(t, server.URL, nodes, quick)
	addHeaders(server, 0, 100)
	other := startConsumer(t, server.URL, &fakeNodes{}, never)
	awaitEmpty(t, server)
	other.stop()
	equal(t, "classifications without nodes", nodes.calls.Load(), 0)
	equal(t, "healthy", c.Healthy(t.Context()) == nil, false)

	nodes.down.Store(false)
	addHeaders(server, 100, 110)
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, 110)
}

func TestUnreadableEntriesAreSetAsideWhole(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	good := string(header(0).AppendJSON(nil))
	var many []string
	for i := range 10_000 {
		many = append(many, "field", strconv.Itoa(i))
	}
	rows := []struct {
		reason string
		fields []string
	}{
		{"field v is not 1", []string{"block", good, "v", fakeKey()}},
		{"no field named block", []string{"Block", good}},
		{"no field named block", many},
		{"more than one field", []string{"block", good, "block", "{}"}},
		{"there is no block", []string{"block", ""}},
		{"gas_used", []string{"block", `{"number":1,"gas_limit":1,"extra_data":"0x","gas_used":"` + fakeKey() + `"}`}},
		{"", []string{"block", "\xff\x00" + fakeKey()}},
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = server.Add(BlocksKey, "*", row.fields...)
	}
	server.Add(BlocksKey, "*", "source", "another client", "block", good, "v", "1")
	c := startConsumer(t, server.URL, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	c.stop()

	wantHeaders(t, server, 0, 1)
	equal(t, "counted", metric(t, c.registry, "stream_set_aside_total"), float64(len(rows)))
	equal(t, "the log repeats the key", c.log.has(fakeKey()), false)
	entries, reasons := server.Field(SetAsideKey, "entry"), server.Field(SetAsideKey, "reason")
	blocks, others := server.Field(SetAsideKey, "block"), server.Field(SetAsideKey, "fields")
	for i, row := range rows {
		at := slices.Index(entries, ids[i])
		if reason := reasons[at]; reason == "" || !strings.Contains(reason, row.reason) || strings.Contains(reason, fakeKey()) {
			t.Errorf("row %d: the reason is %q, want one with %q and no key", i, reason, row.reason)
		}
		var kept []string
		if others[at] != "" {
			must(t, json.Unmarshal([]byte(others[at]), &kept))
		}
		if row.fields[0] == "block" {
			kept = append([]string{"block", blocks[at]}, kept...)
		}
		equal(t, fmt.Sprintf("row %d is kept whole", i), slices.Equal(kept, row.fields), true)
	}
}

func TestEntriesDeletedWhilePendingAreAccountedFor(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	ids := addHeaders(server, 0, 5)
	takeAndDie(t, server, 5)
	must(t, server.Client.XDel(t.Context(), BlocksKey, ids[4]).Err())
	must(t, server.Client.XTrimMinID(t.Context(), BlocksKey, ids[1]).Err())

	c := startConsumer(t, server.URL, &fakeNodes{}, quick)
	eventually(t, "nothing is pending", func() bool { return metric(t, c.registry, "stream_pending") == 0 })
	wantHeaders(t, server, 1, 4)
	aside := server.Field(SetAsideKey, "entry")
	equal(t, "set aside", len(aside) == 2 && slices.Contains(aside, ids[0]) && slices.Contains(aside, ids[4]), true)
	equal(t, "the reason", server.Field(SetAsideKey, "reason")[0], defects["deleted"])
}

func TestLargeBlocksAreTakenOnlyAsTheyFit(t *testing.T) {
	t.Parallel()
	const scale = 1024 // the real sizes would take seconds
	server := redistest.Start(t)
	largest := fmt.Sprintf("%-*s", block.MaxBytes/scale, header(0).AppendJSON(nil))
	addHeaders(server, 0, 2) // small ones first, so that the next are read together
	for range 10 {
		server.Add(BlocksKey, "*", "block", largest)
	}
	server.Add(BlocksKey, "*", "block", largest+" ")
	nodes, letGo := heldNodes(t)
	c := startConsumer(t, server.URL, nodes, never, func(c *Consumer) {
		c.maxBlock, c.freshRoom = block.MaxBytes/scale, newRoom(freshEntries, freshBytes/scale)
	})
	eventually(t, "the room is full", func() bool { return nodes.calls.Load() >= 2+2 })
	time.Sleep(retryPause)
	equal(t, "blocks in hand", metric(t, c.registry, "stream_pending"), 2+2)

	letGo()
	awaitEmpty(t, server)
	equal(t, "verdicts", server.Len(VerdictsKey), 2+10)
	equal(t, "the reason", server.Field(SetAsideKey, "reason")[0], block.ErrTooLarge.Error())
}

func TestStoppingFinishesWhatIsInHandAndTakesNoMore(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addHeaders(server, 0, freshEntries+10)
	nodes, letGo := heldNodes(t)
	ctx, stop := context.WithCancel(t.Context())
	var consumer sync.WaitGroup
	consumer.Go(func() { NewConsumer(open(t, server.URL), nodes, never).Run(ctx) })
	eventually(t, "the room is full", func() bool { return nodes.calls.Load() == freshEntries })
	stop()
	letGo()
	consumer.Wait()
	wantHeaders(t, server, 0, freshEntries)
	equal(t, "left in the stream", server.Len(BlocksKey), 10)
	equal(t, "pending", server.Client.XPending(t.Context(), BlocksKey, Group).Val().Count, 0)
}

func TestStoppingDoesNotWaitForEverForAFrozenRedis(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addHeaders(server, 0, 5)
	proxy := server.Proxy()
	nodes, letGo := heldNodes(t)
	c := startConsumer(t, proxy.URL+"?read_timeout=1h", nodes, never, func(c *Consumer) { c.drain = 10 * time.Millisecond })
	eventually(t, "the consumer has them all", func() bool { return nodes.calls.Load() == 5 })
	defer proxy.Freeze()()
	letGo()
	c.stop()
	startConsumer(t, server.URL, &fakeNodes{}, quick)
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, 5)
}

func TestOnlyOldVerdictsAreTrimmed(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addHeaders(server, 0, 600)
	startConsumer(t, server.URL, &fakeNodes{}, ConsumerOptions{KeepVerdicts: 50})
	awaitEmpty(t, server)
	if n := server.Len(VerdictsKey); n < 50 || n > 150 {
		t.Errorf("%d verdicts are kept, want 50 or a few more", n)
	}
	equal(t, "the review list", server.Len(ReviewKey), 60)
}

func TestNothingIsAcknowledgedWhileVerdictsCannotBeWritten(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	must(t, server.Client.Set(t.Context(), VerdictsKey, "in the way", 0).Err())
	addHeaders(server, 0, 10)
	c := startConsumer(t, server.URL, &fakeNodes{}, never)
	eventually(t, "the log tells", func() bool { return c.log.has("WRONGTYPE") })
	awaitUnhealthy(t, c, "WRONGTYPE") // the sweep for stale entries may have logged it before any other read
	must(t, server.Client.Del(t.Context(), VerdictsKey).Err())
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, 10)
}

func TestConsumerDrainsARedisThatIsFull(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	addHeaders(server, 0, 10)
	must(t, server.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	startConsumer(t, server.URL, &fakeNodes{}, never)
	awaitEmpty(t, server)
	wantHeaders(t, server, 0, 10)
}

func TestRealVerdictsRepeatNoSecret(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, err := aggregator.New(aggregator.Options{Shards: 4})
	must(t, err)
	t.Cleanup(a.Close)
	b := header(0)
	b.Inputs = [][]byte{[]byte("key=" + fakeKey())}
	server.Add(BlocksKey, "*", "block", string(b.AppendJSON(nil)))
	startConsumer(t, server.URL, a, quick)
	awaitEmpty(t, server)
	for _, key := range []string{VerdictsKey, ReviewKey} {
		text := server.Field(key, "result")[0]
		if !strings.Contains(text, "secret.aws_key") || repeatsKey(text) {
			t.Errorf("%s holds %s", key, text)
		}
	}
}
