package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// ErrTooManyCells is the cause of an error about a row beyond MaxColumns.
var ErrTooManyCells = fmt.Errorf("the row has more cells than the limit of %d", MaxColumns)

var errOpenQuote = errors.New("a quoted cell is never closed, or text follows its closing quote; the line may have been cut short")

var quote = []byte(`"`)

// TooWide reports whether some separator cuts a line into more than MaxColumns cells.
func TooWide(line []byte) bool {
	return slices.ContainsFunc([]byte(separators), func(separator byte) bool {
		_, err := split(line, separator, nil)
		return errors.Is(err, ErrTooManyCells)
	})
}

// split returns the cells of the row that begins with line, as Row.Cells describes them. A quoted
// cell may go on in the lines below, unless those are nil. A quote within a cell, as in 5", is text,
// and its row must end on that line.
//
// It is not encoding/csv, which has no limits, cannot go back after a quote that is never
// closed, and does not tell an empty cell from "".
func split(line []byte, separator byte, below *Lines) ([][]byte, error) {
	mark := []byte{separator}
	cells := make([][]byte, 0, min(bytes.Count(line, mark)+1, MaxColumns))
	for goesOn := true; goesOn; {
		if len(cells) == MaxColumns {
			return nil, ErrTooManyCells
		}
		var cell []byte
		if line = bytes.TrimLeft(line, " "); bytes.HasPrefix(line, quote) {
			cell, line = unquote(line[1:], below)
			if line, goesOn = bytes.CutPrefix(line, mark); cell == nil || !goesOn && len(line) > 0 {
				return nil, errOpenQuote
			}
		} else if cell, line, goesOn = bytes.Cut(line, mark); len(cell) == 0 {
			cell = nil
		} else if bytes.Contains(cell, quote) {
			below = nil // otherwise each of many lines like a","b would be followed through a thousand more
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// unquote returns the text before the closing quote, and the rest of that quote's line.
// The cell is nil if there is no such quote.
func unquote(line []byte, below *Lines) (cell, rest []byte) {
	for cell = []byte{}; ; {
		text, after, found := bytes.Cut(line, quote)
		switch cell = append(cell, text...); {
		case found && bytes.HasPrefix(after, quote):
			cell, line = append(cell, '"'), after[1:]
		case found:
			return cell, after
		case below == nil:
			return nil, nil
		default:
			next, err := below.Next()
			if err != nil {
				return nil, nil
			}
			cell, line = append(cell, '\n'), bytes.Clone(next)
		}
	}
}
