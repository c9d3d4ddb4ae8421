package latency

import (
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/textfile"
)

// fuzz feeds one reader directly, so that no mutation is lost to another format, and
// also feeds Read. Whatever either accepts must be well formed.
func fuzz(f *testing.F, read reader, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, "", false)
		f.Add(seed, "", true)
		f.Add(seed, "list", false)
	}
	f.Fuzz(func(t *testing.T, text, series string, inMs bool) {
		opts := Options{Series: series}
		if inMs {
			opts.Unit = "ms"
		}
		if d, err := Read(strings.NewReader(text), opts); err == nil {
			checkWellFormed(t, d)
		}
		r := newReading(opts)
		if file, err := textfile.Open(strings.NewReader(text)); err != nil || !file.More() || read(r, file) != nil {
			return
		}
		if d, err := r.finish(); err == nil {
			checkWellFormed(t, d)
		}
	})
}

func checkWellFormed(t *testing.T, d *Data) {
	var last Bucket
	for _, b := range d.Buckets {
		if b.Low < last.High || b.High < b.Low || b.Rank <= last.Rank || b.Low > Longest {
			t.Fatalf("bucket %v follows %v", b, last)
		}
		last = b
	}
	if d.Count < 1 || d.Count != last.Rank || d.Failed < 0 || d.Failed > d.Count || d.Unit == 0 || d.Format == "" {
		t.Fatalf("read %d samples, %d failed, as %q in %q", d.Count, d.Failed, d.Format, d.Unit)
	}
	if median, b := d.Percentile(50); median < b.Low || median > b.High {
		t.Fatalf("the median %v is outside %v", median, b)
	}
	for _, row := range d.Rows {
		if row.Count < 1 || int(row.Endpoint) >= len(d.Endpoints) || int(row.Replica) >= len(d.Replicas) {
			t.Fatalf("the row %+v is malformed", row)
		}
	}
}

func FuzzColumn(f *testing.F) {
	fuzz(f, readColumn, "5\n7.5\n", "latency_ms\n1,5\n1.234,5\n", "5ms\n1m2s\n")
}

func FuzzTable(f *testing.F) {
	fuzz(f, rowReaderFor(strings.Split(ownTable, "\n")), ownTable, heyCSV, k6CSV, jmeterCSV, "time,ms\n14/03/2026 10:00:00 PM,5\n")
}

func FuzzVegetaCSV(f *testing.F) {
	fuzz(f, rowReaderFor(strings.Split(vegetaCSV, "\n")), vegetaCSV)
}

func FuzzVegetaJSON(f *testing.F) { fuzz(f, readJSON, vegetaJSON, vegetaSummary) }
func FuzzK6JSON(f *testing.F)     { fuzz(f, readJSON, k6JSON, "[5, 7]", caddyLog) }

func FuzzSpectrum(f *testing.F) {
	fuzz(f, readSpectrum, hgrm, wrk2Head+hgrm+wrk2Uncorrected+wrk2Foot)
}

func FuzzIntervalLog(f *testing.F) {
	fuzz(f, readIntervalLog, "#[Logged with jHiccup]\n"+interval(f, "0.5", 5, 7)+interval(f, "Tag=list,1.5", 900), bomb(100))
}

func FuzzPrometheus(f *testing.F) { fuzz(f, readPrometheus, scrapeText) }
