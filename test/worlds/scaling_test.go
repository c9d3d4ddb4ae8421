package worlds

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/taillight/taillight/hedging/policy"
)

// scaling returns a world whose list of replicas changes halfway. It always holds two that are healthy. Its load
// counts those that join as ready and warm, so the service may be overloaded until they are.
func scaling(seed uint64) *service {
	d := dice{rand.New(rand.NewPCG(seed, 7))}
	s := d.service(seed, 4)
	d.mixInDifferences(s)
	d.mixInWork(s)
	d.mixInCallers(s)
	s.later, s.errorTime = slices.Clone(s.machines), []float64{0.02, 1}[d.IntN(2)]
	n := len(s.machines)
	joining, leaving := d.IntN(n-1), 0
	if joining == 0 || d.chance(0.4) {
		leaving = 1 + d.IntN(n-max(2, joining+1))
	}
	s.say("Halfway, %d join at the front of the list and %d leave from its end.", joining, leaving)
	for i := n - leaving; i < n; i++ {
		s.later[i].unlisted = true
	}
	cold := 0
	if joining > 0 && d.chance(0.6) {
		cold = int(d.scale(20, 400))
		s.say("Those that join are cold for %d attempts.", cold)
	}
	for i := range joining {
		s.machines[i].unlisted, s.later[i].warmsUp = true, cold
	}
	if joining > 0 && n-leaving > 2 && d.chance(0.4) {
		d.spoilJoiner(s)
	}
	s.allowTimeFor(s.machines)
	s.setLoad(d.between(0.1, 0.8))
	if joining > 0 && joining+leaving < n-1 && d.chance(0.3) {
		callers := s.callers()
		listens := callers[s.calls/2+int(d.scale(5, 400))].begins
		for i := range joining {
			s.later[i].down = [2]time.Duration{0, listens}
		}
		s.say("Those that join refuse connections for their first %v.", (listens - callers[s.calls/2].begins).Round(ms))
	}
	return s
}

func (d dice) spoilJoiner(s *service) {
	switch joiner := &s.later[0]; d.IntN(4) {
	case 0:
		joiner.slower *= d.scale(2, 10)
		s.say("Replica 0 stays slower by %.1f.", joiner.slower)
	case 1:
		joiner.errors = min(1, d.between(0.15, 1.2))
		s.say("Replica 0 fails %.0f%%, after %.0f%% of the work.", 100*joiner.errors, 100*s.errorTime)
	case 2:
		joiner.hung = true
		s.say("Replica 0 hangs.")
	default:
		joiner.dead = true
		s.say("Replica 0 never starts.")
	}
}

func TestGeneratedScaling(t *testing.T) {
	inParallel(t)
	sweep(t, *worlds, scaling, withEveryRule)
}

// scalingWithWrong returns a world with a wrong replica, which joins halfway or sees others join.
// Three are listed from the start, since two make no majority.
func scalingWithWrong(seed uint64) *service {
	d, s := dice{rand.New(rand.NewPCG(seed, 8))}, generateWrong(seed)
	s.machines = append(s.machines, s.machines[1])
	s.later = slices.Clone(s.machines)
	n, cold := len(s.machines), int(d.scale(1, 400))
	joining := d.Perm(n)[:1+d.IntN(n-3)]
	for _, i := range joining {
		s.machines[i].unlisted, s.later[i].warmsUp = true, cold
	}
	s.later[0].warmsUp, s.rate = 0, s.rate*float64(n-len(joining))/float64(n-1)
	s.say("Replicas %d join only halfway, so the load falls then, and the right ones are cold for %d attempts.", joining, cold)
	return s
}

func TestGeneratedScalingWithAWrongReplica(t *testing.T) {
	inParallel(t)
	sweep(t, *worlds/2, scalingWithWrong, withEveryRule)
}

