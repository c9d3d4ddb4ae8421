package httphedge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/taillight/taillight/hedging"
)

// This file reads JSON-RPC, where reads and writes share one path, and an error often has status 200.

// maxRPCBytes of a request or a response are read. A longer request is sent once, and a longer response is the answer.
const maxRPCBytes = 1 << 20

var (
	methodName = regexp.MustCompile(`^[\w.:/$-]{1,100}$`)
	plainKey   = regexp.MustCompile(`^\w+$`)
)

func checkMethods(methods []string) error {
	var problems []error
	for i, method := range methods {
		if !methodName.MatchString(method) {
			problems = append(problems, fmt.Errorf("httphedge: RPCMethods[%d] (%q) must be one exact name, such as eth_call; a pattern would catch writes", i, method))
		}
	}
	return errors.Join(problems...)
}

// rpcRequest is what a body says of itself as JSON-RPC. The zero value is plainly something else.
type rpcRequest struct {
	possible bool   // some server may take it for JSON-RPC
	listed   bool   // each of its calls is certain, has an id, and is of a listed method
	suffix   string // of its kind, such as " rpc:eth_call"
	declared bool   // it has the key "jsonrpc"
}

func readRPC(req *http.Request, methods []string) rpcRequest {
	if req.Method != http.MethodPost || !hasBody(req) {
		return rpcRequest{}
	}
	body, ok := copyOfBody(req)
	if !ok {
		return rpcRequest{possible: true}
	}
	if !bytes.Contains(bytes.ToLower(body), []byte(`"method`)) && !bytes.Contains(body, []byte(`\u00`)) && bytes.IndexByte(body, 0) < 0 {
		return rpcRequest{}
	}
	calls, batch := messagesIn(body)
	found := rpcRequest{possible: true, listed: len(calls) > 0, suffix: " rpc:(other)", declared: bytes.Contains(body, []byte(`"jsonrpc"`))}
	for _, call := range calls {
		method, awaited := readCall(call)
		found.listed = found.listed && awaited && slices.Contains(methods, method)
		if batch {
			found.suffix = " rpc:(batch)"
		} else if awaited && methodName.MatchString(method) {
			found.suffix = " rpc:" + method
		}
	}
	return found
}

func copyOfBody(req *http.Request) (body []byte, ok bool) {
	if req.GetBody == nil || req.ContentLength > maxRPCBytes || req.Header.Get("Content-Encoding") != "" {
		return nil, false
	}
	again, err := req.GetBody()
	if err != nil {
		return nil, false
	}
	defer again.Close()
	body, err = io.ReadAll(io.LimitReader(again, maxRPCBytes+1))
	return body, err == nil && len(body) <= maxRPCBytes
}

// messagesIn returns the members of a batch, or the one message. Unless the body is one JSON value, there is none.
func messagesIn(body []byte) (messages []json.RawMessage, batch bool) {
	if batch = bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")); batch {
		_ = json.Unmarshal(body, &messages) // it stays nil
	} else if json.Valid(body) {
		messages = []json.RawMessage{body}
	}
	return messages, batch
}

// readCall returns a call's method, and whether it awaits an answer. Parsers differ on a key that
// is repeated, or is spelled in another case, so such a call has no certain method.
func readCall(call []byte) (method string, awaited bool) {
	decoder, fields := json.NewDecoder(bytes.NewReader(call)), object{}
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return "", false
	}
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		var value json.RawMessage
		lower := strings.ToLower(key)
		if decoder.Decode(&value) != nil || !plainKey.MatchString(key) || fields[lower] != nil || key != lower && (lower == "method" || lower == "id") {
			return "", false
		}
		fields[lower] = value
	}
	return fields.text("method"), fields["id"] != nil && string(fields["id"]) != "null"
}

// acceptOnlyGzip keeps a provider from answering in an encoding that hides an error from us.
func acceptOnlyGzip(req *http.Request) {
	const name = "Accept-Encoding"
	offered := strings.ToLower(strings.Join(req.Header[name], ","))
	if offered == "" || isSigned(req, name) {
		return
	}
	req.Header.Set(name, "identity")
	for coding := range strings.SplitSeq(offered, ",") {
		if strings.HasPrefix(strings.TrimSpace(coding), "gzip") {
			req.Header.Set(name, strings.TrimSpace(coding))
		}
	}
}

