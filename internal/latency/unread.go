package latency

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// Doubt is a column that could change the advice, and that the user must give a role or dismiss.
type Doubt struct {
	Column string `json:"column"`
	Cause  Cause  `json:"cause"`
}

// Cause is the reason for a Doubt.
type Cause string

const (
	// Separates is an unread column whose values tell quick calls from slow ones.
	Separates Cause = "separates"
	// UnknownOutcome is a column that looks like an outcome, varies, and cannot be read as one.
	UnknownOutcome Cause = "unknown-outcome"
	// SumsUp is an unread column, in a table with no outcome, which suggests that a row stands for many requests.
	SumsUp Cause = "sums-up"
)

const (
	// fewValues is the most that a column may have and still be taken for kinds of call.
	fewValues = 100
	// fewestToTell is how many answers a value needs to be compared with the others.
	fewestToTell = 10
	// maxWatched bounds the bytes that a Row has for unread columns.
	maxWatched = 200
)

// column is what the whole file shows of a column that is an outcome, or is unread.
type column struct {
	name string
	kind columnKind

	// sure is set if the user or a known tool vouches for an outcome. Whatever is no success is then a failure.
	sure      bool
	successes []string // as the user listed them
	meanings  map[string]outcome
	// Of the requests that did not fail, answers have the column. Some may have a value that is unknown.
	answers    int64
	hasUnknown bool

	// A watched column has a place in each Row, for the number of its value, until it is dismissed.
	place     int
	values    nameList
	measures  bool // its name is that of a time or a size
	dismissed bool // it holds times, sizes or many values
}

// columnKind is how a column tells the outcome, or else why it is looked at.
type columnKind int

const (
	byStatus columnKind = iota
	byGRPCCode
	bySuccess
	byError
	perhaps // its name suggests that it could show failures
	watched // it could tell kinds of call apart
)

var (
	measureName = newPattern(`(?i)time|timing|date|latenc|duration|elapsed|delay|wait|connect|ttf[bt]|rtt|(^|[^a-z])(year|month|day|hour|minute|second|ts|len|[kmg]i?b)s?$|` +
		`size|byte|length|tokens|count$|rows`)
	idName  = newPattern(`(?i:(^|[^a-z])(uu|gu)?id|(user|request|req|trace|span|session|client|customer)id)$|[a-z]I[dD]$`)
	sumName = newPattern(`^(count|frequency|samples|requests)$|avg|average|percentile|quantile`)
	// placeName is of a column whose ids name replicas or sites, and not requests or users.
	placeName = newPattern(`(?i)host|server|backend|machine|shard`)
	// measure is a cell that holds a time or a size, whatever its column is called.
	measure     = newPattern(`^-?\d+[.,]\d*[1-9]\d*$|^[\d.,]+ ?([nuµμm]?s|[kKMG]i?B)$|^\d\d?:\d\d|^\d{4}-\d\d-\d\d`)
	dateAndTime = newPattern(`^[\d./-]{6,10}[ T]\d\d?:\d\d`)
)

// column returns what is known of a layout's outcome or unread column. It is nil for one that holds ids.
func (r *reading) column(l *layout, at int, role Role) *column {
	name, key := l.names[at], squeeze(l.names[at])
	c := &column{name: printable(name), meanings: map[string]outcome{}, place: len(r.columns), sure: role == Outcome && (l.tool != nil || len(r.given[Outcome]) > 0 || key == "exitcode")}
	switch {
	case role == Unread && perhapsName.MatchString(key) && unitEnding(name) == 0:
		c.kind = perhaps
	case role == Unread && (key == "" || len(r.columns) >= maxWatched || idName.MatchString(name) && !placeName.MatchString(name)):
		return nil
	case role == Unread:
		c.kind, c.measures = watched, measureName.MatchString(name) || unitEnding(name) != 0
	case grpcName.MatchString(key), r.picksGRPC() && statusName.MatchString(key):
		c.kind = byGRPCCode
	case successName.MatchString(key):
		c.kind = bySuccess
	case errorName.MatchString(key), strings.Contains(key, "error"):
		c.kind = byError
	}
	for _, given := range r.given[Outcome] {
		if _, values, found := strings.Cut(strings.ToLower(given), "="); found && means(given, name) {
			c.successes = strings.Split(strings.ReplaceAll(values, ", ", ","), ",")
		}
	}
	if i := slices.IndexFunc(r.columns, func(other *column) bool { return other.name == c.name && other.kind == c.kind }); i >= 0 {
		return r.columns[i]
	}
	if len(r.columns) < maxColumns {
		r.columns = append(r.columns, c)
	}
	return c
}

// valuesOf returns a byte for each watched column, in its place: the number of the row's value.
func (r *reading) valuesOf(l *layout, cells row) string {
	var values [maxWatched]byte
	used := 0
	for i, c := range l.known {
		if c != nil && c.kind == watched && !c.dismissed {
			values[c.place], used = c.value(cells.at(i)), max(used, c.place+1)
		}
	}
	return string(values[:used])
}

