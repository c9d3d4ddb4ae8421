package script

import (
	"reflect"
	"time"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/hedging/policy"
	"github.com/taillight/taillight/internal/clock"
)

// The types in this file, with Heading and Load, are the format: their JSON names are a script's keys.

// document is a whole script.
type document struct {
	Version int `json:"version"`
	section
	Variants []variant `json:"variants"`
	Live     section   `json:"live"`
	Sim      section   `json:"sim"`
}

// section is what a mode can override.
type section struct {
	Heading
	experiment
	Expect []string `json:"expect"`
}

type variant struct {
	Name string `json:"name"`
	Only Mode   `json:"only"`
	experiment
}

// experiment is what a variant can override.
type experiment struct {
	Cluster  fanout.Cluster            `json:"cluster"`
	Chaos    chaos.Config              `json:"chaos"`
	Policy   fanout.Policy             `json:"policy"`
	Services map[string]fanout.Service `json:"services"`
	Request  []fanout.Step             `json:"request"`
	Load     Load                      `json:"load"`
	Slow     clock.Duration            `json:"slow"`
	Visit    int                       `json:"visit"`
}

// distribution is a chaos.Distribution that may come from a file of latencies.
type distribution struct {
	chaos.Distribution
	File   string `json:"file"`
	Unit   string `json:"unit"`
	Series string `json:"series"`
}

const defaultTieDelay = clock.Duration(policy.DefaultTieDelay)

// defaults returns what a script starts from. The warm-up follows from the requests.
func defaults(preset fanout.Preset) experiment {
	base := preset.Settings()
	return experiment{
		Cluster: base.Cluster, Chaos: base.Chaos, Policy: base.Policy,
		Load: Load{
			Rate: 200, Requests: 2000, Arrivals: Poisson, Burst: 10, Clients: 1,
			Blocks: Blocks{InputBytes: 100, Planted: 0.05},
		},
		Slow: clock.Duration(500 * time.Millisecond),
	}
}

func defaultWarmup(requests int) int { return min(max(requests, 0)/10, 2000) }

// wordsFor returns the values that a type allows, or nil if it is not such a type.
func wordsFor(t reflect.Type) []string {
	switch t {
	case reflect.TypeFor[Mode]():
		return words(Live, Sim)
	case reflect.TypeFor[Arrivals]():
		return words(Poisson, Steady, Bursts, Closed)
	case reflect.TypeFor[Picture]():
		return words(Percentiles, Amplification, Tradeoff, Timeline, Histogram, Stages, Completeness, Utilisation, System)
	case reflect.TypeFor[fanout.Preset]():
		return words(fanout.ServicePreset, fanout.LibraryPreset)
	case reflect.TypeFor[fanout.Balance]():
		return words(fanout.Balances()...)
	case reflect.TypeFor[chaos.Kind]():
		return words(chaos.Kinds()...)
	}
	return nil
}

func words[T ~string](values ...T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

// keysOf returns the keys of a struct type, in order, and the field of each.
func keysOf(t reflect.Type) (keys []string, fields []reflect.StructField) {
	for _, f := range reflect.VisibleFields(t) {
		if key := jsonName(f); key != "" && key != "-" {
			keys, fields = append(keys, key), append(fields, f)
		}
	}
	return keys, fields
}

func keysFor[T any]() []string {
	keys, _ := keysOf(reflect.TypeFor[T]())
	return keys
}
