package stream

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/test/redistest"
)

var eventually = redistest.Eventually

// quick takes over soon, so that tests need not wait.
var quick = ConsumerOptions{Takeover: 100 * time.Millisecond}

// never takes nothing over while a test runs.
var never = ConsumerOptions{Takeover: time.Hour}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func open(tb testing.TB, url string) *Redis {
	tb.Helper()
	r, _ := openLogged(tb, url)
	return r
}

func openLogged(tb testing.TB, url string) (*Redis, *logText) {
	tb.Helper()
	log := new(logText)
	r, err := Open(url, slog.New(slog.NewTextHandler(log, nil)))
	must(tb, err)
	tb.Cleanup(r.Close)
	return r, log
}

type logText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logText) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logText) has(text string) bool { return strings.Contains(l.String(), text) }

// running is a consumer that runs until it is stopped, or its test ends.
type running struct {
	*Consumer
	registry *prometheus.Registry
	log      *logText
	stop     func()
}

func startConsumer(tb testing.TB, url string, classifier Classifier, options ConsumerOptions, changes ...func(*Consumer)) *running {
	tb.Helper()
	r, log := openLogged(tb, url)
	c := &running{Consumer: NewConsumer(r, classifier, options), registry: prometheus.NewPedanticRegistry(), log: log}
	c.Register(c.registry)
	for _, change := range changes {
		change(c.Consumer)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var all sync.WaitGroup
	all.Go(func() { c.Run(ctx) })
	c.stop = func() {
		cancel()
		all.Wait()
	}
	tb.Cleanup(c.stop)
	return c
}

// metric returns the sum of a metric's series, counting a histogram's samples, or -1 if
// it is absent.
func metric(tb testing.TB, registry *prometheus.Registry, name string) float64 {
	tb.Helper()
	families, err := registry.Gather()
	must(tb, err)
	for _, family := range families {
		if family.GetName() == "taillight_"+name {
			sum := 0.0
			for _, m := range family.GetMetric() {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
			return sum
		}
	}
	return -1
}

// fakeNodes applies only the gas rule, after a hook that can hold a block up or spoil its answer.
type fakeNodes struct {
	hook  func(ctx context.Context, b *block.Block) (partial bool, err error)
	down  atomic.Bool
	calls atomic.Int64
}

func (f *fakeNodes) Status() fanout.Status { return fanout.Status{Ready: !f.down.Load()} }

func (f *fakeNodes) Classify(ctx context.Context, b *block.Block, _ aggregator.Query) (*fanout.Result, error) {
	f.calls.Add(1)
	result := &fanout.Result{Number: b.Number, Hash: b.Hash, Verdict: fanout.Allow}
	var err error
	if f.hook != nil {
		result.Partial, err = f.hook(ctx, b)
	}
	if result.Partial || b.GasUsed > b.GasLimit {
		result.Verdict = fanout.Quarantine
	}
	return result, err
}

// heldNodes answer nothing until they are let go.
func heldNodes(t *testing.T) (nodes *fakeNodes, letGo func()) {
	gate, letGo := context.WithCancel(t.Context())
	return &fakeNodes{hook: func(context.Context, *block.Block) (bool, error) {
		<-gate.Done()
		return false, nil
	}}, letGo
}

// header is a block that is over its gas limit if its number ends in 9.
func header(number int) *block.Block {
	return &block.Block{Number: uint64(number), Hash: fmt.Sprintf("0x%04x", number), GasUsed: uint64(number % 10), GasLimit: 8}
}

// addHeaders appends blocks as another client would, without a version.
func addHeaders(server *redistest.Server, from, to int) (ids []string) {
	for number := from; number < to; number++ {
		ids = append(ids, server.Add(BlocksKey, "*", "block", string(header(number).AppendJSON(nil))))
	}
	return ids
}

func results(tb testing.TB, server *redistest.Server, key string) []fanout.Result {
	tb.Helper()
	texts := server.Field(key, "result")
	all := make([]fanout.Result, len(texts))
	for i, text := range texts {
		must(tb, json.Unmarshal([]byte(text), &all[i]))
	}
	return all
}

func awaitEmpty(tb testing.TB, server *redistest.Server) {
	tb.Helper()
	eventually(tb, "the input stream is empty", func() bool { return server.Len(BlocksKey) == 0 })
}

// wantHeaders checks that headers from..to-1 have one right verdict each, and that nothing else has.
func wantHeaders(tb testing.TB, server *redistest.Server, from, to int) {
	tb.Helper()
	all := results(tb, server, VerdictsKey)
	slices.SortFunc(all, func(a, b fanout.Result) int { return int(a.Number) - int(b.Number) })
	equal(tb, "verdicts", len(all), to-from)
	quarantined := 0
	for i, result := range all {
		want := fanout.Allow
		if (from+i)%10 == 9 {
			want, quarantined = fanout.Quarantine, quarantined+1
		}
		if int(result.Number) != from+i || result.Verdict != want || result.Partial {
			tb.Fatalf("block %d should be %s, got %+v", from+i, want, result)
		}
	}
	equal(tb, "blocks on the review list", server.Len(ReviewKey), quarantined)
}

func consumerNames(tb testing.TB, server *redistest.Server) (names []string) {
	tb.Helper()
	consumers, err := server.Client.XInfoConsumers(tb.Context(), BlocksKey, Group).Result()
	must(tb, err)
	for _, consumer := range consumers {
		names = append(names, consumer.Name)
	}
	return names
}

// takeAndDie takes entries as a consumer that is then killed.
func takeAndDie(tb testing.TB, server *redistest.Server, count int) {
	tb.Helper()
	dead := member{redis: open(tb, server.URL), name: memberName(), keepVerdicts: DefaultKeepVerdicts}
	entries, _, err := dead.take(tb.Context(), newEntries, count, batchBytes)
	must(tb, err)
	equal(tb, "entries taken", len(entries), count)
}

// repeatsKey reports whether text holds the secret part of fakeKey, plainly or in hex.
func repeatsKey(text string) bool {
	secret := fakeKey()[4:]
	return strings.Contains(text, secret) || strings.Contains(text, hex.EncodeToString([]byte(secret)))
}

func fakeKey() string { return "AKIA" + strings.Repeat("Q7", 8) }
