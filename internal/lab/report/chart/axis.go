package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
)

// Scale is how an axis spreads its values.
type Scale int

// The scales. Linear and Root start at zero.
const (
	Linear Scale = iota
	Log
	Root  // by the square root: it opens up small values, and still has a zero
	Nines // for percentiles, with p90, p99 and p99.9 equally far apart
)

// Axis describes one direction of a chart. Its range follows from the data.
type Axis struct {
	Title string
	Scale Scale
	// Reversed runs from high to low.
	Reversed bool
	// Unit writes a value. Nil means Number.
	Unit func(float64) string
	// Cover lists values that the range must hold besides the data.
	Cover []float64
	// Target, unless it is zero, is drawn as a line, such as a latency that must not be passed.
	Target float64
}

// PercentileAxis is the horizontal axis of a percentile curve, for values from 0 to 100.
func PercentileAxis() Axis { return Axis{Title: "percentile", Scale: Nines, Unit: Percentile} }

// LatencyAxis is a logarithmic axis of milliseconds.
func LatencyAxis(title string) Axis { return Axis{Title: title, Scale: Log, Unit: Time} }

func (s Scale) stretch(v float64) float64 {
	switch s {
	case Log:
		return math.Log(v)
	case Root:
		return math.Sqrt(v)
	case Nines:
		return -math.Log(100 - v)
	}
	return v
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// rounds returns these multiples of each power of ten, from below low to above high.
func rounds(low, high float64, multiples ...float64) []float64 {
	var values []float64
	for power := int(math.Floor(math.Log10(low))) - 1; math.Pow10(power-1) <= high; power++ {
		for _, m := range multiples {
			values = append(values, m*math.Pow10(power))
		}
	}
	return values
}

// covering cuts sorted values down to the fewest that reach from low to high.
func covering(values []float64, low, high float64) []float64 {
	const slack = 1 + 1e-9
	for len(values) > 2 && values[1] <= low*slack {
		values = values[1:]
	}
	for len(values) > 2 && values[len(values)-2]*slack >= high {
		values = values[:len(values)-1]
	}
	return values
}

// ticks returns the range that holds the values, and the round values to mark within it.
func (s Scale) ticks(values []float64) (low, high float64, ticks []float64) {
	const least, most = 1e-4, 1e12 // beyond these, a value lies on the edge
	values = slices.DeleteFunc(values, func(v float64) bool { return !finite(v) || v <= 0 })
	if len(values) == 0 {
		values = []float64{1}
	}
	low, high = min(max(slices.Min(values), least), most), min(max(slices.Max(values), least), most)
	switch s {
	case Nines:
		high = min(max(high, 90), 99.999)
		return 0, high, slices.DeleteFunc([]float64{50, 90, 99, 99.9, 99.99, 99.999}, func(v float64) bool { return v > high })
	case Log:
		ticks = covering(rounds(low, high, 1, 2, 5), low, high)
		low, high = ticks[0], ticks[len(ticks)-1]
		if len(ticks) > 8 {
			ticks = slices.DeleteFunc(rounds(low, high, 1), func(v float64) bool { return v < low || v > high })
		}
		return low, high, ticks
	case Root:
		ticks = append([]float64{0}, covering(rounds(high/100, high, 1, 2, 5), high/50, high)...)
	default:
		step := covering(rounds(high/6, high, 1, 2, 5), high/6, high/6)[1]
		for i := 0.0; (i-1)*step < high*(1-1e-9); i++ {
			ticks = append(ticks, i*step)
		}
	}
	return 0, ticks[len(ticks)-1], ticks
}

func (a *Axis) write(v float64) string {
	if a.Unit == nil {
		return Number(v)
	}
	return a.Unit(v)
}

// values returns those that the axis must hold besides the data.
func (a *Axis) values() []float64 { return append(slices.Clone(a.Cover), a.Target) }

// rules returns the target, if there is one.
func (a *Axis) rules() []Rule {
	if a.Target == 0 {
		return nil
	}
	return []Rule{{Name: "target " + a.write(a.Target), X: a.Target, Look: Slate}}
}

// ruler is an axis that has been given its range, and then its place.
type ruler struct {
	*Axis
	low, high float64
	ticks     []float64
	from, to  vg.Length
}

func (a *Axis) holding(values []float64) *ruler {
	r := &ruler{Axis: a}
	r.low, r.high, r.ticks = a.Scale.ticks(values)
	return r
}

// at returns the place of a value. One that is out of range lies on the edge.
func (r *ruler) at(v float64) vg.Length {
	stretch := r.Scale.stretch
	share := (stretch(min(max(v, r.low), r.high)) - stretch(r.low)) / (stretch(r.high) - stretch(r.low))
	if r.Reversed {
		share = 1 - share
	}
	return r.from + vg.Length(share)*(r.to-r.from)
}

// spaced returns the ticks to mark. Of labels that would touch, given the room that each needs, only the first is kept.
func (r *ruler) spaced(room func(label string) vg.Length) (ticks []float64) {
	for _, v := range r.ticks {
		last := len(ticks) - 1
		if last < 0 || 2*math.Abs(float64(r.at(v)-r.at(ticks[last]))) >= float64(room(r.write(v))+room(r.write(ticks[last]))) {
			ticks = append(ticks, v)
		}
	}
	return ticks
}
