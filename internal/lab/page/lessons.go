package page

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/live"
	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/script"
	"github.com/taillight/taillight/scenarios"
)

const longestLesson = 15 * time.Minute

// lesson is an entry of the page's list. The page runs it live; the course simulates it.
type lesson struct {
	Name, Title, Predict string
	Seconds              int
}

var lessons = sync.OnceValue(func() (all []lesson) {
	for _, name := range scenarios.Course() {
		if s, err := loadLesson(name); err == nil {
			all = append(all, lesson{Name: name, Title: s.Title, Predict: s.Predict, Seconds: 1 + int(lab.Duration(s).Seconds())})
		}
	}
	return all
})

// loadLesson reads a built-in lesson, and never a file.
func loadLesson(name string) (*script.Script, error) {
	return lab.Load(name, script.Options{Mode: script.Live, NoFiles: true})
}

// lessonRun is the lesson that runs, or ran last.
type lessonRun struct {
	*task
	script   *script.Script
	progress *lab.Meter
	headline string // once the task has ended without an error
}

func (l *lessonRun) running() bool { return l != nil && !l.ended() }

func (l *lessonRun) reportPath() string { return "/page/reports/" + l.script.Name }

// startLesson runs one lesson at a time. It needs the lab, so it stops the page's load first.
func (c *Console) startLesson(s *script.Script) error {
	if c.lesson.running() {
		return errLessonRuns
	}
	status, err := c.client.Status(c.ctx)
	if err != nil {
		return err
	}
	c.stopLoad()
	l := &lessonRun{script: s, progress: lab.NewMeter(s)}
	options := lab.Options{Live: live.At(c.url), Progress: l.progress.Ended}
	if slices.ContainsFunc(s.Variants, func(v script.Variant) bool {
		return max(v.Settings.Cluster.Nodes, v.Settings.Cluster.Replicas) > len(status.NodesUp)
	}) {
		options.Live = live.At("") // this lab is too small, so the run starts nodes of its own
	}
	l.task = startTask(c.ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, longestLesson)
		defer cancel()
		run, err := lab.Run(ctx, s, options)
		if err != nil {
			return err
		}
		var page bytes.Buffer
		if err := report.Write(&page, s, run, "taillight run "+s.Name); err != nil {
			return err
		}
		l.headline = report.Summarise(s, run).Headline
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
	view := &lessonView{Name: l.script.Name, Running: l.running(), Progress: l.progress.Share()}
	switch {
	case view.Running:
		view.Text = "Measuring…"
	case errors.Is(l.err, context.Canceled):
		view.Text = "Cancelled."
	case l.err != nil:
		view.Text = "It could not run: " + l.err.Error()
	default:
		view.Text, view.Report = "Measurement · "+l.headline, l.reportPath()
	}
	return view
}
