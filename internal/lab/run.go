// Package lab runs a scenario script, in the simulator or on a live cluster, and judges it.
package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab/load"
	"github.com/taillight/taillight/internal/lab/referee"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/internal/lab/sim"
	"github.com/taillight/taillight/internal/lab/starpolicy"
	"github.com/taillight/taillight/internal/lab/supply"
	"github.com/taillight/taillight/scenarios"
)

// Options says where to run a script, and who wants to watch.
type Options struct {
	// Live opens the target of a live script. A simulated one needs none.
	Live func(context.Context, *script.Script) (Target, error)
	// Progress, if set, hears how many of a variant's requests, warm-up included, have
	// ended. It is called for each request, and for different variants at once.
	Progress func(variant, ended int)
	// Print, if set, gets what a policy.script prints, for different variants at once.
	Print func(line string)
	// Repeats, if set, hears how many of Explore's runs after the first have ended.
	Repeats func(done, total int)
	// Challenge, if set, is the one that the script answers. A built-in one is known without it.
	Challenge *scenarios.Challenge

	earlier earlier
}

// earlier is a finished run. A simulation of one of its variants would give the same again.
// Reusing those takes the command that a lesson suggests to try from 2.5 s to 1.4 s.
type earlier struct {
	script *script.Script
	run    *result.Run
}

func (e earlier) has(i int, v script.Variant) bool {
	return e.script != nil && e.script.Mode == script.Sim && !e.run.Challenge && reflect.DeepEqual(e.script.Variants[i], v)
}

// Target is what a script runs on.
type Target struct {
	// Nodes take part in a variant that does not say how many.
	Nodes int
	// Parallel variants may run at once.
	Parallel int
	// Run sends one variant's load, gives each sample to the Trial, and returns the cost.
	Run func(context.Context, *Trial) (fanout.Cost, error)
	// Close is called after the last variant of a live run.
	Close func()
}

// Trial is one variant while it runs.
type Trial struct {
	Settings fanout.Settings
	Schedule *load.Schedule
	Blocks   *load.Blocks
	Recorder *result.Recorder
	Record   func(*result.Sample)
	// Recording is held by a live run while it uses the Recorder.
	Recording sync.Mutex
}

// Settle returns how long attempts that outlive their requests get to report their work.
// Uncancelled ones run to their end, and leaving them out would make them look free.
func (t *Trial) Settle() time.Duration {
	if slices.ContainsFunc(t.Settings.Names(), func(name string) bool { return !t.Settings.Service(name).Policy.Cancel }) {
		return time.Minute
	}
	return 2 * time.Second
}

