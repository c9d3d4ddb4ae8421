package chart

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
)

// In ems.
const (
	lineHeight = 1.3
	keyWidth   = 3.4 // of the sample of a line before its name, with the space around both
	keyHeight  = 1.5 // of a row of names
)

// spread moves sorted places so that things of these sizes, centred on them, stay apart
// and between low and high. Pushing them up does that, and so does pushing them down;
// halfway between, a crowd stays centred on where it belongs.
func spread(places, sizes []vg.Length, low, high vg.Length) {
	pushUp := func(places []vg.Length, low vg.Length) {
		for i := range places {
			places[i] = max(places[i], low+sizes[i]/2)
			low = places[i] + sizes[i]/2
		}
	}
	pushDown := func(places []vg.Length, high vg.Length) {
		for i := range slices.Backward(places) {
			places[i] = min(places[i], high-sizes[i]/2)
			high = places[i] - sizes[i]/2
		}
	}
	up, down := slices.Clone(places), slices.Clone(places)
	pushUp(up, low)
	pushDown(up, high)
	pushDown(down, high)
	pushUp(down, low)
	for i := range places {
		places[i] = (up[i] + down[i]) / 2
	}
}

func (s *Series) end() Point { return s.Points[len(s.Points)-1] }

// key is a name, after a sample of what it stands for.
type key struct {
	name   string
	ink    colour
	sample func(c *canvas, room vg.Rectangle)
}

func (k key) width(em vg.Length) vg.Length { return widthOf(k.name, em) + keyWidth*em }

func (c *canvas) key(k key, at vg.Point) {
	k.sample(c, vg.Rectangle{Min: at.Add(vg.Point{X: 0.6 * c.em, Y: -0.4 * c.em}), Max: at.Add(vg.Point{X: 2.4 * c.em, Y: 0.4 * c.em})})
	c.write(k.name, vg.Point{X: at.X + 2.9*c.em, Y: at.Y}, startsAt, k.ink)
}

// flow lays keys out in rows, as words are, from a height of zero down.
func flow(keys []key, size Size) (places []vg.Point, height vg.Length) {
	var x vg.Length
	for i, k := range keys {
		if i == 0 || x+k.width(size.Font) > size.Width {
			x, height = 0, height+keyHeight*size.Font
		}
		places, x = append(places, vg.Point{X: x, Y: 0.4*keyHeight*size.Font - height}), x+k.width(size.Font)
	}
	return places, height
}

// keys draws them where flow has put them, from this height down.
func (c *canvas) keys(keys []key, places []vg.Point, top vg.Length) {
	for i, k := range keys {
		c.key(k, places[i].Add(vg.Point{Y: top}))
	}
}

// nameInMargin puts each key near the height where its line ends.
func (f *frame) nameInMargin(series []Series, left vg.Length) {
	slices.Reverse(series) // so that of lines which end together, the first is on top
	slices.SortStableFunc(series, func(a, b Series) int { return cmp.Compare(a.end().Y, b.end().Y) })
	var heights, sizes []vg.Length
	for _, s := range series {
		heights, sizes = append(heights, f.y.at(s.end().Y)), append(sizes, lineHeight*f.em)
	}
	spread(heights, sizes, f.area.Min.Y, f.area.Max.Y+f.em/2)
	for i, s := range series {
		f.key(s.key(), vg.Point{X: left, Y: heights[i]})
	}
}