// Beside a majority that is cold and queues, a right replica looks too quick. That is when it is needed most.
func TestAWarmReplicaIsNotSuspectedWhenMostAreCold(t *testing.T) {
	inParallel(t)
	for seed := *firstSeed; seed < *firstSeed+18; seed++ {
		d := dice{rand.New(rand.NewPCG(seed, 9))}
		warm := 1 + d.IntN(3)
		s := alike(seed, 2*warm+1+d.IntN(4), 20, 20*ms)
		s.later = slices.Clone(s.machines)
		s.rate = d.between(0.5, 0.8) * s.capacity(s.machines[:warm])
		back, join := s.callers()[s.calls*11/20].begins, seed%2 == 0
		for i := warm; i < len(s.machines); i++ {
			s.machines[i].workers, s.later[i].slower, s.later[i].warmsUp = 2, 3, 300
			if s.machines[i].unlisted = join; !join {
				s.later[i].down = [2]time.Duration{0, back}
			}
		}
		s.say("All but %d are small, and start cold at halfway (joining the list: %v).", warm, join)
		m, unhedged := newMatch(s), s.onEngine(func(r *policy.Remedies) { r.Hedging = policy.Hedging{} })
		for _, got := range []score{s.auto(0), unhedged} {
			if m.judge(got)[costsMore] {
				t.Error(m.tell(costsMore, got))
			}
		}
	}
}

// A broken server is often the first to listen, since it has nothing to load.
func TestAWrongReplicaThatStartsFirstIsStillHeldToItsShare(t *testing.T) {
	inParallel(t)
	for seed := *firstSeed; seed < *firstSeed+6; seed++ {
		d := dice{rand.New(rand.NewPCG(seed, 10))}
		s := alike(seed, 3+d.IntN(4), 20, 20*ms).at(d.scale(100, 1000)).with(1, func(m *machine) { m.slower, m.answer = 0.03, empty })
		const alone = 400
		for i := 1; i < len(s.machines); i++ {
			s.machines[i].down = [2]time.Duration{0, s.callers()[alone].begins}
		}
		// Until the others' breakers close, it is still the only one in use.
		if got, most := s.auto(0), s.equalShare()+(alone+2*s.rate)/float64(s.calls); got.shareOfFirst() > most {
			t.Errorf("%v\n  Its share is %.1f%%, and should be at most %.1f%%.", s, 100*got.shareOfFirst(), 100*most)
		}
	}
}

// join adds copies of replica 1 to the list halfway, after a change.
func (s *service) join(replicas int, change func(*machine)) {
	for range replicas {
		m := s.later[1]
		change(&m)
		s.later, m.unlisted = append(s.later, m), true
		s.machines = append(s.machines, m)
	}
}

// replaceAll makes the replicas new ones, which take the place of as many right ones halfway.
func (s *service) replaceAll() {
	for i, old := range s.machines {
		s.machines = append(s.machines, old)
		s.machines[i].unlisted = true
		old.unlisted = true
		s.later = append(s.later, old)
	}
}

// What protects a warm replica among cold ones must not excuse a wrong one.
func TestAWrongReplicaIsHeldToItsShareAmongNewOnes(t *testing.T) {
	inParallel(t)
	alone := func(s *service) {
		for i := 1; i < len(s.machines); i++ {
			s.machines[i].unlisted = true
		}
		s.machines[0].slower, s.machines[0].answer = s.later[0].slower, empty
	}
	long := func(s *service) {
		for i := range s.machines {
			s.machines[i].workers = 1000
		}
		s.median, s.timeout, s.rate = time.Second, time.Minute, 1000
	}
	slowDown := func(s *service) {
		for i := range s.later {
			s.later[i].slower *= 2.5
		}
	}
	for name, change := range map[string]func(*service){
		"It was alone on the list.":               alone,
		"It was alone, and the timeout is short.": func(s *service) { alone(s); s.timeout, s.calls = 6*s.median, 12_000 },
		"It turned wrong when all became slower, and more joined.": func(s *service) {
			slowDown(s)
			s.join(2*len(s.machines), func(*machine) {})
		},
		"Many cold ones join a busy service.": func(s *service) {
			s.machines[0], s.rate, s.calls = s.later[0], 0.6*s.capacity(s.machines), 12_000
			s.join(2*len(s.machines), func(m *machine) { m.warmsUp = 400 })
		},
		"More join, and the timeout is short.": func(s *service) {
			s.machines[0], s.timeout = s.later[0], 5*s.median
			s.join(2*len(s.machines), func(*machine) {})
		},
		"All are replaced by a slower version.":       func(s *service) { slowDown(s); s.replaceAll() },
		"All are replaced, and the timeout is short.": func(s *service) { s.timeout = 5 * s.median; s.replaceAll() },
		"All are replaced, and the calls are long.":   func(s *service) { long(s); s.replaceAll() },
	} {
		for seed := *firstSeed; seed < *firstSeed+4; seed++ {
			d := dice{rand.New(rand.NewPCG(seed, 11))}
			s := alike(seed, 3+d.IntN(3), 50, 20*ms).at(d.scale(200, 800))
			s.later = slices.Clone(s.machines)
			s.later[0].slower, s.later[0].answer = 1/d.between(11, 15), empty
			change(s)
			// Hedges may overtake every attempt at the new ones, so their first answers can be those of their probes.
			learning := float64(policy.ProbeRounds*len(s.machines)) / float64(s.calls)
			if got := s.auto(0); got.shareOfFirst() > s.equalShare()+learning {
				t.Errorf("%v%s\n  Its share is %.1f%%, and an equal one is %.1f%%.", s, name, 100*got.shareOfFirst(), 100*s.equalShare())
			}
		}
	}
}

