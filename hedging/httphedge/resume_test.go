package httphedge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/taillight/taillight/hedging"
)

// versions of an object: two of the same length, and a longer one. Each byte tells its version and its place.
var versions = func() (all [3][]byte) {
	for i := range all {
		all[i] = make([]byte, 200_000+i/2*1000)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(all[i])
	}
	return all
}()

// visit is how a store treats one request.
type visit struct {
	version int
	etag    string // "" is the version's own
	quirk   string
	after   int           // so many bytes,
	pause   time.Duration // it pauses,
	cut     bool          // and then breaks the connection
}

// store serves the visits in turn, and then sound ones.
type store struct {
	mu       sync.Mutex
	visits   []visit
	requests []*http.Request
}

func (s *store) reset(visits ...visit) *store {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visits, s.requests = visits, nil
	return s
}

func (s *store) seen() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var v visit
	s.mu.Lock()
	if s.requests = append(s.requests, r.Clone(r.Context())); len(s.requests) <= len(s.visits) {
		v = s.visits[len(s.requests)-1]
	}
	s.mu.Unlock()
	object := versions[v.version]
	if w.Header().Set("Etag", fmt.Sprintf(`"%d"`, v.version)); v.etag != "" {
		w.Header().Set("Etag", v.etag)
	}
	switch v.quirk {
	case "ignores Range":
		r.Header.Del("Range")
	case "ignores If-Range":
		r.Header.Del("If-Range")
	case "gives another range":
		r.Header.Set("Range", "bytes=150000-150999")
	case "gives a wider range":
		r.Header.Set("Range", "bytes=1-")
	case "compresses": // and keeps the ETag, as it must not
		if r.Header.Get("Accept-Encoding") == "gzip" {
			w.Header().Set("Content-Encoding", "gzip")
			object = []byte(gzipped(string(object)))
		}
	case "fails":
		w.WriteHeader(http.StatusInternalServerError)
		return
	case "hangs":
		<-r.Context().Done()
		return
	}
	http.ServeContent(&falteringWriter{w, r.Context(), v}, r, "object.bin", time.Time{}, bytes.NewReader(object))
}

type falteringWriter struct {
	http.ResponseWriter
	ctx context.Context
	visit
}

func (w *falteringWriter) Write(p []byte) (int, error) {
	if w.after -= len(p); w.after >= 0 || w.pause == 0 && !w.cut {
		return w.ResponseWriter.Write(p)
	}
	n, _ := w.ResponseWriter.Write(p[:len(p)+w.after])
	w.ResponseWriter.(http.Flusher).Flush()
	select {
	case <-time.After(w.pause):
	case <-w.ctx.Done():
		panic(http.ErrAbortHandler)
	}
	if w.cut {
		panic(http.ErrAbortHandler)
	}
	w.pause = 0
	_, err := w.ResponseWriter.Write(p[n:])
	return len(p), err
}

var (
	stallsHalfway = visit{after: 100_000, pause: time.Hour}
	breaksHalfway = visit{after: 100_000, cut: true}
	twoStores     = []string{"http://shop.example", "http://b.example"}
)

func fetchObject(t *testing.T, client *http.Client, url string, header http.Header) (resp *http.Response, body []byte, err error) {
	req := request(t.Context(), t, http.MethodGet, url, nil)
	maps.Copy(req.Header, header)
	if resp, err = client.Do(req); err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	return resp, body, err
}

