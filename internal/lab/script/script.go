// Package script reads scenario scripts, and checks their expectations.
package script

import (
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab/starpolicy"
)

// Version is the newest format of script that can be read.
const Version = 1

// Mode is what a script is run on.
type Mode string

// The modes.
const (
	Live Mode = "live"
	Sim  Mode = "sim"
)

// Script is a scenario, resolved for one mode and valid.
type Script struct {
	Name   string // the file's, without folder or extension
	Source string // its text
	// File and Options are what Parse was given. Files are the other files that the script names.
	File    string
	Options Options
	Files   []string
	Mode    Mode

	Heading
	Variants []Variant
	Expect   []Expectation

	samples map[latencySource][]clock.Duration
}

// Heading is what all variants share.
type Heading struct {
	Title string `json:"title"`
	// A lesson asks for a prediction before the run. Afterwards it states its finding,
	// explains it, and names a knob to try.
	Predict string `json:"predict"`
	Finding string `json:"finding"`
	Explain string `json:"explain"`
	Try     string `json:"try"`
	// Note says what this mode's run cannot tell.
	Note string `json:"note"`
	// Picture is the chart that a report leads with.
	Picture Picture `json:"picture"`
	// Target, unless it is zero, is a latency that charts draw as a line.
	Target clock.Duration `json:"target"`
	// Figures are the few fields of the result that the script is about, the main one first.
	// Show names more of them, for the full table.
	Figures []string `json:"figures"`
	Show    []string `json:"show"`
	// Code is the file of Taillight's source in which the lesson's idea lives.
	Code string `json:"code"`
	Seed uint64 `json:"seed"`
}

// Picture is a kind of chart.
type Picture string

// The pictures.
const (
	Percentiles   Picture = "percentiles"   // the percentile curve of each variant
	Amplification Picture = "amplification" // slow share against shard count, with the formula
	Tradeoff      Picture = "tradeoff"      // tail latency against extra calls and work
	Timeline      Picture = "timeline"      // latency over the time of the run
	Histogram     Picture = "histogram"     // the distribution, with its mean
	Stages        Picture = "stages"        // where the time went
	Completeness  Picture = "completeness"  // latency against complete, partial and failed answers
	System        Picture = "system"        // the services, coloured by their share of the tail
	Utilisation   Picture = "utilisation"   // mean and p99 against how busy the workers were
)

// Variant is one run: the script's settings with the variant's merged over them.
type Variant struct {
	Name string
	// Settings has Cluster.Nodes zero, for all there are, unless the script says otherwise.
	Settings fanout.Settings
	Load     Load
	// Slow is the latency above which a request counts as slow.
	Slow clock.Duration
	// Visit is how many requests in a row make one user's visit. Zero measures no visits.
	Visit int
	// Program is Settings.Policy.Script, compiled, or nil.
	Program *starpolicy.Program `json:"-"`
	// Programs are those of the services that have one.
	Programs map[string]*starpolicy.Program `json:"-"`
}

// Load is the traffic of one run.
type Load struct {
	Rate     float64 `json:"rate"` // requests a second
	Requests int     `json:"requests"`
	// Warmup requests come first, on top, and are not counted.
	Warmup   int      `json:"warmup"`
	Arrivals Arrivals `json:"arrivals"`
	// Burst is how many requests arrive together, for Bursts.
	Burst int `json:"burst"`
	// Clients is how many take turns, for Closed.
	Clients int `json:"clients"`
	// Batch holds requests back until the end of a window of this length.
	Batch clock.Duration `json:"batch"`
	// Phases come first, one after the other from the start of the warm-up. Rate holds after them.
	Phases []Phase `json:"phases,omitempty"`
	Retry  Retry   `json:"retry,omitzero"`
	Blocks Blocks  `json:"blocks"`
}

// Phase is a part of a run that has its own rate, or changes some services.
type Phase struct {
	For      clock.Duration           `json:"for"`
	Rate     *float64                 `json:"rate"` // nil means the Load's
	Services map[string]fanout.Change `json:"services,omitempty"`
}

// Retry is how the client sends a request again when it gets no complete answer.
type Retry struct {
	// Max is how many times one request may be sent again.
	Max int `json:"max"`
	// Backoff is the longest wait before the first retry, and doubles for each later one. The
	// wait itself is random, so that requests which failed together do not return together.
	Backoff clock.Duration `json:"backoff"`
	// Budget caps retries at a share of requests. Nil sets no cap.
	Budget *float64 `json:"budget,omitempty"`
}

// Arrivals is how requests are spread over time.
type Arrivals string

// The kinds of arrivals. All but Closed are open loops, timed from the intended send.
const (
	Poisson Arrivals = "poisson"
	Steady  Arrivals = "steady"
	Bursts  Arrivals = "bursts" // groups that arrive at random
	// Closed is the way not to measure: steady, but a client sends nothing while it waits
	// for an answer, and times each request from when it did send it.
	Closed Arrivals = "closed"
)

// Blocks is what the requests carry: generated blocks, or those of a file in turn.
type Blocks struct {
	File string `json:"file"` // a path that can be opened as it is
	// Transactions in each block. Nil means one for each shard.
	Transactions *int `json:"transactions"`
	// InputBytes is the mean size of a transaction's input.
	InputBytes int `json:"input_bytes"`
	// Planted is the share of blocks with a planted finding.
	Planted float64 `json:"planted"`
	// HugeShare of the requests carry one more transaction, of HugeBytes.
	HugeShare float64 `json:"huge_share"`
	HugeBytes int     `json:"huge_bytes"`
}
