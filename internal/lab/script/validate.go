package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/validate"
)

// Limits of a script.
const (
	maxVariants     = 32
	maxNameLength   = 32
	maxExpectations = 200
	minRate         = 0.01
	maxRate         = 1_000_000
	maxGroup        = 10_000 // requests in a burst or a visit, and clients
	maxPhases       = 100
	maxRetries      = 10
	// transactionBytes is a generated transaction's JSON, without its input.
	transactionBytes = len(`{"input":"0x"},`)
)

// limits is what one mode can run.
type limits struct {
	fanout.Limits
	requests int
	length   time.Duration // of one variant, on its own clock
}

func (m Mode) limits() limits {
	if m == Sim {
		return limits{fanout.Limits{Nodes: 100, Shards: 10_000, Replicas: 100, Aggregators: 1000, Simulated: true}, 100_000_000, 30 * 24 * time.Hour}
	}
	return limits{fanout.Limits{Nodes: 26, Shards: replica.MaxShards, Replicas: fanout.MaxReplicas}, 20_000_000, time.Hour}
}

func (v *Variant) validate(mode Mode) validate.Problems {
	most := mode.limits()
	settings := v.Settings
	settings.Cluster.Nodes = cmp.Or(settings.Cluster.Nodes, fanout.DefaultNodes)
	ps := settings.Validate(most.Limits)
	if len(ps) > 0 && strings.HasPrefix(ps[0].Path, "cluster.") && !slices.ContainsFunc(ps, aboutChaos) {
		// Faults cannot be fitted to a cluster that makes no sense, but have mistakes of their own.
		lenient := chaos.Scope{Nodes: most.Nodes, Shards: most.Shards}
		ps = append(ps, settings.Chaos.Validate(lenient)...)
	}
	validate.Within(&ps, "slow", v.Slow, clock.Duration(time.Microsecond), clock.Duration(time.Hour))
	validate.Within(&ps, "visit", v.Visit, 0, maxGroup)
	v.Load.validate(&ps, most)
	if len(ps) == 0 {
		v.validateSize(&ps, most)
	}
	if len(ps) == 0 && mode == Sim {
		v.validateMemory(&ps)
	}
	return ps
}

func aboutChaos(p validate.Problem) bool { return strings.HasPrefix(p.Path, "chaos.") }

func (l *Load) validate(ps *validate.Problems, most limits) {
	if l.Rate < minRate || l.Rate > maxRate {
		ps.Add("load.rate", fmt.Sprintf("(%v) must be from %v to %d", l.Rate, minRate, maxRate))
	}
	validate.Within(ps, "load.requests", l.Requests, 1, most.requests)
	validate.Within(ps, "load.warmup", l.Warmup, 0, most.requests)
	validate.Within(ps, "load.burst", l.Burst, 1, maxGroup)
	validate.Within(ps, "load.clients", l.Clients, 1, maxGroup)
	validate.Within(ps, "load.batch", l.Batch, 0, clock.Duration(time.Minute))
	l.validatePhases(ps)
	l.Retry.validate(ps)
	b := l.Blocks
	if b.Transactions != nil {
		validate.Within(ps, "load.blocks.transactions", *b.Transactions, 0, block.MaxTransactions)
	}
	validate.Within(ps, "load.blocks.input_bytes", b.InputBytes, 0, block.MaxBytes/2)
	validate.Within(ps, "load.blocks.planted", b.Planted, 0, 1)
	validate.Within(ps, "load.blocks.huge_share", b.HugeShare, 0, 1)
	validate.Within(ps, "load.blocks.huge_bytes", b.HugeBytes, 0, block.MaxBytes/2)
	if b.HugeShare > 0 && b.HugeBytes == 0 {
		ps.Add("load.blocks.huge_share", "needs huge_bytes beside it")
	}
}

func (l *Load) validatePhases(ps *validate.Problems) {
	if len(l.Phases) > maxPhases {
		ps.Add("load.phases", fmt.Sprintf("has %d phases; the most is %d", len(l.Phases), maxPhases))
		return
	}
	for i, phase := range l.Phases {
		path := fmt.Sprintf("load.phases.%d", i)
		if phase.For == 0 {
			ps.Add(path, "needs a length, as in {for: 10s, rate: 500}")
		}
		validate.Within(ps, path+".for", phase.For, 0, clock.Duration(24*time.Hour))
		if rate := phase.Rate; rate != nil && (*rate < 0 || *rate > maxRate) {
			ps.Add(path+".rate", fmt.Sprintf("(%v) must be from 0 to %d", *rate, maxRate))
		}
	}
}

func (r *Retry) validate(ps *validate.Problems) {
	validate.Within(ps, "load.retry.max", r.Max, 0, maxRetries)
	validate.Within(ps, "load.retry.backoff", r.Backoff, 0, clock.Duration(time.Minute))
	if r.Budget != nil {
		validate.Within(ps, "load.retry.budget", *r.Budget, 0, maxRetries)
	}
}
