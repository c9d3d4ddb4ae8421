package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this binary on the PATH as taillight, for tests that need real processes.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"taillight": main}) }

// TestCommandLine runs the transcripts in testdata/script. They have two more commands:
//
//	code N ARG…   runs taillight, and expects it to exit with N
//	serve ARG…    starts an aggregator on a free port, and sets URL
func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"code": func(ts *testscript.TestScript, _ bool, args []string) {
			code := 0
			if err := ts.Exec("taillight", args[1:]...); err != nil {
				exit, ok := errors.AsType[*exec.ExitError](err)
				if !ok {
					ts.Fatalf("%v", err)
				}
				code = exit.ExitCode()
			}
			if strconv.Itoa(code) != args[0] {
				ts.Fatalf("exit code %d, want %s", code, args[0])
			}
		},
		"serve": func(ts *testscript.TestScript, _ bool, args []string) {
			server, err := startDaemon(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
			ts.Check(err)
			ts.Defer(server.kill)
			ts.Setenv("URL", "http://"+server.address)
		},
	}})
}

// daemon is a taillight process that listens somewhere.
type daemon struct {
	*exec.Cmd
	address string
}

var listening = regexp.MustCompile(`msg=(?:serving url=http://|validating address=)(\S+)`)

// startDaemon returns once the process has logged its address.
func startDaemon(args ...string) (*daemon, error) {
	d := &daemon{Cmd: exec.Command("taillight", args...)}
	log, err := d.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := d.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			d.address = match[1]
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return d, nil
		}
	}
	return nil, fmt.Errorf("taillight %v ended: %w", args, d.Wait())
}

func (d *daemon) kill() {
	_ = d.Process.Kill()
	_ = d.Wait()
}

func TestOnlyReadingWithoutAJoinHasAMemoryLimit(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	for line, want := range map[string]bool{
		"classify a.json": true,
		"feed a.json":     true,
		"feed --generate 9 --transactions-per-block 5": true,
		"feed a.csv --transactions b.csv":              false,
		"classify a.csv --transactions=b.csv":          false,
		"serve":                                        false,
	} {
		limitMemory(strings.Fields(line))
		if got := debug.SetMemoryLimit(math.MaxInt64) < math.MaxInt64; got != want {
			t.Errorf("%s: limited is %v", line, got)
		}
	}
}
