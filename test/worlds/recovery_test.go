package worlds

import (
	"math/rand/v2"
	"slices"
	"testing"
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
