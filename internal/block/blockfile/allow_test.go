package blockfile_test

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// outcome says what would become of a file: each block's verdict, and each error.
func outcome(o blockfile.Options, text string) string {
	var parts []string
	each(o.NewReader(strings.NewReader(text), "f"), func(b *block.Block, err error) {
		switch {
		case err != nil:
			parts = append(parts, err.Error())
		case scan(b) != nil:
			parts = append(parts, "QUARANTINE "+b.Hash)
		default:
			parts = append(parts, "ALLOW "+b.Hash)
		}
	})
	return strings.Join(parts, "\n")
}

func TestAllowMeansUnderstoodAndChecked(t *testing.T) {
	var (
		strict    = blockfile.Options{}
		unchecked = blockfile.Options{AllowUnchecked: true}
		text      = blockfile.Options{Payloads: blockfile.Text}
		inBase64  = blockfile.Options{Payloads: blockfile.Base64}
	)
	with := func(more string) string { return `{` + header + `,` + more + `}` }
	input := func(payload string) string { return with(`"transactions":[{"input":` + quote(payload) + `}]`) }
	column := func(name, cell string) string { return name + "," + columns + cell + ",1,1,2,0x\n" }
	key, long := fmt.Sprintf("0x%x", awsKey), "0x"+strings.Repeat("ab", 68)
	for _, c := range []struct {
		name    string
		options blockfile.Options
		file    string
		want    string
	}{
		{"text", strict, input("hello"), "--payloads text or --payloads base64"},
		{"text, as told", text, input("hello"), "ALLOW"},
		{"text with a finding", strict, input("id " + awsKey), "QUARANTINE"},
		{"base64, as told", inBase64, input("aGk="), "ALLOW"},
		{"base64 that begins with 0x", inBase64, input("0xZ/"), "ALLOW"},
		{"base64 whose zero bytes spell a key", inBase64, input("qQWcAKIA" + strings.Repeat("A", 40)), "ALLOW"},
		{"broken base64", inBase64, input("aGk=a"), "is not base64"},
		{"a null that is valid base64", inBase64, input("None"), "has lost"},
		{"a type's name", text, input("System.Byte[]"), "has lost"},
		{"a spreadsheet's error", text, columns + "1,1,2,#DIV/0!", "has lost"},
		{"a bad payload beside a finding", strict, with(`"transactions":[{"input":"0x4"},{"input":"` + key + `"}]`), "QUARANTINE"},
		{"a bad payload in a block over its gas limit", strict, columns + "1,3,2,hello", "QUARANTINE"},
		{"a bad payload is not just unchecked", unchecked, input("hello"), "--payloads"},

		{"hashes", strict, with(`"transactions":["0xab"]`), "--allow-unchecked"},
		{"objects without an input", strict, with(`"transactions":[{"hash":"0xab"}]`), "--allow-unchecked"},
		{"a count above the list", strict, with(`"tx_count":2,"transactions":[{"input":"0x"}]`), "1 of 2 transactions"},
		{"hashes under another name", strict, with(`"transactionHashes":["0xab","0xcd"]`), "2 of 2 transactions"},
		{"hashes further down", strict, with(`"body":{"txs":["0xab"]}`), "--allow-unchecked"},
		{"a count under another name", strict, column("Txn", "154"), "154 of 154"},
		{"the same, as told", unchecked, column("num_transactions", "154"), "ALLOW"},
		{"a list whose name holds \"trie\"", strict, with(`"transactionEntries":["0xab"]`), "1 of 1 transactions"},
		{"a header's opening of a key, in UTF-16", strict, columns + "1,1,2,0x01" + "41004b0049004100" + strings.Repeat("5100", 6), "QUARANTINE"},
		{"a count of zero", strict, column("num_transactions", "0"), "ALLOW"},
		{"a count that was lost", strict, column("transaction_count", "#N/A"), "transaction_count"},
		{"a count left empty", strict, column("transaction_count", ""), "transaction_count: is empty"},

		{"a bare header", strict, with(`"transactionsRoot":"0xab","logsBloom":"` + long + `","metadata":"x","input_bytes":12`), "ALLOW"},
		{"an empty payload that is skipped", strict, column("calldata", "0x"), "ALLOW"},
		{"a skipped payload, by its name", unchecked, column("tx_input", "0xa9059cbb"), "tx_input: looks like a payload"},
		{"a skipped payload, by its shape", unchecked, column("memo", long), "memo: looks like a payload"},
		{"a skipped payload further down", unchecked, with(`"txs":[{"input":"0xa9"}]`), "txs: looks like a payload"},
		{"transactions within a cell", unchecked, column("body", "[{'input': '0xa9'}]"), "body: looks like a payload"},
		{"a secret in a nameless column", strict, column("", key), "column 1: is a field that"},
		{"a secret in a Buffer", strict, with(`"x":{"type":"Buffer","y":[98,111,98,64,101,120,46,99,111,109]}`), "x: is a field that"},
		{"a secret in a Uint8Array", strict, with(`"x":{"0":98,"1":111,"2":98,"3":64,"4":101,"5":120,"6":46,"7":105,"8":111}`), "x: is a field that"},
		{"a secret for a key in a map", strict, with(`"transactions":[],"owners":{"bob@example.com":1}`), "owners: is a field that"},
		{"a secret for a key of the block", strict, with(`"` + awsKey + `":null`), "f:1: AKIA…: is a field that"},
		{"a secret for a key of a transaction", strict, with(`"transactions":[{"input":"0x","` + awsKey + `":1}]`), "f:1: AKIA…: is a field that"},
		{"a token's opening for a key", strict, with(`"eyJhbGciOi":1`), "f:1: eyJh…: is a field that"},
		{"an address for a key", strict, with(`"bob@example.com":1`), "f:1: b…@….com: is a field that"},
		{"a secret for the name of a column", strict, column("owners."+awsKey, "1"), "f:2: owners.AKIA…: is a field that"},
		{"the logs beside full transactions", strict, with(`"logs":[{"data":"` + long + `"}],"transactions":[{"input":"0x"}]`), "ALLOW"},
		{"a secret beside an input", strict, with(`"transactions":[{"input":"0x","blobs":["` + key + `"]}]`), "blobs: is a field that"},
		{"a secret for a hash", unchecked, with(`"hash":"` + key + `"`), "hash: is not a hash"},
		{"a secret for a transaction's hash", unchecked, with(`"transactions":["` + key + `"]`), "transactions[0]: is neither"},
		{"a secret for a key, twice", strict, with(`"` + key + `":1,"` + key + `":1`), `the key "…" is given twice`},
		{"a secret in a node's error", strict, `{"error":"bad input ` + key + `"}`, `"bad input …"`},
	} {
		if got := outcome(c.options, c.file); !strings.Contains(got, c.want) || strings.Contains(got, key[2:18]) {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestAnInputThatWasNotUnderstoodCountsAsUnchecked(t *testing.T) {
	b, err := strict.Parse([]byte(`{` + header + `,"transactions":[{"input":"0x4"},{"input":"` + awsKey + `"}]}`))
	if err != nil || describe(b) != `#7 1/2 "hi" 1:"`+awsKey+`" +1` {
		t.Errorf("got %+v, %v", b, err)
	}
}

// spellings are ways in which programs write bytes.
var spellings = []func(payload []byte) string{
	func(p []byte) string { return string(p) },
	func(p []byte) string { return fmt.Sprintf("0x%x", p) },
	func(p []byte) string { return fmt.Sprintf("%x", p) },
	func(p []byte) string { return fmt.Sprintf("0X%X", p) },
	func(p []byte) string { return fmt.Sprintf("% x", p) },
	func(p []byte) string { return fmt.Sprintf("% #x", p) },
	func(p []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", p), " ", "-") },
	func(p []byte) string { return fmt.Sprintf(`\x%x`, p) },
	func(p []byte) string { return fmt.Sprintf(`\\x%x`, p) },
	func(p []byte) string { return fmt.Sprintf("X'%X'", p) },
	func(p []byte) string { return fmt.Sprintf("\u00a00x%x", p) },
	func(p []byte) string { return fmt.Sprintf("<Buffer % x>", p) },
	func(p []byte) string { return fmt.Sprintf("HexBytes('0x%x')", p) },
	func(p []byte) string { return fmt.Sprintf("b'%x'", p) },
	func(p []byte) string { return `b'\x` + strings.ReplaceAll(fmt.Sprintf("% x", p), " ", `\x`) + "'" },
	func(p []byte) string { return "b'" + base64.StdEncoding.EncodeToString(p) + "'" },
	func(p []byte) string { return fmt.Sprintf("0x%x", fmt.Sprintf("0x%x", p)) },
	func(p []byte) string { return fmt.Sprintf("0x%x", base64.StdEncoding.EncodeToString(p)) },
	func(p []byte) string { return "0xfffe" + strings.ReplaceAll(fmt.Sprintf("% x ", p), " ", "00") }, // UTF-16, either way
	func(p []byte) string { return "0x00" + strings.ReplaceAll(fmt.Sprintf("% x", p), " ", "00") },
	base64.StdEncoding.EncodeToString,
	base64.RawURLEncoding.EncodeToString,
}

// unreadable are spellings that no option reads. The default refuses them for a payload.
var unreadable = []func(payload []byte) string{
	base32.StdEncoding.EncodeToString,
	hex.Dump,
	func(p []byte) string { return url.QueryEscape(string(p)) },
	func(p []byte) string { return fmt.Sprintf("%d", p) },
	func(p []byte) string { return new(big.Int).SetBytes(p).String() },
}

func table(separator rune, rows ...[]string) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.Comma = separator
	_ = w.WriteAll(rows)
	return text.String()
}

// plantedPayload returns a payload in which the generator has planted a secret, and where
// the text of that secret ends.
func plantedPayload(dice *rand.Rand) (payload []byte, end int) {
	for {
		b, planted := block.Generator{Seed: dice.Uint64(), Transactions: 1, InputBytes: 8, PlantedShare: 1}.Block(1)
		if planted[0].Unit == 2 {
			return b.Inputs[0], len(bytes.TrimRight(b.Inputs[0], "\x00"))
		}
	}
}

func TestNoSpellingCutOrNameOfAPlantedPayloadIsAllowed(t *testing.T) {
	names := []string{
		"input", "data", "extraData", "calldata", "Input Data", "transactions.0.input", "txs", "payload", "memo", "x", "hash",
		"block_hash", "block_id", "logsBloom", "transactionsRoot", "nonce", "r", "header", "result", "error", "transactions",
	}
	const empty = figures + `,"extra_data":"0x"`
	places := []func(name, payload string) string{
		func(_, p string) string { return `{` + figures + `,"extraData":` + quote(p) + `}` },
		func(_, p string) string { return `{` + empty + `,"transactions":[{"input":` + quote(p) + `}]}` },
		func(_, p string) string { return columns + table(',', []string{"1", "1", "2", p}) },
		// The payload is in its own field above this line, and renamed below it.
		func(n, p string) string { return `{` + empty + `,` + quote(n) + `:` + quote(p) + `}` },
		func(n, p string) string {
			return `{"result":{` + empty + `,"transactions":[],` + quote(n) + `:[` + quote(p) + `]}}`
		},
		func(n, p string) string {
			return `{` + empty + `,` + quote(n) + `:{"txs":[{"input":` + quote(p) + `}]}}`
		},
		func(n, p string) string {
			return `{` + empty + `,"transactions":[{` + quote(n) + `:` + quote(p) + `}]}`
		},
		func(n, p string) string {
			return `{` + empty + `,"transactions":[{"Input":"0x",` + quote(n) + `:` + quote(p) + `}]}`
		},
		func(n, p string) string {
			return table(';', []string{"number", "gas_used", "gas_limit", "extra_data", n}, []string{"1", "1", "2", "0x", p})
		},
	}
	const ownFields = 3
	dice := rand.New(rand.NewPCG(11, 1))
	quarantined := 0
	for range 10_000 {
		payload, end := plantedPayload(dice)
		place := dice.IntN(len(places))
		o := blockfile.Options{Payloads: []blockfile.Encoding{blockfile.Hex, blockfile.Text, blockfile.Base64}[dice.IntN(3)], AllowUnchecked: dice.IntN(2) == 0}
		spell := spellings[dice.IntN(len(spellings))]
		if place < ownFields && dice.IntN(5) == 0 {
			o.Payloads, spell = blockfile.Hex, unreadable[dice.IntN(len(unreadable))]
		}
		spelled := spell(payload)
		// A cut that takes the secret with it leaves nothing to find, so only what follows is cut.
		if spare := len(spelled) - len(spell(payload[:end])); spare > 4 && dice.IntN(2) == 0 && !isDigits(spelled) {
			spelled = spelled[:len(spelled)-dice.IntN(spare-4)]
		}
		file := places[place](names[dice.IntN(len(names))], spelled)
		if file[0] == '{' && dice.IntN(8) == 0 {
			file = file[:1+dice.IntN(len(file)-1)]
		}
		got, secret := outcome(o, file), payload[end-10:end]
		if got == "" || strings.Contains(got, "ALLOW") {
			t.Errorf("%+v: %q gave %q", o, file, got)
		}
		if strings.Contains(got, string(secret)) || strings.Contains(strings.ToLower(got), hex.EncodeToString(secret)) {
			t.Fatalf("%+v: %q is repeated in %q", o, secret, got)
		}
		if strings.HasPrefix(got, "QUARANTINE") {
			quarantined++
		}
	}
	if quarantined < 1000 {
		t.Errorf("only %d were quarantined, so most files were never read", quarantined)
	}
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

func TestASkippedFieldOfOddHexIsSearchedInBothAlignments(t *testing.T) {
	for _, secret := range []string{awsKey, "bob@ex.io", hex.EncodeToString([]byte(awsKey)), base64.StdEncoding.EncodeToString([]byte(awsKey))} {
		for _, form := range []string{"0x0%x", "0x%x0"} {
			text := fmt.Sprintf(`{"number":1,"gas_used":1,"gas_limit":2,"extra_data":"0x","transactions":[],"value":"`+form+`"}`, secret)
			if _, err := strict.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), "holds a secret") {
				t.Errorf("%s: got %v", text, err)
			}
		}
	}
}

func TestASkippedFieldOfOddHexIsAlsoSearchedAsBase64(t *testing.T) {
	digits := base64.RawStdEncoding.EncodeToString([]byte("kath@tkath.th\x00")) // 19 hex digits
	for _, before := range []string{"", "0x", "00", "0x00"} {
		text := `{` + header + `,"transactions":[],"memo":"` + before + digits + `"}`
		if got := outcome(blockfile.Options{}, text); !strings.Contains(got, "holds a secret") {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestAnErrorNamesWhereTheMissingPartSeemsToBe(t *testing.T) {
	transaction := func(fields string) string { return `{` + header + `,"transactions":[{"input":"0x"},{` + fields + `}]}` }
	for text, want := range map[string]string{
		`{"query":4,"result":{"rows":[` + good + `]}}`:               "in .result.rows[], which is not read",
		`{"data":{"chain":{"blocks":[{"node":` + good + `}]}}}`:      "in .data.chain.blocks[].node, which",
		`{"block":` + good + `}`:                                     "in .block, which",
		`{"result":[` + good + `]}`:                                  "in .result[], which",
		`{"` + awsKey + `":[` + good + `]}`:                          "in .AKIA…[], which",
		`{"uncles":[` + good + `],` + header + `,"transactions":[]}`: "ALLOW",
		`{"uncles":[` + good + `],` + header + `,"result":1}`:        "result: is not a block object",

		transaction(`"accessList":[],"calls":[{"to":"0x02","input":"0x1234"}]`): "transactions[1] has calls, but only input or data is read",
		transaction(`"to":"0x02","call_data":"0x1234"`):                         "transactions[1] has call_data, but",
		transaction(`"hash":"0x02"`):                                            "fetch full transactions",
	} {
		if got := outcome(strict, text); !strings.Contains(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}
