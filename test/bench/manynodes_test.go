//go:build unix

package bench

import (
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/taillight/taillight/internal/block"
)

// processorTime returns what this process has used so far, in its own code and in the kernel.
func processorTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkManyNodes measures the aggregator's own processor time at 1,000 shards, with no load and for
// requests that come one at a time. The nodes share one other process. Run it with -benchtime 1x.
func BenchmarkManyNodes(b *testing.B) {
	const shards, requests, idleFor = 1000, 100, 3 * time.Second
	blocks := generate(block.Generator{Transactions: shards, InputBytes: 200})
	for _, nodes := range []int{3, 1000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			host := startProcess(b, "nodes", fmt.Sprint("BENCH_COUNT=", nodes))
			list := must(net.Dial("tcp", host.address))
			defer list.Close()
			classify := complete(startAggregator(b, strings.Fields(string(must(io.ReadAll(list)))), shards))
			saturate(b, classify, blocks, 1, requests)

			before := processorTime(b)
			time.Sleep(idleFor)
			idle := (processorTime(b) - before).Seconds() / idleFor.Seconds()

			before, start := processorTime(b), time.Now()
			saturate(b, classify, blocks, 1, requests)
			busy := (processorTime(b) - before).Seconds() - idle*time.Since(start).Seconds()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(idle, "idle-cores")
			b.ReportMetric(1000*busy/requests, "cpu-ms/request")
		})
	}
}
