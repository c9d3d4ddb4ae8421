package worlds

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/taillight/taillight/hedging"
	"github.com/taillight/taillight/hedging/policy"
)

// kindOfWorld is a situation in which a policy can go wrong. Each seed draws its details anew.
type kindOfWorld struct {
	name  string
	build func(d dice, seed uint64) *service
	holds func(s *service, got score) bool
	// client plays it through the library. Nil means GET through httphedge, which the engine alone can stand for.
	client adapter
}

func noneFails(_ *service, got score) bool { return got.failures == 0 }

func asReliableAsTheRival(s *service, got score) bool {
	return got.failed() <= s.rival().failed()+0.005
}

// at sets the rate, and returns the service.
func (s *service) at(rate float64) *service {
	s.rate = rate
	return s
}

// stalling makes a share of the attempts stall for so many medians.
func (s *service) stalling(share, by float64) *service {
	s.stalls, s.stallBy = share, by
	return s
}

// with changes the first few replicas.
func (s *service) with(few int, change func(*machine)) *service {
	for i := range few {
		change(&s.machines[i])
	}
	return s
}

func rescues(_ *service, got score) bool { return got.failures == 0 && got.rescued() > 0.9 }

func manyDead(d dice, seed uint64) *service {
	n := 30 + d.IntN(31)
	return alike(seed, n, 8, 20*ms).at(100).with(n/3, func(m *machine) { m.dead = true })
}

