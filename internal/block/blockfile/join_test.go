package blockfile_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// join reads blocks with their transactions, and returns every error, orphans last.
func join(tb testing.TB, blocks, transactions string) ([]*block.Block, []string) {
	tb.Helper()
	var errs []string
	report := func(bad *blockfile.RowError) { errs = append(errs, bad.Error()) }
	export, err := lenient.ReadTransactions(strings.NewReader(transactions), "t", report)
	if err != nil {
		return nil, append(errs, err.Error())
	}
	defer export.Close()
	r := lenient.NewReader(strings.NewReader(blocks), "b")
	r.Join(export)
	joined, more := readAll(r)
	errs = append(errs, more...)
	for orphan := range export.Orphans() {
		report(orphan)
	}
	return joined, errs
}

func TestJoin(t *testing.T) {
	const (
		blocks = "hash,transaction_count," + columns + "0xaa,2,1,1,2,0x\n0xbb,1,2,1,2,0x\n"
		head   = "block_number,transaction_index,input\n"
		first  = `#1 1/2 "" 0:"x" 1:"y"`
		second = `#2 1/2 "" 0:"z"`
	)
	for _, c := range []struct {
		name, transactions string
		want               []string // blocks, then the start of each error
	}{
		{"any order", head + "1,1,y\n2,0,z\n1,0,x\n", []string{first, second}},
		{"exports that overlap", head + "1,0,x\n1,1,y\n" + head + "1,1,y\n2,0,z\n", []string{first, second}},
		{"no index", "Block Number;data\n1;x\n2;z\n1;y\n", []string{first, second}},
		{"JSON", `[{"blockNumber":"0x2","transactionIndex":"0x0","blockHash":"0xBB","input":"0x7a"}]`, []string{`#1 1/2 "" +2`, second}},
		{"a filtered export", head + "1,1,y\n2,0,z\n", []string{`#1 1/2 "" 1:"y" +1`, second}},
		{"more than the count", head + "2,2,z\n", []string{`#1 1/2 "" +2`, `#2 1/2 "" 2:"z" +2`}},
		{"an empty export", "", []string{`#1 1/2 "" +2`, `#2 1/2 "" +1`}},
		{"orphans", head + "1,0,x\n9,0,a\n1,1,y\n2,0,z\n8,0,a\n9,1,b\n", []string{
			first, second, "t:3: block_number: there is no block 9 in the input, so 2 of", "t:6: block_number: there is no block 8",
		}},
		{"a bad input", head + "1,0,x\n1,1,0x7\n2,0,z\n", []string{
			second, "t:3: input: has an odd", "b:2: transactions: block 1 gets no verdict, because t:3 is bad",
		}},
		{"a lost input", head + "1,0,\n2,0,z\n", []string{second, "t:2: input: is missing", "b:2: transactions: block 1 gets no verdict"}},
		{"a row of no known block", head + "1,0,x\n1,\n2,0,z\n", []string{
			second, "t:3: the row has 2 of", "b:2: transactions: block 1 gets no verdict, because t:3 is bad and may be",
		}},
		{"two inputs for one index", head + "1,0,x\n1,0,y\n2,0,z\n", []string{
			second, "b:2: transactions: block 1 gets no verdict, because t:3 gives its transaction 0 a second",
		}},
		{"another chain", "block_hash," + head + "0xcc,1,0,x\n0xbb,2,0,z\n", []string{
			second, "b:2: transactions: block 1 gets no verdict, because t:2 has its number but another block_hash",
		}},
		{"two columns, sorted with their header", "1,0x78\nblock_number,input\n2,z\n", []string{second, "t:1: this row stands above", "b:2:"}},
		{"a huge index", head + "2,0,z\n1,99999999,x\n", []string{second, "t:3: transaction_index: the block has more than the limit", "b:2:"}},
		{"blocks in CSV", blocks, []string{"t: this file holds blocks"}},
		{"blocks in JSON", row(1), []string{"t: this file holds blocks"}},
		{"no inputs", "block_number,hash\n", []string{"t: line 1: the header has no column input"}},
	} {
		joined, errs := join(t, blocks, c.transactions)
		var got []string
		for _, b := range joined {
			got = append(got, describe(b))
		}
		if got = append(got, errs...); !slices.EqualFunc(got, c.want, strings.HasPrefix) || !slices.Equal(got[:len(joined)], c.want[:len(joined)]) {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, c.want)
		}
	}
}

func TestJoinKeepsABlocksOwnTransactions(t *testing.T) {
	joined, errs := join(t, `{`+header+`,"transactions":["0xab",{"input":"y"}]}`, "block_number,transaction_index,input\n7,0,x\n")
	if errs != nil || describe(joined[0]) != `#7 1/2 "hi" 0:"x" 1:"y"` {
		t.Errorf("got %+v, %q", joined, errs)
	}
}

func TestAShuffledExportLargerThanMemoryJoins(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var want []*block.Block
	var blocks, rows []string
	for number := range uint64(20) {
		b, _ := block.Generator{Transactions: 50, InputBytes: 10_000}.Block(number)
		want = append(want, b)
		blocks = append(blocks, fmt.Sprintf("%s,%d,%d,%d,0x%x\n", b.Hash, number, b.GasUsed, b.GasLimit, b.ExtraData))
		for i, input := range b.Inputs {
			rows = append(rows, fmt.Sprintf("%d,%d,0x%x\n", number, i, input))
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), reflect.Swapper(rows))
	blockFile, transactionFile := "hash,"+columns+strings.Join(blocks, ""), "block_number,transaction_index,input\n"+strings.Join(rows, "")
	if got, errs := join(t, blockFile, transactionFile); errs != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%d blocks that are not the same; errors %q", len(got), errs)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	t.Setenv("TMPDIR", temporary+"/absent")
	if _, errs := join(t, blockFile, transactionFile); len(errs) != 1 || !strings.Contains(errs[0], "TMPDIR") {
		t.Errorf("with nowhere to write: %q", errs)
	}
}

func FuzzJoin(f *testing.F) {
	f.Add("block_number,transaction_index,input\n7,1,0x41\n8,0,x\n7,1,A\n")
	f.Add(`{"block_number":7,"block_hash":"0xab","data":"0x41"}`)
	f.Fuzz(func(t *testing.T, transactions string) {
		joined, errs := join(t, good, transactions)
		if len(joined) == 0 && errs == nil {
			t.Error("the block was lost without an error")
		}
		for _, b := range joined {
			if again, err := blockfile.ParseEncoded(b.AppendJSON(nil)); err != nil || !reflect.DeepEqual(again, b) {
				t.Errorf("%s came back as %+v, %v", describe(b), again, err)
			}
		}
	})
}
