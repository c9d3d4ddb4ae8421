package latency

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/taillight/taillight/internal/textfile"
)

const (
	// One histogram may inflate to maxInflated, and a whole log to that plus maxInflation
	// times its size. Real ones inflate about twofold; a crafted one, a thousandfold.
	maxInflated  = 4 << 20
	maxInflation = 50

	// untagged is the series of the lines that have no tag.
	untagged = "untagged"
)

// intervalLog reads HdrHistogram's log of one compressed histogram per interval. The
// library's own log reader passes over a damaged line in silence, and has no limits.
type intervalLog struct {
	*reading
	stated    Unit   // by the comment that names jHiccup
	tag       string // that is being read
	allowance int    // bytes that histograms may still inflate to
}

func readIntervalLog(r *reading, text *textfile.Text) error {
	r.Format, r.Clock = "HdrHistogram interval log", Intervals
	log := intervalLog{reading: r, tag: r.pick, allowance: maxInflated}
	if err := eachLine(text, log.take); err != nil {
		return err
	}
	// Tags often hold different measures of the same requests, so they are never merged.
	switch tags := r.series.names; {
	case r.pick == "" && len(tags) > 1 && log.tag != untagged:
		return r.seriesError("the log has several tags")
	case r.pick == "" && len(tags) > 1:
		r.note("The lines with no tag were read. The log's series are %s.", listed(tags))
	case log.tag == untagged:
		return nil
	}
	r.Series = log.tag
	return nil
}

func (l *intervalLog) take(line string, _ int) error {
	if line[0] == '#' || strings.HasPrefix(strings.TrimPrefix(line, `"`), "StartTimestamp") {
		if strings.HasPrefix(line, "#[Logged with jHiccup") {
			l.stated = Nanoseconds
		}
		return nil
	}
	tag := untagged
	if rest, tagged := strings.CutPrefix(line, "Tag="); tagged {
		tag, line, _ = strings.Cut(rest, ",")
	}
	cells := strings.SplitN(line, ",", 4)
	if len(cells) != 4 {
		return errors.New("an interval needs a start, a length, a maximum and a histogram")
	}
	l.series.number(tag, maxNames)
	if l.pick == "" && (l.tag == "" || tag == untagged && l.tag != untagged) {
		l.tag, l.tally = tag, newTally()
	}
	if !strings.EqualFold(tag, l.tag) {
		return nil
	}
	start, ok := l.numericStamp(cells[0], Seconds)
	if !ok {
		return fmt.Errorf("%s is not a time in seconds", excerpt(cells[0]))
	}
	histogram, err := l.decode(cells[3])
	if err != nil {
		return err
	}
	return l.addInterval(start, histogram)
}

// decode checks the size that a histogram declares before the library inflates it.
func (l *intervalLog) decode(encoded string) (*hdrhistogram.PackedHistogram, error) {
	if !strings.HasPrefix(encoded, "HISTF") {
		return nil, errors.New("the histogram is not in the V2 encoding of whole numbers, the only one that can be read; " +
			"turn the log into a percentile table with HistogramLogProcessor")
	}
	size, err := inflatedSize(encoded)
	if err != nil {
		return nil, fmt.Errorf("the histogram is damaged: %w", err)
	}
	l.allowance += maxInflation*len(encoded) - size
	if size > maxInflated || l.allowance < 0 {
		return nil, fmt.Errorf("the histogram would inflate from %d to %d bytes, which is past the limit", len(encoded), size)
	}
	histogram, err := hdrhistogram.DecodePacked([]byte(encoded))
	if err != nil {
		return nil, fmt.Errorf("the histogram is damaged: %w", err)
	}
	return histogram, nil
}

// inflatedSize reads the second word of the compressed data, which starts after two words.
func inflatedSize(encoded string) (int, error) {
	packed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return 0, err
	}
	inflater, err := zlib.NewReader(bytes.NewReader(packed[min(8, len(packed)):]))
	if err != nil {
		return 0, err
	}
	var header [8]byte
	_, err = io.ReadFull(inflater, header[:])
	return int(min(binary.BigEndian.Uint32(header[4:]), math.MaxInt32)), err
}

// addInterval records each sample at the top of its bucket, as HdrHistogram reports it.
func (l *intervalLog) addInterval(start time.Duration, h *hdrhistogram.PackedHistogram) error {
	if l.Unit == 0 {
		if err := l.settleUnit(l.stated, "as jHiccup writes"); err != nil {
			return fmt.Errorf("%w; it is that of the recorded values, not of the Interval_Max column", err)
		}
	}
	// A bucket is as wide as the lowest value that counts or, further up, as a value's last significant bit.
	significantBits := bits.Len64(2*uint64(math.Pow10(int(h.SignificantFigures()))) - 1)
	narrowest := bits.Len64(uint64(h.LowestTrackableValue())) - 1
	step, err := l.Unit.times(math.Ldexp(1, narrowest))
	if err != nil {
		return err
	}
	l.Step, l.Precision = max(l.Step, step), max(l.Precision, math.Ldexp(2, -significantBits))
	for bottom, count := range h.ForEachBucket {
		width := math.Ldexp(1, max(narrowest, bits.Len64(uint64(bottom))-significantBits))
		took, err := l.Unit.times(float64(bottom) + width - 1)
		if err != nil {
			return err
		}
		if count > maxCount-l.tally.count {
			return errTooMany
		}
		l.tally.add(Row{At: start, atDayFirst: start, Took: took}, count)
	}
	return nil
}
