package engine

import (
	"testing"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

func TestACallGoesBackToItsFirstReplicaOnlyIfItMay(t *testing.T) {
	for name, test := range map[string]struct {
		last, removed bool
		attempts      int
	}{
		"both replicas fail once":          {attempts: 3},
		"the second failure says Last":     {last: true, attempts: 2},
		"the first replica left meanwhile": {removed: true, attempts: 2},
	} {
		c := newClient("a", "b")
		c.answered(10, 10*ms)
		c.Submit(c.now, &Request{
			Calls: []Call{{Shard: c.shard, Due: clock.Never}}, Kind: c.kind, Timeout: clock.Never, Serial: true, Tally: &c.tally,
		})
		c.Reply(c.now+ms, c.Actions.Sends[0], &Reply{Outcome: policy.Failed})
		second := c.Actions.Sends[1]
		if test.removed {
			c.shard.SetNodes(second.Node())
		}
		c.Reply(c.now+2*ms, second, &Reply{Outcome: policy.Failed, Last: test.last})
		if got := len(c.Actions.Sends); got != test.attempts {
			t.Errorf("%s: got %d attempts, want %d", name, got, test.attempts)
		}
	}
}
