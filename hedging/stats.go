package hedging

import (
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
)

// Stats is a snapshot of a Hedger: its totals, and more for each kind of call and each replica.
type Stats struct {
	Counts
	Kinds map[string]KindStats
	// Replicas has those in use now. A replica that is a string, a number or a fmt.Stringer is
	// named by that, cut down to host and port if it is a URL. Any other is replica-0, replica-1…
	Replicas map[string]ReplicaStats
}

// Counts only ever grow, so they can be exported as counters.
type Counts struct {
	Calls     uint64 // calls begun; Gather makes one for each shard
	Sent      uint64 // hedges sent
	Won       uint64 // hedges whose answer was returned
	Withheld  uint64 // hedges that the budget refused when they fell due
	Failovers uint64 // attempts sent because another had failed
	Probes    uint64 // extra copies sent to see whether a slow replica has recovered
	Twins     uint64 // second copies of tied calls
	Unhedged  Unhedged
}

// Unhedged counts the calls that were late and got no hedge, by the last reason.
type Unhedged struct {
	NotRepeatable  uint64 // the call was Serial, or its Judge said Last
	NothingLearned uint64 // too few calls of its kind had been answered
	DoesNotPay     uint64 // hedges at its age have been losing, the latest calls were all slow, or the other replica may be wrong
	NoBudget       uint64
	NoReplica      uint64 // every other one was tried, failing or paused
}

func countsOf(t engine.Tally) Counts {
	return Counts{
		Calls: uint64(t.Calls), Sent: uint64(t.Hedges), Won: uint64(t.HedgesWon), Withheld: uint64(t.HedgesWithheld),
		Failovers: uint64(t.Failovers), Probes: uint64(t.Probes), Twins: uint64(t.Twins),
		Unhedged: Unhedged{
			NotRepeatable: uint64(t.Unhedged[engine.NotRepeatable]), NothingLearned: uint64(t.Unhedged[engine.NothingLearned]),
			DoesNotPay: uint64(t.Unhedged[engine.DoesNotPay]), NoBudget: uint64(t.Unhedged[engine.NoBudget]),
			NoReplica: uint64(t.Unhedged[engine.NoReplica]),
		},
	}
}

// KindStats is what a Hedger knows of one kind of call.
type KindStats struct {
	Counts
	// Delay is how long a call without a deadline would now wait for its hedge.
	Delay time.Duration
}

// ReplicaStats counts the attempts of one replica.
type ReplicaStats struct {
	Attempts    uint64 // sent to it
	Answered    uint64 // that it answered, in time to be used or not
	Failed      uint64 // that it failed or refused
	Outstanding int    // that are running now

	// Expected is the latency that policy.Auto expects of it, over all kinds, or zero if that is not known.
	Expected time.Duration
	// Share is its part of the recent first attempts. The shares of all replicas add up to 1.
	Share float64
}

func (s ReplicaStats) plus(t ReplicaStats) ReplicaStats {
	return ReplicaStats{
		Attempts: s.Attempts + t.Attempts, Answered: s.Answered + t.Answered, Failed: s.Failed + t.Failed,
		Outstanding: s.Outstanding + t.Outstanding, Expected: max(s.Expected, t.Expected), Share: s.Share + t.Share,
	}
}

func (s *ReplicaStats) returned(outcome policy.Outcome) {
	s.Outstanding--
	switch outcome {
	case policy.Answered:
		s.Answered++
	case policy.Failed, policy.Overloaded:
		s.Failed++
	}
}

// Event describes an attempt that has returned, for Settings.OnAttempt.
type Event struct {
	Kind string
	// Replica is named as in Stats.Replicas. It is empty behind a load balancer.
	Replica string
	Role    policy.Role
	Outcome policy.Outcome
	// Won says that the attempt's answer ended its call.
	Won   bool
	Began time.Time
	Took  time.Duration
	Err   error
}
