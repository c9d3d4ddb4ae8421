package rules

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
)

// Redact cuts text off where a rule first finds something, also in hex or base64,
// so that the rest can stand in a message or a log.
func Redact(text string) string {
	if found := ScanExtraData([]byte(text)); len(found) > 0 {
		text = text[:found[0].Offset] + found[0].Excerpt
	}
	if at := IndexEncoded([]byte(text)); at >= 0 {
		text = text[:at] + mask
	}
	return text
}

// HoldsSecret reports whether a rule finds something in bytes that are no payload, such
// as a hash. Text gets the patterns of a header. Other bytes may be random, and so get
// those of an input, also in UTF-16.
func HoldsSecret(data []byte) bool {
	if !IsText(data) {
		return len(ScanInput(data)) > 0 || slices.ContainsFunc(Narrow(data), HoldsSecret)
	}
	return len(ScanExtraData(data)) > 0
}

// IsText reports whether data is printable ASCII, apart from zero bytes that pad it.
func IsText(data []byte) bool {
	return !slices.ContainsFunc(bytes.Trim(data, "\x00"), func(b byte) bool { return b < ' ' || b > '~' })
}

var (
	hexDigitsOnly = strings.NewReplacer("0x", "", "0X", "", "x", "", "X", "", `\`, "", "%", "", ":", "", ",", "", "-", "",
		" ", "", "\t", "", "\r", "", "\n", "")
	standardBase64 = strings.NewReplacer("-", "+", "_", "/")
)

// IndexEncoded returns the offset of a run of hex or base64 that holds a secret, or -1.
// No earlier run holds one. Letters before the data may look like digits, so a run is
// decoded in each alignment.
func IndexEncoded(text []byte) int {
	return indexEncoded(text, func(data []byte) bool { // which may be encoded once more
		return HoldsSecret(data) || IsText(data) && indexEncoded(data, HoldsSecret) >= 0
	})
}

func indexEncoded(text []byte, holds func([]byte) bool) int {
	inHex := hexDumpByte.indexRun(text, func(run string) bool {
		return holdsInAnyAlignment(hexDigitsOnly.Replace(run), 2, hex.DecodeString, holds)
	})
	inBase64 := base64Byte.indexRun(text, func(run string) bool {
		return holdsInAnyAlignment(standardBase64.Replace(run), 4, base64.RawStdEncoding.DecodeString, holds)
	})
	if inHex < 0 || inBase64 >= 0 && inBase64 < inHex {
		return inBase64
	}
	return len(text) - len(bytes.TrimLeft(text[inHex:], jsonSpace))
}

func holdsInAnyAlignment(digits string, alignments int, decode func(string) ([]byte, error), holds func([]byte) bool) bool {
	for skip := range min(alignments, len(digits)) {
		// A digit left over at the end is an error, but all before it is decoded.
		if data, _ := decode(digits[skip:]); holds(data) {
			return true
		}
	}
	return false
}

// indexRun returns the offset of the first run of c's bytes that matches, or -1.
func (c *class) indexRun(text []byte, matches func(run string) bool) int {
	const shortestRun = 8
	for start := 0; start < len(text); start++ {
		end := c.runEnd(text, start)
		if end-start >= shortestRun && matches(string(text[start:end])) {
			return start
		}
		start = end
	}
	return -1
}
