package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/lab/starpolicy"
)

// maxMistakes bounds the list, for a file that is no script at all.
const maxMistakes = 50

// Mistake is one thing wrong with a script, or with a policy in it.
type Mistake = starpolicy.Mistake

// Mistakes is the error that Parse returns, in the order of the script's lines.
type Mistakes []*Mistake

func (ms Mistakes) Error() string {
	var lines []string
	if len(ms) > 1 {
		lines = append(lines, fmt.Sprintf("%d mistakes:", len(ms)))
	}
	for _, m := range ms {
		lines = append(lines, m.Error())
	}
	return strings.Join(lines, "\n  ")
}

// MistakesIn lists what an error of reading or running a script says. Some have no place.
func MistakesIn(err error) Mistakes {
	if all, ok := errors.AsType[Mistakes](err); ok {
		return all
	}
	one, _ := errors.AsType[*Mistake](err)
	return Mistakes{cmp.Or(one, &Mistake{Message: err.Error()})}
}

func (p *parser) complain(at place, format string, args ...any) {
	p.complainOf("", at, format, args...)
}

// complainOf is for settings that are each valid, but do not fit together in one variant.
func (p *parser) complainOf(variant string, at place, format string, args ...any) {
	p.record(Mistake{File: cmp.Or(at.flag, p.file), Line: at.line, Message: fmt.Sprintf(format, args...)}, variant)
}

// record keeps a mistake once, however many variants inherit it.
func (p *parser) record(m Mistake, variant string) {
	if _, known := p.complaints[m]; known || len(p.complaints) < maxMistakes {
		p.complaints[m] = append(p.complaints[m], variant)
	}
}

// mistakes returns what was recorded, or nil. It names the variants of a mistake that not all have.
func (p *parser) mistakes(variants int) error {
	var ms Mistakes
	for m, in := range p.complaints {
		if in[0] != "" && len(in) < variants {
			m.Message += " (in " + strings.Join(in, ", ") + ")"
		}
		ms = append(ms, &m)
	}
	if ms == nil {
		return nil
	}
	slices.SortFunc(ms, func(a, b *Mistake) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Error(), b.Error())) })
	return ms
}

func choices(words []string) string { return "choose from " + strings.Join(words, ", ") }
