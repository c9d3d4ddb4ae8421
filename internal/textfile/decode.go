package textfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of r as UTF-8 with no byte order mark. It undoes
// gzip, and UTF-16 that has a mark; other bytes pass unchanged.
func Decode(r io.Reader) (io.Reader, error) {
	text := bufio.NewReaderSize(r, 64<<10)
	if start, _ := text.Peek(2); string(start) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(text)
		if err != nil {
			return nil, explainGzip(err)
		}
		text = bufio.NewReader(gzipReader{unzipped})
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
}

// gzipReader says in its errors what was being read.
type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = explainGzip(err)
	}
	return n, err
}

func explainGzip(err error) error {
	return fmt.Errorf("the gzip data is damaged or cut short: %w", err)
}
