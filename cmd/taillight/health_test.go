package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHealthFollowsTheServersAnswer(t *testing.T) {
	serve := func(handler http.HandlerFunc) string {
		routes := http.NewServeMux()
		routes.Handle("GET /healthz", handler)
		server := httptest.NewServer(routes)
		t.Cleanup(server.Close)
		return server.URL
	}
	well := serve(func(http.ResponseWriter, *http.Request) {})
	sick := serve(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no nodes", http.StatusServiceUnavailable) })
	frozen := serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	for _, test := range []struct {
		name, address, timeout string
		code                   int
		says                   string
	}{
		{"a URL", well + "/", "1m", exitDone, "healthy"},
		{"a host and port", strings.TrimPrefix(well, "http://"), "1m", exitDone, "healthy"},
		{"the same with a slash", strings.TrimPrefix(well, "http://") + "/", "1m", exitDone, "healthy"},
		{"a server that is not ready", sick, "1m", exitFailed, "503 Service Unavailable: no nodes"},
		{"a server that never answers", frozen, "20ms", exitFailed, "exceeded"},
		{"no address", "a b", "1m", exitBadInput, `"a b" is not an address`},
	} {
		var out strings.Builder
		code := execute(t.Context(), []string{"health", test.address, "--timeout", test.timeout}, &streams{nil, &out, &out})
		if code != test.code || !strings.Contains(out.String(), test.says) {
			t.Errorf("%s: exit %d and %q, want %d and %q", test.name, code, out.String(), test.code, test.says)
		}
	}
}
