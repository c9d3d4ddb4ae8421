// Package blockfile reads Ethereum blocks as nodes, ethereum-etl and spreadsheets write them.
//
// It keeps only what the rules read, and it does not guess, since a guess could let a
// secret pass as ALLOW. It returns a block only if it understood all of it, or if the
// rules are sure to quarantine the part that it understood. Anything else is an error.
package blockfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"
	"sync"

	"github.com/taillight/taillight/internal/block"
)

// rowSource is a format. It only cuts the text into rows, which is quick. A row that
// cannot be read has a fault; an error ends the file.
type rowSource interface {
	next() (rawRow, error)
}

// rawRow is a row as it was cut. It points into the file's text, and so is valid until the next is cut.
type rawRow struct {
	line    int
	element int // its place in a JSON array, from 1; otherwise 0

	json    []byte
	cells   [][]byte // of a table, under these columns
	columns []csvColumn

	fault error
	lost  string // what else goes unread for that fault
}

// Reader streams blocks from JSON in any container, or from CSV.
type Reader struct {
	options      Options
	source       io.Reader
	name         string
	want         layout
	transactions *Transactions

	rows  rowSource // nil until the first is asked for
	ended error
}

// Row is a block that may not be parsed yet, so that many can be parsed at once.
type Row struct {
	File  string
	Line  int // on which it begins
	Bytes int // of memory that it holds
	// Parse may be called once, on any goroutine.
	Parse func() Parsed
}

// Parsed is a block, or the reason why its row has none.
type Parsed struct {
	Block *block.Block
	// HasBlobs is set if the header says that transactions carry blobs. Those are not part
	// of a block, and so are never scanned.
	HasBlobs bool
	Err      error
}

// NewReader returns a reader of r, which may be gzipped or in UTF-16. Errors call it by name.
// The format is told from the content.
func (o Options) NewReader(r io.Reader, name string) *Reader {
	return &Reader{options: o, source: r, name: name, want: blockLayout}
}

// Close lets go of the text that was read ahead.
func (r *Reader) Close() { r.rows, r.ended = nil, fs.ErrClosed }

// Join makes the reader add to each block its transactions from t. Several readers
// may share t, but not at the same time.
func (r *Reader) Join(t *Transactions) { r.transactions = t }

// Next returns the next block, or the error of NextRow. After a *RowError, reading can go on.
func (r *Reader) Next() (*block.Block, error) {
	row, err := r.NextRow()
	if err != nil {
		return nil, err
	}
	parsed := row.Parse()
	return parsed.Block, parsed.Err
}

// NextRow returns the next row, or io.EOF. On a pipe it returns as soon as the row's line
// has arrived. An error ends the file, and is returned again by every later call.
func (r *Reader) NextRow() (Row, error) {
	text, err := r.cut()
	if err != nil {
		return Row{}, err
	}
	if size := len(text.json); size > 0 && size <= maxCopied && r.transactions == nil {
		return Row{File: r.name, Line: text.line, Bytes: size, Parse: r.parseLater(text)}, nil
	}
	// The row is parsed here. Of a block that is joined, the size is not known before.
	row, fields := Row{File: r.name, Line: text.line}, r.parse(text)
	b := fields.block()
	if b != nil && r.transactions != nil {
		if err := r.transactions.join(b, fields); err != nil {
			return Row{}, r.end(err)
		}
	}
	if b != nil {
		const perInput = 32 // its slice header, and its length on the wire
		row.Bytes = b.PayloadBytes() + perInput*len(b.Inputs)
	}
	parsed := r.result(fields, b)
	row.Parse = func() Parsed { return parsed }
	return row, nil
}

// maxCopied bounds a row that is copied, to be parsed later.
const maxCopied = 4 << 20

// copies has buffers for rows of each power of two. New ones would cost classify about a tenth more time.
var copies [bits.UintSize]sync.Pool

func (r *Reader) parseLater(row rawRow) func() Parsed {
	pool := &copies[bits.Len(uint(len(row.json)))]
	room, found := pool.Get().(*bytes.Buffer)
	if !found {
		room = new(bytes.Buffer)
	}
	room.Write(row.json)
	row.json = room.Next(len(row.json))
	return func() Parsed {
		defer pool.Put(room)
		fields := r.parse(row)
		return r.result(fields, fields.block())
	}
}

func (r *Reader) cut() (row rawRow, err error) {
	if r.ended != nil {
		return row, r.ended
	}
	if r.rows == nil {
		if r.rows, err = openRows(r.source, r.want); err != nil {
			return row, r.end(err)
		}
	}
	if row, err = r.rows.next(); err != nil {
		return row, r.end(err)
	}
	return row, nil
}

func (r *Reader) end(err error) error {
	if r.ended = io.EOF; !errors.Is(err, io.EOF) {
		r.ended = fmt.Errorf("%s: %w", r.name, err)
	}
	return r.ended
}

func (r *Reader) parse(row rawRow) *record {
	p := &parser{tokens: tokens{text: row.json}, record: record{Options: r.options, rawRow: row}}
	if row.cells != nil {
		p.tableRow()
	} else {
		p.jsonRow()
	}
	return &p.record
}

func (r *Reader) result(fields *record, b *block.Block) Parsed {
	if bad := fields.check(b); bad != nil {
		return Parsed{Err: r.locate(bad, fields)}
	}
	blobGas, _ := parseNumber(fields.values[fieldBlobGas].text)
	return Parsed{Block: b, HasBlobs: blobGas > 0}
}

// locate says where in the file a row's error is.
func (r *Reader) locate(bad *RowError, row *record) *RowError {
	breaks := bytes.Count(row.json[:min(bad.at, len(row.json))], []byte("\n"))
	bad.File, bad.Line, bad.Element = r.name, row.line+breaks, row.element
	return bad
}