func TestAStalledDownloadResumes(t *testing.T) {
	signed := func(names string) string {
		return "AWS4-HMAC-SHA256 Credential=x, SignedHeaders=" + names + ", Signature=0"
	}
	for situation, c := range map[string]struct {
		visits   []visit
		header   http.Header
		settings Settings
		ranges   string // that the rescues ask for
		took     time.Duration
		fails    bool
	}{
		"a stall":                 {visits: []visit{stallsHalfway}, ranges: "bytes=100000-199999", took: firstStall},
		"a cut":                   {visits: []visit{breaksHalfway}, ranges: "bytes=100000-199999"},
		"one after the other":     {visits: []visit{stallsHalfway, {after: 50_000, cut: true}}, ranges: "bytes=100000-199999 bytes=150000-199999", took: firstStall},
		"within a range":          {visits: []visit{stallsHalfway}, header: http.Header{"Range": {"bytes=500-180000"}}, ranges: "bytes=100500-180000", took: firstStall},
		"Range is ignored":        {visits: []visit{stallsHalfway, {quirk: "ignores Range"}}, ranges: "bytes=100000-199999", took: firstStall},
		"the rescue hangs":        {visits: []visit{stallsHalfway, {quirk: "hangs"}}, ranges: "bytes=100000-199999 bytes=100000-199999", took: 3 * firstStall},
		"the first one goes on":   {visits: []visit{{after: 100_000, pause: 2 * firstStall}, {quirk: "hangs"}}, ranges: "bytes=100000-199999", took: 2 * firstStall},
		"a cut during a rescue":   {visits: []visit{{after: 100_000, pause: 3 * firstStall / 2, cut: true}, {pause: firstStall}}, ranges: "bytes=100000-199999", took: 2 * firstStall},
		"a cut after a rescue":    {visits: []visit{{after: 100_000, pause: 2 * firstStall, cut: true}, {version: 1}}, ranges: "bytes=100000-199999 bytes=100000-199999", took: 2 * firstStall},
		"a cut after all rescues": {visits: []visit{{after: 100_000, pause: time.Minute, cut: true}, {version: 1}, {version: 1}, {version: 1}}, ranges: strings.Repeat("bytes=100000-199999 ", maxRescues), took: time.Minute, fails: true},
		"the range is signed":     {visits: []visit{stallsHalfway}, header: http.Header{"Range": {"bytes=500-180000"}, "Authorization": {signed("host;range")}}, ranges: "bytes=500-180000", took: firstStall},
		"only the host is signed": {visits: []visit{stallsHalfway}, header: http.Header{"Authorization": {signed("host")}}, ranges: "bytes=100000-199999", took: firstStall},
		"the object has changed":  {visits: []visit{breaksHalfway, {version: 1}, {version: 1, quirk: "ignores If-Range"}, {version: 2, etag: `"0"`}}, ranges: strings.Repeat("bytes=100000-199999 ", maxRescues), fails: true},
		"a weak ETag":             {visits: []visit{{etag: `W/"0"`, after: 100_000, cut: true}}, fails: true},
		"net/http decompresses":   {visits: []visit{{quirk: "compresses", after: 100_000, cut: true}}, fails: true},
		"it is turned off":        {visits: []visit{breaksHalfway}, settings: Settings{RaceBody: -1}, fails: true},
		"it is not repeatable":    {visits: []visit{breaksHalfway}, settings: Settings{Repeatable: isUnsafe}, fails: true},
	} {
		t.Run(situation, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := new(store).reset(c.visits...)
				c.settings.Replicas = twoStores
				client, transport := newClient(t, servePipes(t, &http.Server{Handler: s}), c.settings)
				want, began := versions[0], time.Now()
				if c.header["Range"] != nil {
					want = want[500:180_001]
				}
				_, got, err := fetchObject(t, client, shop, c.header) //nolint:bodyclose // fetchObject does
				if (err != nil) != c.fails || !bytes.HasPrefix(want, got) || err == nil && len(got) != len(want) || time.Since(began) != c.took {
					t.Errorf("got %d bytes and %v after %v", len(got), err, time.Since(began))
				}
				var ranges []string
				for _, r := range s.seen()[1:] {
					ranges = append(ranges, r.Header.Get("Range"))
				}
				if !slices.Equal(ranges, strings.Fields(c.ranges)) || int(transport.Stats().Sent) != len(ranges) {
					t.Fatalf("the rescues asked for %q; %+v", ranges, transport.Stats().Counts)
				}
				if seen := s.seen(); len(seen) > 1 && (seen[0].Host == seen[1].Host) != (c.header["Authorization"] != nil) {
					t.Errorf("the request named %s, and its rescue %s", seen[0].Host, seen[1].Host)
				}
				time.Sleep(time.Minute)
			})
		})
	}
}

