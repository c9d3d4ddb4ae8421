package latency

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/text/encoding/unicode"
)

const ms = time.Millisecond

// Each of these holds three requests, of 5, 7 and 900 ms. Where the format can say so, the last failed.
const (
	heyCSV = `response-time,DNS+dialup,DNS,Request-write,Response-delay,Response-read,status-code,offset
0.0050,0.0000,0.0000,0.0000,0.0049,0.0001,200,0.0100
0.0070,0.0000,0.0000,0.0000,0.0069,0.0001,200,0.0200
0.9000,0.0000,0.0000,0.0000,0.8999,0.0001,503,0.0300
`
	jmeterCSV = `timeStamp,elapsed,label,responseCode,responseMessage,success,Latency
1700000000010,5,list,200,OK,true,4
1700000000020,7,list,200,OK,true,6
1700000000030,900,search,200,"Assertion failed,
on two lines",false,2
`
	vegetaCSV = `1700000000010000000,200,5000000,0,2,,b2s=,,0,GET,http://localhost/list,
1700000000020000000,200,7000000,0,2,,b2s=,,1,GET,http://localhost/list,
1700000000030000000,0,900000000,0,0,"Get ""http://localhost/search"": timeout",,,2,GET,http://localhost/search,
`
	vegetaJSON = `{"seq":0,"code":200,"timestamp":"2024-01-01T00:00:00.01Z","latency":5000000,"bytes_out":0,"error":"","url":"http://localhost/list"}
{"seq":1,"code":200,"timestamp":"2024-01-01T00:00:00.02Z","latency":7000000,"bytes_out":0,"error":"","url":"http://localhost/list"}
{"seq":2,"code":0,"timestamp":"2024-01-01T00:00:00.03Z","latency":900000000,"bytes_out":0,"error":"timeout","url":"http://localhost/search"}
`
	vegetaSummary = `{"latencies":{"min":5000000,"50th":7000000,"99th":900000000,"max":900000000},"bytes_out":{"total":0},"requests":3,"success":0.6667}`
	k6CSV         = `metric_name,timestamp,metric_value,error,expected_response,name,status
http_reqs,1700000000,1.000000,,true,list,200
http_req_duration,1700000000,5.000000,,true,list,200
http_req_waiting,1700000000,4.000000,,true,list,200
http_req_duration,1700000001,7.000000,,true,list,404
http_req_duration,1700000002,900.000000,request timeout,false,search,0
`
	k6JSON = `{"type":"Metric","data":{"name":"http_req_duration","type":"trend"},"metric":"http_req_duration"}
{"metric":"http_req_duration","type":"Point","data":{"time":"2024-01-01T01:00:00.01+01:00","value":5,"tags":{"name":"list","status":"200"}}}
{"metric":"vus","type":"Point","data":{"time":"2024-01-01T01:00:00.01+01:00","value":1,"tags":null}}
{"metric":"http_req_duration","type":"Point","data":{"time":"2024-01-01T01:00:00.02+01:00","value":7,"tags":{"name":"list","status":"200"}}}
{"metric":"http_req_duration","type":"Point","data":{"time":"2024-01-01T01:00:00.03+01:00","value":900,"tags":{"name":"search","status":"500"}}}
`
	ownTable = `time,route,status,latency_ms
2024-01-01 00:00:00.010,/list,200,5
2024-01-01 00:00:00.020,/list,200,7
2024-01-01 00:00:00.030,/search,500,900
`
	hgrm = `       Value   Percentile   TotalCount 1/(1-Percentile)

       5.000     0.000000            1         1.00
       7.000     0.500000            2         2.00
     900.000     0.750000            3         4.00
     900.000     1.000000            3          inf
#[Max     =      900.000, Total count    =            3]
`
	wrk2Head = "Running 1s test @ http://localhost/\n  Thread Stats   Avg      Stdev\n" +
		"  Latency Distribution (HdrHistogram - Recorded Latency)\n 50.000%    7.00ms\n\n  Detailed Percentile spectrum:\n"
	wrk2Uncorrected = "  Latency Distribution (HdrHistogram - Uncorrected Latency (measured without taking delayed starts into account))\n" +
		" 50.000%    1.00ms\n Value Percentile TotalCount 1/(1-Percentile)\n 1.000 0.000000 3 1.00\n 1.000 1.000000 3 inf\n"
	wrk2Foot   = "------\n  3 requests in 1.00s, 6B read\n  Non-2xx or 3xx responses: 1\nRequests/sec: 3.00\n"
	scrapeText = `# TYPE rpc_seconds histogram
rpc_seconds_bucket{code="200",le="0.005"} 1
rpc_seconds_bucket{code="200",le="0.007"} 2 # {trace_id="a"} 0.006
rpc_seconds_bucket{code="200",le="0.9"} 2 1700000000000
rpc_seconds_bucket{code="200",le="+Inf"} 2
rpc_seconds_bucket{le="0.005",code="500"} 0
rpc_seconds_bucket{le="0.007",code="500"} 0
rpc_seconds_bucket{le="0.9",code="500"} 1
rpc_seconds_bucket{le="+Inf",code="500"} 1
reply_bytes_bucket{le="+Inf"} 3
`
)

