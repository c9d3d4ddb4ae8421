package report

import (
	"slices"
	"strings"

	"github.com/taillight/taillight/internal/lab/result"
)

// null stands for a figure that the result does not have.
const null = "–"

// row is one variant in a table, or one of its services.
type row struct {
	name string
	*result.Variant
	prefix    string // of the names of a service's figures
	unchanged bool   // it is there to be compared with the row above
}

func anyRow(rows []row, is func(row) bool) bool { return slices.ContainsFunc(rows, is) }

// track is the rows of one table. In a sweep, that is a variant with each value of the setting, or
// several variants that gave the same figures throughout.
type track struct {
	names []string
	nth   int // of the variants
	rows  []row
}

func (t *track) name() string { return strings.Join(t.names, ", ") }

// tables lays out a track for the run or, in a sweep, one for each variant that the setting changed.
func (r *reporter) tables(layOut func([]row) layout) (tables []Table) {
	first, tracks := "variant", []track{{rows: r.rows()}}
	if sweep := r.run.Sweep; sweep != nil {
		first, tracks = sweep.Path[strings.LastIndex(sweep.Path, ".")+1:], r.varying()
	}
	var all []row
	for _, t := range tracks {
		all = append(all, t.rows...)
	}
	l := layOut(all)
	for i, t := range tracks {
		main := r.table(first, t.rows, l.main, heading, l.cell)
		if main.Title = t.name(); i == len(tracks)-1 {
			main.Notes = l.notes
		}
		tables = append(tables, main)
		for fields := range slices.Chunk(l.more, l.columns) {
			tables = append(tables, r.table(first, t.rows, fields, asInScripts, l.cell))
		}
	}
	if rows := r.serviceRows(); rows != nil && l.ofServices != nil && r.run.Sweep == nil {
		services := r.table("service", rows, l.ofServices, heading, cell)
		services.Notes = []string{"Tail is the service's share of the time that the slowest 1% of requests waited."}
		tables = append(tables, services)
	}
	return tables
}

func (r *reporter) rows() (rows []row) {
	for i, v := range r.run.Variants {
		rows = append(rows, row{name: v.Name, Variant: &v})
		if before := r.before(i); before != nil {
			rows = append(rows, row{name: "unchanged", Variant: before, unchanged: true})
		}
	}
	return rows
}

func (r *reporter) serviceRows() (rows []row) {
	for _, v := range r.run.Variants {
		for _, service := range v.Services {
			name := service.Name
			if len(r.run.Variants) > 1 {
				name = v.Name + "." + name
			}
			rows = append(rows, row{name: name, Variant: &v, prefix: service.Name + "."})
		}
	}
	return rows
}

func asInScripts(field string) string { return field }

func (r *reporter) table(first string, rows []row, fields []string, head func(string) string, cell func(*result.Variant, string) Cell) Table {
	table := Table{Basis: r.basis(slices.Contains(fields, "predicted_slow_share")), Columns: []string{first}}
	for _, field := range fields {
		table.Columns = append(table.Columns, head(field))
	}
	for _, v := range rows {
		cells := []Cell{{Text: v.name, Muted: v.unchanged}}
		for _, field := range fields {
			c := cell(v.Variant, v.prefix+field)
			c.Bad = c.Bad && !v.unchanged
			cells = append(cells, c)
		}
		table.Rows = append(table.Rows, cells)
	}
	return table
}

func cell(v *result.Variant, field string) Cell {
	value, ok := v.Typical(field)
	if !ok {
		return Cell{Text: null, Below: v.FormatInterval(field)} // some seeds may have the figure
	}
	c := Cell{Text: result.FormatAs(field, value), Below: v.FormatInterval(field)}
	switch {
	case field == "predicted_slow_share" && v.PredictedSlowLow != nil:
		c.Below = strings.TrimSuffix(v.Format("predicted_slow_low"), "%") + "–" + v.Format("predicted_slow_high")
	case field == "missed_share":
		slow, _ := v.Typical("slow_share")
		c.Bad = value > slow+0.01
	case strings.HasSuffix(field, ".critical_share"):
		c.Bad = value > 0.5
	case isCutOff(v, field) && v.Ranges != nil:
		c.Below = strings.TrimSpace(c.Below + " cut off")
	case isCutOff(v, field):
		c.Below = "cut off"
	default:
		c.Uncertain = unsure(v, field)
	}
	return c
}

// briefCell marks a figure whose interval is wide, in place of showing it. The range over
// several seeds is what was asked for, so that stays.
func briefCell(v *result.Variant, field string) Cell {
	const wide = 2 // times its lower end
	c := cell(v, field)
	if v.Ranges != nil {
		return c
	}
	low, high, bounded := v.Bounds(field)
	if c.Below = ""; isCutOff(v, field) {
		c.Text += " cut off"
	} else if bounded && high > wide*low {
		c.Uncertain = true
	}
	return c
}

func isNull(v *result.Variant, field string) bool {
	_, ok := v.Typical(field)
	return !ok
}

// isCutOff reports whether a percentile is that of an answer which a deadline or a timeout made partial.
func isCutOff(v *result.Variant, field string) bool {
	value, _ := v.Typical(field)
	limit, cut := v.Typical("cut_off_ms")
	return cut && value >= limit && slices.Contains([]string{"p50_ms", "p95_ms", "p99_ms", "p999_ms"}, field)
}

// unsure reports whether a percentile rests on few requests, and has no interval to show it.
func unsure(v *result.Variant, field string) bool {
	_, _, bounded := v.Bounds(field)
	return !isNull(v, field) && !bounded && slices.Contains(v.Uncertain, field) && !isCutOff(v, field)
}
