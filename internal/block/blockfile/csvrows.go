package blockfile

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/textfile"
)

// csvRows reads the rows of a table.
type csvRows struct {
	table   *textfile.Table
	columns []csvColumn
}

type csvColumn struct {
	name     []byte
	field    field
	suggests hint
	secret   bool // in its name, as where the keys of a map have become columns
}

func newCSVRows(table *textfile.Table, want layout) (rowSource, error) {
	if want.missing(table.Names) != nil {
		return nil, want.mistaken
	}
	rows := &csvRows{table: table}
	for i, name := range table.Names {
		name = cmp.Or(name, "column "+strconv.Itoa(i+1))
		f := fieldNamed([]byte(name))
		if f >= fieldResult {
			f = fieldOther
		}
		rows.columns = append(rows.columns, csvColumn{[]byte(name), f, hintOf([]byte(name)), rules.HoldsSecret([]byte(name))})
	}
	return rows, nil
}

func (c *csvRows) next() (rawRow, error) {
	row, err := c.table.Next()
	if errors.Is(err, textfile.ErrTooLong) {
		return rawRow{line: row.Line, fault: block.ErrTooLarge}, nil
	}
	if bad, ok := errors.AsType[*textfile.LineError](err); ok {
		return rawRow{line: row.Line, fault: bad.Cause}, nil
	}
	return rawRow{line: row.Line, cells: row.Cells, columns: c.columns}, err
}

// tableRow fills the record from its cells.
func (p *parser) tableRow() {
	r := &p.record
	for i, column := range r.columns {
		v := value{kind: kindText, text: r.cells[i]}
		switch f := column.field; {
		case f == fieldCount:
			r.set(f, v) // even if it is empty: a count that was lost is not zero
		case v.text == nil || len(v.text) == 0 && !f.isPayload():
		case f == fieldTransactions:
			p.transactionsCell(v)
		case isNull(v.text):
		case column.secret:
			r.noteGap(0, printable(column.name), errSkippedSecret)
		case f == fieldOther:
			r.skipValue(column.name, column.suggests, v.text, 0)
		default:
			r.set(f, v)
		}
	}
}

// isNull recognises what databases and data frames write for a value that they do not have.
func isNull(cell []byte) bool {
	switch string(bytes.TrimSpace(cell)) {
	case "NULL", "null", `\N`, "NaN", "nan", "None", "NA", "<NA>":
		return true
	}
	return false
}

// transactionsCell reads a cell that holds a count, a list in JSON, or a list
// of hashes as Python prints it.
func (p *parser) transactionsCell(v value) {
	cell := bytes.TrimSpace(v.text)
	if !bytes.HasPrefix(cell, []byte("[")) {
		p.record.setCount(v)
		return
	}
	if !bytes.ContainsAny(cell, `{"`) {
		cell = []byte(hashesAsJSON.Replace(string(cell)))
	}
	p.tokens = tokens{text: cell}
	gap := p.record.gap
	if p.transactions(); errors.Is(p.err, block.ErrTooMany) {
		p.record.refuse(0, fieldTransactions.String(), p.err)
	} else if !p.atEnd() {
		p.record.gap = gap // broken syntax explains any later one
		p.record.noteGap(0, fieldTransactions.String(), errNoList)
	}
}

var hashesAsJSON = strings.NewReplacer("HexBytes('", `"`, "')", `"`, "'", `"`)
