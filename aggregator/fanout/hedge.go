package fanout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// Hedge is how late calls get extra attempts. Settings spell it `auto`, or as its fields.
type Hedge struct {
	// Auto keeps a learned delay between twice the median and twice the p90, and hedges
	// only at ages where that pays. It also gives the other fields the defaults of AutoHedge.
	Auto  bool  `json:"auto,omitzero"`
	After After `json:"after"`
	// Max counts extra attempts.
	Max int `json:"max"`
	// Budget is extra attempts as a share of calls. Nil sets no cap.
	Budget *float64 `json:"budget,omitempty"`
	// Yield makes hedges wait behind first attempts in a replica's queue, so that they use
	// only workers that would be idle.
	Yield bool `json:"yield"`
}

// AutoHedge returns what `hedge: auto` stands for.
func AutoHedge() *Hedge {
	auto := policy.AutoHedging()
	return &Hedge{Auto: true, After: After{Percentile: auto.Percentile}, Max: auto.Max, Budget: &auto.Budget, Yield: true}
}

// PlainHedge returns the defaults of a hedge that is not auto.
func PlainHedge() *Hedge { return &Hedge{After: After{Percentile: 95}, Max: 1} }

type hedgeFields Hedge // without the methods

// MarshalJSON implements json.Marshaler.
func (h Hedge) MarshalJSON() ([]byte, error) {
	if reflect.DeepEqual(&h, AutoHedge()) {
		return []byte(`"auto"`), nil
	}
	return json.Marshal(hedgeFields(h))
}

// UnmarshalJSON implements json.Unmarshaler.
func (h *Hedge) UnmarshalJSON(data []byte) error {
	if bytes.EqualFold(data, []byte(`"auto"`)) {
		*h = *AutoHedge()
		return nil
	}
	if !bytes.HasPrefix(data, []byte("{")) {
		return fmt.Errorf("a hedge is auto or {after, max, budget}, not %.40s", data)
	}
	*h = *PlainHedge()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*hedgeFields)(h))
}

// After is when to hedge: after a fixed time such as 10ms, or a learned percentile such as p95.
type After struct {
	Time       clock.Duration
	Percentile float64 // if not zero, Time is unused
}

func (a After) String() string {
	if a.Percentile != 0 {
		return "p" + strconv.FormatFloat(a.Percentile, 'f', -1, 64)
	}
	return a.Time.String()
}

// MarshalText implements encoding.TextMarshaler.
func (a After) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *After) UnmarshalText(text []byte) error {
	*a = After{}
	digits, learned := strings.CutPrefix(strings.ToLower(string(text)), "p")
	if !learned {
		if a.Time.UnmarshalText(text) != nil {
			return fmt.Errorf("%.40q is neither a time, such as 10ms, nor a percentile, such as p95", text)
		}
		return nil
	}
	p, err := strconv.ParseFloat(digits, 64)
	if inRange := p >= MinPercentile && p <= MaxPercentile; err != nil || !inRange {
		return fmt.Errorf("%.40q is not a percentile from p%v to p%v", text, MinPercentile, MaxPercentile)
	}
	a.Percentile = p
	return nil
}

// The percentiles that can be learned from a window of samples.
const (
	MinPercentile = 1
	MaxPercentile = 99.9
)
