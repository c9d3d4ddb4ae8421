package chart

import (
	"fmt"
	"strings"

	"gonum.org/v1/plot/vg"
)

// Slide is a chart with the words that it needs outside its report.
type Slide struct {
	Chart  Chart
	Title  string
	Badges []string
	// Source says where the figures come from, such as the command that made them.
	Source, Caption string
}

// SVG returns a whole SVG file. It nests no other SVG, which some slide programs cannot read.
func (s Slide) SVG() string {
	const margin, titleSize, textSize, badgeSize = 22, 21, 14, 12
	drawn := s.Chart.draw()
	width, height := drawn.size.X, drawn.size.Y

	var content strings.Builder
	left := margin + width
	for _, badge := range s.Badges {
		badge = strings.ToUpper(badge)
		room := widthOf(badge, badgeSize) + 2*badgeSize
		left -= room
		fmt.Fprintf(&content, `<rect x="%.5g" y="18" width="%.5g" height="24" rx="12" fill="none" stroke="#1c1e26" stroke-width="1.5"/>`+"\n", left, room)
		fmt.Fprintf(&content, `<text x="%.5g" y="34.5" font-size="%d" text-anchor="middle" fill="#1c1e26">%s</text>`+"\n", left+room/2, badgeSize, escape(badge))
		left -= 8
	}
	y := vg.Length(10)
	lines := func(words string, size, room vg.Length, style string) {
		for _, line := range wrap(words, size, room) {
			y += lineHeight * size
			fmt.Fprintf(&content, `<text x="%d" y="%.5g" font-size="%g" %s>%s</text>`+"\n", margin, y, size, style, escape(line))
		}
	}
	lines(s.Title, titleSize, 0.8*(left-margin), `font-weight="bold" fill="#1c1e26"`) // room for bold letters and wider fonts
	y += 6
	lines(s.Source, textSize, 0.87*width, `fill="#585d6b"`)
	content.WriteString(drawn.placed(margin, y+16))
	y += 16 + height
	lines(s.Caption, textSize, 0.87*width, `fill="#585d6b"`)

	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0[1]f" height="%.0[2]f" viewBox="0 0 %.0[1]f %.0[2]f" role="img" %[3]s>`+"\n"+
		`<title>%[4]s</title>`+"\n"+`<rect width="100%%" height="100%%" rx="10" fill="#fff"/>`+"\n%[5]s</svg>\n",
		float64(width+2*margin), float64(y+margin), rootStyle, escape(s.Title), content.String())
}

// wrap breaks text into lines that fit the room.
func wrap(text string, size, room vg.Length) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && widthOf(lines[last]+" "+word, size) <= room {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
