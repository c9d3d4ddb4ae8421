package policy

import (
	"testing"
	"time"
)

func TestTheFailuresOfAStartAreForgottenAtTheFirstAnswer(t *testing.T) {
	const usual = 20 * time.Millisecond
	for name, c := range map[string]struct {
		joins, forgotten bool
		fault            Attempt
	}{
		"it restarts":                   {false, true, Attempt{Outcome: Unavailable}},
		"it joins and is late":          {true, true, Attempt{Outcome: Cancelled, Overdue: true}},
		"it joins and gives errors":     {true, true, Attempt{Outcome: Failed}},
		"it joins and is overloaded":    {true, true, Attempt{Outcome: Overloaded}},
		"it joins and fails a probe":    {true, true, Attempt{Outcome: Failed, Role: Probe}},
		"it joins and fails a hedge":    {true, true, Attempt{Outcome: Failed, Role: Hedge}},
		"it keeps running, with errors": {false, false, Attempt{Outcome: Failed}},
	} {
		var auto Auto
		replicas := []*Replica{{Node: &Node{}}, {Node: &Node{}}, {Node: &Node{}}}
		choice := &Choice{Shard: &Shard{Replicas: replicas}, Kind: &Kind{}, Timeout: time.Minute}
		send := func(to *Replica, a Attempt) {
			choice.Now, choice.Usable, choice.Role = choice.Now+usual, []*Replica{to}, a.Role
			a.Shard, a.Kind, a.Now, a.Took = choice.Shard, choice.Kind, choice.Now, usual
			if a.Role != Probe {
				a.Replica = auto.Pick(choice)
			}
			for a.Replica == nil { // other calls pass until its probe is due
				groupOf(choice.Shard, choice.Kind).calls++
				a.Replica, _ = auto.Probe(choice)
			}
			auto.Learn(&a)
		}
		for call := range 300 {
			send(replicas[call%len(replicas)], Attempt{Outcome: Answered})
		}
		subject := replicas[0]
		if c.joins {
			subject = &Replica{Node: &Node{}}
			choice.Shard.Replicas = append(choice.Shard.Replicas, subject)
		}
		send(subject, c.fault)
		send(subject, c.fault)
		send(subject, Attempt{Outcome: Answered})
		if failures := recordOf(subject, choice.Kind).failures; (failures == 0) != c.forgotten {
			t.Errorf("%s: its share of failures is %.2f after it answered", name, failures)
		}
	}
}

func TestAReplicaThatIsSlowFromTheStartGetsNoWarmUp(t *testing.T) {
	var auto Auto
	replicas := []*Replica{{Node: &Node{}}, {Node: &Node{}}, {Node: &Node{}}}
	choice := &Choice{Shard: &Shard{Replicas: replicas}, Kind: &Kind{}, Usable: replicas[:1], Timeout: time.Minute}
	slow := auto.Pick(choice)
	choice.Usable = replicas[1:]
	for range 2 * len(replicas) * ProbeRounds {
		choice.Now += time.Millisecond
		auto.Learn(&Attempt{Shard: choice.Shard, Kind: choice.Kind, Replica: auto.Pick(choice), Now: choice.Now, Took: time.Millisecond, Outcome: Answered})
	}
	auto.Learn(&Attempt{Shard: choice.Shard, Kind: choice.Kind, Replica: slow, Now: choice.Now, Took: choice.Now, Outcome: Answered})
	if left := recordOf(slow, choice.Kind).warmUp; left > 0 {
		t.Errorf("it may be slow for %.0f usual latencies", left)
	}
}

func TestTheWarmUpOfAJoiningReplicaEnds(t *testing.T) {
	const usual = 20 * time.Millisecond
	var auto Auto
	replicas := []*Replica{{Node: &Node{}}, {Node: &Node{}}, {Node: &Node{}}}
	choice := &Choice{Shard: &Shard{Replicas: replicas}, Kind: &Kind{}, Timeout: time.Minute}
	send := func(to *Replica, outcome Outcome, took time.Duration) {
		choice.Now, choice.Usable = choice.Now+took, []*Replica{to}
		auto.Learn(&Attempt{Shard: choice.Shard, Kind: choice.Kind, Replica: auto.Pick(choice), Now: choice.Now, Took: took, Outcome: outcome, Overtaken: outcome == Cancelled})
	}
	for call := range 300 {
		send(replicas[call%len(replicas)], Answered, usual)
	}
	joiner := &Replica{Node: &Node{}}
	choice.Shard.Replicas = append(choice.Shard.Replicas, joiner)
	send(joiner, Answered, 10*usual)
	own := recordOf(joiner, choice.Kind)
	if own.warmUp == 0 {
		t.Fatal("it got no warm-up")
	}
	for range warmUp / 2 { // a hedge overtakes each attempt
		send(joiner, Cancelled, 3*usual)
	}
	if own.warmUp > 0 || own.failures == 0 {
		t.Errorf("it may be slow for %.0f more usual latencies, and its share of failures is %.2f", own.warmUp, own.failures)
	}
}
