package latency

import (
	"regexp"
	"sync"
)

// pattern is a regular expression that is compiled on its first use. Compiling all those of this
// package would add 3 ms and 1.7 MB to the start of every command.
type pattern func() *regexp.Regexp

func newPattern(text string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func (p pattern) MatchString(text string) bool { return p().MatchString(text) }
