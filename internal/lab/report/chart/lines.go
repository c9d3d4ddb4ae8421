package chart

import (
	"html/template"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
)

// Point is a pair of values. One that is not finite leaves a gap in its line.
type Point struct{ X, Y float64 }

func (p Point) finite() bool { return finite(p.X) && finite(p.Y) }

// Form is how a series is drawn.
type Form int

// The forms.
const (
	Line    Form = iota // with markers along it
	Formula             // dashed, without markers: theory
	Dots                // markers alone, with the name beside the last
	Area                // filled down to the axis
	Range               // a bar from the first point up to the last, behind the rest
)

// Series is points that belong together. Its name, if any, is written in the margin
// beside its end.
type Series struct {
	Name   string
	Points []Point
	Look   Look
	Form   Form
	// Unsure is how many of the last points of a Line rest on too little, and are drawn pale.
	Unsure int
	// Cut is how many of the last points of a Line a deadline has cut off. They are dotted.
	Cut int
}

// Rule marks one value of the horizontal axis, with its name above the chart.
type Rule struct {
	Name string
	X    float64
	Look Look
}

// Lines is a chart of series against two axes.
type Lines struct {
	X, Y   Axis
	Series []Series
	// Rules, unless nil, get a row above the chart.
	Rules []Rule
	Size  Size

	narrow bool // the names go below the chart
}

// Narrow implements Chart.
func (l Lines) Narrow() Chart {
	l.Size, l.narrow = phone, true
	return l
}

// Covering implements Chart.
func (l Lines) Covering(other Chart) Chart {
	if o, ok := other.(Lines); ok {
		xs, ys := o.values()
		l.X.Cover, l.Y.Cover = slices.Concat(l.X.Cover, xs), slices.Concat(l.Y.Cover, ys)
	}
	return l
}

// values returns all that the axes must hold.
func (l *Lines) values() (xs, ys []float64) {
	xs, ys = l.X.values(), l.Y.values()
	for _, s := range l.Series {
		for _, p := range s.Points {
			if p.finite() {
				xs, ys = append(xs, p.X), append(ys, p.Y)
			}
		}
	}
	for _, rule := range l.Rules {
		xs = append(xs, rule.X)
	}
	return xs, ys
}

// SVG implements Chart.
func (l Lines) SVG(description string) template.HTML { return l.draw().svg(description) }

// draw makes the chart taller if its names need the room.
func (l Lines) draw() *canvas {
	size := l.Size.orDefault()
	rules := append(slices.Clip(l.Rules), l.X.rules()...)
	inMargin, inPlace := l.named()
	var keys []key
	for _, s := range inMargin {
		keys = append(keys, s.key())
	}
	places, keysHeight := flow(keys, size)
	right, top, bottom := size.Font, size.Font, vg.Length(2)
	if rules != nil {
		top = 2 * size.Font
	}
	if l.narrow {
		if rules != nil {
			top += lineHeight * size.Font
		}
		bottom += keysHeight
		size.Height += bottom
	} else {
		for _, k := range keys {
			right = max(right, k.width(size.Font))
		}
		size.Height = max(size.Height, vg.Length(len(keys)+5)*lineHeight*size.Font)
	}

	c := newCanvas(size)
	xs, ys := l.values()
	area := vg.Rectangle{Min: vg.Point{X: 2, Y: bottom}, Max: c.size.Sub(vg.Point{X: right, Y: top})}
	f := c.axes(area, l.X.holding(xs), l.Y.holding(ys))
	var drawn []vg.Rectangle
	for _, form := range []Form{Area, Range, Line, Formula, Dots} {
		for i, s := range l.Series {
			if s.Form == form {
				drawn = append(drawn, f.series(s, i)...)
			}
		}
	}
	for _, target := range l.Y.rules() { // it is named like a dot at the start of its line
		f.line(pen{ink, 1.5, []vg.Length{c.em, c.em / 4, c.em / 8, c.em / 4}}, f.across(target.X)...)
		drawn = append(drawn, trail(f.across(target.X))...)
		inPlace = append(inPlace, Series{Name: target.Name, Look: target.Look, Points: []Point{{Y: target.X}}})
	}
	f.rules(rules, l.narrow)
	if l.narrow {
		c.keys(keys, places, bottom)
	} else {
		f.nameInMargin(inMargin, size.Width-right)
	}
	f.nameInPlace(inPlace, drawn)
	return c
}

// maxInPlace names find room beside their dots, even if those all lie in one corner.
const maxInPlace = 12

