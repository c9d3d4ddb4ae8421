package httphedge

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/taillight/taillight/hedging"
)

const (
	readCallText  = `{"jsonrpc":"2.0","id":1,"method":"eth_call","params":[{"method":"x"}]}`
	writeCallText = `{"jsonrpc":"2.0","id":2,"method":"eth_sendRawTransaction","params":["0x"]}`
)

var reads = []string{"eth_call", "eth_getTransactionReceipt"}

func TestOnlyListedMethodsThatAreCertainAreHedged(t *testing.T) {
	for body, want := range map[string]string{
		readCallText: "hedged as POST / rpc:eth_call",
		` { "id": "", "m\u0065thod": "eth_call", "networkId": 1 } `: "hedged as POST / rpc:eth_call",
		"[" + readCallText + "," + readCallText + "]":               "hedged as POST / rpc:(batch)",
		`{"query": "no RPC, so Repeatable decides"}`:                "hedged as POST /",
		writeCallText: "once as POST / rpc:eth_sendRawTransaction",
		"[" + readCallText + "," + writeCallText + "]":                      "once as POST / rpc:(batch)",
		"[" + readCallText + `,{"method":"eth_call"}]`:                      "once as POST / rpc:(batch)",
		"[" + readCallText + ",[" + writeCallText + "]]":                    "once as POST / rpc:(batch)",
		`{"method":"eth_call"}`:                                             "once as POST / rpc:(other)",
		`{"id":null,"method":"eth_call"}`:                                   "once as POST / rpc:(other)",
		`{"id":1,"method":"ETH_CALL"}`:                                      "once as POST / rpc:ETH_CALL",
		`{"id":1,"method":"eth_call "}`:                                     "once as POST / rpc:(other)",
		`{"id":1,"Method":"eth_call"}`:                                      "once as POST / rpc:(other)",
		`{"id":1,"method":["eth_call"]}`:                                    "once as POST / rpc:(other)",
		`{"id":1,"method":"eth_sendRawTransaction","method":"eth_call"}`:    "once as POST / rpc:(other)",
		`{"id":1,"method":"eth_call","METHOD":"eth_sendRawTransaction"}`:    "once as POST / rpc:(other)",
		`{"id":1,"method":"eth_call","m\u0065thod":"eth_sendTransaction"}`:  "once as POST / rpc:(other)",
		`{"id":1,"method\u0000":"eth_sendTransaction","method":"eth_call"}`: "once as POST / rpc:(other)",
		readCallText + writeCallText:                                        "once as POST / rpc:(other)",
		readCallText[:40]:                                                   "once as POST / rpc:(other)",
		readCallText + strings.Repeat(" ", maxRPCBytes):                     "once as POST /",
	} {
		synctest.Test(t, func(t *testing.T) {
			var sends atomic.Int64
			client, transport := newClient(t, roundTripFunc(func(req *http.Request) (*http.Response, error) {
				if got, _ := io.ReadAll(req.Body); string(got) != body {
					t.Errorf("the provider got %.80q", got)
				}
				sends.Add(1)
				time.Sleep(time.Second)
				return respond(200, nil, `{"result":"0x"}`)
			}), Settings{Hedging: eager, RPCMethods: reads, Repeatable: isUnsafe, Service: "http://chain", Replicas: []string{"http://a", "http://b"}})
			send(t, client, request(t.Context(), t, http.MethodPost, "http://chain", strings.NewReader(body)))
			time.Sleep(time.Minute)
			kinds := slices.Collect(maps.Keys(transport.Stats().Kinds))
			if got := map[int64]string{1: "once", 2: "hedged"}[sends.Load()] + " as " + strings.Join(kinds, ", "); got != want {
				t.Errorf("%.80s: %s, want %s", body, got, want)
			}
		})
	}
}

func TestAPatternIsNoMethod(t *testing.T) {
	for _, method := range []string{"eth_get*", "", "eth_call,eth_getLogs"} {
		if _, err := New(nil, Settings{RPCMethods: []string{method}}); err == nil || !strings.Contains(err.Error(), "RPCMethods[0]") {
			t.Errorf("%q: got %v", method, err)
		}
	}
}

const (
	null    = `{"jsonrpc":"2.0","id":1,"result":null}`
	receipt = `{"jsonrpc":"2.0","id":1,"result":{"status":"0x1"},"error":null}`
)

