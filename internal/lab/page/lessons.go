package page

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/live"
	"github.com/taillight/taillight/internal/lab/load"
	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/scenarios"
)

const (
	longestLesson = 15 * time.Minute
	// Beside the load, a simulation works and rests in short turns. Otherwise it would keep
	// every processor busy, and the load would measure that.
	simulateFor = 500 * time.Microsecond
	restFor     = time.Millisecond
)

// lesson is an entry of the page's list.
type lesson struct {
	Name, Title, Predict string
	Simulates            bool
	LiveSeconds          int
}

var lessons = sync.OnceValue(func() (all []lesson) {
	for _, l := range scenarios.Lessons() {
		entry := lesson{Name: l.Name, Title: l.Title}
		if s, err := loadLesson(l.Name, script.Sim); err == nil {
			entry.Predict, entry.Simulates = s.Predict, true
		}
		if s, err := loadLesson(l.Name, script.Live); err == nil {
			var total time.Duration
			for _, v := range s.Variants {
				total += load.Duration(v.Load)
			}
			entry.Predict, entry.LiveSeconds = s.Predict, 1+int(total.Seconds())
		}
		all = append(all, entry)
	}
	return all
})

// loadLesson reads a built-in lesson, and never a file.
func loadLesson(name string, mode script.Mode) (*script.Script, error) {
	if mode != script.Live && mode != script.Sim {
		return nil, fmt.Errorf("mode (%.20q) must be %s or %s", mode, script.Live, script.Sim)
	}
	return lab.Load(name, script.Options{Mode: mode, NoFiles: true})
}

// lessonRun is the lesson that runs, or ran last.
type lessonRun struct {
	*task
	name   string
	script *script.Script
	ended  []atomic.Int64 // requests, by variant
	run    *result.Run    // once the task has ended without an error
}

func (l *lessonRun) running() bool { return l != nil && !l.task.ended() }

func (l *lessonRun) runningLive() bool { return l.running() && l.script.Mode == script.Live }

func (l *lessonRun) reportPath() string {
	return fmt.Sprintf("/page/reports/%s/%s", l.name, l.script.Mode)
}

// startLesson runs one lesson at a time. A live one needs the lab, so it stops the page's
// load first. A simulation runs beside the load, which may be another browser's.
func (c *Console) startLesson(s *script.Script) error {
	if c.lesson.running() {
		return errLessonRuns
	}
	status, err := c.client.Status(c.ctx)
	if err != nil {
		return err
	}
	if s.Mode == script.Live {
		c.stopLoad()
	}
	l := &lessonRun{name: s.Name, script: s, ended: make([]atomic.Int64, len(s.Variants))}
	rested := make([]time.Time, len(s.Variants))
	options := lab.Options{Live: live.At(c.url), Progress: func(variant, ended int) {
		l.ended[variant].Store(int64(ended))
		if s.Mode == script.Sim && c.loading.Load() && time.Since(rested[variant]) > simulateFor {
			time.Sleep(restFor)
			rested[variant] = time.Now()
		}
	}}
	if slices.ContainsFunc(s.Variants, func(v script.Variant) bool {
		return max(v.Settings.Cluster.Nodes, v.Settings.Cluster.Replicas) > len(status.NodesUp)
	}) {
		options.Live = live.At("") // this lab is too small, so the run starts nodes of its own
	}
	command := "taillight run " + s.Name
	if s.Mode == script.Sim {
		command += " --sim"
	}
	l.task = startTask(c.ctx, func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, longestLesson)
		defer cancel()
		if l.run, err = lab.Run(ctx, s, options); err != nil {
			return err
		}
		var page bytes.Buffer
		if err := report.Write(&page, s, l.run, command); err != nil {
			return err
		}
		c.reports.Store(l.reportPath(), page.Bytes())
		return nil
	})
	c.lesson = l
	return nil
}

func (c *Console) stopLesson() {
	if c.lesson != nil {
		c.lesson.stop()
	}
}

// lessonView is a lessonRun in a frame.
type lessonView struct {
	Name     string  `json:"name"`
	Running  bool    `json:"running"`
	Progress float64 `json:"progress"` // from 0 to 1
	Text     string  `json:"text"`
	Report   string  `json:"report"` // its path, once there is one
}

func (l *lessonRun) view() *lessonView {
	if l == nil {
		return nil
	}
	view := &lessonView{Name: l.name, Running: l.running()}
	for i, v := range l.script.Variants {
		view.Progress += float64(l.ended[i].Load()) / float64(v.Load.Warmup+v.Load.Requests) / float64(len(l.ended))
	}
	doing, done := "Measuring…", "Measurement"
	if l.script.Mode == script.Sim {
		doing, done = "Simulating…", "Simulation"
	}
	switch {
	case view.Running:
		view.Text = doing
	case errors.Is(l.err, context.Canceled):
		view.Text = "Cancelled."
	case l.err != nil:
		view.Text = "It could not run: " + l.err.Error()
	default:
		view.Text, view.Report = done+" · "+report.Summarise(l.script, l.run).Headline, l.reportPath()
	}
	return view
}