// named returns the series that have a name and something to draw, without their gaps,
// by where the name goes.
func (l *Lines) named() (inMargin, inPlace []Series) {
	for _, s := range l.Series {
		s.Name, s.Points = shorten(s.Name), slices.DeleteFunc(slices.Clone(s.Points), func(p Point) bool { return !p.finite() })
		switch {
		case s.Name == "" || len(s.Points) == 0:
		case s.Form == Dots:
			inPlace = append(inPlace, s)
		default:
			inMargin = append(inMargin, s)
		}
	}
	if len(inPlace) > maxInPlace || l.narrow && len(inPlace) > maxInPlace/4 {
		return append(inMargin, inPlace...), nil
	}
	return inMargin, inPlace
}

func (s *Series) pen(em vg.Length) pen {
	switch s.Form {
	case Formula:
		return pen{s.Look.colour(), em / 9, []vg.Length{em / 2.5, em / 3.5}}
	case Range:
		return pen{colour: s.Look.colour().tint(0.25), width: em}
	}
	return pen{colour: s.Look.colour(), width: em / 6}
}

func (s *Series) key() key {
	return key{s.Name, s.Look.colour(), func(c *canvas, room vg.Rectangle) {
		middle := room.Min.Add(room.Size().Scale(0.5))
		if len(s.Points) > 1 && s.Form != Dots {
			c.line(s.pen(c.em), vg.Point{X: room.Min.X, Y: middle.Y}, vg.Point{X: room.Max.X, Y: middle.Y})
		}
		if s.Form == Line || s.Form == Dots {
			c.marker(s.Look, middle, 0.28*c.em)
		}
	}}
}

// series draws the nth series, and returns the places that it covers.
func (f *frame) series(s Series, nth int) (covered []vg.Rectangle) {
	for _, run := range f.runs(s.Points) {
		switch s.Form {
		case Dots:
			for _, p := range run {
				f.marker(s.Look, p, 0.4*f.em)
				covered = append(covered, around(p, 0.55*f.em))
			}
			continue
		case Area:
			floor := []vg.Point{{X: run[len(run)-1].X, Y: f.area.Min.Y}, {X: run[0].X, Y: f.area.Min.Y}}
			f.polygon(s.Look.colour().tint(0.45), pen{}, slices.Concat(run, floor)...)
			continue
		}
		stroke, uncut := s.pen(f.em), max(0, len(run)-s.Cut)
		sure := min(uncut, max(0, len(run)-s.Unsure))
		if sure < uncut {
			f.line(pen{colour: stroke.colour.tint(0.4), width: stroke.width}, run[max(0, sure-1):uncut]...)
		}
		if s.Cut > 0 {
			f.line(pen{stroke.colour, stroke.width, []vg.Length{f.em / 7, f.em / 4}}, run[max(0, uncut-1):]...)
		}
		f.line(stroke, run[:sure]...)
		if s.Form == Line {
			f.markAlong(run, s.Look, nth)
		}
		covered = append(covered, trail(run)...)
	}
	return covered
}

// runs returns the stretches between gaps, as places on the canvas.
func (f *frame) runs(points []Point) [][]vg.Point {
	var runs [][]vg.Point
	for i, p := range points {
		if !p.finite() {
			continue
		}
		if i == 0 || !points[i-1].finite() {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], f.at(p))
	}
	return runs
}

// markAlong marks each point of a sparse line, and a few of a dense one. Those are
// staggered, so that lines which lie on each other still show their markers.
func (f *frame) markAlong(run []vg.Point, look Look, nth int) {
	gap := 6 * f.em
	sparse := len(run) <= 10 && run[len(run)-1].X-run[0].X >= vg.Length(len(run))*f.em
	next := run[0].X + gap*vg.Length(math.Mod(0.382*float64(nth), 1))
	for i, p := range run {
		if sparse || p.X >= next || i == len(run)-1 {
			f.marker(look, p, 0.28*f.em)
			next = p.X + gap
		}
	}
}

func around(p vg.Point, radius vg.Length) vg.Rectangle {
	corner := vg.Point{X: radius, Y: radius}
	return vg.Rectangle{Min: p.Sub(corner), Max: p.Add(corner)}
}

// trail returns small squares along a line.
func trail(run []vg.Point) (squares []vg.Rectangle) {
	for i := 1; i < len(run); i++ {
		way := run[i].Sub(run[i-1])
		steps := vg.Length(math.Ceil(math.Hypot(float64(way.X), float64(way.Y)) / 8))
		for step := vg.Length(0); step < steps; step++ {
			squares = append(squares, around(run[i-1].Add(way.Scale(step/steps)), 2))
		}
	}
	return squares
}
