package script

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/clock"
	"github.com/taillight/taillight/internal/lab/result"
)

var update = flag.Bool("update", false, "rewrite schema.json")

// schema is the part of JSON Schema, draft 7, that the format needs.
type schema struct {
	Draft       string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []json.RawMessage  `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Others      json.RawMessage    `json:"additionalProperties,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

const (
	timePattern       = `^(0|([0-9.]+ ?(ns|us|µs|ms|s|m|h))+)$`
	percentilePattern = `^p[0-9.]+$`
)

// meanings is what an editor shows for each key: under TYPE.KEY if two types have that key.
var meanings = map[string]string{
	"version":  "The format of the script: 1.",
	"title":    "What the scenario is about.",
	"predict":  "A question that is printed before the run.",
	"finding":  "The answer in one sentence, which is also the report's title.",
	"explain":  "Why it came out so, in a few lines.",
	"try":      "A --set to try next, and what to look for.",
	"note":     "What this run cannot tell.",
	"picture":  "The chart that the report leads with.",
	"target":   "A latency that charts draw as a line.",
	"figures":  "The few result fields that a terminal shows without --details, the main one first.",
	"show":     "More result fields for the table.",
	"code":     "The source file in which the lesson's idea lives.",
	"seed":     "Decides arrivals, blocks and chaos.",
	"expect":   "Claims that must hold, such as hedged.p99_ms < plain.p99_ms / 10.",
	"variants": "The runs to compare. Each is merged over the script: mappings deeply, while lists replace and null removes.",
	"live":     "Merged over the script in a live run, before the variants. Its expectations are added.",
	"sim":      "Merged over the script in a simulation, before the variants. Its expectations are added.",
	"name":     "What tables and expectations call the variant.",
	"only":     "Runs the variant in this mode alone.",
	"slow":     "The latency above which a request counts as slow.",
	"visit":    "How many requests in a row make one user's visit.",

	"cluster":     "The shape of the validators.",
	"nodes":       "Validator processes.",
	"shards":      "The fan-out: calls in each request.",
	"replicas":    "Copies of each shard, each on another node.",
	"workers":     "Attempts that one replica works on at once.",
	"queue":       "Attempts that may wait at one replica.",
	"aggregators": "Clients of the nodes, each of which knows only its own traffic. More than one needs --sim.",

	"Phase.services":     "What the phase changes, by the names of services.",
	"services":           "The parts of a system, by name. Each has its chaos and policy laid over the scenario's.",
	"request":            "Steps, in order. A step is one service, or a list that is asked in parallel.",
	"calls":              "Steps that each attempt at this service makes after its own work, before it answers.",
	"optional":           "The request goes on without this service.",
	"fallback":           "The service that is asked in its place, if it gives no whole answer.",
	"repeatable":         "If false, it starts at most once for a request, and so does whatever calls it.",
	"quorum":             "So many of its shards are a whole answer.",
	"fanout":             "So many of its shards are asked.",
	"skew":               "The exponent of Zipf's law, by which those shards are drawn. 0 is even.",
	"Entry.service":      "The name of the service.",
	"Entry.probability":  "The chance that the service is asked.",
	"Change.probability": "The chance that the service is asked, wherever a step names it.",

	"chaos":             "How long work takes, and what goes wrong.",
	"service":           "The planned work of every attempt.",
	"per_kib":           "More planned work for each KiB that an attempt scans.",
	"faults":            "What goes wrong: a list, or a preset.",
	"kind":              "What the fault does.",
	"probability":       "The share of attempts that a slow or error fault hits. Without it, all.",
	"Fault.delay":       "How long the stall, pause or job is.",
	"factor":            "A slow fault multiplies the planned work by this.",
	"every":             "A pause comes once, at random, in each period of this length. A slow fault hits a whole node, or not, for each period.",
	"share":             "The share of the workers' time that background jobs fill.",
	"shared":            "Gives every copy of a call, or for a pause every node, the same random draws.",
	"node":              "Limits the fault to one node: a, b, c and so on.",
	"shard":             "Limits the fault to a shard or a list of shards, counted from 0.",
	"from":              "When the fault begins, counted from the start of the warm-up.",
	"until":             "When the fault ends.",
	"median":            "The median of a lognormal distribution.",
	"sigma":             "The spread of a lognormal distribution. Without it, the time is constant.",
	"samples":           "Times to draw from, all equally likely.",
	"exponential":       "The mean of an exponential distribution.",
	"pareto":            "The shortest time of a Pareto distribution.",
	"alpha":             "The shape of a Pareto distribution. The lower it is, the heavier the tail.",
	"distribution.file": "A file of latencies to draw from, in any format that advise reads.",
	"unit":              "The file's unit, if it does not say: ns, us, ms or s.",
	"series":            "Picks one series, if the file has several.",

	"policy":             "The deadline and the remedies. A remedy is off unless it is named.",
	"deadline":           "The one time limit of a request.",
	"reserve":            "The end of the deadline that is kept for the reply, at most a quarter.",
	"shard_deadline":     "Gives up on shards sooner, for a partial answer.",
	"stage_timeout":      "A replica allows this long in its queue, and as long again for the work.",
	"hedge":              "Sends a late call to another replica too.",
	"after":              "When to hedge: a time such as 10ms, or a learned percentile such as p95.",
	"Hedge.max":          "The most extra attempts for one call.",
	"Hedge.budget":       "Extra attempts as a share of calls. Without it there is no cap.",
	"tie":                "Sends each call to two replicas, and the one that starts cancels the other.",
	"Tie.delay":          "How much later the second copy goes.",
	"cancel":             "Stops attempts whose answer is no longer wanted.",
	"failover":           "Moves a call to another replica when an attempt fails.",
	"breaker":            "Stops traffic to a replica that keeps failing.",
	"preset":             "Starts from what serve does, or from the library's defaults. Other keys change only what they name.",
	"min_shards":         "Answers, as partial, once this many shards, or this share of them, have.",
	"balance":            "How a replica is chosen.",
	"script":             "A policy in Starlark: the name of a file, or its text.",
	"trust_answers":      "Lets the auto balancer favour a replica that is much quicker than most.",
	"auto":               "Starts from the settings of hedge: auto, and hedges only while that pays.",
	"yield":              "Hedges wait behind first attempts in a replica's queue.",
	"failover_budget":    "Failovers are paid from the hedges' budget, at most two for each call.",
	"last_resort":        "A call goes to a replica whose breaker is open, if there is no other.",
	"admission":          "Refuses requests early when the cluster cannot keep up.",
	"check_before_start": "A replica skips work that cannot finish by the deadline.",

	"load":         "The traffic.",
	"rate":         "Requests a second.",
	"requests":     "Requests that are counted.",
	"warmup":       "Requests that come first, on top, and are not counted.",
	"arrivals":     "How requests are spread over time.",
	"burst":        "Requests that arrive together, for bursts.",
	"clients":      "Clients that take turns, for closed.",
	"batch":        "Holds requests back until the end of a window of this length.",
	"phases":       "Parts of the run that come first, each at its own rate.",
	"for":          "How long the phase lasts.",
	"retry":        "The client sends a request again when it gets no complete answer.",
	"Retry.max":    "The most retries of one request.",
	"backoff":      "The longest wait before the first retry. It doubles for each later one.",
	"Retry.budget": "Retries as a share of requests. Without it there is no cap.",
	"blocks":       "What the requests carry.",
	"Blocks.file":  "A file of blocks to send in turn, in any format that classify reads.",
	"transactions": "Transactions in a generated block. Without it, one for each shard.",
	"input_bytes":  "The mean size of a transaction's input. With 0, sizes are mixed as on mainnet.",
	"planted":      "The share of generated blocks that hold a planted finding.",
	"huge_share":   "The share of requests that carry one more transaction, of huge_bytes.",
	"huge_bytes":   "The size of that transaction's input.",
}

// schemaWriter derives the schema from the types that the parser fills.
type schemaWriter struct {
	t           *testing.T
	definitions map[string]*schema
	unused      map[string]string
}

func typed(name string) *schema { return &schema{Type: []string{name}} }

func matching(pattern string) *schema { return &schema{Type: []string{"string"}, Pattern: pattern} }

func oneOf(words ...string) *schema {
	s := &schema{}
	for _, word := range words {
		s.Enum = append(s.Enum, json.RawMessage(`"`+word+`"`))
	}
	return s
}

func anyOf(forms ...*schema) *schema { return &schema{AnyOf: forms} }

func (w *schemaWriter) define(name string, s *schema) *schema {
	w.definitions[name] = s
	return &schema{Ref: "#/definitions/" + name}
}

func (w *schemaWriter) of(t reflect.Type) *schema {
	zero := &schema{Enum: []json.RawMessage{json.RawMessage("0")}}
	duration := w.define("time", anyOf(matching(timePattern), zero))
	switch t {
	case reflect.TypeFor[clock.Duration]():
		return duration
	case reflect.TypeFor[fanout.Quota]():
		return w.ofKind(reflect.TypeFor[float64]())
	case reflect.TypeFor[fanout.After]():
		return anyOf(duration, matching(percentilePattern))
	case reflect.TypeFor[chaos.Distribution]():
		return w.define("distribution", anyOf(duration, w.object(reflect.TypeFor[distribution]())))
	case reflect.TypeFor[chaos.Shards]():
		return anyOf(w.of(t.Elem()), w.ofKind(t))
	case reflect.TypeFor[fanout.Step]():
		return w.define("step", anyOf(w.of(t.Elem()), w.ofKind(t)))
	case reflect.TypeFor[fanout.Entry]():
		return w.define("entry", anyOf(typed("string"), w.object(t)))
	case reflect.TypeFor[Retry]():
		return anyOf(oneOf("on", "off"), typed("boolean"), w.object(t))
	case reflect.TypeFor[*fanout.Hedge]():
		return anyOf(oneOf("auto", "off"), &schema{Enum: []json.RawMessage{json.RawMessage("false")}}, w.object(t.Elem()))
	case reflect.TypeFor[*fanout.Tie]():
		return anyOf(oneOf("on", "off"), typed("boolean"), w.object(t.Elem()))
	case reflect.TypeFor[[]chaos.Fault]():
		presets := oneOf()
		for _, preset := range chaos.Presets() {
			presets.Enum = append(presets.Enum, oneOf(preset.Name).Enum...)
		}
		return anyOf(presets, &schema{Type: []string{"array"}, Items: w.of(t.Elem())})
	}
	if words := wordsFor(t); words != nil {
		return w.define(strings.ToLower(t.Name()), oneOf(words...))
	}
	return w.ofKind(t)
}

func (w *schemaWriter) ofKind(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return w.of(t.Elem())
	case reflect.Struct:
		return w.define(strings.ToLower(t.Name()), w.object(t))
	case reflect.Slice:
		return &schema{Type: []string{"array"}, Items: w.of(t.Elem())}
	case reflect.Map:
		values, _ := json.Marshal(anyOf(w.of(t.Elem()), typed("null")))
		return &schema{Type: []string{"object"}, Others: values}
	case reflect.Bool:
		return typed("boolean")
	case reflect.Int, reflect.Uint64:
		return &schema{Type: []string{"integer"}, Minimum: new(0)}
	case reflect.Float64:
		return w.define("number", anyOf(&schema{Type: []string{"number"}, Minimum: new(0)}, matching(`^[0-9.]+ ?%$`)))
	case reflect.String:
		return typed("string")
	}
	w.t.Fatalf("the parser has no way to read a %v", t)
	return nil
}

