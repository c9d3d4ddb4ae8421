package httphedge

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Endpoint is a replica with headers of its own.
type Endpoint struct {
	// URL is written as in Settings.Replicas.
	URL string
	// Header is set on every request to this replica, and is sent to no other. It may include Host.
	Header http.Header
}

// endpoint is a parsed Endpoint. It never changes.
type endpoint struct {
	origin
	host        string // as it was written
	root        string // the escaped path as it was written
	base        string // the same without a final slash
	query       string
	parameters  []string // the names in query
	header      http.Header
	virtualHost string
	// own is all of the above but the address. Replicas with the same own share their credentials.
	own string
	// secrets are the parts of own that must not show in a response or an error.
	secrets []string
	// service marks Settings.Service, which is a name for all replicas and not one of them.
	service bool
}

// origin is a scheme and a host, in a form that can be compared.
type origin struct{ scheme, address string }

func originOf(u *url.URL) origin {
	defaultPort := ":80"
	if u.Scheme == "https" {
		defaultPort = ":443"
	}
	return origin{u.Scheme, strings.ToLower(strings.TrimSuffix(u.Host, defaultPort))}
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// parseEndpoint returns errors that are the rest of a sentence. They never repeat
// the URL or a header, since either may hold a key.
func parseEndpoint(given Endpoint) (*endpoint, error) {
	u, err := url.Parse(given.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.RawQuery, " ") {
		return nil, errors.New("must be a URL such as http://10.0.0.7:8080")
	}
	keepEscapes(u)
	e := &endpoint{origin: originOf(u), host: u.Host, root: u.EscapedPath(), query: u.RawQuery, header: http.Header{}}
	e.base = strings.TrimRight(e.root, "/")
	for name, values := range given.Header {
		if !headerName.MatchString(name) || strings.ContainsFunc(strings.Join(values, ""), isControl) {
			return nil, errors.New("has a header with a bad name, or with a control character such as a line break in its value")
		}
		for _, value := range values {
			e.header.Add(name, value)
		}
	}
	for parameter := range strings.FieldsFuncSeq(e.query, func(c rune) bool { return c == '&' }) {
		e.parameters = append(e.parameters, parameterName(parameter))
	}
	password, _ := u.User.Password()
	if u.User != nil && e.header.Get("Authorization") == "" {
		e.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	if e.base != "" || e.query != "" || len(e.header) > 0 {
		e.own = fmt.Sprintf("%q %q %q", e.base, e.query, e.header)
	}
	e.virtualHost = e.header.Get("Host")
	e.header.Del("Host")
	e.secrets = e.findSecrets(password)
	return e, nil
}

func isControl(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }

// below returns the part of an escaped path that follows the base path, if the path is below that.
func (e *endpoint) below(path string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, e.base)
	return rest, ok && (e.base == "" || rest == "" || rest[0] == '/')
}

// sharesWith reports whether the credentials of a request that was addressed to e may go to other.
func (e *endpoint) sharesWith(other *endpoint) bool {
	return e.service || e.own == other.own || e.origin == other.origin && e.base == other.base
}

// readdress changes a request that was addressed to from, so that it goes to e.
// A Host header that the caller chose or signed stays.
func (e *endpoint) readdress(req *http.Request, from *endpoint) {
	if !from.sharesWith(e) {
		from.removeCredentials(req)
	}
	switch {
	case e.virtualHost != "":
		req.Host = e.virtualHost
	case isSigned(req, "Host") && req.Header["X-Forwarded-Host"] == nil: // a proxy has already changed it
		req.Host = cmp.Or(req.Host, req.URL.Host)
	case req.Host == req.URL.Host:
		req.Host = e.host
	}
	e.move(req.URL, from)
	if e.query != "" {
		req.URL.RawQuery = strings.TrimPrefix(withoutParameters(req.URL.RawQuery, e.hasParameter)+"&"+e.query, "&")
	}
	for name, values := range e.header {
		req.Header[name] = slices.Clone(values)
	}
}

// move changes a URL that lies below from into the same one below e, without from's query.
func (e *endpoint) move(u *url.URL, from *endpoint) {
	if u.Scheme, u.Host = e.scheme, e.host; from.query != "" {
		u.RawQuery = withoutParameters(u.RawQuery, from.hasParameter)
	}
	if e.base == from.base {
		return
	}
	// One root becomes the other as it was written. A slash that was added to a root stays.
	rest, _ := from.below(u.EscapedPath())
	if u.RawPath = e.base + rest; rest == "" || rest == "/" && (from.base == "" || from.root != from.base) {
		u.RawPath = cmp.Or(e.root, "/")
	}
	u.Path, _ = url.PathUnescape(u.RawPath) // both parts came from EscapedPath
}

// hasParameter reports whether e's own query has one of this name.
func (e *endpoint) hasParameter(name string) bool { return slices.Contains(e.parameters, name) }

// withoutParameters removes those with an unwanted name. It keeps the order and spelling of the others.
func withoutParameters(query string, unwanted func(name string) bool) string {
	if query == "" {
		return ""
	}
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(p string) bool { return unwanted(parameterName(p)) }), "&")
}

func parameterName(parameter string) string {
	name, _, _ := strings.Cut(parameter, "=")
	if unescaped, err := url.QueryUnescape(name); err == nil {
		return unescaped
	}
	return name
}

// needsEscape matches what may not stand in a path as it is (RFC 3986, 3.3).
var needsEscape = regexp.MustCompile(`[^\w.~!$&'()*+,;=:@%/\[\]-]+`)

// keepEscapes mends a path that has both an escape and a character that needs one. Package url
// would escape such a path anew, and so turn /a%2Fb/é into /a/b/%C3%A9, which is another path.
func keepEscapes(u *url.URL) {
	if u.RawPath != "" {
		u.RawPath = needsEscape.ReplaceAllStringFunc(u.RawPath, url.PathEscape)
	}
}
