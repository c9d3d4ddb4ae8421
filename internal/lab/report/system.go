package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/lab/report/chart"
	"github.com/taillight/taillight/internal/lab/result"
)

// This file says whose tail it is, in a run that has services.

// systems draws each variant that has services.
func (r *reporter) systems() (figures []Figure) {
	for i := range r.run.Variants {
		if v := &r.run.Variants[i]; len(v.Services) > 0 {
			figure := System(&r.script.Variants[i].Settings, v)
			figure.Basis, figure.Title, figure.Folded = r.basis(false), v.Name+": "+figure.Title, len(figures) >= 3
			figures = append(figures, figure)
		}
	}
	return figures
}

// System draws the services of a variant, coloured by their share of the critical path. The caller
// knows the figure's basis.
func System(settings *fanout.Settings, v *result.Variant) Figure {
	s := system{settings: settings, variant: v, drawn: map[string]bool{}}
	root := chart.Box{Name: "request", Detail: "p99 " + millisOrNone(v.P99), Forks: s.forks(settings.Request)}
	worst := slices.MaxFunc(v.Services, func(a, b result.Service) int { return cmp.Compare(a.CriticalShare, b.CriticalShare) })
	caption := "Red and the percentages show what the slowest 1% of requests waited for. " +
		"The numbers are steps, in order, and services under one number are asked in parallel."
	if len(settings.Request) > 1 {
		caption += fmt.Sprintf(" The p99s of the request's services add up to %s.", millisOrNone(v.SummedP99))
	}
	return Figure{
		Title: fmt.Sprintf("%s has %.0f%% of the tail", worst.Name, 100*worst.CriticalShare), Caption: caption, Chart: chart.Graph{Root: root},
	}
}

func millisOrNone(ms *result.Millis) string {
	if ms == nil {
		return "unknown"
	}
	return chart.Millis(float64(*ms))
}

type system struct {
	settings *fanout.Settings
	variant  *result.Variant
	drawn    map[string]bool
}

func (s *system) forks(steps []fanout.Step) (forks []chart.Fork) {
	for i, step := range steps {
		fork := chart.Fork{Mark: strconv.Itoa(i + 1)}
		for _, entry := range step {
			fork.Boxes = append(fork.Boxes, s.box(entry))
		}
		forks = append(forks, fork)
	}
	return forks
}

// box draws a service in full where it is first reached.
func (s *system) box(entry fanout.Entry) chart.Box {
	name := entry.Service
	service, share := s.settings.Services[name], s.figure(name, "critical_share")
	box := chart.Box{Name: name, Share: share, Note: fmt.Sprintf("%.0f%%", 100*share)}
	details := shape(&service)
	if entry.Probability != nil {
		details = append(details, "asked in "+chart.Percent(*entry.Probability))
	}
	if s.drawn[name] {
		box.Note, box.Detail = "again", strings.Join(details, " · ")
		return box
	}
	s.drawn[name] = true
	if p99, asked := s.variant.Field(name + ".p99_ms"); asked {
		details = slices.Insert(details, 0, "p99 "+chart.Millis(p99))
	}
	if extra := s.figure(name, "extra_calls"); extra > 0 {
		details = append(details, "+"+result.FormatAs("extra_calls", extra)+" calls")
	}
	box.Detail, box.Forks = strings.Join(details, " · "), s.forks(service.Calls)
	if service.Fallback != "" {
		box.Forks = append(box.Forks, chart.Fork{Mark: "or", Dashed: true, Boxes: []chart.Box{s.box(fanout.Entry{Service: service.Fallback})}})
	}
	return box
}

func (s *system) figure(service, field string) float64 {
	value, _ := s.variant.Field(service + "." + field)
	return value
}

// shape says in a few words how a service differs from a plain one.
func shape(s *fanout.Service) (words []string) {
	switch {
	case s.Quorum > 0:
		words = append(words, fmt.Sprintf("quorum %d of %d", s.Quorum, s.Asked()))
	case s.Asked() < s.Shards:
		words = append(words, fmt.Sprintf("%d of %s shards", s.Asked(), chart.Number(float64(s.Shards))))
	case s.Shards > 1:
		words = append(words, chart.Number(float64(s.Shards))+" shards")
	}
	if s.Optional {
		words = append(words, "optional")
	}
	if !s.Repeatable {
		words = append(words, "once")
	}
	return words
}
