package latency

import (
	"slices"
	"strings"
	"unicode"
)

// row is the cells of a line of a table, or the values of a JSON record.
type row []string

// at returns a cell, or "" for a column that the row lacks.
func (cells row) at(i int) string {
	if i < 0 || i >= len(cells) {
		return ""
	}
	return strings.TrimSpace(cells[i])
}

// squeeze leaves a name's letters and digits, so that it matches however its words are joined.
func squeeze(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, name)
}

// header is the squeezed names of a row's cells. A column that has been given a role is marked as taken.
type header []string

const taken = "-"

func headerOf(names []string) header {
	h := make(header, len(names))
	for i, name := range names {
		h[i] = squeeze(name)
	}
	return h
}

func (h header) hasAll(words string) bool {
	return !slices.ContainsFunc(strings.Fields(words), func(word string) bool { return !slices.Contains(h, word) })
}

// take returns the first column that fits the first of the patterns which any column fits, or none.
func (h header) take(patterns ...pattern) []int {
	for _, p := range patterns {
		if i := slices.IndexFunc(h, func(name string) bool { return p.MatchString(name) && !otherParty.MatchString(name) }); i >= 0 {
			h[i] = taken
			return []int{i}
		}
	}
	return nil
}

// takeAll returns every column that fits.
func (h header) takeAll(fits func(name string) bool) (columns []int) {
	for i, name := range h {
		if name != taken && fits(name) {
			h[i], columns = taken, append(columns, i)
		}
	}
	return columns
}

// qualifiers may stand before a name, as in http.response.status_code.
const qualifiers = `(?:datatags|http|request|req|response|resp|res|downstream|url|rpc|grpc|api|event|cs|sc)*`

// stampUnit may end the name of a timestamp.
const stampUnit = `(?:utc|unix|epoch|local|iso8601|[num]?s|sec|seconds|millis|nanos?)*`

// named returns a pattern for each of the names, which may come after a prefix.
func named(prefix, names string) (patterns []pattern) {
	for name := range strings.FieldsSeq(names) {
		patterns = append(patterns, newPattern("^"+prefix+"(?:"+name+")$"))
	}
	return patterns
}

// The plain names of each role, the most telling first. A name such as host or type could mean
// several things, so it has no role until the user gives it one.
var (
	stampNames = named("", `(start(ed)?|begin)(time|at|datetime)?`+stampUnit+` (timestamp|ts)`+stampUnit+` (time|msec|datetime)`+stampUnit+
		` (end(time)?|finishedat|createdat|loggedat|date|offset)`+stampUnit+` .*(timestamp|datetime|(start|end|event|log|sent)time|(ed|sent)at)`+stampUnit)
	serviceNames  = named(qualifiers, `service(name)? vhost|httphost|requesthost`)
	methodNames   = named(qualifiers, `method|verb`)
	endpointNames = named(qualifiers, `route(template|pattern)? (endpoint|handler|operation|op|label|transaction)(name|id)? path uri(stem)? url request `+
		`.*(route|endpoint|path|uri|url) (span|route)?name`)
	replicaNames = named("", `(replica|upstream|node|instance|pod)(id|name|ip|addr|address|host|server)?|serviceaddr|targetip`)
	// plainColumns has the choices for each column of a role. Outcomes can be many, so they have a rule of their own.
	plainColumns = map[Role][][]pattern{Time: {stampNames}, Endpoint: {serviceNames, methodNames, endpointNames}, Replica: {replicaNames}}
	// otherParty matches names that are not about the request itself, such as cache_status or referer_url.
	otherParty = newPattern(`cache|refer|redirect|file|upstream(url|uri)`)

	// latencyName's groups are what stands before the word, and the unit after it.
	latencyName = newPattern(`^(.*?)(?:latency|latencies|duration|elapsed(?:time)?|took|rtt|(?:response|resp|request|total)time|time(?:total|taken))` +
		`(?:in)?((?:[nuµμm]|nano|micro|milli)?s(?:ec(?:ond)?s?)?)?$`)
	onlyQualifiers = newPattern(`^` + qualifiers + `$`)
	summaryName    = newPattern(`avg|average|mean|median|stdd?ev|percentile|quantile|^(min|max|p\d\d)|(min|max|p\d{2,3})(ms|us|s)?$`)
	startName      = newPattern(`(?i)start|begin|offset|sent`)
)
