package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// healthCommand is the health check of an image that has no shell and no curl.
type healthCommand struct {
	Address string        `arg:"" optional:"" default:"127.0.0.1:8080" help:"The --listen of serve, or the --metrics of validator, consume or proxy (default ${default})."`
	Timeout time.Duration `default:"5s" help:"How long to wait for the answer."`
}

func (c *healthCommand) Run(ctx context.Context, std *streams) error {
	base := strings.TrimSuffix(c.Address, "/")
	if checkAddress("", base) == nil && !strings.Contains(base, "://") {
		base = "http://" + base
	}
	target, err := url.Parse(base)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return badInput(fmt.Errorf("%.80q is not an address such as 127.0.0.1:8080", c.Address))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.JoinPath("healthz").String(), nil)
	if err != nil {
		return badInput(err)
	}
	// A transport of its own ignores the proxy variables that Docker hands to containers.
	client := http.Client{Timeout: c.Timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1000)) // the status will do without it
		return fmt.Errorf("%s answered %s: %s", target.Host, response.Status, strings.TrimSpace(string(reason)))
	}
	_, err = fmt.Fprintln(std.out, "healthy")
	return err
}
