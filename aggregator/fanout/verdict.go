package fanout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/link/wire"
)

// Verdict is what should happen to a block.
type Verdict string

// The verdicts. Allow means that every shard answered and none found anything.
const (
	Allow      Verdict = "ALLOW"
	Quarantine Verdict = "QUARANTINE"
)

// Cause is why a shard has no answer: the name of an engine.Cause.
type Cause string

// CauseDeadline says that the shard could not finish in time.
const CauseDeadline Cause = "deadline"

// Result is the classification of one block.
type Result struct {
	Number  uint64  `json:"number"`
	Hash    string  `json:"hash"`
	Verdict Verdict `json:"verdict"`
	// Partial says that shards are missing. The verdict is then Quarantine.
	Partial bool `json:"partial"`
	// Note tells people what a partial answer is still worth.
	Note string `json:"note,omitempty"`
	// Recheck is where the final verdict on a partial answer will be, once its block is stored.
	Recheck string `json:"recheck,omitempty"`
	// Recorded says whether a store confirmed a Quarantine before the reply. It is nil without a store.
	Recorded *bool `json:"recorded,omitempty"`

	TransactionsChecked   int       `json:"transactions_checked"`
	TransactionsUnchecked int       `json:"transactions_unchecked"`
	Findings              []Finding `json:"findings"`
	Shards                Shards    `json:"shards"`

	// Route is there under an experiment that has services.
	Route *Route `json:"route,omitempty"`
	// Timing and Timeline are there if the caller asked.
	Timing   *Timing `json:"timing,omitempty"`
	Timeline []Span  `json:"timeline,omitempty"`
}

// Finding is one rule's match. Its excerpt is masked.
type Finding struct {
	Rule    string `json:"rule"`
	Where   string `json:"where"`
	Offset  int    `json:"offset"`
	Excerpt string `json:"excerpt"`
}

// Shards accounts for every shard: each is answered or missing.
type Shards struct {
	Total    int       `json:"total"`
	Answered int       `json:"answered"`
	Missing  []Missing `json:"missing"`
}

// Missing is a shard without an answer.
type Missing struct {
	Shard int   `json:"shard"`
	Cause Cause `json:"cause"`
}

// Merge makes a block's result from the findings of the shards that answered, and the
// list of those that did not. It reorders found.
func Merge(b *block.Block, shards int, found []wire.Finding, missing []Missing) *Result {
	result := &Result{
		Number: b.Number, Hash: b.Hash, Verdict: Quarantine, Partial: len(missing) > 0,
		TransactionsChecked: len(b.Inputs), TransactionsUnchecked: b.Unlisted,
		Findings: mergeFindings(b, found),
		Shards:   Shards{Total: shards, Answered: shards - len(missing), Missing: append([]Missing{}, missing...)},
	}
	if !result.Partial {
		if len(found) == 0 {
			result.Verdict = Allow
		}
		return result
	}
	for _, m := range missing {
		unchecked := unitsOf(m.Shard, shards, block.FirstInput+len(b.Inputs)) - unitsOf(m.Shard, shards, block.FirstInput)
		result.TransactionsChecked -= unchecked
		result.TransactionsUnchecked += unchecked
	}
	result.Note = result.worth() + ", held until it is sent again and checked in full"
	return result
}

// PromiseRecheck records that a partial answer's block is stored, and where its final
// verdict will be.
func (r *Result) PromiseRecheck(where string) {
	r.Recheck, r.Note = where, r.worth()+", held for a recheck"
}

func (r *Result) worth() string {
	found := "nothing found"
	if len(r.Findings) > 0 {
		found = fmt.Sprintf("%d found", len(r.Findings))
	}
	return fmt.Sprintf("%d of %d shards checked, %s", r.Shards.Answered, r.Shards.Total, found)
}

// unitsOf counts how many of a block's first units are dealt to a shard.
func unitsOf(shard, shards, units int) int { return (units - shard + shards - 1) / shards }

func mergeFindings(b *block.Block, found []wire.Finding) []Finding {
	if len(found) == 0 {
		return []Finding{}
	}
	// A unit's findings come from one reply, already in order.
	slices.SortStableFunc(found, func(a, b wire.Finding) int { return cmp.Compare(a.Unit, b.Unit) })
	merged := make([]Finding, min(len(found), wire.MaxFindings))
	for i := range merged {
		f := found[i]
		merged[i] = Finding{Rule: f.Rule.String(), Where: Where(b, f.Unit), Offset: f.Offset, Excerpt: f.Excerpt}
	}
	return merged
}

// Where names a unit's place in its block.
func Where(b *block.Block, unit int) string {
	switch unit {
	case block.GasUnit:
		return "gas_used"
	case block.ExtraDataUnit:
		return "extra_data"
	}
	return fmt.Sprintf("transactions[%d].input", b.Position(unit-block.FirstInput))
}
