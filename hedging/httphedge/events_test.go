package httphedge

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/taillight/taillight/hedging"
)

const (
	roleChunk = `data: {"choices":[{"index":0,"delta":{"role":"assistant","content":"","refusal":null},"finish_reason":null}]}` + "\n\n"
	hiChunk   = `data: {"choices":[{"index":0,"delta":{"content":"Hi"}}]}` + "\n\n"
	overload  = "event: error\n" + `data: {"type":"error","error":{"type":"overloaded_error"}}` + "\n\n"
)

func TestWhatAnEventMeans(t *testing.T) {
	for want, events := range map[event][]string{
		opening: {
			": processing", "id: 1\nretry: 500", "data:", "event: ping\ndata: {}", `data: {"type": "ping"}`, "event: keepalive", roleChunk,
			`data: {"choices":[],"prompt_filter_results":[{}]}`,
			"data: {\"choices\":\ndata: [{\"text\":\"\"}]}",
			"event: message_start\n" + `data: {"type":"message_start","message":{"content":[]}}`,
			"event: content_block_start\n" + `data: {"content_block":{"type":"text","text":""}}`,
			`data: {"type":"content_block_start","content_block":{"type":"thinking","thinking":"","signature":""}}`,
			`data: {"type":"response.created","response":{"error":null}}`, "event: response.queued\ndata: {}", "event: response.in_progress\ndata: {}",
			`data: {"type":"response.output_item.added","item":{"type":"message","content":[]}}`,
			`data: {"type":"response.content_part.added","part":{"type":"output_text","text":""}}`,
		},
		content: {
			hiChunk, "data: [DONE]", "data: plain text", "event: new_kind\ndata: {}", `data: {}`, `data: {"id":1,"name":"job","error":"disk full"}`,
			`data: {"choices":[{"delta":{"role":"assistant","reasoning_content":"Hm"}}]}`,
			`data: {"choices":[{"delta":{"content":null,"tool_calls":[{"index":0}]}}]}`,
			`data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`, `data: {"choices":[{"message":{"content":"Hi"}}]}`,
			`data: {"type":"content_block_start","content_block":{"type":"tool_use","name":"search","input":{}}}`,
			`data: {"type":"content_block_start","content_block":{"type":"text","text":"Hi"}}`,
			`data: {"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"Hm"}}`,
			`data: {"type":"response.output_item.added","item":{"type":"function_call","name":"search"}}`,
			"event: response.web_search_call.in_progress\ndata: {}",
		},
		failure: {
			overload, `data: {"error":{"message":"busy"}}`, `data: {"error":"busy"}`, `data: {"type":"response.failed"}`,
			`data: {"id":"1","error":{"code":502},"choices":[{"delta":{"content":""},"finish_reason":"error"}]}`,
		},
	} {
		for _, text := range events {
			for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
				stream := strings.NewReader("\ufeff" + strings.ReplaceAll(text+"\n\n", "\n", lineEnd))
				got, err := serverSentEvents.firstEvent(iotest.OneByteReader(io.MultiReader(stream, iotest.ErrReader(io.ErrNoProgress))))
				if got != want || (err != nil) != (want == opening) {
					t.Errorf("%q with %q: got %d, %v; want %d", text, lineEnd, got, err, want)
				}
			}
		}
	}
}

// A step of a script is text to send, or a pause such as "5s". "cut" breaks the connection.
type script []string

// streaming answers each attempt with the next script, in virtual time. Open counts the streams that run.
func streaming(header http.Header, scripts ...script) (base roundTripFunc, open *atomic.Int64) {
	var arrived atomic.Int64
	open = new(atomic.Int64)
	return func(req *http.Request) (*http.Response, error) {
		steps := scripts[min(int(arrived.Add(1)), len(scripts))-1]
		body, w := io.Pipe()
		context.AfterFunc(req.Context(), func() { w.CloseWithError(req.Context().Err()) })
		open.Add(1)
		go func() {
			defer open.Add(-1)
			for _, step := range steps {
				if pause, err := time.ParseDuration(step); err == nil {
					select {
					case <-time.After(pause):
					case <-req.Context().Done():
						return
					}
				} else if step == "cut" {
					w.CloseWithError(io.ErrUnexpectedEOF)
				} else {
					_, _ = io.WriteString(w, step)
				}
			}
			w.Close()
		}()
		return &http.Response{StatusCode: http.StatusOK, Header: header.Clone(), ContentLength: -1, Body: body}, nil
	}, open
}

func (s script) text() (text string) {
	for _, step := range s {
		if _, err := time.ParseDuration(step); err != nil {
			text += step
		}
	}
	return text
}

// zipped compresses each text as a server does that flushes after each.
func zipped(texts ...string) (parts []string) {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	for _, text := range texts {
		_, _ = io.WriteString(w, text)
		w.Flush()
		parts = append(parts, string(buffer.Next(buffer.Len())))
	}
	return parts
}

