package course

import (
	"context"
	"strings"

	"github.com/taillight/taillight/internal/lab"
	"github.com/taillight/taillight/internal/lab/course/runner"
	"github.com/taillight/taillight/internal/lab/script"
)

// oneRequest is what the first screen plays. Its stall is short, so that the healthy calls
// can be seen on the same axis. On this seed just one call stalls, and its hedge does not.
const oneRequest = `
seed: 6
cluster: {shards: 6}
chaos:
  service: {median: 6ms, sigma: 0.25}
  faults: [{kind: slow, probability: 15%, delay: 50ms}]
policy: {deadline: 1s}
load: {rate: 1, requests: 1, warmup: 0}
variants:
  - name: plain
  - {name: hedged, policy: {hedge: {after: 15ms}}}
`

// examples returns one simulated request, without a hedge and with one.
func examples(ctx context.Context) ([]runner.Request, error) {
	s, err := script.Parse("one-request", strings.NewReader(oneRequest), script.Options{Mode: script.Sim})
	if err != nil {
		return nil, err
	}
	run, err := lab.Run(ctx, s, lab.Options{})
	if err != nil {
		return nil, err
	}
	plain, hedged := run.Variants[0], run.Variants[1]
	return []runner.Request{
		{Name: "Without a hedge", Shards: plain.Shards, Trace: plain.Slowest[0]},
		{Name: "With a hedge", Shards: hedged.Shards, Trace: hedged.Slowest[0]},
	}, nil
}
