package worlds

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// This file turns a seed into a service. cluster_test.go runs it.

// machine is one replica of a service.
type machine struct {
	workers int
	slower  float64 // times the service's work
	errors  float64 // the share of attempts that it fails, beyond the scattered errors
	limit   float64 // attempts a second beyond which it says 429; zero means no limit
	dead    bool    // it refuses connections
	hung    bool    // it takes attempts and never answers
	answer  reply   // what it says in place of the right answer
	// unlisted keeps it off the clients' lists. It still finishes the attempts that it has.
	unlisted bool
	// down is a time in which it refuses connections.
	down [2]time.Duration
	// warmsUp is how many attempts it serves before it is as quick as slower says. It starts 4 times slower.
	warmsUp int
	// badRoute makes it fail the calls whose name is 0.
	badRoute bool
}

func (m machine) healthy() bool {
	return m.errors == 0 && m.limit == 0 && !m.dead && !m.hung && !m.unlisted
}

// service is a whole world: replicas, what they are asked, and by whom.
type service struct {
	seed uint64
	luck uint64 // changes the clients' own draws, such as where a round begins, and nothing else
	// machines holds until half of the calls have begun. From then on it is later, if that is set.
	machines, later []machine
	// In a deploy, each replica changes a rollout after the one before, and is first down for the time of a restart.
	rollout, restart time.Duration

	median    time.Duration
	silence   [2]time.Duration // the attempts that arrive between these times are lost, on every replica
	sigma     float64          // of the lognormal work
	errors    float64          // the share of all attempts that get a 503
	errorTime float64          // the part of its work that an attempt does before it fails
	refusals  float64          // the share of all attempts whose connection is refused
	missing   float64          // the share of calls whose right answer is a 404

	stalls, heavy     float64 // the shares of attempts that stall, and of calls that are heavy on any replica
	stallBy, heavyBy  float64 // in medians
	stallsHoldWorkers bool
	ignoreCancel      bool
	longestQueue      int  // beyond it a replica says 503 at once; zero means no limit
	trusted           bool // the replicas report their queues, and the client believes them

	rate      float64 // calls a second
	calls     int
	burst     int // so many calls begin together; zero means one
	timeout   time.Duration
	impatient float64 // the share of callers who give up at once
	names     int     // different words in the paths
	clients   int
	lifetime  int // the calls that a client makes before a new one takes its place; zero means all

	words []string
}

func (s *service) say(format string, values ...any) {
	s.words = append(s.words, fmt.Sprintf(format, values...))
}

// String tells the world in words.
func (s *service) String() string {
	return fmt.Sprintf("Seed %d: %d replicas with a median of %v (sigma %.2f) get %d calls at %.0f a second, with a timeout of %v. %s",
		s.seed, len(s.machines), s.median.Round(ms/10), s.sigma, s.calls, s.rate, s.timeout.Round(ms), strings.Join(s.words, " "))
}

// alike returns a service of equal, healthy replicas.
func alike(seed uint64, replicas, workers int, median time.Duration) *service {
	s := &service{seed: seed, median: median, sigma: 0.25, timeout: 100 * median, calls: 6000, clients: 1, names: 1}
	for range replicas {
		s.machines = append(s.machines, machine{workers: workers, slower: 1})
	}
	return s
}

// capacity returns how many calls a second the healthy machines can carry.
func (s *service) capacity(machines []machine) (calls float64) {
	work := math.Exp(s.sigma*s.sigma/2) * (1 + s.heavy*(s.heavyBy-1))
	for _, m := range machines {
		held := work * m.slower
		if s.stallsHoldWorkers {
			held += s.stalls * s.stallBy * m.slower
		}
		if m.healthy() {
			calls += float64(m.workers) / (held * s.median.Seconds())
		}
	}
	return calls
}

// load returns the share of the healthy machines' capacity that is used, in the busier half of the run.
func (s *service) load() float64 {
	if s.later == nil {
		return s.rate / s.capacity(s.machines)
	}
	return s.rate / min(s.capacity(s.machines), s.capacity(s.later))
}

