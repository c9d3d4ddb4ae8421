package worlds

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"
)

// missedTurns plays 40 worlds in which replica 0 is sick until halfway, which is after about so many rounds.
// For each it returns how many turns that replica misses after it has recovered, fewest first.
func missedTurns(rounds float64, sicken func(dice, *service)) (missed []int) {
	for seed := *firstSeed; seed < *firstSeed+40; seed++ {
		d := dice{rand.New(rand.NewPCG(seed, 4))}
		n, turns := 3+d.IntN(5), int(rounds*d.between(0.9, 1.1))
		s := alike(seed, n, 100, 20*ms).at(d.scale(20, 1000))
		s.later, s.calls, s.sigma = slices.Clone(s.machines), 2*n*turns, d.scale(0.1, 0.4)
		sicken(d, s)
		missed = append(missed, turns-s.auto(0).answers[0])
	}
	slices.Sort(missed)
	return missed
}

// A probe comes every 40 rounds, and the first that goes well should be enough.
func TestARecoveredReplicaIsBackAfterOneGoodProbe(t *testing.T) {
	inParallel(t)
	for name, sicken := range map[string]func(dice, *service){
		"slow": func(d dice, s *service) { s.machines[0].slower = d.scale(2.5, 20) },
		"hung": func(_ dice, s *service) { s.machines[0].hung = true },
	} {
		if missed := missedTurns(400, sicken); missed[len(missed)/2] > 40 {
			t.Errorf("a replica that was %s missed %d turns", name, missed)
		}
	}
}

// Its probes found it idle, which says nothing of how it copes with several calls at once.
func TestAReplicaThatWasLeftOutForLongGetsItsWholeShare(t *testing.T) {
	inParallel(t)
	missed := missedTurns(1500, func(d dice, s *service) {
		s.machines[0].slower, s.rate = d.scale(3, 10), d.between(1.5, 3)*float64(len(s.machines))/s.median.Seconds()
	})
	if slices.Max(missed) > 400 {
		t.Errorf("of about 1,500 turns it missed %d", missed)
	}
}

// A probe must not wait until the hedges leave something over.
func TestAReplicaComesBackWhileHedgesUseTheWholeBudget(t *testing.T) {
	inParallel(t)
	missed := missedTurns(800, func(d dice, s *service) {
		s.stalling(d.between(0.06, 0.1), 50).machines[0].dead = true
	})
	if missed[len(missed)*9/10] > 400 {
		t.Errorf("of about 800 turns a dead one missed %d", missed)
	}
	missed = missedTurns(800, func(d dice, s *service) {
		s.stalling(d.between(0.06, 0.1), 50).machines[0].slower = 5
	})
	if missed[len(missed)/2] > 200 {
		t.Errorf("of about 800 turns a slow one missed %d", missed)
	}
}

// While one of two replicas hangs, every hedge loses. That says nothing of the time after it.
func TestStallsAreRescuedAgainSoonAfterHedgesCouldNotWin(t *testing.T) {
	inParallel(t)
	for seed := *firstSeed; seed < *firstSeed+5; seed++ {
		s := alike(seed, 2, 40, 20*ms).stalling(0.02, 100)
		s.later, s.calls, s.sigma, s.timeout = slices.Clone(s.machines), 24_000, 0.6, 200*s.median
		s.machines[1].hung = true
		s.setLoad(0.9)
		if got := s.auto(0); got.rescued() < 0.3 { // only those of the second half can be
			t.Errorf("%v\n  auto: %v", s, got)
		}
	}
}

