package blockfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxDepth bounds the nesting of a block's JSON. Real blocks reach 7.
	maxDepth = 64
	// maxMembers bounds the keys of one object, all of which are kept to find duplicates.
	maxMembers = 100_000
	// Up to fewMembers keys are compared one by one. More are sorted.
	fewMembers = 64
)

var (
	errCutShort     = errors.New("invalid JSON: the text is cut short")
	errTooDeep      = fmt.Errorf("the JSON is nested more than %d levels deep", maxDepth)
	errTooManyNames = fmt.Errorf("a JSON object has more than %d keys", maxMembers)

	// Fields that are skipped may be in any character set.
	anyBytes = jsontext.AllowInvalidUTF8(true)
)

// tokens reads JSON from memory. Its first error sticks. After that no more text is shown, so
// callers need check only once, at the end of a row.
//
// It reads punctuation and plain strings itself, and leaves every other value to jsontext. With
// jsontext alone, classify takes a fifth more processor time over real blocks.
type tokens struct {
	text  []byte
	pos   int
	path  [][]byte // the key that is being read in each open object, and nil for each open array
	names [][]byte // the keys of the objects that are open
	err   error

	decoder jsontext.Decoder
	source  bytes.Buffer // which the decoder reads in place
}

func (t *tokens) fail(err error) {
	if t.err == nil {
		t.err, t.text = err, t.text[:t.pos]
	}
}

// peek returns the first byte of the next token, or 0 if there is none.
func (t *tokens) peek() byte {
	for ; t.pos < len(t.text); t.pos++ {
		if c := t.text[t.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (t *tokens) atNumber() bool { return t.peek() == '-' || t.peek() >= '0' && t.peek() <= '9' }

func (t *tokens) atNested() bool { return t.peek() == '{' || t.peek() == '[' }

// atEnd reports whether the text has been read to its end, without an error.
func (t *tokens) atEnd() bool { return t.peek() == 0 && t.pos == len(t.text) && t.err == nil }

// takes takes a mark of punctuation, if that is what comes next.
func (t *tokens) takes(mark byte) bool {
	if t.peek() != mark {
		return false
	}
	t.pos++
	return true
}

// unexpected fails at the next token, in place of which something else should have come.
func (t *tokens) unexpected(wanted string) {
	if t.atEnd() {
		t.fail(errCutShort)
	} else if t.err == nil {
		t.fail(fmt.Errorf("invalid JSON: invalid character %q (expecting %s)", t.text[t.pos], wanted))
	}
}

// elements takes the array that comes next. The loop's body must take each element.
func (t *tokens) elements(yield func() bool) { t.list(']', "',' or ']'", yield) }

// list takes an opening mark, items with commas between them, and the closing mark.
func (t *tokens) list(closing byte, wanted string, item func() bool) {
	t.pos++
	if t.path = append(t.path, nil); len(t.path) > maxDepth {
		t.fail(errTooDeep)
	}
	for open := !t.takes(closing); open && t.err == nil && item(); {
		if open = t.takes(','); !open && !t.takes(closing) {
			t.unexpected(wanted)
		}
	}
	t.path = t.path[:len(t.path)-1]
}

// members takes the object that comes next, and yields its keys. The loop's body must take the value.
func (t *tokens) members(yield func(name []byte) bool) {
	first := len(t.names)
	var seen uint64 // a bit for the length and last byte of each key, which spares most of them a search
	t.list('}', "',' or '}'", func() bool {
		if t.peek() != '"' {
			t.unexpected("a key in quotes")
		}
		name, _ := t.scalar()
		if !t.takes(':') {
			t.unexpected("':'")
		}
		bit := uint64(1)
		if len(name) > 0 {
			bit <<= (5*len(name) + int(name[len(name)-1])) % 64
		}
		if earlier := t.names[first:]; len(earlier) == maxMembers {
			t.fail(errTooManyNames)
		} else if seen&bit != 0 && len(earlier) < fewMembers && slices.ContainsFunc(earlier, func(e []byte) bool { return bytes.Equal(e, name) }) {
			t.twice(name)
		}
		t.names, t.path[len(t.path)-1], seen = append(t.names, name), name, seen|bit
		return t.err == nil && yield(name)
	})
	if names := t.names[first:]; len(names) > fewMembers {
		slices.SortFunc(names, bytes.Compare)
		for i := 1; i < len(names) && t.err == nil; i++ {
			if bytes.Equal(names[i-1], names[i]) {
				t.twice(names[i])
			}
		}
	}
	t.names = t.names[:first]
}

func (t *tokens) twice(name []byte) { t.fail(fmt.Errorf("the key %q is given twice", safe(name))) }

// scalar takes a value that is no object or array. Its text may point into the source.
func (t *tokens) scalar() ([]byte, kind) {
	if t.takes('"') {
		rest := t.text[t.pos:]
		if n := plainLength(rest); n < len(rest) && rest[n] == '"' {
			t.pos += n + 1
			return rest[:n:n], kindText
		}
		t.pos--
	}
	switch text := t.decode(); {
	case len(text) == 0 || text[0] == 'n':
		return nil, kindNull
	case text[0] != '"':
		return text, kindWord
	case bytes.IndexByte(text, '\\') < 0:
		return text[1 : len(text)-1], kindText
	default:
		unquoted, _ := jsontext.AppendUnquote(nil, text) // fails only on bytes that are not UTF-8, which it replaces
		return unquoted, kindText
	}
}

// plainLength measures the start of text that has no quote, backslash, control character or
// byte beyond ASCII. It takes eight bytes at a time, and leaves out any last few.
func plainLength(text []byte) (n int) {
	const each = 0x0101010101010101
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		// A subtraction sets the top bit of the first byte that is too small for it.
		if stops := (((word ^ each*'"') - each) | ((word ^ each*'\\') - each) | (word - each*' ') | word) & (each * 0x80); stops != 0 {
			return n + bits.TrailingZeros64(stops)/8
		}
	}
	return n
}

// decode has jsontext take the next value, and returns it as it is written.
func (t *tokens) decode() []byte {
	t.source = *bytes.NewBuffer(slices.Clip(t.text[t.pos:]))
	t.decoder.Reset(&t.source, anyBytes)
	text, err := t.decoder.ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		t.fail(fmt.Errorf("invalid JSON: %w", syntax.Err))
	} else if err != nil {
		t.fail(errCutShort)
	}
	t.pos += len(text)
	return slices.Clip(text)
}
