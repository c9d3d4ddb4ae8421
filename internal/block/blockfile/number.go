package blockfile

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/taillight/taillight/internal/number"
)

// parseNumber reads an unsigned integer in hex or decimal, exactly or not at all.
func parseNumber(text []byte) (n uint64, err error) {
	text = unwrap(text)
	digits, inHex := cutHexPrefix(text)
	switch {
	case len(text) == 0:
		return 0, errors.New("is empty")
	case len(text) > number.Longest:
		return 0, errors.New("is too long for a number")
	case !inHex:
		if n, err = strconv.ParseUint(string(text), 10, 64); err != nil { // digits alone need no grammar
			n, err = number.Whole(string(text))
		}
	default:
		if n, err = strconv.ParseUint(string(digits), 16, 64); err != nil {
			err = errors.New("is not a whole number of up to 64 bits, in hex")
		}
	}
	const longestShown = 24 // anything longer may be a payload in the wrong column
	if err != nil && len(text) <= longestShown {
		err = fmt.Errorf("%q %w", safe(text), err)
	}
	return n, err
}
