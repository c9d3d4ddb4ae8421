package lab

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// MaxSeeds is the most that one exploration may have.
const MaxSeeds = 1000

// Exploration says how a script is to be repeated. The zero value runs it once.
type Exploration struct {
	// Seeds is how many to run, counting up from the script's.
	Seeds int
	Sweep *Sweep
}

// Validate reports what makes the exploration impossible.
func (e Exploration) Validate() error {
	switch {
	case e.Seeds < 0 || e.Seeds > MaxSeeds:
		return fmt.Errorf("--seeds (%d) must be from 1 to %d", e.Seeds, MaxSeeds)
	case e.Seeds > 1 && e.Sweep != nil:
		return errors.New("give --seeds or --sweep, not both")
	}
	return nil
}

// Explore runs a script as Run does, and then again as the exploration says. A simulated
// lesson whose settings were changed is also run without the changes.
//
// With several seeds, the outcome is the worst of theirs. A sweep leaves the outcome to
// the script as given, since expectations describe that, unless a run of the sweep
// gave a wrong verdict, broke a challenge's rules or could not keep its schedule.
func Explore(ctx context.Context, s *script.Script, e Exploration, options Options) (*result.Run, error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	run, err := Run(ctx, s, options)
	if err != nil {
		return nil, err
	}
	x := &explorer{options: options, total: max(0, e.Seeds-1)}
	x.options.Progress, x.options.earlier = nil, earlier{s, run}
	if e.Sweep != nil {
		x.total = len(e.Sweep.scripts)
		return run, x.sweep(ctx, run, e.Sweep)
	}
	written := unchanged(s, run)
	if written != nil {
		x.total = 2*x.total + 1
	}
	if err := x.seeds(ctx, s, run, e.Seeds); err != nil || written == nil {
		return run, err
	}
	run.Unchanged = x.asWritten(ctx, written, e.Seeds)
	return run, ctx.Err()
}

// asWritten runs the unchanged lesson, and returns nil if that cannot be finished. The
// changes may be just what makes it run, so its error is not that of the changed run.
func (x *explorer) asWritten(ctx context.Context, written *script.Script, seeds int) *result.Run {
	x.options.Print = nil // its lines would be taken for those of the changed run
	x.tell(0)
	run, err := Run(ctx, written, x.options)
	if err != nil {
		return nil
	}
	if x.tell(1); x.seeds(ctx, written, run, seeds) != nil {
		return nil
	}
	return run
}

// unchanged returns the lesson as written, or nil if the run needs none beside it. A
// script that was cut down from far more calls than any built-in lesson has is not run in full.
func unchanged(s *script.Script, run *result.Run) *script.Script {
	const manyCalls = 50e6
	if s.Mode != script.Sim || len(run.Changes) == 0 || run.Challenge || s.Finding == "" {
		return nil
	}
	written, err := s.Unchanged()
	if err != nil || calls(written) > max(manyCalls, 2*calls(s)) {
		return nil
	}
	return written
}

func calls(s *script.Script) (n float64) {
	for _, v := range s.Variants {
		n += float64(v.Load.Warmup+v.Load.Requests) * float64(v.Calls())
	}
	return n
}

// explorer does the runs after the first.
type explorer struct {
	options Options

	mu          sync.Mutex
	done, total int
}

// tell reports that n more runs have ended.
func (x *explorer) tell(n int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.done += n; x.options.Repeats != nil {
		x.options.Repeats(x.done, x.total)
	}
}

// each runs the scripts, several at once if they are simulated and have few variants.
func (x *explorer) each(ctx context.Context, scripts []*script.Script) ([]result.Repeat, error) {
	repeats := make([]result.Repeat, len(scripts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1)
	if s := scripts[0]; s.Mode == script.Sim {
		group.SetLimit(1 + (runtime.GOMAXPROCS(0)-1)/len(s.Variants))
	}
	x.tell(0)
	for i, s := range scripts {
		group.Go(func() error {
			run, err := Run(ctx, s, x.options)
			if err != nil {
				return err
			}
			repeats[i] = run.Brief()
			x.tell(1)
			return nil
		})
	}
	return repeats, group.Wait()
}

func (x *explorer) seeds(ctx context.Context, s *script.Script, run *result.Run, n int) error {
	var scripts []*script.Script
	for i := 1; i < n; i++ {
		scripts = append(scripts, s.WithSeed(s.Seed+uint64(i)))
	}
	if scripts == nil {
		return nil
	}
	others, err := x.each(ctx, scripts)
	if err != nil {
		return err
	}
	run.SetSeeds(append([]result.Repeat{run.Brief()}, others...))
	run.Outcome, run.Reasons = result.Pass, nil
	for _, seed := range run.Seeds {
		worsen(run, seed, fmt.Sprintf("seed %d", seed.Seed))
	}
	return nil
}

func (x *explorer) sweep(ctx context.Context, run *result.Run, sweep *Sweep) error {
	repeats, err := x.each(ctx, sweep.scripts)
	if err != nil {
		return err
	}
	run.Sweep = &result.Sweep{Path: sweep.path, Unit: sweep.unit, Points: slices.Clone(sweep.points)}
	for i, repeat := range repeats {
		point := &run.Sweep.Points[i]
		point.Repeat, run.Broken = repeat, run.Broken || repeat.Broken
		wrong := slices.ContainsFunc(repeat.Variants, func(v result.Variant) bool { return v.WrongVerdicts > 0 })
		if wrong || repeat.Broken || repeat.Outcome == result.Inconclusive {
			worsen(run, repeat, "with "+point.Value)
		}
	}
	return nil
}

// worsen lowers a run's outcome to that of one of its repeats, and keeps the first few reasons.
func worsen(run *result.Run, repeat result.Repeat, where string) {
	const mostReasons = 5
	if run.Outcome != result.Fail && repeat.Outcome != result.Pass {
		run.Outcome = repeat.Outcome
	}
	for _, reason := range repeat.Reasons {
		if len(run.Reasons) < mostReasons {
			run.Reasons = append(run.Reasons, where+": "+reason)
		}
	}
}
