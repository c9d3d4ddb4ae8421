package theory

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/clock"
)

// Attempt returns the survival of one attempt: its service time plus the slow faults
// that hit it. It reports false if attempts under c are not all alike and independent.
func Attempt(c chaos.Config) (Survival, bool) {
	if c.PerKiB != 0 || slices.ContainsFunc(c.Faults, breaksTheory) {
		return nil, false
	}
	total := fromSetting(c.Service)
	for i, fault := range c.Faults {
		delay := fromSetting(fault.Delay)
		// A sum is smooth if the narrower term is the one that is cut into points.
		// Only a plain distribution is cheap enough to evaluate at each of them.
		cut, exact := total, delay
		if i == 0 && delay.spread() < total.spread() {
			cut, exact = delay, total
		}
		chance, spared := fault.Chance(), total.survival
		total.survival = func(t time.Duration) float64 {
			return min(1, (1-chance)*spared(t)+chance*sumExceeds(cut.points, exact.survival, t))
		}
		if i < len(c.Faults)-1 {
			total.points = addPoints(total.points, delay.points, chance)
		}
	}
	return total.survival, true
}

func breaksTheory(f chaos.Fault) bool {
	return f.Kind != chaos.Slow || f.Factor != nil || f.Every != 0 || f.Shared || f.Node != "" || f.Shard != nil || f.From != 0 || f.Until != 0
}

// A distribution is held twice over: as a function, and as points to sum over.
type distribution struct {
	survival Survival
	points   []point
}

type point struct{ at, weight float64 }

// spread returns the standard deviation.
func (d distribution) spread() float64 {
	var mean, variance float64
	for _, p := range d.points {
		mean += p.weight * p.at
	}
	for _, p := range d.points {
		variance += p.weight * (p.at - mean) * (p.at - mean)
	}
	return math.Sqrt(variance)
}

func sumExceeds(first []point, second Survival, t time.Duration) float64 {
	sum := 0.0
	for _, p := range first {
		sum += p.weight * second(t-time.Duration(math.Round(p.at)))
	}
	return sum
}

func fromSetting(setting chaos.Distribution) distribution {
	switch {
	case len(setting.Samples) > 0:
		return fromSamples(setting.Samples)
	case setting.Exponential > 0:
		mean := float64(setting.Exponential)
		return exponential.times(func(x float64) float64 { return mean * x }, func(t float64) float64 { return t / mean })
	case setting.Pareto > 0:
		least := float64(setting.Pareto)
		return exponential.times(
			func(x float64) float64 { return least * math.Exp(x/setting.Alpha) },
			func(t float64) float64 { return setting.Alpha * math.Log(max(t/least, 1)) })
	case setting.Sigma == 0 || setting.Median == 0:
		return fromSamples([]clock.Duration{setting.Median})
	}
	median := float64(setting.Median)
	return normal.times(
		func(x float64) float64 { return median * math.Exp(setting.Sigma*x) },
		func(t float64) float64 { return math.Log(t/median) / setting.Sigma })
}

func fromSamples(samples []clock.Duration) distribution {
	sorted := slices.Sorted(slices.Values(samples))
	n := len(sorted)
	var points bins
	for _, sample := range sorted {
		points.add(float64(sample), 1/float64(n))
	}
	return distribution{
		survival: func(t time.Duration) float64 {
			return float64(n-sort.Search(n, func(i int) bool { return sorted[i].Std() > t })) / float64(n)
		},
		points: points.points(),
	}
}

// standard is a variable from which times are made: the chance that it is above x, and the range
// that leaves out a chance of 1 in 10^15 above it.
type standard struct {
	above           func(x float64) float64
	lowest, highest float64
}

var (
	normal      = standard{func(x float64) float64 { return math.Erfc(x/math.Sqrt2) / 2 }, -5, 8}
	exponential = standard{func(x float64) float64 { return math.Exp(-x) }, 0, 35}
)

// times returns the distribution of timeOf(x).
func (s standard) times(timeOf, inverse func(float64) float64) distribution {
	const step = 1.0 / 64
	var points []point
	for x, left := s.lowest, 1.0; x < s.highest; x, left = x+step, s.above(x+step) {
		points = append(points, point{min(timeOf(x+step/2), float64(chaos.MaxDelay)), left - s.above(x+step)})
	}
	return distribution{points: points, survival: func(t time.Duration) float64 {
		switch {
		case t <= 0:
			return 1
		case t >= chaos.MaxDelay:
			return 0
		}
		return s.above(inverse(float64(t)))
	}}
}

// addPoints returns the points of a time to which a delay is added with some chance.
func addPoints(times, delays []point, chance float64) []point {
	var sums bins
	for _, t := range times {
		sums.add(t.at, t.weight*(1-chance))
		for _, d := range delays {
			sums.add(t.at+d.at, t.weight*chance*d.weight)
		}
	}
	return sums.points()
}

// bins merge points that lie within 0.4% of each other into their weighted mean. That
// bounds the work for any number of faults, and leaves a point on its own where it was.
type bins []struct{ moment, weight float64 }

func (b *bins) add(at, weight float64) {
	// A float's exponent and first eight bits are a logarithm, at no cost.
	i := int((math.Float64bits(max(at, 1)) - math.Float64bits(1)) >> 44)
	if i >= len(*b) {
		*b = append(*b, make(bins, i+1-len(*b))...)
	}
	(*b)[i].moment += at * weight
	(*b)[i].weight += weight
}

func (b *bins) points() []point {
	var points []point
	for _, bin := range *b {
		if bin.weight > 0 {
			points = append(points, point{bin.moment / bin.weight, bin.weight})
		}
	}
	return points
}
