package blockfile

import (
	"encoding/hex"
	"fmt"
	"slices"
)

var hexDigits = func() (set [256]bool) {
	for _, c := range "0123456789abcdefABCDEF" {
		set[c] = true
	}
	return set
}()

func notHex(c byte) bool { return !hexDigits[c] }

func isHex(digits []byte) bool { return !slices.ContainsFunc(digits, notHex) }

func cutHexPrefix(text []byte) ([]byte, bool) {
	if len(text) >= 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X') {
		return text[2:], true
	}
	return text, false
}

// appendHex decodes the digits that follow 0x, or says what is wrong with them.
func appendHex(dst, digits []byte) ([]byte, error) {
	if decoded, err := hex.AppendDecode(dst, digits); err == nil {
		return decoded, nil
	}
	if i := slices.IndexFunc(digits, notHex); i >= 0 {
		return dst, fmt.Errorf("starts with 0x, but character %d (%q) is not a hex digit", i+3, digits[i:i+1])
	}
	return dst, fmt.Errorf("has an odd number of hex digits (%d); it may have been cut short", len(digits))
}
