package starpolicy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Mistake is what is wrong with a script, found before the run or during it.
type Mistake struct {
	// File may also be the flag that brought the text. Line is 0 if no single one is to blame.
	File    string
	Line    int
	Message string
}

func (m *Mistake) Error() string {
	switch {
	case m.File == "":
		return m.Message
	case m.Line == 0:
		return m.File + ": " + m.Message
	}
	return fmt.Sprintf("%s:%d: %s", m.File, m.Line, m.Message)
}

// mistake takes a line of the script's own text.
func (p *Program) mistake(line int32, message string) *Mistake {
	for _, known := range byMessage {
		if strings.HasPrefix(message, known.begins) {
			message += "; " + known.hint
		}
	}
	return &Mistake{File: p.source.File, Line: p.source.LinesAbove + int(line), Message: fmt.Sprintf("%.400s", message)}
}

// explain turns an error of Starlark into a Mistake.
func (p *Program) explain(err error) *Mistake {
	if wrong, ok := errors.AsType[syntax.Error](err); ok {
		line := wrong.Pos.Line
		if strings.HasPrefix(wrong.Msg, "got newline") && wrong.Pos.Col == 1 {
			line-- // the parser has already passed the end of the line
		}
		return p.mistake(line, wrong.Msg+p.pythonHint(line))
	}
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		return p.mistake(list[0].Pos.Line, list[0].Msg+p.pythonHint(list[0].Pos.Line))
	}
	message, line := strings.TrimPrefix(err.Error(), "Starlark computation cancelled: "), int32(1)
	if failed, ok := errors.AsType[*starlark.EvalError](err); ok {
		for _, frame := range failed.CallStack {
			if frame.Pos.Line > 0 { // a built-in function has no line
				line = frame.Pos.Line
			}
		}
	}
	return p.mistake(line, message)
}

const keepInDict = `to keep a number between calls, put it in a dict at the top, as in state = {"calls": 0}`

// byMessage and fromPython list what people bring from Python, and Starlark lacks. The first is
// known by how Starlark's message begins, and the second by the line's code.
var byMessage = []struct{ begins, hint string }{
	{"local variable", keepInDict},
	{"undefined: round", "write int(x + 0.5)"},
	{"list has no .sort", "write items = sorted(items)"},
	{"got del", "write items.pop(0)"},
	{"can't assign to sliceexpr", "to drop the oldest item, write items.pop(0)"},
	{"unknown conversion", `a format has no width or precision; write print("took", x)`},
}

var fromPython = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`^\s*(global|nonlocal)\b`), keepInDict},
	{regexp.MustCompile(`^\s*(import|from)\b`), "there are no imports; random(), percentile() and sum() are built in"},
	{regexp.MustCompile(`^\s*(class|try)\b`), "Starlark has no classes and no exceptions"},
	{regexp.MustCompile(`\bis\b`), "write == None or != None"},
	{regexp.MustCompile(`\*\*`), "there is no **; write x * x"},
	{regexp.MustCompile(`\bf["']`), `there are no f-strings; write print("took", x)`},
	{regexp.MustCompile(`\d ?ms\b`), "times are plain numbers of milliseconds; write 10, not 10ms"},
	{regexp.MustCompile(`\w\([^\[\]]*\bfor\b`), "put [ and ] around a comprehension"},
}

func (p *Program) pythonHint(line int32) string {
	lines := strings.Split(p.source.Text, "\n")
	if line < 1 || int(line) > len(lines) {
		return ""
	}
	code, _, _ := strings.Cut(lines[line-1], "#")
	for _, habit := range fromPython {
		if habit.pattern.MatchString(code) {
			return "; " + habit.hint
		}
	}
	return ""
}

// lineThatBegins returns the first line that begins with this name, or else line 1.
func (p *Program) lineThatBegins(name string) int32 {
	begins := func(line string) bool { return strings.HasPrefix(line, name) }
	return int32(1 + max(0, slices.IndexFunc(strings.Split(p.source.Text, "\n"), begins)))
}
