package blockfile

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/internal/block/finding"
)

var (
	// ErrNotHex is the cause of an error about a payload that may be in another Encoding.
	ErrNotHex = errors.New("is neither whole hex nor Python's bytes; " +
		"if the source writes payloads in another way, say so with --payloads text or --payloads base64")

	errNotBase64  = errors.New("is not base64; it may have been cut short")
	errNotPlain   = errors.New("is not plain text: it holds a secret in hex or base64")
	errLost       = errors.New("is what a program writes in place of a payload that it has lost; export the payload as hex")
	errNoPayload  = errors.New("is missing; an empty one is written 0x")
	errNotPayload = errors.New("must be a string")
)

// lostPayload matches nulls, spreadsheet errors, rounded numbers and the names of types.
// It matters only for Text and Base64, since none of these is hex.
var lostPayload = regexp.MustCompile(`^(?i:null|\\N|nan|none|<?n/?a>?|undefined|#[a-z/0]+[!?]?|#+|\d([.,]\d+)?e\+\d+|` +
	`system\.byte\[\]|\[object \w+\]|\[B@\w+|<memory at \w+>|\[?blob\b.*)$`)

// scanner is rules.ScanInput or rules.ScanExtraData.
type scanner func(payload []byte) []finding.Match

func (scan scanner) finds(payload []byte) bool { return len(payload) > 0 && len(scan(payload)) > 0 }

// decode returns the bytes that a payload's text stands for, in memory of their own. With
// an error it returns all that could be read, which is mostly the text as it is.
func (e Encoding) decode(text []byte, scan scanner) ([]byte, error) {
	decoded, err := e.appendBinary(nil, unwrap(text))
	isText := e == Text && errors.Is(err, ErrNotHex)
	if err != nil {
		if decoded = bytes.Clone(text); !isText {
			return decoded, err
		}
	}
	if other := otherReading(text, decoded, scan); other != nil {
		return bytes.Clone(other), nil
	}
	switch {
	case isText && isLost(text):
		return decoded, errLost
	case (isText || isPythonBytes(unwrap(text)) && rules.IsText(decoded)) && rules.IndexEncoded(decoded) >= 0:
		return decoded, errNotPlain
	}
	return decoded, nil
}

// appendBinary decodes hex, Python's bytes and, if e says so, base64. The text must be unwrapped.
func (e Encoding) appendBinary(dst, text []byte) ([]byte, error) {
	if digits, ok := cutHexPrefix(text); ok {
		decoded, err := appendHex(dst, digits)
		if err == nil || e != Base64 || isHex(digits) { // base64 can begin with 0x too
			return decoded, err
		}
	}
	if isPythonBytes(text) {
		return appendPythonBytes(dst, text)
	}
	// PostgreSQL writes \x before the hex of a bytea column, and COPY doubles the backslash.
	digits := bytes.TrimPrefix(bytes.TrimPrefix(text, []byte(`\x`)), []byte(`\\x`))
	if e == Base64 && len(digits) == len(text) {
		if isLost(text) {
			return dst, errLost
		}
		return appendBase64(dst, text)
	}
	if decoded, err := hex.AppendDecode(dst, digits); err == nil {
		return decoded, nil
	}
	return dst, ErrNotHex
}

func isLost(text []byte) bool { return len(text) <= 64 && lostPayload.Match(bytes.TrimSpace(text)) }

// appendBase64 takes either alphabet, with or without padding, as protobuf-JSON does.
func appendBase64(dst, text []byte) ([]byte, error) {
	encoding, padded := base64.RawStdEncoding, base64.StdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding, padded = base64.RawURLEncoding, base64.URLEncoding
	}
	if bytes.HasSuffix(text, []byte("=")) {
		encoding = padded
	}
	decoded, err := encoding.AppendDecode(dst, text)
	if err != nil {
		return dst, errNotBase64
	}
	return decoded, nil
}

