package latency

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/taillight/taillight/internal/textfile"
)

const (
	// maxScrapeBytes bounds the memory for the bucket lines that the selector matches.
	maxScrapeBytes = 64 << 20
	maxSeriesBytes = 16 << 10
)

// scrape gathers the histograms in Prometheus' text format. It gives the parser one bucket
// at a time, since on the whole file that would hold every metric in memory.
type scrape struct {
	*reading
	parser   expfmt.TextParser
	selector model.Metric
	// families maps a metric's name, then its labels, to the histogram.
	families map[string]map[model.Fingerprint]*histogram
	held     int
	layouts  map[string]*layout // by the names of the labels
}

type histogram struct {
	series model.Metric
	upTo   map[float64]float64 // the count of samples up to each bound
}

var (
	// bucketLine leaves out what follows the count: a timestamp, or an OpenMetrics exemplar.
	bucketLine = newPattern(`^(?:[\w:]+_bucket\s*\{|\{\s*"[^"]*_bucket")(?:(?:[^"}]|"(?:[^"\\]|\\.)*")*\}\s*\S+|.*)`)
	// selectorPair is a label and its value, from which a shell may have taken the quotes.
	selectorPair = newPattern(`"?([^\s"=,}]+)"?\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^,}]*))`)
	// runtimeMetric is about the process, and not its requests.
	runtimeMetric = newPattern(`^(go|process|jvm|python|nodejs|v8js|dotnet|ruby|promhttp)[_.]`)
)

func readPrometheus(r *reading, text *textfile.Text) error {
	r.Format = "Prometheus histogram"
	s := scrape{reading: r, parser: expfmt.NewTextParser(model.UTF8Validation), families: map[string]map[model.Fingerprint]*histogram{}}
	if err := s.parseSelector(); err != nil {
		return fmt.Errorf(`the series must look like name, name{label="value"} or label=value: %w`, err)
	}
	if err := eachLine(text, s.take); err != nil {
		return err
	}
	name, err := s.family()
	if err != nil {
		return err
	}
	if err := r.settleUnit(unitEnding(name), "as the metric's name says"); err != nil {
		return fmt.Errorf("%.200s: %w", quote(name), err)
	}
	s.selector[model.MetricNameLabel] = model.LabelValue(name)
	r.Step, r.Series, r.Columns[Latency] = 0, seriesName(s.selector), []string{printable(name)}
	r.note("A scrape counts every request since the process started, warm-up and past incidents too.")
	return s.addFamily(s.families[name])
}

// parse reads a sample, and takes _bucket off its name.
func (s *scrape) parse(line string) (model.Metric, float64, error) {
	families, err := s.parser.TextToMetricFamilies(strings.NewReader(line + "\n"))
	samples, _ := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...) // untyped ones give no error
	if err != nil || len(samples) != 1 {
		return nil, 0, errors.New("the labels or the count are malformed or cut short") // the parser's error repeats the labels
	}
	series := samples[0].Metric
	series[model.MetricNameLabel] = model.LabelValue(strings.TrimSuffix(nameOf(series), "_bucket"))
	return series, float64(samples[0].Value), nil
}

func nameOf(series model.Metric) string { return string(series[model.MetricNameLabel]) }

// anyName stands in the selector for a name that was left out.
const anyName = "*"

func (s *scrape) parseSelector() (err error) {
	name, labels, braced := strings.Cut(s.pick, "{")
	if !braced && strings.Contains(name, "=") {
		name, labels = "", name
	}
	labels = selectorPair().ReplaceAllString(strings.TrimSuffix(labels, "}"), `"$1"="$2$3"`)
	s.selector, _, err = s.parse(fmt.Sprintf("{%q,%s} 0", cmp.Or(strings.Trim(name, `" `), anyName), labels))
	return err
}

func (s *scrape) take(line string, _ int) error {
	if line = bucketLine().FindString(line); line == "" {
		return nil
	} else if len(line) > maxSeriesBytes {
		return fmt.Errorf("the line is longer than %d KiB", maxSeriesBytes>>10)
	}
	found, count, err := s.parse(line)
	le, bounded := found["le"]
	if err != nil || !bounded {
		return err
	}
	bound, err := strconv.ParseFloat(string(le), 64)
	if err != nil || math.IsNaN(bound) || !(count >= 0 && count <= maxCount) || count != math.Trunc(count) {
		return errors.New("a bucket needs a number as its le and a whole count")
	}
	if delete(found, "le"); math.IsInf(bound, 1) {
		s.series.number(seriesName(found), maxNames)
	}
	for label, value := range s.selector {
		if found[label] != value && value != anyName {
			return nil
		}
	}
	name, key := nameOf(found), found.Fingerprint()
	if s.families[name] == nil {
		s.families[name] = map[model.Fingerprint]*histogram{}
	}
	h := s.families[name][key]
	if h == nil {
		h = &histogram{found, map[float64]float64{}}
		s.families[name][key] = h
		s.held += 2*len(line) + 1024
	}
	if _, twice := h.upTo[bound]; twice {
		return errors.New("this bucket was given before; give one scrape at a time")
	}
	h.upTo[bound] = count
	if s.held += 128; s.held > maxScrapeBytes {
		return fmt.Errorf("there are too many histograms to hold; %w", ErrSeries)
	}
	return nil
}

