package worlds

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	worlds  = flag.Uint64("worlds", 50, "how many worlds to generate, from -first-seed on")
	control = flag.Bool("control", false, "put the rival with other luck in the place of auto, to show how many faults are chance")
)

// A fault is one way in which the defaults can fall short in a world.
type fault string

const (
	failsMore    fault = "fails half a point more calls"
	costsMore    fault = "has a mean 15% higher, or 6 points more extra attempts"
	leavesStalls fault = "rescues under three quarters of the stalled calls"
	trustsWrong  fault = "gives the wrong replica too large a share"
)

// tolerated is the share of the worlds, among those where it can show, that may have each fault.
var tolerated = map[fault]float64{failsMore: 0, costsMore: 0.02, leavesStalls: 0.05, trustsWrong: 0}

// match is a world, and how its rival does there.
type match struct {
	*service
	rival score
}

// newMatch plays the rival. Where a replica is wrong, that is always least connections.
func newMatch(s *service) match {
	if s.machines[0].answer != good {
		return match{s, s.balanced(true)}
	}
	return match{s, s.rival()}
}

// judge returns the faults that can show in this world, and whether each does.
func (m match) judge(got score) map[fault]bool {
	if wrong := m.machines[0]; wrong.answer != good {
		most := m.rival.shareOfFirst()
		if wrong.answer != empty || wrong.slower <= 0.1 {
			most = m.equalShare()
		}
		return map[fault]bool{trustsWrong: got.shareOfFirst() > most+0.02} // two runs differ by about that
	}
	// A rival that fails many more calls carries less load, so its mean cannot be compared.
	slower := !within(got.mean(), m.rival.mean(), 0.15) && m.rival.failed() < got.failed()+0.05
	faults := map[fault]bool{
		failsMore: got.failed() > m.rival.failed()+0.005,
		costsMore: slower || got.extra() > max(0, m.rival.extra())+0.06,
	}
	if m.stalls >= 0.01 && m.stalls <= 0.03 && len(m.machines) >= 3 && m.load() < 0.6 && m.lifetime == 0 {
		faults[leavesStalls] = got.rescued() < 0.75
	}
	return faults
}

func (m match) tell(f fault, got score) string {
	text := fmt.Sprintf("auto %s.\n%v\n  auto:  %v\n  rival: %v", f, m.service, got, m.rival)
	if f == leavesStalls {
		text += fmt.Sprintf("\n  The best fixed delay rescues %.0f%%.", 100*m.bestFixedDelay().rescued())
	}
	if f == trustsWrong {
		text += fmt.Sprintf("\n  Its share is %.1f%%, and %.1f%% under least connections.", 100*got.shareOfFirst(), 100*m.rival.shareOfFirst())
	}
	return text
}

// sweep plays the worlds of some seeds, and fails if a fault shows in too many.
func sweep(t *testing.T, count uint64, generate func(uint64) *service, play func(*service) score) {
	judged, found := map[fault]int{}, map[fault][]string{}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		m := newMatch(generate(seed))
		got := play(m.service)
		for f, shows := range m.judge(got) {
			if judged[f]++; shows {
				found[f] = append(found[f], m.tell(f, got))
			}
		}
	}
	for f, n := range judged {
		report := t.Logf
		// The number allowed is rounded up, so a short sweep may have one such world, unless the share is zero.
		if allowed := tolerated[f] * float64(n); len(found[f]) > 0 && float64(len(found[f])-1) >= allowed {
			report = t.Errorf
		}
		report("%s", strings.Join(slices.Insert(found[f], 0, fmt.Sprintf("In %d of %d worlds auto %s.", len(found[f]), n, f)), "\n"))
	}
}

func withEveryRule(s *service) score {
	if *control {
		again := *s
		again.luck++
		return newMatch(&again).rival
	}
	return s.auto(0)
}

func TestGeneratedWorlds(t *testing.T) {
	inParallel(t)
	sweep(t, *worlds, generate, withEveryRule)
}

func TestGeneratedWorldsWithAWrongReplica(t *testing.T) {
	inParallel(t)
	sweep(t, *worlds/2, generateWrong, withEveryRule)
}
