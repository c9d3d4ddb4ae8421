package policy

import "testing"

func TestAnOutageOpensTheAgesButNotAgainAtOnce(t *testing.T) {
	var p Payoff
	calls := func(n int, answered bool) {
		for range n {
			p.Called(answered, false)
		}
	}
	troubleAndOutage := func() {
		for range 100 {
			p.Lost(0, ms, ms, ms, false, false, false)
		}
		calls(1, true)
		calls(100, false)
		calls(1, true)
	}
	if troubleAndOutage(); !p.Allows(0, ms, ms) {
		t.Error("the hedges that lost before an outage keep the age closed after it")
	}
	if troubleAndOutage(); p.Allows(0, ms, ms) {
		t.Error("a second outage opens the age at once")
	}
	if calls(trialEvery, true); !p.Allows(0, ms, ms) {
		t.Error("the age stays closed long after the second outage")
	}
}
