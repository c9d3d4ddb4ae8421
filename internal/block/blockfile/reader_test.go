package blockfile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"golang.org/x/text/encoding/unicode"

	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// each calls visit with every block and error, to the end of the file.
func each(r *blockfile.Reader, visit func(*block.Block, error)) {
	for {
		b, err := r.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		visit(b, err)
		if _, goesOn := errors.AsType[*blockfile.RowError](err); err != nil && !goesOn {
			return
		}
	}
}

func readAll(r *blockfile.Reader) (blocks []*block.Block, errs []string) {
	each(r, func(b *block.Block, err error) {
		if err != nil {
			errs = append(errs, err.Error())
		} else {
			blocks = append(blocks, b)
		}
	})
	return blocks, errs
}

// transcript describes every block and error of a file, in order.
func transcript(source io.Reader) (lines []string) {
	each(lenient.NewReader(source, "f"), func(b *block.Block, err error) {
		if err != nil {
			lines = append(lines, err.Error())
		} else {
			lines = append(lines, describe(b))
		}
	})
	return lines
}

// expect checks how each line of a file's transcript starts, however the file arrives.
func expect(t *testing.T, name, text string, want ...string) {
	t.Helper()
	for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		if got := transcript(source); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
			return
		}
	}
}

func row(number int) string {
	return fmt.Sprintf(`{"number":%d,"gasUsed":1,"gasLimit":2,"extraData":"0x6869"}`, number)
}

