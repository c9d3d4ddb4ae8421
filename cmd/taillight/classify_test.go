package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// classified is what one run of classify printed.
type classified struct {
	code    int
	results []fanout.Result
	errs    string
}

func runClassify(t *testing.T, stdin string, args ...string) classified {
	t.Helper()
	var out, errs strings.Builder
	run := classified{code: execute(t.Context(), append([]string{"classify"}, args...), &streams{strings.NewReader(stdin), &out, &errs})}
	for line := range strings.Lines(out.String()) {
		var result fanout.Result
		if err := json.Unmarshal([]byte(line), &result); err != nil || result.Partial {
			t.Fatalf("not a whole answer: %s (%v)", line, err)
		}
		run.results = append(run.results, result)
	}
	run.errs = errs.String()
	return run
}

// want checks the exit code, each result's number and verdict, and parts of standard error.
func (c classified) want(t *testing.T, code int, verdicts string, errs ...string) {
	t.Helper()
	var got []string
	for _, result := range c.results {
		got = append(got, fmt.Sprint(result.Number, ":", result.Verdict))
	}
	if c.code != code || strings.Join(got, " ") != verdicts ||
		slices.ContainsFunc(errs, func(part string) bool { return !strings.Contains(c.errs, part) }) {
		t.Errorf("got exit %d, %v and\n%s\nwant exit %d, [%s] and %q", c.code, got, c.errs, code, verdicts, errs)
	}
}

func blockLine(number int, extraData string) string {
	return fmt.Sprintf(`{"number":%d,"gasUsed":1,"gasLimit":2,"extraData":%q}`+"\n", number, extraData)
}

func blockFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestClassifyReportsBadInputAndGoesOn(t *testing.T) {
	file := blockFile(t, "a.jsonl", blockLine(1, "")+blockLine(2, "0x1")+blockLine(3, "bob@example.com"))
	runClassify(t, blockLine(4, "")+"{", file, "absent.csv", "-").want(t, exitBadInput, "1:ALLOW 3:QUARANTINE 4:ALLOW",
		"a.jsonl:2: extra_data: has an odd number", "absent.csv", "stdin:2: invalid JSON", "3 blocks: 2 ALLOW, 1 QUARANTINE", "3 errors")
}

func TestClassifyUsage(t *testing.T) {
	runClassify(t, "").want(t, exitDone, "", "no blocks")
	runClassify(t, "", blockFile(t, "empty.csv", "")).want(t, exitBadInput, "", "empty.csv: the file holds no blocks")
	runClassify(t, blockLine(1, ""), "--shards", "1000").want(t, exitDone, "1:ALLOW")
	runClassify(t, blockLine(1, ""), "--shards", "1001").want(t, exitBadInput, "", "from 1 to 1000")
	runClassify(t, blockLine(1, ""), "--shards", "0").want(t, exitBadInput, "", "from 1 to 1000")
	runClassify(t, blockLine(1, ""), "--payloads", "rot13").want(t, exitBadInput, "", "is not hex, text or base64")
	runClassify(t, blockLine(1, ""), "--url", "ftp://127.0.0.1").want(t, exitBadInput, "", "is not a URL")
	runClassify(t, blockLine(1, ""), "--transactions", "-").want(t, exitBadInput, "", "cannot both")
	runClassify(t, blockLine(1, ""), "--transactions", "absent.csv").want(t, exitBadInput, "", "absent.csv")
}

const countedBlock = `{"number":5,"gasUsed":1,"gasLimit":2,"extraData":"0x","transaction_count":2}` + "\n"

func TestClassifySaysOnceForAFileThatInputsAreMissing(t *testing.T) {
	overLimit := strings.Replace(countedBlock, `"gasUsed":1`, `"gasUsed":3`, 1)
	file := blockFile(t, "a.jsonl", countedBlock+blockLine(1, "0x")+countedBlock+overLimit+countedBlock)
	run := runClassify(t, countedBlock, file, "-")
	run.want(t, exitBadInput, "1:ALLOW 5:QUARANTINE", "a.jsonl:1: block 5", "stdin:1: block 5", "4 blocks got no verdict", "2 errors")
	if got := strings.Count(run.errs, "--allow-unchecked"); got != 2 {
		t.Errorf("the remedy is named %d times in\n%s", got, run.errs)
	}
}

func TestClassifyJoinsTransactions(t *testing.T) {
	const blocks = "number,gas_used,gas_limit,extra_data,transaction_count\n1,1,2,0x,3\n"
	runClassify(t, blocks, "--allow-unchecked").want(t, exitDone, "1:ALLOW", "0 transactions checked, 3 not checked", "Add --transactions")

	export := blockFile(t, "t.csv", "block_number,transaction_index,input\n1,2,bob@example.com\n9,0,0x\n1,0,0x\n")
	run := runClassify(t, blocks, "--transactions", export)
	run.want(t, exitBadInput, "1:QUARANTINE", "t.csv:3: block_number: there is no block 9", "2 transactions checked, 1 not checked")
	if where := run.results[0].Findings[0].Where; where != "transactions[2].input" {
		t.Errorf("found in %s", where)
	}
}