// interval returns a line of an interval log.
func interval(t testing.TB, prefix string, values ...int64) string {
	t.Helper()
	h := hdrhistogram.New(1, 1000, 3)
	for _, v := range values {
		if err := h.RecordValue(v); err != nil {
			t.Fatal(err)
		}
	}
	encoded, err := h.Encode(hdrhistogram.V2CompressedEncodingCookieBase)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%s,1.000,0.9,%s\n", prefix, encoded)
}

func mustRead(t testing.TB, text string, opts Options) *Data {
	t.Helper()
	d, err := Read(strings.NewReader(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func allTimes(d *Data) []time.Duration {
	var times []time.Duration
	for rank := range d.Count {
		took, _ := d.atRank(rank + 1)
		times = append(times, took)
	}
	return times
}

func stampedRows(d *Data) int {
	if d.Clock <= BrokenClock {
		return 0
	}
	return len(d.Rows)
}

func resavings(text string) map[string]string {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(text))
	zipper.Close()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return map[string]string{
		"as written": text, "gzip": zipped.String(), "UTF-16": wide, "BOM": "\ufeff" + text,
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"),
		"empty lines": "\n" + text + "\n\n", "no last newline": strings.TrimSpace(text),
	}
}

func TestEveryFormatGivesTheSameSamples(t *testing.T) {
	european := strings.NewReplacer(",", ";", ".", ",")
	for name, c := range map[string]struct {
		text, unit, format string
		failed, stamped    int
	}{
		"column":                {"5\n7\n900\n", "ms", "plain column", 0, 0},
		"headed column":         {"Monday's run\nLatency (s)\n0.005\n7e-3\n# a stall\n.9\n", "", "plain column", 0, 0},
		"decimal commas":        {"tookMs\n5,0\n7,000\n\"900,0\"\n", "", "plain column", 0, 0},
		"units on figures":      {"5ms\n7000 µs\n0m0.9s\n", "", "plain column", 0, 0},
		"JSON array":            {"[5,\n 7, 900]", "Millis", "JSON array", 0, 0},
		"table":                 {ownTable, "", "table", 1, 3},
		"a row of units":        {strings.Replace(ownTable, "_ms\n", "\n,,,(ms)\n", 1), "", "table", 1, 3},
		"hey in words":          {strings.NewReplacer("-", " ", "+", " ").Replace(heyCSV), "", "hey CSV", 1, 3},
		"time_ms":               {"timestamp,time_ms\n1,5\n2,7\n3,900\n", "", "table", 0, 3},
		"pandas":                {",latency\n0,5\n1,7\n2,900\n", "ms", "table", 0, 0},
		"hey":                   {heyCSV, "", "hey CSV", 1, 3},
		"hey from Excel":        {"Load test;;\n" + strings.ToUpper(european.Replace(heyCSV)), "s", "hey CSV", 1, 3},
		"oha":                   {"request-start,DNS,DNS+dialup,Response-delay,request-duration,bytes,status\n0.01,0,0,0.004,0.005,9,200\n0.02,0,0,0.004,0.007,9,200\n0.03,0,0,0.8,0.9,9,503\n", "", "oha CSV", 1, 3},
		"JMeter with exponents": {strings.Replace(jmeterCSV, ",900,", ",9.000E+02,", 1), "", "JMeter CSV", 1, 3},
		"JMeter":                {jmeterCSV, "", "JMeter CSV", 1, 3},
		"vegeta CSV":            {vegetaCSV, "", "vegeta CSV", 1, 3},
		"vegeta on two lines":   {strings.Replace(vegetaCSV, "b2s=,,", "b2s=,\"a\nb\",", 1), "", "vegeta CSV", 1, 3},
		"vegeta JSON":           {vegetaJSON, "", "vegeta JSON", 1, 3},
		"vegeta after jq":       {"[\n" + strings.ReplaceAll(vegetaJSON, "}\n{", "},\n{") + "]", "", "vegeta JSON", 1, 3},
		"vegeta report":         {vegetaSummary, "", "vegeta report", 1, 0},
		"vegeta hdrplot":        {strings.Replace(hgrm, "Value", "Value(ms)", 1), "", "HdrHistogram percentile table", 0, 0},
		"k6 CSV":                {k6CSV, "", "k6 CSV", 1, 3},
		"k6 JSON":               {k6JSON, "", "k6 JSON", 1, 3},
		"hgrm":                  {hgrm, "ms", "HdrHistogram percentile table", 0, 0},
		"hgrm with commas":      {strings.ReplaceAll(hgrm, ".", ","), "ms", "HdrHistogram percentile table", 0, 0},
		"hgrm as CSV":           {"\"Value\",\"Percentile\",\"TotalCount\"\n5.0,0.0,1\n7.0,0.5,2\n900.0,1.0,3\n", "ms", "HdrHistogram percentile table", 0, 0},
		"wrk2":                  {wrk2Head + hgrm + wrk2Foot, "", "wrk2 output", 1, 0},
		"wrk2 -U":               {wrk2Head + hgrm + wrk2Uncorrected + wrk2Foot, "", "wrk2 output", 1, 0},
		"interval log":          {interval(t, "0.5", 5, 7) + interval(t, "1.5", 900), "ms", "HdrHistogram interval log", 0, 3},
		"log with a tag":        {interval(t, "Tag=A,0.5", 1) + interval(t, "0.5", 5, 7, 900), "ms", "HdrHistogram interval log", 0, 3},
		"Prometheus scrape":     {scrapeText, "", "Prometheus histogram", 1, 0},
	} {
		for saved, text := range resavings(c.text) {
			t.Run(name+"/"+saved, func(t *testing.T) {
				if name == "vegeta CSV" && saved == "empty lines" {
					text = "Monday's run\n" + text
				}
				d := mustRead(t, text, Options{Unit: c.unit})
				if got := allTimes(d); !slices.Equal(got, []time.Duration{5 * ms, 7 * ms, 900 * ms}) {
					t.Errorf("read %v", got)
				}
				if d.Format != c.format || int(d.Failed) != c.failed || stampedRows(d) != c.stamped {
					t.Errorf("read %s with %d failed and %d timestamps", d.Format, d.Failed, stampedRows(d))
				}
			})
		}
	}
}

func TestSeries(t *testing.T) {
	for _, c := range []struct {
		text, series string
		want         []time.Duration
	}{
		{ownTable, "/search", []time.Duration{900 * ms}},
		{jmeterCSV, "LIST", []time.Duration{5 * ms, 7 * ms}},
		{vegetaCSV, "http://localhost/search", []time.Duration{900 * ms}},
		{k6JSON, "search", []time.Duration{900 * ms}},
		{k6CSV, "http_req_waiting", []time.Duration{4 * ms}},
		{"a_ms,b_ms\n1,2\n", "b_ms", []time.Duration{2 * ms}},
		{wrk2Head + hgrm + wrk2Uncorrected, "uncorrected", []time.Duration{ms, ms, ms}},
		{scrapeText, "code=500", []time.Duration{900 * ms}},
		{scrapeText, `rpc_seconds_bucket{code="200"}`, []time.Duration{5 * ms, 7 * ms}},
	} {
		if got := allTimes(mustRead(t, c.text, Options{Series: c.series})); !slices.Equal(got, c.want) {
			t.Errorf("series %s is %v, want %v", c.series, got, c.want)
		}
	}
}

func TestAUnitIsNeverGuessed(t *testing.T) {
	for _, text := range []string{
		"5\n7\n", "latency\n5\n", "5ms\n7\n", "requests/s\n5\n", "items\n5\n", "[5, 7]", "id,latency\n1,5\n", hgrm,
		interval(t, "0", 5), "rpc_bucket{le=\"+Inf\"} 1\n",
		"id,latency (\xb5s)\n1,5\n", "latency (\xb5s)\n5\n", "latency (?s)\n5\n", "latency (Âµs)\n5\n", "durations\n5\n", `{"latency": 5}`,
	} {
		if _, err := Read(strings.NewReader(text), Options{}); !errors.Is(err, ErrNoUnit) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	inMs := Options{Unit: "ms"}
	for _, c := range []struct {
		text string
		opts Options
		want string
	}{
		{" \n", inMs, "is empty"},
		{"latency\n", inMs, "no samples"},
		{"some\nprose\n", inMs, "no latencies were found"},
		{"5\n", Options{Unit: "min"}, `"min" is not a unit`},
		{"5\ntimeout\n", inMs, `line 2: "timeout" is not a number`},
		{"NaN\n5\n", inMs, `line 1: "NaN" is not a number`},
		{"5\n#N/A\n", inMs, `line 2: "#N/A" is not a number`},
		{"ms\nabout 5\n7\n", inMs, `line 2: "about 5" is not a number`},
		{ownTable + "Total,,,912\n", Options{}, `line 5: a row named "Total"`},
		{"5\n-1\n", inMs, "line 2: -1 is not a latency"},
		{"1700000000000\n", inMs, "more than a day"},
		{"latency\n1,234\n", inMs, "decimals or thousands"},
		{"1,5\n2,7\n", inMs, "two columns"},
		{"1,5,200\n", inMs, "no header"},
		{"a,b\n1,2\n", inMs, `holds the latency; choose from "a", "b"`},
		{"id,latency\n1,\n", inMs, "line 2: the latency is missing"},
		{"time,ms\n2026-03-14 10:00:00,n/a\n", Options{}, `line 2: "n/a" is not a number`},
		{heyCSV, inMs, "the file is in seconds"},
		{heyCSV + "0.0050,0.0", Options{}, "line 5: the row has 2 of"},
		{heyCSV, Options{Series: "x"}, "only one series"},
		{jmeterCSV, Options{Series: "x"}, `pick a series from "list", "search"`},
		{vegetaCSV + "1700000000040000000,200,soon,0,2,,,,3,GET,u,\n", Options{}, `line 4: "soon"`},
		{vegetaJSON + `{"latency":5`, Options{}, "record 4: it is cut short"},
		{vegetaJSON + `{"code":200}`, Options{}, "record 4: the latency is missing"},
		{vegetaJSON + `{"latency":"x"}`, Options{}, `record 4: "x" is not a number`},
		{vegetaJSON + "}", Options{}, "record 4: invalid character"},
		{"[5, 7", inMs, "cut short"},
		{`{"status": "ok", "size": 5}`, inMs, `choose from "size"`},
		{`{"latency": 5, "latency": 6}`, inMs, "record 1: duplicate"},
		{strings.ReplaceAll(k6CSV, "http_req_duration", "grpc_req_duration"), Options{}, `from "grpc_req_duration"`},
		{strings.Split(hgrm, "900")[0], inMs, "tail is missing"},
		{strings.Replace(hgrm, "7.000", "4.000", 1), inMs, "line 4: a higher percentile"},
		{hgrm + hgrm, inMs, `pick a series from "1", "2"`},
		{wrk2Head, Options{}, "--latency"},
		{interval(t, "Tag=A,0", 5) + interval(t, "Tag=B,0", 5), inMs, `pick a series from "A", "B"`},
		{interval(t, "0", 5) + interval(t, "1", 5)[:50], inMs, "line 2: the histogram is damaged"},
		{scrapeText + scrapeText, Options{}, "one scrape at a time"},
		{scrapeText + "db_seconds_bucket{le=\"+Inf\"} 1\n", Options{}, "several histograms"},
		{scrapeText + "rpc_seconds_bucket{le=\"1\"} 1\nrpc_seconds_bucket{le=\"+Inf\"} 1\n", Options{}, "different buckets"},
		{scrapeText, Options{Series: "code=404"}, "no histogram matches"},
		{strings.Replace(scrapeText, "} 1\n", "} 9\n", 1), Options{}, "falls at le=0.007"},
		{"a_seconds_bucket{le=\"1\"} 1\n", Options{}, "no +Inf bucket"},
		{"# TYPE up gauge\nup 1\n", Options{}, "no histogram buckets"},
		{"<?xml version=\"1.0\"?>\n<testResults>", Options{}, "write CSV"},
		{"\xff\x7f\x03\x01\x01\x06Result\x01\x00", Options{}, "vegeta encode"},
	} {
		if _, err := Read(strings.NewReader(c.text), c.opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q gave %v, want %q", c.text, err, c.want)
		}
	}
}

func TestSecretsInURLsAreNotRepeated(t *testing.T) {
	secret := strings.Repeat("s3", 10)
	text := strings.ReplaceAll(vegetaJSON, "localhost/list", "me:"+secret+"@localhost/list?token="+secret)
	_, err := Read(strings.NewReader(text), Options{Series: "x"})
	said := fmt.Sprint(err, mustRead(t, text, Options{}).Endpoints)
	if strings.Contains(said, secret) || strings.Count(said, "http://localhost/list") != 2 {
		t.Errorf("it said: %s", said)
	}
}
