// Package chart draws the pictures of reports and of the page, as SVG.
//
// Any data can be drawn: what is not finite is left out, and zero on a logarithmic
// axis lies on its edge. Series differ by shape as well as colour. The SVG holds no
// style attribute, so it can be put inline under a strict content security policy.
package chart

import (
	"cmp"
	"html/template"

	"gonum.org/v1/plot/vg"
)

// Chart is a picture.
type Chart interface {
	// SVG draws it. The description is for those who cannot see it.
	SVG(description string) template.HTML
	// Narrow returns the same chart, laid out for a phone.
	Narrow() Chart
	// Covering returns the same chart, with axes that also hold another of its kind.
	Covering(Chart) Chart

	draw() *canvas
}

// Size is in pixels. Each zero means what suits a report.
type Size struct{ Width, Height, Font vg.Length }

// phone is the size of a narrow chart. Its text is about 12 pixels high on a screen of 375.
var phone = Size{Width: 400, Height: 330, Font: 14}

func (s Size) orDefault() Size {
	return Size{cmp.Or(s.Width, 900), cmp.Or(s.Height, 400), cmp.Or(s.Font, 15)}
}
