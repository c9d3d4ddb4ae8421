package policy

import (
	"testing"
	"time"
)

func TestAReplicaThatWasLetBackInByChanceIsSoonAvoidedAgain(t *testing.T) {
	var s speed
	var now time.Duration
	// until returns how many slow or quick answers, one after the other, it takes to change whether s is avoided.
	until := func(slow bool) (answers int) {
		for was := s.avoided; s.avoided == was && answers < 100; answers++ {
			now += time.Second
			s.observe(&Attempt{Now: now, Took: time.Millisecond, Outcome: Answered}, slow, false)
		}
		return answers
	}
	const slow, quick = true, false
	for _, step := range []struct {
		what string
		slow bool
		want int
	}{
		{"a replica turns slow", slow, 12},
		{"its probes are quick", quick, 6},
		{"but it is still slow", slow, 4},
		{"then it recovers", quick, 6},
		{"and stays well", quick, 100},
		{"so its past is forgotten", slow, 12},
	} {
		if got := until(step.slow); got != step.want {
			t.Errorf("%s: %d answers, want %d", step.what, got, step.want)
		}
	}
}
