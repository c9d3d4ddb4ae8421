package latency

import (
	"slices"
	"strings"
	"time"

	"github.com/araddon/dateparse"

	"github.com/taillight/taillight/backends/rules"
)

// stamps reads timestamps. A date such as 03/04/2026 is read both ways. The file settles
// it if one way fails on some row, and it does not matter if both give the same intervals.
type stamps struct {
	unit                       Unit // of a timestamp that is a number; zero if it is not known
	notMonthFirst, notDayFirst bool
}

var (
	dayAndMonth = newPattern(`^(\d\d?)[./-](\d\d?)[./-](\d\d|\d{4}),? +(.*:.*)$`)
	plainSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ", " @ ", " ")
	timeOfDay   = newPattern(`^\d\d?:\d\d:\d\d`)
)

// stamp returns a timestamp as read with the month first and with the day first. One that
// cannot be read costs only the file's clock, since the latencies are still right.
func (r *reading) stamp(text string) (monthFirst, dayFirst time.Duration) {
	if r.Clock <= BrokenClock {
		return 0, 0
	}
	s := &r.stamps
	var monthOK, dayOK bool
	if strings.ContainsAny(text, "[@\u00a0\u202f") {
		text = plainSpaces.Replace(strings.Trim(text, "[]"))
	}
	if strings.Contains(text, ":") {
		monthFirst, monthOK = date(text)
	} else {
		monthFirst, monthOK = r.numericStamp(text, s.unit)
	}
	dayFirst, dayOK = monthFirst, monthOK
	if strings.Contains(text, " ") && dayAndMonth.MatchString(text) {
		d := dayAndMonth().FindStringSubmatch(text)
		monthFirst, monthOK = date(d[1] + "/" + d[2] + "/" + d[3] + " " + d[4])
		dayFirst, dayOK = date(d[2] + "/" + d[1] + "/" + d[3] + " " + d[4])
	}
	s.notMonthFirst, s.notDayFirst = s.notMonthFirst || !monthOK, s.notDayFirst || !dayOK
	if s.notMonthFirst && s.notDayFirst {
		r.Clock = BrokenClock
		r.note("The timestamps were not used: %.24q is neither a number nor a date with a time.", rules.Redact(text))
	}
	return monthFirst, dayFirst
}

func (r *reading) settleStamps() {
	shift := func(row Row) time.Duration { return row.At - row.atDayFirst }
	first := r.Rows[max(0, slices.IndexFunc(r.Rows, Row.Timed))]
	switch {
	case r.Clock <= BrokenClock || r.stamps.notDayFirst:
	case r.stamps.notMonthFirst:
		for i := range r.Rows {
			r.Rows[i].At = r.Rows[i].atDayFirst
		}
	case slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Timed() && shift(row) != shift(first) }):
		r.Clock = BrokenClock
		r.note("The timestamps were not used: their dates could have the day or the month first. Write them as 2026-03-04 10:00:00.")
	}
}

// date returns the time since 1970.
func date(text string) (at time.Duration, ok bool) {
	defer func() { ok = recover() == nil && ok }() // dateparse indexes past the end of some malformed dates
	when, err := time.Parse(time.RFC3339, text)
	if err != nil && len(text) < 100 {
		if timeOfDay.MatchString(text) {
			text = "2000-01-01 " + text
		}
		when, err = dateparse.ParseIn(text, time.UTC)
	}
	return time.Duration(when.UnixNano()), err == nil && when.Year() >= 1970 && when.Year() < 2200
}

// numericStamp takes a number with no unit as time since 1970, in whichever unit puts it
// in this era, or else as seconds into the run.
func (r *reading) numericStamp(text string, unit Unit) (time.Duration, bool) {
	f := r.figures
	if f.mark == 0 {
		f.mark = '.' // a clock that reads 1.234 is not counting thousands
	}
	n, err := f.number(text)
	if unit == 0 {
		for unit = Seconds; unit > Nanoseconds && n*float64(unit) > 9e18; {
			unit /= 1000
		}
	}
	if err != nil || n < 0 || n*float64(unit) > 9e18 {
		return 0, false
	}
	whole := time.Duration(n)
	return whole*time.Duration(unit) + time.Duration((n-float64(whole))*float64(unit)), true
}
