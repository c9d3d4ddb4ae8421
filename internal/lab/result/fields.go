package result

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// The JSON names of the Figures, and of the figures of a Service, in order.
var fields, serviceFields = namesOf[Figures](), namesOf[Service]()

func namesOf[T Figures | Service]() (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

// Fields lists the JSON names of the Figures, in order.
func Fields() []string { return slices.Clone(fields) }

// ServiceFields lists those of the figures of a Service, which follow its name.
func ServiceFields() []string { return slices.Clone(serviceFields[1:]) }

// Field returns the figure with this JSON name or, for SERVICE.FIELD, a figure of a service. It
// returns false if that is null, or unknown.
func (v *Variant) Field(name string) (float64, bool) {
	figures, i := reflect.ValueOf(&v.Figures), slices.Index(fields, name)
	service, own, _ := strings.Cut(name, ".")
	if nth := slices.IndexFunc(v.Services, func(s Service) bool { return s.Name == service }); nth >= 0 && own != "" {
		figures, i = reflect.ValueOf(&v.Services[nth]), slices.Index(serviceFields, own)
	}
	if i < 0 {
		return 0, false
	}
	value, number := reflect.Indirect(figures.Elem().Field(i)), reflect.TypeFor[float64]()
	if !value.IsValid() || !value.CanConvert(number) {
		return 0, false
	}
	return value.Convert(number).Float(), true
}

// fields lists all that Field knows.
func (v *Variant) fields() []string {
	names := Fields()
	for _, service := range v.Services {
		for _, field := range ServiceFields() {
			names = append(names, service.Name+"."+field)
		}
	}
	return names
}

// shares are the figures that people read as percentages, besides those named *_share.
var shares = []string{
	"predicted_slow_low", "predicted_slow_high", "extra_calls", "extra_work",
	"hedges_won", "hedges_withheld", "wasted_work", "utilisation",
}

// IsShare reports whether the figure with this name is a share.
func IsShare(name string) bool {
	return strings.HasSuffix(name, "_share") || slices.Contains(shares, name[strings.Index(name, ".")+1:])
}

// Format returns a figure as people read it, without its unit unless that is %. Null is "-".
func (v *Variant) Format(name string) string {
	if value, ok := v.Field(name); ok {
		return FormatAs(name, value)
	}
	return "-"
}

// FormatAs writes a value as Format writes the figure with this name.
func FormatAs(name string, value float64) string {
	switch {
	case IsShare(name):
		return percent(value)
	case value >= 99.95 || (value == math.Trunc(value) && !strings.HasSuffix(name, "_ms")):
		return strconv.FormatFloat(value, 'f', 0, 64)
	case value >= 1:
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

// percent shows as many digits as it takes not to round a share to none or to all.
func percent(share float64) string {
	if share == 0 || share == 1 {
		return strconv.FormatFloat(100*share, 'f', 0, 64) + "%"
	}
	digits := 1
	for margin := 100 * min(share, math.Abs(1-share)); margin < 0.1 && digits < 6; margin *= 10 {
		digits++
	}
	return strconv.FormatFloat(100*share, 'f', digits, 64) + "%"
}
