// Package page is the lab's live page. It is a client of the HTTP API like any other
// experiment: it holds a lease while its load runs, and only while a browser has it open.
//
// There is one lab, so all browsers see and steer the same experiment. The server does
// the arithmetic and the drawing; the page's script only puts frames on the screen.
package page

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taillight/taillight/aggregator/api"
)

const (
	// holder is the page's name to those who find the lab in use.
	holder = "the load of its page"

	frameEvery = 500 * time.Millisecond
	// absence is how long after the last browser's last call everything is reset. It
	// outlasts a reload.
	absence = 5 * time.Second
)

var errClosed = errors.New("the server is shutting down")

// Console is an http.Handler for every path that the API leaves free.
type Console struct {
	http.Handler
	url     string
	course  string // its file, if there is one
	client  *api.Client
	absence time.Duration

	ctx    context.Context // of everything that outlives a request
	cancel context.CancelFunc
	// deserted resets everything, unless a browser puts that off.
	deserted *time.Timer
	shown    atomic.Pointer[drawing]
	drill    atomic.Pointer[liveDrill]

	mu      sync.Mutex // held while the lab is changed, so that changes keep their order
	knobs   knobs
	board   *board
	lease   *api.Lease // nil unless the load runs
	load    *task
	lesson  *lessonRun
	notice  string
	reports sync.Map // the last of each lesson, by path
}

// drawing is a frame that is made once for all browsers. It stands until its time is up, or something changes.
type drawing struct {
	body   []byte
	fresh  context.Context
	expire context.CancelFunc
}

// New returns the page of the lab at this URL. It does nothing until a browser comes, and its
// work ends with ctx. If course names the file that cmd/playground wrote, the page serves it and
// links to it.
func New(ctx context.Context, url, course string) (*Console, error) {
	return start(ctx, url, course, absence)
}

func start(ctx context.Context, url, course string, absence time.Duration) (*Console, error) {
	client, err := api.NewClient(url)
	if err != nil {
		return nil, err
	}
	c := &Console{url: url, course: course, client: client, absence: absence, knobs: defaultKnobs(), board: newBoard()}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.Handler = c.routes()
	c.show(nil)
	c.deserted = time.AfterFunc(absence, c.abandon)
	context.AfterFunc(c.ctx, c.abandon) // while the lab still listens
	return c, nil
}

// Close stops the page's work, and waits for that.
func (c *Console) Close() {
	c.cancel()
	c.abandon()
	c.deserted.Stop()
	c.client.Close()
}

func (c *Console) abandon() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reset()
}

func (c *Console) show(body []byte) {
	d := &drawing{body: body}
	d.fresh, d.expire = context.WithTimeout(c.ctx, frameEvery)
	c.shown.Store(d)
}

// awaitFrame returns the next frame, which the first browser to need it makes. Browsers ask again
// at once, and need no timer, which they would slow down in a tab that is hidden behind a report.
func (c *Console) awaitFrame() ([]byte, error) {
	last := c.shown.Load()
	<-last.fresh.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil, errClosed
	}
	defer c.deserted.Reset(c.absence)
	if c.shown.Load() == last {
		c.releaseEndedLoad()
		c.show(c.frame().encode())
	}
	return c.shown.Load().body, nil
}

// change makes one change to the experiment, and has it shown at once.
func (c *Console) change(do func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return errClosed
	}
	defer c.deserted.Reset(c.absence)
	c.shown.Load().expire()
	c.notice = ""
	return do()
}

// reset ends whatever runs, which gives the lab its defaults back, and forgets the rest.
func (c *Console) reset() {
	c.stopLoad()
	c.stopLesson()
	c.knobs, c.board, c.lesson, c.notice = defaultKnobs(), newBoard(), nil, ""
}

// task is work in the background.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // to be read once it has ended
}

func startTask(ctx context.Context, work func(context.Context) error) *task {
	ctx, cancel := context.WithCancel(ctx)
	t := &task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		defer cancel()
		t.err = work(ctx)
	}()
	return t
}

func (t *task) ended() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// stop waits for the work to end. A nil task has none.
func (t *task) stop() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}
