package blockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/internal/block"
)

// Transactions is a transactions export, ready to be joined to its blocks in
// any order. Inputs wait in a temporary file, so memory grows only with the
// number of blocks. It is not safe for concurrent use.
type Transactions struct {
	name   string
	spool  spool
	blocks map[uint64]group
	// strayLine is that of the first bad row whose block is not known, or 0.
	strayLine int
}

// group is what is known of one block's rows without reading the spool.
type group struct {
	last      int64 // the newest of its entries in the spool
	firstLine int
	badLine   int // of its first bad row, or 0
	rows      int32
	joined    bool
}

// ReadTransactions reads a whole export, in any format that NewReader takes.
// It passes each bad row to report and goes on. Close the result after use.
func (o Options) ReadTransactions(r io.Reader, name string, report func(*RowError)) (*Transactions, error) {
	t := &Transactions{name: name, blocks: map[uint64]group{}}
	file := &Reader{options: o, source: r, name: name, want: transactionLayout}
	for {
		text, err := file.cut()
		if errors.Is(err, io.EOF) {
			return t, nil
		}
		if err != nil {
			return nil, errors.Join(err, t.Close())
		}
		row := file.parse(text)
		if row.has(fieldExtraData) && !row.has(fieldInput) {
			return nil, errors.Join(file.end(transactionLayout.mistaken), t.Close())
		}
		if err := t.add(row); err != nil {
			return nil, errors.Join(err, t.Close())
		}
		if row.refusal != nil {
			report(file.locate(row.refusal, row))
		}
	}
}

// add files a row under its block, and leaves a refusal in a bad row.
func (t *Transactions) add(row *record) error {
	number := row.number(row.first(fieldBlockNumber, fieldBlockID))
	if row.refusal != nil {
		t.strayLine = cmp.Or(t.strayLine, row.line)
		return nil //nolint:nilerr // the refusal stays in the row; an error would end the file
	}
	g := t.blocks[number]
	g.firstLine = cmp.Or(g.firstLine, row.line)
	e := entry{previous: g.last, position: int(g.rows), line: row.line, hashSum: hashSum(row.hash(fieldBlockHash))}
	if row.has(fieldIndex) {
		e.position = row.count(fieldIndex)
	}
	row.set(fieldInput, row.values[fieldData])
	row.hash(fieldHash) // which is not used, but must hold no secret either
	var worthChecking bool
	e.input, worthChecking = row.payload(fieldInput.String, row.values[fieldInput], rules.ScanInput)

	var err error
	if worthChecking && row.refusal == nil {
		g.last, err = t.spool.put(e)
	}
	if row.refusal = cmp.Or(row.refusal, row.gap); row.refusal != nil {
		g.badLine = cmp.Or(g.badLine, row.line)
	}
	g.rows = min(g.rows, block.MaxTransactions) + 1
	t.blocks[number] = g
	return err
}

// hashSum stands for a block's hash in a few bytes. It is 0 if there is none.
func hashSum(hash string) uint32 {
	digits, _ := cutHexPrefix([]byte(hash))
	return crc32.ChecksumIEEE(bytes.ToLower(digits))
}

// join adds its transactions to b, which came from row. A block that a bad row of the
// export does or may belong to is left with a gap.
func (t *Transactions) join(b *block.Block, row *record) error {
	g, found := t.blocks[b.Number]
	if found {
		g.joined = true
		t.blocks[b.Number] = g
	}
	entries, err := t.spool.chain(g.last, block.MaxBytes/2)
	if errors.Is(err, block.ErrTooLarge) {
		row.refuse(0, fieldTransactions.String(), err)
		return nil
	}
	if err != nil {
		return err
	}
	if g.badLine > 0 {
		row.noteGap(0, fieldTransactions.String(), t.blame(b, g.badLine, "is bad"))
	}
	t.merge(b, row, entries)
	if len(b.Inputs)+b.Unlisted > block.MaxTransactions {
		row.refuse(0, fieldTransactions.String(), block.ErrTooMany)
	}
	if t.strayLine > 0 && (!row.counted() || b.Unlisted > 0) {
		row.noteGap(0, fieldTransactions.String(), t.blame(b, t.strayLine, "is bad and may be one of its transactions"))
	}
	return nil
}

// merge puts entries and b's own inputs in order of position. Exports that
// overlap repeat rows, so equal transactions count once.
func (t *Transactions) merge(b *block.Block, row *record, entries []entry) {
	total, sum := len(b.Inputs)+b.Unlisted, hashSum(b.Hash)
	for i, input := range b.Inputs {
		entries = append(entries, entry{position: b.Position(i), input: input})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(a.position-b.position, a.line-b.line) })
	b.Inputs, b.Positions = nil, nil
	for i, e := range entries {
		switch {
		case sum != 0 && e.hashSum != 0 && e.hashSum != sum:
			row.refuse(0, fieldTransactions.String(), t.blame(b, e.line, "has its number but another block_hash"))
		case i == 0 || entries[i-1].position != e.position:
			b.AddInput(e.position, e.input)
			total = max(total, e.position+1)
		case !bytes.Equal(entries[i-1].input, e.input):
			why := fmt.Sprintf("gives its transaction %d a second, different input", e.position)
			row.noteGap(0, fieldTransactions.String(), t.blame(b, e.line, why))
		}
	}
	b.Unlisted = total - len(b.Inputs)
}

func (t *Transactions) blame(b *block.Block, line int, why string) error {
	return fmt.Errorf("block %d gets no verdict, because %s:%d %s", b.Number, t.name, line, why)
}

// Orphans yields an error for each block that has transactions in the export
// but that no Reader has met, in the order of the export.
func (t *Transactions) Orphans() iter.Seq[*RowError] {
	return func(yield func(*RowError) bool) {
		numbers := slices.DeleteFunc(slices.Collect(maps.Keys(t.blocks)), func(n uint64) bool { return t.blocks[n].joined })
		slices.SortFunc(numbers, func(a, b uint64) int {
			return cmp.Or(t.blocks[a].firstLine-t.blocks[b].firstLine, cmp.Compare(a, b))
		})
		for _, number := range numbers {
			g := t.blocks[number]
			cause := fmt.Errorf("there is no block %d in the input, so %d of these transactions went unchecked", number, g.rows)
			if !yield(&RowError{File: t.name, Line: g.firstLine, Field: fieldBlockNumber.String(), Cause: cause}) {
				return
			}
		}
	}
}

// Close frees the temporary file.
func (t *Transactions) Close() error { return t.spool.close() }
