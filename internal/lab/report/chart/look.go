package chart

import (
	"fmt"

	"gonum.org/v1/plot/vg"
)

// colour is red, green and blue.
type colour [3]uint8

func (c colour) String() string { return fmt.Sprintf("#%X", c[:]) }

// tint mixes a colour with the paper, keeping this share of it.
func (c colour) tint(share float64) colour {
	for i, v := range c {
		c[i] = 255 - uint8(float64(255-v)*share)
	}
	return c
}

var (
	paper = colour{0xff, 0xff, 0xff}
	ink   = colour{0x1c, 0x1e, 0x26}
	muted = colour{0x58, 0x5d, 0x6b}
	grid  = colour{0xe4, 0xe4, 0xe8}

	// All are dark enough to write in. There are seven, so that colour and marker
	// come round together only after 84 series.
	colours = []colour{
		{0xc8, 0x20, 0x2f}, {0x0b, 0x63, 0xb0}, {0x0a, 0x7a, 0x58}, {0xa8, 0x5c, 0x00}, {0x7a, 0x3f, 0xb0}, {0x3c, 0x42, 0x50}, {0x00, 0x78, 0x8c},
	}
)

// Look is a colour with a marker. Looks that differ by less than 12 have different markers.
type Look uint

// The first looks, by their colour.
const (
	Red Look = iota
	Blue
	Green
	Amber
	Violet
	Slate
)

// Neutral returns the nth look that is not red, which is kept for what is bad.
func Neutral(nth int) Look { return Look(1 + nth + nth/(len(colours)-1)) }

// Bad returns the nth look that is red.
func Bad(nth int) Look { return Look(nth * len(colours)) }

func (l Look) colour() colour { return colours[int(l)%len(colours)] }

// outlines are the markers' corners. The first, which has none, is a circle.
var outlines = [][]vg.Point{
	nil,
	{{X: -.85, Y: -.85}, {X: .85, Y: -.85}, {X: .85, Y: .85}, {X: -.85, Y: .85}},
	{{X: -1.1, Y: -.8}, {X: 1.1, Y: -.8}, {Y: 1.15}},
	{{X: -1.15}, {Y: -1.15}, {X: 1.15}, {Y: 1.15}},
	{{X: -1.1, Y: .8}, {X: 1.1, Y: .8}, {Y: -1.15}},
	{{X: -1, Y: -1}, {X: 1, Y: -1}, {X: -1, Y: 1}, {X: 1, Y: 1}},
}

func (c *canvas) marker(look Look, at vg.Point, radius vg.Length) {
	inside, outline := look.colour(), pen{colour: look.colour(), width: 1.6}
	if hollow := int(look)/len(outlines)%2 == 1; hollow {
		inside = paper
	}
	var corners []vg.Point
	for _, corner := range outlines[int(look)%len(outlines)] {
		corners = append(corners, at.Add(corner.Scale(radius)))
	}
	if corners == nil {
		c.circle(inside, outline, at, radius)
	} else {
		c.polygon(inside, outline, corners...)
	}
}

// Texture tells the parts of a bar apart without their colours.
type Texture int

// The textures.
const (
	Solid Texture = iota
	Striped
	Hollow
	Thin
	Ruled // with a line along its middle
)

func (c *canvas) bar(r vg.Rectangle, kind Kind) {
	own, middle, height := kind.Look.colour(), (r.Min.Y+r.Max.Y)/2, r.Size().Y
	outline, along := pen{colour: own, width: 1.2}, []vg.Point{{X: r.Min.X, Y: middle}, {X: r.Max.X, Y: middle}}
	switch kind.Texture {
	case Solid:
		c.rectangle(own, pen{}, r)
	case Thin:
		c.line(pen{colour: own, width: height / 4}, along...)
	case Striped:
		c.rectangle(paper, outline, r)
		c.line(pen{own, height, []vg.Length{2, 3}}, along...)
	case Ruled:
		c.rectangle(own.tint(0.25), outline, r)
		c.line(pen{colour: own, width: 2}, along...)
	case Hollow:
		c.rectangle(own.tint(0.1), outline, r)
	}
}
