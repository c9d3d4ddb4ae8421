package chart

import (
	"html/template"
	"slices"

	"gonum.org/v1/plot/vg"
)

// Kind is one sort of part of a bar. The key above the chart lists those that occur and have a name.
type Kind struct {
	Name    string
	Look    Look
	Texture Texture
}

// Part is one stretch of a bar.
type Part struct {
	Kind   Kind
	Length float64
}

// Bar is one row: its name, parts laid end to end from Start, and a note after them.
type Bar struct {
	Name  string
	Start float64
	Parts []Part
	Note  string

	joined bool // to the one above
}

// End returns where the last part ends.
func (b *Bar) End() float64 {
	end := b.Start
	for _, part := range b.Parts {
		if part.drawn() {
			end += part.Length
		}
	}
	return end
}

func (p Part) drawn() bool { return p.Length > 0 && finite(p.Length) }

// Bars is a chart of horizontal bars, such as a waterfall. Its height follows from their number.
type Bars struct {
	X    Axis
	Bars []Bar
	Size Size

	narrow bool // a bar's name and note go above it
}

// Narrow implements Chart.
func (b Bars) Narrow() Chart {
	b.Size, b.narrow = phone, true
	return b
}

// Covering implements Chart.
func (b Bars) Covering(other Chart) Chart {
	if o, ok := other.(Bars); ok {
		b.X.Cover = slices.Concat(b.X.Cover, o.values())
	}
	return b
}

// values returns all that the axis must hold.
func (b *Bars) values() []float64 {
	xs := b.X.values()
	for _, bar := range b.Bars {
		xs = append(xs, bar.End())
	}
	return xs
}

// Group adds bars that belong together. Lines part the groups, if any has several.
func (b *Bars) Group(bars ...Bar) {
	for i, bar := range bars {
		bar.joined = i > 0
		b.Bars = append(b.Bars, bar)
	}
}

// SVG implements Chart.
func (b Bars) SVG(description string) template.HTML { return b.draw().svg(description) }

func (b Bars) draw() *canvas {
	size := b.Size.orDefault()
	em := size.Font
	row, axisRows := 1.6*em, 3.6*em
	var left, right vg.Length
	for _, bar := range b.Bars {
		left, right = max(left, widthOf(shorten(bar.Name), em)), max(right, widthOf(shorten(bar.Note), em))
	}
	if b.narrow {
		row = 2.9 * em
		if left+right+em > size.Width {
			row += lineHeight * em
		}
		left, right = 0, 0
	}
	keys, rules := b.keys(), b.X.rules()
	places, keysHeight := flow(keys, size)
	above := keysHeight + (0.5+keyHeight*vg.Length(len(rules)))*em
	size.Height = above + vg.Length(max(1, len(b.Bars)))*row + axisRows

	c := newCanvas(size)
	area := vg.Rectangle{Min: vg.Point{X: left + em/2, Y: 2}, Max: c.size.Sub(vg.Point{X: right + em/2, Y: above})}
	f := c.axes(area, b.X.holding(b.values()), nil)
	c.keys(keys, places, size.Height)
	f.rules(rules, false)
	grouped := slices.ContainsFunc(b.Bars, func(b Bar) bool { return b.joined })
	for i, bar := range b.Bars {
		top := f.area.Max.Y - vg.Length(i)*row
		if grouped && i > 0 && !bar.joined {
			c.line(pen{colour: muted.tint(0.4), width: 1}, vg.Point{Y: top}, vg.Point{X: size.Width, Y: top})
		}
		middle := top - row + 0.8*em
		end := f.parts(bar, middle)
		if b.narrow {
			c.label(shorten(bar.Name), vg.Point{X: 2, Y: top - 0.8*em}, startsAt, ink)
			c.label(shorten(bar.Note), vg.Point{X: size.Width - 2, Y: middle + lineHeight*em}, endsAt, muted)
		} else {
			c.write(shorten(bar.Name), vg.Point{X: left + 2, Y: middle}, endsAt, ink)
			c.label(shorten(bar.Note), vg.Point{X: end + em/2, Y: middle}, startsAt, muted)
		}
	}
	return c
}

// parts draws a bar at this height, and returns where it ends.
func (f *frame) parts(bar Bar, middle vg.Length) vg.Length {
	from := bar.Start
	for _, part := range bar.Parts {
		if part.drawn() {
			// Whatever took any time stays visible.
			box := vg.Rectangle{Min: vg.Point{X: f.x.at(from), Y: middle - f.em/2}}
			box.Max = vg.Point{X: max(f.x.at(from+part.Length), box.Min.X+1.5), Y: middle + f.em/2}
			f.bar(box, part.Kind)
			from += part.Length
		}
	}
	return f.x.at(from)
}

// label writes on a patch of paper, so that no line crosses the words.
func (c *canvas) label(s string, at vg.Point, align vg.Length, ink colour) {
	size := vg.Point{X: widthOf(s, c.em), Y: 1.1 * c.em}
	corner := vg.Point{X: at.X - align*size.X, Y: at.Y - size.Y/2}
	c.rectangle(paper, pen{}, vg.Rectangle{Min: corner, Max: corner.Add(size)})
	c.write(s, at, align, ink)
}

// keys has one for each kind that is drawn and has a name, in the order of the parts.
func (b *Bars) keys() (keys []key) {
	var listed []Kind
	drawn := map[Kind]bool{}
	for _, bar := range b.Bars {
		for _, part := range bar.Parts {
			if !slices.Contains(listed, part.Kind) {
				listed = append(listed, part.Kind)
			}
			drawn[part.Kind] = drawn[part.Kind] || part.drawn()
		}
	}
	for _, kind := range listed {
		if kind.Name != "" && drawn[kind] {
			keys = append(keys, key{kind.Name, ink, func(c *canvas, room vg.Rectangle) { c.bar(room, kind) }})
		}
	}
	return keys
}
