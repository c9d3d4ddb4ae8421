package policy

import (
	"testing"
	"time"
)

func TestARestartedReplicaIsProbedSoonAndPatiently(t *testing.T) {
	const usual = 2 * time.Millisecond
	for name, c := range map[string]struct{ answer, refusal time.Duration }{
		"like the others":    {usual, usual / 10},
		"far quicker":        {usual / 3, usual / 10},
		"its dials time out": {usual, 5 * time.Second},
	} {
		var auto Auto
		replicas := []*Replica{{Node: &Node{}}, {Node: &Node{}}, {Node: &Node{}}}
		choice := &Choice{Shard: &Shard{Replicas: replicas}, Kind: &Kind{}, Role: First, Timeout: time.Minute}
		send := func(to *Replica, outcome Outcome, took time.Duration) {
			choice.Now, choice.Usable = choice.Now+took, []*Replica{to}
			auto.Learn(&Attempt{Shard: choice.Shard, Kind: choice.Kind, Replica: auto.Pick(choice), Now: choice.Now, Took: took, Outcome: outcome})
			choice.Usable = replicas
		}
		for range 100 {
			send(replicas[0], Answered, c.answer)
			send(replicas[1], Answered, usual)
			send(replicas[2], Answered, usual)
		}
		send(replicas[0], Unavailable, c.refusal)
		send(replicas[0], Unavailable, c.refusal)
		var probed *Replica
		var limit time.Duration
		for call := 0; probed == nil && call < len(replicas)*ProbeRounds/2; call++ {
			send(replicas[1+call%2], Answered, usual)
			probed, limit = auto.Probe(choice)
		}
		if probed != replicas[0] || limit != MaxProbe {
			t.Errorf("%s: probed in half the usual time: %v, with a limit of %v", name, probed == replicas[0], limit)
		}
	}
}
