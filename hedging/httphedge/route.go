package httphedge

import (
	"cmp"
	"maps"
	"net/http"
	"strings"
	"sync"
	"unicode"
)

const (
	// routeSegments of a path tell kinds apart.
	routeSegments = 4
	// longestWord is the longest segment that is taken for a name and not an id.
	longestWord = 24
	// The routes of an API come again and again, while the names of its objects keep being new. So a
	// place in the path holds names once it has manyNew words that came only once, or mostWords in all.
	// The words that had come often by then stay routes.
	manyNew, mostWords, often = 12, 64, 16
	// mostRoutes bounds the memory. Beyond it, every new word is masked.
	mostRoutes = 2048
)

// routes makes the default kinds. It learns which words in a path are routes, and which are the
// names of objects. The zero value is ready.
type routes struct {
	mu    sync.Mutex
	roots map[routeRoot]*route
	count int
}

type routeRoot struct{ method, host string }

// route is the beginning of a path, with its ids and names masked.
type route struct {
	kind       string
	requests   int // up to often
	below      map[string]*route
	holdsNames bool // the next segment does
}

// of names a request's kind. Replicas share their kinds, so it leaves out their host and base path.
func (r *routes) of(req *http.Request, addressed *endpoint) string {
	root, rest := routeRoot{method: cmp.Or(req.Method, http.MethodGet)}, req.URL.Path
	if addressed == nil {
		root.host = req.URL.Host
	} else if addressed.base != "" {
		rest, _ = addressed.below(req.URL.EscapedPath())
	}
	rest = strings.TrimPrefix(rest, "/")

	r.mu.Lock()
	defer r.mu.Unlock()
	at := r.roots[root]
	if at == nil {
		at = &route{kind: root.method + " " + root.host}
		if r.roots == nil {
			r.roots = map[routeRoot]*route{}
		}
		if r.count < mostRoutes {
			r.roots[routeRoot{strings.Clone(root.method), strings.Clone(root.host)}], r.count = at, r.count+1
		}
	}
	for i := 0; i == 0 || i < routeSegments && rest != ""; i++ {
		var segment string
		segment, rest, _ = strings.Cut(rest, "/")
		at = r.step(at, segment)
	}
	return at.kind
}

// step returns the route that a segment leads to.
func (r *routes) step(from *route, segment string) *route {
	if isID(segment) {
		segment = "*"
	}
	to := from.below[segment]
	if to == nil && segment != "*" && (r.count >= mostRoutes || from.takesForNames()) {
		segment = "*"
		to = from.below[segment]
	}
	if to == nil {
		if to = (&route{kind: from.kind + "/" + segment}); from.below == nil {
			from.below = map[string]*route{}
		}
		if r.count < mostRoutes {
			from.below[strings.Clone(segment)], r.count = to, r.count+1
		}
	}
	to.requests = min(to.requests+1, often)
	return to
}

// takesForNames decides, when one more new word comes, whether the words here are names.
func (r *route) takesForNames() bool {
	if r.holdsNames {
		return true
	}
	once := 0
	for _, next := range r.below {
		if next.requests == 1 {
			once++
		}
	}
	if r.holdsNames = once >= manyNew || len(r.below) >= mostWords; r.holdsNames {
		maps.DeleteFunc(r.below, func(word string, next *route) bool { return word != "*" && next.requests < often })
	}
	return r.holdsNames
}

// isID reports whether a segment is anything but a short word or a version such as v2.
// Masking those keeps kinds few, and most keys and addresses out of metrics.
func isID(segment string) bool {
	if len(segment) > longestWord {
		return true
	}
	if len(segment) == 2 && segment[0] == 'v' && unicode.IsDigit(rune(segment[1])) {
		return false
	}
	for _, c := range []byte(segment) {
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && c != '-' && c != '_' && c != '.' {
			return true
		}
	}
	return false
}