func TestAStallIsJudgedByWhatIsUsualAndNotByTheCallersPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(store)
		client, transport := newClient(t, servePipes(t, &http.Server{Handler: s}), Settings{})
		took := func(url string, v visit) time.Duration {
			s.reset(v)
			began := time.Now()
			expectGet(t, client, url, "200 "+string(versions[0]))
			return time.Since(began)
		}
		for url, usual := range map[string]time.Duration{shop: 10 * time.Millisecond, "http://archive.example": 500 * time.Millisecond} {
			for range 10 {
				took(url, visit{after: 100_000, pause: usual})
			}
			if slow, stalled := took(url, visit{after: 100_000, pause: 4 * usual}), took(url, stallsHalfway); slow != 4*usual || stalled != stallFactor*usual {
				t.Errorf("with usual pauses of %v, a slow download took %v and a stalled one %v", usual, slow, stalled)
			}
		}
		resp, err := client.Get(shop)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		for err == nil {
			_, err = io.CopyN(io.Discard, resp.Body, 50_000)
			time.Sleep(5 * time.Second)
		}
		if sent := transport.Stats().Sent; sent != 2 || !errors.Is(err, io.EOF) {
			t.Errorf("%d rescues for 2 stalls, and %v", sent, err)
		}
	})
}

func TestClosingAStalledDownloadEndsItsReadAndItsRescues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(store).reset(stallsHalfway, visit{quirk: "hangs"})
		client, _ := newClient(t, servePipes(t, &http.Server{Handler: s}), Settings{})
		resp, err := client.Get(shop)
		if err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		time.AfterFunc(2*firstStall, func() { resp.Body.Close() })
		if _, err := io.ReadAll(resp.Body); err == nil || time.Since(began) != 2*firstStall {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
		time.Sleep(time.Second)
		if seen := s.seen(); len(seen) != 2 || seen[1].Context().Err() == nil {
			t.Errorf("the store had %d requests; want one rescue, which is cancelled", len(seen))
		}
	})
}

func TestAStallThatTheBudgetRefusedIsRescuedWhenItRefills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(store)
		client, transport := newClient(t, servePipes(t, &http.Server{Handler: s}), Settings{})
		for transport.Stats().Withheld == 0 {
			s.reset(breaksHalfway)
			_, _, _ = fetchObject(t, client, shop, nil) //nolint:bodyclose // fetchObject does
		}
		s.reset(stallsHalfway)
		began := time.Now()
		time.AfterFunc(5*time.Second, func() {
			for range 60 {
				_, _, _ = fetchObject(t, client, shop, nil) //nolint:bodyclose // fetchObject does
			}
		})
		expectGet(t, client, shop, "200 "+string(versions[0]))
		if took := time.Since(began); took < 5*time.Second || took > 10*time.Second {
			t.Errorf("the download took %v", took)
		}
	})
}

func TestRescuesPayFromTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const downloads, burst = 200, 10
		s := new(store)
		client, _ := newClient(t, servePipes(t, &http.Server{Handler: s}), Settings{Hedging: hedging.Settings{Burst: burst}})
		rescued := 0
		for range downloads {
			s.reset(breaksHalfway)
			if _, _, err := fetchObject(t, client, shop, nil); err == nil { //nolint:bodyclose // fetchObject does
				rescued++
			}
		}
		if rescued < downloads/25 || rescued > downloads/20+burst {
			t.Errorf("%d of %d downloads were rescued", rescued, downloads)
		}
	})
}

