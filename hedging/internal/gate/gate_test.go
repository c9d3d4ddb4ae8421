package gate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

// bench is a gate on the virtual clock, with a transcript of what happens to its requests.
type bench struct {
	*Gate
	began time.Time
	wg    sync.WaitGroup
	mu    sync.Mutex
	lines []string
}

func onBench(t *testing.T, workers, room int, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		g, err := New("test", workers, room)
		if err != nil {
			t.Fatal(err)
		}
		b := &bench{Gate: g, began: time.Now()}
		test(t, b)
		b.wg.Wait()
		if s := g.Stats(); s.Waiting != 0 || s.Busy != 0 {
			t.Errorf("requests were left behind: %+v", s)
		}
	})
}

func (b *bench) note(what string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines = append(b.lines, fmt.Sprint(time.Since(b.began), " ", what))
}

// send returns when the request has arrived. A timeout of zero sets no deadline.
func (b *bench) send(name string, work, timeout time.Duration, r Arrival) (cancel func()) {
	ctx, cancel := context.WithCancel(context.Background())
	b.wg.Go(func() {
		ctx := ctx
		if timeout != 0 {
			var stop func()
			ctx, stop = context.WithTimeout(ctx, timeout)
			defer stop()
		}
		v, why := b.Enter(ctx, r)
		if v == nil {
			b.note(name + " " + why.String())
			return
		}
		b.note(name + " starts")
		time.Sleep(work)
		b.Leave(v)
	})
	synctest.Wait()
	return cancel
}

// learn shows the gate some requests, and starts the transcript afresh.
func (b *bench) learn(work ...time.Duration) {
	for _, d := range work {
		b.send("", d, 0, Arrival{})
	}
	b.wg.Wait()
	b.began, b.lines = time.Now(), nil
}

// expect compares the transcript, in any order: each line has its time.
func (b *bench) expect(t *testing.T, want ...string) {
	t.Helper()
	b.wg.Wait()
	if !slices.Equal(slices.Sorted(slices.Values(b.lines)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(b.lines, "\n"), strings.Join(want, "\n"))
	}
}

func TestWorkersAndQueueAreBounded(t *testing.T) {
	onBench(t, 2, 1, func(t *testing.T, b *bench) {
		for _, name := range []string{"a", "b", "c", "d"} {
			b.send(name, 5*ms, 0, Arrival{})
		}
		b.expect(t, "0s a starts", "0s b starts", "0s d overloaded", "5ms c starts")
	})
	onBench(t, 1, -1, func(t *testing.T, b *bench) {
		b.send("a", 5*ms, 0, Arrival{})
		b.send("b", 5*ms, 0, Arrival{})
		b.expect(t, "0s a starts", "0s b overloaded")
	})
}

func TestHedgesWaitBehindOthersAndGiveUpTheirPlace(t *testing.T) {
	onBench(t, 1, 2, func(t *testing.T, b *bench) {
		b.send("a", 5*ms, 0, Arrival{})
		for _, name := range []string{"hedge1", "hedge2", "hedge3"} {
			b.send(name, 5*ms, 0, Arrival{Hedge: true})
		}
		time.Sleep(ms)
		b.send("b", 5*ms, 0, Arrival{})
		b.expect(t, "0s a starts", "0s hedge3 overloaded", "1ms hedge2 overloaded", "5ms b starts", "10ms hedge1 starts")
	})
}

func TestNothingStartsAfterACancelOrTheDeadline(t *testing.T) {
	onBench(t, 1, 0, func(t *testing.T, b *bench) {
		b.send("expired", ms, -ms, Arrival{})
		b.send("a", 10*ms, 0, Arrival{})
		b.send("b", ms, 3*ms, Arrival{})
		b.send("c", ms, 0, Arrival{})()
		b.expect(t, "0s expired late", "0s a starts", "3ms b late", "0s c cancelled")
	})
}

func TestEarlyRefusal(t *testing.T) {
	usual := slices.Repeat([]time.Duration{10 * ms}, 7)
	t.Run("a request that would wait too long is refused on arrival", func(t *testing.T) {
		onBench(t, 1, 0, func(t *testing.T, b *bench) {
			b.learn(append(usual, time.Minute)...) // one stall does not count
			for _, name := range []string{"a", "b", "c", "d"} {
				b.send(name, 10*ms, 32*ms, Arrival{})
			}
			b.expect(t, "0s a starts", "10ms b starts", "20ms c starts", "0s d late")
		})
	})
	t.Run("behind a stall it leaves once its work no longer fits", func(t *testing.T) {
		onBench(t, 1, 0, func(t *testing.T, b *bench) {
			b.learn(usual...)
			b.send("stall", time.Second, 0, Arrival{})
			b.send("a", 10*ms, 50*ms-1, Arrival{})
			b.expect(t, "0s stall starts", "40ms a late")
		})
	})
	t.Run("an idle worker takes a request that is quicker than all before it", func(t *testing.T) {
		onBench(t, 1, 0, func(t *testing.T, b *bench) {
			b.learn(usual...)
			b.send("a", ms, 2*ms, Arrival{})
			b.expect(t, "0s a starts")
		})
	})
}

