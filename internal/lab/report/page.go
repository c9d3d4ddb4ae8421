package report

import (
	"crypto/sha256"
	_ "embed" // the template and its style sheet
	"encoding/base64"
	"errors"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/taillight/taillight/internal/lab/report/chart"
)

// Basis says where figures come from. Every table and picture shows its own.
type Basis string

// The bases.
const (
	Theory      Basis = "theory"
	Simulation  Basis = "simulation"
	Measurement Basis = "measurement"
)

// Page is one HTML file that needs nothing else. All its strings are plain text; in
// Text, a blank line starts a paragraph, and `backquotes` or an indent mark code.
type Page struct {
	// Topic stands in small type above the Title, which should be what was found.
	Topic, Title string
	// Warning says that the Title is bad news.
	Warning  bool
	Text     []string
	Sections []Section
	// Source says where the figures come from, on a chart that is saved by itself.
	Source string
}

// Section shows those of its fields that are set, in this order.
type Section struct {
	Heading string
	Text    []string
	Table   *Table
	// Tiles are small charts, side by side, with no caption.
	Tiles   []Figure
	Figures []Figure
	Code    string
	Parts   []Section
	// Folded shows only the heading until the reader opens it.
	Folded bool
}

// Table has a name in the first cell of each row.
type Table struct {
	Basis          []Basis
	Title, Caption string
	// Notes are sentences that follow the Caption.
	Notes   []string
	Columns []string
	Rows    [][]Cell
	// Prose aligns the cells as words, not as numbers.
	Prose bool
}

// Column returns the heading of the ith column, if it has one.
func (t *Table) Column(i int) string {
	if i < len(t.Columns) {
		return t.Columns[i]
	}
	return ""
}

// Cell is one value of a table.
type Cell struct {
	Text string
	// Below stands under the Text in small type, such as its interval.
	Below string
	// Uncertain marks the value with a tilde, which the table's caption should explain.
	Uncertain bool
	// Bad makes it stand out, and Muted makes it stand back.
	Bad, Muted bool
}

// Figure is a chart with its words.
type Figure struct {
	Basis          []Basis
	Title, Caption string
	Chart          chart.Chart
	// Folded shows only the title until the reader opens it.
	Folded bool
}

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// Policy is the content security policy of a Page: its own style sheet, and nothing else.
func Policy() string {
	sum := sha256.Sum256([]byte(WithoutControls(pageCSS))) // as Write leaves it, whatever the line ends of its source
	return "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src 'sha256-" +
		base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Write writes the file. The same page gives the same bytes.
func (p *Page) Write(w io.Writer) error {
	page := template.Must(template.New("page").Funcs(template.FuncMap{
		"policy":     Policy,
		"css":        func() template.CSS { return template.CSS(pageCSS) },
		"paragraphs": Paragraphs,
		"fileName": func(title string) string {
			return strings.Trim(notInName.ReplaceAllString(strings.ToLower(title), "-"), "-") + ".svg"
		},
		"file": func(f Figure) template.URL {
			return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(p.slide(f))))
		},
	}).Parse(pageHTML))
	var html strings.Builder
	if err := page.Execute(&html, p); err != nil {
		return err
	}
	_, err := io.WriteString(w, WithoutControls(html.String()))
	return err
}

// WithoutControls replaces the characters that could steer a terminal in which a report is
// printed, or turn its text from right to left. Line ends and tabs stay.
func WithoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// WriteSVG writes the page's first chart as a file of its own, with its title and badge.
func (p *Page) WriteSVG(w io.Writer) error {
	for _, section := range p.Sections {
		if len(section.Figures) > 0 {
			_, err := io.WriteString(w, p.slide(section.Figures[0]))
			return err
		}
	}
	return errors.New("the report has no chart")
}

// slide returns a figure as a file of its own, which says where it comes from.
func (p *Page) slide(f Figure) string {
	slide := chart.Slide{Chart: f.Chart, Title: f.Title, Source: p.Source, Caption: f.Caption}
	for _, basis := range slices.Backward(f.Basis) {
		slide.Badges = append(slide.Badges, string(basis))
	}
	return WithoutControls(slide.SVG())
}

var (
	blankLine  = regexp.MustCompile(`\n\s*\n`)
	indent     = regexp.MustCompile(`\n +`)
	backquoted = regexp.MustCompile("`([^`]+)`")
)

// Paragraphs turns plain text into HTML, as the comment on Page describes.
func Paragraphs(text string) template.HTML {
	var html strings.Builder
	for _, p := range blankLine.Split(template.HTMLEscapeString(text), -1) {
		switch words := strings.TrimSpace(p); {
		case words == "":
		case strings.HasPrefix(p, "  "):
			html.WriteString("<pre>" + indent.ReplaceAllString(words, "\n") + "</pre>")
		default:
			html.WriteString("<p>" + backquoted.ReplaceAllString(words, "<code>$1</code>") + "</p>")
		}
	}
	return template.HTML(html.String())
}
