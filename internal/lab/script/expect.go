package script

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	exprparser "github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/taillight/taillight/internal/lab/result"
)

// Expectation is a claim about a run's figures, such as hedged.p95_ms < plain.p95_ms / 10.
// It is made of figures, numbers, arithmetic, comparisons, and, or, not, abs, min and max.
type Expectation struct {
	Text string
}

const maxExpectationBytes = 1000

// Check judges the claim. One that reads a null fails, whatever else it says.
func (e Expectation) Check(variants []result.Variant) result.Check {
	program, figures, err := e.compile()
	if err != nil {
		return result.Check{Expect: e.Text, Saw: err.Error()}
	}
	var saw []string
	values, complete := map[string]float64{}, true
	for _, figure := range figures {
		name, value, ok := readFigure(figure, variants)
		values[figure], complete = value, complete && ok
		saw = append(saw, name+" = "+formatFigure(value, ok))
	}
	verdict, err := expr.Run(program, values)
	return result.Check{Expect: e.Text, Saw: strings.Join(saw, ", "), Passed: complete && err == nil && verdict == true}
}

// mistakes lists what is wrong with the claim, in a run of these variants.
func (e Expectation) mistakes(variants []Variant) (errs []error) {
	var names []string
	for _, v := range variants {
		names = append(names, strings.ToLower(v.Name))
	}
	_, figures, err := e.compile()
	if err != nil {
		return []error{fmt.Errorf("%.60q is not an expectation such as hedged.p99_ms < 50: %w", e.Text, err)}
	}
	for _, figure := range figures {
		variant, field, _ := strings.Cut(figure, ".")
		i := slices.Index(names, variant)
		if i < 0 {
			errs = append(errs, fmt.Errorf("this run has no variant %.40q; %s", variant, choices(names)))
		}
		switch service, serviceField, ofService := strings.Cut(field, "."); {
		case !ofService && !slices.Contains(result.Fields(), field):
			errs = append(errs, fmt.Errorf("a result has no field %.40q; %s", field, choices(result.Fields())))
		case !ofService || i < 0:
		case len(variants[i].Settings.Services) == 0:
			errs = append(errs, fmt.Errorf("the variant %s has no services", variant))
		case !slices.Contains(variants[i].Settings.Names(), service):
			errs = append(errs, fmt.Errorf("the variant %s uses no service %.40q; %s", variant, service, choices(variants[i].Settings.Names())))
		case !slices.Contains(result.ServiceFields(), serviceField):
			errs = append(errs, fmt.Errorf("a service has no field %.40q; %s", serviceField, choices(result.ServiceFields())))
		}
	}
	return errs
}

// readFigure returns the value of VARIANT.FIELD, and that name as the run spells it.
func readFigure(figure string, variants []result.Variant) (name string, value float64, ok bool) {
	variant, field, _ := strings.Cut(figure, ".")
	for i := range variants {
		if v := &variants[i]; strings.EqualFold(v.Name, variant) {
			value, ok = v.Field(field)
			return v.Name + "." + field, value, ok
		}
	}
	return figure, 0, false
}

// formatFigure keeps four significant digits, and every digit of a larger number.
func formatFigure(value float64, ok bool) string {
	if !ok {
		return "null"
	}
	if math.Abs(value) >= 1000 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

var percentage = regexp.MustCompile(`(\d) ?%`)

// dashedName is what stands between two dots in a.seat-map.p99_ms, but also in a.p99_ms-b.p99_ms.
var dashedName = regexp.MustCompile(`\.[a-z]\w*(-\w+)+\.`)

// spellService writes a dashedName with _, unless it begins with a field and so is a subtraction.
func spellService(name string) string {
	first, _, _ := strings.Cut(name[1:], "-")
	if slices.Contains(result.Fields(), first) || slices.Contains(result.ServiceFields(), first) {
		return name
	}
	return strings.ReplaceAll(name, "-", "_")
}

// compile returns the claim as a program, and the figures that are its variables, in lower case.
func (e Expectation) compile() (program *vm.Program, figures []string, err error) {
	if len(e.Text) > maxExpectationBytes {
		return nil, nil, fmt.Errorf("it is longer than %d characters", maxExpectationBytes)
	}
	text := percentage.ReplaceAllString(strings.ToLower(e.Text), "${1}e-2")
	text = dashedName.ReplaceAllStringFunc(text, spellService)
	tree, err := exprparser.Parse(text)
	if err != nil {
		return nil, nil, firstLine(err)
	}
	ast.Walk(&tree.Node, joining{})
	variables := map[string]float64{}
	foreign := ast.Find(tree.Node, func(n ast.Node) bool {
		if name, ok := n.(*ast.IdentifierNode); ok && !slices.Contains(figures, name.Value) {
			figures, variables[name.Value] = append(figures, name.Value), 0
		}
		return isForeign(n)
	})
	switch {
	case foreign != nil:
		return nil, nil, fmt.Errorf("%.40s is not a number, VARIANT.FIELD, arithmetic, a comparison, abs, min or max", foreign)
	case figures == nil:
		return nil, nil, errors.New("it reads no figure")
	}
	if program, err = expr.Compile(text, expr.Env(variables), expr.Patch(joining{}), expr.AsBool()); err != nil {
		return nil, nil, firstLine(err)
	}
	return program, figures, nil
}

// firstLine drops the drawing that follows an error of expr.
func firstLine(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(line)
}

// joining is an ast.Visitor that makes one variable of VARIANT.FIELD or VARIANT.SERVICE.FIELD.
// The latter may be written VARIANT.services.SERVICE.FIELD, as in a result file.
type joining struct{}

func (joining) Visit(n *ast.Node) {
	if member, ok := (*n).(*ast.MemberNode); ok {
		owner, named := member.Node.(*ast.IdentifierNode)
		if field, plain := member.Property.(*ast.StringNode); named && plain {
			ast.Patch(n, &ast.IdentifierNode{Value: strings.TrimSuffix(owner.Value, ".services") + "." + field.Value})
		}
	}
}

var operators = strings.Fields("+ - * / ** ^ < <= > >= == != and or && ||")

// isForeign reports whether n is a part of expr's language that expectations leave out.
func isForeign(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.UnaryNode:
		return false
	case *ast.IdentifierNode:
		return !strings.Contains(n.Value, ".")
	case *ast.BinaryNode:
		return !slices.Contains(operators, n.Operator)
	case *ast.BuiltinNode:
		return n.Name != "abs" && n.Name != "min" && n.Name != "max"
	}
	return true
}

var identifier = regexp.MustCompile(`^[A-Za-z]\w*$`)

// usableName reports whether an expectation could speak of a variant with this name.
func usableName(name string) bool {
	_, _, err := Expectation{name + ".p50_ms > 0"}.compile()
	return len(name) <= maxNameLength && identifier.MatchString(name) && err == nil
}
