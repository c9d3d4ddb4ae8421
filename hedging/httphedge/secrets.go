package httphedge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/taillight/taillight/hedging/internal/gate"
)

// This file keeps what is one replica's own from the other replicas, and from the caller.

var (
	// A query also holds the question, so its names are read more closely than those of headers.
	// These are credentials.
	credentialParameter = regexp.MustCompile(`(?i)secret|passw|signature|credential|jwt|^(x.?)?(o?auth|authorization|sig|pwd|token|key)$|` +
		`(access|api|app|auth|bearer|client|license|private|refresh|security|session|subscription|^id).?(token|key|key.?id)$`)
	// These may be credentials, unless they are known to select a part of a list.
	doubtfulParameter = regexp.MustCompile(`(?i)(token|key|auth|session.?(id)?|cookie)$`)
	listingParameter  = regexp.MustCompile(`(?i)page|paging|next|continuation|cursor|start|sort|order|partition|idempotency`)
)

// removeCredentials takes from a request those that were meant for e.
func (e *endpoint) removeCredentials(req *http.Request) {
	req.URL.User = nil
	req.URL.RawQuery = withoutParameters(req.URL.RawQuery, credentialParameter.MatchString)
	maps.DeleteFunc(req.Header, func(name string, _ []string) bool {
		return e.header[http.CanonicalHeaderKey(name)] != nil || gate.IsCredential(name)
	})
}

// mayHoldCredentials reports whether a query that is addressed to e has a parameter such as
// user_token. Another provider must not see it, and without it may answer another question.
func (e *endpoint) mayHoldCredentials(query string) bool {
	return query != withoutParameters(query, func(name string) bool {
		return doubtfulParameter.MatchString(name) && !credentialParameter.MatchString(name) && !listingParameter.MatchString(name) && !e.hasParameter(name)
	})
}

// keyLike matches text that is no short word or version, such as "rpc" or "v3".
var keyLike = regexp.MustCompile(`^(\S{16,}|[\w.~%+=-]{8,})$`)

func isKeyLike(text string) bool {
	return keyLike.MatchString(text) && (len(text) >= 16 || strings.ContainsAny(text, "0123456789") || text != strings.ToLower(text))
}

// findSecrets returns every spelling of the parts of e that may be keys, the longest first.
func (e *endpoint) findSecrets(password string) []string {
	const shortestSecret, shortestSecretPath = 4, 12
	found := []string{password}
	if len(e.base) >= shortestSecretPath {
		found = append(found, e.base[1:])
	}
	for segment := range strings.SplitSeq(e.base, "/") {
		if isKeyLike(segment) {
			found = append(found, segment)
		}
	}
	for parameter := range strings.SplitSeq(e.query, "&") {
		name, value, hasValue := strings.Cut(parameter, "=")
		if !hasValue {
			value = name
		}
		if gate.IsCredential(name) || credentialParameter.MatchString(name) || isKeyLike(value) {
			found = append(found, value)
		}
	}
	for name, values := range e.header {
		for _, value := range values {
			value = value[strings.LastIndexByte(value, ' ')+1:] // after a scheme such as Bearer
			if gate.IsCredential(name) || isKeyLike(value) && !strings.Contains(value, "/") {
				found = append(found, value)
			}
		}
	}
	for _, secret := range found {
		plain, _ := url.PathUnescape(secret)
		found = append(found, plain, url.QueryEscape(secret), url.QueryEscape(plain), url.PathEscape(plain))
	}
	found = slices.DeleteFunc(found, func(secret string) bool { return len(secret) < shortestSecret })
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(found)
}

// mask replaces e's secrets in a text.
func (e *endpoint) mask(text string) string {
	for _, secret := range e.secrets {
		text = strings.ReplaceAll(text, secret, "hidden")
	}
	return text
}

// disguise makes a replica's response look as if it came from where the caller's request
// was addressed. Otherwise an http.Client would drop Authorization when it follows a
// redirect to the replica, and would send its keys and cookies to another one.
type disguise struct {
	replica, addressed *endpoint
	sent               *url.URL
	// front is the scheme and host of a proxy for which the request is made, and aliases
	// holds all hosts that the request named. A replica builds its links from them.
	front   origin
	aliases string
}

