package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// This file compares a changed lesson with its unchanged run.

// move is one figure that a change of settings has clearly moved.
type move struct {
	variant, words string
	size           float64 // the logarithm of the ratio
	expected       bool    // the lesson is about it, or an expectation that no longer holds reads it
}

// movesTold is how many of a variant's moves are put into words.
const movesTold = 2

// heldUnchanged reports whether an expectation is one of the lesson as written. Without
// the unchanged run, as after a live one, a lesson's own expectations are taken to hold there.
func (r *reporter) heldUnchanged(expect string) bool {
	if before := r.run.Unchanged; before != nil {
		return slices.ContainsFunc(before.Checks, func(c result.Check) bool { return c.Expect == expect && c.Passed })
	}
	if !r.changed() || r.script.Finding == "" {
		return false
	}
	written, err := r.script.Unchanged()
	return err == nil && slices.ContainsFunc(written.Expect, func(e script.Expectation) bool { return e.Text == expect })
}

// before returns the unchanged run of the ith variant, if there is one and it differs.
func (r *reporter) before(i int) *result.Variant {
	if u := r.run.Unchanged; u != nil && !sameFigures(&u.Variants[i], &r.run.Variants[i]) {
		return &u.Variants[i]
	}
	return nil
}

func sameFigures(a, b *result.Variant) bool {
	return !slices.ContainsFunc(result.Fields(), func(field string) bool { return a.Format(field) != b.Format(field) })
}

// moves returns those of the ith variant, the most telling first.
func (r *reporter) moves(i int) (moves []move) {
	before, after := r.before(i), &r.run.Variants[i]
	if before == nil {
		return nil
	}
	fields := distinct(
		[]string{"slow_share", "complete_share", "p50_ms", "p95_ms", "p99_ms", "p999_ms", "extra_calls", "extra_work"},
		when(before.ExtraCalls > 0 || after.ExtraCalls > 0, "busy_ms"), r.script.Figures, r.script.Show,
	)
	for _, field := range fields {
		if size := distance(before, after, field); size > 0 && (field != "extra_work" || unstarted(*before) || unstarted(*after)) {
			name := after.Name + "." + field + " = "
			moves = append(moves, move{
				variant: after.Name, size: size,
				words: fmt.Sprintf("%s went from %s to %s", inProse(field), withUnit(before, field), withUnit(after, field)),
				expected: slices.Contains(r.script.Figures, field) || field == "slow_share" && r.script.Picture == script.Amplification ||
					slices.ContainsFunc(r.run.Checks, func(c result.Check) bool { return !c.Passed && strings.Contains(c.Saw, name) }),
			})
		}
	}
	slices.SortStableFunc(moves, moreTelling)
	return moves
}

func moreTelling(a, b move) int {
	switch {
	case a.expected == b.expected:
		return cmp.Compare(b.size, a.size)
	case a.expected:
		return -1
	}
	return 1
}

// distance returns the logarithm of the ratio between two runs' figures, or 0 if they differ
// by under a fifth, or by no more than their intervals or their numbers of requests allow.
func distance(a, b *result.Variant, field string) float64 {
	x, hasX := a.Typical(field)
	y, hasY := b.Typical(field)
	if hasX != hasY {
		return math.Log(10) // a figure has fallen among the requests with no answer, or left them
	}
	lowA, highA, boundedA := a.Bounds(field)
	lowB, highB, boundedB := b.Bounds(field)
	if boundedA && boundedB && lowA <= highB && lowB <= highA {
		return 0
	}
	floor := 0.1 // keeps 0.01 against 0.02 from counting as a doubling
	if result.IsShare(field) {
		if field == "complete_share" {
			x, y = 1-x, 1-y
		}
		if math.Abs(x-y) < 3*math.Sqrt(x/float64(a.Requests)+y/float64(b.Requests)) {
			return 0
		}
		floor = 0.005
	}
	if size := math.Abs(math.Log((x + floor) / (y + floor))); size > math.Log(1.2) {
		return size
	}
	return 0
}

func (r *reporter) changeHeadline() string {
	if words, ok := r.asSuggested(); ok {
		return words
	}
	if r.run.Unchanged == nil {
		return r.title() + ", with changed settings"
	}
	var all []move
	for i := range r.run.Variants {
		all = append(all, r.moves(i)...)
	}
	if len(all) == 0 {
		return "The changed settings made no clear difference."
	}
	first := slices.MinFunc(all, moreTelling)
	return fmt.Sprintf("With the changed settings, in %s %s.", first.variant, first.words)
}

// changeText names the changes and what they did, which includes that some expectations no longer hold.
func (r *reporter) changeText(outdated int) []string {
	if len(r.run.Changes) == 0 {
		return nil
	}
	text := "Changed: `" + strings.Join(r.run.Changes, "`, `") + "`."
	switch {
	case outdated == 1:
		text += " One expectation describes the lesson as written, and no longer holds."
	case outdated > 1:
		text += fmt.Sprintf(" %d expectations describe the lesson as written, and no longer hold.", outdated)
	}
	texts := []string{text}
	var still []string
	for i, v := range r.run.Variants {
		var words []string
		for _, m := range r.moves(i) {
			words = append(words, m.words)
		}
		if words == nil {
			still = append(still, "`"+v.Name+"`")
			continue
		}
		texts = append(texts, fmt.Sprintf("In `%s`, %s.", v.Name, list(words[:min(len(words), movesTold)])))
	}
	if len(texts) > 1 && still != nil {
		texts = append(texts, fmt.Sprintf("There is no clear difference in %s.", list(still)))
	}
	return texts
}

// besideUnchanged puts the same picture of the unchanged run after each, on the same axes.
func (r *reporter) besideUnchanged(figures []Figure) []Figure {
	if r.run.Unchanged == nil {
		return figures
	}
	written, err := r.script.Unchanged()
	if err != nil {
		return figures // a file that it names has gone since the run
	}
	other := &reporter{script: written, run: r.run.Unchanged}
	befores := other.ofFirstSeed(other.picture())
	var pairs []Figure
	for i, after := range figures {
		if same := slices.IndexFunc(befores, func(f Figure) bool { return f.Title == after.Title }); same >= 0 {
			i = same // a change may reorder the pictures
		} else if r.script.Picture == script.Timeline {
			pairs = append(pairs, after)
			continue
		}
		before := befores[min(i, len(befores)-1)]
		before.Chart, after.Chart = before.Chart.Covering(after.Chart), after.Chart.Covering(before.Chart)
		before.Title, after.Title = before.Title+" (unchanged)", after.Title+" (changed)"
		pairs = append(pairs, after, before)
	}
	return pairs
}