// deploy returns a world whose replicas restart one after another, cold, and perhaps as a quicker or slower version.
func deploy(seed uint64) *service {
	d := dice{rand.New(rand.NewPCG(seed, 5))}
	s := alike(seed, int(d.scale(2, 10)), int(d.scale(1, 40)), 50*ms)
	n, version := len(s.machines), s.machines[0]
	if version.warmsUp = int(d.scale(20, 400)); d.chance(0.5) {
		version.slower = d.scale(0.4, 2.5)
	}
	s.later, s.sigma, s.ignoreCancel = slices.Repeat([]machine{version}, n), d.scale(0.1, 0.6), d.chance(0.3)
	s.setLoad(d.between(0.2, 0.8) * float64(n-1) / float64(n))
	down := d.scale(30, 400)
	apart := down + float64(version.warmsUp*n)*d.scale(1, 3)
	s.restart, s.rollout = time.Duration(down/s.rate*float64(time.Second)), time.Duration(apart/s.rate*float64(time.Second))
	s.calls = 2 * (n*int(apart) + 1000)
	s.say("Each has %d workers (ignoring a cancel: %v). From halfway, one goes down every %v, for %v.",
		version.workers, s.ignoreCancel, s.rollout.Round(ms), s.restart.Round(ms))
	s.say("It comes back slower by %.1f, and is cold for %d attempts.", version.slower, version.warmsUp)
	return s
}

func TestGeneratedDeploys(t *testing.T) {
	inParallel(t)
	sweep(t, 4**worlds, deploy, withEveryRule)
}

// A replica that has since been one of the slower ones is no longer held to what least connections gives it.
func TestAReplicaThatWasQuickForAWhileIsNotSuspectedForEver(t *testing.T) {
	inParallel(t)
	for n := 2; n <= 4; n++ {
		s := alike(*firstSeed, n, 100, 20*ms).at(200)
		s.later, s.calls = slices.Clone(s.machines), 24_000
		s.machines[0].slower, s.rollout = 0.2, 3*time.Second // so it is like the others for a while, before they slow down
		for i := 1; i < n; i++ {
			s.later[i].slower = 3
		}
		if got, fair := s.auto(0), s.balanced(true); got.answers[0] < fair.answers[0]+s.calls/10 {
			t.Errorf("of %d replicas, the only quick one gave %d answers, and %d under least connections", n, got.answers[0], fair.answers[0])
		}
	}
}

// When all replicas slow down, the quickest shows it first. In half of these worlds it also restarts later.
func TestAWrongReplicaIsStillSuspectedAfterAllSlowDown(t *testing.T) {
	inParallel(t)
	for seed := *firstSeed; seed < *firstSeed+12; seed++ {
		d := dice{rand.New(rand.NewPCG(seed, 6))}
		s := alike(seed, 4, 50, 20*ms).at(d.scale(40, 400)).with(1, func(m *machine) { m.slower, m.answer = d.between(0.3, 0.5), empty })
		s.later = slices.Clone(s.machines)
		for i := range s.later {
			s.later[i].slower *= 5
		}
		if seed%2 == 0 {
			at := s.callers()[s.calls*3/5].begins
			s.later[0].down = [2]time.Duration{at, at + 200*ms}
		}
		if m := newMatch(s); m.judge(s.auto(0))[trustsWrong] {
			t.Error(m.tell(trustsWrong, s.auto(0)))
		}
	}
}

func TestScatteredRefusalsAreNotTakenForRestarts(t *testing.T) {
	inParallel(t)
	for seed := *firstSeed; seed < *firstSeed+3; seed++ {
		s := alike(seed, 12, 1, 20*ms)
		s.refusals = 0.1
		s.setLoad(0.6)
		if m := newMatch(s); m.judge(s.auto(0))[costsMore] {
			t.Error(m.tell(costsMore, s.auto(0)))
		}
	}
}

// A call that may have no copies is its own probe, so the early probes must end with the restart.
func TestAReplicaThatIsSickAfterItsRestartFailsFewMorePosts(t *testing.T) {
	inParallel(t)
	failures := func(downFor time.Duration) (n int) {
		for seed := *firstSeed; seed < *firstSeed+3; seed++ {
			s := alike(seed, 3, 100, 20*ms).at(100)
			s.later, s.calls = slices.Clone(s.machines), 8000
			at := s.callers()[s.calls/2].begins
			s.later[0].errors, s.later[0].down = 0.8, [2]time.Duration{at, at + downFor}
			n += s.through(t, throughHTTP(http.MethodPost)).failures
		}
		return n
	}
	if restarted, not := failures(500*ms), failures(0); restarted > not*11/10 {
		t.Errorf("%d calls fail after a restart, and %d without one", restarted, not)
	}
}