// equalShare returns the share of the calls that round robin would give to replica 0.
func (s *service) equalShare() float64 {
	among := func(machines []machine) float64 {
		if machines[0].unlisted {
			return 0
		}
		return 1 / float64(len(slices.DeleteFunc(slices.Clone(machines), func(m machine) bool { return m.unlisted })))
	}
	if s.later == nil {
		return among(s.machines)
	}
	return (among(s.machines) + among(s.later)) / 2
}

// setLoad sets the rate, and enough calls for the run to last many times longer than one call.
func (s *service) setLoad(share float64) {
	s.rate = 1
	s.rate = share / s.load()
	s.calls = min(max(s.calls, int(40*s.rate*s.median.Seconds())), 30_000)
	s.say("The healthy replicas are %.0f%% busy.", 100*share)
}

// allowTimeFor raises the timeout, since a service whose ordinary work cannot end in time is not ordinary.
func (s *service) allowTimeFor(machines []machine) {
	for _, m := range machines {
		s.timeout = max(s.timeout, time.Duration(3*max(5, s.heavyBy)*m.slower*float64(s.median)))
	}
}

// dice draws the traits of one world.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool             { return d.Float64() < p }
func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// scale draws evenly on a logarithmic scale, so that small values are as common as large ones.
func (d dice) scale(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d dice) service(seed uint64, fewest float64) *service {
	s := alike(seed, int(d.scale(fewest, 41)), int(d.scale(1, 101)), time.Duration(d.scale(4, 400)*float64(ms)))
	s.sigma, s.timeout = d.scale(0.1, 0.8), time.Duration(d.scale(25, 200)*float64(s.median))
	s.say("Each has %d workers.", s.machines[0].workers)
	return s
}

// generate returns the ordinary world of a seed.
func generate(seed uint64) *service {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	s := d.service(seed, 2)
	d.mixInDifferences(s)
	d.mixInWork(s)
	d.mixInCallers(s)
	limited := d.mixInFaults(s)
	if d.chance(0.25) {
		d.mixInChange(s)
	}
	s.allowTimeFor(slices.Concat(s.machines, s.later))
	s.setLoad(d.between(0.1, 0.8))
	if limited >= 0 {
		s.machines[limited].limit *= s.rate / float64(len(s.machines))
		if s.later != nil && s.later[limited].limit > 0 {
			s.later[limited].limit = s.machines[limited].limit
		}
	}
	return s
}

func (d dice) mixInDifferences(s *service) {
	if most := d.between(1.3, 5); d.chance(0.35) {
		twoKinds := d.chance(0.4)
		for i := range s.machines {
			if !twoKinds {
				s.machines[i].slower = d.scale(1, most)
			} else if d.chance(0.5) {
				s.machines[i].slower = most
			}
		}
		s.say("They are slower by %.1f.", each(s.machines, func(m machine) float64 { return m.slower }))
	}
	if d.chance(0.3) {
		for i := range s.machines {
			s.machines[i].workers = max(1, int(float64(s.machines[i].workers)/d.scale(1, 8)))
		}
		s.say("But their sizes differ: %d.", each(s.machines, func(m machine) int { return m.workers }))
	}
}

func each[From, To any](items []From, of func(From) To) (list []To) {
	for _, item := range items {
		list = append(list, of(item))
	}
	return list
}

func (d dice) mixInWork(s *service) {
	if d.chance(0.45) {
		s.stalls, s.stallBy, s.stallsHoldWorkers = d.between(0.005, 0.035), d.scale(20, 100), d.chance(0.5)
		s.say("%.1f%% of attempts stall for %.0f medians (holding a worker: %v).", 100*s.stalls, s.stallBy, s.stallsHoldWorkers)
	}
	if d.chance(0.2) {
		s.heavy, s.heavyBy = d.between(0.005, 0.05), d.scale(5, 40)
		s.say("%.1f%% of calls are %.0f times the work.", 100*s.heavy, s.heavyBy)
	}
	if s.ignoreCancel = d.chance(0.3); s.ignoreCancel {
		s.say("The servers ignore a cancel.")
	}
	if d.chance(0.15) {
		s.missing = d.between(0.02, 0.6)
		s.say("For %.0f%% of calls the right answer is a 404.", 100*s.missing)
	}
}