func rpcError(code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"error":{"code":%d,"message":%q}}`, code, message)
}

// providers gives the replies in turn, and then the last one. It compresses them if it is asked to.
func providers(t *testing.T, replies ...string) (client *http.Client, asked *atomic.Int64) {
	asked = new(atomic.Int64)
	client, _ = newClient(t, roundTripFunc(func(req *http.Request) (*http.Response, error) {
		header, reply := http.Header{}, replies[min(int(asked.Add(1)), len(replies))-1]
		if req.Header.Get("Accept-Encoding") == "gzip" {
			header.Set("Content-Encoding", "gzip")
			reply = gzipped(reply)
		}
		for _, status := range []int{400, 500} {
			if body, bad := strings.CutPrefix(reply, fmt.Sprint(status, " ")); bad {
				return respond(status, nil, body)
			}
		}
		switch reply {
		case "401":
			return respond(401, nil, "wrong key")
		case "":
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		}
		return &http.Response{StatusCode: http.StatusOK, Header: header, ContentLength: -1, Body: io.NopCloser(strings.NewReader(reply))}, nil
	}), Settings{Hedging: hedging.Settings{Delay: time.Hour}, RPCMethods: reads, Service: "http://chain", Replicas: []string{"http://a/1", "http://b/2", "http://c/3"}})
	return client, asked
}

func gzipped(text string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(w, text)
	w.Close()
	return buffer.String()
}

func TestOnlyAProvidersOwnErrorFailsOver(t *testing.T) {
	for first, isAnswer := range map[string]bool{
		receipt: true, `{"id":1,"result":[]}`: true, `{"id":1,"result":"` + strings.Repeat("0", 2*maxRPCBytes) + `"}`: true,
		rpcError(3, "execution reverted: rate limit"):                      true,
		rpcError(-32603, "VM Exception: reverted"):                         true,
		rpcError(-32602, "invalid argument 0"):                             true,
		rpcError(-32000, "insufficient funds for gas"):                     true,
		"[" + receipt + "," + rpcError(3, "reverted") + "]":                true,
		rpcError(-32005, "limit exceeded"):                                 false,
		rpcError(429, "slow down"):                                         false,
		rpcError(-32007, "15/second request limit reached"):                false,
		rpcError(-32603, "oops"):                                           false,
		rpcError(-32000, "Unauthorized: invalid API key"):                  false,
		"[" + receipt + "," + rpcError(-32005, "limit") + "]":              false,
		"<html>Bad gateway</html>":                                         false,
		"":                                                                 false,
		"400 " + rpcError(-32005, "limit exceeded"):                        false,
		"400 " + rpcError(3, "execution reverted"):                         true,
		"500 " + rpcError(3, "execution reverted"):                         true,
		"500 " + rpcError(-5, "Invalid address"):                           true,
		"500 [" + receipt + "," + rpcError(3, "reverted") + "]":            true,
		"500 " + rpcError(-32603, "oops"):                                  false,
		"500 " + rpcError(-32005, "limit exceeded"):                        false,
		`500 {"error":{"code":500,"message":"a gateway's own"}}`:           false,
		`500 {"trace":"` + strings.Repeat("0", 2*defaultRacedBytes) + `"}`: false,
		"500 " + receipt:                                                   false,
		"500 <html>":                                                       false,
		"401":                                                              false,
	} {
		client, _ := providers(t, first, `{"result":"other"}`)
		if got := send(t, client, request(t.Context(), t, http.MethodPost, "http://chain", strings.NewReader(readCallText))); strings.TrimPrefix(got, "200 ") != map[bool]string{true: first, false: `{"result":"other"}`}[isAnswer] {
			t.Errorf("after %.80s: got %.80s", first, got)
		}
	}
}

func TestACompressedErrorFailsOverToo(t *testing.T) {
	client, _ := providers(t, rpcError(-32005, "limit exceeded"), receipt)
	req := request(t.Context(), t, http.MethodPost, "http://chain", strings.NewReader(readCallText))
	req.Header.Set("Accept-Encoding", "br, gzip, zstd")
	if got := send(t, client, req); got != "200 "+gzipped(receipt) {
		t.Errorf("got %q", got)
	}
}

func TestANullIsCheckedWithOneMoreProvider(t *testing.T) {
	for _, c := range []struct {
		replies []string
		want    string
	}{
		{[]string{null, receipt}, receipt},
		{[]string{null, null, receipt}, null},
		{[]string{null, rpcError(-32603, "oops"), receipt}, null},
		{[]string{rpcError(-32000, "header not found"), receipt}, receipt},
		{[]string{"500 " + rpcError(-32000, "header not found"), receipt}, receipt},
		{[]string{rpcError(-32601, "no such method"), receipt}, receipt},
		{[]string{"[" + receipt + "," + null + "]", "[" + receipt + "," + receipt + "]"}, "[" + receipt + "," + receipt + "]"},
	} {
		client, asked := providers(t, c.replies...)
		if got := send(t, client, request(t.Context(), t, http.MethodPost, "http://chain", strings.NewReader(readCallText))); got != "200 "+c.want || asked.Load() != 2 {
			t.Errorf("%s: got %s from %d providers", c.replies, got, asked.Load())
		}
	}
}

func TestPollingForAReceiptDoesNotDoubleTheLoad(t *testing.T) {
	const polls = 3000
	client, asked := providers(t, null)
	for range polls {
		if got := send(t, client, request(t.Context(), t, http.MethodPost, "http://chain", strings.NewReader(readCallText))); got != "200 "+null {
			t.Fatalf("got %s", got)
		}
	}
	if asked.Load() > polls*11/10 {
		t.Errorf("%d polls made %d requests", polls, asked.Load())
	}
}
