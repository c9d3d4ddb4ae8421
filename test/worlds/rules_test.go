package worlds

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/taillight/taillight/hedging/policy"
)

var eachRule = flag.Bool("each-rule", false, "turn off each rule of auto in turn, and show the worlds that then fail")

var ruleNames = []string{
	"AvoidSlow", "WeighLoad", "AvoidFailing", "StuckWorkers", "Probing", "WarmUp", "NoFavour", "EqualShare", "QueueReports",
	"AllLate", "PayingAges", "SpareWorkers", "EarnFirst", "SilentReplica",
}

// TestEachRuleIsNeeded fails for a rule that no world needs. Such a rule should be deleted.
func TestEachRuleIsNeeded(t *testing.T) {
	if last := policy.Rule(1) << (len(ruleNames) - 1); last != policy.SilentReplica {
		t.Fatal("the list of names does not match policy.Rule")
	}
	if !*eachRule {
		t.Skip("this takes a minute; ask for it with -each-rule")
	}
	// Each check returns what is wrong in its world when some rules are off, or "".
	var checks []func(off policy.Rule) string
	for seed := *firstSeed; seed < *firstSeed+*worlds; seed++ {
		for _, s := range []*service{generate(seed), generateWrong(seed)}[:1+seed%3/2] {
			m := newMatch(s)
			checks = append(checks, func(off policy.Rule) string {
				got := s.auto(off)
				for f, shows := range m.judge(got) {
					if shows {
						return m.tell(f, got)
					}
				}
				return ""
			})
		}
	}
	for _, k := range kindsOfWorld {
		checks = append(checks, func(off policy.Rule) string {
			s := k.world(*firstSeed)
			if got := s.auto(off); k.client == nil && !k.holds(s, got) {
				return fmt.Sprintf("Where %s: %v", k.name, got)
			}
			return ""
		})
	}

	failed := make([][]string, len(ruleNames))
	for _, check := range checks {
		if check(0) != "" {
			continue // it fails with every rule on
		}
		for i := range ruleNames {
			if wrong := check(1 << i); wrong != "" {
				failed[i] = append(failed[i], wrong)
			}
		}
	}
	for i, name := range ruleNames {
		if t.Logf("Without %s, %d worlds fail.\n%s", name, len(failed[i]), strings.Join(failed[i], "\n")); failed[i] == nil {
			t.Errorf("no world needs %s", name)
		}
	}
}
