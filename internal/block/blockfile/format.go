package blockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/textfile"
)

// layout lists the columns that a CSV header must have.
type layout struct {
	columns []column
	// mistaken is the error for a file that has the other layout's columns.
	mistaken error
}

// column is one column under any of its names; messages use the first.
type column []field

var (
	blockLayout = layout{
		columns:  []column{{fieldNumber, fieldBlockNumber, fieldBlockID}, {fieldGasUsed}, {fieldGasLimit}, {fieldExtraData}},
		mistaken: errors.New("this is a transactions export, not blocks; give it after --transactions, beside its blocks"),
	}
	transactionLayout = layout{
		columns:  []column{{fieldBlockNumber, fieldBlockID}, {fieldInput, fieldData}},
		mistaken: errors.New("this file holds blocks, not the transactions that --transactions takes"),
	}
)

// missing returns the columns that a header lacks.
func (l layout) missing(names []string) []string {
	var present [numFields]bool
	for _, name := range names {
		present[fieldNamed([]byte(name))] = true
	}
	var lacking []string
	for _, column := range l.columns {
		if !slices.ContainsFunc(column, func(f field) bool { return present[f] }) {
			lacking = append(lacking, column[0].String())
		}
	}
	return lacking
}

func isHeader(names []string) bool {
	return blockLayout.missing(names) == nil || transactionLayout.missing(names) == nil
}

// opensJSON matches the start of an object or an array, but not a title in brackets.
var opensJSON = regexp.MustCompile(`\A\s*(\{|\[\s*([][{"]|null))`)

// openRows tells JSON from CSV by content; names of files and pipes say too little.
// It returns io.EOF for a file that is blank.
func openRows(source io.Reader, want layout) (rowSource, error) {
	text, err := textfile.Open(source)
	if err != nil {
		return nil, err
	}
	// It does not wait for a whole line here: an array of a gigabyte may be all on one.
	if text.More(); opensJSON.Match(text.Ahead()) {
		return &jsonRows{text: text}, nil
	}
	for number, line := range topLines(text) {
		if opensJSON.Match(line) || string(bytes.TrimSpace(line)) == "[" {
			return &jsonRows{text: text}, nil
		}
		if header, found := textfile.ParseHeader(line, isHeader); found {
			return newCSVRows(&textfile.Table{Text: text, Header: header, HeaderLine: number, IsHeader: isHeader, MaxRowBytes: block.MaxBytes}, want)
		}
	}
	if err := text.Err(); err != nil && (!errors.Is(err, io.EOF) || len(bytes.TrimSpace(text.Ahead())) == 0) {
		return nil, err
	}
	return nil, cmp.Or(notText(text.Ahead()), want.whyNoHeader(text))
}

// topLines yields the lines that could be a header, with their numbers. It does not take them.
func topLines(text *textfile.Text) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		lines := text.Look(block.MaxBytes)
		for number := 1; number <= textfile.MaxTitleLines+1; number++ {
			if line, err := lines.Next(); !yield(number, line) || err != nil {
				return
			}
		}
	}
}

// whyNoHeader blames the line that comes closest to a header.
func (l layout) whyNoHeader(text *textfile.Text) error {
	fewest := l.missing(nil)
	problem := fmt.Errorf("line 1: this is neither JSON nor CSV with a header that names %s", strings.Join(fewest, ", "))
	for number, line := range topLines(text) {
		if textfile.TooWide(line) && len(fewest) == len(l.columns) {
			return &textfile.LineError{Line: number, Cause: textfile.ErrTooManyCells}
		}
		textfile.ParseHeader(line, func(names []string) bool {
			if missing := l.missing(names); len(missing) < len(fewest) {
				fewest, problem = missing, fmt.Errorf("line %d: the header has no column %s", number, strings.Join(missing, " or "))
			}
			return false
		})
	}
	return problem
}

// notText names the binary formats that block exports also come in.
func notText(text []byte) error {
	for _, format := range []struct{ opening, advice string }{
		{"PK\x03\x04", "a zip archive or an Excel workbook; unpack it, or save it as CSV"},
		{"PAR1", "a Parquet file; export it as CSV or JSON Lines"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it through zstdcat"},
	} {
		if bytes.HasPrefix(text, []byte(format.opening)) {
			return errors.New("this is " + format.advice)
		}
	}
	if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.IndexByte(first, 0) >= 0 {
		return errors.New("this is binary, or UTF-16 without a byte order mark; save it as UTF-8")
	}
	return nil
}
