package latency

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/textfile"
)

// rowReaderFor picks among the formats that have a request a line.
func rowReaderFor(lines []string) reader {
	isToolHeader := func(names []string) bool { return toolOf(headerOf(names)) != nil }
	for i, line := range lines {
		if header, found := textfile.ParseHeader([]byte(line), isToolHeader); found {
			return tableReader(header, i+1, isToolHeader)
		}
	}
	// What is left is told by its first line of figures, and the line above that.
	above, aboveLine := "", 0
	for i, line := range lines {
		if textfile.TooWide([]byte(line)) {
			return func(*reading, *textfile.Text) error { return atLine(i+1, textfile.ErrTooManyCells) }
		}
		whole := line
		if strings.Count(line, `"`)%2 == 1 {
			whole = throughQuote(lines[i:])
		}
		if above != "" { // a title may have a quote that opens nothing
			line = whole
		}
		if first, found := textfile.ParseHeader([]byte(whole), isVegetaRow); found {
			first.Names = slices.Concat(vegetaColumns, make([]string, len(first.Names)))[:len(first.Names)]
			return tableReader(first, i, isToolHeader)
		}
		if _, found := textfile.ParseHeader([]byte(line), hasFigure); found || above != "" && leadingDate.MatchString(line) {
			if h, found := textfile.ParseHeader([]byte(above), isOwnHeader); found && strings.Contains(line, string(h.Separator)) {
				words := strings.Join(headerOf(h.Names), " ")
				return tableReader(h, aboveLine, func(names []string) bool { return isOwnHeader(names) && headerOf(names).hasAll(words) })
			}
			break
		}
		_, givesUnits := textfile.ParseHeader([]byte(line), isUnitsRow)
		if strings.Trim(line, ",;| \t\"-+=:") != "" && (above == "" || !givesUnits) {
			above, aboveLine = line, i+1
		}
	}
	return readColumn
}

// throughQuote joins the first line with those that its quoted cell runs on to.
func throughQuote(lines []string) string {
	end := slices.IndexFunc(lines[1:], func(line string) bool { return strings.Count(line, `"`)%2 == 1 })
	return strings.Join(lines[:end+2], " ")
}

var (
	figurePattern = newPattern(`^[-+]?[.,]?\d[-+\d.,' eE]*(\pL{1,2})?$`)
	leadingDate   = newPattern(`^"?[\d./-]{6,10}[ T]\d\d?:[^,;\t|]*[,;\t|]`)
)

func hasFigure(cells []string) bool { return slices.ContainsFunc(cells, figurePattern.MatchString) }

// isUnitsRow is true of a line below the header that gives a column's unit.
func isUnitsRow(cells []string) bool { return len(cells) > 1 && slices.ContainsFunc(cells, isUnit) }

func isUnit(cell string) bool { return unitNamed(strings.Trim(cell, "()[]")) != 0 }

func isOwnHeader(names []string) bool {
	return len(names) > 1 && slices.ContainsFunc(names[1:], func(name string) bool { return name != "" })
}

var summaryRow = newPattern(`(?i)^(grand )?(totals?|sum|average|mean):?$`)

// tableReader reads the rows below a header, which is on the line with this number.
func tableReader(header textfile.Header, line int, isHeader textfile.IsHeader) reader {
	return func(r *reading, text *textfile.Text) error {
		table := textfile.Table{Text: text, Header: header, HeaderLine: line, IsHeader: isHeader, MaxRowBytes: maxLine}
		r.figures.semicolons = header.Separator == ';'
		l := r.layoutOf(header.Names)
		err := r.checkGiven()
		if err == nil {
			err = r.prepare(l, "CSV")
		}
		for cells, first := row(nil), true; err == nil; first = false {
			var next textfile.Row
			if next, err = table.Next(); errors.Is(err, io.EOF) {
				return nil
			}
			cells = cells[:0]
			for _, cell := range next.Cells {
				cells = append(cells, string(cell[:min(len(cell), maxCell)]))
			}
			switch name := cells.at(0); {
			case err != nil:
			case name != "" && name[0] > '9' && len(name) < 16 && summaryRow.MatchString(name):
				err = atLine(next.Line, fmt.Errorf("a row named %q sums up others and is no request; remove it", name))
			case first && isUnit(l.cell(cells, Latency)):
				err = r.unitFromHeading(l.cell(cells, Latency))
			case r.isRequest(l, cells):
				err = r.addRow(l, cells, l.endpointOf(cells), next.Line)
			}
		}
		return err
	}
}

// maxCell is as much of a cell as can matter. It is longer than any number.
const maxCell = 1024

// vegetaColumns are those of vegeta's CSV, which has no header. Older versions stop before the URL.
var vegetaColumns = strings.Fields("timestamp code latency bytes_out bytes_in error body attack seq method url headers")

// vegetaRowStart is a timestamp in nanoseconds, however a spreadsheet shows it, and a status.
var vegetaRowStart = newPattern(`^(\d{19}(\.0)?|\d([,. ]\d{3}){6}|\d[.,]\d+[eE]\+18) \d{1,3}(\.0)?$`)

func isVegetaRow(cells []string) bool {
	return len(cells) > 5 && vegetaRowStart.MatchString(cells[0]+" "+cells[1])
}
