package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits on a table.
const (
	// MaxTitleLines is how many lines may stand above the header.
	MaxTitleLines = 100
	// MaxColumns bounds the header.
	MaxColumns = 1024
)

const separators = ",;\t|"

// IsHeader reports whether the trimmed cells of a line are the header that the caller is looking for.
type IsHeader func(names []string) bool

// Header is a table's line of column names.
type Header struct {
	Names     []string
	Separator byte // a comma, semicolon, tab or bar
}

// ParseHeader tries each separator on a line. Of those with which isHeader
// accepts it, it takes the one that gives the most columns.
func ParseHeader(line []byte, isHeader IsHeader) (header Header, found bool) {
	line = bytes.TrimPrefix(line, []byte("\ufeff")) // where cat has joined two files
	for _, separator := range []byte(separators) {
		cells, err := split(line, separator, nil)
		if err != nil || len(cells) <= len(header.Names) {
			continue
		}
		names := make([]string, len(cells))
		for i, cell := range cells {
			const longestName = 1024
			names[i] = string(bytes.TrimSpace(cell[:min(len(cell), longestName)]))
		}
		if isHeader(names) {
			header = Header{Names: names, Separator: separator}
		}
	}
	return header, header.Names != nil
}

// Row is one row of a table, valid until the next is read.
type Row struct {
	Line int // on which it begins
	// Cells has one for each name of the header, without its quotes or the spaces before it.
	// A cell with nothing in it is nil, but "" is not: databases write null and the empty
	// string so.
	Cells [][]byte
}

// Table reads the rows of CSV and its relatives, below a header that its maker has found in the Text.
type Table struct {
	Text *Text
	Header
	HeaderLine  int
	IsHeader    IsHeader // tells the header of a second file that was appended
	MaxRowBytes int
}

// Next returns the next row as soon as it has arrived, or io.EOF. It passes
// over titles, empty rows, comments after #, and repeats of the header. A row with bad
// quoting, too many bytes, or more or fewer cells than the header is a
// *LineError, and reading can go on.
func (t *Table) Next() (Row, error) {
	for {
		lines := t.Text.Look(t.MaxRowBytes)
		line, err := lines.Next()
		row := Row{Line: t.Text.Line()}
		switch {
		case errors.Is(err, ErrTooLong):
			return row, t.refuse(err)
		case err != nil:
			return row, err
		case row.Line < t.HeaderLine && t.looksLikeRow(line):
			return row, t.refuse(fmt.Errorf("this row stands above the header on line %d", t.HeaderLine))
		case row.Line <= t.HeaderLine || isBlank(line):
			lines.Take()
			continue
		}
		if bytes.Contains(line, quote) {
			line = bytes.Clone(line) // it must outlast a look at the lines below
		}
		comment, below := t.isComment(line), lines
		if comment {
			below = nil // a quote in a comment opens no cell
		}
		cells, bad := split(line, t.Separator, below)
		if !slices.ContainsFunc(cells, isFigure) {
			if header, found := ParseHeader(line, t.IsHeader); found {
				if err := t.startAgain(header); err != nil {
					return row, err
				}
				continue
			}
		}
		if bad == nil {
			row.Cells, bad = t.checkCells(cells)
		}
		switch {
		case bad == nil:
			lines.Take()
			return row, nil
		case comment:
			lines.Take()
		case lines.seen > len(line)+1:
			return row, t.refuse(errOpenQuote) // the line was probably cut short, so those below are rows of their own
		default:
			return row, t.refuse(bad)
		}
	}
}

// refuse passes over the next line, and says why.
func (t *Table) refuse(cause error) error {
	defer t.Text.SkipLine()
	return &LineError{Line: t.Text.Line(), Cause: cause}
}

// looksLikeRow tells a row from a title.
func (t *Table) looksLikeRow(line []byte) bool {
	return bytes.Count(line, []byte{t.Separator})+1 >= len(t.Names) && t.figures(line) >= min(3, len(t.Names))
}

// figures counts the cells of a line that begin with a digit.
func (t *Table) figures(line []byte) (n int) {
	for cell := range bytes.SplitSeq(line, []byte{t.Separator}) {
		if isFigure(bytes.TrimLeft(cell, `"`)) {
			n++
		}
	}
	return n
}

func isFigure(cell []byte) bool {
	cell = bytes.TrimSpace(cell)
	return len(cell) > 0 && cell[0] >= '0' && cell[0] <= '9'
}

// isComment tells a remark after # from a row that begins with #N/A or #12. A remark
// may have one cell that begins with a digit, as in "# exported on May 5, 2024".
func (t *Table) isComment(line []byte) bool {
	if line[0] != '#' {
		return false
	}
	figures := t.figures(line)
	return figures == 0 && !isFigure(line[1:min(2, len(line))]) || figures == 1 && bytes.HasPrefix(line, []byte("# "))
}

// isBlank reports whether a line has only empty cells, or is ruled as in a SQL shell.
func isBlank(line []byte) bool {
	const endOfFileMark = "\x1a"
	return len(bytes.TrimLeft(line, separators+` "-+=:`+endOfFileMark)) == 0
}

// startAgain takes the header of a second file that was appended to the first. Under
// other columns every further row would be misread, so that ends the table.
func (t *Table) startAgain(header Header) error {
	if !slices.EqualFunc(header.Names, t.Names, strings.EqualFold) {
		return fmt.Errorf("line %d starts a table with other columns than line %d; give it as a file of its own",
			t.Text.Line(), t.HeaderLine)
	}
	t.Separator = header.Separator
	t.Text.SkipLine()
	return nil
}

// checkCells is strict, because one cell too many or too few shifts all after
// it into the wrong column. Only nameless last columns may be left out.
func (t *Table) checkCells(cells [][]byte) ([][]byte, error) {
	if len(cells) > len(t.Names) {
		return nil, fmt.Errorf("the row has more cells than the header's %d; a cell that holds %q needs quotes",
			len(t.Names), t.Separator)
	}
	for have := len(cells); len(cells) < len(t.Names); cells = append(cells, nil) {
		if t.Names[len(cells)] != "" {
			return nil, fmt.Errorf("the row has %d of the header's %d cells; it may have been cut short", have, len(t.Names))
		}
	}
	return cells, nil
}