// otherReading returns what else the text can stand for, if the rules find something
// only there. Hex digits are also valid base64, and decimal digits valid hex. Programs
// also encode twice, as when the text 0x41 is stored in a column of bytes, and .NET
// and SQL Server write text in UTF-16.
func otherReading(text, decoded []byte, scan scanner) []byte {
	const keyLength, longestDecimal, mostReadings = 20, 4096, 8
	readings := make([][]byte, 0, mostReadings)
	if _, prefixed := cutHexPrefix(text); !prefixed {
		digits := text
		if slices.ContainsFunc(text, isSeparator) {
			digits = slices.DeleteFunc(bytes.Clone(text), isSeparator)
		}
		if inHex, err := hex.AppendDecode(nil, digits[:len(digits)&^1]); err == nil {
			readings = append(readings, inHex)
		}
		if len(text) <= longestDecimal && isDecimal(text) {
			if n, ok := new(big.Int).SetString(string(text), 10); ok {
				readings = append(readings, n.Bytes())
			}
		}
		if len(text) == keyLength { // in longer base64, zero bytes often spell a key
			readings = append(readings, text)
		}
	}
	readings = append(readings, rules.Narrow(decoded)...)
	for outer := decoded; beginsAsText(outer) && len(readings) < mostReadings; {
		outer = decodeAgain(outer)
		readings = append(readings, outer)
	}
	for _, reading := range readings {
		if scan.finds(reading) && !scan.finds(decoded) {
			return reading
		}
	}
	return nil
}

func beginsAsText(data []byte) bool {
	const shortestSecret = 6
	return len(data) >= shortestSecret && data[0] != 0 && rules.IsText(data[:shortestSecret])
}

// isSeparator reports whether c is what .NET or xxd puts between hex digits.
func isSeparator(c byte) bool { return c == '-' || c < ' ' }

// decodeAgain returns what text stands for if all of it is hex or base64, even if it was cut short.
func decodeAgain(text []byte) []byte {
	room := make([]byte, 0, len(text))
	for _, decode := range []func(dst, text []byte) ([]byte, error){Hex.appendBinary, appendBase64} {
		for _, whole := range [][]byte{text, text[:len(text)&^3]} {
			if decoded, err := decode(room, unwrap(whole)); err == nil {
				return decoded
			}
		}
	}
	return nil
}

// unwrap takes off what programs put around a value: white space, web3.py's
// HexBytes(…), and the quotes that keep a spreadsheet from reformatting a cell.
func unwrap(text []byte) []byte {
	if text = bytes.TrimSpace(text); len(text) == 0 || text[0] != 'H' && text[0] != '=' && text[0] != '"' && text[0] != '\'' {
		return text
	}
	if inner, ok := cutAround(text, "HexBytes(", ")"); ok {
		text = inner
	}
	for _, around := range [][2]string{{`="`, `"`}, {`"`, `"`}, {"'", "'"}, {"'", ""}} {
		if inner, ok := cutAround(text, around[0], around[1]); ok {
			return inner
		}
	}
	return text
}

func cutAround(text []byte, before, after string) ([]byte, bool) {
	inner, ok := bytes.CutPrefix(text, []byte(before))
	if !ok {
		return nil, false
	}
	return bytes.CutSuffix(inner, []byte(after))
}

func isPythonBytes(text []byte) bool {
	return bytes.HasPrefix(text, []byte("b'")) || bytes.HasPrefix(text, []byte(`b"`)) ||
		bytes.HasPrefix(text, []byte("bytearray(b"))
}

// appendPythonBytes decodes b'…', which pandas writes for a column of bytes.
func appendPythonBytes(dst, literal []byte) ([]byte, error) {
	if inner, ok := cutAround(literal, "bytearray(", ")"); ok {
		literal = inner
	}
	if len(literal) < 3 || literal[len(literal)-1] != literal[1] {
		return dst, errors.New("starts as Python's b'…' but has no closing quote; it may have been cut short")
	}
	start := len(dst)
	for rest := string(literal[2 : len(literal)-1]); rest != ""; {
		switch {
		case rest[0] != '\\':
			dst, rest = append(dst, rest[0]), rest[1:]
		case len(rest) > 1 && (rest[1] == '\'' || rest[1] == '"'):
			dst, rest = append(dst, rest[1]), rest[2:]
		default:
			value, multibyte, tail, err := strconv.UnquoteChar(rest, 0)
			if err != nil || multibyte {
				return dst[:start], fmt.Errorf("has a bad escape after byte %d of Python's b'…'", len(dst)-start)
			}
			dst, rest = append(dst, byte(value)), tail
		}
	}
	return dst, nil
}
