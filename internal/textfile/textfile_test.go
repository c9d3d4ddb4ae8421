package textfile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/taillight/taillight/internal/textfile"
)

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func utf16(order unicode.Endianness, text string) string {
	out, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return out
}

func decode(file string) (string, error) {
	r, err := textfile.Decode(iotest.OneByteReader(strings.NewReader(file)))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(r)
	return string(text), err
}

func TestDecode(t *testing.T) {
	const text = "µs,é\n1,2\n"
	for name, c := range map[string]struct{ file, want string }{
		"plain":                {text, text},
		"empty":                {"", ""},
		"not UTF-8":            {"\xf0a\xff", "\xf0a\xff"},
		"byte order mark":      {"\ufeff" + text, text},
		"UTF-16, low first":    {utf16(unicode.LittleEndian, text), text},
		"UTF-16, high first":   {utf16(unicode.BigEndian, text), text},
		"gzip":                 {zipped(text), text},
		"gzip of UTF-16":       {zipped(utf16(unicode.LittleEndian, text)), text},
		"two gzip files, cat":  {zipped(text) + zipped(text), text + text},
		"gzip of an empty one": {zipped(""), ""},
	} {
		if got, err := decode(c.file); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestGzipCutShortIsAnError(t *testing.T) {
	file := zipped("a,b\n1,2\n")
	for n := 2; n < len(file); n++ {
		if _, err := decode(file[:n]); err == nil || !strings.Contains(err.Error(), "gzip data") {
			t.Errorf("%d of %d bytes: %v", n, len(file), err)
		}
	}
}

func hasColumnA(names []string) bool {
	return slices.Contains(names, "a") || slices.Contains(names, "A")
}

// tableOf returns the table below the first line that has a column a, or nil.
func tableOf(file io.Reader, maxRowBytes int) *textfile.Table {
	text, err := textfile.Open(file)
	for number, lines := 1, text.Look(1<<20); err == nil; number++ {
		var line []byte
		line, err = lines.Next()
		if header, found := textfile.ParseHeader(line, hasColumnA); found {
			return &textfile.Table{Text: text, Header: header, HeaderLine: number, IsHeader: hasColumnA, MaxRowBytes: maxRowBytes}
		}
	}
	return nil
}

// transcript lists every row and error of a table that arrives a byte at a time.
func transcript(text string, maxRowBytes int) []string {
	table := tableOf(iotest.OneByteReader(strings.NewReader(text)), maxRowBytes)
	if table == nil {
		return nil
	}
	var out []string
	for {
		row, err := table.Next()
		var bad *textfile.LineError
		switch {
		case errors.Is(err, io.EOF):
			return out
		case errors.As(err, &bad):
			out = append(out, bad.Error())
		case err != nil:
			return append(out, "end: "+err.Error())
		default:
			out = append(out, fmt.Sprintf("%d %q", row.Line, row.Cells))
		}
	}
}

func TestTable(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for _, c := range []struct {
		name, text string
		want       []string // the start of each line of the transcript
	}{
		{"commas", "a,b\n1,2", []string{`2 ["1" "2"]`}},
		{"semicolons and CRLF", " A ;B\r\n1,5;2\r\n", []string{`2 ["1,5" "2"]`}},
		{"tabs and CR", "a\tb\r1\t\r\t2\r", []string{`2 ["1" ""]`, `3 ["" "2"]`}},
		{"one column", "a\n1,5\n7\n", []string{"line 2: the row has more cells", `3 ["7"]`}},
		{"a SQL shell", " a | b\n---+---\n 1 | 2\n", []string{`3 ["1 " "2"]`}},
		{"a title and empty rows", "sep=;\nExport, \"May\n;\na;b\n\n;\n1;2\n# it,\"s done\n", []string{`7 ["1" "2"]`}},
		{"a row that starts like a comment", "a,b\n#1,2\n", []string{`2 ["#1" "2"]`}},
		{"a bad row that starts like a comment", "a,b\n#N/A,2,3\n#7\n# on May 5, 2024, by me\n", []string{"line 2: the row has more", "line 3: the row has 1"}},
		{"quotes and tabs", "a\tb\tc\n\"1\"\t\t3\n", []string{`2 ["1" "" "3"]`}},
		{"a bare quote, then an open one", "a,b\n5\",\"x\n3,4", []string{"line 2: a quoted cell", `3 ["3" "4"]`}},
		{"lines that have lost their outer quotes", "a,b,c\n1\",\"2\n3\",4", []string{"line 2: a quoted cell", "line 3: the row has 2"}},
		{"quotes", "\"a\",b\n\"x,\"\"y\"\"\", \"two\nlines\"\n5\" disk,2", []string{`2 ["x,\"y\"" "two\nlines"]`, `4 ["5\" disk" "2"]`}},
		{"a nameless last column", "a,b,\n1,2\n3,4,\n", []string{`2 ["1" "2" ""]`, `3 ["3" "4" ""]`}},
		{"too few cells", "a,b\n1\n3,4", []string{"line 2: the row has 1 of the header's 2 cells", `3 ["3" "4"]`}},
		{"text after a quote", "a,b\n\"1\"x,2\n3,4", []string{"line 2: a quoted cell is never closed, or text follows", `3 ["3" "4"]`}},
		{"cut inside quotes", "a,b\n1,\"x\n3,4\n5,\"y\n7,\"8\"\n9,\"z", []string{
			"line 2: a quoted cell is never closed", `3 ["3" "4"]`, "line 4: a quoted", `5 ["7" "8"]`, "line 6: a quoted",
		}},
		{"a line too long", "a,b\n1," + long + "\r\n3,4", []string{"line 2: the line is too long", `3 ["3" "4"]`}},
		{"two files, cat", "a,b\n1,2\n\ufeffA;b\n3;4", []string{`2 ["1" "2"]`, `4 ["3" "4"]`}},
		{"two files with other columns", "a,b\n1,2\nb,a\n3,4", []string{`2 ["1" "2"]`, "end: line 3 starts a table with other columns"}},
		{"sorted, header and all", "1,2,3\na,b,c\n", []string{"line 1: this row stands above the header on line 2"}},
		{"a quoted cell too long", "a,b\n1,\"x\n" + long + "\n3,4", []string{"line 2: a quoted", "line 3: the line is too long", `4 ["3" "4"]`}},
	} {
		if got := transcript(c.text, 100); !slices.EqualFunc(got, c.want, strings.HasPrefix) {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, c.want)
		}
	}
}

func TestTableReadsWhatEncodingCSVWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringOfN(rapid.RuneFrom([]rune("x1,; \t\"\n#")), 0, 6, -1)
		rows := rapid.SliceOf(rapid.SliceOfN(cell, 2, 2)).Draw(t, "rows")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator")
		_ = w.Write([]string{"a", "b", "c"})
		for _, row := range rows {
			_ = w.Write(append([]string{"7"}, row...))
		}
		w.Flush()
		want := make([]string, len(rows))
		for i, row := range rows {
			want[i] = fmt.Sprintf("%q", append([]string{"7"}, row...))
		}
		if got := transcript(text.String(), 1000); !slices.EqualFunc(got, want, strings.HasSuffix) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// The texts are made of all that matters to quoting, in any order, so most are broken.
func TestTableRefusesWhatEncodingCSVRefuses(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"x", ",", `"`, `""`, `,"`, `",`, " ", "\n7,", "\r\n7,"}
	for range 5000 {
		text := "a,b,c\n7,"
		for range random.IntN(9) {
			text += pieces[random.IntN(len(pieces))]
		}
		parser := csv.NewReader(strings.NewReader(text))
		parser.TrimLeadingSpace = true
		rows, err := parser.ReadAll()
		got := transcript(text, 1000)
		switch refused := slices.ContainsFunc(got, func(row string) bool { return strings.HasPrefix(row, "line ") }); {
		case errors.Is(err, csv.ErrBareQuote): // which is text here
		case refused != (err != nil):
			t.Fatalf("%q gives %q, and encoding/csv says %v", text, got, err)
		case err == nil && !slices.EqualFunc(got, rows[1:], func(g string, row []string) bool { return strings.HasSuffix(g, fmt.Sprintf("%q", row)) }):
			t.Fatalf("%q gives %q, want %q", text, got, rows[1:])
		}
	}
}

func TestAnEmptyCellIsNilUnlessItIsQuoted(t *testing.T) {
	table := tableOf(strings.NewReader("a,b,c,d\n\"x\ny\",, \"\",\n"), 100)
	if row, err := table.Next(); err != nil || row.Cells[1] != nil || row.Cells[2] == nil || row.Cells[3] != nil {
		t.Errorf("got %#v, %v", row.Cells, err)
	}
}

func FuzzTable(f *testing.F) {
	f.Add("title\na,b\n1,\"x\n3,4\n5,\"y\"\"\"\r\n")
	f.Add(zipped("a;b\n1;2\n"))
	f.Fuzz(func(t *testing.T, file string) {
		text, _ := decode(file)
		lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r")
		if got := transcript(text, 64); len(got) > lines {
			t.Errorf("%d rows from %d lines", len(got), lines)
		}
	})
}
