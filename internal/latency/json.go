package latency

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/taillight/taillight/internal/textfile"
)

// maxShapes bounds the sets of field names that are remembered.
const maxShapes = 1000

// firstRecord finds where a log begins below a title, or below what its program printed as it started.
var firstRecord = newPattern(`(?m)^\{"[\w@].*\}$`)

var opensArray = newPattern(`\A\s*\[\s*([{\]]|[\d.]+\s*[,\]])`)

// records reads JSON records as rows of a table. A nested field has a name such as request.uri.
type records struct {
	*reading
	decoder *jsontext.Decoder
	names   []string
	cells   row
	shapes  map[string]*shape
	skipped int
	// opened has the endpoints of requests that a log has announced, and not yet timed.
	opened map[string]string
	// list names the longest array of records or figures within the first record.
	list      string
	listBytes int64
}

// shape is the layout of all records that have the same fields.
type shape struct {
	*layout
	untimed    error // why it has no latency, if it has none
	hasOutcome bool  // and so is a request, even if it is untimed
	id         int   // the column that ties a request's records together, or -1
}

// readJSON reads records that follow each other, on a line each or not, or stand in an array.
func readJSON(r *reading, text *textfile.Text) error {
	head := text.Ahead()
	inArray := opensArray().Match(head)
	if at := firstRecord().FindIndex(head); at != nil && !inArray && !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		text.Take(at[0])
		r.note("The text above the first JSON record was left out.")
	}
	allowance := &io.LimitedReader{R: text, N: maxLine}
	s := records{reading: r, decoder: jsontext.NewDecoder(allowance, jsontext.AllowInvalidUTF8(true)), shapes: map[string]*shape{}, opened: map[string]string{}}
	r.figures.mark = '.'
	if inArray {
		_, _ = s.decoder.ReadToken() // the bracket that was seen above
	}
	for number := 1; ; number++ {
		allowance.N, s.names, s.cells = maxLine, s.names[:0], s.cells[:0]
		if inArray && s.decoder.PeekKind() == ']' {
			_, _ = s.decoder.ReadToken() // the bracket that was just seen
			inArray = false
		}
		isObject := s.decoder.PeekKind() == '{'
		err := s.flatten("")
		// A document that holds the requests is no request itself, whatever else it holds.
		if number == 1 && s.list != "" && !slices.Contains(s.names, "latencies.max") && (allowance.N == 0 || err == nil && s.decoder.PeekKind() == 0) {
			return s.holdsList()
		}
		if err == nil {
			err = s.takeRecord(isObject, number)
		}
		if placed, ok := errors.AsType[*textfile.LineError](err); ok {
			err = placed.Cause
		}
		switch {
		case err == nil:
			continue
		case allowance.N == 0:
			err = fmt.Errorf("it is longer than %d MiB", maxLine>>20)
		case errors.Is(err, io.ErrUnexpectedEOF):
			err = errors.New("it is cut short")
		case errors.Is(err, ErrNoUnit), errors.Is(err, ErrNoLatency), errors.Is(err, errSummary):
			return err
		case errors.Is(err, io.EOF):
			if s.skipped > 0 && r.latencyName != "" {
				r.note("%d of the %d records have no %s and no status, and were left out.", s.skipped, number-1, quote(r.latencyName))
			}
			return nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			err = syntax.Err // its own text would repeat the names of the fields
		}
		return fmt.Errorf("JSON record %d: %w", number, err)
	}
}

func (s *records) holdsList() error {
	return fmt.Errorf("this is one JSON document, and its rows are in the array %s; give that alone, as in: jq '.%s' FILE | taillight advise -",
		quote(s.list), printable(s.list))
}

