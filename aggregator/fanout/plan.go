package fanout

import (
	"cmp"
	"slices"
	"time"

	"github.com/taillight/taillight/hedging/engine"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/random"
)

// PatientDeadline is the deadline of callers that want a whole answer more than a quick one.
const PatientDeadline = 10 * time.Second

// Blocks are told apart by size. Each class learns its own hedge delay, or every large
// block would look late, and be sent three times.
const (
	smallBlock = iota
	bulkBlock  // and above: travels on the bulk lane
	hugeBlock
	sizeClasses
)

func sizeClass(b *block.Block) int {
	switch size := b.PayloadBytes() + len(b.Inputs); {
	case size < 512<<10:
		return smallBlock
	case size < 4<<20:
		return bulkBlock
	}
	return hugeBlock
}

// plan is one Settings and all that has been learned under it. A change of settings
// starts a new plan, while requests in flight finish under their old one.
type plan struct {
	Settings
	origin   time.Duration // when the settings took effect
	services []*service
	parts    int // the shards of all services, over which a block is split

	steps []step
	// everything asks every service at once, for a patient request.
	everything []step
}

// service is a Service at work. Each has its own engine, and so its own remedies and budget.
type service struct {
	Service
	name      string
	number    int // of its engine
	firstPart int // the number of its first shard, among those of all services
	once      bool

	engine   *engine.Engine
	remedies policy.Remedies
	shards   []*engine.Shard
	kinds    [sizeClasses]*engine.Kind
	zipf     *zipf
	phases   []Change // what each phase makes of it, and last its usual self; Fanout and Skew are set

	calls    []step
	fallback *service

	ordinary, measured engine.Tally
}

type step []entry

type entry struct {
	service     *service
	probability float64
	draws       uint64 // names the entry's branch of its walk's random draws
}

// newPlan puts valid settings in force on the dispatcher's engines, and adds any that it lacks.
func (d *Dispatcher) newPlan(now time.Duration, settings Settings) *plan {
	p := &plan{Settings: settings, origin: now, everything: make([]step, 1)}
	named := map[string]*service{}
	for i, name := range p.Names() {
		if i == len(d.engines) {
			d.engines = append(d.engines, new(engine.Engine))
		}
		s := &service{Service: p.Service(name), name: name, number: i, firstPart: p.parts, once: p.Unrepeatable(name) != "", engine: d.engines[i]}
		s.configure(now, p.alone(name), d.nodes)
		for _, phase := range append(slices.Clip(p.Phases), Phase{}) {
			change := phase.Services[name]
			change.Fanout, change.Skew = cmp.Or(change.Fanout, new(s.Asked())), cmp.Or(change.Skew, &s.Skew)
			s.phases = append(s.phases, change)
		}
		p.services, p.parts, named[name] = append(p.services, s), p.parts+s.Shards, s
		p.everything[0] = append(p.everything[0], entry{service: s, probability: 1, draws: hash(name)})
	}
	if p.steps = p.everything; len(p.Services) > 0 {
		p.steps = resolve(p.Request, named)
		for _, s := range p.services {
			s.calls, s.fallback = resolve(s.Calls, named), named[s.Fallback]
		}
	}
	return p
}

func (s *service) configure(now time.Duration, alone Settings, nodes []*engine.Node) {
	s.remedies = alone.Remedies(now)
	s.engine.Configure(s.remedies)
	for class := range s.kinds {
		s.kinds[class] = s.engine.NewKind(class)
	}
	homes := make([]*engine.Node, s.Replicas)
	for shard := range s.Shards {
		for replica := range homes {
			homes[replica] = nodes[alone.Cluster.NodeOf(shard, replica)]
		}
		s.shards = append(s.shards, engine.NewShard(shard, homes...))
	}
}

func resolve(steps []Step, named map[string]*service) []step {
	resolved, earlier := make([]step, len(steps)), map[string]uint64{}
	for i, entries := range steps {
		for _, e := range entries {
			next := entry{service: named[e.Service], probability: 1, draws: hash(e.Service) + earlier[e.Service]}
			if earlier[e.Service]++; e.Probability != nil {
				next.probability = *e.Probability
			}
			resolved[i] = append(resolved[i], next)
		}
	}
	return resolved
}

// choose fills in the shards that these calls go to.
func (s *service) choose(calls []engine.Call, skew float64, draws random.Source) {
	if len(calls) == s.Shards {
		for i := range calls {
			calls[i].Shard = s.shards[i]
		}
		return
	}
	if s.zipf == nil || s.zipf.skew != skew {
		s.zipf = newZipf(s.Shards, skew)
	}
	for i, shard := range s.zipf.draw(len(calls), draws) {
		calls[i].Shard = s.shards[shard]
	}
}

// limits returns a request's deadline, and how much of it the services may use.
func (p *plan) limits(asked time.Duration, patient bool) (deadline, patience time.Duration) {
	if patient {
		return PatientDeadline, engine.Patience(PatientDeadline, engine.DefaultReserve)
	}
	if deadline = p.Policy.Deadline.Std(); asked > 0 {
		deadline = min(deadline, asked)
	}
	return deadline, engine.Patience(deadline, p.Policy.Reserve.Std())
}

// timeout returns what the hedge delay is measured against: the deadline, or the shard
// deadline if there is one.
func (s *service) timeout(deadline time.Duration) time.Duration {
	if s.Policy.ShardDeadline > 0 {
		return min(deadline, s.Policy.ShardDeadline.Std())
	}
	return deadline
}

// total counts all that requests have cost under the plan.
func (p *plan) total() (sum engine.Tally) {
	for _, s := range p.services {
		sum = sum.Plus(s.ordinary).Plus(s.measured)
	}
	return sum
}