// family picks the only histogram of the service's own, or else the only one that is named as a time.
func (s *scrape) family() (string, error) {
	all := slices.Sorted(maps.Keys(s.families))
	own := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return nameOf(s.selector) == anyName && runtimeMetric.MatchString(name) })
	timed := slices.DeleteFunc(slices.Clone(own), func(name string) bool {
		return unitEnding(name) == 0 && !latencyName.MatchString(squeeze(name)) && !strings.HasSuffix(name, "time")
	})
	switch {
	case len(timed) == 1:
		return timed[0], nil
	case len(own) == 1:
		return own[0], nil
	case len(all) == 0 && len(s.series.names) > 0:
		return "", s.seriesError(fmt.Sprintf("no histogram matches %.80q", withoutSecrets(s.pick)))
	case len(all) == 0:
		return "", errors.New("the scrape has no histogram buckets; a summary's few quantiles are not enough")
	}
	s.series.names = all
	if len(own) == 0 {
		return "", s.seriesError("the scrape's only histograms are about the language's runtime, and not about requests")
	}
	return "", s.seriesError("the scrape has several histograms")
}

// addFamily turns each bucket of each histogram into a Row.
func (s *scrape) addFamily(family map[model.Fingerprint]*histogram) error {
	var bounds []float64
	s.lows, s.layouts = map[time.Duration]time.Duration{}, map[string]*layout{}
	for _, key := range slices.Sorted(maps.Keys(family)) {
		h := family[key]
		own := slices.Sorted(maps.Keys(h.upTo))
		switch {
		case !math.IsInf(own[len(own)-1], 1):
			return fmt.Errorf("%.200s has no +Inf bucket; the file may have been cut short", quote(seriesName(h.series)))
		case len(own) == 1:
			return fmt.Errorf("%.200s has only a +Inf bucket, as a native histogram has in the text format; give it classic buckets too", quote(nameOf(h.series)))
		case bounds != nil && !slices.Equal(own, bounds):
			return s.seriesError("the histograms have different buckets")
		}
		bounds = own
		if err := s.addHistogram(h, bounds); err != nil {
			return err
		}
	}
	return nil
}

// rowOf reads a histogram's labels as columns. Any that is not about the outcome or the replica tells kinds of request apart.
func (s *scrape) rowOf(h *histogram) Row {
	var names, values row
	endpoint := h.series.Clone()
	delete(endpoint, model.MetricNameLabel)
	for _, label := range slices.Sorted(maps.Keys(endpoint)) {
		names, values = append(names, string(label)), append(values, string(endpoint[label]))
	}
	key := strings.Join(names, ",")
	l := s.layouts[key]
	if l == nil {
		l = s.layoutOf(names)
		l.columns[Endpoint] = slices.Concat(l.columns[Endpoint], l.columns[Time], l.free.takeAll(func(string) bool { return true }))
		l.columns[Time], s.layouts[key] = nil, l
		s.start(l, nil)
		s.Clock = Unordered
	}
	maps.DeleteFunc(endpoint, func(label model.LabelName, _ model.LabelValue) bool {
		return !slices.Contains(l.columns[Endpoint], slices.Index(names, string(label)))
	})
	return Row{
		Endpoint: s.endpoints.number(seriesName(endpoint), maxNames), Replica: s.replicas.number(withoutSecrets(l.cell(values, Replica)), maxNames),
		outcome: s.outcomeOf(l, values),
	}
}

func (s *scrape) addHistogram(h *histogram, bounds []float64) (err error) {
	row := s.rowOf(h)
	if row.outcome == session {
		s.leftOut[sessions] += int64(h.upTo[math.Inf(1)])
		return nil
	}
	total := h.upTo[math.Inf(1)]
	for i, below := 0, 0.0; i < len(bounds); i++ {
		low := row.Took
		if row.Took, row.Count = Unbounded, int64(h.upTo[bounds[i]]-below); row.Count < 0 {
			return fmt.Errorf("the count of %.200s falls at le=%g, though each bucket must include those below", quote(seriesName(h.series)), bounds[i])
		}
		if below == total {
			continue // an empty bucket's bound may be of any size
		}
		if i < len(bounds)-1 {
			if row.Took, err = s.Unit.times(bounds[i]); err != nil {
				return fmt.Errorf("a bucket's bound: %w", err)
			}
		}
		if _, known := s.lows[row.Took]; !known {
			s.lows[row.Took] = low
		}
		if below = h.upTo[bounds[i]]; row.Count > 0 {
			s.tally.rows = append(s.tally.rows, row)
		}
	}
	if s.tally.count += int64(total); s.tally.count > maxCount {
		return errTooMany
	}
	return nil
}

// seriesName is for printing, so it leaves out a URL's query.
func seriesName(series model.Metric) string {
	safe := model.Metric{}
	for label, value := range series {
		safe[label] = model.LabelValue(withoutSecrets(string(value)))
	}
	return strings.TrimSuffix(safe.String(), "{}")
}
