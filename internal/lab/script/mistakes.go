package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxMistakes bounds the list, for a file that is no script at all.
const maxMistakes = 50

// Mistake is one thing wrong with a script.
type Mistake struct {
	// Place is file:line, the file alone, or the flag that brought the value.
	Place   string
	Message string
}

// Mistakes is the error that Parse returns, in the order of the script's lines.
type Mistakes []Mistake

func (ms Mistakes) Error() string {
	var lines []string
	if len(ms) > 1 {
		lines = append(lines, fmt.Sprintf("%d mistakes:", len(ms)))
	}
	for _, m := range ms {
		lines = append(lines, m.Place+": "+m.Message)
	}
	return strings.Join(lines, "\n  ")
}

// complaint is a Mistake while the script is still being read.
type complaint struct {
	at      place
	message string
	// elsewhere is the place, if that is in a file which the script names.
	elsewhere string
	// variants lists those in which settings that are each valid do not fit together.
	variants []string
}

// complain records a mistake once, however many variants inherit it.
func (p *parser) complain(at place, format string, args ...any) *complaint {
	fresh := &complaint{at: at, message: fmt.Sprintf(format, args...)}
	for _, c := range p.complaints {
		if c.at == at && c.message == fresh.message {
			return c
		}
	}
	if len(p.complaints) < maxMistakes {
		p.complaints = append(p.complaints, fresh)
	}
	return fresh
}

// mistakes returns what was recorded, or nil. It names the variants of a mistake that not all have.
func (p *parser) mistakes(variants int) error {
	if len(p.complaints) == 0 {
		return nil
	}
	slices.SortStableFunc(p.complaints, func(a, b *complaint) int { return cmp.Compare(a.at.line, b.at.line) })
	var ms Mistakes
	for _, c := range p.complaints {
		m := Mistake{Place: cmp.Or(c.at.flag, p.file), Message: c.message}
		if c.at.line > 0 {
			m.Place = fmt.Sprintf("%s:%d", p.file, c.at.line)
		}
		m.Place = cmp.Or(c.elsewhere, m.Place)
		if n := len(c.variants); n > 0 && n < variants {
			m.Message += " (in " + strings.Join(c.variants, ", ") + ")"
		}
		ms = append(ms, m)
	}
	return ms
}

func choices(words []string) string { return "choose from " + strings.Join(words, ", ") }
