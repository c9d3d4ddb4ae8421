package blockfile

import (
	"bytes"
	"strings"
)

// braces finds the brace that closes a JSON object. It jumps from one brace to the next, and counts
// the quotes between them to know whether it is in a string.
type braces struct {
	taken    int
	depth    int
	inString bool
	escaped  bool // the last byte was a backslash that begins an escape
	newLine  bool // only space has come since a line break
	last     byte // that was no space
}

// follow takes some more of the object's text: at most one line. It returns how many bytes it
// took, and whether they close the object. It fails once the object cannot be whole.
func (b *braces) follow(text []byte) (n int, closed bool, err error) {
	stride := 256 + min(b.taken, 16<<10) // so that no search runs far past the end of a small object
	line, _, endsLine := bytes.Cut(text[:min(len(text), stride)], []byte("\n"))
	if words := bytes.Trim(line, jsonSpace); len(words) > 0 {
		if b.newLine && (words[0] == '{' || words[0] == '[') && !strings.ContainsRune("[:,", rune(b.last)) {
			return 0, false, errCutShort // no value can come here, so this line begins another row
		}
		b.newLine, b.last = false, words[len(words)-1]
	}
	for part := range bytes.SplitAfterSeq(b.withoutEscapes(line), []byte("}")) {
		for piece := range bytes.SplitAfterSeq(part, []byte("{")) {
			n += len(piece)
			if b.pass(piece); b.depth == 0 {
				return n, true, nil
			} else if b.depth > maxDepth {
				return n, false, errTooDeep
			}
		}
	}
	if b.taken += n; !endsLine {
		return n, false, nil
	}
	if b.newLine = true; b.inString {
		return n, false, errCutShort
	}
	return n + 1, false, nil
}

// pass takes text in which only the last byte can be a brace.
func (b *braces) pass(text []byte) {
	b.inString = b.inString != (bytes.Count(text, []byte(`"`))%2 == 1)
	switch {
	case b.inString:
	case bytes.HasSuffix(text, []byte("{")):
		b.depth++
	case bytes.HasSuffix(text, []byte("}")):
		b.depth--
	}
}

// withoutEscapes returns text in which the byte after each backslash is a space.
func (b *braces) withoutEscapes(text []byte) []byte {
	if !b.escaped && bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	text = bytes.Clone(text)
	for i, c := range text {
		if b.escaped {
			text[i] = ' '
		}
		b.escaped = !b.escaped && c == '\\'
	}
	return text
}
