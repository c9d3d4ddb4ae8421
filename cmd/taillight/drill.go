package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	"github.com/taillight/taillight/aggregator/api"
	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/drill"
)

type drillCommand struct {
	Seed   *uint64       `placeholder:"N" help:"The incident's number. Without it, a new one is drawn."`
	Cause  *string       `placeholder:"NAME" help:"Name the cause. The exit code is 0 if it is right, and 1 if not."`
	Try    []string      `placeholder:"REMEDY" help:"Run the same incident with these remedies. The exit code is 1 if they miss the target."`
	Reveal bool          `help:"Give the cause away, with the debrief."`
	Live   bool          `help:"Run it on a lab, whose page shows the class the evidence."`
	URL    string        `default:"http://127.0.0.1:8080" env:"TAILLIGHT_URL" help:"The lab's aggregator, for --live."`
	For    time.Duration `default:"3m" help:"How long it runs, with --live."`
	JSON   string        `placeholder:"FILE" help:"Write the evidence as JSON; - means standard output, in place of the tables."`
	Report string        `placeholder:"FILE" help:"Write the evidence as a self-contained HTML report."`
}

// maxDrawnSeed keeps a seed that is drawn short enough to say aloud.
const maxDrawnSeed = 99_999

func (c *drillCommand) Run(ctx context.Context, std *streams) error {
	d, right, err := c.prepare(std)
	if err != nil {
		return badInput(err)
	}
	out := std.out
	if c.JSON == standardOutput || c.Report == standardOutput {
		out = std.err
	}
	var incident *drill.Incident
	if c.Live {
		d, incident, err = c.runLive(ctx, d, std)
	} else {
		incident, err = d.Run(ctx, lab.Options{})
	}
	if err == nil {
		err = d.Answer(ctx, incident, c.Try, right, c.Reveal)
	}
	if err != nil {
		return err
	}
	c.print(out, incident, right)

	err = errors.Join(
		save(c.JSON, std, indented(incident)),
		save(c.Report, std, func(w io.Writer) error { return writeReport(w, c.Report, incident.Page()) }),
	)
	switch {
	case err != nil:
		return err
	case c.Cause != nil && !right:
		return fmt.Errorf("the cause is not %s; look again, or give up with --reveal", *c.Cause)
	case incident.Try != nil && !incident.Try.Met:
		return errors.New("the target is missed")
	}
	return nil
}

// runLive has the lab run the drill, and waits. An interruption ends it.
func (c *drillCommand) runLive(ctx context.Context, d drill.Drill, std *streams) (drill.Drill, *drill.Incident, error) {
	live, err := d.Live(c.For)
	if err != nil {
		return d, nil, badInput(err)
	}
	client, err := api.NewClient(c.URL)
	if err != nil {
		return d, nil, badInput(err)
	}
	defer client.Close()
	if status, err := client.Status(ctx); err != nil || !status.Lab {
		return d, nil, fmt.Errorf("%w (start a lab with `taillight serve --lab`)", cmp.Or(err, badInput(errors.New("the aggregator is no lab"))))
	}
	fmt.Fprintf(std.err, "The drill runs for %v, and its evidence is at /drill on the lab's page.\nIts seed is %d. Keep that from the class until they have answered.\n\n", c.For, *c.Seed)
	incident, err := api.Post[drill.Incident](ctx, client, fmt.Sprintf("/drill?seed=%d&for=%s", *c.Seed, url.QueryEscape(c.For.String())))
	return live.Drill, incident, err
}

// prepare finds every mistake before the run, and says whether --cause is right.
func (c *drillCommand) prepare(std *streams) (d drill.Drill, right bool, err error) {
	if c.Live && (c.Cause != nil || c.Try != nil) {
		return d, false, errors.New("--cause and --try use the simulator: give them the same --seed, without --live")
	}
	if c.Seed == nil {
		if c.Cause != nil || c.Try != nil {
			return d, false, errors.New("--cause and --try need the --seed of the drill that they answer")
		}
		c.Seed = new(1 + rand.Uint64N(maxDrawnSeed))
	}
	if d = drill.New(*c.Seed); c.Cause != nil {
		right, err = d.Is(*c.Cause)
	}
	return d, right, errors.Join(
		err, drill.CheckRemedies(c.Try), checkReportName(c.Report), checkOutputs(std, nil, output{"--json", c.JSON}, output{"--report", c.Report}))
}

// print shows what the student needs next: the evidence, or the debrief and the remedies, or what a remedy did.
func (c *drillCommand) print(w io.Writer, incident *drill.Incident, right bool) {
	if c.Cause != nil && incident.Debrief == nil && incident.Try == nil {
		return // the error says it all
	}
	if right {
		fmt.Fprint(w, "Right. ")
	}
	printWrapped(w, "", fmt.Sprintf("Drill %d. %s", incident.Seed, incident.Headline()))
	fmt.Fprintln(w)
	printTable(w, *incident.Scores())
	switch {
	case incident.Try != nil:
		printTable(w, *incident.Tables()[0])
	case incident.Debrief == nil:
		fmt.Fprintln(w, prose("", strings.Join(incident.System, "\n\n")))
		for _, table := range incident.Tables() {
			printTable(w, *table)
		}
		printChoices(w, drill.Causes())
		fmt.Fprintf(w, "Name the cause:  %s --cause NAME\nSee the charts:  %[1]s --report drill.html\n", incident.Command())
	}
	if incident.Debrief == nil {
		return
	}
	fmt.Fprintln(w, prose("", strings.Join(incident.Text, "\n\n")))
	if incident.Try == nil {
		printChoices(w, incident.Remedies)
		fmt.Fprintf(w, "Try a remedy, or two:  %s --try NAME,NAME\n", incident.Command())
	}
}

func printChoices(w io.Writer, choices []drill.Choice) {
	const indent = 18
	for _, c := range choices {
		if c.Price > 0 {
			c.Means += fmt.Sprintf(" Price %d.", c.Price)
		}
		fmt.Fprintf(w, "%-*s%s", indent, c.Name, wrapped(strings.Repeat(" ", indent), c.Means)[indent:])
	}
	fmt.Fprintln(w)
}