// mayAnswerRPC reports whether a response is judged by its body. Some providers give every
// JSON-RPC error the status 400, and others 500.
func mayAnswerRPC(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusOK, http.StatusBadRequest, http.StatusInternalServerError:
		return framingOf(resp.Header) == noStream
	}
	return false
}

// rpcRuling rules on the whole body of a response. In a batch, the worst answer counts.
func rpcRuling(resp *http.Response, body []byte, usual hedging.Ruling) hedging.Ruling {
	encoding := resp.Header.Get("Content-Encoding")
	text, err := decoded(bytes.NewReader(body), encoding)
	if err == nil && encoding != "" {
		body, err = io.ReadAll(text)
	}
	if err != nil {
		return usual
	}
	if !usual.Failed && len(body) > defaultRacedBytes && body[0] == '{' { // no error is so long, and parsing takes time
		return blameRulings[onCall]
	}
	replies, _ := messagesIn(body)
	if len(replies) == 0 || usual.Failed && !slices.ContainsFunc(replies, isRPCError) {
		return blameRulings[onProvider]
	}
	worst := onCall
	for _, reply := range replies {
		worst = max(worst, blameForReply(objectOf(reply)))
	}
	return blameRulings[worst]
}

// isRPCError tells an error of JSON-RPC, which has an id, from that of a gateway before the provider.
func isRPCError(message json.RawMessage) bool {
	reply := objectOf(message)
	return reply["id"] != nil && !reply.lacks("error")
}

// blame says whose fault it is if a JSON-RPC call has no result. The later ones weigh more.
type blame uint8

const (
	onCall     blame = iota // every provider would say the same
	onEither                // the provider lacks a block or a method, which may not exist at all
	onProvider              // it is broken, or our key for it is
	onLimit                 // it has no room for us
)

var blameRulings = [...]hedging.Ruling{
	onCall:     {Verified: true},
	onEither:   {Doubt: http.StatusNotFound, Confirm: true},
	onProvider: {Failed: true},
	onLimit:    {Busy: true},
}

func blameForReply(reply object) blame {
	switch {
	case !reply.lacks("error"):
		return blameForError(reply["error"])
	case reply["result"] == nil:
		return onProvider
	case string(reply["result"]) == "null":
		return onEither
	}
	return onCall
}

// Codes are from JSON-RPC 2.0 and EIP-1474. Most errors have the code -32000, so words count too.
const (
	codeReverted, codeNoMethod, codeInternal                   = 3, -32601, -32603
	codeNotFound, codeUnavailable, codeUnsupported, codeLimits = -32001, -32002, -32004, -32005
)

var (
	// A contract chooses the words that follow a revert, and some nodes give it the code of an internal error.
	callWords     = regexp.MustCompile(`(?i)revert|VM (exception|execution)|out of gas|invalid opcode`)
	limitWords    = regexp.MustCompile(`(?i)rate.?limit|too many requests|request limit|request (rate|count)|quota|capacity|compute units|credits|overloaded`)
	providerWords = regexp.MustCompile(`(?i)unauthori[sz]ed|api.?key|project id|internal (server )?error|timed? ?out|upstream|unhealthy|syncing|(temporarily|service) unavailable`)
	lackingWords  = regexp.MustCompile(`(?i)(header|block) not found|unknown block|missing trie node|not (available|supported)|pruned|indexing`)
)

func blameForError(message json.RawMessage) blame {
	var e struct{ Code int }
	_ = json.Unmarshal(message, &e) // then only the words count
	switch code := e.Code; {
	case code == codeReverted || callWords.Match(message):
		return onCall
	case code == codeLimits || code == http.StatusTooManyRequests || limitWords.Match(message):
		return onLimit
	case code == codeNoMethod || code == codeNotFound || code == codeUnavailable || code == codeUnsupported || lackingWords.Match(message):
		return onEither
	case code == codeInternal || providerWords.Match(message):
		return onProvider
	}
	return onCall
}