// disguise returns that of an attempt. Behind a load balancer it has no replica, and changes nothing.
// It reads the caller's request.
func (x *exchange) disguise(r *result) disguise {
	req, d := x.req, disguise{replica: r.to, addressed: x.addressed, sent: &r.url}
	if d.replica == nil || d.replica.own == "" && d.addressed.own == "" {
		return d
	}
	hosts := req.Header["X-Forwarded-Host"]
	if len(hosts) > 0 {
		host, _, _ := strings.Cut(hosts[0], ",")
		scheme, _, _ := strings.Cut(req.Header.Get("X-Forwarded-Proto"), ",")
		d.front = origin{cmp.Or(scheme, "http"), host}
	}
	if req.Host != req.URL.Host {
		hosts = append(slices.Clip(hosts), req.Host)
	}
	d.aliases = strings.ToLower(strings.Join(slices.Concat(hosts, req.Header["Forwarded"]), " "))
	return d
}

func (d disguise) differs() bool { return d.replica != nil && d.replica.own != d.addressed.own }

// watchHints covers responses such as 103 Early Hints, which a trace shows to the caller.
func (d disguise) watchHints(ctx context.Context) context.Context {
	if trace := httptrace.ContextClientTrace(ctx); trace == nil || trace.Got1xxResponse == nil {
		return ctx
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
		d.coverHeader(http.Header(h))
		return nil
	}})
}

// cover changes a response to req, the caller's request.
func (d disguise) cover(resp *http.Response, req *http.Request) {
	if d.replica == nil {
		return
	}
	if d.replica.own != "" {
		resp.Request = req
	}
	d.coverHeader(resp.Header)
}

// reference finds the URLs, paths and queries in a header such as Link, Refresh or Set-Cookie.
var reference = regexp.MustCompile(`(^|[\s<"'=,;(])(?:https?:)?/[^\s<>"',;]*|\?[^\s<>"',;]+`)

func (d disguise) coverHeader(h http.Header) {
	e := d.replica
	for _, name := range [...]string{"Location", "Content-Location"} {
		for i, value := range h[name] {
			h[name][i] = d.move(value, true)
		}
	}
	if !d.differs() {
		return
	}
	if !d.addressed.sharesWith(e) {
		delete(h, "Set-Cookie")
	}
	for name, values := range h {
		if name == "Content-Length" || name == "Content-Range" {
			continue // their numbers may happen to hold a short key, and the body needs them
		}
		for i, value := range values {
			mentioned := name == "Link" || e.base != "" && strings.Contains(value, e.base) || e.query != "" && strings.Contains(value, "?")
			if mentioned && name != "Location" && name != "Content-Location" {
				value = reference.ReplaceAllStringFunc(value, func(found string) string {
					start := strings.IndexAny(found, "h/?")
					return found[:start] + d.move(found[start:], false)
				})
			}
			if e.base != "" && strings.Contains(value, "%2F") { // as in a redirect to /login?next=…
				value = strings.ReplaceAll(value, url.QueryEscape(e.base+"/"), url.QueryEscape(d.addressed.base+"/"))
			}
			values[i] = e.mask(value)
		}
	}
}

// move changes a reference to the replica into one to the caller's address. A location is
// followed by http.Client or by a proxy, and becomes absolute. Any other keeps its form.
func (d disguise) move(text string, location bool) string {
	e := d.replica
	given, err := url.Parse(text)
	if err != nil || given.Host == "" && e.own == "" && d.addressed.own == "" {
		return text
	}
	keepEscapes(given)
	u := d.sent.ResolveReference(given)
	own := originOf(u) == e.origin || u.Scheme == e.scheme && strings.EqualFold(u.Host, e.virtualHost)
	if !own && (u.Host == "" || !strings.Contains(d.aliases, strings.ToLower(u.Hostname()))) {
		return text
	}
	shown := origin{u.Scheme, u.Host}
	if _, below := e.below(u.EscapedPath()); below {
		u.User = nil
		if d.addressed.move(u, e); own {
			shown = origin{u.Scheme, u.Host}
		}
		if own && !location {
			shown = cmp.Or(d.front, shown)
		}
	} else {
		u.RawQuery = withoutParameters(u.RawQuery, e.hasParameter)
	}
	if !location && given.Host == "" && !strings.HasPrefix(u.Path, "//") {
		shown = origin{}
	}
	u.Scheme, u.Host = shown.scheme, shown.address
	return u.String()
}

// redact removes the base path and query from the text of an error. Those of net/http
// name only the host, but middleware often adds the URL. A nil endpoint has none.
func (e *endpoint) redact(err error) error {
	if e == nil {
		return err
	}
	text := err.Error()
	for _, secret := range []string{e.base, e.query} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	if text = e.mask(text); text == err.Error() {
		return err
	}
	return redactedError{text, err}
}

type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

// Timeout is here because url.Error asks its direct cause.
func (e redactedError) Timeout() bool {
	var cause interface{ Timeout() bool }
	return errors.As(e.cause, &cause) && cause.Timeout()
}
