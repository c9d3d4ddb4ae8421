package fanout

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/random"
)

// Service is one part of a system, with shards, faults and remedies of its own. Settings without
// services stand for one that has no name.
type Service struct {
	Shards   int          `json:"shards"`
	Replicas int          `json:"replicas"`
	Workers  int          `json:"workers"`
	Queue    int          `json:"queue"`
	Chaos    chaos.Config `json:"chaos"`
	Policy   Policy       `json:"policy"`

	// Fanout, unless it is zero, is how many of the shards are asked. They are drawn by Zipf's law,
	// with the exponent Skew.
	Fanout int     `json:"fanout,omitzero"`
	Skew   float64 `json:"skew,omitzero"`
	// Quorum, unless it is zero, is how many answers make a whole one.
	Quorum int `json:"quorum,omitzero"`

	// Calls are made by each attempt after its own work, before it answers.
	Calls []Step `json:"calls,omitempty"`
	// Fallback is asked in place of a service that gives no whole answer. An Optional one is done without.
	Fallback string `json:"fallback,omitzero"`
	Optional bool   `json:"optional,omitzero"`
	// Repeatable is false for a service that may start only once for a request.
	Repeatable bool `json:"repeatable"`
}

// Step is the services that are asked at the same time.
type Step []Entry

// Entry is a service in a step.
type Entry struct {
	Service string `json:"service"`
	// Probability is the chance that it is asked. Nil means always.
	Probability *float64 `json:"probability,omitempty"`
}

// Phase changes some services for a while. Phases follow each other from when the settings take effect.
type Phase struct {
	For      clock.Duration    `json:"for"`
	Services map[string]Change `json:"services,omitempty"`
}

// Change is what a phase does to a service. What it leaves out stays as usual.
type Change struct {
	// Probability replaces that of every Entry of the service.
	Probability *float64 `json:"probability,omitempty"`
	Fanout      *int     `json:"fanout,omitempty"`
	Skew        *float64 `json:"skew,omitempty"`
	// Chaos is as in chaos.Phase.
	Chaos *chaos.Config `json:"chaos,omitempty"`
}

// Asked returns how many of the service's shards get a call.
func (s *Service) Asked() int { return cmp.Or(s.Fanout, s.Shards) }

// Callees lists the services that these steps name, once for each entry.
func Callees(steps []Step) (names []string) {
	for _, entry := range slices.Concat(steps...) {
		names = append(names, entry.Service)
	}
	return names
}

// leadsTo lists the services that can be asked because this one was.
func (s *Service) leadsTo() []string {
	if s.Fallback == "" {
		return Callees(s.Calls)
	}
	return append(Callees(s.Calls), s.Fallback)
}

// Names lists the services in the order in which a request can first reach them. Without
// services, that is the one with no name.
func (s *Settings) Names() []string {
	if len(s.Services) == 0 {
		return []string{""}
	}
	return s.reach(Callees(s.Request), nil)
}

// reach adds to found the services with these names, and all that they lead to.
func (s *Settings) reach(names, found []string) []string {
	for _, name := range names {
		if service, known := s.Services[name]; known && !slices.Contains(found, name) {
			found = s.reach(service.leadsTo(), append(found, name))
		}
	}
	return found
}

// Service returns the service with one of the Names.
func (s *Settings) Service(name string) Service {
	if c := s.Cluster; name == "" {
		return Service{Shards: c.Shards, Replicas: c.Replicas, Workers: c.Workers, Queue: c.Queue, Chaos: s.Chaos, Policy: s.Policy, Repeatable: true}
	}
	return s.Services[name]
}

// Unrepeatable returns a service that must not start twice and is, or is called by, the named one.
// It returns nothing if the named one can be repeated.
func (s *Settings) Unrepeatable(name string) string {
	for _, reached := range s.reach(Callees(s.Services[name].Calls), []string{name}) {
		if !s.Service(reached).Repeatable {
			return reached
		}
	}
	return ""
}

// HasScript reports whether any policy has a script of its own.
func (s *Settings) HasScript() bool {
	return slices.ContainsFunc(s.Names(), func(name string) bool { return s.Service(name).Policy.Script != "" })
}

// alone returns the settings of a cluster that is only this service.
func (s *Settings) alone(name string) Settings {
	service := s.Service(name)
	own := Settings{Seed: s.Seed, Cluster: s.Cluster, Chaos: service.Chaos, Policy: service.Policy}
	own.Cluster.Shards, own.Cluster.Replicas = service.Shards, service.Replicas
	own.Cluster.Workers, own.Cluster.Queue, own.Cluster.fleet = service.Workers, service.Queue, s.fleets[name]
	if name != "" {
		own.Seed = uint64(random.Seed(s.Seed).For(hash(name)))
	}
	if s.Unrepeatable(name) != "" {
		own.Policy = own.Policy.WithoutCopies()
	}
	return own
}

// WithoutCopies returns the policy without the remedies that send a call again.
func (p Policy) WithoutCopies() Policy {
	p.Hedge, p.Tie, p.Failover = nil, nil, false
	return p
}

// hash names a service's random draws, so that they stay the same when other services come and go.
func hash(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return h.Sum64()
}

// ChaosPhases returns the phases that change a service's chaos.
func (s *Settings) ChaosPhases(name string) (phases []chaos.Phase) {
	var from clock.Duration
	for _, phase := range s.Phases {
		if config := phase.Services[name].Chaos; config != nil {
			phases = append(phases, chaos.Phase{From: from, Until: from + phase.For, Config: *config})
		}
		from += phase.For
	}
	return phases
}

// phaseAt returns the number of the phase so long after the settings took effect, or len(s.Phases)
// once all are over.
func (s *Settings) phaseAt(t time.Duration) int {
	for i, phase := range s.Phases {
		if t -= phase.For.Std(); t < 0 {
			return i
		}
	}
	return len(s.Phases)
}
