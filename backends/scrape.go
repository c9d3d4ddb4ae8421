package backends

import (
	"github.com/prometheus/client_golang/prometheus"
)

// Nodes, aggregators and consumers count in plain fields, and name their metrics only when
// Prometheus asks. No label names a shard, so a scrape does not grow with their count.

// latencyBounds has six steps to a decade, in seconds. Prometheus' own defaults start at 5 ms,
// above most of what there is to see.
var latencyBounds = [...]float64{
	0.0001, 0.00015, 0.0002, 0.0003, 0.0005, 0.0007,
	0.001, 0.0015, 0.002, 0.003, 0.005, 0.007,
	0.01, 0.015, 0.02, 0.03, 0.05, 0.07,
	0.1, 0.15, 0.2, 0.3, 0.5, 0.7,
	1, 1.5, 2, 3, 5, 7, 10,
}

// LatencyBuckets returns the bounds of every Histogram.
func LatencyBuckets() []float64 { return latencyBounds[:] }

// Histogram counts times, under its owner's lock. The atomic writes of a prometheus.Histogram
// would take 6% of the processor time of a fan-out.
type Histogram struct {
	buckets [len(latencyBounds)]uint64
	count   uint64
	sum     float64
}

// Observe counts one time.
func (h *Histogram) Observe(seconds float64) {
	h.count, h.sum = h.count+1, h.sum+seconds
	for i := range latencyBounds {
		if seconds <= latencyBounds[i] {
			h.buckets[i]++
			return
		}
	}
}

// Scrape takes the values of metrics. Their names get the prefix taillight_.
type Scrape struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

// By returns a Scrape whose values have this label.
func (s Scrape) By(label, value string) Scrape { return Scrape{s.out, prometheus.Labels{label: value}} }

// Counter gives a value that only grows.
func (s Scrape) Counter(name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.CounterValue, value)
}

// Gauge gives a value that can also fall.
func (s Scrape) Gauge(name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.GaugeValue, value)
}

// Histogram gives the times that were counted.
func (s Scrape) Histogram(name, help string, h Histogram) {
	upTo, total := map[float64]uint64{}, uint64(0)
	for i, bound := range latencyBounds {
		total += h.buckets[i]
		upTo[bound] = total
	}
	s.out <- prometheus.MustNewConstHistogram(s.describe(name, help), h.count, h.sum, upTo)
}

func (s Scrape) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("taillight_"+name, help, nil, s.labels)
}

// Scraped is a prometheus.Collector that is one function.
type Scraped func(Scrape)

// Describe promises no metric, since some are absent at times.
func (Scraped) Describe(chan<- *prometheus.Desc) {}

// Collect calls the function.
func (f Scraped) Collect(out chan<- prometheus.Metric) { f(Scrape{out: out}) }
