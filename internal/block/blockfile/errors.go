package blockfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/taillight/taillight/backends/rules"
)

// ErrUnchecked ends a sentence about transactions whose inputs were not given.
var ErrUnchecked = errors.New("accept a verdict on the rest with --allow-unchecked")

// RowError is an error in one block or transaction. A Reader that returns it
// can go on with the next row.
type RowError struct {
	File    string // empty from Parse
	Line    int    // counted from 1; 0 from Parse
	Element int    // of a JSON array, which may be all on one line; counted from 1, or 0
	Field   string // such as "transactions[3].input"; empty if the row as a whole is bad
	Cause   error

	at int // the offset in the row's JSON, from which Line is worked out
}

// Error reads "file:line: field: cause", less the parts that are not known.
func (e *RowError) Error() string {
	var text strings.Builder
	if e.Line > 0 {
		fmt.Fprintf(&text, "%s:%d: ", e.File, e.Line)
	}
	if e.Field != "" {
		text.WriteString(e.Field + ": ")
	}
	text.WriteString(e.Cause.Error())
	if e.Element > 0 {
		fmt.Fprintf(&text, " (element %d of the array)", e.Element)
	}
	return text.String()
}

// Unwrap returns the cause.
func (e *RowError) Unwrap() error { return e.Cause }

// printable returns a name from the input in a form that a message can repeat.
func printable(name []byte) string {
	quoted := strconv.Quote(safe(name))
	return quoted[1 : len(quoted)-1]
}

// safe returns text from the input in a form that a message can repeat: short,
// and cut off before any secret.
func safe(text []byte) string {
	const scanned, shown = 4096, 120
	s := rules.Redact(string(text[:min(len(text), scanned)]))
	if utf8.RuneCountInString(s) > shown {
		return fmt.Sprintf("%.*s…", shown, s)
	}
	return s
}
