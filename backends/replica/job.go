package replica

import (
	"time"

	"github.com/taillight/taillight/hedging/engine/queue"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/link/wire"
)

// Source is one stream of attempts from one aggregator.
type Source struct {
	caller uint64
	jobs   map[uint64]*Job
	// Owner is for the driver: where it sends the replies.
	Owner any
}

// NewSource returns a source for the aggregator instance with this name.
func NewSource(caller uint64) *Source { return &Source{caller: caller, jobs: map[uint64]*Job{}} }

// Caller returns the name of the aggregator instance.
func (s *Source) Caller() uint64 { return s.caller }

// Idle reports whether every attempt from the source has ended.
func (s *Source) Idle() bool { return len(s.jobs) == 0 }

// Job is an attempt's stay in a replica. The driver fills in Attempt, Part and Bytes,
// and gets the job back with Reply filled in.
type Job struct {
	Attempt wire.AttemptHeader
	Part    wire.Part
	Bytes   int
	Reply   wire.Reply
	// In a simulation, Calls says that the job calls other services after its own work, and Copy
	// tells it from the same job of another copy of its caller.
	Calls bool
	Copy  int

	pool             *pool
	source           *Source       // nil for a background job
	length           time.Duration // of a background job
	arrived, started time.Duration
	timer            clock.Timer[*Job]
	place            queue.Job[*Job]
	swallowed        bool // by a black hole
	// A job at work ends when its time is up and its scan is done.
	timeUp, scanned bool
}

// Source returns where the job came from.
func (j *Job) Source() *Source { return j.source }

// Working reports whether a worker holds the job.
func (j *Job) Working() bool { return j.place.Working() }

// StageEnds returns when the stage timeout of a job at work runs out, or clock.Never if it has none.
func (j *Job) StageEnds() time.Duration {
	if j.Attempt.StageTimeout == 0 {
		return clock.Never
	}
	return j.started + j.Attempt.StageTimeout
}

// Spares keeps jobs that have ended, to use them again. Without that, a fan-out to 100 shards
// takes 40% more processor time.
type Spares []*Job

// Take returns an empty job.
func (s *Spares) Take() *Job {
	last := len(*s) - 1
	if last < 0 {
		return new(Job)
	}
	j := (*s)[last]
	*s, *j = (*s)[:last], Job{}
	return j
}

// Keep takes a job that nothing refers to any more, unless there are plenty.
func (s *Spares) Keep(j *Job) {
	const plenty = 4096
	if len(*s) < plenty {
		j.source = nil // or it would keep a connection in memory
		*s = append(*s, j)
	}
}
