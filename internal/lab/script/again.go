package script

import (
	"maps"
	"slices"
)

// Unchanged returns the script without the overrides that it was read with.
func (s *Script) Unchanged() (*Script, error) {
	return s.reread(nil)
}

// WithSet returns the script with one more override.
func (s *Script) WithSet(set string) (*Script, error) {
	return s.reread(append(slices.Clone(s.Options.Set), set))
}

// reread keeps the latencies that s has read. Their file may be large, or a pipe.
func (s *Script) reread(set []string) (*Script, error) {
	o := s.Options
	o.Set = set
	return parse(s.File, s.Source, o, maps.Clone(s.samples))
}

// WithSeed returns the script with another seed.
func (s *Script) WithSeed(seed uint64) *Script {
	other := *s
	other.Seed, other.Options.Seed, other.Variants = seed, &seed, slices.Clone(s.Variants)
	for i := range other.Variants {
		other.Variants[i].Settings.Seed = seed
	}
	return &other
}
