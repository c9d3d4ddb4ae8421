package chart

import (
	"fmt"
	"html"
	"html/template"
	"strings"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/sfnt"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// canvas is a picture being drawn. Its origin is at the bottom left. SVG counts downwards, so
// each height is written as a negative one.
type canvas struct {
	size     vg.Point
	em       vg.Length
	elements strings.Builder
}

func newCanvas(s Size) *canvas { return &canvas{size: vg.Point{X: s.Width, Y: s.Height}, em: s.Font} }

func (c *canvas) add(element string, values ...any) {
	fmt.Fprintf(&c.elements, element+"\n", values...)
}

// pen draws a line or an outline. The zero pen draws none.
type pen struct {
	colour colour
	width  vg.Length
	dashes []vg.Length
}

func (p pen) String() string {
	attributes := fmt.Sprintf(`stroke="%v" stroke-width="%.3g"`, p.colour, p.width)
	if p.dashes != nil {
		attributes += fmt.Sprintf(` stroke-dasharray="%s"`, strings.Trim(fmt.Sprintf("%.3g", p.dashes), "[]"))
	}
	return attributes
}

func coordinates(points []vg.Point) string {
	pairs := make([]string, len(points))
	for i, p := range points {
		pairs[i] = fmt.Sprintf("%.1f,%.1f", p.X, -p.Y)
	}
	return strings.Join(pairs, " ")
}

func (c *canvas) line(p pen, points ...vg.Point) {
	c.add(`<polyline points="%s" fill="none" %v/>`, coordinates(points), p)
}

func (c *canvas) polygon(fill colour, outline pen, corners ...vg.Point) {
	c.add(`<polygon points="%s" fill="%v" %v/>`, coordinates(corners), fill, outline)
}

func (c *canvas) rectangle(fill colour, outline pen, r vg.Rectangle) {
	c.polygon(fill, outline, r.Min, vg.Point{X: r.Max.X, Y: r.Min.Y}, r.Max, vg.Point{X: r.Min.X, Y: r.Max.Y})
}

func (c *canvas) circle(fill colour, outline pen, centre vg.Point, radius vg.Length) {
	c.add(`<circle cx="%.1f" cy="%.1f" r="%.1f" fill="%v" %v/>`, centre.X, -centre.Y, radius, fill, outline)
}

// The share of a text that lies to the left of its point.
const startsAt, centredOn, endsAt = 0, 0.5, 1

// write puts one line of text with its middle at the height of the point. The text is as wide
// as it was measured, even where the reader has only a wider font.
func (c *canvas) write(text string, at vg.Point, align vg.Length, ink colour) {
	if width := widthOf(text, c.em); text != "" {
		c.add(`<text x="%.2f" y="%.2f" font-size="%g" fill="%v" textLength="%.2f" lengthAdjust="spacingAndGlyphs">%s</text>`,
			at.X-align*width, 0.35*c.em-at.Y, c.em, ink, width, escape(text))
	}
}

// rootStyle names fonts that all have the widths of sans, with which the layout is measured.
const rootStyle = `font-family="Liberation Sans, Arial, Helvetica, sans-serif" stroke-linejoin="round" text-rendering="geometricPrecision"`

var sans, _ = sfnt.Parse(liberationsansregular.TTF) // the font is built in, and every test draws with it

func widthOf(text string, size vg.Length) vg.Length {
	return (&font.Face{Font: font.Font{Size: size}, Face: sans}).Width(text)
}

// svg returns the picture as an element of a page.
func (c *canvas) svg(description string) template.HTML {
	return template.HTML(fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.5g %.5g" role="img" aria-label="%s" %s>`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", c.size.X, c.size.Y, escape(description), rootStyle, c.placed(0, 0)))
}

// placed returns the elements as a group, with the top left corner at a place of the SVG around it.
func (c *canvas) placed(left, top vg.Length) string {
	return fmt.Sprintf("<g transform=\"translate(%.5g %.5g)\">\n%s</g>\n", left, top+c.size.Y, &c.elements)
}

// escape also replaces the control characters that XML does not allow.
func escape(text string) string {
	return html.EscapeString(strings.Map(func(r rune) rune { return max(r, ' ') }, text))
}
