package latency

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/number"
	"github.com/taillight/taillight/internal/textfile"
)

// readColumn reads a latency a line, below any heading.
func readColumn(r *reading, text *textfile.Text) error {
	r.Format, r.Clock = "plain column", NoClock
	heading, headings, started := "", 0, false
	err := eachLine(text, func(line string, at int) error {
		line = strings.TrimLeft(strings.TrimRight(line, ",;|\" \t"), ";|\" \t")
		switch {
		case strings.Trim(line, "-=+:") == "", started && line == heading, isComment(line) && (started || unitEnding(heading) != 0):
			return nil
		case !started && isHeading(line, heading):
			if heading, headings = line, headings+1; headings > textfile.MaxTitleLines {
				return errUnknownFormat
			}
			return nil
		case !started:
			started, r.Columns[Latency] = true, []string{printable(cmp.Or(heading, "the only column"))}
			if err := r.startColumn(heading, line); err != nil {
				return err
			}
		}
		if heading == "" && hasStrayComma(line) {
			return fmt.Errorf("%s could be two columns or have a decimal comma; add a line of column names above", excerpt(line))
		}
		return r.take(request{line: at, latency: line})
	})
	if err == nil && !started && headings > 1 {
		return errUnknownFormat
	}
	return err
}

var errUnknownFormat = errors.New("no latencies were found; the formats are a column of numbers, a table with a header, " +
	"JSON Lines, ab, hey, oha, vegeta, k6, JMeter, wrk2, HdrHistogram and Prometheus; " + textLog)

// isComment is false of a spreadsheet's errors, such as #N/A, which stand in for a figure.
func isComment(line string) bool { return line[0] == '#' && !cellError.MatchString(line) }

var cellError = newPattern(`^#([A-Z/0]+[!?]|N/A|#+)$`)

// isHeading is true of words, but not of what stands in for a missing figure. Below a
// heading that gives the unit, only the column's name can still come.
func isHeading(line, above string) bool {
	if cellError.MatchString(line) || unitEnding(above) != 0 && unitEnding(line) == 0 && !latencyName.MatchString(squeeze(line)) {
		return false
	}
	missing := []string{"nan", "inf", "na", "n/a", "null", "none", "timeout", "error"}
	return !strings.ContainsAny(line[:1], "0123456789+-.,") && !slices.Contains(missing, strings.ToLower(line))
}

// hasStrayComma is true of a comma that does not mark thousands.
func hasStrayComma(line string) bool {
	point, _ := number.Readings(line)
	return point == "" && strings.Contains(line, ",")
}

func (r *reading) startColumn(heading, first string) error {
	if strings.Count(first, " ") > 3 && !figurePattern.MatchString(first) && !strings.ContainsAny(first, ",;\t|") {
		return errUnknownFormat
	}
	if strings.ContainsAny(first, ";\t|") || strings.Count(first, ",") > 1 && hasStrayComma(first) {
		return errors.New("there are several columns but no header; add a line of column names above")
	}
	r.headings.number(heading, maxColumns)
	if strings.EqualFold(heading, r.pick) {
		return r.unitFromHeading(heading)
	}
	return errors.Join(r.unitFromHeading(heading), r.refuseSeries())
}
