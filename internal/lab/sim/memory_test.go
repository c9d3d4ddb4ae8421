package sim

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/taillight/taillight/internal/lab/load"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/supply"
)

func TestMemoryIsBounded(t *testing.T) {
	const limit = 16 << 20
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"queues that nothing cancels": {"chaos: {faults: [{kind: slow, delay: 1s}]}\npolicy: {cancel: false}", ErrTooLarge},
		"a black hole":                {"chaos: {faults: [{kind: blackhole, shard: 0}]}", ErrTooLarge},
		"a pause":                     {"chaos: {faults: [{kind: pause, delay: 1h}]}", ErrTooLarge},
		"a long deadline":             {"chaos: {service: 1s}\npolicy: {deadline: 1m}", ErrTooLarge},
		"background jobs":             {"chaos: {faults: [&jobs {kind: background, share: 0.9, delay: 1ms}, *jobs]}", ErrTooLarge},
		"a run that keeps up": {
			"chaos: {service: 1ms, faults: [{kind: slow, probability: 0.01, delay: 50ms}, {kind: error, probability: 0.01}]}\n" +
				"policy: {preset: library, cancel: false, min_shards: 95}", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := "cluster: {shards: 100, workers: 1}\nload: {rate: 300, requests: 3000, blocks: {transactions: 0}}\n" + c.text
			s, err := script.Parse("s.yaml", strings.NewReader(text), script.Options{Mode: script.Sim, Set: []string{"cluster.nodes=3"}})
			if err != nil {
				t.Fatal(err)
			}
			v := s.Variants[0]
			blocks, err := supply.Blocks(v.Load, 100, 1)
			if err != nil {
				t.Fatal(err)
			}
			before := heap()
			r := newRun(t.Context(), &v.Settings, load.NewSchedule(v.Load, 1), blocks, func(*result.Sample) {})
			r.maxBytes = limit
			if r.sendAll(time.Minute); !errors.Is(r.err, c.want) {
				t.Errorf("got %v, want %v", r.err, c.want)
			}
			if held := heap() - before; held > limit*3/2 || c.want != nil && held < limit/2 {
				t.Errorf("the run holds %d bytes, under a limit of %d", held, limit)
			}
			if r.runUntil(r.now + time.Minute); c.want == nil && r.held != (holdings{}) {
				t.Errorf("%+v are still counted at the end", r.held)
			}
		})
	}
}

func heap() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}
