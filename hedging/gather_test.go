package hedging

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

// shardsOf returns shards whose replicas are named by what they do, as in "5ms", "stall" or "error".
func shardsOf(replicas ...string) (shards []Shard[string]) {
	for _, list := range replicas {
		list, required := strings.CutSuffix(list, " required")
		shards = append(shards, Shard[string]{Replicas: strings.Fields(list), Required: required})
	}
	return shards
}

func behave(ctx context.Context, _ int, replica string) (string, error) {
	switch replica {
	case "error":
		return "", errDown
	case "stall":
		return "", sleep(ctx, time.Hour)
	case "deaf":
		time.Sleep(time.Minute)
		return replica, nil
	}
	took, err := time.ParseDuration(replica)
	return replica, errors.Join(err, sleep(ctx, took))
}

func TestGather(t *testing.T) {
	type fanout = Fanout[string, string]
	const late, spare = "context deadline exceeded", "hedging: not needed, since the other shards had decided the result"
	for _, c := range []struct {
		situation string
		fanout    fanout
		want      []string
		err       error
		at        time.Duration
	}{
		{"all answer", fanout{Shards: shardsOf("1ms", "3ms")}, []string{"1ms", "3ms"}, nil, 3 * ms},
		{"one is hedged", fanout{Shards: shardsOf("stall 2ms", "1ms")}, []string{"2ms", "1ms"}, nil, 12 * ms},
		{"one fails over", fanout{Shards: shardsOf("error 2ms", "1ms")}, []string{"2ms", "1ms"}, nil, 2 * ms},
		{"one is stuck, and the reserve is kept", fanout{Shards: shardsOf("1ms", "stall")}, []string{"1ms", late}, ErrPartial, 180 * ms},
		{"one ignores its context", fanout{Shards: shardsOf("1ms", "deaf")}, []string{"1ms", late}, ErrPartial, 180 * ms},
		{"one fails", fanout{Shards: shardsOf("1ms", "error")}, []string{"1ms", "down"}, ErrPartial, ms},
		{"one has no replica", fanout{Shards: shardsOf("1ms", "")}, []string{"1ms", ErrNoReplicas.Error()}, ErrPartial, ms},
		{"a required one fails", fanout{Shards: shardsOf("stall", "error required")}, []string{spare, "down"}, ErrTooFew, 0},
		{"a required one has no replica", fanout{Shards: shardsOf("stall", " required", "1ms required")}, []string{spare, ErrNoReplicas.Error(), spare}, ErrNoReplicas, 0},
		{"a required one runs out of time with the rest", fanout{Shards: shardsOf("stall required", "stall", "deaf")}, []string{late, late, late}, ErrTooFew, 180 * ms},
		{"enough is out of reach", fanout{Shards: shardsOf("error", "stall", "error"), Enough: 2}, []string{"down", spare, "down"}, ErrTooFew, 0},
		{"none answers", fanout{Shards: shardsOf("error", "")}, []string{"down", ErrNoReplicas.Error()}, ErrTooFew, 0},
		{"the shards have less time", fanout{Shards: shardsOf("1ms", "stall"), Timeout: 5 * ms}, []string{"1ms", late}, ErrPartial, 5 * ms},
		{"but never more", fanout{Shards: shardsOf("1ms", "stall"), Timeout: time.Hour}, []string{"1ms", late}, ErrPartial, 180 * ms},
		{"one has its own time", fanout{Timeout: 4 * ms, Shards: []Shard[string]{
			{Replicas: []string{"6ms"}}, {Replicas: []string{"7ms"}, Timeout: 9 * ms},
		}}, []string{late, "7ms"}, ErrPartial, 7 * ms},
		{"two are enough", fanout{Shards: shardsOf("1ms", "stall", "2ms"), Enough: 2}, []string{"1ms", spare, "2ms"}, ErrPartial, 2 * ms},
		{"a share is rounded up", fanout{Shards: shardsOf("1ms", "3ms", "2ms"), EnoughShare: 0.34}, []string{"1ms", spare, "2ms"}, ErrPartial, 2 * ms},
		{"enough waits for a required one", fanout{Shards: shardsOf("1ms", "4ms required", "5ms"), Enough: 1}, []string{"1ms", "4ms", spare}, ErrPartial, 4 * ms},
		{"there are never enough", fanout{Shards: shardsOf("1ms", "error", "stall"), Enough: 2}, []string{"1ms", "down", late}, ErrTooFew, 180 * ms},
	} {
		for _, streamed := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 200*ms)
				defer cancel()
				hedger, start := newHedger[string](t, Settings{Delay: 10 * ms}), time.Now()
				var told []Answer[string]
				if c.fanout.Attempt = behave; streamed {
					c.fanout.OnAnswer = func(a Answer[string]) { told = append(told, a) }
				}
				answers, err := Gather(ctx, hedger, c.fanout)
				var got []string
				for i, a := range answers {
					if got = append(got, a.Value); a.Missing && a.Value == "" && a.Shard == i {
						got[i] = a.Err.Error()
					}
				}
				usable := errors.Is(err, ErrPartial)
				if !slices.Equal(got, c.want) || !errors.Is(err, c.err) || usable && errors.Is(err, ErrTooFew) || time.Since(start) != c.at {
					t.Errorf("%s: got %q and %v after %v", c.situation, got, err, time.Since(start))
				}
				slices.SortFunc(told, func(a, b Answer[string]) int { return a.Shard - b.Shard })
				if streamed && !slices.Equal(told, answers) {
					t.Errorf("%s: OnAnswer was told %v", c.situation, told)
				}
				time.Sleep(2 * time.Minute)
				checkIdle(t, hedger)
			})
		}
	}
}

