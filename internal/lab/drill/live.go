package drill

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/report"
	"github.com/taillight/taillight/internal/lab/result"
	"github.com/taillight/taillight/internal/lab/script"
)

// The limits of a live drill's length.
const (
	shortestLive = 10 * time.Second
	longestLive  = 30 * time.Minute
)

// Live is a drill on a real cluster, which a class watches while it runs. It is safe for concurrent use.
type Live struct {
	Drill
	trial atomic.Pointer[lab.Trial]
	ended atomic.Pointer[Incident]
}

// Live returns the same drill, to run for so long.
func (d Drill) Live(length time.Duration) (*Live, error) {
	if length < shortestLive || length > longestLive {
		return nil, fmt.Errorf("a live drill lasts from %v to %v, and not %v", shortestLive, longestLive, length)
	}
	d.length, d.mode = length, script.Live
	return &Live{Drill: d}, nil
}

// RunOn runs the incident on what open returns.
func (l *Live) RunOn(ctx context.Context, open func(context.Context, *script.Script) (lab.Target, error)) (*Incident, error) {
	incident, err := l.Run(ctx, lab.Options{Live: func(ctx context.Context, s *script.Script) (lab.Target, error) {
		target, err := open(ctx, s)
		run := target.Run
		target.Run = func(ctx context.Context, t *lab.Trial) (fanout.Cost, error) {
			l.trial.Store(t)
			return run(ctx, t)
		}
		return target, err
	}})
	if err == nil {
		l.ended.Store(incident)
	}
	return incident, err
}

// Page returns what the class sees now. It lacks the seed, from which anyone could learn the cause.
func (l *Live) Page() *report.Page {
	incident := l.ended.Load()
	if incident == nil {
		incident = l.Brief()
	}
	page := &report.Page{
		Topic: "A live drill · measurement", Title: "Something goes wrong. What is it?", Source: "A live drill",
		Sections: []report.Section{{Heading: "The system", Text: incident.System}},
	}
	if incident.Evidence != nil {
		page.Sections = slices.Insert(page.Sections, 0, report.Section{Table: incident.Scores()})
	} else if t := l.trial.Load(); t != nil {
		t.Recording.Lock()
		incident.Evidence = t.Recorder.Evidence()
		t.Recording.Unlock()
		if e := incident.Evidence; len(e.Timeline) > 1 {
			incident.Judged = result.Millis(math.Floor(judgedFrom*float64(len(e.Timeline)))) * e.Slice
		} else {
			incident.Evidence = nil
		}
	}
	if incident.Evidence == nil {
		page.Text = []string{"The first figures come in a moment."}
	} else {
		page.Sections = append(page.Sections, incident.observations()...)
	}
	page.Sections = append(page.Sections, report.Section{Heading: CausesHeading, Table: causeTable()})
	return page
}
