package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/block/blockfile"
	"github.com/taillight/taillight/internal/clock"
)

const (
	// An attended lease is short, so that a run which is killed frees the lab soon.
	leaseTerm  = clock.Duration(5 * time.Second)
	renewEvery = time.Second

	controlTimeout = 10 * time.Second
)

// Lease is an experiment's hold on a lab. It renews itself until Release.
type Lease struct {
	client *Client
	id     string
	stop   context.CancelFunc
}

// Acquire takes the lab, and leaves its settings as they are. It fails with a
// StatusError: 403 if the target is no lab, 409 if another experiment holds it.
func (c *Client) Acquire(ctx context.Context, holder string) (*Lease, error) {
	return c.AcquireOn(ctx, Terms{Holder: holder})
}

// AcquireOn is Acquire with more terms.
func (c *Client) AcquireOn(ctx context.Context, terms Terms) (*Lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	terms.For = leaseTerm
	// A caller who gives up still waits a moment for the answer, or a lease could be left with nobody to release it.
	kept, stop := context.WithCancel(context.WithoutCancel(ctx))
	answered := context.AfterFunc(ctx, func() { time.AfterFunc(renewEvery, stop) })
	id, err := c.lab(kept, http.MethodPost, "", terms)
	if err != nil {
		answered()
		stop()
		return nil, cmp.Or(ctx.Err(), err)
	}
	l := &Lease{client: c, id: id, stop: stop}
	if !answered() {
		return nil, errors.Join(ctx.Err(), l.Release())
	}
	go l.keep(kept)
	return l, nil
}

// Leave puts settings in force for a time, with nobody attending to them. With nil, it
// ends such a lease instead.
func (c *Client) Leave(ctx context.Context, holder string, settings *fanout.Settings, term time.Duration) error {
	id, err := c.lab(ctx, http.MethodPost, "", Terms{Holder: holder, For: clock.Duration(term), Unattended: true, Settings: settings})
	if err == nil && settings == nil {
		_, err = c.lab(ctx, http.MethodDelete, "/"+id, Terms{})
	}
	return err
}

func (l *Lease) keep(ctx context.Context) {
	for clock.Sleep(ctx, renewEvery) {
		// If renewals keep failing, the lease expires and the next request says so.
		if _, err := l.client.lab(ctx, http.MethodPut, "/"+l.id, Terms{For: leaseTerm}); LeaseEnded(err) {
			return
		}
	}
}

// LeaseEnded reports whether an error says that the lease has expired or was released.
func LeaseEnded(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == http.StatusGone
}

// Configure puts settings in force. Time windows of faults, learning and the Measured
// tally all start afresh.
func (l *Lease) Configure(ctx context.Context, settings fanout.Settings) error {
	_, err := l.client.lab(ctx, http.MethodPut, "/"+l.id, Terms{For: leaseTerm, Settings: &settings})
	return err
}

// Classify sends lab traffic, which is never stored or rechecked. The query needs its Lab mark.
func (l *Lease) Classify(ctx context.Context, block []byte, q aggregator.Query) (*fanout.Result, error) {
	// An experiment measures time, so any block will do as its load.
	return l.client.send(ctx, block, parameters{Query: q, reading: blockfile.Options{AllowUnchecked: true}, lease: l.id})
}

// Release gives the lab its defaults back. If it fails, the lease expires by itself.
func (l *Lease) Release() error {
	l.stop()
	_, err := l.client.lab(context.Background(), http.MethodDelete, "/"+l.id, Terms{})
	return err
}

func (c *Client) lab(ctx context.Context, method, path string, terms Terms) (id string, err error) {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	body, err := json.Marshal(terms)
	if err != nil {
		return "", err
	}
	granted, err := call[grant](ctx, c, method, "/v1/lab/leases"+path, body)
	if err != nil {
		return "", err
	}
	return granted.ID, nil
}
