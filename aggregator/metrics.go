package aggregator

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/hedging/engine"
)

// metrics counts how requests ended. What they cost is read from the dispatcher's Status.
type metrics struct {
	refused atomic.Int64

	mu                                       sync.Mutex
	latency, hold, queue, work, network      backends.Histogram
	allowed, quarantined, partial, abandoned float64
	missing                                  map[fanout.Cause]float64
}

func (m *metrics) observe(result *fanout.Result, t *fanout.Timing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latency.Observe(t.Elapsed.Seconds())
	if result.Shards.Answered > 0 {
		m.hold.Observe(t.Hold.Seconds())
		m.queue.Observe(t.Queue.Seconds())
		m.work.Observe(t.Work.Seconds())
		m.network.Observe(t.Network.Seconds())
	}
	switch {
	case result.Partial:
		m.partial++
	case result.Verdict == fanout.Allow:
		m.allowed++
	default:
		m.quarantined++
	}
	for _, shard := range result.Shards.Missing {
		m.missing[shard.Cause]++
	}
}

// observeAbandoned counts the time until a caller left. Those are the slowest requests,
// and leaving them out would flatter the tail.
func (m *metrics) observeAbandoned(elapsed time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latency.Observe(elapsed.Seconds())
	m.abandoned++
}

// Register adds the aggregator's metrics to a registry, and those of any local nodes.
func (a *Aggregator) Register(registry prometheus.Registerer) {
	registry.MustRegister(backends.Scraped(a.metrics.scrape), backends.Scraped(a.scrapeStatus))
	if a.local != nil {
		for i, node := range a.local.Nodes {
			node.Register(prometheus.WrapRegistererWith(prometheus.Labels{"node": chaos.NodeName(i)}, registry))
		}
	}
}

func (m *metrics) scrape(s backends.Scrape) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.Histogram("request_seconds", "Time from having a block to having its verdict.", m.latency)
	for stage, times := range map[string]backends.Histogram{"hold": m.hold, "queue": m.queue, "work": m.work, "network": m.network} {
		s.By("stage", stage).Histogram("request_stage_seconds", "Where the time of each request's slowest call went.", times)
	}
	for outcome, n := range map[string]float64{
		"allow": m.allowed, "quarantine": m.quarantined, "partial": m.partial, "refused": float64(m.refused.Load()), "abandoned": m.abandoned,
	} {
		s.By("outcome", outcome).Counter("requests_total", "Requests, by outcome: allow, quarantine, partial, refused, or abandoned by their caller.", n)
	}
	for cause := engine.Deadline; cause <= engine.NotNeeded; cause++ {
		s.By("cause", cause.String()).Counter("missing_shards_total", "Shards that partial answers lacked, by cause.", m.missing[fanout.Cause(cause.String())])
	}
}

func (a *Aggregator) scrapeStatus(s backends.Scrape) {
	status := a.Status()
	t := status.Total
	s.Counter("calls_total", "Calls: one for each shard of each request.", float64(t.Calls))
	s.Counter("hedges_sent_total", "Attempts sent because a call was late.", float64(t.Hedges))
	s.Counter("hedges_won_total", "Hedges that answered first.", float64(t.HedgesWon))
	s.Counter("hedges_withheld_total", "Hedges that the budget refused, at least at first.", float64(t.HedgesWithheld))
	s.Counter("failovers_total", "Attempts sent because another was lost.", float64(t.Failovers))
	s.Counter("probes_total", "Extra copies sent to see whether a slow replica has recovered.", float64(t.Probes))
	s.Counter("ties_sent_total", "Second copies of tied calls.", float64(t.Twins))
	s.Counter("ties_cancelled_total", "Tied copies dropped because their twin started.", float64(t.TiesCancelled))
	s.Counter("work_seconds_total", "Workers' time, as the replicas report it.", t.Work.Seconds())
	s.Counter("wasted_work_seconds_total", "Workers' time spent on attempts that won no call.", t.Wasted.Seconds())
	s.Gauge("hedge_delay_seconds", "The current wait before a hedge.", status.HedgeDelay.Seconds())
	s.Gauge("requests_in_flight", "Requests that wait for their shards.", float64(status.InFlight))
	s.Gauge("admission_limit", "Requests that may be in flight; 0 if there is no limit.", float64(status.AdmissionLimit))
	s.Gauge("outstanding_attempts", "Attempts that their nodes have yet to reply to.", float64(t.Outstanding))
	for state, n := range map[string]int{"closed": status.BreakersClosed, "half_open": status.BreakersHalfOpen, "open": status.BreakersOpen} {
		s.By("state", state).Gauge("breakers", "Replicas, by the state of their breaker.", float64(n))
	}
	nodes := map[bool]float64{}
	for _, up := range status.NodesUp {
		nodes[up]++
	}
	for state, n := range map[string]float64{"up": nodes[true], "down": nodes[false]} {
		s.By("state", state).Gauge("nodes", "Nodes, by whether they take attempts.", n)
	}
}
