// Package prometheus_test holds the configuration, the rules and the docs to the metrics
// that Taillight exports.
package prometheus_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/stream"
	"github.com/taillight/taillight/internal/block"
	"github.com/taillight/taillight/test/redistest"
)

const manual = "../../docs/metrics.md"

var (
	metricName = regexp.MustCompile(`\b(taillight_\w*[a-z])\b(?:\{([^}]*)\})?`)
	ruleName   = regexp.MustCompile(`\btaillight:\w+:\w+|\bTaillight[A-Z]\w+`)
	ruleHead   = regexp.MustCompile(`- (?:record|alert): (\S+)`)
	matcher    = regexp.MustCompile(`(\w+)!?="([^"]*)"`)
)

func TestPromtoolAcceptsAndTestsTheRules(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("promtool is not installed")
	}
	tests := glob(t, "testdata/*.yml")
	read(t, slices.Concat(glob(t, "*.yml"), tests)...) // so that the test cache knows of them
	for _, args := range [][]string{{"check", "config", "prometheus.yml"}, append([]string{"test", "rules"}, tests...)} {
		if out, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

func TestEveryMetricThatIsNamedExists(t *testing.T) {
	metrics := exported(t)
	for _, file := range slices.Concat(glob(t, "*.yml"), glob(t, "../../docs/*.md")) {
		for _, use := range metricName.FindAllStringSubmatch(read(t, file), -1) {
			name := use[1]
			if strings.HasPrefix(name, "taillight_proxy_") {
				continue // no part of the cluster; the proxy's own tests scrape it
			}
			for _, part := range []string{"_bucket", "_count", "_sum"} {
				if histogram, ok := strings.CutSuffix(name, "_seconds"+part); ok {
					name = histogram + "_seconds"
				}
			}
			series, exists := metrics[name]
			if !exists {
				t.Errorf("%s names %s, which nothing exports", file, use[1])
			}
			for _, label := range matcher.FindAllStringSubmatch(use[2], -1) {
				if label[1] != "job" && !hasLabel(series, label[1], label[2]) {
					t.Errorf("%s selects %s, which %s does not have", file, label[0], name)
				}
			}
		}
	}
}

func TestTheManualListsEveryMetricAndRule(t *testing.T) {
	text, rules := read(t, manual), read(t, "recording.yml", "alerts.yml")
	var defined []string
	for _, head := range ruleHead.FindAllStringSubmatch(rules, -1) {
		defined = append(defined, head[1])
	}
	for _, name := range slices.AppendSeq(slices.Clone(defined), maps.Keys(exported(t))) {
		if !strings.Contains(text, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
	for _, name := range ruleName.FindAllString(text+rules, -1) {
		if !slices.Contains(defined, name) {
			t.Errorf("no rule is called %s", name)
		}
	}
}

func TestSeriesDoNotGrowWithTheShardCount(t *testing.T) {
	few, many := gather(t, start(t, 1).Register), gather(t, start(t, 200).Register)
	if len(few) == 0 || len(few) != len(many) {
		t.Fatalf("%d metrics with 1 shard, %d with 200", len(few), len(many))
	}
	for name := range few {
		if len(few[name]) != len(many[name]) {
			t.Errorf("%s has %d series with 1 shard, %d with 200", name, len(few[name]), len(many[name]))
		}
	}
}

// start returns an aggregator, with nodes, that has classified a block on every shard.
func start(t *testing.T, shards int) *aggregator.Aggregator {
	a, err := aggregator.New(aggregator.Options{Shards: shards})
	must(t, err)
	t.Cleanup(a.Close)
	must(t, a.Await(t.Context()))
	b, _ := block.Generator{Transactions: shards, PlantedShare: 1}.Block(0)
	_, err = a.Classify(t.Context(), b, aggregator.Query{Patient: true})
	must(t, err)
	return a
}

func gather(t *testing.T, register func(prometheus.Registerer)) map[string][]*dto.Metric {
	registry := prometheus.NewRegistry()
	register(registry)
	families, err := registry.Gather()
	must(t, err)
	metrics := map[string][]*dto.Metric{}
	for _, family := range families {
		metrics[family.GetName()] = family.GetMetric()
	}
	return metrics
}

// exported returns the series of every metric.
func exported(t *testing.T) map[string][]*dto.Metric {
	a := start(t, 1)
	redis, err := stream.Open(redistest.Start(t).URL, nil)
	must(t, err)
	defer redis.Close()
	store := stream.NewStore(redis)
	defer func() { must(t, store.Close(t.Context())) }()

	metrics := gather(t, a.Register)
	maps.Copy(metrics, gather(t, store.Register))
	maps.Copy(metrics, gather(t, stream.NewConsumer(redis, a, stream.ConsumerOptions{}).Register))
	return metrics
}

func hasLabel(series []*dto.Metric, name, value string) bool {
	return slices.ContainsFunc(series, func(each *dto.Metric) bool {
		return slices.ContainsFunc(each.GetLabel(), func(label *dto.LabelPair) bool {
			return label.GetName() == name && label.GetValue() == value
		})
	})
}

func glob(t *testing.T, pattern string) []string {
	files, err := filepath.Glob(pattern)
	if len(files) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return files
}

func read(t *testing.T, files ...string) string {
	var all strings.Builder
	for _, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		all.Write(content)
	}
	return all.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
