package stream

import (
	"context"
	"crypto/sha1"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/test/redistest"
)

func realNodes(t *testing.T) *aggregator.Aggregator {
	t.Helper()
	a, err := aggregator.New(aggregator.Options{Shards: 4})
	must(t, err)
	t.Cleanup(a.Close)
	return a
}

func TestABlockThatComesAgainIsReviewedOnce(t *testing.T) {
	t.Parallel()
	server, nodes := redistest.Start(t), realNodes(t)
	c := startConsumer(t, server.URL, nodes, never)
	store, _, _ := startStore(t, server.URL)
	// Each block comes by both ways: through the stream, and from serve.
	send := func(hash, payload string) {
		b := &block.Block{Number: 7, Hash: hash, ExtraData: []byte(payload)}
		server.Add(BlocksKey, "*", "block", string(b.AppendJSON(nil)))
		result, err := nodes.Complete(t.Context(), b)
		must(t, err)
		must(t, store.Quarantine(t.Context(), b, result))
		awaitEmpty(t, server)
	}
	send("0xab", fakeKey())
	send("0xAB", fakeKey())
	equal(t, "on the list", server.Len(ReviewKey), 1)

	_, err := c.redis.Release(t.Context(), []string{"0xab"}, "revoked", "me")
	must(t, err)
	send("0xab", fakeKey())
	equal(t, "on the list after its release", server.Len(ReviewKey), 0)
	release := server.Client.XRange(t.Context(), ReleasesKey, "-", "+").Val()[0].ID
	equal(t, "the last verdict names the release", slices.Equal(server.Field(VerdictsKey, "release"), []string{"", "", release}), true)

	for want, other := range [][2]string{
		{"0xab", "key=" + fakeKey()}, // another finding
		{"0xcd", fakeKey()},
		{"", fakeKey()},
		{"", fakeKey()[:19] + "Z"}, // another secret, though its masked finding is the same
	} {
		send(other[0], other[1])
		send(other[0], other[1])
		equal(t, fmt.Sprint("on the list after other block ", want), server.Len(ReviewKey), want+1)
	}

	must(t, server.Client.Del(t.Context(), ReviewKey).Err())
	send("0xcd", fakeKey())
	equal(t, "on the list after it was deleted without a release", server.Len(ReviewKey), 1)
}

func TestALongReviewListIsIndexedInSteps(t *testing.T) {
	t.Parallel()
	const listed = 4500
	server := redistest.Start(t)
	server.Add(ReviewKey, "*", "result", "not JSON")
	for number := range listed {
		server.Add(ReviewKey, "*", "result", fmt.Sprintf(`{"number":%d,"hash":"0x%04[1]x","findings":[]}`, number))
	}
	addHeaders(server, listed-1, listed+10)
	startConsumer(t, server.URL, &fakeNodes{}, never)
	awaitEmpty(t, server)
	equal(t, "verdicts", server.Len(VerdictsKey), 11)
	equal(t, "on the list", server.Len(ReviewKey), 1+listed+1)
}

// Redis cannot run on a virtual clock, so XCLAIM makes the entry as old as a patient call can get.
func TestTakeoverLeavesAConsumerItsWholeDeadline(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	ids := addHeaders(server, 0, 1)
	takeAndDie(t, server, 1)
	other := NewConsumer(open(t, server.URL), &fakeNodes{}, ConsumerOptions{})
	takenAfter := func(idle time.Duration) int {
		must(t, server.Client.Do(context.Background(), "XCLAIM", BlocksKey, Group, "slow", 0, ids[0], "IDLE", idle.Milliseconds()).Err())
		entries, _, err := other.take(t.Context(), firstEntry, 1, batchBytes)
		must(t, err)
		return len(entries)
	}
	equal(t, "taken at the end of the deadline", takenAfter(fanout.PatientDeadline+retryFor), 0)
	equal(t, "taken after 15 s", takenAfter(15*time.Second), 1)
}

func TestANumberNeverReleasesTwoBlocksWhoseMaskedFindingsLookAlike(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	for _, key := range []string{fakeKey(), fakeKey()[:19] + "Z"} {
		server.Add(BlocksKey, "*", "block", string((&block.Block{Number: 77, ExtraData: []byte(key)}).AppendJSON(nil)))
	}
	c := startConsumer(t, server.URL, realNodes(t), never)
	awaitEmpty(t, server)
	// Nothing says whether entries without a hash or a digest are about one block.
	hold(t, server, quarantined(78, "", "secret.jwt"))
	hold(t, server, quarantined(78, "", "secret.jwt"))
	hold(t, server, quarantined(79, "0xaa", "secret.jwt"))
	hold(t, server, quarantined(80, "0xaa", "secret.jwt"))
	for _, name := range []string{"77", "78", "0xaa"} {
		if _, err := c.redis.Release(t.Context(), []string{name}, "fine", "me"); err == nil || !strings.Contains(err.Error(), "names different blocks") {
			t.Errorf("releasing %s gave %v", name, err)
		}
	}
	equal(t, "releases", server.Len(ReleasesKey), 0)
}

func TestLargeBlockNumbersStayApart(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	c := startConsumer(t, server.URL, &fakeNodes{}, never)
	send := func(numbers ...uint64) {
		for _, number := range numbers {
			server.Add(BlocksKey, "*", "block", string((&block.Block{Number: number, GasUsed: 1}).AppendJSON(nil)))
		}
		awaitEmpty(t, server)
	}
	numbers := []uint64{1 << 53, 1<<53 + 1, math.MaxUint64 - 1, math.MaxUint64}
	send(slices.Concat(numbers, numbers)...)
	equal(t, "on the list", server.Len(ReviewKey), 4)
	_, err := c.redis.Release(t.Context(), []string{"9007199254740993"}, "fine", "me")
	must(t, err)
	send(numbers...)
	equal(t, "on the list after a release", server.Len(ReviewKey), 3)
	equal(t, "released", results(t, server, ReleasesKey)[0].Number, 1<<53+1)
}

// Format 1 has indexes in which block 2^53+1 stands under the number 2^53.
func TestAnIndexOfRoundedNumbersIsNotTrusted(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	id := server.Add(ReleasesKey, "*", "v", "1", "result", `{"number":9007199254740993,"hash":"0xaa","findings":[]}`)
	rounded := sha1.Sum([]byte(`["9007199254740992","0xaa"]`))
	must(t, server.Client.HSet(t.Context(), indexKey, "released", id, fmt.Sprintf("released %x", rounded), id).Err())
	for _, number := range []uint64{1 << 53, 1<<53 + 1} {
		server.Add(BlocksKey, "*", "block", string((&block.Block{Number: number, Hash: "0xaa", GasUsed: 1}).AppendJSON(nil)))
	}
	startConsumer(t, server.URL, &fakeNodes{}, never)
	awaitEmpty(t, server)
	equal(t, "the review list", outcomes(t, server, ReviewKey), "9007199254740992Q")
}
