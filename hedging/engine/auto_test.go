package engine

import (
	"testing"
	"time"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// client makes one call at a time, with the library's defaults.
type client struct {
	*Engine
	shard *Shard
	kind  *Kind
	tally Tally
	now   time.Duration
}

func newClient(names ...string) *client {
	var nodes []*Node
	for i, name := range names {
		nodes = append(nodes, NewNode(name, i, Up))
	}
	e := New(policy.LibraryRemedies())
	return &client{Engine: e, shard: NewShard(0, nodes...), kind: e.NewKind(0)}
}

// call has no deadline, and reports whether it ended within a day. An attempt takes so long, or clock.Never.
func (c *client) call(takes func(*Attempt) time.Duration) bool {
	r := &Request{Calls: []Call{{Shard: c.shard, Due: clock.Never}}, Kind: c.kind, Timeout: clock.Never, Tally: &c.tally}
	var first *Attempt // the next to answer
	answerAt, end := clock.Never, c.now+24*time.Hour
	for c.Submit(c.now, r); !r.Finished(); {
		for _, a := range c.Actions.Sends {
			if took := takes(a); took < answerAt-c.now {
				first, answerAt = a, c.now+took
			}
		}
		c.Actions.Reset()
		if c.now = min(answerAt, c.Wake()); c.now > end {
			return false
		}
		if c.now == answerAt {
			c.Reply(c.now, first, &Reply{Outcome: policy.Answered})
		} else {
			c.Advance(c.now)
		}
	}
	for a := range r.Calls[0].Attempts() {
		if a.Outcome == policy.Pending {
			c.Reply(c.now, a, &Reply{Outcome: policy.Cancelled})
		}
	}
	c.Actions.Reset()
	return true
}

// answered makes some calls that take so long on any replica.
func (c *client) answered(calls int, takes time.Duration) {
	for range calls {
		c.call(func(*Attempt) time.Duration { return takes })
	}
}

func firstHangs(a *Attempt) time.Duration {
	if a.Role == policy.First {
		return clock.Never
	}
	return ms
}

func TestANewClientWithNoDeadlineDoesNotWaitForEverOnAHungReplica(t *testing.T) {
	for _, names := range [][]string{{"hung", "a"}, {"a", "hung"}, {"a", "b", "hung"}, {"hung", "hung", "a"}} {
		c := newClient(names...)
		for i := range 200 {
			c.now += time.Second
			ended := c.call(func(a *Attempt) time.Duration {
				if a.Node().Name == "hung" {
					return clock.Never
				}
				return 10 * ms
			})
			if !ended {
				t.Errorf("with replicas %q, call %d waits for ever", names, i)
				break
			}
		}
	}
}

func TestACallWithNoDeadlineIsHedgedHoweverManyHedgesHaveLost(t *testing.T) {
	c := newClient("a", "b", "c")
	for range 40 {
		c.answered(49, ms)
		c.answered(1, time.Minute) // its hedges lose
	}
	if !c.call(firstHangs) {
		t.Error("the call waits for ever")
	}
}

func TestSlowAnswersHoldHedgesBackOnlyWhileTheyAreNews(t *testing.T) {
	for idle, held := range map[time.Duration]bool{0: true, time.Hour: false} {
		c := newClient("a", "b", "c")
		c.answered(1000, 10*ms)
		c.answered(2, 3*time.Second)
		c.now += idle
		start := c.now
		if c.call(firstHangs); c.now-start > time.Second != held {
			t.Errorf("after %v of quiet, the call took %v", idle, c.now-start)
		}
	}
}

func TestALateCallOfANewClientSaysThatNothingIsLearned(t *testing.T) {
	c := newClient("a", "b")
	c.answered(3, 10*ms)
	c.answered(1, 500*ms)
	if want := [reasons]int64{NothingLearned: 1}; c.tally.Unhedged != want {
		t.Errorf("got the reasons %v, want %v", c.tally.Unhedged, want)
	}
}

func TestANewClientWithNoDeadlineDoesNotHedgeAllOfASlowBurst(t *testing.T) {
	c := newClient("a", "b", "c")
	for range 20 {
		c.Submit(0, &Request{Calls: []Call{{Shard: c.shard, Due: clock.Never}}, Kind: c.kind, Timeout: clock.Never, Tally: &c.tally})
	}
	for c.Wake() < 10*time.Second {
		c.Advance(c.Wake())
	}
	if c.tally.Hedges > 1 {
		t.Errorf("%d hedges before the first answer", c.tally.Hedges)
	}
}

func TestAClientThatHasUsedItsShareOfHedgesBlamesTheBudget(t *testing.T) {
	c := newClient("a", "b")
	c.answered(100, 10*ms)
	c.rules.hedges = c.rules.calls
	c.call(func(*Attempt) time.Duration { return c.kind.Wait(clock.Never) + ms })
	if want := [reasons]int64{NoBudget: 1}; c.tally.Unhedged != want {
		t.Errorf("got the reasons %v, want %v", c.tally.Unhedged, want)
	}
}

// Auto learns apart for each kind, so with many kinds it is the breaker that must stop the calls.
func TestAReplicaThatFailsEveryKindIsSoonShutOut(t *testing.T) {
	const calls, inFlight = 6000, 60
	c := newClient("a", "b", "sick")
	c.answered(100, inFlight*ms)
	var open []*Attempt
	failed := 0
	for i := range calls {
		for c.now += ms; len(open) > 0 && c.now-open[0].Sent >= inFlight*ms; open = open[1:] {
			reply := Reply{Outcome: policy.Answered}
			if open[0].Node().Name == "sick" {
				reply.Outcome, failed = policy.Failed, failed+1
			}
			c.Reply(c.now, open[0], &reply)
		}
		c.Submit(c.now, &Request{Calls: []Call{{Shard: c.shard, Due: clock.Never}}, Kind: c.NewKind(1 + i), Timeout: clock.Never, Tally: &c.tally})
		open = append(open, c.Actions.Sends...)
		c.Actions.Reset()
	}
	if failed > calls/20 {
		t.Errorf("%d of %d calls reached it", failed, calls)
	}
}

func TestAnOldErrorDoesNotLetABurstOpenTheBreaker(t *testing.T) {
	c := newClient("a")
	c.answered(100, 10*ms)
	refuse := func(sent, accepted int) {
		for range sent {
			c.Submit(c.now, &Request{Calls: []Call{{Shard: c.shard, Due: clock.Never}}, Kind: c.kind, Timeout: clock.Never, Tally: &c.tally})
		}
		for _, a := range c.Actions.Sends[accepted:sent] {
			c.Reply(c.now, a, &Reply{Outcome: policy.Failed})
		}
		c.Actions.Reset()
	}
	refuse(1, 0)
	c.now += time.Minute
	if refuse(20, 5); !c.shard.replicas[0].breaker.Closed() {
		t.Error("the breaker is open")
	}
}

func TestANodeThatWasDownGetsCallsWhileItIsCold(t *testing.T) {
	c, served := newClient("cold", "a", "b"), 0
	c.answered(1000, 10*ms)
	node := c.shard.replicas[0].node
	c.SetHealth(c.now, node, Down) // with no attempt open there
	c.SetHealth(c.now, node, Up)
	for range 900 {
		c.call(func(a *Attempt) time.Duration {
			if a.Node().Name != "cold" {
				return 10 * ms
			}
			served++
			return 18 * ms
		})
	}
	if served < 250 {
		t.Errorf("it got %d of 900 calls", served)
	}
}
