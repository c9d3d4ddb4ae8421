package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/taillight/taillight/hedging/httphedge"
)

const lookupTimeout = 10 * time.Second

// name keeps a transport's replicas equal to the addresses of a host name.
type name struct {
	options   Options
	url       *url.URL
	header    http.Header
	transport *httphedge.Transport
	addresses []netip.Addr
}

func newName(options Options, transport *httphedge.Transport) (*name, error) {
	u, err := url.Parse(options.Resolve.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the name to resolve must be a URL such as http://catalog.internal:8080")
	}
	if options.Lookup == nil {
		options.Lookup = net.DefaultResolver.LookupNetIP
	}
	n := &name{options: options, url: u, header: http.Header{}, transport: transport}
	if !options.PreserveHost {
		n.header.Set("Host", u.Host)
	}
	maps.Copy(n.header, options.Resolve.Header)
	return n, nil
}

// resolve looks the name up once. If the resolver cannot be reached, the list stays. If it says
// that there is no such name, the list is emptied, since other servers may get those addresses.
func (n *name) resolve(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, err := n.options.Lookup(ctx, "ip", n.url.Hostname())
	if dns, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !dns.IsNotFound) {
		return fmt.Errorf("cannot resolve %s: %w", n.url.Hostname(), err)
	}
	if addresses := oneFamily(found); !slices.Equal(addresses, n.addresses) {
		endpoints := make([]httphedge.Endpoint, len(addresses))
		for i, address := range addresses {
			u := *n.url
			u.Host = net.JoinHostPort(address.String(), Port(n.url))
			endpoints[i] = httphedge.Endpoint{URL: u.String(), Header: n.header}
		}
		if err := n.transport.SetEndpoints(endpoints...); err != nil {
			return err
		}
		n.addresses = addresses
		n.options.Log.Info("resolved", "name", n.url.Hostname(), "replicas", addresses)
	}
	if len(n.addresses) == 0 {
		return fmt.Errorf("%s has no address", n.url.Hostname())
	}
	return nil
}

// Port returns the port that a replica's URL states, or else that of its scheme.
func Port(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

// oneFamily prefers IPv4, so that a server with both kinds of address is not taken for two replicas.
func oneFamily(found []netip.Addr) []netip.Addr {
	for i := range found {
		found[i] = found[i].Unmap()
	}
	if slices.ContainsFunc(found, netip.Addr.Is4) {
		found = slices.DeleteFunc(found, netip.Addr.Is6)
	}
	slices.SortFunc(found, netip.Addr.Compare)
	return slices.Compact(found)
}

// refresh resolves the name again.
func (n *name) refresh(ctx context.Context) {
	if err := n.resolve(ctx); err != nil && ctx.Err() == nil {
		n.options.Log.Warn("the lookup failed", "error", err, "replicas", len(n.addresses))
	}
}
