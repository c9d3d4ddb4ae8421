package script

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/taillight/taillight/aggregator/fanout"
	"github.com/taillight/taillight/chaos"
	"github.com/taillight/taillight/internal/number"
)

var (
	on  = []string{"true", "yes", "on"}
	off = []string{"false", "no", "off", "none"}

	// dotted is a whole number that much of the world reads as thousands.
	dotted = regexp.MustCompile(`^[1-9]\d{0,2}\.000$`)
)

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

// decode stores n in what target points to. Where n is silent, null or mistaken, the
// target keeps the value that it had.
func decode[T any](p *parser, n *node, target *T, path string) {
	p.decodeValue(n, reflect.ValueOf(target).Elem(), path)
}

// reject records that a value cannot be read, so that nothing more is said about it.
func (p *parser) reject(n *node, path, format string, args ...any) {
	if !p.rejected[n] {
		p.rejected[n] = true
		p.complain(n.at, "%s %s", cmp.Or(path, "the script"), fmt.Sprintf(format, args...))
	}
}

func (p *parser) decodeValue(n *node, v reflect.Value, path string) {
	if n.kind == null {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case **fanout.Hedge:
		*target = p.decodeHedge(n, *target, path)
	case **fanout.Tie:
		*target = decodeSwitch(p, n, path, fanout.Tie{Delay: defaultTieDelay})
	case *Retry:
		*target = *cmp.Or(decodeSwitch(p, n, path, Retry{Max: 1}), &Retry{})
	case *fanout.Entry:
		p.decodeEntry(n, target, path)
	case *map[string]fanout.Service:
		*target = decodeNamed(p, n, path, serviceDefaults)
	case *map[string]fanout.Change:
		*target = decodeNamed(p, n, path, func(*node) fanout.Change { return fanout.Change{} })
	case *chaos.Distribution:
		*target = p.decodeDistribution(n, path)
	case *[]chaos.Fault:
		*target = p.decodeFaults(n, path)
	case encoding.TextUnmarshaler:
		p.decodeTime(n, target, path)
	default:
		p.decodeByKind(n, v, path)
	}
}

func (p *parser) decodeByKind(n *node, v reflect.Value, path string) {
	switch v.Kind() {
	case reflect.Struct:
		p.decodeStruct(n, v, path)
	case reflect.Slice:
		p.decodeList(n, v, path)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		p.decodeValue(n, v.Elem(), path)
	default:
		if err := setScalar(n, v); err != nil {
			p.reject(n, path, "(%v) %v", n, err)
		}
	}
}

func (p *parser) decodeStruct(n *node, v reflect.Value, path string) {
	keys, fields := keysOf(v.Type())
	if n.kind != mapping {
		p.reject(n, path, "(%v) must be a mapping; its keys are %s", n, strings.Join(keys, ", "))
		return
	}
	for _, item := range n.items {
		i := slices.Index(keys, item.key)
		if i < 0 {
			p.reject(item, path, "has no key %.40q%s; %s", item.key, hint(item), choices(keys))
			continue
		}
		p.decodeValue(item, v.FieldByIndex(fields[i].Index), joinPath(path, item.key))
	}
}

// decodeNamed reads a mapping whose keys are the names of services.
func decodeNamed[T any](p *parser, n *node, path string, defaults func(*node) T) map[string]T {
	if n.kind != mapping {
		p.reject(n, path, "(%v) must be a mapping from names to their settings, as in {cache: {…}, database: {…}}", n)
		return nil
	}
	named := map[string]T{}
	for _, item := range n.items {
		value := defaults(item)
		decode(p, item, &value, joinPath(path, item.key))
		named[item.key] = value
	}
	return named
}

// hint explains a key that is really a slip of the keyboard, or is in the wrong place.
func hint(item *node) string {
	switch {
	case strings.ContainsAny(item.key, ":="):
		return " (write key: value, with a colon and a space)"
	case item.kind == null && strings.IndexAny(item.key, "0123456789") == 0:
		return " (inside braces a comma ends the value: write 0.5 and 2000)"
	case strings.Contains(item.key, "."):
		return " (dotted paths are for --set; a script nests its keys)"
	}
	sections, fields := keysOf(reflect.TypeFor[experiment]())
	for i, f := range fields {
		if f.Type.Kind() != reflect.Struct {
			continue
		}
		if keys, _ := keysOf(f.Type); slices.Contains(keys, item.key) {
			return " (it belongs under " + sections[i] + ")"
		}
	}
	if slices.Contains(keysFor[fanout.Service](), item.key) {
		return " (it belongs to a service, under services.NAME)"
	}
	return ""
}

func (p *parser) decodeList(n *node, v reflect.Value, path string) {
	items := itemsOf(n)
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		p.decodeValue(item, v.Index(i), joinPath(path, strconv.Itoa(i)))
	}
}

// decodeTime reads a time or a percentile, in any letter case and with any spaces.
func (p *parser) decodeTime(n *node, target encoding.TextUnmarshaler, path string) {
	if n.kind != scalar {
		p.reject(n, path, "(%v) must be a time, such as 5ms", n)
		return
	}
	if err := target.UnmarshalText([]byte(squeeze(n.text))); err != nil {
		p.reject(n, path, "cannot be read: %v", err)
	}
}

func squeeze(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }

// setScalar's errors continue a sentence about the value.
func setScalar(n *node, v reflect.Value) error {
	switch v.Kind() {
	case reflect.Bool:
		if !n.is(on...) && !n.is(off...) {
			return errors.New("must be true or false")
		}
		v.SetBool(n.is(on...))
	case reflect.Uint64:
		seed, err := strconv.ParseUint(n.text, 10, 64)
		if err != nil {
			return errors.New("must be a whole number, 0 or more")
		}
		v.SetUint(seed)
	case reflect.Int:
		x, ok := readNumber(n.text)
		if !ok || x != math.Trunc(x) || strings.HasSuffix(n.text, "%") {
			return errors.New("must be a whole number")
		}
		if dotted.MatchString(n.text) {
			return fmt.Errorf("could be %v or %v; leave out the point", x, 1000*x)
		}
		if math.Abs(x) > math.MaxInt32 {
			return errors.New("is far too large")
		}
		v.SetInt(int64(x))
	case reflect.Float64:
		x, ok := readNumber(n.text)
		if !ok {
			return errors.New("must be a number, such as 200, 0.01 or 1%")
		}
		v.SetFloat(x)
	default:
		return setText(n, v)
	}
	return nil
}

func setText(n *node, v reflect.Value) error {
	allowed := wordsFor(v.Type())
	switch {
	case allowed == nil && n.kind == scalar:
		v.SetString(n.text)
	case allowed == nil:
		return errors.New("must be text; put it in quotes")
	case slices.Contains(allowed, plainKey(n.text)):
		v.SetString(plainKey(n.text))
	default:
		return errors.New("is unknown; " + choices(allowed))
	}
	return nil
}

// readNumber reads 0.01, 1%, 1e6, 100_000 and 100,000. The decimal mark is a point, as in YAML.
func readNumber(text string) (float64, bool) {
	text, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	digits, _ := number.Readings(strings.TrimSpace(text))
	if percent {
		digits += "e-2" // exactly the number that 0.028 is, which 2.8/100 is not
	}
	x, err := strconv.ParseFloat(digits, 64)
	return x, err == nil
}
