package bench

import (
	"context"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/internal/block"
)

func serveNothing(listener net.Listener) error {
	return http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

// serveAlone is `taillight serve` without flags: 20 shards, on three nodes in its own process.
func serveAlone(listener net.Listener) error {
	defer runtime.KeepAlive(make([]byte, 16<<20)) // the command has this ballast too
	a := must(aggregator.New(aggregator.Options{}))
	if err := a.Await(context.Background()); err != nil {
		return err
	}
	return api.NewServer(a, api.Options{}).Serve(context.Background(), listener)
}

var (
	heySeconds  = regexp.MustCompile(`Total:\s+([\d.]+) secs`)
	heyAnswered = regexp.MustCompile(`\[200\]\s+(\d+) responses`)
)

// BenchmarkClassifyOverHTTP posts one block from 32 connections of hey: to a net/http handler that does
// nothing, to the service with its own nodes, and to the service with three node processes. The sides take
// turns, so that a change in the machine's speed affects them alike. Only replies with status 200 count.
// Run it with -benchtime 1x.
func BenchmarkClassifyOverHTTP(b *testing.B) {
	const turns = 5
	if _, err := exec.LookPath("hey"); err != nil {
		b.Skip("the load comes from hey, which is not installed")
	}
	for _, load := range []struct {
		name string
		block.Generator
	}{{"header", block.Generator{}}, {"20-transactions", block.Generator{Transactions: 20, InputBytes: 100}}} {
		b.Run(load.name, func(b *testing.B) {
			body := string(generate(load.Generator)[0].AppendJSON(nil))
			_, nodes := startThree(b, "node")
			servers := []process{
				startProcess(b, "nothing"), startProcess(b, "taillight"),
				startProcess(b, "aggregator", "BENCH_NODES="+strings.Join(nodes, ",")),
			}
			var rates [3]float64
			for turn := range 1 + turns {
				for i, server := range servers {
					if rate := heyRate(server.address, body); turn > 0 { // the first turn warms up
						rates[i] += rate / turns
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(rates[0], "nothing/s")
			b.ReportMetric(rates[1], "taillight/s")
			b.ReportMetric(rates[2], "with-node-processes/s")
			b.ReportMetric(rates[1]/rates[0], "share")
		})
	}
}

// heyRate posts for two seconds, and returns the answers in each second.
func heyRate(address, body string) float64 {
	report := must(exec.Command("hey", "-c", "32", "-z", "2s", "-m", "POST", "-d", body, "http://"+address+"/v1/classify").Output())
	figure := func(pattern *regexp.Regexp) float64 {
		return must(strconv.ParseFloat(string(pattern.FindSubmatch(report)[1]), 64))
	}
	return figure(heyAnswered) / figure(heySeconds)
}
