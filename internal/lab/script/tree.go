package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A node is one value of a script, with the place that it came from. Scalars stay text
// until they meet the field that they are for. Nodes are never changed once built, so
// variants share all that they do not override.
type node struct {
	kind  kind
	text  string  // of a scalar
	items []*node // of a list or mapping
	key   string  // in its mapping, in lower case with underscores
	at    place
	// linesAbove is for a block of text after | or >: the lines of the script before its first word.
	linesAbove int
}

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// place is a line of the script, or else a flag.
type place struct {
	line int
	flag string
}

func (n *node) String() string {
	if n.kind == scalar {
		return fmt.Sprintf("%.40q", n.text)
	}
	return map[kind]string{null: "empty", list: "a list", mapping: "a mapping"}[n.kind]
}

// is reports whether n is one of these words, in any letter case.
func (n *node) is(words ...string) bool {
	return n.kind == scalar && slices.Contains(words, strings.ToLower(n.text))
}

// index returns where the item with this key or number is, or -1.
func (n *node) index(step string) int {
	if n.kind == mapping {
		return slices.IndexFunc(n.items, func(item *node) bool { return item.key == step })
	}
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.items) {
		return i
	}
	return -1
}

// get returns the value at a key. That of a missing key is null.
func (n *node) get(key string) *node {
	if i := n.index(key); i >= 0 {
		return n.items[i]
	}
	return &node{key: key, at: n.at}
}

// nearest returns the value at a dotted path, or the closest one above it.
func (n *node) nearest(path string) *node {
	for step := range strings.SplitSeq(path, ".") {
		i := n.index(step)
		if i < 0 {
			break
		}
		n = n.items[i]
	}
	return n
}

// only returns a mapping without any other keys than these.
func (n *node) only(keys []string) *node {
	kept := &node{kind: mapping, at: n.at}
	for _, item := range n.items {
		if slices.Contains(keys, item.key) {
			kept.items = append(kept.items, item)
		}
	}
	return kept
}

// with returns a copy of n that has item at position i, or at the end if i is negative.
func (n *node) with(i int, item *node) *node {
	changed := *n
	changed.items = slices.Clone(n.items)
	if i < 0 {
		changed.items = append(changed.items, item)
	} else {
		changed.items[i] = item
	}
	return &changed
}

// asMapping returns a mapping of one key, to stand in the place of n.
func (n *node) asMapping(key, text string) *node {
	return &node{kind: mapping, key: n.key, at: n.at, items: []*node{{kind: scalar, key: key, text: text, at: n.at}}}
}

// merge lays over on top of base. Mappings merge deeply; anything else replaces, and a
// null thereby brings the default back.
func merge(base, over *node) *node {
	if base = expandAuto(base); base.kind != mapping || over.kind != mapping || changesForm(base, over) {
		return over
	}
	merged := &node{kind: mapping, key: over.key, at: over.at, items: slices.Clone(base.items)}
	for _, item := range over.items {
		if i := base.index(item.key); i >= 0 {
			merged.items[i] = merge(base.items[i], item)
		} else {
			merged.items = append(merged.items, item)
		}
	}
	return merged
}

// changesForm reports whether over gives a distribution in another form than base does, such as
// a file in place of a median. The two would make no sense together.
func changesForm(base, over *node) bool {
	form := func(n *node) int {
		return slices.IndexFunc([]string{"median", "exponential", "pareto", "samples", "file"}, func(key string) bool { return n.get(key).kind != null })
	}
	return form(base) >= 0 && form(over) >= 0 && form(base) != form(over)
}

// plainKey makes Shard-Deadline and "shard deadline" both shard_deadline.
func plainKey(key string) string {
	return keySeparators.Replace(strings.ToLower(strings.TrimSpace(key)))
}

var keySeparators = strings.NewReplacer("-", "_", " ", "_")

func joinPath(path, step string) string {
	if path == "" {
		return step
	}
	return path + "." + step
}
