package blockfile

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/internal/block"
)

// skippedFields is what the fields without a meaning here seem to say. It counts only
// for a row that does not list or count its transactions in a field that is read.
type skippedFields struct {
	transactions int       // at least so many
	doubt        *RowError // about the first field that looks like a payload
	room         []byte    // to decode in

	// These say where what is missing seems to be.
	blockInside    error
	inPlaceOfInput string
}

const renameAdvice = "call it extra_data, or give it as the input of one of the transactions, or leave it out"

var (
	errSkippedSecret  = errors.New("is a field that the rules do not check, yet it holds a secret; " + renameAdvice)
	errSkippedPayload = errors.New("looks like a payload, in a field that the rules do not check; " + renameAdvice)
)

// hint is what the name of a skipped field suggests about its value.
type hint uint8

const (
	hintNone         hint = iota
	hintPayload           // such as calldata or transactions.0.input
	hintTransactions      // such as txs or num_transactions
	hintLongHex           // a part of real headers that is longer than a hash
)

func hintOf(name []byte) hint {
	const longestName = 128
	words := string(fold(make([]byte, 0, longestName), name[:min(len(name), longestName)]))
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(words, part) })
	}
	switch {
	case has("bloom", "seal", "signature"):
		return hintLongHex
	case has("root", "gas", "fee", "size", "value", "index", "metadata") || strings.HasSuffix(words, "trie"):
		return hintNone
	case has("input", "payload", "calldata", "extradata") || strings.HasSuffix(words, "data"):
		return hintPayload
	case has("transaction", "tx"):
		return hintTransactions
	}
	return hintNone
}

// skipValue passes over a value in the field with the given name, or somewhere below it.
func (r *record) skipValue(name []byte, suggests hint, text []byte, at int) {
	text = unwrap(text)
	if len(text) == 0 || string(text) == "0x" || string(text) == "[]" {
		return
	}
	if r.gap == nil && r.holdsSecret(text) {
		r.noteGap(at, printable(name), errSkippedSecret)
	}
	if r.counted() || suggests == hintLongHex {
		return
	}
	if suggests == hintTransactions {
		n, err := parseNumber(text)
		if err != nil || n > block.MaxTransactions {
			n = 1
		}
		r.skipped.transactions = max(r.skipped.transactions, int(n))
	}
	if r.skipped.doubt == nil && looksLikePayload(text, suggests) {
		r.skipped.doubt = &RowError{at: at, Field: printable(name), Cause: errSkippedPayload}
	}
}

func looksLikePayload(text []byte, suggests hint) bool {
	const longestCount = 12 // as in input_bytes
	if isDecimal(text) {
		return suggests == hintPayload && len(text) > longestCount
	}
	digits, _ := cutHexPrefix(text)
	return suggests == hintPayload || len(digits) > 2*hashBytes && isHex(digits) ||
		bytes.Contains(text, []byte(`"input"`)) || bytes.Contains(text, []byte(`'input'`)) // transactions within a cell
}

// holdsSecret reports whether the rules find something in text that is not meant to be a
// payload, however it is encoded.
func (r *record) holdsSecret(text []byte) bool {
	digits, prefixed := cutHexPrefix(text)
	if len(digits) < 12 && isHex(digits) {
		return false // most values are short numbers
	}
	// A number with no leading zero, or bytes that were cut short.
	if len(digits)%2 == 1 && (prefixed || r.Payloads != Base64) && isHex(digits) {
		return r.oddHexHoldsSecret(text, digits)
	}
	decoded, err := r.Payloads.appendBinary(r.skipped.room[:0], text)
	if err != nil {
		return rules.Redact(string(text)) != string(text)
	}
	r.skipped.room = decoded
	// A hash or an address has no other reading than UTF-16, which bytesHoldSecret tries too.
	return bytesHoldSecret(decoded) || (!prefixed || beginsAsText(decoded)) && otherReading(text, decoded, rules.ScanInput) != nil
}

// oddHexHoldsSecret is rules.IndexEncoded without its copies. Hex digits are also valid base64.
func (r *record) oddHexHoldsSecret(text, digits []byte) bool {
	room := &r.skipped.room
	for _, aligned := range [][]byte{digits[1:], digits[:len(digits)-1]} {
		if *room, _ = hex.AppendDecode((*room)[:0], aligned); bytesHoldSecret(*room) {
			return true
		}
	}
	for skip := range 4 {
		// A digit left over at the end is an error, but all before it is decoded.
		if *room, _ = base64.RawStdEncoding.AppendDecode((*room)[:0], text[skip:]); bytesHoldSecret(*room) {
			return true
		}
	}
	return false
}

