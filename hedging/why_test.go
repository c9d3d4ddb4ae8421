package hedging

import (
	"context"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/taillight/taillight/hedging/policy"
)

func TestALateCallWithNoHedgeSaysWhy(t *testing.T) {
	// late makes one call that takes a minute on any replica.
	late := func(hedger *Hedger[string], serial bool) {
		_, _ = Call[string, int]{Serial: serial, Attempt: func(ctx context.Context, _ string, _ int) (int, error) {
			return 0, sleep(ctx, time.Minute)
		}}.Do(context.Background(), hedger)
	}
	for reason, play := range map[string]func(t *testing.T) *Hedger[string]{
		"not_repeatable": func(t *testing.T) *Hedger[string] {
			hedger := newHedger(t, Settings{}, "a", "b")
			late(hedger, true)
			return hedger
		},
		"no_replica": func(t *testing.T) *Hedger[string] {
			hedger := newHedger(t, Settings{}, "a")
			late(hedger, false)
			return hedger
		},
		"no_budget": func(t *testing.T) *Hedger[string] {
			hedger := newHedger(t, Settings{Delay: ms}, "a", "b")
			drain(t, hedger)
			late(hedger, false)
			return hedger
		},
		"nothing_learned": func(t *testing.T) *Hedger[string] {
			hedger := newHedger(t, Settings{}, "a", "b")
			for range 3 { // one of them may guess
				go func() {
					ctx, cancel := context.WithTimeout(context.Background(), time.Second)
					defer cancel()
					_, _ = Do(ctx, hedger, "", func(ctx context.Context, _ string) (int, error) { return 0, sleep(ctx, time.Minute) })
				}()
			}
			time.Sleep(time.Minute)
			return hedger
		},
		"does_not_pay": func(t *testing.T) *Hedger[string] {
			hedger := newHedger[string](t, Settings{})
			for i := range 2000 {
				work := 10 * ms
				if i > 100 && i%50 == 0 {
					work = 100 * ms // wherever it runs
				}
				_, _ = Do(t.Context(), hedger, "", func(ctx context.Context, _ string) (int, error) { return 0, sleep(ctx, work) })
			}
			return hedger
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			why := play(t).Stats().Unhedged
			counts := map[string]uint64{
				"not_repeatable": why.NotRepeatable, "nothing_learned": why.NothingLearned,
				"does_not_pay": why.DoesNotPay, "no_budget": why.NoBudget, "no_replica": why.NoReplica,
			}
			maps.DeleteFunc(counts, func(_ string, calls uint64) bool { return calls == 0 })
			if len(counts) != 1 || counts[reason] == 0 {
				t.Errorf("want only %s, got %v", reason, counts)
			}
		})
	}
}

func TestStatsShowWhatIsExpectedOfEachReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger(t, Settings{}, "10ms", "11ms", "30ms")
		for range 2000 {
			_, _ = Do(t.Context(), hedger, "", func(ctx context.Context, replica string) (int, error) {
				work, _ := time.ParseDuration(replica)
				return 0, sleep(ctx, work)
			})
		}
		time.Sleep(time.Second)
		replicas := hedger.Stats().Replicas
		if quick, slow := replicas["10ms"], replicas["30ms"]; !near(quick.Expected, 10*ms, 0.05) || !near(slow.Expected, 30*ms, 0.05) ||
			quick.Share < 0.33 || slow.Share > 0.01 {
			t.Errorf("%+v", replicas)
		}
	})
}

func TestAReplicaThatAsksForLessLoadIsSparedUntilItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger(t, Settings{Delay: 10 * ms, Balancer: policy.RoundRobin{}}, "a", "b")
		expect := func(want []string, steps ...step) {
			t.Helper()
			s := &script{steps: steps}
			if _, _ = s.call(false).Do(t.Context(), hedger); !slices.Equal(s.replicas, want) {
				t.Errorf("attempts went to %q, want %q", s.replicas, want)
			}
		}
		slow, quick := step{time.Second, "ok", false}, step{5 * ms, "ok", false}
		expect([]string{"a", "b"}, step{ms, "429", false}, quick)
		expect([]string{"b"}, slow, quick)
		expect([]string{"a", "b"}, step{ms, "429", false}, quick)
		time.Sleep(MaxPause)
		expect([]string{"b", "a"}, slow, quick)
	})
}
