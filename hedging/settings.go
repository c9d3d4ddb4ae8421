package hedging

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/taillight/taillight/hedging/policy"
)

// Settings configure a Hedger. The zero value is safe and needs no tuning: it
// learns when to hedge, and its hedges add at most 5% to the attempts sent.
type Settings struct {
	// Delay is a fixed wait before each hedge. Zero learns the wait for each kind
	// of call, and follows it as latency changes.
	Delay time.Duration

	// Percentile of latency at which a call is hedged, from 50 to below 100. Zero lets
	// Budget set it: 96 for 0.05, and 99.2 for 0.01. The wait stays between twice the median and twice the p90. It
	// cannot be combined with Delay.
	Percentile float64

	// Max is how many hedges one call may get, up to 10. Zero means 2.
	Max int

	// Budget is the most hedges and probes, as a share of calls, up to 1. Zero means 0.05.
	// Failovers have an allowance of their own.
	Budget float64

	// Burst is how many unused attempts the budget, and the failovers' allowance, can each save up
	// for a bad moment, from 10 to 100,000. Zero means 100, or four for each shard if that is more.
	Burst int

	// NoFailover stops an error from causing another attempt, for callers that have
	// retries of their own. By default a call moves on at once, at most twice.
	NoFailover bool

	// MaxKinds is how many kinds of call get a delay of their own, at 8 KB each.
	// Further kinds share one. Zero means 256.
	MaxKinds int

	// Tie sends every call to a second replica too, TieDelay later, and the one that starts
	// work cancels the other's copy. It needs listed replicas that run the server's half.
	Tie bool
	// TieDelay should be about twice the network's delay. Zero means 1 ms.
	TieDelay time.Duration

	// Balancer chooses the replica for each attempt, and serves this hedger alone. Nil means policy.Auto.
	Balancer policy.Balancer
	// InOrder sends the first call to the first replica, as a test may need. Otherwise the turns begin
	// at a random one, so that short-lived clients do not all choose the same.
	InOrder bool
	// When makes the policy.Delay of each kind of call, in place of Delay and Percentile.
	// Both policies run under the hedger's lock, so they need none, and must be quick.
	When func() policy.Delay

	// OnAttempt is told of every attempt that returns. Its call may be waiting, so it must be quick.
	OnAttempt func(Event)
}

const (
	// The limits catch slips of unit, such as Delay: 50 for 50 ms or Budget: 5 for 5%.
	minFixedDelay      = 10 * time.Microsecond
	minPercentile      = 50
	maxHedges          = 10
	minBurst, maxBurst = 10, 100_000
)

// Validate returns an error that lists every bad setting with its value, or nil.
func (s Settings) Validate() error {
	var problems []error
	check := func(ok bool, name string, value any, rule string) {
		if !ok {
			problems = append(problems, fmt.Errorf("hedging: %s (%v) must be %s", name, value, rule))
		}
	}
	check(s.Delay == 0 || s.Delay >= minFixedDelay, "Delay", s.Delay, "at least 10µs, such as 20 * time.Millisecond")
	check(s.Percentile == 0 || s.Percentile >= minPercentile && s.Percentile < 100, "Percentile", s.Percentile, "from 50 to below 100, such as 95")
	check(s.Percentile == 0 || s.Delay == 0, "Percentile", s.Percentile, "left out when Delay is set")
	check(s.Max >= 0 && s.Max <= maxHedges, "Max", s.Max, "from 1 to 10")
	check(s.Budget >= 0 && s.Budget <= 1, "Budget", s.Budget, "a share of calls up to 1, such as 0.05 for 5%")
	check(s.Burst == 0 || s.Burst >= minBurst && s.Burst <= maxBurst, "Burst", s.Burst, "from 10 to 100000")
	check(s.MaxKinds >= 0, "MaxKinds", s.MaxKinds, "positive")
	check(s.When == nil || s.Delay == 0 && s.Percentile == 0, "When", "a function", "left out when Delay or Percentile is set")
	check(s.TieDelay >= 0 && s.TieDelay <= policy.MaxTieDelay, "TieDelay", s.TieDelay, "at most 1s")
	return errors.Join(problems...)
}

func (s Settings) firstTurn() int {
	if s.InOrder {
		return 0
	}
	return rand.IntN(1 << 30)
}

// remedies lays these settings over the library's defaults.
func (s Settings) remedies() policy.Remedies {
	r := policy.LibraryRemedies()
	r.Max, r.Budget = cmp.Or(s.Max, r.Max), cmp.Or(s.Budget, r.Budget)
	r.Percentile = cmp.Or(s.Percentile, policy.AutoPercentile(r.Budget))
	r.Tie, r.TieDelay, r.Failover = s.Tie, cmp.Or(s.TieDelay, r.TieDelay), !s.NoFailover
	r.Delay, r.Seed = s.When, rand.Uint64()
	if s.Delay > 0 {
		r.After, r.Percentile = s.Delay, 0
	}
	if s.Burst > 0 {
		r.SetBurst(s.Burst)
	}
	if s.Balancer != nil {
		r.Balancer = s.Balancer
	}
	return r
}