var kindsOfWorld = []kindOfWorld{
	{name: "one quick replica is needed to carry the load", holds: noneFails, build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 2, 60*ms).at(120).with(1, func(m *machine) { m.slower = 1.0 / 3 })
		s.timeout = time.Second
		return s
	}},
	{name: "the slow replicas are small too, so they queue", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 1, 100*ms).with(2, func(m *machine) { m.slower = d.between(3.5, 5) })
		s.machines[2].workers, s.sigma = 3, d.scale(0.1, 0.8)
		s.setLoad(d.between(0.65, 0.8))
		return s
	}, holds: asReliableAsTheRival},
	{name: "short-lived clients need the only replica that has no queue", build: func(d dice, seed uint64) *service {
		s := alike(seed, 4, 2, 20*ms).with(3, func(m *machine) { m.slower = d.between(3, 4) })
		s.lifetime, s.sigma, s.timeout, s.ignoreCancel = 30, 0.7, time.Second, true
		s.setLoad(d.between(0.75, 0.8))
		return s
	}, holds: asReliableAsTheRival},
	{name: "a busy service slows down, and ignores the cancels of many clients", build: func(d dice, seed uint64) *service {
		s := alike(seed, 4, 1, 15*ms).stalling(0.025, 30)
		s.clients, s.timeout, s.ignoreCancel = 7, time.Second, true
		s.later = slices.Repeat([]machine{{workers: 1, slower: 4}}, 4)
		s.setLoad(d.between(0.7, 0.75))
		return s
	}, holds: asReliableAsTheRival},
	{name: "bursts fill short queues, which then say 503", build: func(d dice, seed uint64) *service {
		s := alike(seed, 2+d.IntN(7), 1, 20*ms)
		s.longestQueue, s.burst = 5, int(d.scale(2, 30))*len(s.machines)
		s.setLoad(d.between(0.4, 0.5))
		return s
	}, holds: asReliableAsTheRival},
	{name: "a replica is rightly ten times quicker, and is needed to meet a tight timeout", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 4, 20*ms).with(1, func(m *machine) { m.slower = 1 / d.between(10, 20) })
		s.timeout = 11 * s.median / 2
		s.setLoad(d.between(0.4, 0.6))
		return s
	}, holds: asReliableAsTheRival},
	{name: "heavy calls outlast the timeout, on busy servers that ignore a cancel", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 16, 20*ms)
		s.heavy, s.heavyBy, s.ignoreCancel, s.timeout = d.between(0.02, 0.04), 30, true, 12*s.median
		s.setLoad(0.6)
		return s
	}, holds: func(s *service, got score) bool { return asReliableAsTheRival(s, got) && got.extra() < 0.01 }},
	{name: "heavy calls fill large servers that ignore a cancel", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 32, 20*ms)
		s.heavy, s.heavyBy, s.ignoreCancel = 0.03, 30, true
		s.calls = 20_000
		s.setLoad(0.8)
		return s
	}, holds: func(_ *service, got score) bool { return got.extra() < 0.005 }},
	{name: "heavy calls overload small servers again and again", build: func(d dice, seed uint64) *service {
		s := alike(seed, 2, 2, 20*ms)
		s.heavy, s.heavyBy, s.ignoreCancel, s.timeout = d.between(0.03, 0.05), 30, true, 7*s.median
		s.setLoad(0.73)
		return s
	}, holds: func(_ *service, got score) bool { return got.extra() < 0.007 }},
	{name: "heavy calls make queues that come and go", build: func(d dice, seed uint64) *service {
		s := alike(seed, 7, 1, 20*ms)
		s.heavy, s.heavyBy, s.ignoreCancel, s.timeout = d.between(0.025, 0.03), 14, true, 11*s.median
		s.calls = 12_000
		s.setLoad(0.66)
		return s
	}, holds: func(_ *service, got score) bool { return got.extra() < 0.02 }},
	{name: "a few calls hang on any replica, among stalls", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 1000, 20*ms).at(d.scale(2, 500)).stalling(0.02, 50)
		s.heavy, s.heavyBy = d.scale(0.001, 0.005), 1000
		return s
	}, holds: func(_ *service, got score) bool { return got.rescued() > 0.9 }},
	{name: "more calls hang on any replica than stall, on idle servers", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 1000, 20*ms).at(100).stalling(0.01, 50)
		s.heavy, s.heavyBy, s.calls = 0.015, 300, 12_000
		return s
	}, holds: func(_ *service, got score) bool { return got.rescued() > 0.75 }},
	{name: "nearly every right answer is a 404, and the speeds differ", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 2, 20*ms).with(2, func(m *machine) { m.slower = 3 })
		s.missing, s.timeout = 0.97, 15*s.median
		s.setLoad(0.7)
		return s
	}, holds: asReliableAsTheRival},
	{name: "stalls go on after all replicas were silent for a while", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(100).stalling(0.02, 50)
		s.calls, s.silence[0] = 12_000, time.Duration(d.between(10, 20)*float64(time.Second))
		s.silence[1] = s.silence[0] + time.Duration(d.between(10, 20)*float64(time.Second))
		return s
	}, holds: func(_ *service, got score) bool { return got.rescued() > 0.75 }},
	{name: "two of many replicas fail every attempt quickly, and clients are short-lived", build: func(d dice, seed uint64) *service {
		s := alike(seed, 20+d.IntN(10), 100, 20*ms).at(1500).with(2, func(m *machine) { m.errors = 1 })
		s.errorTime, s.lifetime = 0.02, 30
		return s
	}, holds: func(s *service, got score) bool { return got.visits[0] < s.calls/s.lifetime*5/2 }}, // a client tries it about twice
	{name: "a replica says 404, and the others are busy with heavy calls", build: func(d dice, seed uint64) *service {
		s := alike(seed, 4, 1, 20*ms)
		s.heavy, s.heavyBy, s.sigma = 0.025, 18, 0.7
		s.setLoad(d.between(0.68, 0.73))
		return s.with(1, func(m *machine) { m.slower, m.answer = 0.05, notFound })
	}, holds: func(_ *service, got score) bool { return got.shareOfFirst() <= 0.27 }},
	{name: "short-lived clients find small, slow replicas beside large ones", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 4, 1, 20*ms)
		s.machines = []machine{{workers: 1, slower: 2.5}, {workers: 3, slower: 1.1}, {workers: 4, slower: 2.8}, {workers: 1, slower: 4}}
		s.lifetime, s.ignoreCancel, s.sigma, s.timeout = 30, true, 0.45, 60*s.median
		s.setLoad(0.62)
		return s
	}, holds: asReliableAsTheRival},
	{name: "the sizes differ", holds: noneFails, build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 16, 60*ms).at(260)
		s.machines[1].workers, s.machines[2].workers, s.timeout = 4, 2, time.Second
		return s
	}},
	{name: "many speeds", build: func(d dice, seed uint64) *service {
		s := alike(seed, 16, int(d.scale(1, 17)), 20*ms).with(16, func(m *machine) { m.slower = d.scale(1, 5) })
		s.setLoad(0.25)
		return s
	}, holds: func(s *service, got score) bool { return within(got.mean(), s.balanced(true).mean(), 0.05) }},
	{name: "a tenth of all attempts fail", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(d.scale(10, 5000))
		s.errors, s.errorTime = 0.1, d.Float64()
		return s
	}, holds: func(_ *service, got score) bool { return got.failed() <= 0.011 }},
	{name: "one replica fails 30%", holds: noneFails, build: func(d dice, seed uint64) *service {
		return alike(seed, 3, 100, 20*ms).at(d.scale(10, 5000)).with(1, func(m *machine) { m.errors = 0.3 })
	}},
	{name: "one replica of two is sick, and the other fails now and then", build: func(d dice, seed uint64) *service {
		s := alike(seed, 2, 100, 20*ms).at(d.scale(10, 2000)).with(1, func(m *machine) { m.errors, m.dead = 1, d.chance(0.5) })
		s.errors = 0.03
		return s
	}, holds: func(_ *service, got score) bool { return got.failed() < 0.005 }},
	{name: "two replicas fail often, and many callers give up at once", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 2, 100, 20*ms).at(500)
		s.errors, s.errorTime, s.impatient = 0.15, 0.02, 0.4
		return s
	}, holds: asReliableAsTheRival},
	{name: "an outage, in which all callers give up at once", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(d.scale(10, 2000))
		s.errors, s.errorTime, s.impatient = 1, 0.04, 1
		return s
	}, holds: func(_ *service, got score) bool { return got.extra() <= 0.1 }},
	{name: "a third of many replicas are dead", build: manyDead, holds: noneFails},
	{name: "the same, for POST", build: manyDead, holds: noneFails, client: throughHTTP(http.MethodPost)},
	{name: "one replica fails one route", holds: noneFails, build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(d.scale(10, 1000)).with(1, func(m *machine) { m.badRoute = true })
		s.names = 2
		return s
	}},
	{name: "the slower of two replicas says 429, and both fail now and then", build: func(d dice, seed uint64) *service {
		s := alike(seed, 2, 3, 20*ms).with(1, func(m *machine) { m.slower, m.limit = d.between(3.5, 6), 10 })
		s.errors, s.errorTime, s.sigma = 0.1, 1, 0.4
		s.setLoad(d.between(0.5, 0.75))
		return s
	}, holds: asReliableAsTheRival},
	{name: "one provider says 429", build: func(d dice, seed uint64) *service {
		return alike(seed, 3, 100, 20*ms).at(d.scale(50, 1000)).stalling(0.02, 50).with(1, func(m *machine) { m.limit = 0.01 })
	}, holds: func(s *service, got score) bool { return rescues(s, got) && got.visits[0] < s.calls/20 }},
	{name: "many callers give up at once", holds: rescues, build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(100).stalling(0.02, 50)
		s.impatient = 0.5
		return s
	}},
	{name: "the paths hold 200 words", holds: rescues, client: throughHTTP(http.MethodGet), build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(10).stalling(0.02, 50)
		s.names = 200
		return s
	}},
	{name: "cache hits, misses and stalls", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 100, ms).at(200).stalling(0.02, 500)
		s.heavy, s.heavyBy, s.sigma, s.timeout = 0.05, 50, 0.1, 2*time.Second
		return s
	}, holds: func(_ *service, got score) bool { return got.p99() < 125*ms }},
	{name: "each client makes one call", client: throughHTTP(http.MethodGet), build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(100)
		s.lifetime, s.calls = 1, 900
		return s
	}, holds: func(_ *service, got score) bool { return slices.Min(got.visits) > 225 }},
	{name: "short-lived clients of a slow service", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 1000, 2500*ms).at(d.scale(0.2, 100))
		s.lifetime, s.timeout, s.calls = 20, 8*time.Second, 2000
		return s
	}, holds: func(_ *service, got score) bool { return got.extra() <= 0.1 }},
	{name: "a replica gets quicker only by serving", build: func(d dice, seed uint64) *service {
		s := alike(seed, 4, 100, 20*ms).at(200)
		s.later, s.calls = slices.Clone(s.machines), 12_000
		s.machines[0].dead, s.later[0].warmsUp = true, 100+d.IntN(300)
		return s
	}, holds: func(_ *service, got score) bool { return got.shareOfFirst() > 0.08 }},
	{name: "a budget of 1% and rare stalls", client: throughDo(0.01), build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(200).stalling(0.005, 80)
		s.sigma = d.between(0.3, 0.8)
		return s
	}, holds: func(_ *service, got score) bool { return got.rescued() > 0.85 && got.extra() < 0.012 }},
	{name: "a budget of 1%, rare stalls and a slow replica", client: throughDo(0.01), build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(100).stalling(0.005, 50).with(1, func(m *machine) { m.slower = 4 })
		s.calls = 12_000
		return s
	}, holds: func(_ *service, got score) bool { return got.rescued() > 0.85 && got.extra() < 0.012 }},
	{name: "an outage", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3+d.IntN(10), 100, 20*ms).at(d.scale(10, 2000))
		s.errors, s.errorTime = 1, d.Float64()
		return s
	}, holds: func(_ *service, got score) bool { return got.extra() <= 0.1 }},
	{name: "a replica is slow, and then recovers", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(d.scale(20, 1000))
		s.later, s.machines[0].slower = slices.Clone(s.machines), d.between(2.5, 5)
		return s
	}, holds: func(s *service, got score) bool { return got.shareOfFirst() > 0.14 && got.p99() < 2*s.median }},
	{name: "a replica is hung under a new client's burst", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 3, 100, 20*ms).at(1e5).with(1, func(m *machine) { m.hung = true })
		s.calls = 75
		return s
	}, holds: func(s *service, got score) bool { return got.p99() < 5*s.median }},
	{name: "a replica is hung, and clients are short-lived and slow", build: func(d dice, seed uint64) *service {
		s := alike(seed, 3, 100, 10*ms).at(d.scale(0.3, 3)).with(1, func(m *machine) { m.hung = true })
		s.lifetime, s.calls = 30, 900
		return s
	}, holds: func(_ *service, got score) bool { return got.failed() < 0.02 }},
	{name: "a wrong replica is the only one to answer at first", build: func(d dice, seed uint64) *service {
		s := alike(seed, 2+d.IntN(2), 100, 40*ms).at(200).with(1, func(m *machine) { m.slower, m.answer = 0.05, empty })
		s.later = slices.Clone(s.machines)
		for i := range s.machines[1:] {
			s.machines[1+i].errors = 1
		}
		return s
	}, holds: func(s *service, got score) bool { return got.answers[1] > s.calls/2/len(s.machines)*2/3 }},
	{name: "one replica of two is wrong, and five times quicker", build: func(_ dice, seed uint64) *service {
		return alike(seed, 2, 100, 20*ms).at(20).with(1, func(m *machine) { m.slower, m.answer = 0.2, empty })
	}, holds: func(s *service, got score) bool { return got.shareOfFirst() <= s.balanced(true).shareOfFirst()+0.05 }},
	{name: "one replica of two is wrong, and gets the hedges of the other", build: func(_ dice, seed uint64) *service {
		return alike(seed, 2, 100, 20*ms).at(100).stalling(0.06, 50).with(1, func(m *machine) { m.slower, m.answer = 0.02, empty })
	}, holds: func(_ *service, got score) bool { return got.shareOfFirst() <= 0.51 }},
	{name: "a replica says 403 before the others have answered a new client", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 10, 100, 20*ms).at(2000).with(1, func(m *machine) { m.slower, m.answer = 0.1, forbidden })
		s.lifetime = 30
		return s
	}, holds: func(_ *service, got score) bool { return got.shareOfFirst() <= 0.12 }},
	{name: "a wrong replica is a little quicker, and two are slow", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 6, 100, 20*ms).at(5)
		s.machines[4].slower, s.machines[5].slower = 4, 4
		s.machines[0].slower, s.machines[0].answer = 0.4, empty
		return s
	}, holds: func(s *service, got score) bool { return got.shareOfFirst() <= s.balanced(true).shareOfFirst()+0.02 }},
	{name: "a stall holds the one worker, whatever is cancelled", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 24, 1, 20*ms).stalling(0.015, 30)
		s.stallsHoldWorkers, s.ignoreCancel = true, true
		s.setLoad(0.45)
		return s
	}, holds: func(_ *service, got score) bool { return got.rescued() > 0.9 && got.extra() < 0.035 }},
	{name: "many clients share replicas that report their queues", build: func(_ dice, seed uint64) *service {
		s := alike(seed, 20, 2, 5*ms).with(10, func(m *machine) { m.slower = 3 })
		s.clients, s.trusted, s.sigma, s.calls = 60, true, 0.8, 12_000
		s.setLoad(0.7)
		return s
	}, holds: func(s *service, got score) bool { return got.mean() < s.rival().mean()/6 }},
}

