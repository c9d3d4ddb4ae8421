package backends

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/link/wire"
)

// nodeMetrics counts a node's replies.
type nodeMetrics struct {
	queue, work Histogram
	attempts    [policy.Failed + 1]float64
	wasted      float64
}

func (m *nodeMetrics) observe(r *wire.Reply) {
	m.attempts[r.Outcome]++
	if !r.Started {
		return
	}
	m.queue.Observe(r.Queued.Seconds())
	m.work.Observe(r.Worked.Seconds())
	if r.Outcome != policy.Answered {
		m.wasted += r.Worked.Seconds()
	}
}

// Register adds the node's metrics to a registry.
func (n *Node) Register(registry prometheus.Registerer) { registry.MustRegister(Scraped(n.scrape)) }

func (n *Node) scrape(s Scrape) {
	n.mu.Lock()
	m := n.metrics
	waiting, busy := n.scheduler.Load()
	n.mu.Unlock()

	for stage, times := range map[string]Histogram{"queue": m.queue, "work": m.work} {
		s.By("stage", stage).Histogram("node_stage_seconds", "Time that started attempts spent in the queue and at work.", times)
	}
	for outcome := policy.Answered; outcome <= policy.Failed; outcome++ {
		s.By("status", outcome.String()).Counter("node_attempts_total",
			"Attempts, by how they ended. Dropped ones are ties cancelled by their twin.", m.attempts[outcome])
	}
	s.Counter("node_wasted_work_seconds_total", "Workers' time spent on attempts that ended without an answer.", m.wasted)
	s.Gauge("node_queue_depth", "Jobs waiting for a worker, over all replicas.", float64(waiting))
	s.Gauge("node_busy_workers", "Workers at work, over all replicas.", float64(busy))
}
