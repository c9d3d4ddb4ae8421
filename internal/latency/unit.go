package latency

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Unit is a unit of time. The zero Unit is unknown.
type Unit time.Duration

// The units that latencies come in.
const (
	Nanoseconds  = Unit(time.Nanosecond)
	Microseconds = Unit(time.Microsecond)
	Milliseconds = Unit(time.Millisecond)
	Seconds      = Unit(time.Second)
)

// Longest is the longest latency that a file may hold. A longer one is a timestamp,
// or is in another unit.
const Longest = 24 * time.Hour

// ErrNoUnit is wrapped by the error for a file that needs Options.Unit.
var ErrNoUnit = errors.New("the file does not state its unit")

// spellings has the symbol of each unit, its name, and then others.
var spellings = map[Unit][]string{
	Nanoseconds:  {"ns", "nanoseconds", "nanosecond", "nanos", "nsec"},
	Microseconds: {"us", "microseconds", "microsecond", "micros", "usec", "µs", "μs"},
	Milliseconds: {"ms", "milliseconds", "millisecond", "millis", "msec"},
	Seconds:      {"s", "seconds", "second", "secs", "sec"},
}

// Symbol returns ns, us, ms or s. The unit must be known, as that of a Data is.
func (u Unit) Symbol() string { return spellings[u][0] }

func (u Unit) String() string { return spellings[u][1] }

func unitNamed(name string) Unit {
	for unit, names := range spellings {
		if slices.Contains(names, strings.ToLower(name)) {
			return unit
		}
	}
	return 0
}

// lastWord is the word that ends a name, after a mark that separates words or a capital.
var lastWord = newPattern(`(?:^.*\p{Ll}([MNU]s|Millis|Micros|Nanos)|(?:^|[ _.,:(\[-])(\pL+))[)\] ]*$`)

// unitEnding returns the unit that ends a name such as "latency_ms", "Time (s)" or "tookMs".
// It finds none in a rate such as "requests/s", nor in a name that has lost a character,
// since that may have been the µ of "µs".
func unitEnding(name string) Unit {
	word := lastWord().FindStringSubmatch(name)
	if word == nil || strings.ContainsRune(name, utf8.RuneError) {
		return 0
	}
	if unit := unitNamed(word[1] + word[2]); unit != 0 {
		return unit
	}
	// Nothing may mark the words, as in "latencyms". The s of "durations" is no unit.
	if joined := latencyName().FindStringSubmatch(squeeze(word[2])); joined != nil && joined[2] != "s" {
		return unitNamed(joined[2])
	}
	return 0
}

// times converts a figure in this unit.
func (u Unit) times(figure float64) (time.Duration, error) {
	switch ns := figure * float64(u); {
	case math.IsNaN(ns) || ns < 0:
		return 0, fmt.Errorf("%g is not a latency", figure)
	case ns > float64(Longest):
		return 0, fmt.Errorf("%g %s is more than a day; is that the right unit and column?", figure, u)
	default:
		return time.Duration(math.Round(ns)), nil
	}
}
