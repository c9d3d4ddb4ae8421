// Package theory holds the closed forms that measurements and simulations are
// compared with. It runs nothing: every figure follows from the settings alone.
//
// The forms assume that attempts are independent and never queue.
package theory

import (
	"math"
	"strconv"
	"time"
)

// Never is the time of a percentile that lies beyond every time.
const Never = time.Duration(math.MaxInt64)

// FanOut returns 1-(1-q)^n: the share of requests that meet at least one slow call,
// when each makes n calls and a share q of calls are slow.
//
// It keeps ten digits. The last bits of a logarithm differ between processors, and a
// result file must not.
func FanOut(q float64, n int) float64 {
	if n <= 0 || q <= 0 {
		return 0
	}
	exact := -math.Expm1(float64(n) * math.Log1p(-min(q, 1)))
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(exact, 'e', 9, 64), 64)
	return rounded
}

// Survival gives the chance that something takes longer than t. It is 1 for a negative t.
type Survival func(t time.Duration) float64

// Hedged returns the survival of a call that sends another attempt each time that
// after has passed, hedges times at most, and takes the first answer.
func (s Survival) Hedged(after time.Duration, hedges int) Survival {
	return func(t time.Duration) float64 {
		chance := s(t)
		for range hedges {
			if t -= after; t < 0 {
				break
			}
			chance *= s(t)
		}
		return chance
	}
}

// Slowest returns the survival of a request that waits for n such calls.
func (s Survival) Slowest(n int) Survival {
	return func(t time.Duration) float64 { return FanOut(s(t), n) }
}

// Percentile returns the shortest time within which p percent finish, or Never.
func (s Survival) Percentile(p float64) time.Duration {
	// The margin keeps p99 at the foot of a step of exactly 1%, however 1-0.99 was rounded.
	beyond := (100 - p) / 100 * (1 + 1e-9)
	reached := func(t time.Duration) bool {
		chance := s(t)
		return chance <= beyond && chance < 1
	}
	low, high := time.Duration(-1), time.Millisecond
	for !reached(high) {
		if high > Never/4 {
			return Never
		}
		low, high = high, 4*high
	}
	for high-low > 1 {
		if middle := low + (high-low)/2; reached(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// Interval returns where the share measured over n independent trials falls with the
// given confidence (such as 0.99), if the true share is as given. It sums the binomial
// distribution itself, so it also holds for shares so small that a normal curve would not.
func Interval(share float64, n int, confidence float64) (low, high float64) {
	switch {
	case n <= 0:
		return 0, 1
	case share <= 0:
		return 0, 0
	case share >= 1:
		return 1, 1
	}
	tail, trials := (1-confidence)/2, float64(n)
	return fewest(share, trials, tail) / trials, (trials - fewest(1-share, trials, tail)) / trials
}

// fewest returns the highest count such that lower counts have a chance of at most tail.
func fewest(share, n, tail float64) float64 {
	// Counts further below the mean than this have no weight that a float64 could hold.
	count := max(0, math.Floor(n*share-12*math.Sqrt(n*share*(1-share))-40))
	for sum := 0.0; count < n; count++ {
		ways := logFactorial(n) - logFactorial(count) - logFactorial(n-count)
		if sum += math.Exp(ways + count*math.Log(share) + (n-count)*math.Log1p(-share)); sum > tail {
			break
		}
	}
	return count
}

func logFactorial(n float64) float64 {
	log, _ := math.Lgamma(n + 1)
	return log
}
