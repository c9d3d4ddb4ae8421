package latency

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// prepare finds a layout's latency, and takes in what its header says of the file. The syntax is CSV or JSON.
func (r *reading) prepare(l *layout, syntax string) error {
	if l.tool != nil && l.columns[Latency] != nil {
		return r.startTool(l.tool, syntax)
	}
	if err := r.findLatency(l); err != nil {
		return err
	}
	heading := l.names[l.columns[Latency][0]]
	if r.latencyName != "" {
		return nil
	}
	r.Format = map[string]string{"CSV": "table", "JSON": "JSON Lines"}[syntax]
	r.latencyName, r.Series = heading, cmp.Or(withoutSecrets(r.pick), heading)
	if stamp := l.cell(l.names, Time); !strings.EqualFold(stamp, "msec") { // which in nginx counts seconds
		r.stamps.unit = unitEnding(stamp)
	}
	return r.unitFromHeading(heading)
}

// unitFromHeading settles the unit if the heading ends in one. If not, the figures still may.
func (r *reading) unitFromHeading(heading string) error {
	if unit := unitEnding(heading); unit != 0 {
		return r.settleUnit(unit, "as the heading says")
	}
	return nil
}

// addRow records a request, if it is one of the series.
func (r *reading) addRow(l *layout, cells row, endpoint string, line int) error {
	if !r.wants(l, cells, endpoint) {
		return nil
	}
	if l.tool == &k6 && r.Unit == 0 {
		if err := r.settleK6Unit(strings.ToLower(cells.at(l.kind))); err != nil {
			return err
		}
	}
	if l.known == nil {
		r.start(l, cells)
	}
	q := request{line: line, latency: l.cell(cells, Latency), stamp: l.cell(cells, Time), endpoint: endpoint}
	switch q.outcome = r.outcomeOf(l, cells); {
	case q.outcome == session:
		r.leftOut[sessions]++
		return nil
	case q.outcome == success && notTimed.MatchString(q.latency):
		r.leftOut["succeeded with no time, as when a load balancer answers by itself"]++
		return nil
	case (q.outcome == zero || q.outcome == blank || q.outcome >= errored) && isMissing(q.latency):
		q.outcome, q.latency = untimed, ""
	}
	if replica := withoutSecrets(l.cell(cells, Replica)); replica != "-" && !strings.Contains(replica, ", ") {
		q.replica = replica // unless nginx tried none, or several
	}
	if !r.hasFailed(q.outcome) {
		q.unread = r.valuesOf(l, cells)
	}
	return r.take(q)
}

const sessions = "have status 101, so they are WebSocket sessions and not calls"

// notTimed is what a log writes on purpose where it took no time. An empty cell may be damage.
var notTimed = newPattern(`^-(1([.,]0+)?)?$`)

// isMissing is true of what logs write for a request that has no time, such as nothing, a dash, n/a or -1.
func isMissing(latency string) bool {
	return !strings.ContainsFunc(latency, unicode.IsDigit) || latency[0] == '-'
}

// endpointOf joins the cells that name the endpoint. It leaves out one that the next repeats.
func (l *layout) endpointOf(cells row) (endpoint string) {
	for _, i := range l.columns[Endpoint] {
		part, _, _ := strings.Cut(withoutSecrets(cells.at(i)), " HTTP/")
		switch {
		case part == "" || part == "null" || strings.HasSuffix(endpoint, part):
		case endpoint == "" || strings.HasPrefix(part, endpoint+" "):
			endpoint = part
		default:
			endpoint += " " + part
		}
		if _, query, found := strings.Cut(cells.at(i), "?"); found {
			if action := actionParameter().FindStringSubmatch(query); action != nil && !strings.HasPrefix(endpoint, action[1]) {
				endpoint = action[1] + " " + endpoint
			}
		}
	}
	return endpoint
}

var (
	// actionParameter is the part of a query that names the endpoint, as in /index.php?action=export.
	actionParameter = newPattern(`(?i)(?:^|&)((?:action|op|operation|operationName|method|cmd|command)=[\w.-]+)`)
	httpMethod      = newPattern(`^(?i:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) ?$`)
)

// wants reports whether a request is in the series that was picked. That is its endpoint, with or without
// the service and the method, or another column's value as NAME=VALUE. The NAME may be left out if no column holds a path.
func (r *reading) wants(l *layout, cells row, endpoint string) bool {
	if r.pick == "" || strings.EqualFold(r.pick, r.latencyName) || l.tool == &k6 && strings.EqualFold(r.pick, cells.at(l.kind)) {
		return true
	}
	r.series.number(endpoint, maxNames)
	pick, endpoint := strings.ToLower(withoutSecrets(r.pick)), strings.ToLower(endpoint)
	before, found := strings.CutSuffix(endpoint, pick)
	if found && (before == "" || httpMethod.MatchString(before) || strings.HasSuffix(before, " ") && strings.Contains(pick, "/")) {
		return true
	}
	for i, name := range l.names {
		cell := strings.ToLower(withoutSecrets(cells.at(i)))
		before, after, found := strings.Cut(pick, cell)
		if !found || cell == "" {
			continue
		}
		rest := strings.TrimSpace(before + after)
		mayName := slices.Contains(l.columns[Endpoint], i) || !strings.Contains(endpoint, "/")
		if strings.EqualFold(pick, name+"="+cell) || rest == endpoint || mayName && (rest == "" || httpMethod.MatchString(rest)) {
			return true
		}
	}
	return false
}