// skipArray passes over an array. It notes one that may hold requests, and one that lists errors.
func (s *records) skipArray(name string) error {
	start := s.decoder.InputOffset()
	_, err := s.decoder.ReadToken()
	first := s.decoder.PeekKind()
	for err == nil && s.decoder.PeekKind() != ']' {
		err = s.decoder.SkipValue()
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	if last := strings.ToLower(name[max(0, len(name)-len("errors")):]); last == "errors" {
		s.names, s.cells = append(s.names, name), append(s.cells, "["+strings.TrimSuffix(first.String(), "]")+"]")
	} else if size := s.decoder.InputOffset() - start; first != '"' && first != ']' && size > s.listBytes {
		s.list, s.listBytes = name, size
	}
	return err
}

// flatten reads one value into the names and cells. It passes over arrays and deep objects.
func (s *records) flatten(name string) error {
	kind := s.decoder.PeekKind()
	if kind == '{' && s.decoder.StackDepth() > 4 || len(name) > maxNameLen || len(s.names) == maxColumns {
		return s.decoder.SkipValue()
	}
	if kind == '[' {
		return s.skipArray(name)
	}
	token, err := s.decoder.ReadToken()
	if err != nil {
		return err
	}
	if kind != '{' {
		cell := token.String()
		if kind == 'n' {
			cell = ""
		}
		s.names, s.cells = append(s.names, name), append(s.cells, cell[:min(len(cell), maxCell)])
		return nil
	}
	for {
		field, err := s.decoder.ReadToken()
		if err != nil || field.Kind() == '}' {
			return err
		}
		if err := s.flatten(strings.TrimPrefix(name+"."+field.String(), ".")); err != nil {
			return err
		}
	}
}

func (s *records) takeRecord(isObject bool, number int) error {
	if !isObject {
		s.Format, s.Clock = cmp.Or(s.Format, "JSON array"), max(s.Clock, NoClock)
		return cmp.Or(s.refuseSeries(), s.take(request{line: number, latency: s.cells.at(0)}))
	}
	if slices.Contains(s.names, "latencies.max") {
		return s.takeVegetaReport()
	}
	shaped, err := s.findShape()
	if err != nil {
		return err
	}
	l, timed := shaped.layout, shaped.untimed == nil
	if !s.isRequest(l, s.cells) {
		return nil
	}
	endpoint := l.endpointOf(s.cells)
	// Fastify, for one, logs the URL when a request arrives and the time when it ends.
	if id := s.cells.at(shaped.id); id != "" {
		if id += " " + l.cell(s.cells, Replica); timed {
			if !strings.Contains(endpoint, "/") {
				endpoint = cmp.Or(s.opened[id], endpoint)
			}
			delete(s.opened, id)
		} else if strings.Contains(endpoint, "/") && s.opened[id] == "" && len(s.opened) < maxNames {
			s.opened[id] = strings.Clone(endpoint[:min(len(endpoint), maxNameLen)])
		}
	}
	if !timed && !shaped.hasOutcome {
		s.skipped++
		return nil
	}
	err = s.addRow(l, s.cells, endpoint, number)
	if err != nil && !timed && s.tally.count == 0 {
		return shaped.untimed
	}
	return err
}

var (
	plainStatus = newPattern(`^` + qualifiers + `(status|statuscode|code)$`)
	messageName = newPattern(`^(msg|message|level|severity)$`)
)

// findShape lays out the record that was just read. One with no latency is still a request if it has a
// status, or an error and no message. The others are a log's messages, or k6's descriptions of its metrics.
func (s *records) findShape() (*shape, error) {
	key := strings.Join(s.names, "\x00")
	if known := s.shapes[key]; known != nil {
		return known, nil
	}
	if len(s.shapes) == maxShapes {
		clear(s.shapes)
	}
	h, l := headerOf(s.names), s.layoutOf(slices.Clone(s.names))
	shaped := &shape{layout: l, id: max(slices.Index(h, "reqid"), slices.Index(h, "requestid"))}
	s.shapes[key] = shaped
	err := s.prepare(l, "JSON")
	if !errors.Is(err, ErrNoLatency) && !errors.Is(err, errSummary) {
		return shaped, err
	}
	if s.list != "" {
		err = s.holdsList()
	}
	if shaped.untimed = err; s.latencyName == "" && s.Format == "" {
		s.whyEmpty = err
	}
	shaped.hasOutcome = slices.ContainsFunc(l.columns[Outcome], func(i int) bool {
		return plainStatus.MatchString(h[i]) || !slices.ContainsFunc(h, messageName.MatchString)
	})
	return shaped, nil
}

// takeVegetaReport lets a report replace any before it: "vegeta report -every" writes running totals.
func (s *records) takeVegetaReport() error {
	field := func(name string) (float64, bool) {
		n, err := strconv.ParseFloat(s.cells.at(slices.Index(s.names, name)), 64)
		return n, err == nil
	}
	requests, _ := field("requests")
	succeeded, _ := field("success")
	if !(requests >= 0 && requests <= maxCount && succeeded >= 0 && succeeded <= 1) {
		return errors.New(`"requests" or "success" is out of range`)
	}
	s.Data = Data{Columns: s.Columns, Format: "vegeta report", ShowsFailures: true, Failed: int64(requests*(1-succeeded) + 0.5)}
	s.note("A report has only a few percentiles. For every request's time, " + vegetaEncode + ".")
	err := cmp.Or(s.settleUnit(Nanoseconds, "as vegeta writes"), s.refuseSeries())
	shares := []float64{0, 0.5, 0.9, 0.95, 0.99, 1}
	for i, name := range []string{"min", "50th", "90th", "95th", "99th", "max"} {
		if ns, found := field("latencies." + name); found && err == nil {
			took, tooLong := Nanoseconds.times(ns)
			rank := rankOf(shares[i], int64(requests))
			err = cmp.Or(tooLong, s.addPercentile(took, rank, rank))
		}
	}
	return err
}
