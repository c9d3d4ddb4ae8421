package latency

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// tool is a program that writes a request a row.
type tool struct {
	name, known string // it is known by any one of these sets of columns
	unit        Unit
	whole       bool // it writes no fractions
	columns     map[Role][][]pattern
	// own matches its other columns, which tell no kinds of call apart. A user may have added more.
	own  pattern
	note string
}

// toolColumns takes the names of each role's columns. In k6's JSON they may come after data.tags.
func toolColumns(latency, time, endpoint, outcome string) map[Role][][]pattern {
	each := func(names string) [][]pattern {
		return slices.Collect(slices.Chunk(named("(?:datatags)?", names), 1))
	}
	return map[Role][][]pattern{Latency: each(latency), Time: each(time), Endpoint: each(endpoint), Replica: {replicaNames}, Outcome: each(outcome)}
}

const proxyFormat = "taillight proxy record"

const onlyResponses = "This CSV leaves out requests that timed out or got no response. If there were any, the true tail is worse."

var (
	timings = newPattern(`dns|write|read|delay|time|wait|bytes`)

	hey    = tool{"hey", "responsetime dnsdialup", Seconds, false, toolColumns("responsetime", "offset", "", "statuscode"), timings, onlyResponses}
	oha    = tool{"oha", "requeststart requestduration dnsdialup", Seconds, false, toolColumns("requestduration", "requeststart", "", "status"), timings, onlyResponses}
	ab     = tool{"ab", "ctime dtime ttime", Milliseconds, true, toolColumns("ttime", "seconds", "url", ""), timings, ""}
	vegeta = tool{
		name: "vegeta", known: "code latency bytesout timestamp", unit: Nanoseconds, whole: true,
		columns: toolColumns("latency", "timestamp", "method url", "code error"), own: newPattern(`^(attack|seq|bytes.*|body|headers.*)$`),
	}
	k6 = tool{
		name: "k6", known: "metricname metricvalue|metric type datavalue",
		columns: toolColumns("metricvalue|datavalue", "timestamp|datatime", "method name url", "expectedresponse status error"),
		own:     newPattern(`^(datatags|datametadata)?(metric|metricname|type|check|errorcode|group|(sub)?proto|scenario|service|tlsversion|ocspstatus|ip|vu|iter|extratags|metadata)?$`),
	}
	jMeter = tool{
		name: "JMeter", known: "timestamp elapsed label|elapsed responsecode", unit: Milliseconds, whole: true,
		columns: toolColumns("elapsed", "timestamp", "label url", "success responsecode"),
		own:     newPattern(`message|thread|bytes|^(datatype|filename|latency|encoding|(sample|error)count|hostname|idletime|connect)$`),
	}
	// proxyRecord's names are plain ones, so it is known only by the whole header.
	proxyRecord = tool{name: "taillight proxy", unit: Milliseconds, columns: toolColumns("latencyms", "time", "route", "status"), own: timings}
)

func toolOf(h header) *tool {
	if slices.Equal(h, header{"time", "route", "replica", "status", "latencyms"}) {
		return &proxyRecord
	}
	for _, t := range []*tool{&hey, &oha, &ab, &k6, &jMeter, &vegeta} {
		if slices.ContainsFunc(strings.Split(t.known, "|"), h.hasAll) {
			return t
		}
	}
	return nil
}

// startTool takes in what is known of a tool's files. The syntax is CSV or JSON.
func (r *reading) startTool(t *tool, syntax string) error {
	if r.Format == "" && t.note != "" {
		r.note("%s", t.note)
	}
	if r.Format, r.figures.whole = t.name+" "+syntax, t.whole; t == &proxyRecord {
		r.Format = proxyFormat
	}
	if r.http = r.http || t == &vegeta || t == &k6 && !r.picksGRPC(); t == &k6 {
		r.Series = cmp.Or(withoutSecrets(r.pick), k6Latency)
	}
	if t.unit == 0 || r.Unit != 0 {
		return nil
	}
	return r.settleUnit(t.unit, "as "+t.name+" writes")
}

// k6Latency is the metric to read unless another is picked. k6 writes them all in one stream.
const k6Latency = "http_req_duration"

func (r *reading) picksGRPC() bool { return strings.EqualFold(r.pick, "grpc_req_duration") }

// isRequest is false of a tool's other rows: those of k6's other metrics, and those of JMeter that sum up a transaction.
func (r *reading) isRequest(l *layout, cells row) bool {
	switch kind := strings.ToLower(cells.at(l.kind)); {
	case l.tool == &jMeter && r.pick == "" && strings.HasPrefix(kind, "number of samples in transaction"):
		r.whyEmpty = errors.New(`the file has only transactions; turn off "Generate parent sample", or pick one with a series`)
		return false
	case l.tool == &k6 && kind != k6Latency && (kind == "" || !strings.EqualFold(kind, r.pick)):
		if r.series.number(kind, maxNames); strings.HasSuffix(kind, "_req_duration") {
			r.whyEmpty = fmt.Errorf("the file has no %s; %w from %s", k6Latency, ErrSeries, quote(kind))
		}
		return false
	}
	return true
}

func (r *reading) settleK6Unit(metric string) error {
	if strings.HasSuffix(metric, "_duration") || strings.HasPrefix(metric, "http_req_") && metric != "http_req_failed" {
		return r.settleUnit(Milliseconds, "as k6 writes")
	}
	return r.settleUnit(unitEnding(metric), "as the metric's name says")
}
