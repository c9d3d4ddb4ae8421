package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/block/blockfile"
)

type classifyCommand struct {
	blockFiles
	Shards *int   `placeholder:"N" help:"How many shards each block is split over, up to 1000 (default 20)."`
	URL    string `placeholder:"URL" help:"A running aggregator. Without it, three nodes run in this process."`
}

func (c *classifyCommand) Run(ctx context.Context, std *streams) error {
	if err := c.settleFiles(); err != nil {
		return badInput(err)
	}
	connect := c.startCluster
	if c.URL != "" {
		connect = c.dial
	}
	target, err := connect(ctx)
	if err != nil {
		return err
	}
	defer target.close()

	total, err := classifyInOrder(ctx, target, std, func(yield func(blockfile.Row) bool) { c.readRows(std, yield) })
	if err != nil {
		return err
	}
	if total.blocks > 0 || total.bad.printed == 0 {
		fmt.Fprintln(std.err, total.summary(c.Transactions != ""))
	}
	if total.withBlobs > 0 {
		fmt.Fprintf(std.err, "The blobs of %s were not scanned: a block holds only their hashes.\n", countOf(total.withBlobs, "block"))
	}
	return total.bad.sumUp("")
}

// classifier is where blocks go. It gives a whole answer or an error.
type classifier struct {
	complete func(context.Context, *block.Block) (*fanout.Result, error)
	close    func()
	inFlight int // how many blocks it takes at once
}

func (c *classifyCommand) startCluster(ctx context.Context) (*classifier, error) {
	flags := clusterFlags{Shards: fanout.DefaultShards}
	if c.Shards != nil {
		flags.Shards = *c.Shards
	}
	a, err := flags.start(ctx, aggregator.Options{})
	if err != nil {
		return nil, err
	}
	// Nodes that share this process are slow together, so a hedge or a clever choice would only add work.
	settings := a.Defaults()
	settings.Policy.Hedge, settings.Policy.Balance = nil, "round_robin"
	if err := a.Configure(settings); err != nil {
		a.Close()
		return nil, err
	}
	// Enough calls at once to fill the batches to each node; more would only queue.
	const calls, mostBlocks = 8192, 256
	return &classifier{complete: a.Complete, close: a.Close, inFlight: min(mostBlocks, calls/flags.Shards)}, nil
}

func (c *classifyCommand) dial(ctx context.Context) (*classifier, error) {
	client, err := api.NewClient(c.URL)
	if err != nil {
		return nil, badInput(err)
	}
	if err := c.checkShards(ctx, client); err != nil {
		client.Close()
		return nil, err
	}
	complete := func(ctx context.Context, b *block.Block) (*fanout.Result, error) {
		result, err := client.Complete(ctx, b)
		if status, ok := errors.AsType[*api.StatusError](err); ok && status.Code == http.StatusRequestEntityTooLarge {
			return nil, fmt.Errorf("the server refused it: %w", block.ErrTooLarge)
		}
		return result, err
	}
	const connections = 32 // a service has other callers too
	return &classifier{complete: complete, close: client.Close, inFlight: connections}, nil
}

// checkShards refuses a --shards that a running aggregator would not honour.
func (c *classifyCommand) checkShards(ctx context.Context, client *api.Client) error {
	if c.Shards == nil {
		return nil
	}
	status, err := client.Status(ctx)
	if err != nil {
		return err
	}
	if shards := status.Settings.Cluster.Shards; shards != *c.Shards {
		return badInput(fmt.Errorf("--shards is %d, but the aggregator at --url has %d; leave it out, or set it on `serve`",
			*c.Shards, shards))
	}
	return nil
}
