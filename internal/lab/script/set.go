package script

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An override is one --set.
type override struct {
	variant string // empty for all
	steps   []string
	value   *node
	used    bool
	// miss says why it last found nothing to change.
	miss string
}

var bracketedIndex = regexp.MustCompile(`\[(\d+)\]`)

func (p *parser) parseOverrides(variants []string) []*override {
	var overrides []*override
	for _, text := range p.options.Set {
		if o := p.parseOverride(text, variants); o != nil {
			overrides = append(overrides, o)
		}
	}
	return overrides
}

func (p *parser) parseOverride(text string, variants []string) *override {
	at := place{flag: fmt.Sprintf("--set %.100s", text)}
	path, value, found := strings.Cut(text, "=")
	o := &override{steps: strings.Split(plainKey(bracketedIndex.ReplaceAllString(path, ".$1")), ".")}
	if !found || strings.TrimSpace(value) == "" || slices.Contains(o.steps, "") || len(o.steps) > maxDepth || len(text) > maxBytes {
		p.complain(at, "write PATH=VALUE, as in cluster.shards=100; the value null brings a default back")
		return nil
	}
	keys := append(keysFor[section](), "variants")
	if o.steps[0] == "variants" {
		if len(o.steps) < 3 || !slices.Contains(variants, o.steps[1]) {
			p.complain(at, "write variants.NAME.PATH=VALUE; for the name, %s", choices(variants))
			return nil
		}
		o.variant, o.steps, keys = o.steps[1], o.steps[2:], keysFor[experiment]()
	}
	if !slices.Contains(keys, o.steps[0]) {
		p.complain(at, "a path cannot begin with %.40q%s; %s", o.steps[0], hint(&node{kind: scalar, key: o.steps[0]}), choices(keys))
		return nil
	}
	var err error
	if o.value, _, err = parseYAML(value, at.flag); err != nil {
		p.complain(at, "%v", err)
		return nil
	}
	return o
}

// applyOverrides returns the tree of one variant, or with no name of the heading, after
// those overrides that concern it.
func applyOverrides(tree *node, overrides []*override, variant string) *node {
	for _, o := range overrides {
		forVariants := slices.Contains(keysFor[experiment](), o.steps[0])
		if forVariants != (variant != "") || (o.variant != "" && o.variant != variant) {
			continue
		}
		if changed := o.apply(tree, 0); changed != nil {
			tree, o.used = changed, true
		}
	}
	return tree
}

// apply returns n with the value merged in below it. It returns nil if the path leads
// to an item that a list lacks, which is a mistake only if it does so in every variant.
func (o *override) apply(n *node, depth int) *node {
	if depth == len(o.steps) {
		value := *o.value
		value.key = n.key
		return merge(n, &value)
	}
	step := o.steps[depth]
	if _, err := strconv.Atoi(step); err == nil || n.kind == list {
		if n.kind != list || n.index(step) < 0 {
			o.miss = fmt.Sprintf("%s has no item %.40s; items are numbered from 0, and a list is set whole as [{…}, {…}]",
				strings.Join(o.steps[:depth], "."), step)
			return nil
		}
	} else if step == "probability" && n.kind == scalar && n.key == "" {
		n = expandEntry(n)
	} else if n = expandAuto(n); n.kind != mapping {
		n = &node{kind: mapping, key: n.key, at: o.value.at}
	}
	item := n.get(step)
	if n.index(step) < 0 {
		item.at = o.value.at
	}
	if item = o.apply(item, depth+1); item == nil {
		return nil
	}
	return n.with(n.index(step), item)
}
