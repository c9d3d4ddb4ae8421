package latency

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/taillight/taillight/internal/textfile"
)

var (
	spectrumHeader = newPattern(`(?im)^[ \t"]*Value ?(\(\pL+\))?[ \t",;]+Percentile[ \t",;]+TotalCount`)
	// wrkFailures leaves out "timeout". wrk2 adds to that every two seconds for each connection
	// that is waiting or idle, so it is no count of requests.
	wrkFailures = newPattern(`^(?:Socket errors: connect (\d+), read (\d+), write (\d+)|Non-2xx or 3xx responses: (\d+))`)
)

const maxTableRows = 100_000

// spectrum reads HdrHistogram's table of percentiles, bare (.hgrm) or in wrk2's output.
type spectrum struct {
	*reading
	wrk2 bool
	// The tables of one file are series. wrk2 -U prints two, "recorded" and "uncorrected";
	// others go by their number.
	nextName string
	inTable  bool // that is wanted
	last     spectrumRow
	rows     []spectrumRow // of the wanted table
}

type spectrumRow struct {
	took    time.Duration
	share   float64
	through int64
}

func readSpectrum(r *reading, text *textfile.Text) error {
	s := spectrum{reading: r}
	if err := eachLine(text, s.take); err != nil {
		return err
	}
	switch {
	case r.pick == "" && len(s.series.names) > 1 && !slices.Equal(s.series.names, []string{"recorded", "uncorrected"}):
		return r.seriesError("the file has several tables")
	case len(s.rows) > 0 && s.last.share < 1:
		return errors.New("the table stops before percentile 1.0, so its tail is missing; the file may have been cut short")
	case r.pick == "" && len(s.series.names) > 1:
		r.note(`The recorded latency was read. The series "uncorrected" leaves out the time that requests waited to be sent.`)
	}
	for _, row := range s.rows {
		// The share is printed to six places, and may have been rounded up.
		rank := rankOf(row.share-5e-7, s.last.through)
		if err := r.addPercentile(row.took, rank, row.through); err != nil {
			return err
		}
	}
	return nil
}

func (s *spectrum) take(line string, _ int) error {
	switch {
	case s.inTable && strings.ContainsAny(line[:1], `0123456789"`) && !spectrumHeader.MatchString(line):
		return s.takeRow(line)
	case spectrumHeader.MatchString(line):
		return s.startTable(spectrumHeader().FindStringSubmatch(line)[1])
	case strings.HasPrefix(line, "Latency Distribution (HdrHistogram"):
		s.wrk2, s.nextName = true, "recorded"
		if strings.Contains(line, "Uncorrected") {
			s.nextName = "uncorrected"
		}
	case wrkFailures.MatchString(line):
		for _, figure := range wrkFailures().FindStringSubmatch(line)[1:] {
			n, _ := strconv.ParseInt(figure, 10, 48)
			s.Failed = min(s.Failed+n, maxCount)
		}
	case s.inTable && s.last.share < 1 && line[0] != '#':
		return fmt.Errorf("%s is not a row of the table", excerpt(line))
	}
	s.inTable = s.inTable && s.last.share < 1
	return nil
}

func (s *spectrum) startTable(unit string) error {
	name := s.nextName
	if name == "" || s.series.numbers[name] > 0 {
		name = strconv.Itoa(len(s.series.names) + 1)
	}
	s.series.number(name, maxNames)
	s.inTable = strings.EqualFold(name, s.pick) || s.pick == "" && len(s.series.names) == 1
	switch {
	case !s.inTable:
		return nil
	case s.wrk2:
		s.Format, s.Series, s.ShowsFailures = "wrk2 output", name, true
		return s.settleUnit(Milliseconds, "as wrk2 writes")
	}
	s.Format = "HdrHistogram percentile table"
	return s.settleUnit(unitEnding(unit), "as the heading says")
}

// takeRow reads a value, the share of samples for which it is the percentile, and the
// count of samples up to and including it.
func (s *spectrum) takeRow(line string) error {
	cells := strings.FieldsFunc(line, func(c rune) bool { return c == ';' || c == '"' || unicode.IsSpace(c) })
	if len(cells) < 3 || strings.HasSuffix(cells[0], ",") || cells[1] == "," {
		cells = strings.Split(strings.NewReplacer(`"`, "", " ", "", "\t", "").Replace(line), ",")
	}
	if len(cells) < 3 {
		return errors.New("a row needs a value, a percentile and a count")
	}
	// The percentile comes first: it shows whether this locale's comma marks decimals.
	s.figures.learn(cells[1])
	share, shareErr := s.figures.number(cells[1])
	took, tookErr := s.latency(cells[0])
	through, countErr := strconv.ParseInt(cells[2], 10, 64)
	if err := cmp.Or(shareErr, tookErr); err != nil {
		return err
	}
	if countErr != nil || through < 0 || !(share >= 0 && share <= 1) {
		return errors.New("a row needs a percentile from 0 to 1 and a whole count")
	}
	if took < s.last.took || through < s.last.through {
		return errFalling
	}
	if len(s.rows) == maxTableRows {
		return fmt.Errorf("the table has more than %d rows", maxTableRows)
	}
	s.noteStep(took)
	s.last = spectrumRow{took, share, through}
	s.rows = append(s.rows, s.last)
	return nil
}