func TestGatherHandsOverAnswersAsTheyComeAndCanBeStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var told []string
		start := time.Now()
		_, err := Gather(ctx, newHedger[string](t, Settings{}), Fanout[string, string]{
			Shards: shardsOf("7ms", "stall", "2ms"), Attempt: behave, OnAnswer: func(a Answer[string]) {
				if told = append(told, fmt.Sprint(a.Shard, " at ", time.Since(start))); len(told) == 2 {
					stop()
				}
			},
		})
		if want := []string{"2 at 2ms", "0 at 7ms", "1 at 7ms"}; !slices.Equal(told, want) || !errors.Is(err, context.Canceled) {
			t.Errorf("told %q, and %v", told, err)
		}
	})
}

func TestBadFanoutsAreRefusedByName(t *testing.T) {
	shards := shardsOf("1ms", "1ms")
	for want, fanout := range map[string]Fanout[string, string]{
		"Shards": {Attempt: behave}, "Attempt": {Shards: shards},
		"Enough (3)":       {Shards: shards, Attempt: behave, Enough: 3},
		"EnoughShare (95)": {Shards: shards, Attempt: behave, EnoughShare: 95},
	} {
		if _, err := Gather(t.Context(), newHedger[string](t, Settings{}), fanout); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

// Two tables are sharded over different servers, and share one hedger.
func TestAHedgeStaysAmongTheReplicasThatItsCallWasGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger[string](t, Settings{Delay: 10 * ms})
		time.AfterFunc(5*ms, func() {
			_, _ = Gather(t.Context(), hedger, Fanout[string, string]{Shards: shardsOf("1ms 2ms"), Attempt: behave})
		})
		answers, _ := Gather(t.Context(), hedger, Fanout[string, string]{Shards: shardsOf("stall 3ms"), Attempt: behave})
		if answers[0].Value != "3ms" {
			t.Errorf("got %+v", answers)
		}
	})
}

func TestAPanicInOneShardReachesTheCallerAndReleasesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded atomic.Int64
		defer func() {
			time.Sleep(time.Second)
			if p, _ := recover().(*PanicError); p == nil || discarded.Load() != 1 {
				t.Errorf("recovered %v, and discarded %d values", p, discarded.Load())
			}
		}()
		_, _ = Gather(t.Context(), newHedger[string](t, Settings{}), Fanout[string, string]{
			Shards: shardsOf("1ms", "2ms", "stall"), Discard: func(string) { discarded.Add(1) },
			Attempt: func(ctx context.Context, shard int, replica string) (string, error) {
				value, err := behave(ctx, shard, replica)
				if shard == 1 {
					panic("boom")
				}
				return value, err
			},
		})
	})
}

func TestAPanicInOnAnswerLosesNoValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told, discarded atomic.Int64
		defer func() {
			time.Sleep(2 * time.Minute)
			if p := recover(); p != "boom" || told.Load() != 1 || discarded.Load() != 3 {
				t.Errorf("recovered %v; of 4 values, %d were handed over and %d discarded", p, told.Load(), discarded.Load())
			}
		}()
		_, _ = Gather(t.Context(), newHedger[string](t, Settings{}), Fanout[string, string]{
			Shards: shardsOf("1ms", "1ms", "2ms", "deaf"), Attempt: behave, Discard: func(string) { discarded.Add(1) },
			OnAnswer: func(Answer[string]) {
				told.Add(1)
				time.Sleep(5 * ms)
				panic("boom")
			},
		})
	})
}

func TestEveryShardSoonAvoidsASlowServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hedger := newHedger[string](t, Settings{})
		fanout := Fanout[string, string]{Shards: slices.Repeat(shardsOf("10ms 11ms 30ms"), 20), Attempt: behave}
		var start time.Time
		for round := range 220 {
			if round == 20 {
				start = time.Now()
			}
			if _, err := Gather(t.Context(), hedger, fanout); err != nil {
				t.Fatal(err)
			}
		}
		if stats := hedger.Stats(); time.Since(start) > 200*11*ms || stats.Probes == 0 || stats.Sent+stats.Probes > stats.Calls/20 {
			t.Errorf("200 requests took %v, with %+v", time.Since(start), stats.Counts)
		}

		// Shards and replicas that are no longer named are forgotten.
		for range 2 {
			time.Sleep(idleAfter)
			_, _ = Gather(t.Context(), hedger, Fanout[string, string]{Shards: shardsOf("1ms"), Attempt: behave})
		}
		if replicas := hedger.Stats().Replicas; len(replicas) != 1 || len(hedger.replicas.shards) != 1 {
			t.Errorf("left: %v", replicas)
		}
	})
}

// This is for the race detector. Every value must be returned or discarded, exactly once.
func TestGatherUnderRealConcurrency(t *testing.T) {
	hedger := newHedger[int](t, Settings{Delay: 50 * time.Microsecond, Budget: 1})
	var held atomic.Int64
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for round := range 60 {
				fanout := Fanout[int, int]{
					Shards: slices.Repeat([]Shard[int]{{Replicas: []int{round % 3, 3, 4}}}, 6), Enough: caller % 6,
					Discard: func(int) { held.Add(-1) },
					Judge:   func(n int, err error) Ruling { return Ruling{Failed: err != nil || n == 1, Doubt: n / 3} },
					Attempt: func(_ context.Context, shard, replica int) (int, error) {
						time.Sleep(time.Duration((shard*7+replica*3+round)%5) * 60 * time.Microsecond)
						held.Add(1)
						return replica, nil
					},
				}
				if caller%2 == 0 {
					fanout.OnAnswer = func(Answer[int]) {}
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(round)*40*time.Microsecond)
				answers, _ := Gather(ctx, hedger, fanout)
				cancel()
				for _, a := range answers {
					if !a.Missing {
						held.Add(-1)
					}
				}
			}
		})
	}
	callers.Wait()
	if err := goleak.Find(); err != nil {
		t.Fatal(err)
	}
	if n := held.Load(); n != 0 {
		t.Errorf("%d values were neither returned nor discarded", n)
	}
}

func TestAnswersThatCameBeforeTheCallerLeftAreKept(t *testing.T) {
	for range 20 {
		synctest.Test(t, func(t *testing.T) {
			ctx, leave := context.WithCancel(t.Context())
			time.AfterFunc(2*time.Second, leave)
			// The caller is busy with the first shard while the second answers, and until it has left.
			hedger, err := New[string](Settings{Delay: time.Hour, OnAttempt: func(Event) { <-ctx.Done() }})
			if err != nil {
				t.Fatal(err)
			}
			answers, err := Gather(ctx, hedger, Fanout[string, int]{
				Shards: []Shard[string]{{Replicas: []string{"a"}}, {Replicas: []string{"b"}}},
				Attempt: func(_ context.Context, shard int, _ string) (int, error) {
					time.Sleep(time.Duration(shard) * time.Second)
					return shard, nil
				},
			})
			if err != nil {
				t.Errorf("got %+v, %v", answers, err)
			}
		})
	}
}
