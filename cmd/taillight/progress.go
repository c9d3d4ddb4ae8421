package main

import (
	"fmt"
	"io"
	"time"

	"github.com/jedib0t/go-pretty/v6/progress"
	"golang.org/x/term"

	"github.com/taillight/taillight/internal/lab/load"
	"github.com/taillight/taillight/internal/lab/script"
)

// runProgress shows how far a run is: as bars on a terminal, and otherwise as a line
// for each variant.
type runProgress struct {
	script *script.Script
	out    io.Writer
	told   int // repeats

	bars     progress.Writer // nil without a terminal
	trackers []progress.Tracker
	repeated progress.Tracker
	rendered chan struct{}
}

const repeatsName = "more runs"

func startProgress(out io.Writer, s *script.Script) *runProgress {
	p := &runProgress{script: s, out: out}
	file, ok := fileBehind(out)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return p
	}
	p.bars, p.trackers, p.rendered = progress.NewWriter(), make([]progress.Tracker, len(s.Variants)), make(chan struct{})
	longest := len(repeatsName)
	for _, v := range s.Variants {
		longest = max(longest, len(v.Name))
	}
	p.bars.SetOutputWriter(file)
	p.bars.SetMessageLength(longest)
	p.bars.SetTrackerLength(30)
	p.bars.SetTrackerPosition(progress.PositionRight)
	p.bars.SetUpdateFrequency(100 * time.Millisecond)
	style := p.bars.Style()
	style.Visibility.Value = false
	style.Options.TimeInProgressPrecision, style.Options.TimeDonePrecision = time.Second, 100*time.Millisecond
	go func() {
		defer close(p.rendered)
		p.bars.Render()
	}()
	for !p.bars.IsRenderInProgress() { // Stop does nothing until then
		time.Sleep(time.Millisecond)
	}
	return p
}

func (p *runProgress) update(variant, ended int) {
	v := &p.script.Variants[variant]
	switch {
	case p.bars != nil && ended == 0:
		p.trackers[variant].Message, p.trackers[variant].Total = printable(v.Name), int64(v.Load.Warmup+v.Load.Requests)
		p.bars.AppendTracker(&p.trackers[variant])
	case p.bars != nil:
		p.trackers[variant].SetValue(int64(ended))
	case ended == 0:
		length := "simulated"
		switch {
		case p.script.Mode == script.Sim:
		case v.Load.Arrivals == script.Closed:
			length = "in a closed loop"
		default:
			length = fmt.Sprintf("about %v", load.Duration(v.Load).Round(time.Second))
		}
		fmt.Fprintf(p.out, "[%d/%d] %s: %d requests, %s\n", variant+1, len(p.script.Variants), v.Name, v.Load.Requests, length)
	}
}

// repeats shows the runs after the first, and without a terminal only each tenth of them.
func (p *runProgress) repeats(done, total int) {
	switch {
	case p.bars != nil && p.repeated.Message == "":
		p.repeated.Message, p.repeated.Total = repeatsName, int64(total)
		p.bars.AppendTracker(&p.repeated)
	case p.bars != nil:
		p.repeated.SetValue(int64(done))
	case done > p.told && 10*done/total > 10*p.told/total:
		p.told = done
		fmt.Fprintf(p.out, "[%d/%d] %s\n", done, total, repeatsName)
	}
}

func (p *runProgress) stop() {
	if p.bars != nil {
		p.bars.Stop()
		<-p.rendered
	}
}