func pretty(text, indent string) string {
	return indent + strings.NewReplacer("{", "{\n  "+indent, ",", ",\n  "+indent, "}", "\n"+indent+"}").Replace(text)
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

const columns = "number,gas_used,gas_limit,extra_data\n"

func TestEveryContainerGivesTheSameBlocks(t *testing.T) {
	one, two := row(1), row(2)
	table := columns + "1,1,2,0x6869\n2,1,2,0x6869\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(table, ",", "\t"))
	for name, text := range map[string]string{
		"JSON Lines":           one + "\n" + two + "\n",
		"CRLF and blank lines": "\r\n" + one + "\r\n\r\n" + two,
		"no line breaks":       one + two,
		"commas after lines":   one + ",\n" + two + ",\n",
		"an array":             "[" + one + "," + two + "]",
		"a pretty array":       "[\n" + pretty(one, "  ") + ",\n" + pretty(two, "  ") + "\n]\n",
		"a batch":              `[{"id":1,"result":` + one + `},{"result":` + two + `,"id":2}]`,
		"a batch a line":       "[" + one + "]\n[]\n[" + two + "]\n",
		"files joined by cat":  "\ufeff" + pretty(one, "") + "\ufeff" + pretty(two, ""),
		"gzip":                 zipped(one + "\n" + two),

		"CSV":                    table,
		"gzipped CSV":            zipped(table),
		"UTF-16 with tabs":       utf16,
		"CSV from a spreadsheet": "\ufeff[Export] number, gas used;;;\r\n;;;\r\nExtra Data;GASLIMIT;Block_ID;gasUsed\r\nhi;2;1;1\r\n;;;\r\nhi;2;2;1\r\n",
		"a title in brackets":    "[new export]\n" + table,
		"CSV from pandas":        "," + columns + "0,1,1.0,2,b'hi'\n1,2,1.0,2,\"b'\\x68i'\"\n",
		"CSV typed with spaces":  strings.ReplaceAll(columns+"1,1,2,hi\n2,1,2,\"hi\"\n", ",", ", "),
		"CSV joined by cat":      columns + "1,1,2,hi\n" + columns + "2,1,2,hi\n",
	} {
		expect(t, name, text, `#1 1/2 "hi"`, `#2 1/2 "hi"`)
	}
	for _, text := range []string{"", " \n\r\n", "[]", columns} {
		expect(t, "no blocks", text)
	}
}

func TestReadingGoesOnAfterBadJSON(t *testing.T) {
	one, two, three := row(1), row(2), row(3)
	between := func(bad string) string { return one + "\n" + bad + "\n" + three + "\n" }
	expect(t, "a bad field", between(strings.Replace(two, "0x6869", "0x6", 1)), "#1", "f:2: extra_data: has an odd", "#3")
	expect(t, "lines that end in CR", one+"\r"+two[:20]+"\r"+three, "#1", "f:2: invalid JSON", "#3")
	expect(t, "a null result", between(`{"result":null}`), "#1", "f:2: result: is null", "#3")
	expect(t, "a log line", between("curl: (56) {reset}"), "#1", "f:2: a block must be a JSON object", "#3")
	expect(t, "a stray brace", between(two+`,"transactions":[{"input":"x"}]}`), "#1", "f:2: invalid JSON", "#3")
	expect(t, "too deep", between(`{"x":`+strings.Repeat("[", 9999)), "#1", "f:2: the JSON is nested", "#3")
	expect(t, "an indented line after a cut one", `{"number":`+"\n "+two+"\n"+three, "f:1: number: invalid JSON: the text is cut short", "#2", "#3")
	expect(t, "the end of a line first", two[20:]+"\n"+three, "f:1:", "#3")
	expect(t, "in an array", "["+one+`,null,{"number":x,"y":"\\\"}\\"},`+three+"]",
		"#1", "f:1: a block must be a JSON object (element 2", "f:1: number: invalid JSON: invalid character 'x' at start of value (element 3", "#3")
	expect(t, "an open quote in an array", "["+one+`,{"number":"2,`+three+"]\n"+one, "#1", "f:1: invalid JSON: invalid character 'n' (expecting ',' or '}'); the rest of the line is not read", "#1")
	expect(t, "in a pretty array", "[\n"+pretty(one, "  ")+",\n"+pretty(strings.Replace(two, `"0x`, `0x`, 1), "  ")+",\n"+pretty(three, "  ")+"\n]",
		"#1", "f:12: invalid JSON: invalid character 'x' (expecting ',' or '}'); the rest of the file is not read (element 2")
	expect(t, "pretty files joined by cat", pretty(one, "")+"\n"+pretty(strings.Replace(two, `"0x`, `0x`, 1), "")+"\n"+pretty(three, ""),
		"#1", "f:11: invalid JSON", "#3")
	expect(t, "a log line in brackets", between("[WARN] retrying"), "#1", "f:2: a block must be a JSON object", "#3")
	expect(t, "a batch cut inside an element", "["+one+`,{"number":`+"\n["+three+"]", "#1", "f:1: number: invalid JSON: the text is cut short", "#3")
	expect(t, "an array cut after an element", "["+one+",", "#1", "f:1: invalid JSON: the array is never closed")
	expect(t, "a batch cut after an element", "["+one+"\n["+three+"]", "#1", "f:1: invalid JSON: the array is never", "#3")
	expect(t, "a batch cut after a comma", "["+one+",\n["+two+"]\n["+three+"]", "#1", "f:1: invalid JSON: the array is never", "#2", "#3")
}

func TestALineCutAnywhereCostsOnlyItself(t *testing.T) {
	line := `{"id":1,"result":{` + header + `,"x":[1,true],"transactions":[{"input":"0x41"},{"input":"0x42"}]}}`
	for n := 1; n < len(line); n++ {
		got := transcript(strings.NewReader(row(1) + "\n" + line[:n] + "\n" + row(3) + "\n" + row(4)))
		if want := []string{"#1", "f:2:", "#3", "#4"}; !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("cut to %s: %q", line[:n], got)
		}
	}
}

func TestReadingGoesOnAfterBadCSV(t *testing.T) {
	for bad, want := range map[string]string{
		"2,3E+07,2,hi":  `f:3: gas_used: "3E+07" may have been rounded`,
		"2,1,,hi":       "f:3: gas_limit: is missing",
		"2,1,2,0x686":   "f:3: extra_data: has an odd number",
		"2,1,2,":        "f:3: extra_data: is missing; an empty one is written 0x",
		"2,1,2,NULL":    "f:3: extra_data: is missing",
		"2,1":           "f:3: the row has 2 of the header's 4 cells",
		"2,1,2,hi, you": "f:3: the row has more cells",
		`2,1,2,"hi`:     "f:3: a quoted cell is never closed",
	} {
		expect(t, bad, columns+"1,1,2,hi\n"+bad+"\n3,1,2,\"\"\n", "#1", want, `#3 1/2 ""`)
	}
}

