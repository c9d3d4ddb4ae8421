package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

const ms = time.Millisecond

func (m move) String() string {
	return [...]string{"wait", "hedge", "twin", "failover", "withhold", "give up", "first"}[m]
}

// sendFirst is what a transcript shows for the start of a race.
const sendFirst = giveUp + 1

// TestTranscripts plays testdata/race. A case is a policy and its events, one a line:
//
//	TIME start | tick | failed | final | dropped | won   [no-spare]
//	drain        other calls spend the whole budget
//	calls N      N other calls begin and need no hedge
//
// Run with -rewrite after a change, and review the diff.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata/race", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s := newStage(t, d)
			var out strings.Builder
			for line := range strings.Lines(d.Input) {
				fmt.Fprintln(&out, s.play(t, strings.Fields(line)))
			}
			return out.String()
		})
	})
}

type stage struct {
	referee  *rules
	race     race
	deadline time.Duration
}

func newStage(t *testing.T, d *datadriven.TestData) *stage {
	policy := policy.Remedies{Hedging: policy.NoHedging()}
	s := &stage{deadline: clock.Never}
	d.MaybeScanArgs(t, "max", &policy.Max)
	d.MaybeScanArgs(t, "after", &policy.After)
	d.MaybeScanArgs(t, "budget", &policy.Budget)
	policy.Failover = d.HasArg("failover")
	d.MaybeScanArgs(t, "deadline", &s.deadline)
	policy.Tie = d.MaybeScanArgs(t, "tie", &policy.TieDelay)
	policy.FailoverBudget = d.HasArg("charged")
	s.referee = newRules(policy)
	return s
}

func (s *stage) play(t *testing.T, words []string) string {
	event := strings.Join(words, " ")
	switch words[0] {
	case "drain":
		drain(s.referee)
		return event
	case "calls":
		var n int
		if _, err := fmt.Sscan(words[1], &n); err != nil {
			t.Fatal(err)
		}
		for range n {
			s.referee.start(0, clock.Never, ms, false)
		}
		return event
	}
	now, err := time.ParseDuration(words[0])
	if err != nil {
		t.Fatal(err)
	}
	next := s.move(t, words[1], now, !strings.HasSuffix(event, "no-spare"))
	if s.race.wake == clock.Never {
		return fmt.Sprintf("%-22s %v", event, next)
	}
	return fmt.Sprintf("%-22s %v, wake at %v", event, next, s.race.wake)
}

func (s *stage) move(t *testing.T, event string, now time.Duration, spare bool) move {
	if why, ok := map[string]loss{"failed": failed, "final": final, "dropped": dropped}[event]; ok {
		return s.referee.lost(&s.race, now, why, spare)
	}
	switch event {
	case "start":
		s.race = s.referee.start(now, s.deadline, s.referee.After, s.referee.Tie && spare)
		return sendFirst
	case "tick":
		return s.referee.tick(&s.race, now, spare)
	case "won":
		s.race.end()
		return wait
	}
	t.Fatalf("unknown event %q", event)
	return wait
}

func drain(referee *rules) (spent int) {
	for referee.budget.Spend(true) {
		spent++
	}
	return spent
}

// TestEveryOrdering tries every sequence of up to seven events, with and without a
// spare replica at each, and checks the rules that a driver relies on.
func TestEveryOrdering(t *testing.T) {
	for name, policy := range map[string]policy.Remedies{
		"plain":          {},
		"hedged":         {Hedging: hedges(2, 10*ms, policy.Unlimited)},
		"raced":          {Hedging: hedges(2, 0, policy.Unlimited)},
		"failover":       {Failover: true},
		"tiny budget":    {Hedging: hedges(2, 10*ms, 0.001), Failover: true, FailoverBudget: true},
		"tied":           {Tie: true, TieDelay: ms},
		"all three ways": {Tie: true, TieDelay: ms, Hedging: hedges(1, 10*ms, policy.Unlimited), Failover: true, FailoverBudget: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := world{referee: *newRules(policy), running: 1}
			w.race = w.referee.start(0, worldDeadline, policy.After, policy.Tie)
			w.explore(t, nil)
		})
	}
}

func hedges(most int, after time.Duration, budget float64) policy.Hedging {
	h := policy.NoHedging()
	h.Max, h.After, h.Budget = most, after, budget
	return h
}

const worldDeadline = 40 * ms

// world is copied at each branch.
type world struct {
	referee rules
	race    race
	now     time.Duration
	running int
	made    [giveUp + 1]int
	resends int // a tied copy that gave way, or was never sent, may be sent outside the cap
	ended   bool
}

func (w world) explore(t *testing.T, path []string) {
	if len(path) == 7 || w.running == 0 {
		return
	}
	for _, event := range []string{"tick", "tick no-spare", "failed", "failed no-spare", "final", "dropped", "end", "deadline"} {
		next, path := w, append(path, event)
		if problem := next.step(event); problem != "" {
			t.Fatalf("after %q: %s", path, problem)
		}
		if next.race != w.race || next.now != w.now || next.ended != w.ended {
			next.explore(t, path)
		}
	}
}

func (w *world) step(event string) (problem string) {
	event, full := strings.CutSuffix(event, " no-spare")
	move := wait
	switch event {
	case "end":
		w.race.end()
		w.ended = true
	case "deadline":
		w.now = worldDeadline
	case "tick":
		if w.race.wake != clock.Never {
			w.now = max(w.now, w.race.wake)
		}
		move = w.referee.tick(&w.race, w.now, !full)
		if (move == wait || move == withhold) && w.race.wake <= w.now && w.referee.After > 0 {
			return "the driver would spin"
		}
	default:
		w.running--
		if event == "dropped" || w.race.twinDue {
			w.resends++
		}
		move = w.referee.lost(&w.race, w.now, map[string]loss{"failed": failed, "final": final, "dropped": dropped}[event], !full)
	}
	if move != wait {
		w.made[move]++
	}
	sent := move == sendHedge || move == sendTwin || move == sendFailover
	if sent {
		w.running++
	}
	policy := w.referee
	switch {
	case sent && (full || w.ended || w.now >= worldDeadline || event == "final"):
		return "sent an attempt that had no place, time or caller"
	case (move == giveUp) != (w.running == 0):
		return fmt.Sprintf("said %v with %d attempts running", move, w.running)
	case w.made[sendHedge] > policy.Max || w.made[withhold] > policy.Max || w.made[sendTwin] > 1:
		return "too many hedges or twins"
	case w.made[sendFailover] > w.resends && (!policy.Failover || policy.FailoverBudget && w.made[sendFailover] > paidFailovers+w.resends):
		return "too many failovers"
	case w.race.wake != clock.Never && w.race.wake >= worldDeadline:
		return "planned to wake after the deadline"
	}
	return ""
}
