// Package referee holds a run of a challenge to the challenge's rules: only some keys of the
// policy may differ from its scenario.
//
// It compares settings after they are read, so comments, order and spelling do not matter.
package referee

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/scenarios"
)

// Of returns the built-in challenge that a script is a copy of, or nil.
func Of(s *script.Script) *scenarios.Challenge {
	for _, c := range scenarios.Challenges() {
		if IsCopy(s, c) {
			return &c
		}
	}
	return nil
}

// IsCopy reports whether a script still has a challenge's title or its first line. Without both,
// it is a scenario of its author's own.
func IsCopy(s *script.Script, c scenarios.Challenge) bool {
	firstLine, _, _ := strings.Cut(c.Source, "\n")
	return s.Title == c.Title || firstLine != "" && strings.Contains(s.Source, firstLine)
}

// Check returns the script to run, and the rules that it breaks. Without a challenge it comes
// back as it is. In a challenge, rivals get their own policy back, since a policy at the top of
// a file or in a --set reaches every variant, and the seed moves the faults.
func Check(c *scenarios.Challenge, s *script.Script) (_ *script.Script, broken []string) {
	if c == nil {
		return s, nil
	}
	if s, broken = CheckAs(*c, s); broken == nil {
		for i := range s.Variants {
			vary(&s.Variants[i])
		}
	}
	return s, broken
}

// CheckAs is Check, but leaves the faults where they were written.
func CheckAs(c scenarios.Challenge, s *script.Script) (_ *script.Script, broken []string) {
	options := script.Options{Mode: s.Mode, Seed: &s.Seed, Set: presetOf(c, s)}
	original, err := script.Parse(c.Name+".yaml", strings.NewReader(c.Source), options)
	if err != nil {
		return s, []string{err.Error()}
	}
	fair := *s
	fair.Variants = slices.Clone(s.Variants)
	for _, rival := range original.Variants {
		if v := variantNamed(&fair, rival.Name); v != nil && v != Entrant(&fair) {
			givePolicy(v, &rival)
		}
	}
	return &fair, breaches(c, original, &fair)
}

// givePolicy gives a variant the policies of another: its own, and those of its services.
func givePolicy(to, from *script.Variant) {
	to.Settings.Policy, to.Program, to.Programs = from.Settings.Policy, from.Program, from.Programs
	to.Settings.Services = maps.Clone(to.Settings.Services) // other scripts share the map
	for name, service := range to.Settings.Services {
		service.Policy = from.Settings.Services[name].Policy
		to.Settings.Services[name] = service
	}
}

// Entrant returns the variant that a challenge judges, or nil if the script has lost it.
func Entrant(s *script.Script) *script.Variant { return variantNamed(s, scenarios.Entrant) }

func variantNamed(s *script.Script, name string) *script.Variant {
	for i := range s.Variants {
		if strings.EqualFold(s.Variants[i].Name, name) {
			return &s.Variants[i]
		}
	}
	return nil
}

// maxBreaches are listed one by one.
const maxBreaches = 8

// policyKey finds the key in the path of a setting of a policy. A service inherits the scenario's.
var policyKey = regexp.MustCompile(`^(?:services\.[^.]+\.)?policy\.([^.]+)`)

func breaches(c scenarios.Challenge, original, s *script.Script) []string {
	var changed []string
	if got, want := variantNames(s), variantNames(original); got != want {
		changed = append(changed, fmt.Sprintf("variants was changed from %s to %.100s", want, got))
	}
	for _, want := range original.Variants {
		got := variantNamed(s, want.Name)
		if got == nil {
			continue
		}
		for _, d := range differences(&want, got) {
			key := policyKey.FindStringSubmatch(d.path)
			if allowed := key != nil && slices.Contains(c.Keys, key[1]); !allowed && !slices.Contains(changed, d.String()) {
				changed = append(changed, d.String())
			}
		}
	}
	changed = append(changed, changedExpectations(original.Expect, s.Expect)...)
	if changed == nil {
		return nil
	}
	if more := len(changed) - maxBreaches; more > 1 {
		changed = append(changed[:maxBreaches], fmt.Sprintf("%d more settings were changed", more))
	}
	return append(changed, Rule(c))
}

// Rule says in words what an answer may change.
func Rule(c scenarios.Challenge) string {
	if len(c.Keys) == 1 {
		return "an answer may change only policy." + c.Keys[0]
	}
	return "an answer may change only these keys of policy: " + strings.Join(c.Keys, ", ")
}

// presetOf returns the entrant's preset as a --set, if it may have one. What a preset brings
// with it, such as the length of the queue, is then no change of its own.
func presetOf(c scenarios.Challenge, s *script.Script) []string {
	v := Entrant(s)
	if v == nil || !slices.Contains(c.Keys, "preset") {
		return nil
	}
	return []string{"variants." + scenarios.Entrant + ".policy.preset=" + cmp.Or(string(v.Settings.Policy.Preset), "null")}
}

func variantNames(s *script.Script) string {
	names := make([]string, len(s.Variants))
	for i, v := range s.Variants {
		names[i] = strings.ToLower(v.Name)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func changedExpectations(want, got []script.Expectation) (changed []string) {
	plain := func(e script.Expectation) string { return strings.ToLower(strings.Join(strings.Fields(e.Text), "")) }
	missing := func(from, in []script.Expectation, verb string) {
		for _, e := range from {
			if !slices.ContainsFunc(in, func(other script.Expectation) bool { return plain(other) == plain(e) }) {
				changed = append(changed, fmt.Sprintf("expect was changed: %.100q was %s", e.Text, verb))
			}
		}
	}
	missing(want, got, "removed")
	missing(got, want, "added")
	return changed
}
