// Package textfile reads text files as people save them: compressed, with a
// byte order mark, in UTF-16, with any line ending, and with a table's header
// below a title. It streams, in bounded memory.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const readSize = 64 << 10

var lf = []byte("\n")

// ErrTooLong is the cause of an error about a line or row beyond the caller's limit.
var ErrTooLong = errors.New("the line is too long")

// LineError is an error in one line or row. Reading can go on after it; any
// other error ends the file.
type LineError struct {
	Line  int // counted from 1
	Cause error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }

// Unwrap returns the cause.
func (e *LineError) Unwrap() error { return e.Cause }

// Text is a file in which a reader looks ahead as far as it needs, and then takes what it has
// understood. So a row that turns out to be broken costs only its own line. Lines end in LF,
// also where the file has CRLF or CR.
type Text struct {
	source   io.Reader
	ahead    bytes.Buffer
	line     int
	afterCR  bool // an LF that comes next belongs to the line before
	skipping bool // the rest of a skipped line has yet to arrive
	err      error
}

// Open returns the Text of a file that Decode can read.
func Open(file io.Reader) (*Text, error) {
	decoded, err := Decode(file)
	return &Text{source: decoded, line: 1}, err
}

// Ahead returns what has arrived and is not yet taken. It is valid until more arrives.
func (t *Text) Ahead() []byte { return t.ahead.Bytes() }

// Line returns the number of the line on which Ahead begins.
func (t *Text) Line() int { return t.line }

// Err says why no more will arrive, which is io.EOF at the end. It is nil until that is known.
func (t *Text) Err() error { return t.err }

// More waits for Ahead to grow, and reports whether it has.
func (t *Text) More() bool {
	had := t.ahead.Len()
	for t.ahead.Len() == had && t.err == nil {
		t.ahead.Grow(readSize)
		room := t.ahead.AvailableBuffer()[:readSize]
		var n int
		n, t.err = t.source.Read(room)
		if t.ahead.Write(t.withLF(room[:n])); t.skipping {
			t.SkipLine()
		}
	}
	return t.ahead.Len() > had
}

func (t *Text) withLF(arrived []byte) []byte {
	if t.afterCR && len(arrived) > 0 {
		arrived, t.afterCR = bytes.TrimPrefix(arrived, lf), false
	}
	if bytes.IndexByte(arrived, '\r') < 0 {
		return arrived
	}
	t.afterCR = arrived[len(arrived)-1] == '\r'
	return bytes.ReplaceAll(bytes.ReplaceAll(arrived, []byte("\r\n"), lf), []byte("\r"), lf)
}

// Take passes over the first n bytes of Ahead.
func (t *Text) Take(n int) { t.line += bytes.Count(t.ahead.Next(n), lf) }

// SkipLine passes over the rest of the line, without waiting for it to arrive.
func (t *Text) SkipLine() {
	_, after, ended := bytes.Cut(t.Ahead(), lf)
	t.Take(t.ahead.Len() - len(after))
	t.skipping = !ended
}

// Read takes text for a parser that needs an io.Reader. It does not count lines.
func (t *Text) Read(p []byte) (int, error) {
	if t.ahead.Len() == 0 && !t.More() {
		return 0, t.err
	}
	return t.ahead.Read(p)
}

// Look returns the next lines, as many as fit in maxBytes. It does not take them.
func (t *Text) Look(maxBytes int) *Lines { return &Lines{text: t, maxBytes: maxBytes} }

// Lines is a look at the lines ahead in a Text.
type Lines struct {
	text     *Text
	maxBytes int
	seen     int // bytes of Ahead
}

// Next returns a line without its LF, as soon as it has arrived. It is valid until more arrives.
// The error is ErrTooLong, with the start of the line, or else that of the Text.
func (l *Lines) Next() ([]byte, error) {
	for end := l.seen; ; {
		piece, _, ended := bytes.Cut(l.text.Ahead()[end:], lf)
		end += len(piece)
		if !ended && end <= l.maxBytes && l.text.More() {
			continue
		}
		line := l.text.Ahead()[l.seen:end]
		if end > l.maxBytes {
			return line, ErrTooLong
		}
		if !ended && (len(line) == 0 || !errors.Is(l.text.err, io.EOF)) {
			return nil, l.text.err
		}
		l.seen = min(end+1, l.text.ahead.Len())
		return line, nil
	}
}

// Take passes over the lines that Next has returned.
func (l *Lines) Take() {
	l.text.Take(l.seen)
	l.seen = 0
}
