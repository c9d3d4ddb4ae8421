package blockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/textfile"
)

const jsonSpace = " \t\r\n"

var (
	errOpenArray = errors.New("invalid JSON: the array is never closed; it may have been cut short")
	errAfterRow  = errors.New("invalid JSON: text follows the closing brace")
)

// jsonRows cuts a sequence of JSON values. An object is a row and so is each
// element of an array, which covers one object, JSON Lines, batches, and
// pretty-printed files joined by cat.
//
// It only matches braces, and leaves the grammar to the parser. jsontext could find the ends
// too, but at a quarter of the speed, and it cannot go on after a row that is cut short.
type jsonRows struct {
	text      *textfile.Text
	arrayLine int // on which the open array began; 0 outside one
	elements  int // in it so far

	inBrokenRow bool // one that is pretty-printed, and so ends before a line that begins with a brace
	lost        bool // no later row can be found
}

func (j *jsonRows) next() (rawRow, error) {
	if j.lost {
		return rawRow{}, io.EOF
	}
	for j.inBrokenRow {
		if b, ok := j.skip(""); ok && b != '{' {
			j.text.SkipLine()
		} else {
			j.inBrokenRow = false
		}
	}
	for {
		b, ok := j.skip(jsonSpace + "," + byteOrderMark) // cat leaves a mark where it joins two files
		switch inArray := j.arrayLine > 0; {
		case inArray && !ok && errors.Is(j.text.Err(), io.EOF),
			inArray && b == '[' && j.text.Line() > j.arrayLine: // a batch a line, and the last was cut short
			row := rawRow{line: j.arrayLine, fault: errOpenArray}
			j.arrayLine = 0
			return row, nil
		case !ok:
			return rawRow{}, j.text.Err()
		case !inArray && b == '[':
			j.arrayLine, j.elements = j.text.Line(), 0
		case inArray && b == ']':
			j.arrayLine = 0
		default:
			return j.cutRow(b)
		}
		j.text.Take(1)
	}
}

func (j *jsonRows) cutRow(first byte) (rawRow, error) {
	row := rawRow{line: j.text.Line(), fault: errNotObject}
	if j.arrayLine > 0 {
		j.elements++
		row.element = j.elements
	}
	if first == 'n' && j.arrayLine > 0 {
		j.skip("nul")
		return row, nil
	}
	size := 0
	if first == '{' {
		size, row.fault = j.measureObject()
	}
	if err := j.text.Err(); row.fault != nil && size == len(j.text.Ahead()) && err != nil && !errors.Is(err, io.EOF) {
		return rawRow{}, err
	}
	if row.fault == nil {
		row.fault = j.checkEnd(size)
	}
	row.json = bytes.TrimRight(j.text.Ahead()[:size], jsonSpace)
	if row.fault == nil || errors.Is(row.fault, errAfterRow) {
		j.text.Take(size)
	}
	if row.fault != nil {
		j.giveUp(&row)
	}
	return row, nil
}

// measureObject returns the size of the object that comes next. With an error, that is as far
// as it was followed.
func (j *jsonRows) measureObject() (size int, err error) {
	var braces braces
	for size <= block.MaxBytes {
		if !j.has(size) {
			return size, errCutShort
		}
		ahead := j.text.Ahead()
		n, closed, err := braces.follow(ahead[size:min(len(ahead), block.MaxBytes+1)])
		if size += n; err != nil || closed && size <= block.MaxBytes {
			return size, err
		}
	}
	return size, block.ErrTooLarge
}

// has waits for the byte that is so far ahead, and reports whether there is one.
func (j *jsonRows) has(offset int) bool { return offset < len(j.text.Ahead()) || j.text.More() }

// checkEnd refuses a row that a stray brace has closed early, since the fields after
// that would go unscanned. It never waits for the next line of a pipe.
func (j *jsonRows) checkEnd(size int) error {
	for at := size; at <= size+block.MaxBytes && j.has(at); at++ {
		switch b := j.text.Ahead()[at]; {
		case strings.IndexByte("\n{["+byteOrderMark, b) >= 0, j.arrayLine > 0 && (b == ']' || b == 'n'):
			return nil
		case strings.IndexByte(" \t,", b) < 0:
			return errAfterRow
		}
	}
	return nil
}

// giveUp decides where to go on after a row whose end is in doubt: at the next line or, after
// a pretty-printed row, at the next line that begins with a brace.
func (j *jsonRows) giveUp(row *rawRow) {
	firstLine, _, _ := bytes.Cut(row.json, []byte("\n"))
	pretty := string(bytes.TrimSpace(firstLine)) == "{"
	if errors.Is(row.fault, block.ErrTooLarge) {
		row.json = nil
	} else if !pretty && !errors.Is(row.fault, errAfterRow) {
		row.json = firstLine // the lines after it may be good rows
	}
	j.text.SkipLine()
	j.inBrokenRow = pretty
	switch {
	case j.arrayLine == 0:
	case pretty || row.line > j.arrayLine: // nothing marks where the next element begins
		row.lost, j.lost = "file", true
	default:
		row.lost = "line"
	}
	j.arrayLine = 0
}

// jsonRow fills the record from its JSON. The parser can say better than the cutting where the syntax breaks.
func (p *parser) jsonRow() {
	r := &p.record
	if len(r.json) > 0 {
		p.row()
	}
	if cause := cmp.Or(p.err, r.fault); cause != nil {
		if r.lost != "" {
			cause = fmt.Errorf("%w; the rest of the %s is not read", cause, r.lost)
		}
		r.refusal = &RowError{at: p.pos, Field: p.current.String(), Cause: cause}
	}
}

// skip takes any of the given bytes, and returns the next one without taking it.
func (j *jsonRows) skip(set string) (next byte, ok bool) {
	for j.has(0) {
		if next = j.text.Ahead()[0]; strings.IndexByte(set, next) < 0 {
			return next, true
		}
		j.text.Take(1)
	}
	return 0, false
}
