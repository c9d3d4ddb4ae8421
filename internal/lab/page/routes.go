package page

import (
	"embed"
	"encoding/json"
	"errors"
	"html/template"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/result"
)

const (
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'"
	noFraming = "; frame-ancestors 'none'"
)

//go:embed assets
var assets embed.FS

var pageTemplate = template.Must(template.New("page.html").
	Funcs(template.FuncMap{"paragraphs": report.Paragraphs}).ParseFS(assets, "assets/page.html"))

// routes takes every parameter from the URL, and reads no body. Whatever changes
// anything, or keeps the load going, is a POST, which the API refuses to other origins.
func (c *Console) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", c.servePage)
	if c.course != "" {
		mux.HandleFunc("GET /course.html", c.serveCourse)
	}
	for _, name := range []string{"page.css", "page.js", "icon.svg"} {
		mux.HandleFunc("GET /page/"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/"+name) })
	}
	mux.HandleFunc("POST /page/frame", c.serveFrame)
	mux.HandleFunc("GET /page/waterfalls/{id}", c.serveWaterfall)
	mux.HandleFunc("GET /page/reports/{lesson}", c.serveReport)
	mux.HandleFunc("POST /drill", c.runDrill)
	mux.HandleFunc("GET /drill", c.serveDrill)
	mux.HandleFunc("GET /page/example", serveExample)

	for path, do := range map[string]func(*http.Request) error{
		"start":  func(*http.Request) error { return c.startLoad() },
		"stop":   func(*http.Request) error { c.stopLoad(); return nil },
		"reset":  func(*http.Request) error { c.reset(); return nil },
		"cancel": func(*http.Request) error { c.stopLesson(); return nil },
		"turn":   c.turnKnob,
		"lesson": c.runLesson,
	} {
		mux.HandleFunc("POST /page/"+path, func(w http.ResponseWriter, r *http.Request) {
			switch err := c.change(func() error { return do(r) }); {
			case errors.As(err, new(badRequest)):
				http.Error(w, err.Error(), http.StatusBadRequest)
			case err != nil:
				http.Error(w, err.Error(), http.StatusConflict)
			default:
				w.WriteHeader(http.StatusNoContent)
			}
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy+noFraming)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

type badRequest struct{ error }

func (c *Console) turnKnob(r *http.Request) error {
	to, err := c.knobs.with(r.URL.Query().Get("knob"), r.URL.Query().Get("to"))
	if err != nil {
		return badRequest{err}
	}
	return c.turn(to)
}

func (c *Console) runLesson(r *http.Request) error {
	s, err := loadLesson(r.URL.Query().Get("name"))
	if err != nil {
		return badRequest{err}
	}
	return c.startLesson(s)
}

// What follows ignores the errors of writing, which only say that the browser has left.

func (c *Console) servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = pageTemplate.Execute(w, struct {
		Controls           []control
		Lessons            []lesson
		Slow, IntervalNote string
		Course             bool
	}{controls, lessons(), timeText(slowAbove), result.IntervalNote, c.course != ""})
}

// serveCourse leaves scripts and styles to the policy within the file, which holds their hashes.
func (c *Console) serveCourse(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "connect-src 'none'"+noFraming)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	// The file is large, and a whole class may fetch it over one Wi-Fi.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(10 * time.Minute))
	http.ServeFile(w, r, c.course)
}

func (c *Console) serveFrame(w http.ResponseWriter, _ *http.Request) {
	body, err := c.awaitFrame()
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}

type waterfall struct {
	Title   string        `json:"title"`
	Caption string        `json:"caption"`
	Chart   template.HTML `json:"chart"`
}

func (c *Console) serveWaterfall(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("id")) // no request has the id 0
	c.mu.Lock()
	request, ok := c.board.slowRequest(id)
	c.mu.Unlock()
	if !ok {
		http.Error(w, "that request is no longer kept; choose a newer one", http.StatusNotFound)
		return
	}
	figure := report.Waterfall(request.trace, request.shards, waterfallSize)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(waterfall{figure.Title, figure.Caption, figure.Chart.SVG("The attempts of the request, on a time axis")})
}

func (c *Console) serveReport(w http.ResponseWriter, r *http.Request) {
	stored, _ := c.reports.Load(r.URL.Path)
	page, ok := stored.([]byte)
	if !ok {
		http.Error(w, "there is no such report; run the lesson from the page first", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Security-Policy", report.Policy()+noFraming)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(page)
}

// serveExample makes up a small block to paste: a clean one, or one with a finding.
func serveExample(w http.ResponseWriter, r *http.Request) {
	generator := block.Generator{Seed: rand.Uint64(), Transactions: 2, InputBytes: 16}
	if r.URL.Query().Has("finding") {
		generator.PlantedShare = 1
	}
	b, _ := generator.Block(rand.Uint64N(1000))
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(b.AppendJSON(nil))
}