// Past its capacity a plain queue answers almost nobody in time. Silent callers state no
// deadline, and only hang up.
func TestOverloadKeepsUsefulAnswers(t *testing.T) {
	const work, timeout, length = 5 * ms, 100 * ms, 10 * time.Second
	for _, silent := range []bool{false, true} {
		for _, workers := range []int{1, 4} {
			for _, load := range []float64{0.5, 1.2, 2, 5} {
				onBench(t, workers, 0, func(t *testing.T, b *bench) {
					random := rand.New(rand.NewPCG(1, 2))
					var useful, sent atomic.Int64
					for time.Since(b.began) < length/time.Duration(workers) {
						time.Sleep(time.Duration(random.ExpFloat64() * float64(work) / load / float64(workers)))
						took := time.Duration(random.ExpFloat64() * float64(work))
						sent.Add(1)
						b.wg.Go(func() {
							if b.answers(took, timeout, silent) {
								useful.Add(1)
							}
						})
					}
					b.wg.Wait()
					possible, share := min(sent.Load(), int64(length/work)), 0.85
					if load < 1 {
						share = 0.995
					}
					if float64(useful.Load()) < share*float64(possible) {
						t.Errorf("silent %v, %d workers, load %v: %d useful answers of a possible %d", silent, workers, load, useful.Load(), possible)
					}
				})
			}
		}
	}
}

func (b *bench) answers(work, timeout time.Duration, silent bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if silent {
		ctx, cancel = context.WithCancel(context.Background())
		defer cancel()
		defer time.AfterFunc(timeout, cancel).Stop()
	}
	v, _ := b.Enter(ctx, Arrival{Silent: silent})
	if v == nil {
		return false
	}
	defer b.Leave(v)
	time.Sleep(work)
	return ctx.Err() == nil
}

func TestPatientCallersAreNeverRefused(t *testing.T) {
	onBench(t, 1, 0, func(t *testing.T, b *bench) {
		for range 300 {
			b.send("a", time.Second, 0, Arrival{Silent: true})
			time.Sleep(100 * ms)
		}
		if b.wg.Wait(); b.Stats().Started != 300 {
			t.Errorf("%+v", b.Stats())
		}
	})
}

// One client hangs up early, a few times or all the time, in a queue that never empties.
func TestImpatienceHarmsNoPatientCaller(t *testing.T) {
	const work = 20 * ms
	for _, patience := range []time.Duration{ms, 10 * ms, 100 * ms} {
		for _, hangUps := range []int{hangUpSamples, 1000} {
			onBench(t, 1, 0, func(t *testing.T, b *bench) {
				b.learn(slices.Repeat([]time.Duration{work}, 8)...)
				b.send("stall", 300*ms, 0, Arrival{Silent: true})
				b.wg.Go(func() {
					for range hangUps {
						b.wg.Go(func() { b.answers(work, patience, true) })
						time.Sleep(patience / 3)
					}
				})
				time.Sleep(250 * ms)
				for n := range 100 {
					b.wg.Go(func() {
						if !b.answers(work, time.Second, n%2 == 0) {
							t.Errorf("%d hang-ups after %v: patient caller %d got no answer", hangUps, patience, n)
						}
					})
					time.Sleep(2 * work)
				}
			})
		}
	}
}

func idOf(tie uint64) string { return strings.TrimSpace(TieHeader(tie, "")) }

func TestTies(t *testing.T) {
	onBench(t, 1, 0, func(t *testing.T, b *bench) {
		b.SetPeers(map[string]Send{"peer:80": func(_ context.Context, ids string) error {
			b.note("tell " + ids)
			return nil
		}})
		tied := func(tie uint64) Arrival { return Arrival{Tie: TieHeader(tie, "Peer:80")} }
		b.send("working", 5*ms, 0, tied(1))
		b.send("waiting", 5*ms, 0, tied(2))
		b.send("unlisted", 5*ms, 0, Arrival{Tie: TieHeader(3, "other:80")})
		b.send("unheard", 5*ms, 0, tied(5))
		time.Sleep(ms)
		if err := b.Heard(strings.Join([]string{idOf(1), idOf(2), idOf(3), idOf(4)}, ", ")); err != nil {
			t.Error(err)
		}
		b.send("overtaken", 5*ms, 0, tied(4))
		time.Sleep(time.Second)
		b.expect(t, "0s working starts", "0s tell "+idOf(1), "1ms waiting dropped", "1ms overtaken dropped",
			"5ms unlisted starts", "10ms unheard starts", "10ms tell "+idOf(5))
		if got, want := b.Stats(), (Stats{Started: 3, Dropped: 2, UnlistedTwins: 1}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestAFrozenPeerDelaysNothingAndCostsBoundedMemory(t *testing.T) {
	onBench(t, 1, 0, func(t *testing.T, b *bench) {
		const requests = 3 * maxUnsent
		var messages atomic.Int64
		b.SetPeers(map[string]Send{"peer:80": func(ctx context.Context, ids string) error {
			if _, err := parseNews(ids); err != nil {
				t.Error(err)
			}
			messages.Add(1)
			<-ctx.Done()
			return ctx.Err()
		}})
		for tie := range uint64(requests) {
			v, _ := b.Enter(t.Context(), Arrival{Tie: TieHeader(tie, "peer:80")})
			b.Leave(v)
		}
		if took := time.Since(b.began); took != 0 {
			t.Errorf("the requests waited %v", took)
		}
		time.Sleep(time.Minute)
		if lost := b.Stats().LostNews; lost != requests || messages.Load() > MaxSenders+maxUnsent/maxBatch {
			t.Errorf("%d starts were lost in %d messages", lost, messages.Load())
		}
	})
}

func TestBadNewsIsRefused(t *testing.T) {
	id := idOf(1)
	for _, news := range []string{"", "1", id + ",", id + "00", "g" + id[1:], strings.Repeat("0", 32), id + strings.Repeat(","+id, maxBatch)} {
		if _, err := parseNews(news); err == nil {
			t.Errorf("%.40q was accepted", news)
		}
	}
}
