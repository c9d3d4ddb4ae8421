package page

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/taillight/taillight/internal/lab/drill"
	"github.com/taillight/taillight/internal/lab/live"
	"github.com/taillight/taillight/internal/lab/report"
)

// drillRefresh is how often, in seconds, a browser loads the evidence of a running drill again.
const drillRefresh = "10"

var errDrillRuns = errors.New("a drill is running; wait for that to end")

// liveDrill is the drill that runs, or ran last.
type liveDrill struct {
	*drill.Live
	ctx context.Context // ends with it

	mu         sync.Mutex
	drawn      []byte
	drawnAt    time.Time
	wasRunning bool
}

func (d *liveDrill) running() bool { return d != nil && d.ctx.Err() == nil }

// runDrill answers when the drill has ended, with its evidence. It runs only while the teacher's
// command waits for that, so no browser can end it, and none has to stay.
func (c *Console) runDrill(w http.ResponseWriter, r *http.Request) {
	seed, badSeed := strconv.ParseUint(r.URL.Query().Get("seed"), 10, 64)
	length, badLength := time.ParseDuration(r.URL.Query().Get("for"))
	d, err := drill.New(seed).Live(length)
	if err = errors.Join(badSeed, badLength, err); err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + 5*time.Minute))

	var earlier *liveDrill
	err = c.change(func() error {
		if earlier = c.drill.Load(); earlier.running() {
			return errDrillRuns
		}
		c.reset() // the page's own load and lessons give way
		c.drill.Store(&liveDrill{Live: d, ctx: ctx})
		return nil
	})
	if err != nil {
		refuse(w, http.StatusConflict, err)
		return
	}
	incident, err := d.RunOn(ctx, live.InSecretAt(c.url))
	if err != nil {
		if !errors.Is(err, context.Canceled) { // what was seen before an interruption can still be discussed
			c.drill.Store(earlier)
		}
		refuse(w, http.StatusConflict, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(incident)
}

// refuse answers as the API does, since a command reads it.
func refuse(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
}

// serveDrill shows the evidence so far.
func (c *Console) serveDrill(w http.ResponseWriter, _ *http.Request) {
	d := c.drill.Load()
	if d == nil {
		http.Error(w, "no drill has run; a teacher starts one with: taillight drill --live", http.StatusNotFound)
		return
	}
	if d.running() {
		w.Header().Set("Refresh", drillRefresh)
	}
	w.Header().Set("Content-Security-Policy", report.Policy()+noFraming)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(d.page())
}

// page draws at most once in a while, since a class must not slow down the lab that it measures.
func (d *liveDrill) page() []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if running := d.running(); time.Since(d.drawnAt) > 2*time.Second || running != d.wasRunning {
		var page bytes.Buffer
		_ = d.Page().Write(&page) // a buffer takes every write
		d.drawn, d.drawnAt, d.wasRunning = page.Bytes(), time.Now(), running
	}
	return d.drawn
}
