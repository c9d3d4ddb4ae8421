// Command taillight shows tail latency and tames it. Run it with --help for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/taillight/taillight/backends/rules"
)

// commands lists the commands in the order of the help text. Each has a file of its own.
type commands struct {
	Run     runCommand     `cmd:"" group:"Learn" help:"Run a scenario; by default, the tour."`
	Lessons lessonsCommand `cmd:"" group:"Learn" help:"List the built-in scenarios, or print one's script."`
	Drill   drillCommand   `cmd:"" group:"Learn" help:"Find the hidden cause of an incident, and try a remedy."`
	Grade   gradeCommand   `cmd:"" group:"Learn" help:"Grade a class's policies against a challenge."`
	Arena   arenaCommand   `cmd:"" group:"Learn" help:"Compare auto with its rivals on many workloads."`

	Advise adviseCommand `cmd:"" group:"Your own service" help:"Say whether to hedge, from a file of your own latencies."`
	Proxy  proxyCommand  `cmd:"" group:"Your own service" help:"Hedge requests to any HTTP service, as a reverse proxy."`

	Classify  classifyCommand  `cmd:"" group:"Service" help:"Classify blocks from files or standard input, one result a line."`
	Serve     serveCommand     `cmd:"" group:"Service" help:"Run the aggregator: API, metrics and, in a lab, the page."`
	Validator validatorCommand `cmd:"" group:"Service" help:"Run one validator node."`
	Chaos     chaosCommand     `cmd:"" group:"Service" help:"Switch a running lab to a chaos preset."`
	Health    healthCommand    `cmd:"" group:"Service" help:"Exit with 0 if an aggregator, node, consumer or proxy is healthy."`

	Feed       feedCommand       `cmd:"" group:"Stream" help:"Append blocks to the Redis stream, from files or generated."`
	Consume    consumeCommand    `cmd:"" group:"Stream" help:"Give each block of the Redis stream its verdict."`
	Quarantine quarantineCommand `cmd:"" group:"Stream" help:"Review quarantined blocks."`
}

// streams is a command's standard input, output and error. Results go to out; progress
// and errors go to err. Both escape control characters, and a failed write to out is
// exit code 1 whether or not the command checks it. Both are safe for concurrent use.
type streams struct {
	in       io.Reader
	out, err io.Writer
}

func (s *streams) log() *slog.Logger { return slog.New(slog.NewTextHandler(s.err, nil)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	// With a heap as small as ours, Go would collect garbage every few MB, often enough to
	// show in a p99. This spaces collections out without multiplying a large heap, as a
	// higher GOGC would. Its pages are never touched.
	ballast := make([]byte, 16<<20)
	limitMemory(os.Args[1:])
	code := execute(ctx, os.Args[1:], &streams{os.Stdin, os.Stdout, os.Stderr})
	runtime.KeepAlive(ballast)
	os.Exit(code)
}

// limitMemory makes classify and feed collect the copies of a very large row early. It leaves a
// join alone, since that needs memory for each block and would then be collected without pause.
func limitMemory(args []string) {
	joins := slices.ContainsFunc(args, func(arg string) bool { return arg == "--transactions" || strings.HasPrefix(arg, "--transactions=") })
	if len(args) > 0 && (args[0] == "classify" || args[0] == "feed") && !joins && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(160 << 20)
	}
}

// credentials matches those of a URL, which an error repeats if it was typed in the wrong place.
var credentials = regexp.MustCompile(`://\S*@`)

func withoutCredentials(err error) string {
	return credentials.ReplaceAllString(err.Error(), "://…@")
}

// execute runs a command line and returns its exit code.
func execute(ctx context.Context, args []string, std *streams) int {
	out, errs := &escapingWriter{to: std.out}, &escapingWriter{to: std.err}
	defer errs.finish() //nolint:errcheck // there is nowhere left to report it
	err := dispatch(ctx, args, &streams{std.in, out, errs})
	if lost := out.finish(); lost != nil {
		if errors.Is(err, lost) {
			err = nil
		}
		err = exitError{errors.Join(err, fmt.Errorf("cannot write the output: %w", lost)), exitFailed}
	}
	if err == nil {
		return exitDone
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(errs, "taillight:", withoutCredentials(err))
	return exitCode(err)
}

// dispatch parses a command line and runs its command.
func dispatch(ctx context.Context, args []string, std *streams) error {
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "help" {
		args = slices.Concat(args[1:], []string{"--help"})
	}
	helped := false
	parser := kong.Must(&commands{},
		kong.Name("taillight"),
		kong.Description("Taillight shows tail latency and tames it. Start with `taillight run`."),
		kong.Writers(std.out, std.err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Exit(func(int) { helped = true }),
		kong.Bind(std),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	parsed, err := parser.Parse(args)
	switch {
	case helped:
		return nil
	case err != nil:
		// It repeats the argument, which may be a secret that was pasted in the wrong place.
		return badInput(fmt.Errorf("%s (see --help)", rules.Redact(withoutCredentials(err))))
	}
	return parsed.Run()
}