func (w *schemaWriter) object(t reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: json.RawMessage("false")}
	s.Required = map[string][]string{"variant": {"name"}, "Fault": {"kind"}, "Phase": {"for"}, "Entry": {"service"}}[t.Name()]
	keys, fields := keysOf(t)
	for i, key := range keys {
		entry := t.Name() + "." + key
		if meanings[entry] == "" {
			entry = key
		}
		if meanings[entry] == "" {
			w.t.Errorf("the key %s has no description", entry)
		}
		delete(w.unused, entry)
		value := w.of(fields[i].Type)
		if key == "figures" || key == "show" {
			value.Items = w.define("field", anyOf(oneOf(result.Fields()...), matching(`^[\w-]+\.(`+strings.Join(result.ServiceFields(), "|")+`)$`)))
		}
		s.Properties[key] = anyOf(value, typed("null"))
		s.Properties[key].Description = meanings[entry]
	}
	return s
}

// compact puts all that is nested more than four deep on the line that opens it.
func compact(text string) string {
	return regexp.MustCompile(`\n {5,}|\n {4}([\]}])`).ReplaceAllString(text, "$1")
}

func TestSchemaIsInStepWithTheParser(t *testing.T) {
	w := &schemaWriter{t: t, definitions: map[string]*schema{}, unused: maps.Clone(meanings)}
	root := w.object(reflect.TypeFor[document]())
	root.Draft, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "A Taillight scenario", w.definitions
	for key := range w.unused {
		t.Errorf("%s is described, but is no key", key)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(root); err != nil {
		t.Fatal(err)
	}
	want := compact(text.String())
	if *update {
		if err := os.WriteFile("schema.json", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if lineEnds.Replace(Schema) != want {
		t.Error("schema.json is out of date; run go test ./internal/lab/script -update")
	}
}

func TestManualNamesEveryKeyAndField(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	// The results have a page of their own.
	results, err := os.ReadFile("../../../docs/results.md")
	if err != nil {
		t.Fatal(err)
	}
	services, err := os.ReadFile("../../../docs/services.md")
	if err != nil {
		t.Fatal(err)
	}
	manual = slices.Concat(manual, results, services)
	names := append(result.Fields(), result.ServiceFields()...)
	for entry := range meanings {
		names = append(names, entry[strings.Index(entry, ".")+1:])
	}
	for _, name := range names {
		if !regexp.MustCompile("[`.]" + name + "[`:]").Match(manual) {
			t.Errorf("none of docs/scenarios.md, services.md and results.md mentions %s", name)
		}
	}
}
