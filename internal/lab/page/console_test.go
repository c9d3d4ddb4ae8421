package page

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends/replica"
	"github.com/taillight/taillight/internal/lab/script"
)

// patience is the most that a test waits for anything, however busy the machine.
const patience = time.Minute

// fixture is a whole lab with its page, as serve puts them together.
type fixture struct {
	*testing.T
	*Console
	// visitor is not http.DefaultClient, whose requests can break when another test closes its server.
	visitor *http.Client
}

func startLab(t *testing.T, absence time.Duration) fixture {
	t.Parallel()
	a, err := aggregator.New(aggregator.Options{Lab: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Close)
	if err := a.Await(t.Context()); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(nil)
	t.Cleanup(server.Close)
	course := filepath.Join(t.TempDir(), "course.html")
	if err := os.WriteFile(course, []byte("<title>The course</title>"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := start(context.Background(), "http://"+server.Listener.Addr().String(), course, absence)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	server.Config.Handler = api.NewServer(a, api.Options{Lab: true, Page: c})
	server.Start()
	return fixture{t, c, server.Client()}
}

func (l fixture) ask(method, path string, want int, header ...string) string {
	l.Helper()
	request, err := http.NewRequestWithContext(l.Context(), method, l.url+path, nil)
	if err != nil {
		l.Fatal(err)
	}
	if header != nil {
		request.Header.Set(header[0], header[1])
	}
	response, err := l.visitor.Do(request)
	if err != nil {
		l.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != want {
		l.Fatalf("%s %s: %s %.200s, %v; want %d", method, path, response.Status, body, err, want)
	}
	return string(body)
}

func (l fixture) do(what string) {
	l.Helper()
	l.ask(http.MethodPost, "/page/"+what, http.StatusNoContent)
}

func (l fixture) eventually(what string, holds func() bool) {
	l.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			l.Fatalf("waited in vain until %s", what)
		}
	}
}

// until asks for frames like a browser, and returns the first frame of which something holds.
func (l fixture) until(what string, holds func(*frame) bool) (f *frame) {
	l.Helper()
	defer func() {
		if l.Failed() && f != nil {
			l.Logf("the last frame has the notice %q, and %v", f.Notice, f.Texts)
		}
	}()
	l.eventually(what, func() bool {
		if err := json.Unmarshal([]byte(l.ask(http.MethodPost, "/page/frame", http.StatusOK)), &f); err != nil {
			l.Fatal(err)
		}
		return holds(f)
	})
	return f
}

func (l fixture) status() *api.Status {
	l.Helper()
	status, err := l.client.Status(l.Context())
	if err != nil {
		l.Fatal(err)
	}
	return status
}

func (l fixture) free() bool {
	status := l.status()
	return status.Holder == "" && reflect.DeepEqual(status.Settings, status.Defaults)
}

func TestTheLabIsHeldOnlyWhileTheLoadRuns(t *testing.T) {
	l := startLab(t, patience)
	l.do("turn?knob=N&to=5")
	l.until("the knob has moved", func(f *frame) bool { return f.Knobs["N"] == "5" })
	if !l.free() {
		t.Error("looking at the page and turning a knob changed the lab")
	}

	l.do("start")
	l.do("start")
	l.do("turn?knob=hedge&to=auto")
	if s := l.status(); s.Holder != holder || s.Settings.Cluster.Shards != 5 || !s.Settings.Policy.Hedge.Auto {
		t.Errorf("under load the lab has %+v", s)
	}
	l.do("stop")
	if !l.free() {
		t.Error("stopping kept the lab")
	}

	l.do("start")
	l.do("reset")
	if !l.free() {
		t.Error("a reset kept the lab")
	}
	l.until("the knobs are back", func(f *frame) bool { return !f.Running && reflect.DeepEqual(f.Knobs, defaultKnobs().choices()) })
}

func TestTheDefaultsReturnWhenNobodyAttends(t *testing.T) {
	l := startLab(t, time.Millisecond)
	l.do("start")
	l.eventually("the lab is free", l.free)
	l.do("lesson?name=fanout")
	l.eventually("the lesson is forgotten", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.lesson == nil
	})
	if !l.free() {
		t.Error("the lesson kept the lab")
	}
}

func TestTheLoadIsMeasured(t *testing.T) {
	l := startLab(t, patience)
	l.do("turn?knob=q&to=10%25")
	l.do("start")
	f := l.until("a request has stalled", func(f *frame) bool {
		return len(f.Slow) > 0 && strings.Contains(f.Nodes[0].Replicas+f.Nodes[1].Replicas+f.Nodes[2].Replicas, string(stalled))
	})
	if f.Texts["formula"] != "65.1%" || f.Texts["slow"] == "0%" || f.Texts["extra"] != "0%" || strings.Contains(f.Notice, "wrong") {
		t.Errorf("the page shows %q, %v", f.Notice, f.Texts)
	}
	if figure := l.ask(http.MethodGet, "/page/waterfalls/1", http.StatusOK); !strings.Contains(figure, "shard ") {
		t.Errorf("the waterfall is %.200s", figure)
	}
	l.do("turn?knob=hedge&to=20+ms")
	l.until("hedges are counted", func(f *frame) bool { return f.Texts["extra"] != "0%" && f.Texts["extra"] != "–" })
	l.do("turn?knob=deadline&to=50+ms")
	l.until("answers are partial", func(f *frame) bool { return f.Texts["complete"] != "100%" && f.Texts["complete"] != "–" })
}

func TestARunThatHoldsTheLabIsNamedAndLeftAlone(t *testing.T) {
	l := startLab(t, patience)
	lease, err := l.client.Acquire(t.Context(), "run hedge")
	if err != nil {
		t.Fatal(err)
	}
	l.until("the page says so", func(f *frame) bool { return f.Blocked && strings.Contains(f.Notice, "run hedge") })
	if said := l.ask(http.MethodPost, "/page/start", http.StatusConflict); !strings.Contains(said, "run hedge") {
		t.Errorf("the refusal is %q", said)
	}
	l.do("lesson?name=tour")
	l.until("the lesson says so", func(f *frame) bool { return f.Lesson != nil && strings.Contains(f.Lesson.Text, "run hedge") })
	l.do("reset")
	if got := l.status().Holder; got != "run hedge" {
		t.Errorf("after a reset the lab is held by %q", got)
	}
	if err := lease.Release(); err != nil {
		t.Fatal(err)
	}
	l.until("the page is free", func(f *frame) bool { return !f.Blocked && f.Notice == "" })
}

func TestALiveLessonTakesOverFromTheLoadAndRunsAlone(t *testing.T) {
	l := startLab(t, patience)
	l.do("start")
	l.do("lesson?name=fanout")
	l.eventually("the lesson has the lab", func() bool { return l.status().Holder == "run fanout" })
	l.ask(http.MethodPost, "/page/start", http.StatusConflict)
	l.ask(http.MethodPost, "/page/lesson?name=tour", http.StatusConflict)
	l.do("cancel")
	l.until("it is cancelled", func(f *frame) bool { return f.Lesson.Text == "Cancelled." && f.Lesson.Report == "" })
	if !l.free() {
		t.Error("a cancelled lesson kept the lab")
	}
}

func TestThePageLinksToTheCourseOnlyIfItHasOne(t *testing.T) {
	l := startLab(t, patience)
	if !strings.Contains(l.ask(http.MethodGet, "/", http.StatusOK), `href="/course.html"`) ||
		!strings.Contains(l.ask(http.MethodGet, "/course.html", http.StatusOK), "The course") {
		t.Error("the course cannot be reached")
	}

	without, err := New(t.Context(), l.url, "")
	if err != nil {
		t.Fatal(err)
	}
	defer without.Close()
	for path, want := range map[string]int{"/": http.StatusOK, "/course.html": http.StatusNotFound} {
		got := httptest.NewRecorder()
		without.ServeHTTP(got, httptest.NewRequest(http.MethodGet, path, nil))
		if got.Code != want || strings.Contains(got.Body.String(), "course.html") {
			t.Errorf("without a course, %s gives %d, or a link to it", path, got.Code)
		}
	}
}

func TestALiveLessonEndsWithItsReport(t *testing.T) {
	for name, cluster := range map[string]string{"in this lab": "{shards: 2}", "that needs more nodes": "{shards: 2, nodes: 4}"} {
		t.Run(name, func(t *testing.T) {
			l := startLab(t, patience)
			s, err := script.Parse("short.yaml", strings.NewReader("load: {rate: 100, requests: 10}\ncluster: "+cluster), script.Options{})
			if err == nil {
				err = l.change(func() error { return l.startLesson(s) })
			}
			if err != nil {
				t.Fatal(err)
			}
			f := l.until("it has ended", func(f *frame) bool { return !f.Lesson.Running })
			if page := l.ask(http.MethodGet, f.Lesson.Report, http.StatusOK); !strings.Contains(page, `class="basis measurement"`) {
				t.Errorf("%s, and the report is %.200s", f.Lesson.Text, page)
			}
		})
	}
}

func TestOnlyWhatThePageOffersCanBeAskedFor(t *testing.T) {
	l := startLab(t, patience)
	for _, path := range []string{
		"turn?knob=N&to=1000", "turn?knob=rate&to=1", "turn", "lesson",
		"lesson?name=../tour.yaml", // this file exists
	} {
		l.ask(http.MethodPost, "/page/"+path, http.StatusBadRequest)
	}
	for _, path := range []string{"waterfalls/1", "waterfalls/x", "reports/tour", "page.html", "assets/"} {
		l.ask(http.MethodGet, "/page/"+path, http.StatusNotFound)
	}
	l.ask(http.MethodGet, "/page/start", http.StatusMethodNotAllowed)
	l.ask(http.MethodPost, "/page/start", http.StatusForbidden, "Sec-Fetch-Site", "cross-site")
	l.ask(http.MethodPost, "/page/frame", http.StatusForbidden, "Sec-Fetch-Site", "cross-site")
	if !l.free() {
		t.Error("a refused request changed the lab")
	}
}

func TestEverySettingOfTheKnobsIsValid(t *testing.T) {
	all := []knobs{defaultKnobs()}
	for _, c := range controls {
		var more []knobs
		for _, k := range all {
			for _, choice := range c.Choices {
				turned, err := k.with(c.Name, choice)
				if err != nil || turned.choices()[c.Name] != choice {
					t.Fatalf("%s does not turn to %s: %v", c.Name, choice, err)
				}
				more = append(more, turned)
			}
		}
		all = more
	}
	for _, k := range all {
		for _, nodes := range []int{1, 2, 3, 6} {
			settings := k.settings(nodes, 1)
			if err := settings.Validate(fanout.Limits{Nodes: nodes, Shards: replica.MaxShards}).Err(); err != nil {
				t.Fatalf("%+v on %d nodes: %v", k, nodes, err)
			}
		}
	}
}
