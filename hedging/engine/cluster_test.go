package engine

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/taillight/taillight/hedging/policy"
)

// Attempts outlive the list that they were picked from, and the next list may be empty.
func TestEveryCallEndsWhileTheReplicasComeAndGo(t *testing.T) {
	for seed := range uint64(20) {
		random, c := rand.New(rand.NewPCG(seed, 0)), newClient()
		nodes := []*Node{NewNode("refuses", 0, Up), NewNode("a", 1, Up), NewNode("b", 2, Up), NewNode("c", 3, Up)}
		var open []*Attempt
		step := func() {
			open = append(open, c.Actions.Sends...)
			c.Actions.Reset()
			c.now += ms
			c.Advance(c.now)
			open = slices.DeleteFunc(open, func(a *Attempt) bool {
				if random.IntN(10) > 0 {
					return false
				}
				reply := Reply{Outcome: policy.Answered}
				if a.Node() == nodes[0] {
					reply = Reply{Outcome: policy.Unavailable, Unsent: true}
				}
				c.Reply(c.now, a, &reply)
				return true
			})
		}
		for range 30 {
			c.shard.SetNodes(nodes[:random.IntN(len(nodes)+1)]...)
			for range random.IntN(400) {
				c.Submit(c.now, &Request{Calls: []Call{{Shard: c.shard, Due: c.now + time.Second}}, Kind: c.kind, Timeout: time.Second, Tally: &c.tally})
				step()
			}
		}
		for range 1000 {
			step()
		}
		if c.InFlight() > 0 || c.tally.Hedges == 0 {
			t.Errorf("seed %d: %d calls are still open, after %d hedges", seed, c.InFlight(), c.tally.Hedges)
		}
		for _, node := range nodes {
			if node.Expected < 0 || node.Expected > time.Second {
				t.Errorf("seed %d: %v is expected of %s", seed, node.Expected, node.Name)
			}
		}
	}
}