func (d dice) mixInCallers(s *service) {
	if d.chance(0.15) {
		s.impatient = d.between(0.01, 0.2)
		s.say("%.0f%% of callers give up at once.", 100*s.impatient)
	}
	if d.chance(0.15) {
		s.names = int(d.scale(200, 5000))
		s.say("The paths hold %d words.", s.names)
	}
	if d.chance(0.25) {
		s.clients = int(d.scale(2, 13))
		s.say("There are %d clients.", s.clients)
	}
	if d.chance(0.12) {
		s.lifetime = 30
		s.say("A client lives for %d calls.", s.lifetime)
	}
}

// mixInFaults leaves over half of the machines healthy, or one of two. It returns the one that has
// a rate limit, which is still a share of its turn, or -1.
func (d dice) mixInFaults(s *service) (limited int) {
	s.errorTime, limited = []float64{0.02, 1}[d.IntN(2)], -1
	if d.chance(0.3) {
		s.errors = d.between(0.005, 0.12)
		s.say("%.1f%% of attempts fail, after %.0f%% of their work.", 100*s.errors, 100*s.errorTime)
	}
	spare := d.Perm(len(s.machines))[:max(1, (len(s.machines)-1)/2)]
	if d.chance(0.2) {
		s.machines[spare[0]].errors = min(1, d.between(0.15, 1.2))
		s.say("Replica %d fails %.0f%%, after %.0f%% of the work.", spare[0], 100*s.machines[spare[0]].errors, 100*s.errorTime)
		spare = spare[1:]
	}
	if len(spare) > 0 && d.chance(0.15) {
		limited, spare = spare[0], spare[1:]
		s.machines[limited].limit = d.between(0.05, 0.8)
		s.say("Replica %d says 429 beyond %.0f%% of its turn.", limited, 100*s.machines[limited].limit)
	}
	if len(spare) > 0 && d.chance(0.2) {
		spare = spare[:1+d.IntN(len(spare))]
		for _, i := range spare {
			s.machines[i].dead = true
		}
		s.say("Replicas %d are dead.", spare)
	}
	return limited
}

func (d dice) mixInChange(s *service) {
	s.later = append(s.later, s.machines...)
	i, factor := d.IntN(len(s.later)), d.between(2, 5)
	one, othersWell := &s.later[i], s.capacity(s.later[:i])+s.capacity(s.later[i+1:]) > 0
	switch change := d.IntN(6); {
	case change == 0:
		one.slower = max(one.slower, 1+factor)
		s.say("Halfway, replica %d becomes slower by %.1f.", i, one.slower)
	case change == 1:
		s.machines[i].slower = max(one.slower, 1+factor)
		s.say("Until halfway, replica %d is slower by %.1f.", i, s.machines[i].slower)
	case change == 2 && othersWell:
		one.dead = true
		s.say("Halfway, replica %d dies.", i)
	case change == 3 && othersWell:
		one.hung = true
		s.say("Halfway, replica %d hangs.", i)
	case change == 4:
		for i, m := range s.later {
			s.later[i] = machine{workers: m.workers, slower: m.slower}
		}
		s.say("Halfway, every replica is mended.")
	default:
		for i := range s.later {
			s.later[i].slower *= factor
		}
		s.say("Halfway, all become %.1f times slower.", factor)
	}
}

// generateWrong returns a world in which replica 0 gives a wrong answer, 2 to 50 times quicker than the rest.
func generateWrong(seed uint64) *service {
	d := dice{rand.New(rand.NewPCG(seed, 2))}
	s := d.service(seed, 3)
	if d.chance(0.3) {
		d.mixInWork(s)
		s.missing = 0
	}
	if d.chance(0.3) {
		s.clients = 2 + d.IntN(4)
		s.say("There are %d clients.", s.clients)
	}
	if last := &s.machines[len(s.machines)-1]; len(s.machines) > 3 && d.chance(0.3) {
		last.slower = d.between(2, 5)
		s.say("The last replica is %.1f times slower.", last.slower)
	}
	s.setLoad(d.between(0.1, 0.8))
	wrong := &s.machines[0]
	wrong.slower, wrong.answer = 1/d.scale(2, 50), []reply{empty, empty, forbidden, notFound}[d.IntN(4)]
	s.say("Replica 0 answers %v, %.1f times quicker.", wrong.answer, 1/wrong.slower)
	if s.heavy == 0 && d.chance(0.2) {
		s.timeout = time.Duration(d.scale(4, 25) * float64(s.median))
	}
	return s
}
