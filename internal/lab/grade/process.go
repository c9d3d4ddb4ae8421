package grade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/taillight/taillight/scenarios"
)

// A script's own limits stop the usual accidents, and name their line. They cannot see the cost
// of every operation, so each trial also runs in a process of its own, with limits on memory and time.

// maxMemory is for one trial, in bytes. A reference answer needs about a tenth of it.
const maxMemory = 512 << 20

// Serve is the whole life of a trial's process: it writes one Trial as JSON. The process must
// end when it returns, since a script that took too much memory is then still running.
func Serve(ctx context.Context, c scenarios.Challenge, file string, seed uint64, out io.Writer) error {
	debug.SetMemoryLimit(maxMemory / 2) // garbage alone must not reach the limit
	judged := make(chan Trial, 1)
	go func() { judged <- Judge(ctx, c, file, seed) }()

	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for ticks := time.Tick(5 * time.Millisecond); ; {
		select {
		case trial := <-judged:
			return json.NewEncoder(out).Encode(trial)
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
			if metrics.Read(heap); heap[0].Value.Uint64() > maxMemory {
				return json.NewEncoder(out).Encode(failed(seed, fmt.Sprintf(
					"it was stopped, because it took more than %d MiB of memory: look for a list or string that keeps growing", maxMemory>>20)))
			}
		}
	}
}

// InProcesses returns a Class.Judge that runs each trial in a process which calls Serve.
func InProcesses(command func(ctx context.Context, file string, seed uint64) *exec.Cmd, timeout time.Duration) JudgeFunc {
	return func(ctx context.Context, file string, seed uint64) (Trial, error) {
		limited, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		output, err := command(limited, file, seed).Output()
		var trial Trial
		switch {
		case ctx.Err() != nil:
			return trial, ctx.Err()
		case err == nil:
			err = json.Unmarshal(output, &trial)
			return trial, err
		case limited.Err() != nil:
			return failed(seed, fmt.Sprintf("it was stopped after %v on one seed; --timeout allows more", timeout)), nil
		case errors.As(err, new(*exec.ExitError)):
			return failed(seed, fmt.Sprintf("its process ended early (%v), most likely because it ran out of memory", err)), nil
		}
		return trial, err
	}
}
