package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/drill"
	"github.com/taillight/taillight/internal/lab/report"
)

// Answer is how far a student has come with the drill of a Job's Seed.
type Answer struct {
	// Cause is the one that the student names, if any. Reveal gives up.
	Cause    string   `json:"cause"`
	Reveal   bool     `json:"reveal"`
	Remedies []string `json:"remedies"`
}

// DrillView is a drill as the page shows it. Report is a whole HTML file, and all else is plain text.
type DrillView struct {
	Headline string         `json:"headline"`
	Report   string         `json:"report"`
	Causes   []drill.Choice `json:"causes"`
	Remedies []drill.Choice `json:"remedies"`
	Budget   int            `json:"budget"`
	// Wrong says that the Answer names another cause. Nothing else is then set.
	Wrong bool `json:"wrong"`
	// Known says that the debrief is shown, and Met that the remedies meet the target.
	Known bool `json:"known"`
	Met   bool `json:"met"`
}

func (answer Answer) view(ctx context.Context, seed uint64) (*DrillView, error) {
	d := drill.New(seed)
	if answer.Cause != "" {
		if right, err := d.Is(answer.Cause); !right {
			return &DrillView{Wrong: true}, err
		}
	}
	incident, err := d.Run(ctx, lab.Options{})
	if err == nil {
		err = d.Answer(ctx, incident, answer.Remedies, answer.Cause != "", answer.Reveal)
	}
	if err != nil {
		return nil, err
	}
	page := incident.Page()
	page.Sections = slices.DeleteFunc(page.Sections, func(s report.Section) bool {
		return s.Heading == drill.CausesHeading || s.Heading == drill.RemediesHeading
	})
	var html strings.Builder
	err = page.Write(&html)
	return &DrillView{
		Headline: incident.Headline(), Report: html.String(), Causes: drill.Causes(), Remedies: incident.Remedies, Budget: incident.Target.Price,
		Known: incident.Debrief != nil, Met: incident.Try != nil && incident.Try.Met,
	}, err
}
