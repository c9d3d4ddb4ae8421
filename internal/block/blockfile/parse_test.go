package blockfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// The fields of a good block, and the same without a payload.
const (
	figures = `"number":7,"gasUsed":1,"gasLimit":2`
	header  = figures + `,"extraData":"0x6869"`
	good    = `{` + header + `}`
)

var awsKey = "AKIA" + strings.Repeat("Q7", 8)

// lenient accepts the most, and lets tests write payloads as text.
var lenient = blockfile.Options{Payloads: blockfile.Text, AllowUnchecked: true}

// strict is the default.
var strict blockfile.Options

// describe prints what a test needs to know of a block.
func describe(b *block.Block) string {
	text := fmt.Sprintf("#%d %d/%d %q", b.Number, b.GasUsed, b.GasLimit, b.ExtraData)
	for i, input := range b.Inputs {
		text += fmt.Sprintf(" %d:%q", b.Position(i), input)
	}
	if b.Unlisted > 0 {
		text += fmt.Sprintf(" +%d", b.Unlisted)
	}
	return text
}

// parse returns the description of a block, or its error.
func parse(text string) string {
	b, err := lenient.Parse([]byte(text))
	if err != nil {
		return err.Error()
	}
	return describe(b)
}

func TestParseAccepts(t *testing.T) {
	const plain = `#7 1/2 "hi"`
	for text, want := range map[string]string{
		good:                        plain,
		"\ufeff \r\n" + good + "\n": plain,
		`[` + good + `]`:            plain,
		`{"result":` + good + `}`:   plain,
		`[{"jsonrpc":"2.0","error":null,"result":` + good + `,"id":1}]`:                 plain,
		`{"Block Number":"0x007","GAS_USED":"1","gas-limit":"0X2","extra_data":"6869"}`: plain,
		`{"block_id":"0xabc",` + header + `}`:                                           plain,
		`{` + header + `,"gas_used":"0x1","extra_data":null}`:                           plain,
		`{` + header + `,"difficulty":1e400,"fee":null,"x":{"number":9,"s":"\\\"}\\"}}`: plain,
		`{` + figures + `,"extra\u0044ata":"\u0030x68\u00369"}`:                         plain,
		`{` + header + `,"transactions":null}`:                                          plain,
		`{` + header + `,"transactions":[{"input":null},{"hash":"0xab"}]}`:              plain + " +2",
		`{` + header + `,"transactions":3}`:                                             plain + " +3",
		`{` + header + `,"transaction_count":3}`:                                        plain + " +3",
		`{` + header + `,"transactions":["0xab","0xcd"]}`:                               plain + " +2",
		`{` + header + `,"transactions":[{"input":"0x"},{"data":"0x41"}]}`:              plain + ` 0:"" 1:"A"`,
		`{` + header + `,"transactions":[{"Input":"0x41","data":"0x41"}]}`:              plain + ` 0:"A"`,
		`{` + header + `,"transactions":[{"input":"0x41"}],"transaction_count":3}`:      plain + ` 0:"A" +2`,
		`{` + header + `,"transactions":[{"input":"a"},"0xab",{"input":"b"},"0xcd"]}`:   plain + ` 0:"a" 2:"b" +2`,
	} {
		if got := parse(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

// Most of these would be a wrong ALLOW if they were read in the nearest way that fits.
func TestParseRefuses(t *testing.T) {
	with := func(more string) string { return `{` + header + `,` + more + `}` }
	for text, want := range map[string]string{
		``:                            "there is no block",
		`[]`:                          "there is no block",
		`null`:                        "a block must be a JSON object",
		`[[` + good + `]]`:            "a block must be a JSON object",
		good + good:                   "more than one block",
		`[` + good + `,` + good + `]`: "more than one block",
		`[` + good:                    "cut short",
		good + "\x00":                 "invalid character",
		good[:len(good)-3]:            "extra_data: invalid JSON: the text is cut short",
		with(`"x":tru`):               "invalid JSON",
		with(`"x":1,`):                "invalid JSON",
		with(`"x" 1`):                 "invalid JSON",

		`{"gasUsed":1,"gasLimit":2,"extraData":""}`: "number: is missing",
		`{"number":7,"gasLimit":2,"extraData":""}`:  "gas_used: is missing",
		`{"number":7,"gasUsed":1,"extraData":""}`:   "gas_limit: is missing",
		`{` + figures + `}`:                         "extra_data: is missing",
		`{` + figures + `,"extraData":null}`:        "extra_data: is missing",
		`{` + figures + `,"extraData":4141}`:        "extra_data: must be a string",
		`{` + figures + `,"extraData":[65]}`:        "extra_data: must be a string",
		`{` + figures + `,"extraData":"\q"}`:        "invalid escape",

		with(`"extraData":"0x"`):                           `the key "extraData" is given twice`,
		with(`"extra_data":"0x"`):                          "extra_data: is given twice",
		with(`"gas_used":3`):                               "gas_used: is given twice",
		with(`"result":{"extraData":""}`):                  "extra_data: is given twice",
		with(`"transactions":[],"Transactions":[]`):        "transactions: is given twice",
		with(`"transactions":{"input":"0x"}`):              "transactions: must be an array",
		with(`"transaction_count":null`):                   "transaction_count: is missing",
		with(`"transactions":[{"input":[65]}]`):            "transactions[0].input: must be a string",
		with(`"transactions":[{"input":"a","input":""}]`):  `the key "input" is given twice`,
		with(`"transactions":[{"input":"0x","data":"a"}]`): "transactions[0].input: is given twice",
		with(`"transactions":["0xab",{"input":"0x4"}]`):    "transactions[1].input: has an odd number",
		with(`"transactions":[null]`):                      "transactions[0]: is neither",
		with(`"transactions":["` + awsKey + `"]`):          "transactions[0]: is neither",
		with(`"transaction_count":99999999999`):            "transaction_count: the block has more than the limit",
		with(`"input":"0x41"`):                             "this is a transaction",
		with(`"hash":"` + awsKey + `"`):                    "hash: is not a hash",

		with(`"transactions":["0x02` + strings.Repeat("f8", 40) + `"]`): "transactions[0]: is a raw, signed transaction",

		`{"id":1,"result":null}`: "result: is null: the node has no such block",
		`{"result":"0x10"}`:      "result: is not a block object",
		`{"result":null,"error":{"code":-32000,"message":"header not found"}}`: `JSON-RPC error instead of a block: "header not found"`,
		`{"error":"bad key ` + awsKey + `"}`:                                   `"bad key AKIA…"`,
	} {
		if got := parse(text); !strings.Contains(got, want) || strings.Contains(got, awsKey) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func TestPayloads(t *testing.T) {
	for text, want := range map[string]string{
		"0x414b": `"AK"`, "0X414B": `"AK"`, "414b": `"AK"`, " 0x414b\n": `"AK"`, `\x414b`: `"AK"`,
		"'0x414b": `"AK"`, `="414b"`: `"AK"`, "HexBytes('0x414b')": `"AK"`,
		"b'AK'": `"AK"`, "bytearray(b'AK')": `"AK"`, `\\x414b`: `"AK"`,
		`b'\xd8\x41\n\'"\\'`: `"\xd8A\n'\"\\"`, `b"it's"`: `"it's"`,
		"": `""`, "0x": `""`, "b''": `""`,
		"414": `"414"`, " some 'text'": `" some 'text'"`, "'quoted'": `"'quoted'"`,

		"0x414":       "odd number of hex digits (3)",
		"0x41 4b":     `character 5 (" ") is not a hex digit`,
		"b'AK":        "no closing quote",
		`b'\x4'`:      "bad escape",
		"4.14142E+39": "has lost",
	} {
		got := parse(`{` + figures + `,"extraData":` + quote(text) + `}`)
		if got != "#7 1/2 "+want && (want[0] == '"' || !strings.Contains(got, want)) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestNumbers(t *testing.T) {
	const thirty = "#30000000 "
	for text, want := range map[string]string{
		"30000000": thirty, "\t030000000  ": thirty, "0x1C9c380": thirty, "0x" + strings.Repeat("0", 57) + "1c9c380": thirty,
		"30000000.0": thirty, "30000000,00": thirty, "'30000000": thirty,
		"30,000,000": thirty, "30.000.000": thirty, "30\u00a0000\u00a0000": thirty, "30'000'000": thirty, "3,00,00,000": thirty,
		"18446744073709551615": "#18446744073709551615 ",

		"18446744073709551616": "does not fit in 64 bits",
		"3E+07":                "rounded", "2,99E+07": "rounded", "3e7": "rounded", "9007199254740992.0": "rounded",
		"21.000": "could be a fraction",
		"":       "is empty",
		"-1":     "not a whole number", "1.5": "not a whole number", "0x": "not a whole number", "1c9": "not a whole number",
		"30,00,0": "not a whole number", awsKey: `"AKIA…" is not a whole number`,
	} {
		if got := parse(`{"number":` + quote(text) + `,"gasUsed":1,"gasLimit":2,"extraData":""}`); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string {
		return `{` + header + `,"x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	if _, err := strict.Parse([]byte(nested(64))); err != nil {
		t.Errorf("at the nesting limit: %v", err)
	}
	if got := parse(nested(65)); !strings.Contains(got, "nested more than 64 levels") {
		t.Errorf("past the nesting limit: %s", got)
	}
	if _, err := strict.Parse([]byte(padded(block.MaxBytes))); err != nil {
		t.Errorf("at the size limit: %v", err)
	}
	if _, err := strict.Parse([]byte(padded(block.MaxBytes + 1))); !errors.Is(err, block.ErrTooLarge) {
		t.Errorf("past the size limit: %v", err)
	}
}

// padded returns a good block of exactly the given size.
func padded(size int) string {
	const before, after = `{` + header + `,"x":"`, `"}`
	return before + strings.Repeat("x", size-len(before)-len(after)) + after
}

func TestABlockOwnsItsMemory(t *testing.T) {
	data := []byte(`{` + figures + `,"hash":"0xab","extraData":"text","transactions":[{"input":"0x41"},{"input":"0x42"}]}`)
	b, err := lenient.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	clear(data)
	_ = append(b.Inputs[0], 'x')
	if got, want := b.Hash+describe(b), `0xab#7 1/2 "text" 0:"A" 1:"B"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTooManyTransactionsAreRefused(t *testing.T) {
	for _, one := range []string{`{"input":"0x"}`, `"0xab"`} {
		most := `{` + header + `,"transactions":[` + strings.Repeat(one+",", block.MaxTransactions-1) + one
		if _, err := lenient.Parse([]byte(most + `]}`)); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		// The broken end shows that nothing past the limit is read.
		if _, err := lenient.Parse([]byte(most + "," + one + "!")); !errors.Is(err, block.ErrTooMany) {
			t.Errorf("past the limit: %v", err)
		}
	}
}

func TestTheLargestBlockCanBeEncodedAndReadBack(t *testing.T) {
	const before, after = `{` + figures + `,"extraData":"`, `"}`
	size := block.MaxBytes - len(before+after)
	b, err := lenient.Parse([]byte(before + strings.Repeat("!", size) + after))
	if err != nil {
		t.Fatal(err)
	}
	if again, err := blockfile.ParseEncoded(b.AppendJSON(nil)); err != nil || len(again.ExtraData) != size {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`[{"result":{` + header + `,"hash":"a\"b","transactions":["0xab",{"data":"b'\\x41'"}],"tx_count":"1,000"}}]`))
	f.Add([]byte(`{"error":{"message":"no"},"x":[1e3,null,{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := lenient.Parse(data)
		if err != nil {
			return
		}
		text := b.AppendJSON(nil)
		if again, err := blockfile.ParseEncoded(text); err != nil || !json.Valid(text) || !reflect.DeepEqual(again, b) {
			t.Errorf("%+v came back from %s as %+v, %v", b, text, again, err)
		}
		if blocks, errs := readAll(lenient.NewReader(bytes.NewReader(data), "f")); errs != nil || !reflect.DeepEqual(blocks, []*block.Block{b}) {
			t.Errorf("Parse gave %+v, but Reader gave %+v, %q", b, blocks, errs)
		}
	})
}

// The texts are a good block with a few bytes changed, so most are nearly JSON.
func TestSyntaxIsJudgedAsJSONTextJudgesIt(t *testing.T) {
	const original = `{` + header + `,"x":[-1.5e3,true,null,{},[],{"a":"\u00e9\\\"é","b":0}], "a long key, with words":"and a long value"}`
	const marks = "{}[]\",:\\ \t\n\x00\x1f\x7f\xffab01.-e"
	dice := rand.New(rand.NewPCG(5, 1))
	valid := 0
	for range 20_000 {
		text := []byte(original)
		for range 1 + dice.IntN(2) {
			at := 1 + len(header) + dice.IntN(len(text)-1-len(header))
			text = slices.Replace(text, at, at+dice.IntN(2), []byte{marks[dice.IntN(len(marks))]}[:dice.IntN(2)]...)
		}
		want := jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true))
		if _, err := strict.Parse(text); (err == nil) != want {
			t.Fatalf("%q: got %v", text, err)
		} else if want {
			valid++
		}
	}
	if valid < 2000 || valid > 18_000 {
		t.Errorf("%d texts were valid, which tests only one side", valid)
	}
}

func TestAKeyGivenTwiceIsFoundAmongAnyNumberOfOthers(t *testing.T) {
	for _, others := range []int{1, 62, 63, 64, 65, 99_999, 100_000} {
		var keys strings.Builder
		for i := range others {
			fmt.Fprintf(&keys, `"k%d":0,`, i)
		}
		want := `the key "k0" is given twice`
		if others == 100_000 {
			want = "more than 100000 keys"
		}
		if got := parse(`{` + header + `,"x":{` + keys.String() + `"k\u0030":0}}`); !strings.Contains(got, want) {
			t.Errorf("among %d: %s", others, got)
		}
	}
}