// The only warm replica is the slowest warm one too, and that must not clear it.
func TestALoneWrongReplicaIsNotFavouredWhenOthersJoin(t *testing.T) {
	inParallel(t)
	for seed := *firstSeed; seed < *firstSeed+8; seed++ {
		d := dice{rand.New(rand.NewPCG(seed, 12))}
		s := alike(seed, 4+d.IntN(3), 50, 20*ms).at(d.scale(50, 400)).stalling(0.03, 50)
		s.machines[0].slower, s.machines[0].answer = d.between(0.2, 0.5), empty
		s.later = slices.Clone(s.machines)
		for i := 1; i < len(s.machines); i++ {
			s.machines[i].unlisted, s.later[i].warmsUp = true, 200
		}
		if m, got := newMatch(s), s.auto(0); m.judge(got)[trustsWrong] {
			t.Error(m.tell(trustsWrong, got))
		}
	}
}

// A young client has heard of too few replicas again when more join, but it has already compared the first two.
func TestTwoReplicasAreNotSuspectedWhileThoseThatJoinAreSilent(t *testing.T) {
	inParallel(t)
	for seed := *firstSeed; seed < *firstSeed+4; seed++ {
		s := alike(seed, 2, 20, 20*ms).at(1200)
		s.later, s.calls = slices.Clone(s.machines), 400
		s.join(3, func(m *machine) { m.workers, m.slower, m.warmsUp = 2, 3, 300 })
		if m, got := newMatch(s), s.auto(0); m.judge(got)[failsMore] {
			t.Error(m.tell(failsMore, got))
		}
	}
}

// Replicas often join because the old ones are in trouble. They must then take over at once.
func TestThoseThatJoinRelieveRateLimitedReplicasAtOnce(t *testing.T) {
	inParallel(t)
	for seed := *firstSeed; seed < *firstSeed+3; seed++ {
		s := alike(seed, 3, 100, 20*ms).at(4000)
		s.later = slices.Clone(s.machines)
		s.join(2, func(*machine) {})
		for i := range 3 {
			s.later[i].limit = s.rate / 20
		}
		if got, rival := s.auto(0), s.rival(); got.failed() > rival.failed()/10 {
			t.Errorf("%v\n  auto:  %v\n  rival: %v", s, got, rival)
		}
	}
}

// While those that join are silent, they get calls only step by step. So a wrong replica gets more than
// an equal share, but that must stay far below what least connections gives it.
func TestALoneWrongReplicaIsHeldBackBeforeTheOthersAnswer(t *testing.T) {
	inParallel(t)
	for n := 3; n <= 5; n++ {
		s := alike(*firstSeed, n, 1000, time.Second).at(1000).with(1, func(m *machine) { m.slower, m.answer = 0.08, empty })
		s.later = slices.Clone(s.machines)
		for i := 1; i < n; i++ {
			s.machines[i].unlisted = true
		}
		excess := func(got score) float64 { return got.shareOfFirst() - s.equalShare() }
		if got, rival := excess(s.auto(0)), excess(s.balanced(true)); got > rival/3 {
			t.Errorf("of %d, it got %.1f points over an equal share, and %.1f under least connections", n, 100*got, 100*rival)
		}
	}
}

// The one warm replica looks too quick here, and the service is overloaded until the others are warm.
func TestASuspectIsNotGivenMoreThanItCanCarry(t *testing.T) {
	inParallel(t)
	for s := scaling(6001625); s.luck < 3; s.luck++ {
		if m, got := newMatch(s), s.auto(0); m.judge(got)[failsMore] {
			t.Error(m.tell(failsMore, got))
		}
	}
}