// value returns the number of a cell's value. Paths that differ only in their ids are one value.
func (c *column) value(cell string) byte {
	if number, known := c.values.numbers[cell]; known || cell == "" {
		return byte(number)
	}
	isMeasure := measure.MatchString(cell) || c.measures && figurePattern.MatchString(cell)
	cell, _, _ = strings.Cut(withoutSecrets(cell), "=")
	number := c.values.number(WithoutIDs(cell), fewValues+1)
	c.dismissed = isMeasure || number > fewValues
	return byte(number)
}

// settleDoubts doubts a column that is named like an outcome, varies and cannot be read, and an unread one that separates
// quick calls from slow ones. It compares only answers from one endpoint on one replica, so that a column which says
// no more than those two is not doubted.
func (r *reading) settleDoubts() {
	groups := sync.OnceValue(r.groups)
	slow := func(took, median time.Duration) bool { return took > 2*(median+r.Step) }
	quick := func(took, median time.Duration) bool { return slow(median, took) }
	for _, c := range r.columns {
		unclear := c.hasUnknown || !r.succeeded && slices.Contains(slices.Collect(maps.Values(c.meanings)), blank)
		switch {
		case unclear && (len(c.meanings) > 1 || c.answers < r.answers), c.showsFailures(len(r.Columns[Outcome]) > 0):
			r.Doubts = append(r.Doubts, Doubt{c.name, UnknownOutcome})
		case len(r.Columns[Outcome]) == 0 && sumName.MatchString(squeeze(c.name)):
			r.Doubts = append(r.Doubts, Doubt{c.name, SumsUp})
		case unclear && c.kind != perhaps: // it never varies, so it says nothing
			r.Columns[Outcome] = slices.DeleteFunc(r.Columns[Outcome], func(name string) bool { return name == c.name })
			r.Columns[Unread] = append(r.Columns[Unread], c.name)
		case c.kind == watched && !c.dismissed && (c.separates(groups(), slow) || c.separates(groups(), quick)):
			r.Doubts = append(r.Doubts, Doubt{c.name, Separates})
		}
	}
	r.ShowsFailures = len(r.Columns[Outcome]) > 0 && !slices.ContainsFunc(r.Doubts, func(d Doubt) bool { return d.Cause == UnknownOutcome })
}

// showsFailures is true of an unread column whose values give it away. Beside an outcome, a log's level does not count.
func (c *column) showsFailures(besideOutcome bool) bool {
	inWords := slices.ContainsFunc(c.values.names, plainFailure.MatchString)
	if besideOutcome {
		return inWords && !messageName.MatchString(squeeze(c.name))
	}
	return inWords || !c.dismissed && plainStatuses.MatchString(strings.Join(slices.Sorted(slices.Values(c.values.names)), " "))
}

// groups returns the answers of each endpoint on each replica, in order of latency.
func (r *reading) groups() map[[2]int32][]*Row {
	patterns, patternOf, groups := nameList{}, []int32{0}, map[[2]int32][]*Row{}
	for _, name := range r.endpoints.names {
		patternOf = append(patternOf, patterns.number(WithoutIDs(name), maxNames))
	}
	for i, row := range r.Rows {
		if place := [2]int32{patternOf[row.Endpoint], row.Replica}; !row.Failed() {
			groups[place] = append(groups[place], &r.Rows[i])
		}
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b *Row) int { return cmp.Compare(a.Took, b.Took) })
	}
	return groups
}

// separates reports whether calls with some value are unusual surely over twice as often as the
// other calls of their groups.
func (c *column) separates(groups map[[2]int32][]*Row, isUnusual func(took, median time.Duration) bool) bool {
	var all [fewValues + 1]struct{ calls, unusual, expected, others float64 }
	for _, group := range groups {
		var calls, unusual [fewValues + 1]float64
		var allUnusual float64
		for _, s := range group {
			value := byte(0)
			if c.place < len(s.unread) {
				value = s.unread[c.place]
			}
			if calls[value]++; isUnusual(s.Took, group[len(group)/2].Took) {
				unusual[value]++
				allUnusual++
			}
		}
		for value, n := range calls[:len(c.values.names)+1] {
			if sum, others := &all[value], float64(len(group))-n; n > 0 && others > 0 {
				sum.calls, sum.unusual, sum.others = sum.calls+n, sum.unusual+unusual[value], sum.others+others
				sum.expected += n * (allUnusual - unusual[value]) / others
			}
		}
	}
	for _, v := range all {
		if v.calls >= fewestToTell && LowestShare(v.unusual, v.calls, Sure) > 2*(1-LowestShare(v.others*(1-v.expected/v.calls), v.others, Sure))+0.01 {
			return true
		}
	}
	return false
}

// Sure is so many standard errors that chance passes them about once in 30,000 times.
const Sure = 4

// LowestShare is Wilson's bound, with continuity correction, on the true share behind a count, at z
// standard errors. Unlike a plain standard error it is sound at the last few samples, and it
// leaves room for times slower than any that were seen.
func LowestShare(count, n, z float64) float64 {
	if z == 0 || count == 0 {
		return count / n
	}
	count -= 0.5
	return (count + z*z/2 - z*math.Sqrt(count*(n-count)/n+z*z/4)) / (n + z*z)
}
