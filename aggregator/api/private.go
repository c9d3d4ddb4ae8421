package api

import (
	"context"
	"net"

	"github.com/taillight/taillight/aggregator"
)

// Private is a whole lab inside this process: nodes, an aggregator and its API, all on
// loopback ports.
type Private struct {
	URL        string
	Aggregator *aggregator.Aggregator
	stop       context.CancelFunc
	served     chan struct{}
}

// StartPrivate starts a lab with this many nodes, and returns when it can classify.
func StartPrivate(ctx context.Context, nodes int) (*Private, error) {
	a, err := aggregator.New(aggregator.Options{LocalNodes: nodes, Lab: true})
	if err != nil {
		return nil, err
	}
	var listener net.Listener
	if err = a.Await(ctx); err == nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &Private{URL: "http://" + listener.Addr().String(), Aggregator: a, stop: stop, served: make(chan struct{})}
	go func() {
		defer close(p.served)
		_ = NewServer(a, Options{Lab: true}).Serve(ctx, listener) // its clients see any failure
	}()
	return p, nil
}

// Close stops the lab. Close its clients first, or it waits for their unused connections.
func (p *Private) Close() {
	p.stop()
	<-p.served
	p.Aggregator.Close()
}
