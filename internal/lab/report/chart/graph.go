package chart

import (
	"html/template"

	"gonum.org/v1/plot/vg"
)

// Graph is boxes that lead to other boxes, which stand below them and are indented. Its height follows from their number.
type Graph struct {
	Root Box
	Size Size
}

// Box is one node of a Graph.
type Box struct {
	Name, Detail string
	// Share, from 0 to 1, is how red the box is. Note says so in words.
	Share float64
	Note  string
	Forks []Fork
}

// Fork leads to boxes that belong together. Its Mark, of one or two letters, stands in a circle.
type Fork struct {
	Mark   string
	Dashed bool
	Boxes  []Box
}

// Narrow implements Chart.
func (g Graph) Narrow() Chart {
	g.Size = phone
	return g
}

// Covering implements Chart. A graph has no axes.
func (g Graph) Covering(Chart) Chart { return g }

// In ems.
const boxRow, boxIndent = 3.6, 3.4

// extent returns how many rows a box and all that it leads to take, and how wide they are.
func (b *Box) extent(em vg.Length) (rows, width vg.Length) {
	rows, width = 1, max(widthOf(b.Name+"   "+b.Note, em), widthOf(b.Detail, em))+1.2*em
	for _, fork := range b.Forks {
		for _, next := range fork.Boxes {
			more, own := next.extent(em)
			rows, width = rows+more, max(width, boxIndent*em+own)
		}
	}
	return rows, width
}

// SVG implements Chart.
func (g Graph) SVG(description string) template.HTML { return g.draw().svg(description) }

func (g Graph) draw() *canvas {
	size := g.Size.orDefault()
	rows, width := g.Root.extent(size.Font)
	c := newCanvas(Size{Width: max(size.Width, width+4), Height: rows * boxRow * size.Font, Font: size.Font})
	c.tree(&g.Root, vg.Point{X: 2, Y: c.size.Y - boxRow*c.em/2}, 2+max(width, size.Width/2))
	return c
}

// tree draws a box from the middle of its left side to the right edge, and then all that it
// leads to. It returns the height of the next row.
func (c *canvas) tree(b *Box, at vg.Point, right vg.Length) vg.Length {
	// Each fork has its circle on a trunk, and a twig from there to each of its boxes.
	next := at.Add(vg.Point{X: boxIndent * c.em, Y: -boxRow * c.em})
	trunk := at.Add(vg.Point{X: c.em, Y: -1.5 * c.em})
	for _, fork := range b.Forks {
		line := pen{colour: muted, width: 1.4}
		if fork.Dashed {
			line.dashes = []vg.Length{4, 3}
		}
		mark, twig := vg.Point{X: trunk.X, Y: next.Y}, vg.Point{X: next.X - c.em, Y: next.Y}
		c.line(line, trunk, mark, twig)
		for _, box := range fork.Boxes {
			c.line(line, twig, vg.Point{X: twig.X, Y: next.Y}, next)
			next.Y = c.tree(&box, next, right)
		}
		c.circle(Slate.colour(), pen{}, mark, 0.8*c.em)
		c.write(fork.Mark, mark, centredOn, paper)
		trunk.Y = mark.Y - 0.8*c.em
	}
	c.box(b, vg.Rectangle{Min: vg.Point{X: at.X, Y: at.Y - 1.5*c.em}, Max: vg.Point{X: right, Y: at.Y + 1.5*c.em}})
	return next.Y
}

func (c *canvas) box(b *Box, r vg.Rectangle) {
	// Even the deepest red leaves the text easy to read.
	c.rectangle(Red.colour().tint(0.55*min(1, max(0, b.Share))), pen{colour: muted, width: 1.2}, r)
	left, top := r.Min.X+0.6*c.em, r.Max.Y-0.9*c.em
	c.write(b.Name, vg.Point{X: left, Y: top}, startsAt, ink)
	c.write(b.Note, vg.Point{X: r.Max.X - 0.6*c.em, Y: top}, endsAt, ink)
	c.write(b.Detail, vg.Point{X: left, Y: top - lineHeight*c.em}, startsAt, Slate.colour())
}
