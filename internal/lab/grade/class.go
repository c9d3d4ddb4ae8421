package grade

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/scenarios"
)

// maxParallel keeps the trials' memory within that of a laptop.
const maxParallel = 8

// JudgeFunc runs one trial. An error is no fault of the answer's, and ends the grading.
type JudgeFunc func(ctx context.Context, file string, seed uint64) (Trial, error)

// Class is the answers to one challenge, and how to judge them.
type Class struct {
	Challenge scenarios.Challenge
	Files     []string
	Seeds     []uint64
	Judge     JudgeFunc
	// Graded, if set, hears of each file as it is done, for several at once.
	Graded func(Entry)
}

// Leaderboard is the result of a class.
type Leaderboard struct {
	Version   int      `json:"version"`
	Challenge string   `json:"challenge"`
	Title     string   `json:"title"`
	Seeds     []uint64 `json:"seeds"`
	// Entries has those that pass first, by p99 and then by cost.
	Entries []Entry `json:"entries"`
}

// Entry is how one file did. It passes only if it does so on every seed.
type Entry struct {
	File    string         `json:"file"`
	Outcome result.Outcome `json:"outcome"`
	// Rank is for entries that pass. Equal scores share one.
	Rank int `json:"rank,omitzero"`
	// Frontier says that it passes, and that no other which does is better in p99 or cost and as good in the other.
	Frontier    bool `json:"frontier,omitzero"`
	SeedsPassed int  `json:"seeds_passed"`
	// Reasons are those of its last trial if that has no score, or else of the first that failed.
	Reasons []string `json:"reasons,omitempty"`
	// Score is the mean over the seeds, or nil if one of them has none.
	*Score
	Trials []Trial `json:"trials"`
}

// Grade judges every file on every seed.
func (c *Class) Grade(ctx context.Context) (*Leaderboard, error) {
	board := &Leaderboard{Version: 1, Challenge: c.Challenge.Name, Title: c.Challenge.Title, Seeds: c.Seeds, Entries: make([]Entry, len(c.Files))}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxParallel))
	for i, file := range c.Files {
		group.Go(func() (err error) {
			if board.Entries[i], err = c.entry(ctx, file); err == nil && c.Graded != nil {
				c.Graded(board.Entries[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	board.rank()
	return board, nil
}

func (c *Class) entry(ctx context.Context, file string) (Entry, error) {
	e := Entry{File: file, Outcome: result.Pass}
	for _, seed := range c.Seeds {
		trial, err := c.Judge(ctx, file, seed)
		if err != nil {
			return e, err
		}
		if owner := c.otherOwner(trial.Script, file); owner != "" {
			trial = failed(seed, fmt.Sprintf("its script is part of another answer, %s; put the script's text in the file, or give both files one name", owner))
		}
		e.Trials = append(e.Trials, trial)
		switch {
		case trial.Score == nil:
			e.Outcome, e.Reasons = result.Fail, trial.Reasons
			return e, nil // more seeds could only take more time
		case trial.Outcome == result.Pass:
			e.SeedsPassed++
		case e.Outcome == result.Pass:
			e.Outcome = result.Fail
			for _, reason := range trial.Reasons {
				e.Reasons = append(e.Reasons, fmt.Sprintf("seed %d: %s", seed, reason))
			}
		}
	}
	e.Score = meanScore(e.Trials)
	return e, nil
}

// otherOwner returns the answer that a script belongs to by its name, unless that is this file.
// A class shares one folder, so eve.yaml could otherwise name bob.star.
func (c *Class) otherOwner(script, file string) string {
	stem := func(path string) string {
		return strings.ToLower(strings.TrimSuffix(filepath.Clean(path), filepath.Ext(path)))
	}
	if script != "" && stem(script) != stem(file) {
		for _, other := range c.Files {
			if stem(other) == stem(script) {
				return other
			}
		}
	}
	return ""
}

// meanScore averages p99s, as the p99 to expect of one run. It is not the p99 of all the runs together.
func meanScore(trials []Trial) *Score {
	mean := func(of func(*Score) float64) float64 {
		sum := 0.0
		for _, t := range trials {
			sum += of(t.Score)
		}
		return math.Round(sum/float64(len(trials))*1e6) / 1e6
	}
	score := &Score{
		Busy:          mean(func(s *Score) float64 { return s.Busy }),
		ExtraCalls:    mean(func(s *Score) float64 { return s.ExtraCalls }),
		CompleteShare: mean(func(s *Score) float64 { return s.CompleteShare }),
	}
	if p99 := mean((*Score).latency); !math.IsInf(p99, 1) {
		score.P99 = &p99
	}
	return score
}

// latency and cost rank a missing figure last.
func (s *Score) latency() float64 {
	if s == nil || s.P99 == nil {
		return math.Inf(1)
	}
	return *s.P99
}

func (s *Score) cost() float64 {
	if s == nil {
		return math.Inf(1)
	}
	return s.Busy
}

func (b *Leaderboard) rank() {
	order := func(a, b Entry) int {
		passes := func(e Entry) int {
			if e.Score == nil {
				return -1
			}
			return e.SeedsPassed
		}
		return cmp.Or(cmp.Compare(passes(b), passes(a)), cmp.Compare(a.latency(), b.latency()), cmp.Compare(a.cost(), b.cost()))
	}
	slices.SortStableFunc(b.Entries, order)
	cheapest := math.Inf(1)
	for i := range b.Passed() {
		e := &b.Entries[i]
		e.Rank, e.Frontier = i+1, e.cost() < cheapest
		if i > 0 && order(b.Entries[i-1], *e) == 0 {
			e.Rank, e.Frontier = b.Entries[i-1].Rank, b.Entries[i-1].Frontier
		}
		cheapest = min(cheapest, e.cost())
	}
}

// Passed returns how many entries pass.
func (b *Leaderboard) Passed() (n int) {
	for _, e := range b.Entries {
		if e.Outcome == result.Pass {
			n++
		}
	}
	return n
}