func TestCSVColumns(t *testing.T) {
	with := func(name, cell string) string { return name + "," + columns + cell + ",1,1,2,hi\n" }
	expect(t, "twice, equal", with("extraData", "hi"), `#1 1/2 "hi"`)
	expect(t, "twice, different", with("extraData", "0x"), "f:2: extra_data: is given twice")
	expect(t, "twice, renamed by pandas", with("extra_data.1", "x"), "f:2: extra_data.1: looks like a payload")
	expect(t, "joined with transactions", with("input", "x"), "f:2: this is a transaction")
	expect(t, "a count", with("transactions", "2"), `#1 1/2 "hi" +2`)
	expect(t, "hashes", with("transactions", `"[HexBytes('0xab'), '0xcd']"`), `#1 1/2 "hi" +2`)
	expect(t, "JSON", with("transactions", `"[{""input"":""0x41""}]"`), `#1 1/2 "hi" 0:"A"`)
	expect(t, "Python", with("transactions", `[{'input': '0x41'}]`), "f:2: transactions")
}

func TestAFileOfAnotherKindIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"Blocks\nnumber,gas_used,hash\n1,2,3": "f: line 2: the header has no column gas_limit or extra_data",
		"block_number,input\n1,0x":            "f: this is a transactions export",
		"<html>\n502 Bad Gateway":             "f: line 1: this is neither JSON nor CSV",
		"PK\x03\x04\x00":                      "f: this is a zip archive or an Excel workbook",
		"n\x00u\x00m\x00":                     "f: this is binary, or UTF-16 without",
		strings.Repeat("x\n", 101) + columns:  "f: line 1: this is neither JSON nor CSV",
		"\x1f\x8b\x08":                        "f: the gzip data is damaged",
	} {
		expect(t, text, text, want)
	}
}

func TestAFailedReadEndsTheFile(t *testing.T) {
	for _, text := range []string{row(1) + "\n", row(1) + "\n" + row(2)[:15], columns + "1,1,2,hi\n2,1,2,h"} {
		got := transcript(io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("disk on fire"))))
		if !slices.EqualFunc(got, []string{"#1", "f: disk on fire"}, strings.HasPrefix) {
			t.Errorf("%q: %q", text, got)
		}
	}
}

func TestAnOversizedRowCostsOnlyItself(t *testing.T) {
	most, over := padded(block.MaxBytes), padded(block.MaxBytes+1)
	for name, text := range map[string]string{
		"JSON Lines": most + "\n" + over + "\n" + row(3),
		"CSV":        columns + "7,1,2,hi\n2,1,2," + strings.Repeat("x", block.MaxBytes) + "\n3,1,2,hi",
	} {
		r := lenient.NewReader(strings.NewReader(text), "f")
		_, first := r.Next()
		_, second := r.Next()
		last, third := r.Next()
		r.Close()
		if first != nil || !errors.Is(second, block.ErrTooLarge) || third != nil || last.Number != 3 {
			t.Errorf("%s: %v; %v; %v", name, first, second, third)
		}
	}
}

// endless repeats a text.
type endless struct {
	text  string
	taken int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.taken%len(e.text):])
	e.taken += n
	return n, nil
}

func TestAnEndlessRowIsRefusedAtTheLimit(t *testing.T) {
	for _, start := range []string{`{"x":"`, `[{"x":`, columns} {
		synctest.Test(t, func(t *testing.T) { // which fails if the reader waits for more
			silence, sink := io.Pipe()
			defer sink.Close()
			rest := io.LimitReader(&endless{text: strings.Repeat("1", 4096)}, block.MaxBytes+1<<20)
			r := lenient.NewReader(io.MultiReader(strings.NewReader(start), rest, silence), "f")
			defer r.Close()
			if _, err := r.Next(); !errors.Is(err, block.ErrTooLarge) {
				t.Errorf("%q: %v", start, err)
			}
		})
	}
}

func TestAReaderStaysNearItsCaller(t *testing.T) {
	source := &endless{text: padded(100<<10) + "\n"}
	if _, err := lenient.NewReader(source, "f").Next(); err != nil || source.taken > 1<<20 {
		t.Errorf("it read %d bytes ahead: %v", source.taken, err)
	}
}

