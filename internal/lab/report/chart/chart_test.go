package chart

import (
	"encoding/xml"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
)

// svg is what a reader sees of a chart.
type svg struct {
	source string
	labels []string
	boxes  []vg.Rectangle // of the upright labels, with y running downwards
	size   vg.Point
}

type element struct {
	XMLName   xml.Name
	ViewBox   string    `xml:"viewBox,attr"`
	Transform string    `xml:"transform,attr"`
	X         vg.Length `xml:"x,attr"`
	Y         vg.Length `xml:"y,attr"`
	FontSize  string    `xml:"font-size,attr"`
	Text      string    `xml:",chardata"`
	Children  []element `xml:",any"`
}

func look(t *testing.T, c Chart) *svg {
	t.Helper()
	s := &svg{source: string(c.SVG(`a "description" <b>`))}
	var root element
	if err := xml.Unmarshal([]byte(s.source), &root); err != nil {
		t.Fatalf("the SVG is not well formed: %v", err)
	}
	if _, err := fmt.Sscanf(root.ViewBox, "0 0 %g %g", &s.size.X, &s.size.Y); err != nil {
		t.Fatal(err)
	}
	s.walk(root, false)
	for _, bad := range []string{"NaN", "Inf", ` style="`} {
		if strings.Contains(s.source, bad) {
			t.Errorf("the SVG holds %q", bad)
		}
	}
	for i, box := range s.boxes {
		if box.Min.X < 0 || box.Min.Y < 0 || box.Max.X > s.size.X+0.5 || box.Max.Y > s.size.Y+0.5 {
			t.Errorf("%q at %v is cut off by the edge of %v", s.labels[i], box, s.size)
		}
		if overlaps(box, s.boxes[:i]) > 0 {
			t.Errorf("%q collides with another label", s.labels[i])
		}
	}
	return s
}

func (s *svg) walk(e element, rotated bool) {
	if e.XMLName.Local == "text" && !rotated {
		px, _ := strconv.ParseFloat(strings.TrimSuffix(e.FontSize, "px"), 64)
		em, baseline := vg.Length(px), s.size.Y+e.Y
		s.labels = append(s.labels, e.Text)
		s.boxes = append(s.boxes, vg.Rectangle{
			Min: vg.Point{X: e.X, Y: baseline - 0.75*em}, Max: vg.Point{X: e.X + widthOf(e.Text, em), Y: baseline + 0.2*em},
		})
	}
	for _, child := range e.Children {
		s.walk(child, rotated || strings.HasPrefix(e.Transform, "rotate"))
	}
}

func (s *svg) box(t *testing.T, label string) vg.Rectangle {
	t.Helper()
	i := slices.Index(s.labels, label)
	if i < 0 {
		t.Fatalf("no label %q among %q", label, s.labels)
	}
	return s.boxes[i]
}

func TestAnyValuesCanBeDrawnOnAnyScale(t *testing.T) {
	for _, values := range [][]float64{
		nil, {0}, {0, 0}, {5}, {5, 5}, {0, 100}, {-1, 3}, {math.NaN()}, {1, math.Inf(1), 2}, {1e-300, 1e300}, {0.001, 3_600_000},
	} {
		for _, scale := range []Scale{Linear, Log, Root, Nines} {
			t.Run(fmt.Sprint(scale, values), func(t *testing.T) {
				axis := Axis{Title: "title", Scale: scale}
				lines, bars := Lines{X: axis, Y: axis}, Bars{X: axis}
				var points []Point
				for _, v := range values {
					points = append(points, Point{v, v})
					lines.Rules = append(lines.Rules, Rule{Name: "rule", X: v})
					bars.Bars = append(bars.Bars, Bar{Name: "bar", Note: "note", Parts: []Part{{Kind{Name: "kind"}, v}}})
				}
				for form := range Range + 1 {
					lines.Series = append(lines.Series, Series{Name: "series", Points: points, Form: form, Unsure: 5})
				}
				look(t, lines)
				look(t, bars)
				lines.Rules, lines.X.Target, lines.Y.Target, bars.X.Target = nil, 50, 50, 50
				for _, c := range []Chart{lines, lines.Narrow(), bars, bars.Narrow()} {
					look(t, c).box(t, "target 50")
				}
			})
		}
	}
}

