package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// maxReplyBytes leaves room for the timeline of a thousand shards.
const maxReplyBytes = 8 << 20

// Client talks to one aggregator. It is safe for concurrent use.
type Client struct {
	base string
	http *http.Client
}

// StatusError is a reply other than 200. A 503 is also aggregator.ErrRefused.
type StatusError struct {
	Code    int
	Message string
}

func (e *StatusError) Error() string { return e.Message }

// Is implements the contract of errors.Is.
func (e *StatusError) Is(target error) bool {
	return target == aggregator.ErrRefused && e.Code == http.StatusServiceUnavailable
}

// NewClient returns a client of the aggregator at a URL, or at a bare host and port.
func NewClient(address string) (*Client, error) {
	base := address
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("%.80q is not a URL such as http://127.0.0.1:8080", address)
	}
	return &Client{base: strings.TrimRight(base, "/"), http: &http.Client{Transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		// Open-loop load has as many requests in flight as the tail demands. A smaller
		// pool would close connections, and measure the opening of new ones.
		MaxIdleConnsPerHost: maxConnections,
		IdleConnTimeout:     idleTimeout / 2,
		DisableCompression:  true,
	}}}, nil
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Classify sends one block's JSON.
func (c *Client) Classify(ctx context.Context, text []byte, q aggregator.Query) (*fanout.Result, error) {
	return c.send(ctx, text, parameters{Query: q})
}

func (c *Client) send(ctx context.Context, text []byte, p parameters) (*fanout.Result, error) {
	result, err := call[fanout.Result](ctx, c, http.MethodPost, "/v1/classify?"+p.encode(), text)
	if err == nil && (result.Shards.Total == 0 || result.Partial != (len(result.Shards.Missing) > 0)) {
		return nil, fmt.Errorf("the reply of %s is no classification", c.base)
	}
	return result, err
}

// Complete is like aggregator.Aggregator.Complete: it never returns a partial answer.
// The block has been accepted by a reader, so the server is told to accept it as it is.
func (c *Client) Complete(ctx context.Context, b *block.Block) (*fanout.Result, error) {
	text := b.AppendJSON(nil)
	if len(text) > block.MaxBytes {
		return nil, fmt.Errorf("with its payloads in hex, %w", block.ErrTooLarge)
	}
	asked := parameters{Query: aggregator.Query{Patient: true}, reading: blockfile.Options{AllowUnchecked: b.Unlisted > 0}}
	return aggregator.RetryUntilComplete(ctx, func() (*fanout.Result, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout+fanout.PatientDeadline)
		defer cancel()
		return c.send(ctx, text, asked)
	})
}

// Status takes a look inside the aggregator.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	return call[Status](ctx, c, http.MethodGet, "/v1/status", nil)
}

// Post sends nothing to a path of the lab's page, and waits as long as ctx lasts for its JSON.
func Post[Reply any](ctx context.Context, c *Client, path string) (*Reply, error) {
	return call[Reply](ctx, c, http.MethodPost, path, nil)
}

func call[Reply any](ctx context.Context, c *Client, method, path string, body []byte) (*Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		said := failure{Error: fmt.Sprintf("%s answered %s; is it a Taillight aggregator?", request.URL.Host, response.Status)}
		_ = json.Unmarshal(text, &said) // if the body is not ours, the guess stands
		return nil, &StatusError{response.StatusCode, said.Error}
	}
	reply := new(Reply)
	if err := json.Unmarshal(text, reply); err != nil {
		return nil, fmt.Errorf("the reply of %s is not Taillight's: %w", request.URL.Host, err)
	}
	return reply, nil
}