// rules draws each rule, and above the frame bends its top towards its name. In two rows, the names take turns.
func (f *frame) rules(rules []Rule, twoRows bool) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return !finite(r.X) })
	slices.SortStableFunc(rules, func(a, b Rule) int { return cmp.Compare(f.x.at(a.X), f.x.at(b.X)) })
	rows, edge := 1, vg.Length(0)
	var places, sizes []vg.Length
	for _, rule := range rules {
		size := widthOf(shorten(rule.Name), f.em) + f.em
		if twoRows {
			rows, size, edge = 2, 0.6*size, max(edge, 0.2*size)
		}
		places, sizes = append(places, f.x.at(rule.X)), append(sizes, size)
	}
	spread(places, sizes, f.area.Min.X, f.size.X-edge)
	for i, rule := range rules {
		foot := vg.Point{X: f.x.at(rule.X), Y: f.area.Min.Y}
		name := vg.Point{X: places[i], Y: f.area.Max.Y + lineHeight*vg.Length(rows-i%rows)*f.em}
		f.line(pen{colour: rule.Look.colour(), width: 1.5}, foot, vg.Point{X: foot.X, Y: f.area.Max.Y}, name.Sub(vg.Point{Y: 0.7 * f.em}))
		f.write(shorten(rule.Name), name, centredOn, rule.Look.colour())
	}
}

// nameInPlace writes each name in the free place nearest to its dot, with a line to the
// dot if that is far.
func (f *frame) nameInPlace(series []Series, marks []vg.Rectangle) {
	var names []vg.Rectangle
	// To cross a line is better than to touch another name.
	crowding := func(box vg.Rectangle, leader []vg.Point) int {
		n := 1_000_000*overlaps(box, names) + 10*overlaps(box, marks)
		for _, square := range trail(leader) {
			n += overlaps(square, names)
		}
		return n
	}
	for _, s := range series {
		dot := f.at(s.end())
		box, edge, far := f.freePlace(dot, vg.Point{X: widthOf(s.Name, f.em) + f.em/3, Y: lineHeight * f.em}, crowding)
		names = append(names, box)
		if far {
			leader := []vg.Point{dot, edge}
			f.line(pen{colour: s.Look.colour().tint(0.6), width: 1}, leader...)
			marks = append(marks, trail(leader)...)
		}
		f.write(s.Name, box.Min.Add(box.Size().Scale(0.5)), centredOn, s.Look.colour())
	}
}

// directions are those in which a name may lie from its dot, the best first.
var directions = []vg.Point{
	{X: 1}, {X: -1}, {Y: 1}, {Y: -1}, {X: 1, Y: 1}, {X: -1, Y: 1}, {X: 1, Y: -1}, {X: -1, Y: -1},
}

// freePlace searches outwards from a dot for a box of this size, and returns it with
// the point of its edge that faces the dot. If none is free, it takes the least crowded.
func (f *frame) freePlace(dot, size vg.Point, crowding func(vg.Rectangle, []vg.Point) int) (best vg.Rectangle, edge vg.Point, far bool) {
	fewest := math.MaxInt
	for distance := 0.6 * f.em; distance < f.area.Size().X && fewest > 0; distance += 0.7 * f.em {
		for _, d := range directions {
			touch := dot.Add(d.Scale(distance))
			box := vg.Rectangle{Min: touch.Add(vg.Point{X: (d.X - 1) * size.X / 2, Y: (d.Y - 1) * size.Y / 2})}
			box.Max = box.Min.Add(size)
			if box.Min.X < f.area.Min.X || box.Max.X > f.area.Max.X || box.Min.Y < f.area.Min.Y || box.Max.Y > f.area.Max.Y+f.em/2 {
				continue
			}
			if n := crowding(box, []vg.Point{dot, touch}); n < fewest {
				fewest, best, edge, far = n, box, touch, distance > f.em
			}
		}
	}
	return best, edge, far
}

func overlaps(a vg.Rectangle, others []vg.Rectangle) (n int) {
	for _, b := range others {
		if a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y {
			n++
		}
	}
	return n
}

// shorten fits a name on one line of a margin.
func shorten(name string) string {
	const most = 40
	letters := []rune(strings.Join(strings.Fields(name), " "))
	if len(letters) <= most {
		return string(letters)
	}
	return string(letters[:most/2]) + "…" + string(letters[len(letters)-most/2+1:])
}