func TestEveryNameIsWrittenAndNoneCollide(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, place := range map[string]func() Point{
		"all at one point": func() Point { return Point{1, 10} },
		"all in a corner":  func() Point { return Point{0, 0} },
		"in a huddle":      func() Point { return Point{1 + random.Float64()/10, 10 + random.Float64()} },
		"anywhere":         func() Point { return Point{random.Float64(), 1000 * random.Float64()} },
	} {
		for _, form := range []Form{Line, Dots} {
			for _, n := range []int{1, 12, 13, 100} {
				t.Run(fmt.Sprint(name, form, n), func(t *testing.T) {
					lines := Lines{Y: LatencyAxis("latency")}
					for i := range n {
						lines.Series = append(lines.Series, Series{Name: fmt.Sprint("hedged_after_", i), Look: Look(i), Form: form, Points: []Point{place()}})
					}
					drawn := look(t, lines)
					for _, s := range lines.Series {
						drawn.box(t, s.Name)
					}
				})
			}
		}
	}
}

func TestRulesStandAtTheirValues(t *testing.T) {
	for _, reversed := range []bool{false, true} {
		drawn := look(t, Lines{X: Axis{Reversed: reversed, Cover: []float64{60}}, Y: Axis{Unit: Percent}, Rules: []Rule{{Name: "here", X: 20}}})
		middle := func(label string) vg.Length { box := drawn.box(t, label); return (box.Min.X + box.Max.X) / 2 }
		if math.Abs(float64(middle("here")-middle("20"))) > 1 {
			t.Errorf("reversed %v: the rule is at %v, and its tick at %v", reversed, middle("here"), middle("20"))
		}
		if (middle("60") < middle("20")) != reversed {
			t.Errorf("reversed %v: the axis runs the wrong way", reversed)
		}
	}
}

func TestTwelveLooksDifferWithoutColour(t *testing.T) {
	seen := map[string]Look{}
	for l := range Look(12) {
		c := newCanvas(Size{}.orDefault())
		c.marker(l, vg.Point{X: 10, Y: 10}, 5)
		shape := strings.ReplaceAll(string(c.svg("")), l.colour().String(), "black")
		if other, ok := seen[shape]; ok || !strings.Contains(shape, "black") {
			t.Errorf("looks %d and %d differ only by colour", other, l)
		}
		seen[shape] = l
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `<script> & style="x:y"`
	drawn := look(t, Bars{Bars: []Bar{{Name: name, Note: strings.Repeat("long", 100), Parts: []Part{{Kind{Name: "k"}, 1}}}}})
	drawn.box(t, name)
}

func TestUnits(t *testing.T) {
	for _, c := range [][2]string{
		{Number(0), "0"}, {Number(0.012345), "0.0123"}, {Number(99.99), "100"}, {Number(1234567), "1,234,567"}, {Number(-123), "-123"},
		{Time(0.5), "0.5 ms"}, {Time(1500), "1.5 s"}, {Millis(1005.4), "1,005 ms"},
		{Percent(0.634), "63.4%"}, {Percent(0.9996), "99.96%"}, {Percent(0.9999999), "99.999%"}, {Percent(1), "100%"},
		{Percentile(99.9), "p99.9"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestAGraphHasRoomForEveryBox(t *testing.T) {
	box := Box{Name: "the deepest", Detail: strings.Repeat("wide ", 20), Note: "50%"}
	for range 10 {
		box = Box{Name: "caller", Forks: []Fork{{Mark: "1", Boxes: []Box{box, {Name: "parallel"}}}, {Mark: "or", Boxes: []Box{{Name: "fallback"}}}}}
	}
	for _, c := range []Chart{Graph{Root: box}, Graph{Root: box}.Narrow()} {
		look(t, c).box(t, "the deepest")
	}
}