// Run runs every variant of a script in its mode, and judges the outcome. An error
// means that the run could not be finished; a failed expectation is no error.
func Run(ctx context.Context, s *script.Script, options Options) (*result.Run, error) {
	challenge := cmp.Or(options.Challenge, referee.Of(s))
	s, broken := referee.Check(challenge, s)
	e := Target{Nodes: fanout.DefaultNodes, Parallel: runtime.GOMAXPROCS(0), Run: simulate}
	if s.Mode == script.Live {
		var err error
		if e, err = options.Live(ctx, s); err != nil {
			return nil, err
		}
		defer e.Close()
	}

	run := &result.Run{
		Version: result.Version, Scenario: s.Name, Title: s.Title, Mode: string(s.Mode), Seed: s.Seed,
		Changes: s.Options.Set, Challenge: challenge != nil, Broken: broken != nil,
		Variants: make([]result.Variant, len(s.Variants)),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(e.Parallel)
	for i, v := range s.Variants {
		if options.earlier.has(i, v) {
			run.Variants[i] = options.earlier.run.Variants[i]
			continue
		}
		group.Go(func() (err error) {
			run.Variants[i], err = e.measure(ctx, v, options.Print, func(ended int) {
				if options.Progress != nil {
					options.Progress(i, ended)
				}
			})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	judge(run, s.Expect)
	if broken != nil {
		run.Outcome, run.Reasons = result.Fail, append(broken, run.Reasons...)
	}
	return run, nil
}

func (e Target) measure(ctx context.Context, v script.Variant, output func(string), progress func(ended int)) (result.Variant, error) {
	if err := ctx.Err(); err != nil {
		return result.Variant{}, err
	}
	progress(0)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cluster, seed := &v.Settings.Cluster, v.Settings.Seed
	cluster.Nodes = cmp.Or(cluster.Nodes, e.Nodes)
	settings, err := settingsOf(&v) // before Attach takes the text of a policy.script out of them
	if err != nil {
		return result.Variant{}, err
	}
	attachPrograms(&v, starpolicy.Hooks{Fail: stop, Print: output})
	blocks, err := supply.Blocks(v.Load, cluster.Shards, seed)
	if err != nil {
		return result.Variant{}, err
	}
	t := &Trial{Settings: v.Settings, Schedule: load.NewSchedule(v.Load, seed), Blocks: blocks}
	t.Schedule.Unrepeatable = slices.ContainsFunc(v.Settings.Names(), func(name string) bool { return !v.Settings.Service(name).Repeatable })
	t.Recorder = result.NewRecorder(result.Plan{
		Name: v.Name, Settings: v.Settings, Rate: load.MeanRate(v.Load), Duration: load.Duration(v.Load), Slow: v.Slow.Std(), Visit: v.Visit,
		Scripted: scripted(&v),
	})
	ended := 0
	t.Record = func(sample *result.Sample) {
		t.Recorder.Add(sample)
		ended++
		progress(ended)
	}

	cost, err := e.Run(ctx, t)
	if mistake, ok := errors.AsType[*starpolicy.Mistake](context.Cause(ctx)); ok {
		return result.Variant{}, mistake
	}
	if err != nil {
		return result.Variant{}, fmt.Errorf("variant %s: %w", v.Name, err)
	}
	t.Recording.Lock()
	defer t.Recording.Unlock()
	measured := t.Recorder.Finish(cost)
	predict(&v, &measured)
	measured.Settings = settings
	return measured, nil
}

// attachPrograms makes each policy.script the policy of its variant or service, for one run.
func attachPrograms(v *script.Variant, hooks starpolicy.Hooks) {
	if v.Program != nil {
		v.Program.Attach(&v.Settings, hooks)
	}
	v.Settings.Services = maps.Clone(v.Settings.Services) // other runs share the script's
	for name, program := range v.Programs {
		service := v.Settings.Services[name]
		own := fanout.Settings{Seed: v.Settings.Seed, Policy: service.Policy}
		program.Attach(&own, hooks)
		service.Policy = own.Policy
		v.Settings.Services[name] = service
	}
}

// scripted reports whether a variant's load or faults change at set times.
func scripted(v *script.Variant) bool {
	return len(v.Load.Phases) > 0 || slices.ContainsFunc(v.Settings.Names(), func(name string) bool {
		return slices.ContainsFunc(v.Settings.Service(name).Chaos.Faults, func(f chaos.Fault) bool { return f.From != 0 || f.Until != 0 })
	})
}

// settingsOf leaves out the name of a preset, since everything that it stood for is there.
func settingsOf(v *script.Variant) (json.RawMessage, error) {
	settings := v.Settings
	plain := func(p fanout.Policy) fanout.Policy {
		p.Preset, p.Script = "", strings.TrimSpace(p.Script) // the same from a file, an editor or YAML
		return p
	}
	settings.Policy, settings.Services, settings.Phases = plain(settings.Policy), maps.Clone(settings.Services), nil // the load has the phases
	for name, service := range settings.Services {
		service.Policy = plain(service.Policy)
		if settings.Unrepeatable(name) != "" {
			service.Policy = service.Policy.WithoutCopies()
		}
		settings.Services[name] = service
	}
	return json.Marshal(struct {
		fanout.Settings
		Load  script.Load    `json:"load"`
		Slow  clock.Duration `json:"slow"`
		Visit int            `json:"visit"`
	}{settings, v.Load, v.Slow, v.Visit})
}

func simulate(ctx context.Context, t *Trial) (fanout.Cost, error) {
	return sim.Run(ctx, t.Settings, t.Schedule, t.Blocks, t.Settle(), t.Record, t.Recorder.AddAttempt)
}

// judge sets the outcome. A wrong verdict fails a run whatever else happened. If the
// load was not the one that the script describes, its expectations prove nothing either way.
func judge(run *result.Run, expectations []script.Expectation) {
	var wrong, late, unmet []string
	run.Checks = []result.Check{}
	for _, e := range expectations {
		check := e.Check(run.Variants)
		if run.Checks = append(run.Checks, check); !check.Passed {
			unmet = append(unmet, "expected "+check.Expect)
		}
	}
	// A few stalls of the machine already move the high percentiles of a run. So a
	// failure needs a steadier machine than a pass does.
	mostLate := result.MaxLateShare
	if unmet != nil {
		mostLate /= 5
	}
	for _, v := range run.Variants {
		if v.WrongVerdicts > 0 {
			wrong = append(wrong, fmt.Sprintf("%s: %d verdicts differ from what was planted", v.Name, v.WrongVerdicts))
		}
		if v.LateShare > mostLate {
			late = append(late, fmt.Sprintf(
				"%s: %.0f%% of requests left more than %v late, or found no socket, so this machine could not keep the schedule; close other programs, or lower load.rate",
				v.Name, 100*v.LateShare, result.LateAfter))
		}
	}
	switch {
	case wrong != nil:
		run.Outcome, run.Reasons = result.Fail, wrong
	case late != nil:
		run.Outcome, run.Reasons = result.Inconclusive, late
	case unmet != nil:
		run.Outcome, run.Reasons = result.Fail, unmet
	default:
		run.Outcome = result.Pass
	}
}