func TestClassifyOverHTTP(t *testing.T) {
	a, err := aggregator.New(aggregator.Options{Shards: 7})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	listener, err := listen("--listen", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- api.NewServer(a, api.Options{Registry: api.NewRegistry()}).Serve(ctx, listener) }()
	url, input := listener.Addr().String(), blockLine(1, "")+blockLine(2, "bob@example.com")

	runClassify(t, input, "--url", url).want(t, exitDone, "1:ALLOW 2:QUARANTINE")
	runClassify(t, countedBlock, "--url", url, "--allow-unchecked").want(t, exitDone, "5:ALLOW", "2 not checked")
	runClassify(t, input, "--url", url, "--shards", "7").want(t, exitDone, "1:ALLOW 2:QUARANTINE")
	runClassify(t, input, "--url", url, "--shards", "8").want(t, exitBadInput, "", "the aggregator at --url has 7")
	runClassify(t, blockLine(3, strings.Repeat("!", block.MaxBytes/2))+input, "--url", url, "--payloads", "text").
		want(t, exitBadInput, "1:ALLOW 2:QUARANTINE", "stdin:1: with its payloads in hex, the block is larger")
	stop()
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestClassifyRetriesRatherThanPrintAPartialAnswer(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 1:
			http.Error(w, `{"error":"busy"}`, http.StatusServiceUnavailable)
		case 2:
			fmt.Fprint(w, `{"number":1,"verdict":"QUARANTINE","partial":true,"shards":{"total":1,"missing":[{"shard":0,"cause":"deadline"}]}}`)
		case 3:
			fmt.Fprint(w, `{"number":1,"verdict":"ALLOW","shards":{"total":1,"answered":1}}`)
		default:
			http.Error(w, `{"error":"broken"}`, http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	runClassify(t, blockLine(1, ""), "--url", server.URL).want(t, exitDone, "1:ALLOW")
	runClassify(t, blockLine(1, ""), "--url", server.URL).want(t, exitFailed, "", "stopped at block 1, after 0 results: broken")
}

func TestClassifyAnswersEachLineOfAPipeAndStopsOnInterrupt(t *testing.T) {
	stdin, typed := io.Pipe()
	printed, stdout := io.Pipe()
	defer typed.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	code := make(chan int)
	go func() { code <- execute(ctx, []string{"classify"}, &streams{stdin, stdout, io.Discard}) }()
	lines := bufio.NewScanner(printed)
	for number := range 3 {
		fmt.Fprint(typed, blockLine(number, ""))
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), fmt.Sprintf(`{"number":%d,`, number)) {
			t.Fatalf("line %d: %s", number, lines.Text())
		}
	}
	if interrupt(); <-code != exitFailed {
		t.Error("an interrupted run must not look finished")
	}
}

func TestClassifyInOrderBoundsWhatWaitsAndStopsAtAFailure(t *testing.T) {
	const failing = 500
	for _, c := range []struct{ size, mostWaiting int }{{0, 16 + 2}, {maxBytesInFlight / 4, 4 + 1}, {2 * maxBytesInFlight, 1 + 1}} {
		synctest.Test(t, func(t *testing.T) {
			var read atomic.Int64
			rows := func(yield func(blockfile.Row) bool) {
				for wanted := true; wanted; {
					row := parsedRow(blockfile.Parsed{Block: &block.Block{Number: uint64(read.Add(1))}})
					row.Bytes = c.size
					wanted = yield(row)
				}
			}
			target := &classifier{inFlight: 16, complete: func(_ context.Context, b *block.Block) (*fanout.Result, error) {
				switch b.Number {
				case 1: // holds up all the others
					if time.Sleep(time.Hour); read.Load() != int64(c.mostWaiting) {
						t.Errorf("blocks of %d bytes: %d were read, want %d", c.size, read.Load(), c.mostWaiting)
					}
				case failing:
					return nil, aggregator.ErrIncomplete
				}
				time.Sleep(time.Duration(b.Number * 7919 % 100))
				return &fanout.Result{Number: b.Number}, nil
			}}
			var out bytes.Buffer
			_, err := classifyInOrder(t.Context(), target, &streams{out: &out}, rows)
			if lines := strings.Count(out.String(), "\n"); !errors.Is(err, aggregator.ErrIncomplete) || lines != failing-1 {
				t.Errorf("%d lines, then %v", lines, err)
			}
			for number := 1; out.Len() > 0; number++ {
				if line, _ := out.ReadString('\n'); !strings.HasPrefix(line, fmt.Sprintf(`{"number":%d,`, number)) {
					t.Fatalf("line %d is %s", number, line)
				}
			}
			time.Sleep(time.Second) // for the blocks behind the failure
		})
	}
}

func TestClassifyFindsNothingInRandomCallData(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var input []byte
	for _, megabytes := range []int{15, 1} { // the first is close to the size limit
		b := &block.Block{Number: uint64(megabytes), Inputs: [][]byte{make([]byte, megabytes<<20)}}
		_, _ = random.Read(b.Inputs[0])
		input = append(b.AppendJSON(input), '\n')
	}
	runClassify(t, string(input)).want(t, exitDone, "15:ALLOW 1:ALLOW")
}

func TestClassifySaysThatBlobsWereNotScanned(t *testing.T) {
	const fields = `{"number":1,"gasUsed":1,"gasLimit":2,"extraData":"0x","blobGasUsed":`
	for input, want := range map[string]bool{
		fields + `"0x20000"}` + fields + `"0x0"}`:                             true,
		"number,gas_used,gas_limit,extra_data,blob_gas_used\n1,1,2,0x,131072": true,
		fields + `"0x0"}` + fields + `null}`:                                  false,
	} {
		run := runClassify(t, input)
		if run.code != exitDone || strings.Contains(run.errs, "The blobs of 1 block were not scanned") != want || strings.Contains(run.errs, "blobs") != want {
			t.Errorf("%s: exit %d\n%s", input, run.code, run.errs)
		}
	}
}