func TestTheRaceEndsAtTheFirstRealEvent(t *testing.T) {
	stalls, quick := script{roleChunk, "5m", hiChunk}, script{": b\n\n", roleChunk, "100ms", hiChunk, "1s", "data: [DONE]\n\n"}
	thinks, zip := script{": b\n\n", "5m", hiChunk}, zipped(roleChunk, hiChunk)
	flood := strings.Repeat(": ping\n\n", readAheadLimit/4)
	for situation, c := range map[string]struct {
		scripts  []script
		method   string
		header   http.Header
		settings Settings
		timeout  time.Duration
		winner   int
		after    time.Duration
	}{
		"a stall after the opening":      {scripts: []script{stalls, quick}, winner: 1, after: 1100 * time.Millisecond},
		"no stall":                       {scripts: []script{quick}, after: 100 * time.Millisecond},
		"the end wins":                   {scripts: []script{{roleChunk, "10ms"}}, after: 10 * time.Millisecond},
		"an error fails over":            {scripts: []script{{roleChunk, overload, "1h"}, quick}, winner: 1, after: 100 * time.Millisecond},
		"and so does a cut":              {scripts: []script{{roleChunk, "cut"}, quick}, winner: 1, after: 100 * time.Millisecond},
		"all fail":                       {scripts: []script{{": a\n\n", overload}, {overload}}},
		"an error after a token stays":   {scripts: []script{{hiChunk, overload}, quick}},
		"all think for minutes":          {scripts: []script{stalls, thinks}, after: defaultHold},
		"the earliest has died":          {scripts: []script{{"5s", "cut"}, thinks, stalls}, winner: 1, after: defaultHold + giveWay},
		"a shorter hold":                 {scripts: []script{stalls, thinks}, settings: Settings{HoldEvents: 3 * time.Second}, after: 3 * time.Second},
		"a deadline":                     {scripts: []script{{roleChunk, "9.5s", hiChunk}, thinks}, timeout: 10 * time.Second, after: 9 * time.Second},
		"a later one floods":             {scripts: []script{stalls, {flood, "1h"}}, after: time.Second},
		"the only one floods":            {scripts: []script{{flood, "1m", hiChunk}}},
		"a GET may be a subscription":    {scripts: []script{stalls, quick}, method: "GET"},
		"unless it is asked for":         {scripts: []script{stalls, quick}, method: "GET", settings: Settings{FirstEvent: Safe}, winner: 1, after: 1100 * time.Millisecond},
		"it is turned off":               {scripts: []script{stalls, quick}, settings: Settings{RaceBody: -1}},
		"lines of JSON":                  {scripts: []script{{"\n", `{"error":"busy"}`}, {"\r\n", "10ms", `{"response":"Hi"}` + "\n", "1s"}}, header: http.Header{"Content-Type": {"application/x-ndjson"}}, winner: 1, after: 10 * time.Millisecond},
		"compressed":                     {scripts: []script{{zip[0], "5m"}, {zip[0], "10ms", zip[1], "1s"}}, header: http.Header{"Content-Encoding": {"gzip"}}, winner: 1, after: 1010 * time.Millisecond},
		"an encoding that we can't read": {scripts: []script{{"5m", "a"}, {"10ms", "b", "1s"}}, header: http.Header{"Content-Encoding": {"br"}}, winner: 1, after: 1010 * time.Millisecond},
	} {
		t.Run(situation, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				header := http.Header{"Content-Type": {"text/event-stream; charset=utf-8"}}
				for name, values := range c.header {
					header[name] = values
				}
				base, open := streaming(header, c.scripts...)
				c.settings.Hedging = hedging.Settings{Delay: time.Second}
				client, _ := newClient(t, base, c.settings)
				client.Timeout = c.timeout
				req := request(WithRepeatable(t.Context(), true), t, http.MethodPost, shop, nil)
				if c.method != "" {
					req.Method = c.method
				}
				began := time.Now()
				resp, err := client.Do(req)
				if err != nil {
					t.Fatal(err)
				}
				defer resp.Body.Close()
				if synctest.Wait(); time.Since(began) != c.after || open.Load() > 1 {
					t.Errorf("the response came after %v, want %v; %d streams are open", time.Since(began), c.after, open.Load())
				}
				if got, err := io.ReadAll(resp.Body); string(got) != c.scripts[c.winner].text() || err != nil {
					t.Errorf("got %.200q, %v", got, err)
				}
			})
		})
	}
}

func TestAStreamOnASocketIsRacedAndItsLoserCancelled(t *testing.T) {
	bothProtocols(t, func(t *testing.T, major int) {
		opens := func(rest http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				w.Header().Set("Trailer", "Tokens")
				_, _ = io.WriteString(w, roleChunk)
				w.(http.Flusher).Flush()
				rest(w, r)
				w.Header().Set("Tokens", "1")
			}
		}
		s := newServer(t, major, inTurn(opens(stall), opens(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, hiChunk) })))
		client, _ := newClient(t, s.base, Settings{Hedging: eager, Repeatable: isUnsafe})
		resp, err := client.Post(s.URL, "", strings.NewReader("prompt"))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(resp.Body)
		if err = errors.Join(err, resp.Body.Close()); string(got) != roleChunk+hiChunk || err != nil || resp.Trailer.Get("Tokens") != "1" {
			t.Errorf("got %q, %v, %v", got, resp.Trailer, err)
		}
	})
}

func TestObserveIsToldOfTheFirstRealEventOfAStreamThatIsSentOnce(t *testing.T) {
	for last, failed := range map[string]bool{hiChunk: false, overload: true} {
		synctest.Test(t, func(t *testing.T) {
			seen := make(chan Attempt, 1)
			base, _ := streaming(http.Header{"Content-Type": {"text/event-stream"}}, script{roleChunk, "3s", last, "1s"})
			client, _ := newClient(t, base, Settings{Service: "http://model", Replicas: []string{"http://a"}, Observe: func(a Attempt) { seen <- a }})
			began := time.Now()
			resp, err := client.Post("http://model", "", strings.NewReader(readCallText))
			if err != nil || time.Since(began) > 0 {
				t.Fatalf("%v after %v", err, time.Since(began))
			}
			defer resp.Body.Close()
			got, _ := io.ReadAll(resp.Body)
			if a := <-seen; a.Took != 3*time.Second || a.Failed != failed || a.Kind != "POST / rpc:eth_call" || string(got) != roleChunk+last {
				t.Errorf("saw %+v, and got %q", a, got)
			}
		})
	}
}
