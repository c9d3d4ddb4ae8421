// Package promhedge exports a hedger's statistics to Prometheus. It is a package of its
// own so that package hedging does not depend on the Prometheus client.
package promhedge

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/taillight/taillight/hedging"
)

// metric is one family of series, read from a value of type S.
type metric[S any] struct {
	name, help string
	valueType  prometheus.ValueType
	value      func(S) float64
}

const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue

var kindMetrics = []metric[hedging.KindStats]{
	{"calls_total", "Calls begun.", counter, func(s hedging.KindStats) float64 { return float64(s.Calls) }},
	{"hedges_sent_total", "Hedges sent.", counter, func(s hedging.KindStats) float64 { return float64(s.Sent) }},
	{"hedges_won_total", "Hedges whose answer was returned.", counter, func(s hedging.KindStats) float64 { return float64(s.Won) }},
	{"hedges_withheld_total", "Hedges that the budget refused when they were due.", counter, func(s hedging.KindStats) float64 { return float64(s.Withheld) }},
	{"failovers_total", "Attempts sent because another had failed.", counter, func(s hedging.KindStats) float64 { return float64(s.Failovers) }},
	{"probes_total", "Extra copies sent to see whether a slow replica has recovered.", counter, func(s hedging.KindStats) float64 { return float64(s.Probes) }},
	{"twins_total", "Second copies of tied calls.", counter, func(s hedging.KindStats) float64 { return float64(s.Twins) }},
	{"delay_seconds", "How long a call without a deadline now waits for its hedge.", gauge, func(s hedging.KindStats) float64 { return s.Delay.Seconds() }},
}

var replicaMetrics = []metric[hedging.ReplicaStats]{
	{"replica_attempts_total", "Attempts sent to the replica.", counter, func(s hedging.ReplicaStats) float64 { return float64(s.Attempts) }},
	{"replica_answers_total", "Attempts that the replica answered, in time to be used or not.", counter, func(s hedging.ReplicaStats) float64 { return float64(s.Answered) }},
	{"replica_failures_total", "Attempts that the replica failed or refused.", counter, func(s hedging.ReplicaStats) float64 { return float64(s.Failed) }},
	{"replica_outstanding", "Attempts that are running on the replica now.", gauge, func(s hedging.ReplicaStats) float64 { return float64(s.Outstanding) }},
	{"replica_expected_latency_seconds", "The latency that is expected of the replica, or 0 if it is not known.", gauge, func(s hedging.ReplicaStats) float64 { return s.Expected.Seconds() }},
	{"replica_share", "The replica's share of the recent first attempts.", gauge, func(s hedging.ReplicaStats) float64 { return s.Share }},
}

var unhedged = metric[uint64]{"unhedged_total", "Calls that were late and got no hedge.", counter, func(calls uint64) float64 { return float64(calls) }}

// New returns a collector for a hedging.Hedger, an httphedge.Transport or a
// grpchedge.Interceptor. Its metrics begin with "hedging_" and have the label hedger=name,
// so several collectors with different names can share a registry. It reads the source
// once for each scrape, and adds nothing to the cost of a call.
func New(name string, source interface{ Stats() hedging.Stats }) prometheus.Collector {
	return &collector{labelValue(name), source.Stats}
}

type collector struct {
	hedger string
	stats  func() hedging.Stats
}

// Describe collects from a hedger that has one kind and one replica, since a new one has none.
func (c *collector) Describe(out chan<- *prometheus.Desc) {
	sample := hedging.Stats{Kinds: map[string]hedging.KindStats{"": {}}, Replicas: map[string]hedging.ReplicaStats{"": {}}}
	prometheus.DescribeByCollect(&collector{c.hedger, func() hedging.Stats { return sample }}, out)
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	stats := c.stats()
	for _, m := range kindMetrics {
		m.collect(out, c.hedger, "kind", stats.Kinds)
	}
	for _, m := range replicaMetrics {
		m.collect(out, c.hedger, "replica", stats.Replicas)
	}
	why := stats.Unhedged
	unhedged.collect(out, c.hedger, "reason", map[string]uint64{
		"not_repeatable": why.NotRepeatable, "nothing_learned": why.NothingLearned,
		"does_not_pay": why.DoesNotPay, "no_budget": why.NoBudget, "no_replica": why.NoReplica,
	})
}

func (m metric[S]) collect(out chan<- prometheus.Metric, hedger, label string, byName map[string]S) {
	desc := prometheus.NewDesc("hedging_"+m.name, m.help, []string{label}, prometheus.Labels{"hedger": hedger})
	// Two names can become one label, and a repeated series would fail the whole scrape.
	sums := make(map[string]float64, len(byName))
	for name, stats := range byName {
		sums[labelValue(name)] += m.value(stats)
	}
	for value, sum := range sums {
		out <- prometheus.MustNewConstMetric(desc, m.valueType, sum, value)
	}
}

// labelValue repairs a name that is not UTF-8, which Prometheus refuses. A kind can come from a request.
func labelValue(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
