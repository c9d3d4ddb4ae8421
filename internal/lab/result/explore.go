package result

import (
	"math"
	"slices"
	"strings"
)

// Repeat is one more run of a script, on another seed or with another value of a setting.
// Its variants have their figures, but not the lists that charts are drawn from.
type Repeat struct {
	Seed     uint64    `json:"seed"`
	Broken   bool      `json:"-"` // the Run says so for them all
	Outcome  Outcome   `json:"outcome"`
	Reasons  []string  `json:"reasons,omitempty"`
	Checks   []Check   `json:"expectations"`
	Variants []Variant `json:"variants"`
}

// Sweep is the runs of a script in which one setting varies.
type Sweep struct {
	Path string `json:"path"`
	// Unit is that of the points' X: ms, share, or none.
	Unit   string       `json:"unit,omitempty"`
	Points []SweepPoint `json:"points"`
}

// The units of a sweep.
const (
	InMillis = "ms"
	InShares = "share"
)

// SweepPoint is the run with one value of the setting.
type SweepPoint struct {
	Value string `json:"value"`
	// X is the value as a number. It is nil if some value of the sweep is no number.
	X *float64 `json:"x"`
	Repeat
}

// Range is a figure over several seeds. A null figure ranks above all others.
type Range struct {
	Min    *float64 `json:"min"`
	Median *float64 `json:"median"`
	Max    *float64 `json:"max"`
}

// Brief returns the run as a Repeat.
func (r *Run) Brief() Repeat {
	brief := Repeat{Seed: r.Seed, Broken: r.Broken, Outcome: r.Outcome, Reasons: r.Reasons, Checks: r.Checks}
	for _, v := range r.Variants {
		brief.Variants = append(brief.Variants, Variant{Name: v.Name, Figures: v.Figures, Services: v.Services, Uncertain: v.Uncertain, Intervals: v.Intervals})
	}
	return brief
}

// SetSeeds records the runs on all seeds, its own first, and each figure's range over them.
func (r *Run) SetSeeds(seeds []Repeat) {
	r.Seeds = seeds
	for i := range r.Variants {
		r.Variants[i].Ranges = map[string]Range{}
		for _, field := range r.Variants[i].fields() {
			values := make([]float64, len(seeds))
			for k := range seeds {
				var ok bool
				if values[k], ok = seeds[k].Variants[i].Field(field); !ok {
					values[k] = math.Inf(1)
				}
			}
			slices.Sort(values)
			at := func(k int) *float64 {
				if math.IsInf(values[k], 1) {
					return nil
				}
				return &values[k]
			}
			// Of an even number, the lower of the middle two: a value that some run really had.
			r.Variants[i].Ranges[field] = Range{Min: at(0), Median: at((len(values) - 1) / 2), Max: at(len(values) - 1)}
		}
	}
}

// Typical returns a figure's median over the seeds or, after one seed, the figure itself.
func (v *Variant) Typical(field string) (float64, bool) {
	r, repeated := v.Ranges[field]
	if !repeated {
		return v.Field(field)
	}
	if r.Median == nil {
		return 0, false
	}
	return *r.Median, true
}

// Bounds returns a figure's range over the seeds or, after one seed, its interval. High
// may be infinite. It returns false if the figure has neither.
func (v *Variant) Bounds(field string) (low, high float64, ok bool) {
	high = math.Inf(1)
	if r := v.Ranges[field]; r.Min != nil {
		if r.Max != nil {
			high = *r.Max
		}
		return *r.Min, high, true
	}
	interval, ok := v.Intervals[field]
	if interval.High != nil {
		high = float64(*interval.High)
	}
	return float64(interval.Low), high, ok
}

// FormatInterval returns a figure's Bounds as people read them, such as "15.1–1005" or
// "≥ 93.0". It is empty if there are none, or if they are too narrow to matter.
func (v *Variant) FormatInterval(field string) string {
	low, high, ok := v.Bounds(field)
	value, _ := v.Typical(field)
	switch {
	case !ok || FormatAs(field, low) == FormatAs(field, high):
		return ""
	case v.Ranges == nil && low >= 0.95*value && high <= 1.05*value:
		return ""
	case math.IsInf(high, 1):
		return "≥ " + FormatAs(field, low)
	case IsShare(field):
		return strings.TrimSuffix(FormatAs(field, low), "%") + "–" + FormatAs(field, high)
	}
	return FormatAs(field, low) + "–" + FormatAs(field, high)
}
