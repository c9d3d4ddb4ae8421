package script

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	yamlparser "github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/taillight/taillight/internal/textfile"
)

// Limits of a script's text.
const (
	maxBytes  = 256 << 10
	maxDepth  = 16
	maxTokens = 50_000
	// maxValues counts an alias as all that it stands for.
	maxValues = 100_000
	// maxKeys is for the whole script, and maxWidth for one mapping.
	maxKeys, maxWidth = 2000, 64
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// YAML forbids tabs in indentation. At two spaces, one lines up under a list's "- ".
	// Text copied from a slide has no-break spaces.
	blanks     = strings.NewReplacer("-\t", "- ", "\t", "  ", "\u00a0", " ")
	errTooDeep = fmt.Errorf("the script is nested more than %d deep", maxDepth)
)

// readText returns a script as UTF-8, with plain line ends.
func readText(r io.Reader) (string, error) {
	decoded, err := textfile.Decode(r)
	if err != nil {
		return "", err
	}
	raw, err := io.ReadAll(io.LimitReader(decoded, maxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(raw) > maxBytes:
		return "", fmt.Errorf("the script is larger than the limit of %d KiB", maxBytes>>10)
	case !utf8.Valid(raw) || strings.ContainsRune(string(raw), 0):
		return "", errors.New("the script is neither UTF-8 text nor UTF-16 with a byte order mark; save it as UTF-8")
	}
	return lineEnds.Replace(string(raw)), nil
}

// builder turns YAML into nodes. It stops at the first error, since what follows a
// mistake of syntax cannot be trusted.
type builder struct {
	flag    string // that the text came from, if any
	anchors map[string]ast.Node
	values  int
	line    int // being read
}

// parseYAML returns the tree of a text, or the place and cause of its first error.
func parseYAML(text, flag string) (*node, place, error) {
	b := &builder{flag: flag, anchors: map[string]ast.Node{}}
	tree, err := b.document(text)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		b.moveTo(syntax.GetToken())
		advice := `check the indentation, and quote text that holds ": "`
		if strings.Contains(text, "\t") {
			advice = "a tab counts as two spaces; " + advice
		}
		err = fmt.Errorf("this is not valid YAML: %.200s (%s)", syntax.GetMessage(), advice)
	}
	return tree, b.place(), err
}

func (b *builder) place() place {
	if b.flag != "" {
		return place{flag: b.flag}
	}
	return place{line: b.line}
}

func (b *builder) moveTo(t *token.Token) {
	if t != nil && t.Position != nil {
		b.line = t.Position.Line
	}
}

func (b *builder) document(text string) (*node, error) {
	tokens := lexer.Tokenize(blanks.Replace(text))
	if err := b.checkSize(tokens); err != nil {
		return nil, err
	}
	file, err := yamlparser.Parse(tokens, 0, yamlparser.AllowDuplicateMapKey())
	if err != nil {
		return nil, err
	}
	tree := &node{at: b.place()}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if tree.kind != null {
			b.moveTo(doc.Start)
			return nil, errors.New("a second document starts here; a file holds one script")
		}
		if tree, err = b.build(doc.Body, 0); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// checkSize refuses brackets, dashes and keys without end before the parser sees them,
// since its cost grows with the square of each.
func (b *builder) checkSize(tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return fmt.Errorf("the script has more than %d values and signs; keep long lists of times in a file", maxTokens)
	}
	brackets, dashes, keys := 0, 0, 0
	for _, t := range tokens {
		if t.Position.Line != b.line {
			dashes = 0
		}
		b.moveTo(t)
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType:
			dashes++
		case token.MappingKeyType:
			dashes, keys = dashes+1, keys+1
		case token.MappingValueType:
			keys++
		}
		if keys > maxKeys {
			return fmt.Errorf("the script has more than %d keys", maxKeys)
		}
		if brackets+dashes > maxDepth {
			return errTooDeep
		}
	}
	return nil
}

func (b *builder) build(source ast.Node, depth int) (*node, error) {
	if source == nil {
		return &node{at: b.place()}, nil
	}
	b.moveTo(source.GetToken())
	if b.values++; b.values > maxValues {
		return nil, fmt.Errorf("the script holds more than %d values, with its aliases written out", maxValues)
	}
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch source := source.(type) {
	case *ast.NullNode:
		return &node{at: b.place()}, nil
	case *ast.LiteralNode:
		text := strings.TrimSpace(source.Value.Value)
		blank, _, _ := strings.Cut(source.Value.Value, text)
		return &node{kind: scalar, text: text, at: b.place(), linesAbove: b.line + strings.Count(blank, "\n")}, nil
	case *ast.StringNode:
		return &node{kind: scalar, text: strings.TrimSpace(source.Value), at: b.place()}, nil
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		return &node{kind: scalar, text: source.GetToken().Value, at: b.place()}, nil
	case *ast.SequenceNode:
		return b.list(source, depth)
	case *ast.MappingNode:
		return b.mapping(source, depth)
	case *ast.AnchorNode:
		b.anchors[source.Name.GetToken().Value] = source.Value
		return b.build(source.Value, depth+1)
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if anchored, ok := b.anchors[name]; ok {
			return b.build(anchored, depth+1)
		}
		return nil, fmt.Errorf("the alias *%.40s has no anchor above it", name)
	}
	return nil, fmt.Errorf("a script has no use for YAML's %.40q; put the text in quotes", source.GetToken().Value)
}

func (b *builder) list(source *ast.SequenceNode, depth int) (*node, error) {
	n := &node{kind: list, at: b.place()}
	for _, value := range source.Values {
		item, err := b.build(value, depth+1)
		if err != nil {
			return nil, err
		}
		n.items = append(n.items, item)
	}
	return n, nil
}

func (b *builder) mapping(source *ast.MappingNode, depth int) (*node, error) {
	if len(source.Values) > maxWidth {
		return nil, fmt.Errorf("this mapping has more than %d keys", maxWidth)
	}
	n := &node{kind: mapping, at: b.place()}
	var inherited []*node // the mappings after <<, of which the first wins
	for _, entry := range source.Values {
		b.moveTo(entry.Key.GetToken())
		at, key := b.place(), plainKey(entry.Key.GetToken().Value)
		if n.index(key) >= 0 {
			return nil, fmt.Errorf("%.40q is given twice", key)
		}
		item, err := b.build(entry.Value, depth+1)
		switch {
		case err != nil:
			return nil, err
		case entry.Key.IsMergeKey() && !slices.ContainsFunc(itemsOf(item), func(from *node) bool { return from.kind != mapping }):
			inherited = slices.Concat(itemsOf(item), inherited)
		default:
			item.key, item.at = key, at
			n.items = append(n.items, item)
		}
	}
	for _, from := range inherited {
		for _, item := range from.items {
			if n.index(item.key) < 0 {
				n.items = append(n.items, item)
			}
		}
	}
	return n, nil
}