func TestARowCanBeParsedAfterLaterOnesAreCut(t *testing.T) {
	note := strings.Repeat("x", 100<<10)
	for _, text := range []string{
		row(1) + "\n" + strings.Repeat(padded(len(note))+"\n", 9),
		"note," + columns + "\"a\nb\",1,1,2,hi\n" + strings.Repeat(note+",7,1,2,no\n", 9),
	} {
		r := lenient.NewReader(strings.NewReader(text), "f")
		first, _ := r.NextRow()
		readAll(r)
		if parsed := first.Parse(); parsed.Err != nil || describe(parsed.Block) != `#1 1/2 "hi"` {
			t.Errorf("%.20q: got %+v", text, parsed)
		}
	}
}

// Each block has a note that is made of all that could mislead a search for the block's end.
func TestBlocksComeInOrderWhateverTheirTextAndLayout(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 1))
	var blocks [][]byte
	var want []string
	for number := range 600 {
		note := make([]byte, dice.IntN(1<<dice.IntN(11)))
		for i := range note {
			note[i] = "{}[]\",:\\\n x"[dice.IntN(11)]
		}
		blocks = append(blocks, fmt.Appendf(nil, `{"note":%s,"x":[{},[{}]],%s`, quote(string(note)), row(number)[1:]))
		want = append(want, fmt.Sprintf(`#%d 1/2 "hi"`, number))
	}
	array := "[" + string(bytes.Join(blocks, []byte(","))) + "]"
	expect(t, "JSON Lines", string(bytes.Join(blocks, []byte("\n"))), want...)
	expect(t, "an array", array, want...)
	for _, indent := range []string{"", "\t"} {
		var text bytes.Buffer
		if err := json.Indent(&text, []byte(array), "", indent); err != nil {
			t.Fatal(err)
		}
		expect(t, "a pretty array", text.String(), want...)
	}
}

func TestABlockIsReturnedOnceItsLineHasArrived(t *testing.T) {
	for _, lines := range [][]string{{row(1), row(2)[:20], row(3)}, {columns + "1,1,2,hi", "2,1", "3,1,2,hi"}} {
		synctest.Test(t, func(t *testing.T) {
			source, sink := io.Pipe()
			defer sink.Close()
			rows := make(chan error, len(lines))
			go each(lenient.NewReader(source, "f"), func(_ *block.Block, err error) { rows <- err })
			for i, line := range lines {
				_, _ = io.WriteString(sink, line+"\n")
				if synctest.Wait(); len(rows) != i+1 {
					t.Errorf("%d rows after %q", len(rows), line)
				}
			}
		})
	}
}

func FuzzReader(f *testing.F) {
	f.Add(row(1) + "\n" + row(2)[:30] + "\n[" + row(3) + ",\n" + pretty(row(4), " ") + "]")
	f.Add("title\ntransactions," + columns + "['0xab'],1,1,2,\"a\nb\"\n3,2,1.0,2,b'x'\n")
	f.Add(zipped(row(1)))
	f.Add("{\n{0")
	f.Fuzz(func(t *testing.T, text string) {
		whole, errs := readAll(lenient.NewReader(strings.NewReader(text), "f"))
		dripped, drippedErrs := readAll(lenient.NewReader(iotest.OneByteReader(strings.NewReader(text)), "f"))
		if !reflect.DeepEqual(whole, dripped) || len(errs) != len(drippedErrs) {
			t.Errorf("whole: %d blocks, %q; a byte at a time: %d blocks, %q", len(whole), errs, len(dripped), drippedErrs)
		}
		for _, b := range whole {
			if again, err := blockfile.ParseEncoded(b.AppendJSON(nil)); err != nil || !reflect.DeepEqual(again, b) {
				t.Errorf("%+v came back as %+v, %v", b, again, err)
			}
		}
	})
}

func TestATableMayHaveAsManyColumnsAsTheLimit(t *testing.T) {
	wide := func(n int) string {
		return "Blocks\n" + strings.Repeat("x;", n-4) + "number;gas_used;gas_limit;extra_data\n" + strings.Repeat("0;", n-4) + "1;1;2;hi\n"
	}
	expect(t, "at the limit", wide(1024), `#1 1/2 "hi"`)
	expect(t, "past it", wide(1025), "f: line 2: the row has more cells than the limit of 1024")
}