func TestRangesOfVeryDifferentSizesAreDifferentKinds(t *testing.T) {
	client, transport := newClient(t, mirror, Settings{})
	for _, asked := range []string{"bytes=-8", "bytes=0-999", "bytes=70000000-70000999", "bytes=0-499999", "bytes=0-67108863", "bytes=5-"} {
		_, _, _ = fetchObject(t, client, shop, http.Header{"Range": {asked}}) //nolint:bodyclose // fetchObject does
	}
	got := map[string]uint64{}
	for name, kind := range transport.Stats().Kinds {
		got[strings.TrimPrefix(name, "GET shop.example/items")] = kind.Calls
	}
	if want := map[string]uint64{" up to 64 KiB": 3, " up to 1 MiB": 1, " over 16 MiB": 1, "": 1}; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestADownloadIsOneVersionOrAnError(t *testing.T) {
	const parallel = 16 // most of the time is spent in stalls
	var workers sync.WaitGroup
	outcomes := make([]string, *cases)
	for worker := range parallel {
		s := new(store)
		server := newServer(t, 1+worker%2, s.ServeHTTP)
		workers.Go(func() {
			for id := worker; id < *cases; id += parallel {
				outcomes[id] = downloadAtRandom(t, id, server, s)
			}
		})
	}
	workers.Wait()
	counts := map[string]int{}
	for _, outcome := range outcomes {
		counts[outcome]++
	}
	if t.Log(counts); counts["resumed"] < *cases/10 || counts["error"] < *cases/10 {
		t.Errorf("the cases are too alike: %v", counts)
	}
}

func downloadAtRandom(t *testing.T, id int, server *server, s *store) (outcome string) {
	random := rand.New(rand.NewPCG(23, uint64(id)))
	visits, weak := make([]visit, 5), random.IntN(8) == 0
	for i := range visits {
		visits[i] = visit{
			version: oneOf(random, 0, 0, 0, 0, 1, 2),
			quirk:   oneOf(random, "", "", "", "", "ignores Range", "ignores If-Range", "ignores If-Range", "gives another range", "gives a wider range", "compresses", "fails"),
			after:   random.IntN(150_000), pause: oneOf(random, 0, 0, 4*minStall), cut: random.IntN(2) == 0,
		}
		if weak {
			visits[i].etag = `W/"0"`
		} else if visits[i].version == 2 {
			visits[i].etag = `"0"` // only the length shows the change
		}
	}
	header := http.Header{}
	if random.IntN(2) == 0 {
		header.Set("Range", oneOf(random, "bytes=1000-", "bytes=-120000", "bytes=777-170000"))
	}
	if random.IntN(4) == 0 {
		header.Set("Authorization", "SignedHeaders=host;range")
	}
	s.reset(visits...)
	client, transport := newClient(t, server.base, Settings{Hedging: hedging.Settings{Delay: minStall}})
	defer func() {
		if spare := transport.connections.spare.Load(); spare != nil {
			t.Cleanup(spare.CloseIdleConnections)
		}
	}()
	resp, got, err := fetchObject(t, client, server.URL, header) //nolint:bodyclose // fetchObject does
	if resp == nil || resp.StatusCode >= http.StatusBadRequest {
		return "refused"
	}
	start, end := 0, -1
	if ends := contentRange.FindStringSubmatch(resp.Header.Get("Content-Range")); ends != nil {
		start, _ = strconv.Atoi(ends[1])
		end, _ = strconv.Atoi(ends[2])
	}
	if !slices.ContainsFunc(versions[:], func(object []byte) bool {
		if end >= 0 {
			object = object[start:min(end+1, len(object))]
		}
		return bytes.HasPrefix(object, got) && (err != nil || len(got) == len(object))
	}) {
		t.Errorf("case %d: %d bytes that are no one version's, and error %v, for %v and %+v", id, len(got), err, header, visits)
	}
	switch {
	case err != nil:
		return "error"
	case transport.Stats().Sent > 0:
		return "resumed"
	}
	return "whole"
}
