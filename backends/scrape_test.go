package backends

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

func TestAHistogramAgreesWithThatOfPrometheus(t *testing.T) {
	var ours Histogram
	theirs := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "theirs", Buckets: LatencyBuckets()})
	for _, seconds := range append([]float64{0, 0.00011, 0.25, 10.1, 3600}, LatencyBuckets()...) {
		ours.Observe(seconds)
		theirs.Observe(seconds)
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(theirs, Scraped(func(s Scrape) { s.Histogram("ours", "", ours) }))
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got, want := families[0].GetMetric()[0].GetHistogram(), families[1].GetMetric()[0].GetHistogram()
	if want.CreatedTimestamp = nil; got.String() != want.String() {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
