// Package latency reads the latencies that load tools and monitoring write: a column,
// a table, JSON Lines, ab, hey, oha, vegeta, k6, JMeter, wrk2, HdrHistogram and Prometheus.
//
// It finds the format from the content, streams in bounded memory, and never guesses a unit.
package latency

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/taillight/taillight/internal/textfile"
)

const (
	// maxLine bounds a line or a JSON record. Vegeta's hold a whole response body.
	maxLine = 16 << 20
	// A table's header and first row must lie within headBytes, and another format must show within signatureBytes.
	headBytes, signatureBytes = 256 << 10, 16 << 10
)

// Options say what a file may leave open.
type Options struct {
	// Unit is ns, us, ms or s. It is needed where the file does not say, and must agree where it does.
	Unit string
	// Series picks one part of a file: an endpoint, metric, tag or column, or a
	// Prometheus selector such as name{code="200"}.
	Series string
	// Columns replaces the columns that a role would have by their names. An Outcome may be NAME=a,b, with the values that mean success.
	Columns Columns
}

// ReadFile reads a file in any of the formats. Its errors begin with the path.
func ReadFile(path string, opts Options) (*Data, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := Read(file, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Read reads any of the formats, gzipped or not. The Data holds at least one sample.
func Read(source io.Reader, opts Options) (*Data, error) {
	r := newReading(opts)
	if r.unit == 0 && opts.Unit != "" {
		return nil, fmt.Errorf("%.20q is not a unit; choose from ns, us, ms and s", opts.Unit)
	}
	text, err := textfile.Open(source)
	if err != nil {
		return nil, err
	}
	for len(text.Ahead()) < headBytes && text.More() {
		continue
	}
	if err := text.Err(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	head := text.Ahead()
	if len(bytes.TrimSpace(head)) == 0 {
		return nil, errors.New("the file is empty")
	}
	if err := readerFor(head)(r, text); err != nil {
		return nil, err
	}
	return r.finish()
}

// A reader takes in the whole text of a file in one format.
type reader func(*reading, *textfile.Text) error

// signature tells a format by a file's first lines.
type signature struct {
	pattern pattern
	read    reader
}

func reads(text string, read reader) signature {
	return signature{newPattern(text), read}
}

// refuses says what a file is, and what to give instead.
func refuses(pattern, what, instead string) signature {
	return reads(pattern, func(*reading, *textfile.Text) error { return fmt.Errorf("this is %s; %s", what, instead) })
}

// signatures are tried in this order.
var signatures = []signature{
	refuses(`\APK\x03\x04`, "a zip archive or a spreadsheet", "unpack it, or save it as CSV"),
	refuses(`(?s)\A.{0,57}\x06Result`, "vegeta's binary format", vegetaEncode),
	refuses(`\A\x00{4}[\x05-\x10]\d\.\d+\.\d`, "Gatling's binary simulation.log", recordEach),
	refuses(`\x00`, "not text, or is UTF-16 with no byte order mark", "save it as UTF-8"),
	reads(`\A\s*\{\s*"[^"\n]*"\s*[,}]`, readPrometheus), // a quoted name, as Prometheus 3 allows
	refuses(`"DurationHistogram"\s*:|(?m)^Aggregated Function Time`, "fortio's summary", recordEach),
	refuses(`"aggregate"\s*:\s*\{|http\.response_time:`, "Artillery's"+summary, recordEach),
	refuses(`(?i)Requests/s"?[,;\t|]"?Failures/s|Type +Name +(# reqs|50%)`, "Locust's"+summary, "write each request's time from Locust's request event"),
	refuses(`(?m)^RUN\t|^REQUEST\t.*\t(OK|KO)\t`, "Gatling's simulation.log, whose layout changes between versions", recordEach),
	refuses(`(?i)Percentage served|This is ApacheBench`, "ab's"+summary, "run ab with -g FILE"),
	refuses(`"(root_group|http_req_duration)"\s*:\s*\{|http_req_duration\.{3}`, "k6's"+summary, "run k6 with --out csv=FILE or --out json=FILE"),
	refuses(`\A\s*\{\s*"summary"\s*:\s*\{\s*"successRate"|(?m)^Summary:\s+Success rate:`, "oha's"+summary, "run oha with --output-format csv"),
	refuses(`"resultType"\s*:\s*"(matrix|vector)"`, "the answer to a Prometheus query, whose values are no single requests", "give the output of: curl HOST/metrics"),
	reads(`\A\s*\{`, readJSON),
	{opensArray, readJSON},
	reads(`(?m)^[^#\n]*\d,HIST|^"?StartTimestamp"?,`, readIntervalLog),
	{spectrumHeader, readSpectrum},
	reads(`(?m)^\s*(# TYPE \S+ (counter|gauge|histogram|summary|untyped|unknown)\s*$|[\w:]+_bucket\s*\{|[\w:]+\{\w+=".*\} \d)`, readPrometheus),
	refuses(`\A\s*<(\?xml|testResults)`, "XML", "have JMeter write CSV, with -Jjmeter.save.saveservice.output_format=csv"),
	refuses(`(?m)^Latencies\s+\[`, "vegeta's"+summary, vegetaEncode),
	refuses(`(?m)^Summary:\s+(Name|Count):`, "ghz's"+summary, "run ghz with -O csv"),
	refuses(`(?m)^Response time histogram:`, "hey's"+summary, "run hey with -o csv"),
	refuses(`(?m)^\s*Thread Stats\s+Avg`, "wrk's"+summary, "run wrk2 with --latency"),
	{firstRecord, readJSON},
	refuses(`\A.*[^,;|\s] "[A-Z]+ \S+ HTTP/[\d.]+"`, "an access log in text", textLog),
}

const (
	summary      = " summary, which has too few percentiles"
	vegetaEncode = "give the output of: vegeta encode -to csv results.bin"
	recordEach   = "give a log in JSON Lines or CSV, or record each request with: taillight proxy --no-hedge --record FILE"
	textLog      = "a text log is not read, so " + recordEach
)

func readerFor(head []byte) reader {
	for _, format := range signatures {
		if format.pattern().Match(head[:min(len(head), signatureBytes)]) {
			return format.read
		}
	}
	lines := strings.SplitN(string(head), "\n", textfile.MaxTitleLines+1)
	return rowReaderFor(lines[:min(len(lines), textfile.MaxTitleLines)])
}

// eachLine calls take with every line that is not blank, trimmed, and puts the line's
// number on its error.
func eachLine(text *textfile.Text, take func(line string, number int) error) error {
	for lines := text.Look(maxLine); ; lines.Take() {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if line = bytes.Trim(line, " \t\ufeff\u00a0\x1a"); err == nil && len(line) > 0 {
			err = take(string(line), text.Line())
		}
		if err != nil {
			return atLine(text.Line(), err)
		}
	}
}

// atLine adds the place to an error, unless it has one or the cause is a missing option.
func atLine(number int, err error) error {
	if _, placed := errors.AsType[*textfile.LineError](err); placed || err == nil || errors.Is(err, ErrNoUnit) {
		return err
	}
	return &textfile.LineError{Line: number, Cause: err}
}
