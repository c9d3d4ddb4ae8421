package stream

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends"
)

// scrapeTimeout is how long a scrape waits for Redis.
const scrapeTimeout = time.Second

type consumerMetrics struct {
	retries, takeovers atomic.Int64

	mu       sync.Mutex
	outcomes map[string]float64 // by an entry's kind
	latency  backends.Histogram
}

// count takes an outcome that was recorded at a time on Redis' clock.
func (m *consumerMetrics) count(e *entry, at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.outcomes[e.kind]++
	if added, ok := addedAt(e.id); ok && e.kind != setAside {
		m.latency.Observe(max(0, at.Sub(added).Seconds()))
	}
}

// Register adds the consumer's metrics to a registry, with the streams' own.
func (c *Consumer) Register(registry prometheus.Registerer) {
	registry.MustRegister(backends.Scraped(func(s backends.Scrape) {
		c.redis.scrape(s, true)
		m := &c.metrics
		m.mu.Lock()
		defer m.mu.Unlock()
		for name, verdict := range map[string]fanout.Verdict{"allow": fanout.Allow, "quarantine": fanout.Quarantine} {
			s.By("verdict", name).Counter("stream_verdicts_total", "Final verdicts that this consumer wrote: allow or quarantine.", m.outcomes[string(verdict)])
		}
		s.Counter("stream_set_aside_total", "Entries that could not be read.", m.outcomes[setAside])
		s.Counter("stream_retries_total", "Classifications repeated after a partial answer or a refusal.", float64(m.retries.Load()))
		s.Counter("stream_takeovers_total", "Entries taken over from another consumer.", float64(m.takeovers.Load()))
		s.Histogram("stream_latency_seconds", "Time from an entry's id, which is rounded down to 1 ms, to its verdict.", m.latency)
	}))
}

// scrape reads the state of the streams. Every process reports the same values, and none while
// Redis is away: a zero would silence the alerts. Only consumers report on the input stream, so
// that its absence says that none runs.
func (r *Redis) scrape(s backends.Scrape, input bool) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	ask := r.client.Pipeline()
	backlog, waiting := ask.XLen(ctx, BlocksKey), ask.XLen(ctx, ReviewKey)
	oldest, now := ask.XRangeN(ctx, ReviewKey, "-", "+", 1), ask.Time(ctx)
	pending := ask.XPending(ctx, BlocksKey, Group)
	var up, taken, age float64
	if _, err := ask.Exec(ctx); err == nil || redis.HasErrorPrefix(err, "NOGROUP") {
		up = 1
	}
	if s.Gauge("redis_up", "Whether Redis answered this scrape.", up); up == 0 {
		return
	}

	if pending.Err() == nil {
		taken = float64(pending.Val().Count)
	}
	for _, first := range oldest.Val() {
		added, _ := addedAt(first.ID)
		age = max(0, now.Val().Sub(added).Seconds())
	}
	if input {
		s.Gauge("stream_backlog", "Entries without an outcome, pending ones included.", float64(backlog.Val()))
		s.Gauge("stream_pending", "Entries that a consumer has taken and not finished.", taken)
	}
	s.Gauge("quarantine_waiting", "Blocks on the review list.", float64(waiting.Val()))
	s.Gauge("quarantine_oldest_age_seconds", "How long the oldest block has waited for review; 0 if none does.", age)
}
