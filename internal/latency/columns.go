package latency

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Role is what a column is read as.
type Role string

// The roles. The Endpoint columns name the kind of call together. An Ignored column is neither read nor doubted.
const (
	Latency  Role = "latency"
	Time     Role = "time"
	Endpoint Role = "endpoint"
	Replica  Role = "replica"
	Outcome  Role = "outcome"
	Unread   Role = "unread"
	Ignored  Role = "ignored"
)

// Roles lists them all.
var Roles = []Role{Latency, Time, Endpoint, Replica, Outcome, Unread, Ignored}

// Columns names the columns that have each role.
type Columns map[Role][]string

// ErrNoLatency is wrapped by the error for a file that needs Columns.Latency.
var ErrNoLatency = errors.New("it is not clear which column holds the latency")

var errSummary = errors.New("sums up many requests, and a row must be one request")

// layout says where the rows under one header hold each fact. In JSON, each shape of record has its own.
type layout struct {
	names   []string
	free    header // the columns that have no role yet
	columns map[Role][]int
	tool    *tool     // nil if no known tool wrote the rows
	kind    int       // the column in which a tool says what a row is
	known   []*column // what the whole file shows of each column, or nil until the first request
}

func (l *layout) cell(cells row, of Role) string {
	if columns := l.columns[of]; len(columns) > 0 {
		return cells.at(columns[0])
	}
	return ""
}

// layoutOf gives each column a role: the user's, or else a known tool's, or else that of its name.
// It leaves the latency to findLatency, unless the user or the tool names it.
func (r *reading) layoutOf(names []string) *layout {
	keys := headerOf(names)
	l := &layout{names: names, free: slices.Clone(keys), columns: map[Role][]int{}, tool: toolOf(keys)}
	l.kind = slices.IndexFunc(keys, func(key string) bool {
		return l.tool != nil && (key == "metric" || key == "metricname" || key == "responsemessage")
	})
	for i, name := range names {
		r.headings.number(name, maxColumns)
		for role, given := range r.given {
			if role != Unread && slices.ContainsFunc(given, func(given string) bool { return means(given, name) }) {
				l.free[i], l.columns[role] = taken, append(l.columns[role], i)
			}
		}
	}
	plain := plainColumns
	if l.tool != nil {
		plain = l.tool.columns
	}
	for _, role := range Roles {
		for _, patterns := range plain[role] {
			if len(r.given[role]) == 0 {
				l.columns[role] = append(l.columns[role], l.free.take(patterns...)...)
			}
		}
	}
	if l.tool != nil {
		l.columns[Unread] = l.free.takeAll(l.tool.own.MatchString)
	} else if len(r.given[Outcome]) == 0 {
		l.columns[Outcome] = l.free.takeOutcomes()
	}
	return l
}

// means reports whether the user's name for a column, which may go on with =VALUES, is this one.
func means(given, name string) bool {
	bare, _, _ := strings.Cut(given, "=")
	return given == name || squeeze(bare) != "" && squeeze(bare) == squeeze(name)
}

// checkGiven refuses the name of a column that the file does not have.
func (r *reading) checkGiven() error {
	for _, role := range Roles {
		for _, given := range r.given[role] {
			if !slices.ContainsFunc(r.headings.names, func(name string) bool { return means(given, name) }) {
				return fmt.Errorf("the file has no column %s; it has %s", quote(given), listed(r.headings.names))
			}
		}
	}
	return nil
}

// findLatency takes the column that the series picks, or else the only one of the best kind:
// named as a latency, named as some part's latency (db_duration), ending in a unit, or a time_ms beside the timestamp.
func (r *reading) findLatency(l *layout) error {
	h := l.free
	var ranked [5][]int
	var summed string
	var others []string
	for i, name := range l.names {
		words := latencyName().FindStringSubmatch(squeeze(name))
		switch {
		case slices.Contains(l.columns[Latency], i), len(r.given[Latency]) == 0 && name != "" && strings.EqualFold(name, cmp.Or(r.latencyName, r.pick)):
			ranked[0] = append(ranked[0], i)
		case h[i] == taken, r.latencyName != "", len(r.given[Latency]) > 0:
		case summaryName.MatchString(h[i]):
			summed = name
		case words != nil && onlyQualifiers.MatchString(words[1]):
			ranked[1] = append(ranked[1], i)
		case words != nil:
			ranked[2] = append(ranked[2], i)
		case unitEnding(name) != 0 && headerOf([]string{name}).take(stampNames[:len(stampNames)-1]...) == nil:
			ranked[3] = append(ranked[3], i)
		case unitEnding(name) != 0 && strings.HasPrefix(h[i], "time") && !strings.Contains(h[i], "stamp"):
			ranked[4] = append(ranked[4], i)
		}
		if h[i] != "" && (h[i] != taken || slices.Contains(l.columns[Time], i)) {
			others = append(others, l.names[i])
		}
	}
	switch best := slices.IndexFunc(ranked[:], func(found []int) bool { return len(found) > 0 }); {
	case best < 0 && summed != "":
		return fmt.Errorf("%.40s %w; %s", quote(summed), errSummary, recordEach)
	case best < 0 || len(ranked[best]) > 1:
		return fmt.Errorf("%w; choose from %s", ErrNoLatency, listed(others))
	default:
		i := ranked[best][0]
		h[i], l.columns[Latency] = taken, ranked[best]
		l.columns[Time] = slices.DeleteFunc(l.columns[Time], func(stamp int) bool { return stamp == i })
	}
	return nil
}

// start takes in what a layout says of the file, at its first request.
func (r *reading) start(l *layout, cells row) {
	l.known = make([]*column, len(l.names))
	for i, key := range l.free {
		switch {
		case key == taken:
		case len(l.columns[Time])+len(r.given[Time]) == 0 && dateAndTime.MatchString(cells.at(i)):
			l.columns[Time] = []int{i} // under whatever name
		default:
			l.columns[Unread], l.known[i] = append(l.columns[Unread], i), r.column(l, i, Unread)
		}
	}
	for _, i := range l.columns[Outcome] {
		l.known[i] = r.column(l, i, Outcome)
	}
	for role, columns := range l.columns {
		for _, i := range columns {
			if name := printable(l.names[i]); name != "" && len(r.Columns[role]) < maxColumns && !slices.Contains(r.Columns[role], name) {
				r.Columns[role] = append(r.Columns[role], name)
			}
		}
	}
	switch {
	case r.Clock != Unordered || len(l.columns[Time]) == 0:
		r.Clock = max(r.Clock, NoClock)
	case l.tool == &k6:
		r.Clock = Ends
	case l.tool != nil || startName.MatchString(l.cell(l.names, Time)):
		r.Clock = Starts
	default:
		r.Clock = StartsOrEnds
	}
}
