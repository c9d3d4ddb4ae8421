package chart

import "gonum.org/v1/plot/vg"

// frame is the part of a canvas that lies within the axes.
type frame struct {
	*canvas
	area vg.Rectangle
	x, y *ruler
}

func (f *frame) at(p Point) vg.Point { return vg.Point{X: f.x.at(p.X), Y: f.y.at(p.Y)} }

// axes draws two axes and their grid, with their labels, on part of the canvas. The vertical one may be nil.
func (c *canvas) axes(area vg.Rectangle, x, y *ruler) *frame {
	const titleRoom = 1.5 // ems
	area.Min.Y += 1.9 * c.em
	if x.Title != "" {
		area.Min.Y += titleRoom * c.em
	}
	// A label stands out by half at each end of the horizontal axis.
	halfLabel := func(v float64) vg.Length { return widthOf(x.write(v), c.em)/2 + 1 }
	left, right := halfLabel(x.ticks[0]), halfLabel(x.ticks[len(x.ticks)-1])
	if x.Reversed {
		left, right = right, left
	}
	if y != nil {
		labels := area.Min.X
		if y.Title != "" {
			labels += titleRoom * c.em
		}
		for _, v := range y.ticks {
			left = max(left, labels+widthOf(y.write(v), c.em)+0.7*c.em)
		}
	}
	area.Min.X, area.Max.X = max(area.Min.X, left), min(area.Max.X, c.size.X-right)

	f := &frame{canvas: c, area: area, x: x, y: y}
	if y != nil {
		f.vertical()
	}
	f.horizontal()
	return f
}

func (f *frame) horizontal() {
	x, floor := f.x, f.area.Min.Y
	x.from, x.to = f.area.Min.X, f.area.Max.X
	for _, v := range x.spaced(func(label string) vg.Length { return widthOf(label, f.em) + f.em/2 }) {
		f.line(pen{colour: grid, width: 1}, vg.Point{X: x.at(v), Y: floor}, vg.Point{X: x.at(v), Y: f.area.Max.Y})
		f.write(x.write(v), vg.Point{X: x.at(v), Y: floor - 1.2*f.em}, centredOn, muted)
	}
	f.line(pen{colour: muted, width: 1}, f.area.Min, vg.Point{X: x.to, Y: floor})
	middle := min((x.from+x.to)/2, f.size.X-widthOf(x.Title, f.em)/2)
	f.write(x.Title, vg.Point{X: middle, Y: floor - 2.7*f.em}, centredOn, muted)
}

func (f *frame) vertical() {
	y := f.y
	y.from, y.to = f.area.Min.Y, f.area.Max.Y
	for _, v := range y.spaced(func(string) vg.Length { return 1.2 * f.em }) {
		f.line(pen{colour: grid, width: 1}, f.across(v)...)
		f.write(y.write(v), vg.Point{X: f.area.Min.X - 0.7*f.em, Y: y.at(v)}, endsAt, muted)
	}
	f.add(`<g transform="rotate(-90)">`)
	f.write(y.Title, vg.Point{X: (y.from + y.to) / 2, Y: -0.7 * f.em}, centredOn, muted)
	f.add(`</g>`)
}

// across returns the ends of a line at a value of the vertical axis.
func (f *frame) across(y float64) []vg.Point {
	return []vg.Point{{X: f.area.Min.X, Y: f.y.at(y)}, {X: f.area.Max.X, Y: f.y.at(y)}}
}
