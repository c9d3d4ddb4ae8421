package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/backends"
)

// drainTimeout is how long a node that is told to stop keeps answering what it has.
const drainTimeout = 5 * time.Second

type validatorCommand struct {
	Listen  string   `required:"" placeholder:"ADDR" help:"Where to listen for aggregators and other nodes."`
	Peers   []string `placeholder:"ADDR" help:"The nodes that tie cancels may go to, spelt as in the aggregator's --nodes. Without them, any on loopback."`
	Lab     bool     `help:"Let an aggregator change the settings and inject chaos."`
	Metrics string   `placeholder:"ADDR" help:"Where to serve /metrics and /healthz."`
}

func (c *validatorCommand) Run(ctx context.Context, std *streams) error {
	for _, peer := range trimmed(c.Peers) {
		if err := checkAddress("--peers", peer); err != nil {
			return err
		}
	}
	log := std.log()
	listener, err := listen("--listen", c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	node, err := backends.NewNode(backends.NodeOptions{Lab: c.Lab, Peers: c.Peers, Log: log})
	if err != nil {
		return err
	}
	registry := api.NewRegistry()
	node.Register(registry)
	log.Info("validating", "address", listener.Addr().String(), "lab", c.Lab)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return node.Serve(listener) })
	group.Go(func() error { return serveMetrics(ctx, c.Metrics, registry, ctx.Err) })
	<-ctx.Done()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	node.Drain(draining)
	node.Close()
	return group.Wait()
}
