package httphedge

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync/atomic"
)

// replica is what the hedger learns about. It stays the same when only its headers change.
type replica struct{ atomic.Pointer[endpoint] }

// String names the replica in Stats.
func (r *replica) String() string { return r.Load().host }

// place tells replicas apart.
type place struct {
	origin
	base, query string
}

func (e *endpoint) place() place { return place{e.origin, e.base, e.query} }

// maxFormer replicas are remembered after they have left, besides those of the first list.
const maxFormer = 1024

// directory says which URLs mean the service. A new list of replicas makes a new directory.
type directory struct {
	scheme   string
	replicas map[place]*replica
	list     []*endpoint
	// A program goes on using the base URL that it began with, even when that replica has left.
	first, former []*endpoint
	byOrigin      map[origin][]*endpoint // the longest base path comes first
}

// find returns the endpoint that a URL lies below, or nil.
func (d *directory) find(u url.URL) *endpoint {
	keepEscapes(&u)
	for _, e := range d.byOrigin[originOf(&u)] {
		if e.base == "" {
			return e
		}
		if _, ok := e.below(u.EscapedPath()); ok {
			return e
		}
	}
	return nil
}

// confines reports whether a request may hold a credential that can be neither shared nor removed.
func (d *directory) confines(u *url.URL, addressed *endpoint) bool {
	return u.RawQuery != "" && !addressed.service &&
		slices.ContainsFunc(d.list, func(e *endpoint) bool { return !addressed.sharesWith(e) }) && addressed.mayHoldCredentials(u.RawQuery)
}

// SetReplicas changes the list of replicas, which are written as in Settings.Replicas. All
// that is known of those that stay is kept, and requests that are running finish. A request
// that is addressed to a replica which has left goes to the present ones, if it is repeatable.
//
// With an empty list, requests fail with hedging.ErrNoReplicas until the next list.
// After an error, the old list stays.
func (t *Transport) SetReplicas(urls ...string) error { return t.setReplicas(urls, nil) }

// SetEndpoints is SetReplicas for replicas that have headers of their own.
func (t *Transport) SetEndpoints(endpoints ...Endpoint) error { return t.setReplicas(nil, endpoints) }

func (t *Transport) setReplicas(urls []string, endpoints []Endpoint) error {
	t.changing.Lock()
	defer t.changing.Unlock()
	old := t.directory.Load()
	if old == nil {
		old = &directory{}
	}
	list, err := t.parseList(urls, endpoints, old.scheme)
	if err != nil {
		return err
	}

	d := &directory{scheme: old.scheme, list: list, first: old.first, replicas: map[place]*replica{}, byOrigin: map[origin][]*endpoint{}}
	if len(d.first) == 0 && len(list) > 0 {
		d.first, d.scheme = list, list[0].scheme
	}
	replicas := make([]*replica, len(list))
	for i, e := range list {
		if replicas[i] = old.replicas[e.place()]; replicas[i] == nil {
			replicas[i] = new(replica)
		}
		replicas[i].Store(e)
		d.replicas[e.place()] = replicas[i]
	}
	for at, r := range old.replicas {
		if d.replicas[at] == nil {
			d.former = append(d.former, r.Load())
		}
	}
	for _, e := range old.former {
		if d.replicas[e.place()] == nil && len(d.former) < maxFormer {
			d.former = append(d.former, e)
		}
	}
	for _, e := range slices.Concat([]*endpoint{t.service}, list, d.former, d.first) {
		if e != nil {
			d.byOrigin[e.origin] = append(d.byOrigin[e.origin], e)
		}
	}
	for _, same := range d.byOrigin {
		slices.SortStableFunc(same, func(a, b *endpoint) int { return len(b.base) - len(a.base) })
	}
	t.directory.Store(d)
	t.hedger.SetReplicas(replicas...)
	return nil
}

// parseList names a bad replica by its index, since a URL may hold a password or a key.
func (t *Transport) parseList(urls []string, endpoints []Endpoint, scheme string) ([]*endpoint, error) {
	var list []*endpoint
	var problems []error
	seen := map[place]bool{}
	add := func(field string, i int, given Endpoint) {
		e, err := parseEndpoint(given)
		switch {
		case err != nil:
		case seen[e.place()]:
			err = fmt.Errorf("(%s) is listed twice", e.host)
		case scheme != "" && e.scheme != scheme:
			err = fmt.Errorf("(%s) must use %s like the first, or a request meant for TLS could travel without", e.host, scheme)
		case t.service != nil && t.service.scheme == "https" && e.scheme != "https":
			err = fmt.Errorf("(%s) must use https like Service, or a request meant for TLS would travel without", e.host)
		default:
			list, scheme, seen[e.place()] = append(list, e), e.scheme, true
			return
		}
		problems = append(problems, fmt.Errorf("httphedge: %s[%d] %w", field, i, err))
	}
	for i, u := range urls {
		add("Replicas", i, Endpoint{URL: u})
	}
	for i, e := range endpoints {
		add("Endpoints", i, e)
	}
	return list, errors.Join(problems...)
}

// parseService returns nil for no name.
func parseService(name string) (*endpoint, error) {
	if name == "" {
		return nil, nil
	}
	e, err := parseEndpoint(Endpoint{URL: name})
	if err != nil || e.own != "" {
		return nil, errors.New("httphedge: Service must be only a scheme and a host, such as http://catalog")
	}
	e.service = true
	return e, nil
}
