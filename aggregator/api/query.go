package api

import (
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/taillight/taillight/aggregator"
	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/backends/rules"
	"github.com/taillight/taillight/internal/block/blockfile"
)

// parameters is all that the URL of a classification says. encode and parseParameters
// are its two directions.
type parameters struct {
	aggregator.Query
	reading blockfile.Options
	lease   string // of lab traffic
}

func (q parameters) encode() string {
	values := url.Values{}
	if q.reading.AllowUnchecked {
		values.Set("allow_unchecked", "true")
	}
	if q.Deadline > 0 {
		values.Set("deadline", q.Deadline.String())
	}
	if q.Patient {
		values.Set("patient", "true")
	}
	if q.Timing {
		values.Set("timing", "true")
	}
	if q.Timeline {
		values.Set("timeline", q.TimelineOver.String())
	}
	if q.Lab != nil {
		values.Set("lease", q.lease)
		values.Set("request", strconv.FormatUint(q.Lab.Number, 10))
		values.Set("measured", strconv.FormatBool(q.Lab.Measured))
	}
	return values.Encode()
}

func parseParameters(raw string) (q parameters, err error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return q, err
	}
	var mark aggregator.LabMark
	for name := range values {
		value, want := values.Get(name), "true or false"
		switch name {
		case "deadline":
			want = "a time above zero, such as 150ms"
			if q.Deadline, err = time.ParseDuration(value); q.Deadline <= 0 {
				err = strconv.ErrRange
			}
		case "allow_unchecked":
			q.reading.AllowUnchecked, err = strconv.ParseBool(value)
		case "payloads":
			want, err = "hex, text or base64", q.reading.Payloads.UnmarshalText([]byte(value))
		case "patient":
			q.Patient, err = strconv.ParseBool(value)
		case "timing":
			q.Timing, err = strconv.ParseBool(value)
		case "timeline":
			want = "true, false, or a time such as 50ms"
			if q.Timeline, err = strconv.ParseBool(value); err != nil {
				q.Timeline = true
				q.TimelineOver, err = time.ParseDuration(value)
			}
		case "lease":
			q.lease, q.Lab = value, &mark
		case "request":
			want = "a whole number"
			mark.Number, err = strconv.ParseUint(value, 10, 64)
		case "measured":
			mark.Measured, err = strconv.ParseBool(value)
		default:
			return q, fmt.Errorf("unknown parameter %.20q; choose from deadline, patient, timing, timeline, payloads and allow_unchecked", rules.Redact(name))
		}
		if err != nil {
			return q, fmt.Errorf("%s (%.20q) must be %s", name, rules.Redact(value), want)
		}
	}
	if q.Patient && q.Deadline > 0 {
		return q, fmt.Errorf("a patient request has a deadline of %v, and takes no other", fanout.PatientDeadline)
	}
	return q, nil
}