func bytesHoldSecret(data []byte) bool {
	text := bytes.Trim(data, "\x00")
	return len(text) > 0 && (rules.HoldsSecret(data) || rules.IsText(text) && rules.IndexEncoded(text) >= 0)
}

func isDecimal(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c < '0' || c > '9' })
}

// noteBlockInside notes that the object which is being skipped has a field of a block.
func (p *parser) noteBlockInside() {
	var path strings.Builder
	for _, name := range p.path[:len(p.path)-1] {
		if name == nil {
			path.WriteString("[]")
		} else {
			path.WriteString("." + printable(name))
		}
	}
	p.record.skipped.blockInside = fmt.Errorf("the block's fields are further down, in %s, which is not read; take that out, as jq -c does with this path", &path)
}

// noteNoInput names the fields that may hold the payloads of a transaction that has no input.
func (p *parser) noteNoInput(transaction []byte) {
	var names []string
	again := tokens{text: transaction}
	for name := range again.members {
		nested := again.atNested()
		if text := again.decode(); hintOf(name) == hintPayload || nested && len(text) > len("[]") {
			names = append(names, printable(name))
		}
	}
	if len(names) > 0 {
		p.record.skipped.inPlaceOfInput = fmt.Sprintf("%s has %.200s, but only input or data is read: put its payload there",
			p.position(), strings.Join(names, ", "))
	}
}

// skip takes the value of a field that has no meaning here, and shows the record all that is in it.
func (p *parser) skip(name []byte) {
	p.name = name
	p.skipKey(name)
	p.skipBelow(p.hintOf(p.name))
}

// skipKey searches a key of the field that is being skipped, or its own name. Keys can be data too.
func (p *parser) skipKey(key []byte) {
	if p.record.gap == nil && !isPlainName(key) && rules.HoldsSecret(key) {
		p.record.noteGap(p.pos, printable(p.name), errSkippedSecret)
	}
}

// isPlainName is true of a name such as gasPrice. Every secret has punctuation, or at least three
// capitals. Searching such names too would cost classify a quarter more time over real blocks.
func isPlainName(name []byte) bool {
	capitals := 0
	for _, c := range name {
		if c >= 'A' && c <= 'Z' {
			capitals++
		} else if c < 'a' || c > 'z' {
			return false
		}
	}
	return capitals < 3
}

// hintOf spares the work where the answer cannot matter, as within the list of transactions.
func (p *parser) hintOf(name []byte) hint {
	if p.record.counted() {
		return hintNone
	}
	return hintOf(name)
}

func (p *parser) skipBelow(suggests hint) {
	r := &p.record
	var asBytes []byte // Node.js and Rust write bytes as numbers, in a list or under the keys 0, 1, …
	takeByte := func() {
		text, _ := p.scalar()
		if b, err := strconv.ParseInt(string(text), 10, 16); err == nil {
			asBytes = append(asBytes, byte(b))
		}
	}
	switch p.peek() {
	case '{':
		for name := range p.members {
			if !r.has(fieldGasUsed) && !r.counted() && r.skipped.blockInside == nil && fieldNamed(name) == fieldGasUsed {
				p.noteBlockInside()
			}
			p.skipKey(name)
			if numbered, inner := isDecimal(name), p.hintOf(name); numbered && p.atNumber() {
				takeByte()
			} else {
				p.skipBelow(inner)
			}
		}
	case '[':
		count, before := 0, r.skipped.transactions
		for range p.elements {
			if count++; p.atNumber() {
				takeByte()
			} else {
				p.skipBelow(suggests)
			}
		}
		if suggests == hintTransactions {
			r.skipped.transactions = max(before, min(count, block.MaxTransactions))
		}
	default:
		text, _ := p.scalar()
		r.skipValue(p.name, suggests, text, p.pos)
	}
	if len(asBytes) > 0 {
		r.skipValue(p.name, suggests, hex.AppendEncode([]byte("0x"), asBytes), p.pos)
	}
}
