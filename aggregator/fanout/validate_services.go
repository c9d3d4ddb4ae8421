package fanout

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/validate"
)

// Limits of a system of services.
const (
	MaxServices = 32
	// MaxEntries is for one list of steps.
	MaxEntries = 64
	// MaxDepth is the longest chain of services that call each other.
	MaxDepth = 6
	// One request makes at most MaxCalls, and with every hedge and failover at most MaxAttempts.
	MaxCalls    = 10_000
	MaxAttempts = 1_000_000

	maxSkew   = 4
	maxPhases = 100
)

var serviceName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,31}$`)

// validateServices checks the names first, then each service, and then what they come to together.
func (s *Settings) validateServices(ps *validate.Problems, limits Limits) {
	names := slices.Sorted(maps.Keys(s.Services))
	if len(names) > MaxServices {
		ps.Add("services", fmt.Sprintf("has %d services; the most is %d", len(names), MaxServices))
		return
	}
	if len(s.Request) == 0 && len(names) > 0 {
		ps.Add("services", "needs request beside it, which lists the steps, as in request: ["+names[0]+"]")
	}
	s.validateSteps(ps, "request", s.Request)
	for _, name := range names {
		service, path := s.Services[name], "services."+name
		if !serviceName.MatchString(name) {
			ps.Add(path, "cannot name a service: use up to 32 letters, digits and _, a letter first")
		}
		if s.validateSteps(ps, path+".calls", service.Calls); service.Fallback != "" {
			s.validateName(ps, path+".fallback", service.Fallback)
		}
		s.validateService(ps, name, limits)
	}
	for _, name := range names {
		s.validateAcyclic(ps, name)
	}
	if len(*ps) == 0 {
		s.validatePhases(ps)
	}
	if len(*ps) == 0 {
		s.validateReach(ps, limits)
	}
}

func (s *Settings) validateName(ps *validate.Problems, path, name string) {
	if _, known := s.Services[name]; !known && len(s.Services) == 0 {
		ps.Add(path, fmt.Sprintf("(%.40q) is no service; describe it under services", name))
	} else if !known {
		ps.Add(path, fmt.Sprintf("(%.40q) is no service; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(s.Services)), ", ")))
	}
}

func (s *Settings) validateSteps(ps *validate.Problems, path string, steps []Step) {
	if n := max(len(steps), len(Callees(steps))); n > MaxEntries {
		ps.Add(path, fmt.Sprintf("has %d entries; the most is %d", n, MaxEntries))
		return
	}
	for i, step := range steps {
		at := fmt.Sprintf("%s.%d", path, i)
		if len(step) == 0 {
			ps.Add(at, "names no service")
		}
		for k, entry := range step {
			if len(step) > 1 {
				at = fmt.Sprintf("%s.%d.%d", path, i, k)
			}
			if s.validateName(ps, at, entry.Service); entry.Probability != nil {
				validate.Within(ps, at+".probability", *entry.Probability, 0, 1)
			}
		}
	}
}

func (s *Settings) validateService(ps *validate.Problems, name string, limits Limits) {
	service, alone, path := s.Services[name], s.alone(name), "services."+name+"."
	if len(service.Calls) > 0 && !limits.Simulated && slices.Contains(s.Names(), name) {
		ps.Add(path+"calls", "needs --sim: in a live run, only the request asks services")
	}
	if own := &service.Policy; own.Deadline != s.Policy.Deadline || own.Reserve != s.Policy.Reserve {
		key := "deadline"
		if own.Deadline == s.Policy.Deadline {
			key = "reserve"
		}
		ps.Add(path+"policy."+key, "is for the whole request; to limit the wait for one service, use shard_deadline")
		return
	}
	own := alone.Validate(limits)
	for _, problem := range own {
		ps.Add(path+strings.TrimPrefix(problem.Path, "cluster."), strings.ReplaceAll(problem.Message, "cluster.shards", "its shards"))
	}
	if len(own) == 0 {
		service.validateFanout(ps, path)
	}
}

func (s *Service) validateFanout(ps *validate.Problems, path string) {
	validate.Within(ps, path+"skew", s.Skew, 0, maxSkew)
	switch {
	case s.Fanout < 0 || s.Fanout > s.Shards:
		ps.Add(path+"fanout", fmt.Sprintf("(%d) must be from 1 to its shards (%d)", s.Fanout, s.Shards))
	case s.Quorum < 0 || s.Quorum > s.Asked():
		ps.Add(path+"quorum", fmt.Sprintf("(%d) must be from 1 to the shards that are asked (%d)", s.Quorum, s.Asked()))
	case s.Skew > 0 && s.Fanout == 0:
		ps.Add(path+"skew", "needs fanout beside it: how many of the shards a request asks")
	}
}

// validateAcyclic reports a cycle once, at the first of its names in the alphabet.
func (s *Settings) validateAcyclic(ps *validate.Problems, name string) {
	seen := map[string]bool{}
	var find func(way []string) []string
	find = func(way []string) (cycle []string) {
		service := s.Services[way[len(way)-1]]
		for _, next := range service.leadsTo() {
			if next == name {
				return append(way, next)
			}
			if next > name && !seen[next] && cycle == nil {
				seen[next] = true
				cycle = find(append(slices.Clip(way), next))
			}
		}
		return cycle
	}
	if cycle := find([]string{name}); cycle != nil {
		key := ".calls"
		if s.Services[name].Fallback == cycle[1] {
			key = ".fallback"
		}
		ps.Add("services."+name+key, "makes a cycle: "+strings.Join(cycle, " → "))
	}
}

func (s *Settings) validatePhases(ps *validate.Problems) {
	if len(s.Phases) > maxPhases {
		ps.Add("load.phases", fmt.Sprintf("has %d phases; the most is %d", len(s.Phases), maxPhases))
		return
	}
	for i, phase := range s.Phases {
		for _, name := range slices.Sorted(maps.Keys(phase.Services)) {
			path := fmt.Sprintf("load.phases.%d.services.%s", i, name)
			if s.validateName(ps, path, name); len(*ps) == 0 {
				s.validateChange(ps, path+".", name, phase.Services[name])
			}
		}
	}
	for _, name := range s.Names() {
		if alone := s.alone(name); len(*ps) == 0 {
			alone.Chaos = alone.Chaos.During(s.ChaosPhases(name))
			for _, problem := range alone.validateChaos() {
				ps.Add("load.phases", fmt.Sprintf("give %s chaos that cannot be, with times counted from the start of the run: %v", name, problem))
			}
		}
	}
}

func (s *Settings) validateChange(ps *validate.Problems, path, name string, change Change) {
	service, alone := s.Services[name], s.alone(name)
	if change.Probability != nil {
		validate.Within(ps, path+"probability", *change.Probability, 0, 1)
		listed := Callees(s.Request)
		for _, caller := range s.Services {
			listed = append(listed, Callees(caller.Calls)...)
		}
		if !slices.Contains(listed, name) {
			ps.Add(path+"probability", "changes nothing, because no step lists this service")
		}
	}
	if change.Skew != nil {
		service.Skew = *change.Skew
	}
	if change.Fanout != nil {
		if service.Fanout = *change.Fanout; service.Fanout == 0 {
			validate.Within(ps, path+"fanout", 0, 1, service.Shards)
		}
	}
	if service.validateFanout(ps, path); change.Chaos == nil {
		return
	}
	alone.Chaos = *change.Chaos
	alone.Chaos.PerKiB = cmp.Or(alone.Chaos.PerKiB, service.Chaos.PerKiB)
	if alone.Chaos.Service.IsZero() {
		alone.Chaos.Service = service.Chaos.Service
	}
	for _, problem := range alone.validateChaos() {
		ps.Add(path+problem.Path, problem.Message)
	}
}

func (s *Settings) validateReach(ps *validate.Problems, limits Limits) {
	var shards int
	var calls, attempts float64
	reaches := s.Reaches()
	for _, name := range s.Names() {
		r, service := reaches[name], s.Services[name]
		shards, calls, attempts = shards+service.Shards, calls+r.Calls, attempts+r.Attempts
		if r.Depth == MaxDepth && len(service.Calls) > 0 {
			ps.Add("services."+name+".calls", fmt.Sprintf("makes a chain of more than %d services, which is the most", MaxDepth))
		}
		if !service.Repeatable && r.Asks > 1 {
			ps.Add("services."+name+".repeatable", fmt.Sprintf("is false, but one request can ask it %.0f times", r.Asks))
		}
	}
	switch {
	case shards > limits.Shards:
		ps.Add("services", fmt.Sprintf("have %d shards in all; the most is %d", shards, limits.Shards))
	case calls > MaxCalls:
		ps.Add("request", fmt.Sprintf("can make %.0f calls; the most is %d", calls, MaxCalls))
	case attempts > MaxAttempts:
		ps.Add("request", fmt.Sprintf("can make %.0f attempts, since hedges and failovers multiply at each level; the most is %d", attempts, MaxAttempts))
	}
}