func (k kindOfWorld) world(seed uint64) *service {
	return k.build(dice{rand.New(rand.NewPCG(seed, 3))}, seed)
}

func TestKindsOfWorld(t *testing.T) {
	inParallel(t)
	for _, k := range kindsOfWorld {
		t.Run(k.name, func(t *testing.T) {
			for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
				s, client := k.world(seed), k.client
				if client == nil {
					client = throughHTTP(http.MethodGet)
				}
				var got score
				if s.trusted { // only our own nodes report their queues
					got = s.auto(0)
				} else {
					got = s.through(t, client)
				}
				if !k.holds(s, got) {
					t.Errorf("%v\n  auto:  %v, p99 %v, attempts %d\n  rival: %v", s, got, got.p99(), got.visits, s.rival())
				}
			}
		})
	}
}

// A user who is refused everywhere says nothing of the replicas, and cannot use up the failovers.
func TestOneUsersLimitIsNotNoticedByOthers(t *testing.T) {
	s := alike(1, 3, 100, 20*ms).at(100).stalling(0.02, 50)
	s.errors = 0.03
	got := s.through(t, func(_ *testing.T, r *remote) func(context.Context, *caller) *job {
		hedger := must(hedging.New(inOrder, r.numbers()...))
		return func(ctx context.Context, from *caller) *job {
			call := hedging.Call[int, job]{
				Judge:   func(job, error) hedging.Ruling { return hedging.Ruling{Failed: true, Pause: time.Minute} },
				Attempt: func(context.Context, int, int) (job, error) { return job{}, nil },
			}
			if from.number%5 == 0 {
				_, _ = call.Do(ctx, hedger)
			}
			call.Judge, call.Attempt = judgeJob, func(ctx context.Context, replica, _ int) (job, error) { return r.attempt(ctx, from, replica) }
			if j, err := call.Do(ctx, hedger); err == nil {
				return &j
			}
			return nil
		}
	})
	if got.failed() > 0.001 || got.rescued() < 0.9 {
		t.Error(got)
	}
}

// The timeout is shorter than the hedge delay, so no failover is late when its caller leaves.
func TestFailoversToAHungReplicaAreCapped(t *testing.T) {
	for _, balancer := range []policy.Balancer{&policy.Auto{}, policy.LeastOutstanding{}} {
		s := alike(1, 2, 100, 100*ms).at(100)
		s.later, s.timeout, s.sigma = []machine{{workers: 100, slower: 1, limit: 1e-3}, {hung: true}}, 180*ms, 0.1
		got := s.onEngine(func(r *policy.Remedies) { r.Balancer = balancer })
		if extra := got.extra() * float64(s.calls); extra > 0.1*float64(s.calls/2)+2*policy.DefaultBurst {
			t.Errorf("%T: %.0f extra attempts in an outage of %d calls", balancer, extra, s.calls/2)
		}
	}
}
